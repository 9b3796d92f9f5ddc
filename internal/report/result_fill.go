package report

import (
	"cmp"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/roles"
)

// ResultSchema names the shape of a Result.
const ResultSchema = "implement-auto-output-v1"

func newResult(slug string, now time.Time) Result {
	unheard := func(reviewer string) ReviewCheck { return ReviewCheck{Reviewer: reviewer, Findings: []roles.Remark{}} }
	return Result{
		Schema: ResultSchema, Version: 1, Timestamp: now.UTC().Truncate(time.Second),
		Feature: ResultFeature{Slug: slug},
		Phases:  ResultPhases{Completed: []string{}, Failed: []string{}, Skipped: []string{}, SkipReasons: map[string]string{}},
		Plan:    ResultPlan{Components: []Component{}},
		Checks: ResultChecks{
			Tests:      TestsCheck{Status: "skip", Commands: []roles.Receipt{}},
			SelfReview: ScanCheck{Status: "skip", Findings: []ScanFinding{}},
			PlanReview: unheard(roles.PlanReviewer), DeepReview: unheard("code"), SecurityReview: unheard("security"), QAReview: unheard("qa"),
			OtherReviews: []ReviewCheck{},
		},
		Errors: []ResultError{}, Warnings: []ResultWarning{},
	}
}

// EarlyResult is the result of a run that failed before there was an epic.
func EarlyResult(slug, exitReason, message string, now time.Time) Result {
	r := newResult(slug, now)
	r.Status, r.State, r.ExitReason, r.Reason = OutcomeFailed, roles.Failure, Text(exitReason), Text(message)
	r.Phases.Failed = []string{"init"}
	r.Errors = []ResultError{{Phase: "init", Message: message, Severity: "critical"}}
	return r
}

// SetPublish records what the publisher did, and files the publish phase by it.
func (r *Result) SetPublish(p Publish) {
	r.Publish = &p
	switch fault := cmp.Or(p.PushError, p.PRError); {
	case p.Skipped:
		r.Phases.Skipped = append(r.Phases.Skipped, "publish")
	case fault != "":
		r.Phases.Failed = append(r.Phases.Failed, "publish")
		r.Errors = append(r.Errors, ResultError{Phase: "publish", Message: string(fault), Severity: "error"})
	default:
		r.Phases.Completed = append(r.Phases.Completed, "publish")
	}
}

// Result returns the result file's content.
func (v *View) Result() Result {
	r, state := newResult(v.Slug, v.Now), &v.Record.State
	r.Status = map[roles.RunStatus]Text{roles.Success: OutcomeSuccess, roles.Partial: OutcomePartial, roles.Failure: OutcomeFailed}[v.State]
	r.State, r.ExitReason, r.Reason, r.Next = v.State, Text(v.Cause), Text(v.Reason), Text(state.Ending.NextStep)
	r.FeatureDoc = Text(v.File(epicstate.FeatureFile))
	r.Feature.Branch, r.Feature.SpecSource, r.Feature.Complexity = Text(v.Branch), Text(v.File(epicstate.SpecFile)), Text(state.Spec.Complexity)
	r.Feature.WorktreeEnabled = v.Epic.Dir != v.Epic.Common
	v.fillPhases(&r)
	v.fillComponents(&r)
	v.fillMetrics(&r.Metrics)
	v.fillTests(&r.Checks.Tests, &r.Metrics)
	v.fillReviews(&r)
	for _, file := range state.Spec.Missing {
		r.warn("explore", "the explorer named a file that does not exist: "+file)
	}
	for _, w := range v.Waivers {
		r.warn("code", w.Task+": "+w.String())
	}
	for _, line := range slices.Concat(v.Doubts(), v.Problems) {
		r.warn("code", line)
	}
	if v.Used.USD > 0 && v.Used.Unpriced > 0 {
		r.warn("finish", leftOut(v.Used.Unpriced))
	}
	return r
}

func (r *Result) warn(phase, message string) {
	r.Warnings = append(r.Warnings, ResultWarning{phase, message})
}

