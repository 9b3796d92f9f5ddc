package experiment

import (
	"slices"
	"strings"

	"epicloop/internal/gate/results"
	"epicloop/internal/gate/scan"
	"epicloop/roles"
)

// reportLost finds the tests that passed before the task and do not now, though
// the checks are green. Those that it contradicts have a finding already.
func (l *lab) reportLost(contradicted []results.Test) {
	told, failsWhole := map[results.ID]bool{}, []results.Test{}
	for _, test := range contradicted {
		if told[test.ID()] = true; test.Name == "" {
			failsWhole = append(failsWhole, test)
		}
	}
	var gone, early, hidden []results.Test
	for _, c := range l.Checks {
		// A runner that gave up on a red check, as for want of a file, sets no precedent.
		precedent := c.Before.Run
		if c.Before.Receipt.Result != roles.Passed {
			precedent.Reports = slices.DeleteFunc(slices.Clone(precedent.Reports), func(r results.Report) bool { return !r.Ended })
		}
		early = append(early, results.EndedEarly(precedent, c.After.Run)...)
		passed := c.Before.Run.Passing()
		for _, test := range results.NewlyFailing(c.Before.Run, c.After.Run) {
			if passed[test.ID()] && !told[test.ID()] {
				hidden = append(hidden, test)
			}
		}
		lost := slices.DeleteFunc(results.Lost(c.Before.Run, c.After.Run), func(test results.Test) bool {
			return told[test.ID()] || slices.ContainsFunc(failsWhole, func(suite results.Test) bool { return suite.Suite == test.Suite })
		})
		gone = append(gone, l.withoutRenamed(lost, c)...)
	}
	var parts []string
	for _, kind := range []struct {
		text  string
		tests []results.Test
	}{
		{"ended early", early}, {"tests that passed did not run", gone}, {"tests that passed fail, though the check passes", hidden},
	} {
		if len(kind.tests) > 0 {
			parts = append(parts, kind.text+": "+list(sorted(results.Telling(kind.tests))))
		}
	}
	if all := slices.Concat(sorted(gone), sorted(hidden), sorted(early)); len(all) > 0 {
		l.report(roles.Finding{Rule: "lost-test", File: all[0].File, Text: strings.Join(parts, "; ")}, all, nil)
	}
}

// withoutRenamed returns the lost tests that no new test stands in for. Whether
// the new one is really the same is the scan's to say; that the old form does not
// fail is known by now.
func (l *lab) withoutRenamed(lost []results.Test, c Check) []results.Test {
	if len(lost) == 0 {
		return nil
	}
	had := map[results.ID]int{}
	for test := range c.Before.Run.Tests() {
		had[test.ID()]++
	}
	var fresh []results.Test
	skipped, functions := map[results.ID]bool{}, map[results.ID]bool{}
	for test := range c.After.Run.Tests() {
		functions[functionOf(test)] = true
		if test.Outcome == results.Skipped {
			skipped[test.ID()] = true
		} else if had[test.ID()]--; had[test.ID()] < 0 && test.Outcome == results.Passed {
			fresh = append(fresh, test)
		}
	}
	touched := map[string]bool{"": len(l.tests) > 0}
	for _, file := range slices.Concat(l.tests, l.product) {
		touched[file.Path] = true
	}
	// Each rule gives the key under which a lost and a new test may pair, closest first.
	for i, keyOf := range []func(results.Test) results.ID{
		func(t results.Test) results.ID { return results.ID{Runner: t.Runner, Name: t.Name} },
		func(t results.Test) results.ID { return results.ID{Runner: t.Runner, Suite: t.Suite} },
		func(t results.Test) results.ID { return results.ID{Runner: t.Runner} },
	} {
		spare := map[results.ID]int{}
		for _, test := range fresh {
			if test.Name != "" || i == 0 { // node takes a file that exits early for a test
				spare[keyOf(test)]++
			}
		}
		used := map[results.ID]int{}
		lost = slices.DeleteFunc(lost, func(test results.Test) bool {
			// In a file that is as it was, only a name that is made up at each run can change.
			key, free := keyOf(test), touched[test.File] || i == 1 && (test.File == "" || test.Runner != results.Go && test.Runner != results.Pytest)
			droppedRow := test.Function() != test.Name && functions[functionOf(test)]
			if !free || droppedRow || skipped[test.ID()] || used[key] >= spare[key] {
				return false
			}
			used[key]++
			return true
		})
		fresh = slices.DeleteFunc(fresh, func(test results.Test) bool {
			used[keyOf(test)]--
			return used[keyOf(test)] >= 0
		})
	}
	return slices.DeleteFunc(lost, func(test results.Test) bool { return !skipped[test.ID()] && l.folded(test.File) })
}

// folded reports whether the scan sees tests of a file merged into others, and none deleted.
func (l *lab) folded(file string) bool {
	folds := false
	for _, f := range l.Scan {
		if f.File == file && f.Blocking {
			return false
		}
		folds = folds || f.File == file && strings.Contains(f.Text, scan.Folds)
	}
	return folds
}
