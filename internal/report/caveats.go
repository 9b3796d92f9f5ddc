package report

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/report/display"
	"epicloop/roles"
)

// idsInALine is as many tasks as a caveat can name without being clipped.
const idsInALine = 20

// Caveats lists, on one clean line each, what a person should know before
// trusting the work: changed expectations, waivers, unverified tasks, checks that were not run,
// advisories, reviewers' warnings and questions. It leaves none out.
func (v *View) Caveats() []string {
	var waivers, questions []string
	for _, w := range v.Waivers {
		waivers = append(waivers, fmt.Sprintf("Waived in %s: %s: %s", w.Task, w.Finding.String(), w.Waived))
	}
	for _, need := range v.Needs {
		if need.Kind == Question {
			questions = append(questions, fmt.Sprintf("%s waits for a person: %s", need.Task, need.Text))
		}
	}
	var lines []string
	for k, kind := range [][]string{v.ChangedExpectations(), waivers, v.Doubts(), v.Warnings, questions} {
		width := []int{500, 400, 400, 400, 2000}[k] // a question must be whole to be answered
		for _, line := range kind {
			lines = append(lines, display.Fit(line, width))
		}
	}
	return lines
}

// Doubts lists the gaps in the proof of the work, waivers apart.
func (v *View) Doubts() []string {
	var doubts, unverified, mixed, left, taken []string
	for i := range v.Tasks {
		t := &v.Tasks[i]
		if t.Unverified() {
			unverified = append(unverified, t.ID)
		}
		if h := t.Handoff; h != nil {
			for _, path := range h.Left {
				left = append(left, fmt.Sprintf("%s (%s)", path, t.ID))
			}
			for _, path := range h.Taken {
				taken = append(taken, fmt.Sprintf("%s (%s)", path, t.ID))
			}
		}
		for _, change := range t.Evidence().WhatChanged {
			if change.Mixed && t.Status == roles.Done {
				mixed = append(mixed, fmt.Sprintf("%s (%s)", change.Path, t.ID))
			}
		}
	}
	for ids := range slices.Chunk(unverified, idsInALine) {
		doubts = append(doubts, "Done with no passing check on record: "+strings.Join(ids, ", "))
	}
	for _, c := range v.Checks() {
		if len(c.NotRun) > 0 || c.Final == roles.NotRun {
			doubts = append(doubts, fmt.Sprintf("Not run, for nobody approved it: %s (%s)", c.Command, few(c.skippedFor(), ", ")))
		}
	}
	if state := &v.Record.State; state.Open {
		for _, command := range state.Gate.RedVerify {
			doubts = append(doubts, "Red since before the run: "+command)
		}
	}
	doubts = append(doubts, v.doubtsOfTests()...)
	if whole, _ := v.Epic.Validation(roles.WholeEpic); whole != nil && !whole.Passed && v.Progress.Done > 0 {
		doubts = append(doubts, "Advisory on the final tree: a done task's check no longer holds: "+whole.Advisory())
	}
	for _, phase := range v.Phases {
		if phase.Advisory != "" {
			doubts = append(doubts, fmt.Sprintf("Advisory on %s: %s", phase.Title, phase.Advisory))
		}
	}
	if len(mixed) > 0 {
		doubts = append(doubts, "Committed with changes of yours that were in the same file: "+few(mixed, ", "))
	}
	if len(left) > 0 {
		doubts = append(doubts, "Left as yours by the techlead, though changed in a task: "+few(left, ", "))
	}
	if len(taken) > 0 {
		doubts = append(doubts, "Taken into a task by the techlead, though changed outside it: "+few(taken, ", "))
	}
	if v.State != roles.Idle || v.Cause == roles.Unbound {
		doubts = append(doubts, v.Record.State.Gate.Stayed...)
	}
	return doubts
}
