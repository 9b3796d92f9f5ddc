package loop

import (
	"context"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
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

	scratch *Scratch
	tree    string // that it holds
}

// Close removes the scratch tree.
func (l *Lab) Close() {
	if l.scratch != nil {
		l.scratch.Remove()
		l.scratch = nil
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
