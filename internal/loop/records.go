package loop

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/prose"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// A decided is one decision on its way to the disk. Its Record is the one that the
// decision leads to, and its Epic holds the drafted records in memory.
type decided struct {
	facts
	epicstate.Journal
	away      bool // another branch is checked out, so no record is written
	committed bool // a task's commit holds the records already

	summary *phaseSummary
	notices []string
	caveats []string
}

// hasRecords reports whether the decision writes more than the tracker's statuses.
func (d *decided) hasRecords() bool {
	o := d.Decision
	return !d.away && (o.Ended || o.Opened || len(o.Closed)+len(o.Logged)+len(o.Added)+len(o.Validated)+len(o.Filed.Decisions)+len(o.Filed.Risks) > 0)
}

// draft writes the decision's records into memory.
func (d *decided) draft() error {
	if d.hasRecords() {
		if err := d.Epic.LayerLog(); err != nil {
			return err
		}
	}
	d.Epic = d.Epic.Buffered()
	for _, closed := range d.Decision.Closed {
		d.notices = append(d.notices, d.closingNotice(closed)...)
	}
	if err := d.writeTracker(); err != nil || !d.hasRecords() {
		return err
	}
	var entries []books.Entry
	for _, closed := range d.Decision.Closed {
		handoff := d.handoff(closed)
		if err := d.Epic.WriteHandoff(handoff); err != nil {
			return err
		}
		entries = append(entries, logEntry(handoff))
	}
	for _, logged := range d.Decision.Logged {
		entries = append(entries, d.plainEntry(logged.Heading, logged.Text))
	}
	if phase := d.Decision.PhaseEnded; phase != "" {
		d.summary = d.sumUp(phase)
		d.notices = append(d.notices, "Phase ended. "+d.complete(d.summary.String()))
		entries = append(entries, d.plainEntry("Phase ended", d.summary.String()))
	}
	if state := &d.Record.State; d.Decision.Ended {
		entries = append(entries, d.plainEntry("Run "+string(state.Status), state.Ending.Reason))
	}
	if err := d.Epic.AppendLog(entries...); err != nil {
		return err
	}
	for _, write := range []func() error{d.writeFiling, d.writeReview, d.writeValidations, d.writeKnownFailures, d.writeUsed, d.writeStateFile} {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

// writeRecords writes a stored decision's records to the epic's folder, and tells
// the user. They go into the next task's commit, and get one of their own only when
// the run closes, so that a branch does not show how often its run has stopped.
func (s *Step) writeRecords(d *decided) error {
	err := d.Epic.Flush()
	if errors.Is(err, epicstate.ErrEdited) {
		if d, err = s.redraft(d.Journal); err == nil {
			if err = d.Epic.Flush(); err == nil {
				err = s.Save()
			}
		}
	}
	if err != nil {
		return err
	}
	out, decision, state := &s.loop.out, d.Decision, &s.Record.State
	out.Notices = slices.Concat(out.Notices, d.notices, texts(decision.Notices, s.complete))
	if decision.Opened {
		s.Epic.KeepApprovedTracker()
		out.Notices = append(out.Notices, state.DescribeTerms()...)
	}
	if decision.Ended {
		out.Ended, s.loop.caveats = true, d.caveats
	}
	if !d.hasRecords() && d.Event.Tracker.Plan == nil {
		return nil
	}
	before := s.Record.Checkout
	if decision.Ended && !state.Open && !d.committed && !d.away {
		// The records are safe on disk, so a failure to commit them is only told.
		if err := s.commitRecords(); err != nil {
			s.notice("The epic's files could not be committed: %v", err)
		}
	}
	if state.Open && !d.away {
		s.keepRecords(d.committed)
	}
	if !state.Open && (decision.Ended || d.Event.Tracker.Lost != nil) {
		s.unpin()
	}
	if c := s.Record.Checkout; c.Head != before.Head || c.Records != before.Records {
		if err := s.Save(); err != nil {
			return err
		}
	}
	s.Epic.ClearJournal()
	if decision.Ended && !state.Open {
		_ = s.Epic.Store().Close() // what is left only takes up room, and the next run clears it
	}
	return nil
}

func (s *Step) commitRecords() error {
	if err := workspace.CommitRecords(s.Epic.Repo, s.Epic.Rel(), s.recordsMessage()); err != nil {
		return err
	}
	s.Record.Checkout.Head.Commit = s.Epic.Resolve("HEAD")
	return nil
}

// closingNotice tells the user how an attempt has ended, unless its commit has yet to say.
func (d *decided) closingNotice(closed roles.Closure) []string {
	task, work := closed.Attempt.Task, closed.Work
	if closed.Status == roles.Done {
		return nil
	}
	status := map[roles.Status]string{roles.OnHold: "held for your answer", roles.Todo: "put back"}[closed.Status]
	if status == "" || roles.IsDenial(closed.Summary) {
		status = string(closed.Status)
	}
	told := fmt.Sprintf("%s is %s: %s", task, status, strings.TrimSuffix(closed.Summary, "."))
	if !strings.HasSuffix(told, "?") {
		told += "."
	}
	if store := d.Epic.Store(); work.Saved != "" {
		told += fmt.Sprintf(" Its work is saved: %s. To have it back: %s", prose.Paths(changedPaths(work.Changes)), store.RestoreCommand(strings.TrimPrefix(work.Saved, store.RefPrefix())))
	}
	if work.Stayed != "" {
		return []string{told, "Of " + task + ", " + work.Stayed}
	}
	return []string{told}
}

func changedPaths(changes []roles.FileChange) []string {
	return texts(changes, func(c roles.FileChange) string { return c.Path })
}

func (d *decided) plainEntry(heading, text string) books.Entry {
	return books.Entry{At: d.Event.At, Heading: heading, Fields: []books.Field{{Label: "Note", Text: text}}}
}

func logEntry(h epicstate.Handoff) books.Entry {
	checks := texts(h.Checks, roles.Receipt.String)
	if h.Status == roles.Done {
		checks = append(checks, string(h.Proof))
	}
	waived := only(h.Findings, func(f roles.Finding) bool { return f.Waived != "" })
	return books.Entry{At: h.CompletedAt, Heading: fmt.Sprintf("%s %s", h.TaskID, h.Status), Fields: []books.Field{
		{Label: "Task", Text: h.Title},
		{Label: "Summary", Text: h.Summary},
		{Label: "Changed", Text: prose.Paths(changedPaths(h.WhatChanged))},
		{Label: "Verification", Text: strings.Join(checks, "; ")},
		{Label: "Waived", Text: strings.Join(texts(waived, func(f roles.Finding) string { return fmt.Sprintf("%s (%s)", f.ID, f.Waived) }), "; ")},
		{Label: "Saved", Text: h.SavedRef},
	}}
}

func (d *decided) writeFiling() error {
	decide := func(src []byte, task string, lines []string) []byte {
		return books.AddDecisions(src, task, d.Event.At, lines)
	}
	if err := d.file(epicstate.DecisionsFile, d.Decision.Filed.Decisions, decide); err != nil {
		return err
	}
	return d.file(epicstate.RisksFile, d.Decision.Filed.Risks, books.AddRisks)
}

// file adds lines to a log, each under the task whose id it begins with, or else
// under the task that the turn was about.
func (d *decided) file(name string, lines []string, add func(src []byte, task string, lines []string) []byte) error {
	if len(lines) == 0 {
		return nil
	}
	var tasks []string
	byTask := map[string][]string{}
	for _, line := range lines {
		task := d.Decision.Filed.Task
		if e := d.Record.State.Addressee(line); e != nil {
			task = e.ID
		}
		if byTask[task] == nil {
			tasks = append(tasks, task)
		}
		byTask[task] = append(byTask[task], line)
	}
	return d.Epic.Edit(name, func(src []byte) []byte {
		for _, task := range tasks {
			src = add(src, task, byTask[task])
		}
		return src
	})
}
