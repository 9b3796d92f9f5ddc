package loop

import (
	"math"
	"slices"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/roles"
)

func (a *application) handoff() epicstate.Handoff {
	c, w := &a.Checkout, a.Closed.Work
	h := epicstate.Handoff{
		TaskID: w.Task, Title: a.state.Entry(w.Task).Title, Status: a.Closed.Status, CompletedAt: a.At.Truncate(time.Second),
		Summary: a.Closed.Summary, Verified: a.accepted() && roles.Verified(w.Checks), Attempts: w.Attempts,
		Base: c.BaseHead, SavedRef: a.Ref, WhatChanged: []epicstate.FileChange{},
		Decisions: w.Decided, Hints: w.Hints, Findings: w.Findings, Checks: append([]roles.Receipt{}, w.Checks...), Red: w.Red,
		Guardrails: w.Guardrails, Brief: prose.ClipMiddle(strings.TrimSpace(w.Brief), 4000), Report: prose.ClipMiddle(w.Report, 4000), Used: w.Used,
	}
	h.Used.Seconds = math.Round(h.Used.Seconds*10) / 10
	for _, change := range a.work {
		_, mixed := c.Dirty[change.Path]
		file := epicstate.FileChange{Path: change.Path, Change: "modified", Mixed: mixed}
		if !change.Old.Exists() {
			file.Change = "created"
		} else if !change.New.Exists() {
			file.Change = "deleted"
		}
		h.WhatChanged = append(h.WhatChanged, file)
	}
	if a.accepted() {
		h.TestsAdded = w.TestsAdded
	}
	return h
}

// handoffs returns the handoffs of the tasks that pass a test. One that is
// damaged is left out; status reports it.
func handoffs(epic epicstate.Epic, state *roles.State, test func(*roles.Entry) bool) []*epicstate.Handoff {
	var list []*epicstate.Handoff
	for i := range state.Tasks {
		if e := &state.Tasks[i]; test(e) {
			if h, _ := epic.Handoff(e.ID); h != nil {
				list = append(list, h)
			}
		}
	}
	return list
}

// firstBase returns the head from before the earliest of some tasks.
func firstBase(done []*epicstate.Handoff) string {
	return slices.MinFunc(done, func(a, b *epicstate.Handoff) int { return a.CompletedAt.Compare(b.CompletedAt) }).Base
}
