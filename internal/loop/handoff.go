package loop

import (
	"cmp"
	"math"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/roles"
)

func (d *decided) handoff(closed roles.Closure) epicstate.Handoff {
	a, at := closed.Attempt, d.Event.At
	h := epicstate.Handoff{
		TaskID: a.Task, Title: d.Record.State.Entry(a.Task).Title, Status: closed.Status, Summary: closed.Summary, Attempts: a.Tries,
		Base: closed.Work.Base, SavedRef: closed.Work.Saved, WhatChanged: append([]roles.FileChange{}, closed.Work.Changes...), Left: a.Left, Taken: a.Taken,
		Decisions: a.Decided, Hints: a.Hints, Findings: a.Findings, Checks: append([]roles.Receipt{}, a.Checks...), Red: a.Red,
		Guardrails: a.Guardrails, Brief: prose.ClipMiddle(strings.TrimSpace(a.Brief), 4000), Report: prose.ClipMiddle(a.Report, 4000), Used: a.Used,
	}
	// After a crash, the handoff that is there may be this very one.
	if old, _ := d.Epic.Handoff(a.Task); old != nil {
		if h.EarlierBase = old.EarlierBase; old.Status == roles.Done && old.Base != h.Base {
			h.EarlierBase = cmp.Or(old.EarlierBase, old.Base)
		}
	}
	if closed.Status == roles.Done {
		// The time of the accept is the same however often the commit is tried.
		at, h.Verified, h.TestsAdded = a.Accepted.At, roles.Verified(a.Checks), a.TestsAdded
		h.Experiments = a.Experiments
		h.Proof, h.Seconds = proofOf(&a), math.Round(h.Seconds*10)/10
	}
	h.CompletedAt, h.Used.Seconds = at.Truncate(time.Second), math.Round(h.Used.Seconds*10)/10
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
