package experiment

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/gate/results"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// A trial is one check's tests of one side, run on the other side's code.
type trial struct {
	*lab
	side     side
	known    Observation // what those tests did on their own code, in the real work tree
	good     string      // the tree on which they did that, until that has been tried; it may have none
	check    roles.Check
	tree     string
	expected []results.Test // the tests to run; none stands for the whole check

	// failures passed on their own code. One with no runner stands for a check
	// that failed with no test to blame.
	failures []results.Test
}

// trials returns the trials that one side calls for, with each touched test in one of them.
func (l *lab) trials(s side, tests [][]results.Test, whole func(Check) bool) ([]*trial, error) {
	var trials []*trial
	taken := map[results.ID]bool{}
	for i, c := range l.Checks {
		t := &trial{lab: l, side: s, known: s.of(c), good: l.Before, check: c.After.Receipt.Check}
		if s == newTests {
			t.good = l.After
		}
		if !whole(c) {
			t.expected = slices.DeleteFunc(tests[i], func(test results.Test) bool { return taken[test.ID()] })
			if len(t.expected) == 0 {
				continue
			}
		}
		for _, test := range t.expected {
			taken[test.ID()] = true
		}
		trials = append(trials, t)
	}
	if len(trials) == 0 {
		return nil, nil
	}
	tree, err := l.mixedTree(s)
	for _, t := range trials {
		t.tree = tree
	}
	return trials, err
}

// run tries the tests, and keeps the failures that would count if they can be trusted.
func (t *trial) run(ctx context.Context) error {
	seen, ok, err := t.observe(ctx, t.tree, t.selection())
	if !ok {
		return err
	}
	passed := passingIn(t.known.Run)
	t.failures = slices.DeleteFunc(seen.Run.Failures(), func(test results.Test) bool { return !passed(test) })
	switch {
	case len(t.failures) > 0 || t.ranAny(seen.Run):
	case seen.Receipt.Result == roles.Red:
		// A step before the runner, such as a compiler or a linter, may have refused the mix.
		unbuilt := t.known.Run.Known() || readsUnbuilt(seen.Receipt.Tail)
		t.failures = []results.Test{{Suite: "`" + t.check.Command + "`", Outcome: results.Failed, Message: seen.Receipt.Tail, Unbuilt: unbuilt}}
	case t.known.Run.Known():
		t.giveUp("none of them ran in a scratch tree")
	}
	return nil
}

// selection names a suite as a whole where all of it is expected, which keeps it short.
func (t *trial) selection() results.Selection {
	left := map[results.ID]int{}
	suite := func(test results.Test) results.ID { return results.ID{Runner: test.Runner, Suite: test.Suite} }
	for test := range t.known.Run.Tests() {
		if test.Outcome == results.Passed {
			left[suite(test)]++
		}
	}
	for _, test := range t.expected {
		left[suite(test)]--
	}
	tests := slices.Clone(t.expected)
	for i, test := range tests {
		if left[suite(test)] == 0 && test.Runner != results.Cargo { // which can only be given names
			tests[i].Name = ""
		}
	}
	return results.Select(tests)
}

func (t *trial) ranAny(run results.Run) bool {
	passed := passingIn(run)
	return len(t.expected) == 0 && len(run.Passing()) > 0 || slices.ContainsFunc(t.expected, func(test results.Test) bool {
		test.Name = ""
		return passed(test)
	})
}

// control keeps the failures that are not the scratch tree's own doing: those
// that pass there on their own code.
func (t *trial) control(ctx context.Context) error {
	if len(t.failures) == 0 || t.good == "" {
		return nil
	}
	only := t.selection()
	whole := t.failures[0].Runner == ""
	if !whole {
		only = results.Select(t.witnesses())
	}
	seen, ok, err := t.observe(ctx, t.good, only)
	passed := passingIn(seen.Run)
	t.failures = slices.DeleteFunc(t.failures, func(test results.Test) bool {
		if whole {
			return seen.Receipt.Result != roles.Passed && !t.ranAny(seen.Run)
		}
		return !passed(test)
	})
	if ok && len(t.failures) == 0 {
		cause := lastLine(seen.Receipt.Tail)
		if failures := results.Telling(seen.Run.Failures()); len(failures) > 0 {
			cause = failures[0].String() + ": " + prose.FirstLine(failures[0].Message)
		}
		t.giveUp(strings.TrimSuffix("they do not pass in a scratch tree on their own code either: "+cause, ": "))
	}
	return err
}

