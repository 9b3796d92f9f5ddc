package experiment

import (
	"errors"
	"fmt"
	"slices"

	"epicloop/internal/gate/results"
	"epicloop/roles"
)

// Baseline decides from two runs of a check that was red before any work whether
// the epic can go on. If so it returns the results to compare later runs with, in
// which only the tests that failed both times fail. If not, the error says why.
// Read is as for FailedBefore.
func Baseline(first, second Observation, read func(path string) []byte) (results.Run, error) {
	if second.Receipt.Result == roles.Passed {
		return second.Run, nil
	}
	if err := FailedBefore(second.Run, second, read); err != nil {
		return results.Run{}, err
	}
	twice := map[results.ID]bool{}
	for _, test := range results.StillFailing(first.Run, second.Run) {
		twice[test.ID()] = true
	}
	base := results.Run{Reports: slices.Clone(second.Run.Reports)}
	for i := range base.Reports {
		tests := slices.Clone(base.Reports[i].Tests)
		for j, test := range tests {
			if test.Bad() && !twice[test.ID()] {
				tests[j].Outcome, tests[j].Message, tests[j].Unbuilt = results.Passed, "", false
			}
		}
		base.Reports[i].Tests = tests
	}
	return base, nil
}

// FailedBefore returns nil if a red check counts as green, because only tests fail
// that failed before and they kept nothing else from running. Otherwise the error
// says why not. Tests that are gone are for Try to judge, as in any green check.
//
// Read returns a file of the work tree, or nil. It is asked for the package.json,
// Makefile or script that the command runs, to see whether a step follows the tests.
func FailedBefore(before results.Run, now Observation, read func(path string) []byte) error {
	fresh := results.Telling(results.NewlyFailing(before, now.Run))
	early := results.EndedEarly(results.Run{}, now.Run)
	switch {
	case now.Receipt.Source == roles.UntilCheck:
		return errors.New("it is the epic's goal")
	case now.Receipt.Result != roles.Red:
		return fmt.Errorf("it %s", now.Receipt.Result)
	case !now.Run.Known():
		return errors.New("it gives no results for each test")
	case len(fresh) > 0:
		return fmt.Errorf("tests fail that did not before: %s", list(fresh))
	case len(now.Run.Failures()) == 0:
		return errors.New("it fails, though none of its tests does")
	case len(now.Run.Passing()) == 0:
		return errors.New("none of its tests passes")
	case slices.ContainsFunc(now.Run.Reports, func(r results.Report) bool { return !r.Ended }) || crashesNewly(before, now.Run, early):
		return fmt.Errorf("a failure kept other tests from running: %s", list(early))
	}
	return testsComeLast(now.Receipt.Command, now.Run, read)
}

// crashesNewly reports whether a suite ended early. One that always did, with no
// test begun, has only chosen not to run.
func crashesNewly(before, now results.Run, early []results.Test) bool {
	return len(results.EndedEarly(before, now)) > 0 || slices.ContainsFunc(now.Failures(), func(test results.Test) bool {
		return test.Name != "" && slices.ContainsFunc(early, func(suite results.Test) bool { return suite.Suite == test.Suite })
	})
}
