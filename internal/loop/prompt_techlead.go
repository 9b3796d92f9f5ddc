package loop

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/roles"
	"epicloop/templates"
)

func (s *Step) fillTechlead(d *draft) error {
	state, c := &s.Record.State, &s.Record.Checkout
	fresh := s.Record.Driver.Headless
	s.fillContext(d, fresh)
	d.Unattended = state.Terms.Options.Feature
	d.Notes, d.Drift = slices.Clone(state.Notes[:state.NotesShown]), state.Drift[:min(len(state.Drift), 5)]
	for i := range d.Notes {
		d.flex(&d.Notes[i], "")
	}
	if state.Refresh != "" {
		d.Phase, d.Handoffs = s.phaseTitle(state.Refresh), showHandoffs(handoffs(s.Epic, state, inPhase(state.Refresh)))
		d.flexEnd(&d.Handoffs, s.Epic.Rel("handoffs"))
		d.Remains = showRemains(state)
		d.flex(&d.Remains, s.Epic.Rel(epicstate.TrackerFile))
	}
	ready := state.Ready()
	d.Ready = make([]templates.Task, min(len(ready), 3))
	for i := range d.Ready {
		d.Ready[i] = templates.Task{ID: ready[i].ID, Title: prose.ClipEnd(ready[i].Title, 100)}
	}
	if len(ready) > 0 {
		d.Drafted, d.MoreReady = ready[0].Draft != nil && ready[0].Draft.Finished, len(ready)-len(d.Ready)
		if !d.Drafted {
			d.Ready[0] = s.taskData(ready[0])
			d.Ready[0].TestsFirst = state.TestsFirst(ready[0])
			d.Ready[0].Checks = texts(ready[0].Commands(), func(command string) string { return "`" + command + "`" })
			for _, h := range handoffs(s.Epic, state, func(e *roles.Entry) bool { return slices.Contains(ready[0].Depends, e.ID) }) {
				for _, hint := range only(h.Hints, func(hint string) bool { return !slices.Contains(ready[0].Hints, hint) }) {
					d.Ready[0].Details = strings.TrimSpace(fmt.Sprintf("%s\n- Hint from %s: %s", d.Ready[0].Details, h.TaskID, hint))
				}
			}
			for _, hint := range ready[0].Hints {
				d.Ready[0].Details = strings.TrimSpace(d.Ready[0].Details + "\n- Hint: " + hint)
			}
			d.flex(&d.Ready[0].Details, s.Epic.Rel(epicstate.TrackerFile))
		}
	}
	w := state.Work
	if w == nil {
		if len(ready) == 0 {
			d.fillChecks(only(state.Checks, roles.Receipt.Failed))
		}
		return nil
	}
	d.Task = new(s.taskData(state.Entry(w.Task)))
	d.Task.Attempt, d.Task.Attempts = w.Attempts, state.Terms.Settings.Limits.Attempts
	d.Report, d.Obstacle, d.Subjects = w.Report, prose.ClipMiddle(w.Obstacle(), 300), c.Subjects
	d.flex(&d.Report, "")
	if fresh {
		d.Brief = w.Brief
		d.flex(&d.Brief, "")
	}
	// Its text is what a task is judged by, where nothing else says what it is.
	if len(d.Task.Acceptance) > 0 && (!fresh || w.Brief != "") {
		d.Task.Details = ""
	}
	d.flex(&d.Task.Details, s.Epic.Rel(epicstate.TrackerFile))
	d.fillChecks(w.Checks)
	d.fillFindings(w.Findings)
	diff, err := s.readDiff(c.Base, w.Tree)
	d.fillDiff(diff, "", fmt.Sprintf("git diff %.12s %.12s", c.Base, w.Tree))
	return err
}

// showRemains names the tasks that are not closed.
func showRemains(state *roles.State) string {
	open := only(state.Tasks, func(e roles.Entry) bool { return !e.Status.Closed() })
	return prose.Join(texts(open, func(e roles.Entry) string { return e.ID + " " + prose.ClipEnd(e.Title, 100) }), "\n", 12)
}

func showHandoffs(list []*epicstate.Handoff) string {
	var text strings.Builder
	for _, h := range list {
		fmt.Fprintf(&text, "%s %s: %s", h.TaskID, h.Status, h.Summary)
		if paths := texts(h.WhatChanged, func(f epicstate.FileChange) string { return f.Path }); len(paths) > 0 && h.Status == roles.Done {
			fmt.Fprintf(&text, " (%s)", showPaths(paths))
		}
		for _, line := range slices.Concat(h.Decisions, h.Hints) {
			text.WriteString("\n  " + line)
		}
		text.WriteString("\n")
	}
	return text.String()
}
