package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"epicloop/internal/prose"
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

// filesOfTasks holds, for each of some files, the tasks in which something befell it.
type filesOfTasks map[string][]string

func (f filesOfTasks) add(task string, files ...string) {
	for _, file := range files {
		f[file] = append(f[file], task)
	}
}

func (f filesOfTasks) String() string {
	var named []string
	for _, file := range slices.Sorted(maps.Keys(f)) {
		named = append(named, fmt.Sprintf("%s (%s)", file, prose.Few(f[file])))
	}
	return few(named, ", ")
}

// Doubts lists the gaps in the proof of the work, waivers apart.
func (v *View) Doubts() []string {
	var doubts, unverified []string
	mixed, left, taken := filesOfTasks{}, filesOfTasks{}, filesOfTasks{}
	for i := range v.Tasks {
		t := &v.Tasks[i]
		if t.Unverified() {
			unverified = append(unverified, t.ID)
		}
		if h := t.Handoff; h != nil {
			left.add(t.ID, h.Left...)
			taken.add(t.ID, h.Taken...)
		}
		for _, change := range t.Evidence().WhatChanged {
			if change.Mixed && t.Status == roles.Done {
				mixed.add(t.ID, change.Path)
			}
		}
	}
	for ids := range slices.Chunk(unverified, idsInALine) {
		doubts = append(doubts, "Done with no passing check on record: "+strings.Join(ids, ", "))
	}
	for _, c := range v.Checks() {
		if len(c.NotRun) > 0 || c.Final == roles.NotRun {
			doubts = append(doubts, fmt.Sprintf("Not run, because nobody approved it: %s (%s)", c.Command, few(c.skippedFor(), ", ")))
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
		doubts = append(doubts, "Committed with changes of yours that were in the same file: "+mixed.String())
	}
	if len(left) > 0 {
		doubts = append(doubts, "Left as yours by the techlead, though changed in a task: "+left.String())
	}
	if len(taken) > 0 {
		doubts = append(doubts, "Taken into a task by the techlead, though changed outside it: "+taken.String())
	}
	if v.State != roles.Idle || v.Cause == roles.Unbound {
		doubts = append(doubts, v.Record.State.Gate.Stayed...)
	}
	return doubts
}
