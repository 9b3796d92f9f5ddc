// Package experiment finds out what a task did to the tests, by running them on
// trees that never were: the old tests on the new code, and the new tests on the
// old code. It also holds the rules by which results excuse a red check.
package experiment

import (
	"context"
	"fmt"
	"slices"

	"epicloop/internal/gate/results"
	"epicloop/internal/git"
	"epicloop/roles"
)

// An Observation is one run of a check. The zero value is a run that never was.
type Observation struct {
	Receipt roles.Receipt
	Run     results.Run
}

// A Check is what one check did on the tree before a task, and on the tree after.
type Check struct{ Before, After Observation }

// A Scratch runs one check, narrowed to a selection, in a scratch work tree that
// holds the given git tree. An error means that it could not run there.
type Scratch func(ctx context.Context, tree string, check roles.Check, only results.Selection) (Observation, error)

// A Task is the work to judge.
type Task struct {
	Repo          git.Repo
	Before, After string   // git trees
	Skip          []string // globs of the paths that are not the task's, such as the epic's own
	// Changes are the other paths in which the two trees differ.
	Changes []git.Change
	// Checks must all be green after the task: passed, or excused by FailedBefore.
	Checks  []Check
	Scan    []roles.Finding // what the text scan found
	Scratch Scratch
}

// An Outcome is what the experiments on a task showed. Its size does not grow
// with the number of tests.
type Outcome struct {
	// Findings replace the task's Scan. They are at most one lost-test and one
	// changed-behaviour, then the scan's own. Of those, the ones about the same tests no
	// longer block, so that one deed needs one waiver.
	Findings []roles.Finding
	roles.Experiments
}

// A lab holds the experiments on one task.
type lab struct {
	Task
	*change
	out Outcome
}

// Try runs the experiments that a task calls for, which are none if it touches no
// test. It fails only if git does, or if ctx ends.
func Try(ctx context.Context, task Task) (Outcome, error) {
	task.Checks = slices.DeleteFunc(slices.Clone(task.Checks), func(c Check) bool {
		return c.After.Receipt.Source == roles.CoverageCheck || c.After.Receipt.Result == roles.NotRun
	})
	l := &lab{Task: task, change: readChange(task)}
	contradicted, err := l.tryOldTests(ctx)
	if err == nil {
		err = l.prove(ctx)
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("try the task's tests: %w", err)
	}
	l.out.Findings = slices.Clone(task.Scan)
	l.reportLost(contradicted)
	l.reportChanged(contradicted)
	return l.out, nil
}
