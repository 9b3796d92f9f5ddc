package report_test

import (
	"bytes"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/internal/report"
	"epicloop/roles"
)

// finished returns a run from a spec that has succeeded.
func finished(t *testing.T) *fixture {
	f := newFixture(t, "- [x] One\n- [x] Two\n")
	f.State = roles.State{
		Mode: roles.ImplementationMode, Status: roles.Success, Stage: roles.Implementing, Gate: roles.Gate{Whole: roles.Evidence{Checks: []roles.Receipt{green}}},
		Terms: roles.Terms{Options: roles.Options{FromSpec: true, Feature: true}},
		Spec:  roles.Spec{Summary: "Adds two things", Complexity: roles.Small, Missing: []string{"gone.go"}, Validation: roles.Opinion{Reviewer: "plan", Verdict: roles.Accept}},
		Review: roles.Review{Round: roles.Round{Number: 1, Opinions: []roles.Opinion{
			{Reviewer: "qa", Skipped: "--skip-qa"},
			{Reviewer: "code", Verdict: roles.Accept, Remarks: []roles.Remark{{Severity: "low", Text: "a long name"}}},
			{Reviewer: "docs", Verdict: roles.Accept},
		}}},
	}
	f.handoff(epicstate.Handoff{TaskID: "T1", Status: roles.Done, Verified: true, Attempts: 2, TestsAdded: 3, Checks: []roles.Receipt{green},
		WhatChanged: []roles.FileChange{{Path: "a.go", Change: "created"}, {Path: "tmp", Change: "created"}}})
	f.handoff(epicstate.Handoff{TaskID: "T2", Status: roles.Done, Verified: true, Attempts: 1, CompletedAt: noon,
		WhatChanged: []roles.FileChange{{Path: "a.go", Change: "modified"}, {Path: "b.go", Change: "modified"}, {Path: "tmp", Change: "deleted"}}})
	return f
}

func TestResultOfASuccess(t *testing.T) {
	result := finished(t).view().Result()
	wantText(t, asJSON(t, result),
		`"status":"SUCCESS","exit_reason":null`,
		`"phases":{"completed":["init","explore","plan","code","review","document","finish"],"failed":[],"current":null,"skipped":[]`,
		`"planner_used":true,"validator_verdict":"APPROVED"`,
		`{"id":"T1","name":"One","file":"a.go","status":"SUCCESS","verified":true,"proof":"checked","tests_added":3,"retries":1,"error":null}`,
		`"files_created":1,"files_modified":1,"files_deleted":0,"tests_added":3,"tests_passing":null`, `"tokens":null,"cost_usd":null`,
		`"tests":{"status":"pass"`,
		`"deep_review":{"reviewer":"code","status":"pass","verdict":"APPROVED","skipped_reason":null,"findings_count":1`,
		`"qa_review":{"reviewer":"qa","status":"skip","verdict":null,"skipped_reason":"--skip-qa"`,
		`"other_reviews":[{"reviewer":"docs"`,
		`"errors":[]`, `code review: low: a long name`, `does not exist: gone.go`, `"publish":null`)
	result.SetPublish(report.Publish{PushError: "refused"})
	wantText(t, asJSON(t, result), `"failed":["publish"]`, `"pushed":false,"push_error":"refused","pr_url":null`)
}

func TestACostThatLeavesTurnsOutSaysSo(t *testing.T) {
	f, usd := finished(t), 0.1
	f.State.Spent.Used.USD, f.State.Spent.Used.Unpriced = usd+usd+usd, 1
	wantText(t, asJSON(t, f.view().Result()), `"cost_usd":0.3}`, "The cost leaves out 1 turn ")
	wantText(t, f.view().Markdown(), "The cost leaves out 1 turn ")
	wantText(t, f.view().ProgressLine(), "$0.30+. The cost leaves out 1 turn ")
}

func TestTestsAddedIsNeverNegative(t *testing.T) {
	f := finished(t)
	f.handoff(epicstate.Handoff{TaskID: "T1", Status: roles.Done, TestsAdded: -1})
	if result := asJSON(t, f.view().Result()); strings.Contains(result, `"tests_added":-`) {
		t.Error(result)
	}
}

func TestACloneNamesNoLogOrSavedWork(t *testing.T) {
	f := newFixture(t, "- [ ] Status: failed | T1 · One\n")
	f.handoff(epicstate.Handoff{TaskID: "T1", Status: roles.Failed, SavedRef: "ref", Checks: []roles.Receipt{{Result: roles.Red, Log: "file"}}})
	wantText(t, asJSON(t, f.view().Needs), `"log":"","saved":""`)
	f.Started = noon
	wantText(t, asJSON(t, f.view().Needs), `"log":"file","saved":"ref"`)
}

func TestResultOfEachEnding(t *testing.T) {
	for _, test := range []struct {
		status roles.RunStatus
		stage  roles.Stage
		cause  roles.Cause
		want   []string
	}{
		{roles.Running, roles.Planning, "", []string{`"status":null,"exit_reason":null`, `"completed":["init","explore"],"failed":[],"current":"plan"`}},
		{roles.Paused, roles.Implementing, roles.AtLimit, []string{`"status":null,"exit_reason":"limit","state":"paused"`, `"current":"code"`}},
		{roles.Failure, roles.Exploring, roles.ExploreEmpty, []string{
			`"status":"FAILED","exit_reason":"explore_empty_results"`, `"completed":["init"],"failed":["explore"],"current":null`, `"severity":"critical"`}},
		{roles.Partial, roles.Implementing, roles.Unfinished, []string{`"status":"PARTIAL"`, `"failed":["code"]`}},
	} {
		f := newFixture(t, "- [ ] One\n")
		f.open(roles.Options{FromSpec: true, Feature: true})
		f.State.Status, f.State.Stage, f.State.Ending.Cause = test.status, test.stage, test.cause
		wantText(t, asJSON(t, f.view().Result()), test.want...)
	}
	f := newFixture(t, "- [ ] One\n")
	f.open(roles.Options{})
	wantText(t, asJSON(t, f.view().Result()), `"skipped":["explore","plan","review","document"]`, `"explore":"the plan was given"`, `"tests":{"status":"skip"`)
	wantText(t, asJSON(t, report.EarlyResult("e", "spec_not_found", "no spec.md", noon)),
		`"status":"FAILED","exit_reason":"spec_not_found"`, `"failed":["init"]`, `"components":[]`, `"message":"no spec.md"`)
}

func TestFeatureDocument(t *testing.T) {
	f := finished(t)
	first := f.view().Feature()
	wantText(t, string(first),
		"## Summary\n\nAdds two things\n\n- Tasks: 2 of 2 done\n- Files changed: 2\n- Tests added: 3\n- Complexity: SMALL\n",
		"### T1: One\n\n- Check `go test ./...`: passed\n", "- qa review: skipped (--skip-qa)\n")
	later := f.view()
	later.Now, later.Used.Turns = noon.AddDate(1, 0, 0), 99
	if !bytes.Equal(first, later.Feature()) {
		t.Error("the document depends on when it is written")
	}
}
