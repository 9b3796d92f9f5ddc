package gate

import (
	"context"

	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/roles"
)

// A Past is what earlier results can excuse in a red check: tests that failed
// before, and flakes. The zero Past excuses nothing.
type Past struct {
	// Baseline is true if there is no past yet. Tests that fail twice then become it.
	Baseline bool
	// Before returns a command's results on the last good tree.
	Before func(command string) results.Run
	// Edited reports whether the work since then has edited a test. If it is nil, no
	// check is run again.
	Edited func(results.Test) bool
	// Accepted is true for work that has passed its checks once, as when it is verified
	// later. Any new failure of a test may then be a flake, and Edited is not used.
	Accepted bool
	// Flaky names the tests that have both failed and passed on one tree in this run.
	Flaky []string
}

// settle runs a check, again if its failures may be flakes, and marks what excuses it.
func (c Checker) settle(ctx context.Context, check roles.Check) (roles.Receipt, error) {
	seen, err := c.Observe(ctx, check, c.Only)
	switch {
	case err != nil || seen.Receipt.Result != roles.Red || !seen.Run.Known():
		return seen.Receipt, err
	case c.Past.Baseline:
		return c.settleBaseline(ctx, seen)
	case c.Past.Before == nil:
		return seen.Receipt, nil
	}
	before := c.Past.Before(check.Command)
	var flaky []results.Test
	for reruns := 0; ; reruns++ {
		r, why := seen.Receipt, experiment.FailedBefore(before, seen, c.read)
		if r.Result == roles.Passed || why == nil {
			r.OldFailures, r.Flaky = r.Result != roles.Passed, names(flaky)
			return r, nil
		}
		var suspects []results.Test
		if c.Past.Accepted {
			suspects = experiment.FlakyInAccepted(before, seen)
		} else if c.Past.Edited != nil {
			suspects = experiment.Flaky(before, seen, c.Past.Edited)
		}
		if len(suspects) == 0 || reruns >= experiment.Reruns(suspects, c.Past.Flaky) {
			r.Tests = seen.Run.Summary(r.Tests.File, before)
			r.Tests.Broken = len(experiment.Broken(before, seen.Run))
			if len(before.Failures()) > 0 && len(results.NewlyFailing(before, seen.Run)) == 0 && check.Source == roles.EpicCheck {
				r.Unexcused = unexcused(why)
			}
			return r, nil
		}
		flaky = append(flaky, suspects...)
		if seen, err = c.Observe(ctx, check, c.Only); err != nil {
			return seen.Receipt, err
		}
	}
}

// settleBaseline runs a red check a second time, and stores as its failures only
// those that happened twice.
func (c Checker) settleBaseline(ctx context.Context, first experiment.Observation) (roles.Receipt, error) {
	second, err := c.Observe(ctx, first.Receipt.Check, nil)
	r := second.Receipt
	if err != nil {
		return r, err
	}
	base, why := experiment.Baseline(first, second, c.read)
	if why == nil {
		why = base.Save(Under(c.Dir, r.Tests.File))
	}
	if why != nil {
		r.Unexcused = unexcused(why)
		return r, nil
	}
	r.Flaky = names(append(results.NewlyFailing(base, first.Run), results.NewlyFailing(base, second.Run)...))
	if r.Result != roles.Passed && len(base.Failures()) == 0 { // other tests failed each time
		c.Past = Past{Before: func(string) results.Run { return base }, Edited: func(results.Test) bool { return false }}
		flaky := r.Flaky
		r, err = c.settle(ctx, r.Check)
		r.Flaky = flaky
		return r, err
	}
	r.Tests, r.OldFailures = base.Summary(r.Tests.File, results.Run{}), r.Result != roles.Passed
	return r, nil
}

func unexcused(why error) string {
	return "Tests that failed before the run cannot be excused here, because " + why.Error()
}

func (c Checker) read(path string) []byte { return ReadFile(c.Dir, path, 1<<20) }

// names lists the first few tests.
func names(tests []results.Test) []string {
	var list []string
	for _, test := range results.Telling(tests) {
		if len(list) < 5 {
			list = append(list, test.String())
		}
	}
	return list
}
