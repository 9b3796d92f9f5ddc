package report

import (
	"fmt"
	"maps"
	"slices"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// mostCaveats bounds each kind of caveat in a message.
const mostCaveats = 10

// Caveats lists, on one clean line each, what a person should know before
// trusting the work: waivers, unverified tasks, checks that were not run,
// advisories and questions. Past ten of a kind, the rest are counted.
func (v *View) Caveats() []string {
	var waivers, questions []string
	for _, w := range v.Waivers {
		waivers = append(waivers, fmt.Sprintf("Waived in %s: %s: %s", w.Task, Describe(w.Finding), w.Waived))
	}
	for _, need := range v.Needs {
		if need.Kind == Question {
			questions = append(questions, fmt.Sprintf("%s waits for a person: %s", need.Task, need.Text))
		}
	}
	var lines []string
	for _, kind := range [][]string{waivers, v.Doubts(), questions} {
		for i, line := range kind {
			if i == mostCaveats {
				lines = append(lines, fmt.Sprintf("And %d more of that kind: epicloop report", len(kind)-i))
				break
			}
			lines = append(lines, display.Fit(line, 400))
		}
	}
	return lines
}

// Doubts lists the gaps in the proof of the work, waivers apart.
func (v *View) Doubts() []string {
	var doubts, unverified, mixed []string
	for i := range v.Tasks {
		t := &v.Tasks[i]
		if t.Unverified() {
			unverified = append(unverified, t.ID)
		}
		for _, change := range t.Evidence().WhatChanged {
			if change.Mixed && t.Status == roles.Done {
				mixed = append(mixed, fmt.Sprintf("%s (%s)", change.Path, t.ID))
			}
		}
	}
	if len(unverified) > 0 {
		doubts = append(doubts, "Done with no passing check on record: "+few(unverified, ", "))
	}
	for _, c := range v.Checks() {
		if len(c.NotRun) > 0 || c.Final == roles.NotRun {
			doubts = append(doubts, fmt.Sprintf("Not run, for nobody approved it: %s (%s)", c.Command, few(c.skippedFor(), ", ")))
		}
	}
	if state := &v.Record.State; state.Open {
		for _, command := range state.RedVerify {
			doubts = append(doubts, "Red since before the run: "+command)
		}
	}
	if whole, _ := v.Epic.Validation(epicstate.WholeEpic); whole != nil && !whole.Passed && v.Progress.Done > 0 {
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
	return doubts
}

// A CheckRecord is how one command fared over the done tasks.
type CheckRecord struct {
	roles.Check
	Passed  int      // the tasks that were accepted with it green
	Excused int      // those accepted while it was red since the baseline
	NotRun  []string // the tasks that were accepted without it
	// Final is its result in the run's latest checks of the whole epic, if it was among them.
	Final roles.Result
}

func (c CheckRecord) skippedFor() []string {
	if c.Final == roles.NotRun {
		return append(slices.Clip(c.NotRun), "the whole epic")
	}
	return c.NotRun
}

// Outcome says in a few words how the command fared.
func (c CheckRecord) Outcome() string {
	var parts []string
	for i, n := range []int{c.Passed, c.Excused, len(c.NotRun)} {
		if n > 0 {
			parts = append(parts, []string{"passed for ", "red as before the run for ", "not run for "}[i]+roles.Count(n, "task"))
		}
	}
	if c.Final != "" {
		parts = append(parts, string(c.Final)+" on the whole epic")
	}
	return few(parts, "; ")
}

// Checks lists each command of the done tasks and of the final checks once, the
// epic's own first.
func (v *View) Checks() []CheckRecord {
	var records []CheckRecord
	at := map[string]int{}
	record := func(c roles.Check) *CheckRecord {
		if _, ok := at[c.Command]; !ok {
			at[c.Command] = len(records)
			records = append(records, CheckRecord{Check: c})
		}
		return &records[at[c.Command]]
	}
	for _, r := range v.finalChecks() {
		record(r.Check).Final = r.Result
	}
	for t := range v.With(roles.Done) {
		for _, r := range t.Evidence().Checks {
			switch c := record(r.Check); r.Result {
			case roles.Passed:
				c.Passed++
			case roles.NotRun:
				c.NotRun = append(c.NotRun, t.ID)
			default:
				c.Excused++
			}
		}
	}
	var own, rest []CheckRecord
	for _, c := range records {
		if c.Source == roles.TaskCheck {
			rest = append(rest, c)
		} else {
			own = append(own, c)
		}
	}
	return append(own, rest...)
}

// finalChecks are the latest checks of the whole epic, unless the tracker has
// moved on since the run that made them.
func (v *View) finalChecks() []roles.Receipt {
	if v.State == roles.Idle {
		return nil
	}
	return v.Record.State.Checks
}

// With yields the tasks that have a status.
func (v *View) With(status roles.Status) func(func(*Task) bool) {
	return func(yield func(*Task) bool) {
		for i := range v.Tasks {
			if v.Tasks[i].Status == status && !yield(&v.Tasks[i]) {
				return
			}
		}
	}
}

// Decisions returns the active decisions of the decision log.
func (v *View) Decisions() []string {
	content, err := v.Epic.Read(epicstate.DecisionsFile)
	v.note(err)
	return books.Decisions(content)
}

// Risks returns the open risks of the risk register.
func (v *View) Risks() []string {
	content, err := v.Epic.Read(epicstate.RisksFile)
	v.note(err)
	return books.Risks(content)
}

// Opinions returns the verdict on the plan and those of the last review round.
func (v *View) Opinions() []roles.Opinion {
	state := &v.Record.State
	if state.Spec.Validation.Reviewer == "" {
		return state.Review.Round.Opinions
	}
	return append([]roles.Opinion{state.Spec.Validation}, state.Review.Round.Opinions...)
}

// Changes returns the paths that the done tasks changed, each once, in order.
// A path keeps "created" until it is deleted, and then drops out.
func (v *View) Changes() []epicstate.FileChange {
	net := map[string]string{}
	for _, h := range v.closed() {
		for _, c := range h.WhatChanged {
			switch before := net[c.Path]; {
			case before == "created" && c.Change == "deleted":
				delete(net, c.Path)
			case before == "deleted":
				net[c.Path] = "modified"
			case before != "created":
				net[c.Path] = c.Change
			}
		}
	}
	changes := make([]epicstate.FileChange, 0, len(net))
	for _, path := range slices.Sorted(maps.Keys(net)) {
		changes = append(changes, epicstate.FileChange{Path: path, Change: net[path]})
	}
	return changes
}

// TestsAdded counts the tests that the done tasks added, less those that they removed, down to none.
func (v *View) TestsAdded() int {
	n := 0
	for t := range v.With(roles.Done) {
		n += t.Evidence().TestsAdded
	}
	return max(n, 0)
}
