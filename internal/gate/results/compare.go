package results

import "slices"

// NewlyFailing returns the failures of now that were not failures before. An id
// that several tests share counts as often as it fails.
func NewlyFailing(before, now Run) []Test {
	_, fresh := splitFailures(before, now)
	return fresh
}

// StillFailing returns the failures of now that were failures before.
func StillFailing(before, now Run) []Test {
	still, _ := splitFailures(before, now)
	return still
}

func splitFailures(before, now Run) (still, fresh []Test) {
	had := map[ID]int{}
	for _, t := range before.Failures() {
		had[t.ID()]++
	}
	for _, t := range now.Failures() {
		if had[t.ID()]--; had[t.ID()] >= 0 {
			still = append(still, t)
		} else {
			fresh = append(fresh, t)
		}
	}
	return still, fresh
}

// Lost returns the tests that passed before, and now were skipped or did not
// run. Ask it of a run that is otherwise good, for a crash hides tests too.
//
// A test is not lost if its runner did not start, since a build cache may have
// spared it. Nor is a subtest or a set of parameters whose function runs as many
// as it did: such names may be random, or numbered by their order.
func Lost(before, now Run) []Test {
	had, has := before.tally(), now.tally()
	var lost []Test
	for _, report := range before.Reports {
		where := start{report.Runner, report.Dir}
		for _, t := range report.Tests {
			id, family := t.ID(), familyOf(t)
			switch {
			case t.Outcome != Passed || has.ran[id] >= had.ran[id]:
			case has.starts[where] < had.starts[where] && !has.suites[suiteOf(t)]:
			case t.Name == "" && has.suites[suiteOf(t)] && has.named[suiteOf(t)]: // a script that became tests
			case family != id && !has.skipped[id] && has.rows[family] >= had.rows[family]:
			default:
				lost = append(lost, t)
				had.ran[id]--
			}
		}
	}
	return lost
}

// EndedEarly returns the runners and suites that did not reach their end now,
// unless they did not before either. A runner is given as a suite, such as "jest in web".
func EndedEarly(before, now Run) []Test {
	had := before.unfinished()
	return slices.DeleteFunc(now.unfinished(), func(t Test) bool {
		return slices.ContainsFunc(had, func(old Test) bool { return old.ID() == t.ID() })
	})
}

func (r Run) unfinished() []Test {
	var list []Test
	for _, report := range r.Reports {
		if !report.Ended {
			list = append(list, Test{Suite: string(report.Runner) + " in " + report.Dir, Outcome: Unfinished})
		}
		for _, t := range report.Tests {
			if t.Name == "" && t.Outcome == Unfinished {
				list = append(list, t)
			}
		}
	}
	return list
}

type start struct {
	runner Runner
	dir    string
}

func suiteOf(t Test) ID  { return ID{t.Runner, t.Suite, ""} }
func familyOf(t Test) ID { return ID{t.Runner, t.Suite, t.Function()} }

// A tally counts what a run holds. A test that several reports repeat counts once.
type tally struct {
	starts  map[start]int
	ran     map[ID]int // by id
	rows    map[ID]int // by family
	skipped map[ID]bool
	suites  map[ID]bool
	named   map[ID]bool // the suites that have tests with names
}

func (r Run) tally() tally {
	all := tally{map[start]int{}, map[ID]int{}, map[ID]int{}, map[ID]bool{}, map[ID]bool{}, map[ID]bool{}}
	for _, report := range r.Reports {
		all.starts[start{report.Runner, report.Dir}]++
		here := make(map[ID]int, len(report.Tests))
		for _, t := range report.Tests {
			id := t.ID()
			all.suites[suiteOf(t)] = true
			if t.Name != "" {
				all.named[suiteOf(t)] = true
			}
			if t.Outcome == Skipped {
				all.skipped[id] = true
			}
			if t.Outcome != Passed && t.Outcome != Failed {
				continue
			}
			if here[id]++; here[id] > all.ran[id] {
				all.ran[id]++
				all.rows[familyOf(t)]++
			}
		}
	}
	return all
}
