package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/host"
	"epicloop/internal/report"
	"epicloop/roles"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// hostile is text that would do harm on a terminal, in a page or on GitHub.
const hostile = "\x1b[2J\u009b\u202e</title><script>document.title='run'</script>\"><img src=x onerror=\"document.title='run'\">" +
	" [link](https://example.invalid) www.example.invalid @octocat Closes #12 GH-3 **bold** | `a` 비밀번호를 안전하게 해시합니다 🎉👨‍👩‍👧"

var green = roles.Receipt{Check: roles.Check{Command: "go test ./...", Source: roles.EpicCheck}, Result: roles.Passed, Seconds: 2}

// A fixture is an epic's files, with a record that is not stored.
type fixture struct {
	epicstate.Epic
	epicstate.Record
	t testing.TB
}

func newFixture(t testing.TB, tracker string) *fixture {
	root := t.TempDir()
	f := &fixture{t: t, Epic: epicstate.Project{Repo: git.Repo{Root: root, Common: filepath.Join(root, ".git")}}.Epic("e")}
	f.put(epicstate.TrackerFile, tracker)
	return f
}

func (f *fixture) must(err error) {
	if f.t.Helper(); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) put(name, content string) {
	f.must(os.MkdirAll(filepath.Dir(f.Path(name)), 0o755))
	f.must(os.WriteFile(f.Path(name), []byte(content), 0o644))
}

func (f *fixture) handoff(h epicstate.Handoff) {
	content, err := epicstate.Pretty(h)
	f.must(err)
	f.put(epicstate.HandoffFile(h.TaskID), string(content))
}

// open starts a run through the machine.
func (f *fixture) open(options roles.Options) {
	parsed, err := f.Epic.Tracker()
	f.must(err)
	options.Mode, options.Usual = roles.ImplementationMode, green.Command
	f.State, _ = roles.Next(f.State, roles.Event{Tracker: roles.Tracker{Plan: &parsed.Plan}, Start: &roles.Start{Options: options}})
	f.At, f.Driver = noon, epicstate.Driver{ID: "s1", Host: roles.Claude, Fired: noon}
}

func (f *fixture) view() *report.View {
	f.t.Helper()
	v, err := report.Load(f.Epic, &f.Record, noon)
	f.must(err)
	return v
}

// worked returns a running epic in phases of 50 whose first half is done. Every
// text in it that a person or a model could have written is the given one.
func worked(t testing.TB, tasks int, text string) *fixture {
	var plan strings.Builder
	for i := range tasks {
		if i%50 == 0 {
			fmt.Fprintf(&plan, "### Phase %d: Part\n", i/50+1)
		}
		fmt.Fprintf(&plan, "- [ ] T%d · Task\n", i+1)
		if i > 0 {
			fmt.Fprintf(&plan, "  - Depends: T%d\n", max(i-i%3, 1))
		}
	}
	f := newFixture(t, "# "+strings.ReplaceAll(text, "\x1b", "")+"\n"+plan.String())
	f.open(roles.Options{})
	check := green
	var events []epicstate.Event
	var decisions strings.Builder
	for i := range f.State.Tasks {
		e := &f.State.Tasks[i]
		e.Title, e.Acceptance = text, []string{text}
		h := epicstate.Handoff{
			TaskID: e.ID, Status: roles.Done, Summary: text, Verified: true, Attempts: 1, Brief: text, Report: text, Hints: []string{text},
			Used: roles.Usage{Turns: 2, Seconds: 60, Tokens: 2000}, WhatChanged: []roles.FileChange{{Path: text + e.ID, Change: "created"}},
			Findings: []roles.Finding{{Blocking: true, File: text, Text: text, Waived: text}},
		}
		switch check.Command = e.ID + text; {
		case i == tasks-1:
			h.Status, e.Question = roles.OnHold, text
		case i == tasks-2:
			h.Status, check.Result, check.Tail = roles.Failed, roles.Red, text
		case i >= tasks/2:
			continue
		}
		e.Status, h.Checks = h.Status, []roles.Receipt{check}
		f.handoff(h)
		fmt.Fprintf(&decisions, "- %s %s\n", e.ID, text)
		at := noon.Add(time.Duration(i-tasks) * time.Minute)
		spend := epicstate.Spend{Model: text, Usage: &host.Usage{Input: 900, Output: 100}}
		events = append(events,
			epicstate.Event{T: at, Event: epicstate.TurnEnded, TaskID: e.ID, Role: roles.Engineer, Seconds: 48, Text: text, Spend: spend},
			epicstate.Event{T: at, Event: epicstate.CheckRan, TaskID: e.ID, Receipt: &h.Checks[0]},
			epicstate.Event{T: at.Add(10 * time.Second), Event: epicstate.TurnEnded, TaskID: e.ID, Role: roles.Techlead, Seconds: 10, Text: text, Spend: spend})
	}
	f.State.Review.Round.Opinions = []roles.Opinion{{Reviewer: "code", Verdict: roles.Accept, Remarks: []roles.Remark{{Severity: "low", Place: text, Text: text}}}}
	f.put(epicstate.DecisionsFile, "## Active Decisions\n\n"+decisions.String())
	f.put(epicstate.FramingFile, text)
	f.must(f.AppendTelemetry(events))
	return f
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}
