package experiment

import (
	"context"
	"slices"

	"epicloop/internal/gate/results"
	"epicloop/roles"
)

// prove looks for a test or a check that fails without the task's code and passes with it.
func (l *lab) prove(ctx context.Context) error {
	if l.out.Proof = roles.OnlyChecked; len(l.Checks) == 0 {
		l.out.Proof = roles.Unverified
	}
	if len(l.tests) == 0 || len(l.product) == 0 {
		// The tree before is the experiment. A runner that was red for want of a
		// test, though, shows only that the test now exists.
		for _, c := range l.Checks {
			if len(l.product) > 0 || len(l.tests) > 0 && !c.After.Run.Known() {
				l.accept(fixed(c))
			}
		}
		return nil
	}
	tests, shared := l.touched(newTests)
	narrowed := slices.ContainsFunc(tests, func(list []results.Test) bool { return len(list) > 0 })
	anyResults := slices.ContainsFunc(l.Checks, func(c Check) bool { return c.After.Run.Known() })
	for i, c := range l.Checks {
		tests[i] = append(l.newOrEdited(tests[i], c.Before.Run), slices.DeleteFunc(fixed(c), func(test results.Test) bool { return test.Name == "" })...)
	}
	trials, err := l.trials(newTests, tests, func(c Check) bool {
		if c.After.Run.Known() {
			return shared && !narrowed
		}
		// Beside a known runner, a check with no results is likely a linter.
		return c.Before.Receipt.Result == roles.Red || !anyResults
	})
	if err != nil {
		return err
	}
	// The first proof is enough, so a whole suite is run only if nothing smaller gives one.
	cost := func(t *trial) int {
		if len(t.expected) == 0 && t.check.Source != roles.TaskCheck {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(trials, func(a, b *trial) int { return cost(a) - cost(b) })
	for _, t := range trials {
		if err := t.prove(ctx); err != nil || l.out.Proof == roles.Proved && !l.out.ByCompileError {
			return err
		}
	}
	return nil
}

// newOrEdited returns those of the touched tests that are likeliest to be proof, or
// all of them if what changed is outside any test.
func (l *lab) newOrEdited(touched []results.Test, before results.Run) []results.Test {
	passed, edited := before.Passing(), map[results.ID]bool{}
	likely := slices.DeleteFunc(slices.Clone(touched), func(test results.Test) bool {
		if test.Runner != results.Pytest { // Go's are narrow already, and JavaScript runs whole files
			return false
		}
		if _, ok := edited[functionOf(test)]; !ok {
			file, _ := l.fileOf(test)
			edited[functionOf(test)] = l.source(file.Old, test) != l.source(file.New, test)
		}
		return passed[test.ID()] && !edited[functionOf(test)]
	})
	if len(likely) == 0 {
		return touched
	}
	return likely
}

func (t *trial) prove(ctx context.Context) error {
	if err := t.run(ctx); err != nil {
		return err
	}
	t.failures = slices.DeleteFunc(results.Telling(t.failures), func(test results.Test) bool { return test.Unbuilt && t.out.Proof == roles.Proved })
	// One witness is enough. The best is a new test that runs and fails, for an old one may be flaky.
	old := map[results.ID]bool{}
	for _, c := range t.Checks {
		for id := range c.Before.Run.Passing() {
			old[id] = true
		}
	}
	rank := func(test results.Test) int {
		switch {
		case test.Unbuilt:
			return 2
		case old[test.ID()]:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(t.failures, func(a, b results.Test) int { return rank(a) - rank(b) })
	i := slices.IndexFunc(t.failures[:min(len(t.failures), 20)], func(test results.Test) bool { return !test.Unbuilt || t.usesNewCode(test.Message) })
	if i < 0 {
		return nil
	}
	t.failures = t.failures[i : i+1]
	err := t.control(ctx)
	if err == nil && len(t.failures) > 0 && old[t.failures[0].ID()] {
		err = t.confirm(ctx)
	}
	t.accept(t.failures)
	return err
}

// fixed returns what failed in a check before the task, and passes after it.
func fixed(c Check) []results.Test {
	failures, passed := c.Before.Run.Failures(), passingIn(c.After.Run)
	if len(failures) == 0 && c.Before.Receipt.Result == roles.Red && c.After.Receipt.Result == roles.Passed {
		return []results.Test{{Suite: "`" + c.After.Receipt.Command + "`", Outcome: results.Failed}}
	}
	return slices.DeleteFunc(results.Telling(failures), func(test results.Test) bool { return !passed(test) })
}

// accept takes failures without the task's code as its proof, unless it has a better one.
func (l *lab) accept(failures []results.Test) {
	for _, test := range failures {
		if l.out.Proof != roles.Proved || l.out.ByCompileError && !test.Unbuilt {
			l.out.Proof, l.out.ProvedBy, l.out.ByCompileError = roles.Proved, test.String(), test.Unbuilt
		}
	}
}
