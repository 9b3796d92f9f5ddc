package loop

import (
	"context"
	"fmt"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/internal/git"
	"epicloop/internal/workspace/installs"
	"epicloop/roles"
)

// A Lab runs checks on trees other than the work tree's. It has one scratch tree,
// which it makes when that is first needed. The caller must Close it.
type Lab struct {
	Epic   epicstate.Epic
	Record *epicstate.Record
	// Name is the scratch tree's. Build caches work best if it is always the same.
	Name    string
	OnStart func(command string)
	// OutputOf, if it is set, is a work tree whose build output the scratch tree gets.
	OutputOf *git.Repo

	scratch   *Scratch
	hasOutput bool
	tree      string // that it holds
}

// Close removes the scratch tree.
func (l *Lab) Close() {
	if l.scratch != nil {
		l.scratch.Remove()
		l.scratch, l.hasOutput = nil, false
	}
}

// Checker puts a tree into the scratch tree, and returns what runs checks there.
func (l *Lab) Checker(ctx context.Context, tree string) (gate.Checker, error) {
	if l.scratch == nil || l.tree != tree {
		commit, err := l.Epic.Wrap(tree, l.Epic.Resolve("HEAD"))
		if err == nil && l.scratch == nil {
			l.scratch, err = NewScratch(ctx, l.Epic, l.Record, l.Name, commit)
		} else if err == nil {
			err = l.Epic.Store().SwitchScratch(l.scratch.Repo, commit)
		}
		if err != nil {
			l.Close()
			return gate.Checker{}, err
		}
		l.tree = tree
	}
	if l.OutputOf != nil && !l.hasOutput {
		if err := installs.CopyOutput(*l.OutputOf, l.scratch.Root); err != nil {
			return gate.Checker{}, fmt.Errorf("copy the build's output to a scratch tree: %w", err)
		}
		l.hasOutput = true
	}
	checker := l.scratch.Checker
	// Python trusts its compiled files by a time in whole seconds, and trees change faster here.
	checker.Env, checker.OnStart = append(checker.Env[:len(checker.Env):len(checker.Env)], "PYTHONDONTWRITEBYTECODE=1"), l.OnStart
	return checker, nil
}

// Observe is an experiment.Scratch.
func (l *Lab) Observe(ctx context.Context, tree string, check roles.Check, only results.Selection) (experiment.Observation, error) {
	checker, err := l.Checker(ctx, tree)
	if err != nil {
		return experiment.Observation{}, err
	}
	return checker.Observe(ctx, check, only)
}

// run runs checks on a tree, and weighs each against the past.
func (l *Lab) run(ctx context.Context, tree string, checks []roles.Check, past gate.Past) ([]roles.Receipt, error) {
	checker, err := l.Checker(ctx, tree)
	if err != nil {
		return nil, err
	}
	checker.Past = past
	receipts, err := checker.Run(ctx, checks)
	for i := range receipts {
		receipts[i] = l.Record.State.Weigh(receipts[i], nil)
		receipts[i].Tree = tree
	}
	return receipts, err
}