// skips maps the phases that this run leaves out to the reason.
func (v *View) skips() map[string]string {
	state := &v.Record.State
	options, skips := state.Terms.Options, map[string]string{}
	if !options.FromSpec {
		skips["explore"], skips["plan"] = "the plan was given", "the plan was given"
	}
	if v.Mode == roles.ReviewMode {
		skips["code"] = "review mode builds nothing"
	}
	round := state.Review.Round
	switch heard := slices.ContainsFunc(round.Opinions, func(o roles.Opinion) bool { return o.Verdict != "" }); {
	case round.Number > 0 && !heard && len(state.Review.Queue) == 0:
		skips["review"] = "every reviewer was skipped"
		if len(round.Opinions) > 0 {
			skips["review"] += ": " + round.Opinions[0].Skipped
		}
	case round.Number == 0 && !options.Feature && !state.Terms.Settings.Review && v.Mode != roles.ReviewMode:
		skips["review"] = "the epic does not ask for a review"
	}
	if !options.Feature {
		skips["document"] = "only a run from a spec or a plan writes a feature document"
	}
	return skips
}

func (v *View) fillPhases(r *Result) {
	stage := v.Record.State.Stage
	reached := map[roles.Stage]string{
		roles.Exploring: "explore", roles.Planning: "plan", roles.Validating: "plan",
		roles.Baseline: "code", roles.Implementing: "code", roles.Reviewing: "review",
	}[stage]
	switch {
	case v.State == roles.Idle:
		return
	case v.State == roles.Success:
		reached = ""
	case v.Mode == roles.ReviewMode:
		reached = "review"
	}
	p, past := &r.Phases, true
	p.SkipReasons = v.skips()
	for _, name := range []string{"init", "explore", "plan", "code", "review", "document", "finish"} {
		switch {
		case name == reached && r.Status != "":
			p.Failed = append(p.Failed, name)
		case name == reached:
			p.Current = Text(name)
		case p.SkipReasons[name] != "":
			p.Skipped = append(p.Skipped, name)
		case past || name == "document" && r.FeatureDoc != "" && r.Status != "":
			p.Completed = append(p.Completed, name)
		}
		past = past && name != reached
	}
	delete(p.SkipReasons, reached)
	if severity := map[Text]string{OutcomeFailed: "critical", OutcomePartial: "error"}[r.Status]; severity != "" {
		r.Errors = append(r.Errors, ResultError{Phase: reached, Message: v.Reason, Severity: severity})
	}
}

func (v *View) fillComponents(r *Result) {
	state, scan := &v.Record.State, &r.Checks.SelfReview
	r.Plan.TotalComponents, r.Plan.PlannerUsed = len(v.Tasks), state.Terms.Options.FromSpec && state.Spec.Complexity != ""
	for i := range v.Tasks {
		t := &v.Tasks[i]
		h := t.Evidence()
		c := Component{ID: t.ID, Name: t.Title, Status: OutcomePending, Retries: max(h.Attempts-1, 0), Error: Text(t.Note)}
		if len(h.WhatChanged) > 0 {
			c.File = Text(h.WhatChanged[0].Path)
		}
		switch t.Status {
		case roles.Done:
			c.Status, c.Verified, c.TestsAdded = OutcomeSuccess, t.Verified, max(h.TestsAdded, 0)
			c.Proof = Text(t.Proof)
			scan.add(t.ID, h)
		case roles.Failed:
			c.Status = OutcomeFailed
			r.Errors = append(r.Errors, ResultError{"code", Text(t.ID), t.Note, "error"})
		case roles.Skipped, roles.Deferred:
			c.Status = OutcomeSkipped
		}
		r.Plan.Components = append(r.Plan.Components, c)
	}
}

