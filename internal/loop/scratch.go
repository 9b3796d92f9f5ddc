package loop

import (
	"context"
	"fmt"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// A Scratch is a temporary worktree. It has the project's installed dependencies,
// and the epic's setup commands have run in it.
type Scratch struct {
	git.Repo
	Checker gate.Checker
	epic    epicstate.Epic
}

// NewScratch checks a commit out in the epic's worktree of this name.
func NewScratch(ctx context.Context, epic epicstate.Epic, record *epicstate.Record, name, commit string) (*Scratch, error) {
	dir, err := epic.ScratchDir(name)
	if err != nil {
		return nil, err
	}
	unlock, err := epic.Lock(ctx, epicstate.WorktreeLock)
	if err != nil {
		return nil, err
	}
	repo, err := epic.Store().NewScratch(dir, commit)
	unlock()
	if repo.Root == "" {
		return nil, err
	}
	s := &Scratch{Repo: repo, epic: epic}
	if err == nil {
		s.Checker, err = Checker(epic, record, repo.Root, name)
	}
	if err == nil {
		err = SetUp(ctx, s.Checker, record.State.Terms.Settings.Setup)
	}
	if err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

// SetUp runs the commands that prepare a new worktree.
func SetUp(ctx context.Context, checker gate.Checker, commands []string) error {
	for _, command := range commands {
		receipts, err := checker.Run(ctx, []roles.Check{{Command: command}})
		if err != nil {
			return err
		}
		if r := receipts[0]; r.Failed() {
			return fmt.Errorf("setup: %s; see %s\n%s", r, r.Log, prose.ClipStart(r.Tail+"\n"+r.Advice, 900))
		}
	}
	return nil
}

// scratchOf is NewScratch for a tree that no commit may have.
func (f facts) scratchOf(ctx context.Context, name, tree string) (*Scratch, error) {
	commit, err := f.Epic.Wrap(tree, f.Record.Checkout.Head.Commit)
	if err != nil {
		return nil, err
	}
	return NewScratch(ctx, f.Epic, f.Record, name, commit)
}

// Remove deletes the worktree with whatever it holds.
func (s *Scratch) Remove() { _ = removeScratch(s.epic, s.Root) }

func removeScratch(epic epicstate.Epic, dir string) error {
	unlock, err := epic.Lock(context.Background(), epicstate.WorktreeLock)
	if err != nil {
		return err
	}
	defer unlock()
	return epic.Store().RemoveScratch(dir)
}
