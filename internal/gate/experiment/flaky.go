package experiment

import (
	"slices"

	"epicloop/internal/gate/results"
	"epicloop/internal/git"
	"epicloop/roles"
)

// Reruns returns how many more times a check may run when Flaky names its failures.
// Tests that are known to flake get more tries, since one that fails a quarter of
// the time would otherwise send back one correct task in 64.
func Reruns(suspects []results.Test, knownFlaky []string) int {
	if slices.ContainsFunc(suspects, func(test results.Test) bool { return !slices.Contains(knownFlaky, test.String()) }) {
		return 2
	}
	return 6
}

// Flaky returns the failures of a red check if they merit running it again: each
// that is new is a test that passed before, and that the task did not edit.
// Otherwise it returns none. If a rerun is green, these are the tests to name.
func Flaky(before results.Run, now Observation, edited func(results.Test) bool) []results.Test {
	passed := passingIn(before)
	return flaky(before, now, func(test results.Test) bool { return passed(test) && !edited(test) })
}

// FlakyInAccepted is Flaky for work that was accepted earlier, when each test passed
// but for the failures in before.
func FlakyInAccepted(before results.Run, now Observation) []results.Test {
	return flaky(before, now, func(results.Test) bool { return true })
}

func flaky(before results.Run, now Observation, mayFlake func(results.Test) bool) []results.Test {
	if now.Receipt.Result != roles.Red {
		return nil
	}
	failures := results.NewlyFailing(before, now.Run)
	// A test that crashes takes its suite with it.
	crashed := func(suite results.Test) bool {
		return suite.Outcome == results.Unfinished && slices.ContainsFunc(failures, func(t results.Test) bool { return t.Suite == suite.Suite && t.Name != "" })
	}
	var tests []results.Test
	for _, test := range failures {
		switch {
		case test.Name == "" && crashed(test):
		case test.Name == "" || test.Unbuilt || !mayFlake(test):
			return nil
		default:
			tests = append(tests, test)
		}
	}
	return results.Telling(tests)
}

// Broken returns the failures of now that passed before.
func Broken(before, now results.Run) []results.Test {
	passed := passingIn(before)
	return slices.DeleteFunc(results.NewlyFailing(before, now), func(test results.Test) bool { return !passed(test) })
}

// Edited returns whether a test reads otherwise in one tree than in another. A
// test that cannot be found in its file counts as edited if the file is.
func Edited(repo git.Repo, before, after string) (func(results.Test) bool, error) {
	changes, err := repo.Changes(before, after, nil)
	if err != nil {
		return nil, err
	}
	c := readChange(Task{Repo: repo, Before: before, After: after, Changes: changes})
	return func(test results.Test) bool {
		file, ok := c.fileOf(test)
		if !ok {
			return false
		}
		old := c.source(file.Old, test)
		return old == "" || old != c.source(file.New, test)
	}, nil
}