func (scan *ScanCheck) add(task string, h epicstate.Handoff) {
	if h.Status == roles.Done && scan.Status == "skip" {
		scan.Status = "pass"
	}
	for _, f := range h.Findings {
		severity := "warning"
		if f.Blocking {
			severity = "error"
		}
		scan.Status = "warn"
		scan.Findings = append(scan.Findings, ScanFinding{f.Rule, task, severity, f.Text, Text(f.File), unlessZero(f.Line), Text(f.Waived)})
	}
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func (v *View) fillMetrics(m *ResultMetrics) {
	count := map[string]int{}
	for _, change := range v.Changes() {
		count[change.Change]++
	}
	*m = ResultMetrics{
		FilesCreated: count["created"], FilesModified: count["modified"], FilesDeleted: count["deleted"], TestsAdded: v.TestsAdded(),
		Turns: v.Used.Turns, Seconds: tidy(v.Used.Seconds), Tokens: unlessZero(v.Used.Tokens), CostUSD: unlessZero(tidy(v.Used.USD)),
	}
}

// fillTests takes the checks that ran last: on the task in hand, on the whole
// epic, or on the task that closed last.
func (v *View) fillTests(tests *TestsCheck, m *ResultMetrics) {
	receipts := v.finalChecks()
	if t := v.task(v.Task); t != nil && t.Attempt != nil && len(t.Attempt.Checks) > 0 {
		receipts = t.Attempt.Checks
	}
	if len(receipts) == 0 {
		var last time.Time
		for i := range v.Tasks {
			if h := v.Tasks[i].Evidence(); len(h.Checks) > 0 && !h.CompletedAt.Before(last) {
				last, receipts = h.CompletedAt, h.Checks
			}
		}
	}
	tests.Commands = orEmpty(receipts)
	counted := slices.DeleteFunc(slices.Clone(receipts), func(r roles.Receipt) bool { return r.Tests.File == "" })
	for i, r := range counted {
		if i == 0 {
			m.TestsPassing, m.TestsFailing = new(0), new(0)
		}
		if i == 0 || r.Source == roles.EpicCheck { // a task's own check mostly runs some of the same tests
			*m.TestsPassing += r.Tests.Passed
			*m.TestsFailing += r.Tests.Failed
		}
	}
	if slices.ContainsFunc(receipts, func(r roles.Receipt) bool { return r.Failed() || r.Excused }) {
		tests.Status = "fail"
	} else if roles.Verified(receipts) {
		tests.Status = "pass"
	}
}

func (v *View) fillReviews(r *Result) {
	checks := &r.Checks
	named := map[string]*ReviewCheck{
		roles.PlanReviewer: &checks.PlanReview, "code": &checks.DeepReview, "security": &checks.SecurityReview, "qa": &checks.QAReview,
	}
	phaseOf := func(reviewer string) string {
		if reviewer == roles.PlanReviewer {
			return "plan"
		}
		return "review"
	}
	for name, check := range named {
		if reason := r.Phases.SkipReasons[phaseOf(name)]; reason != "" {
			check.Status, check.SkippedReason = "skip", Text(reason)
		}
	}
	for _, o := range v.Opinions() {
		if check := reviewCheck(o); named[o.Reviewer] != nil {
			*named[o.Reviewer] = check
		} else {
			checks.OtherReviews = append(checks.OtherReviews, check)
		}
		for _, remark := range o.Remarks {
			message := o.Reviewer + " review: " + remark.String()
			switch {
			case !remark.Serious() || o.Reviewer == roles.PlanReviewer:
				r.warn(phaseOf(o.Reviewer), message)
			case remark.Severity == "critical":
				r.Errors = append(r.Errors, ResultError{Phase: "review", Message: message, Severity: "critical"})
			default:
				r.Errors = append(r.Errors, ResultError{Phase: "review", Message: message, Severity: "error"})
			}
		}
	}
	r.Plan.ValidatorVerdict = checks.PlanReview.Verdict
}

// reviewCheck gives a verdict in the words that EPCI has for that reviewer.
func reviewCheck(o roles.Opinion) ReviewCheck {
	check := ReviewCheck{Reviewer: o.Reviewer, SkippedReason: Text(o.Skipped), FindingsCount: len(o.Remarks), Findings: orEmpty(o.Remarks)}
	for _, remark := range o.Remarks {
		if remark.Severity == "critical" {
			check.CriticalCount++
		}
	}
	pass, fail := Text("APPROVED"), Text("CHANGES_REQUIRED")
	switch {
	case o.Reviewer == roles.PlanReviewer:
		fail = "NEEDS_REVISION"
	case o.Reviewer == "security" && check.CriticalCount > 0:
		pass, fail = "PASS", "FAIL_CRITICAL"
	case o.Reviewer == "security":
		pass, fail = "PASS", "FAIL_HIGH"
	case o.Reviewer == "qa":
		pass, fail = "PASS", "FAIL"
	}
	switch o.Verdict {
	case "":
		check.Status = "skip"
	case roles.Accept:
		check.Status, check.Verdict = "pass", pass
	default:
		check.Status, check.Verdict = "fail", fail
	}
	return check
}
