package loop

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/workspace"
	"epicloop/roles"
	"epicloop/templates"
)

func (f facts) fillTechlead(p *prompt, t *roles.Turn, w *workspace.Workspace) error {
	state, fresh := &f.Record.State, f.Record.Driver.Headless
	p.Unattended = state.Terms.Options.Feature
	p.Notes, p.Drift = slices.Clone(t.Notes), texts(state.Drift[:min(len(state.Drift), 5)], prose.FirstLine)
	for i := range p.Notes {
		p.flex(&p.Notes[i], "")
	}
	if t.PhaseEnded != "" {
		p.Phase, p.Handoffs = f.phaseTitle(t.PhaseEnded), showHandoffs(handoffs(f.Epic, state, inPhase(t.PhaseEnded)), true)
		p.flexEnd(&p.Handoffs, f.Epic.Rel("handoffs"))
		p.Remains = showRemains(state)
		p.flex(&p.Remains, f.Epic.Rel(epicstate.TrackerFile))
	}
	offers := state.Offers(t)
	f.fillOffers(p, offers, t.Task)
	a, tasks := state.Attempt(t.Task), slices.Clone(offers[:min(len(offers), 1)])
	if a != nil {
		tasks = append(tasks, state.Entry(a.Task))
	}
	f.fillPlan(p, tasks...)
	if a == nil {
		if whole := &state.Gate.Whole; t.Mends != "" {
			p.Mending, p.AllClosed = true, t.Mends == roles.WholeEpic
			p.fillChecks(only(whole.Checks, roles.Receipt.Failed))
			p.fillFindings(whole.Findings)
			p.fillEvidence(whole, only(whole.Findings, roles.Finding.Stands))
		}
		return nil
	}
	p.Task = new(f.taskData(state.Entry(a.Task)))
	p.Task.Attempt, p.Task.Attempts = max(a.Tries, 1), state.MostTries(a)
	p.Task.LastAttempt, p.Task.Amended = a.Tries >= state.MostTries(a), a.Amended > 0
	p.Report, p.Obstacle, p.Subjects = a.Report, prose.ClipMiddle(a.Obstacle(), 300), f.Record.Checkout.Subjects
	p.flex(&p.Report, "")
	if fresh {
		p.Brief = a.Brief
		p.flex(&p.Brief, "")
	}
	// Its text is what a task is judged by, where nothing else says what it is.
	if len(p.Task.Acceptance) > 0 && (!fresh || a.Brief != "") {
		p.Task.Details = ""
	}
	p.flex(&p.Task.Details, f.Epic.Rel(epicstate.TrackerFile))
	p.fillChecks(a.Checks)
	p.fillFindings(a.Findings)
	p.fillEvidence(&a.Evidence, only(a.Findings, roles.Finding.Stands))
	p.Proof = showProof(a.Experiments)
	f.fillOwners(p, a, w)
	base, err := w.WorkBase()
	if err != nil {
		return err
	}
	diff, err := f.readDiff(base, w.Tree)
	p.fillDiff(diff, "", fmt.Sprintf("git diff %.12s %.12s", base, w.Tree))
	return err
}

// fillOffers shows the tasks that the techlead may brief, the first in full.
func (f facts) fillOffers(p *prompt, offers []*roles.Entry, underReview string) {
	p.Ready = make([]templates.Task, min(len(offers), 3))
	for i := range p.Ready {
		p.Ready[i] = templates.Task{ID: offers[i].ID, Title: prose.ClipEnd(offers[i].Title, 100)}
	}
	if len(offers) == 0 {
		return
	}
	state, e, task := &f.Record.State, offers[0], &p.Ready[0]
	*task, p.MoreReady = f.taskData(e), len(offers)-len(p.Ready)
	task.TestsFirst = state.TestsFirst(e)
	task.Checks = texts(e.Commands(), func(command string) string { return "`" + command + "`" })
	task.Hints = state.HintsFor(e)
	p.After = prose.Few(only(e.Depends, func(id string) bool { return state.Attempt(id) != nil && id != underReview }))
	p.news(task.Details) // so that a live session's engineer does not get them again
	p.flex(&task.Details, f.Epic.Rel(epicstate.TrackerFile))
}

// fillOwners shows the files whose owner is in doubt, for the techlead to settle.
func (f facts) fillOwners(p *prompt, a *roles.Attempt, w *workspace.Workspace) {
	surface, told := f.planned(a.Task).Surface, a.Brief+"\n"+a.Report
	named := func(file string) bool {
		return strings.Contains(told, path.Base(file)) || slices.Contains(a.Taken, file) || slices.ContainsFunc(surface, func(glob string) bool {
			glob = strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/")
			return strings.HasPrefix(file, glob+"/") || doublestar.MatchUnvalidated(glob, file)
		})
	}
	takeable, others := w.Others()
	inProject := func(file string) bool { return !strings.HasPrefix(file, f.Epic.Rel()+"/") }
	p.Unnamed = prose.Paths(only(git.Paths(w.Work()), func(file string) bool { return !named(file) }))
	p.Unsettled = prose.Paths(a.Unsettled)
	p.Mixed, p.Takeable, p.Others = prose.Paths(w.Mixed()), prose.Paths(only(takeable, inProject)), prose.Paths(only(others, inProject))
}

// showRemains names the tasks that are not closed.
func showRemains(state *roles.State) string {
	open := only(state.Tasks, func(e roles.Entry) bool { return !e.Status.Closed() })
	return prose.Join(texts(open, func(e roles.Entry) string { return e.ID + " " + prose.ClipEnd(e.Title, 100) }), "\n", 12)
}

// showHandoffs sums up closed tasks, and with notes adds what was decided and hinted.
func showHandoffs(list []*epicstate.Handoff, notes bool) string {
	var text strings.Builder
	for _, h := range list {
		fmt.Fprintf(&text, "%s %s: %s", h.TaskID, h.Status, h.Summary)
		if paths := texts(h.WhatChanged, func(f roles.FileChange) string { return f.Path }); len(paths) > 0 && h.Status == roles.Done {
			fmt.Fprintf(&text, " (%s)", prose.Paths(paths))
		}
		for _, line := range slices.Concat(h.Decisions, h.Hints) {
			if notes {
				text.WriteString("\n  " + line)
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}
