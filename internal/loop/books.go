package loop

import (
	"fmt"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/roles"
)

// writeBooks brings the epic's folder up to date with the decision.
func (a *application) writeBooks() error {
	if err := a.writeTracker(); err != nil || !a.hasEffects() {
		return err
	}
	var entries []books.Entry
	if a.Closed != nil {
		handoff := a.handoff()
		if err := a.Epic.WriteHandoff(handoff); err != nil {
			return err
		}
		entries = append(entries, a.logEntry(handoff))
	}
	for _, logged := range a.Logged {
		entries = append(entries, a.plainEntry(logged.Heading, logged.Text))
	}
	if a.PhaseEnded != "" {
		a.endPhase()
		entries = append(entries, a.plainEntry("Phase ended", a.summary.String()))
	}
	if a.Ended {
		entries = append(entries, a.plainEntry("Run "+string(a.state.Standing), a.state.Ending.Reason))
	}
	if err := a.Epic.AppendLog(entries...); err != nil {
		return err
	}
	for _, write := range []func() error{a.writeFiling, a.writeReview, a.settleValidations, a.writeStanding} {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

func (a *application) plainEntry(heading, text string) books.Entry {
	return books.Entry{At: a.At, Heading: heading, Fields: []books.Field{{Label: "Note", Text: text}}}
}

func (a *application) logEntry(h epicstate.Handoff) books.Entry {
	var checks, waivers, paths []string
	for _, r := range h.Checks {
		checks = append(checks, r.String())
	}
	if h.Status == roles.Done && !h.Verified {
		checks = append(checks, "unverified")
	}
	for _, f := range h.Findings {
		if f.Waived != "" {
			waivers = append(waivers, fmt.Sprintf("%s (%s)", f.ID, f.Waived))
		}
	}
	for _, file := range h.WhatChanged {
		paths = append(paths, file.Path)
	}
	return books.Entry{At: a.At, Heading: fmt.Sprintf("%s %s", h.TaskID, h.Status), Fields: []books.Field{
		{Label: "Task", Text: h.Title},
		{Label: "Summary", Text: h.Summary},
		{Label: "Changed", Text: showPaths(paths)},
		{Label: "Verification", Text: strings.Join(checks, "; ")},
		{Label: "Waived", Text: strings.Join(waivers, "; ")},
		{Label: "Saved", Text: h.SavedRef},
	}}
}

func (a *application) writeFiling() error {
	decide := func(src []byte, task string, lines []string) []byte {
		return books.AddDecisions(src, task, a.At, lines)
	}
	if err := a.file(epicstate.DecisionsFile, a.Filed.Decisions, decide); err != nil {
		return err
	}
	return a.file(epicstate.RisksFile, a.Filed.Risks, books.AddRisks)
}

// file adds lines to a book, each under the task whose id it begins with, or
// else under the task in hand.
func (a *application) file(name string, lines []string, add func(src []byte, task string, lines []string) []byte) error {
	if len(lines) == 0 {
		return nil
	}
	var tasks []string
	byTask := map[string][]string{}
	for _, line := range lines {
		task := a.Filed.Task
		if e := a.state.Addressee(line); e != nil {
			task = e.ID
		}
		if byTask[task] == nil {
			tasks = append(tasks, task)
		}
		byTask[task] = append(byTask[task], line)
	}
	return a.Epic.Edit(name, func(src []byte) []byte {
		for _, task := range tasks {
			src = add(src, task, byTask[task])
		}
		return src
	})
}
