package report

import (
	"slices"

	"epicloop/roles"
)

// A CheckRecord is how one command fared over the done tasks.
type CheckRecord struct {
	roles.Check
	Passed  int      // the tasks that were accepted with it green
	Excused int      // those accepted while it was red since the baseline
	NotRun  []string // the tasks that were accepted without it
	// Final is its result in the run's latest checks of the whole epic, if it was among them.
	Final roles.Result
	// OldFailures is true if only tests that failed before the run kept it from passing.
	OldFailures bool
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
	if c.OldFailures {
		return few(parts, "; ") + ", but for tests that failed before the run"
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
	result := func(r roles.Receipt) roles.Result {
		if r.OldFailures {
			record(r.Check).OldFailures = true
			return roles.Passed
		}
		return r.Result
	}
	for _, r := range v.finalChecks() {
		final := result(r)
		record(r.Check).Final = final
	}
	for t := range v.With(roles.Done) {
		for _, r := range t.Evidence().Checks {
			switch c := record(r.Check); result(r) {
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
	return v.Record.State.Gate.Whole.Checks
}