// witnesses returns the failures, with one test to stand for a suite that failed as a whole.
func (t *trial) witnesses() []results.Test {
	tests := slices.Clone(t.failures)
	for i, failure := range tests {
		if j := slices.IndexFunc(t.expected, func(test results.Test) bool { return test.Suite == failure.Suite }); failure.Name == "" && j >= 0 {
			tests[i] = t.expected[j]
		}
	}
	return tests
}

// confirm keeps the failures that happen a second time, since a flaky test shows nothing.
func (t *trial) confirm(ctx context.Context) error {
	if !slices.ContainsFunc(t.failures, func(test results.Test) bool { return !test.Unbuilt }) {
		return nil
	}
	only := t.selection()
	if t.failures[0].Runner != "" {
		only = results.Select(t.failures)
	}
	seen, ok, err := t.observe(ctx, t.tree, only)
	passed := passingIn(seen.Run)
	// A test that needs the ones before it may pass alone, but then it is no steady witness either.
	t.failures = slices.DeleteFunc(t.failures, func(test results.Test) bool {
		return !ok || passed(test) || test.Runner == "" && seen.Receipt.Result == roles.Passed
	})
	return err
}

// observe runs the check in a scratch tree. If that comes to nothing, it notes why.
func (t *trial) observe(ctx context.Context, tree string, only results.Selection) (seen Observation, ok bool, err error) {
	seen, err = t.Scratch(ctx, tree, t.check, only)
	t.out.Runs++
	t.out.Seconds += seen.Receipt.Seconds
	switch {
	case ctx.Err() != nil:
		return Observation{}, false, ctx.Err()
	case err != nil:
		t.giveUp(prose.FirstLine(err.Error()))
	case seen.Receipt.Result != roles.Passed && seen.Receipt.Result != roles.Red:
		t.giveUp("the check " + string(seen.Receipt.Result))
	default:
		return seen, true, nil
	}
	return Observation{}, false, nil
}

func (t *trial) giveUp(cause string) {
	what := "the old tests of `%s` could not be tried on the new code: %s"
	if t.side == newTests {
		what = "the new tests of `%s` could not be tried on the old code: %s"
	}
	t.out.Untried = append(t.out.Untried, fmt.Sprintf(what, t.check.Command, prose.ClipEnd(secret.Redact(cause), 300)))
}

// passingIn returns whether a test passed in a run. For a name that the run lacks,
// its function speaks; for a suite as a whole, any test in it.
func passingIn(run results.Run) func(results.Test) bool {
	passed, known := run.Passing(), map[results.ID]bool{}
	wider := map[results.ID]bool{}
	for t := range run.Tests() {
		known[t.ID()] = true
		if passed[t.ID()] {
			wider[functionOf(t)], wider[results.ID{Runner: t.Runner, Suite: t.Suite}] = true, true
		}
	}
	for _, t := range run.Failures() {
		delete(wider, functionOf(t))
	}
	return func(t results.Test) bool { return passed[t.ID()] || !known[t.ID()] && wider[functionOf(t)] }
}

func functionOf(t results.Test) results.ID {
	return results.ID{Runner: t.Runner, Suite: t.Suite, Name: t.Function()}
}

// readsUnbuilt guesses from an unknown runner's output that the tests did not compile or import.
func readsUnbuilt(output string) bool {
	output = strings.ToLower(output)
	return slices.ContainsFunc([]string{"compil", "cannot find", "undefined:", "undefined method", "undefined function", "not defined", "importerror",
		"modulenotfounderror", "nameerror", "loaderror", "has no attribute", "is not a function", "does not provide an export"},
		func(sign string) bool { return strings.Contains(output, sign) })
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}
