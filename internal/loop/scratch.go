package loop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/workspace/installs"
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
	// Git fails if it lists the worktrees while another is half made or half removed.
	unlock, err := epic.Lock(ctx, epicstate.WorktreeLock)
	if err != nil {
		return nil, err
	}
	repo, err := epic.AddWorktree(dir, commit)
	unlock()
	if err != nil {
		return nil, err
	}
	s := &Scratch{Repo: repo, epic: epic}
	if s.Checker, err = Checker(epic, record, repo.Root, name); err == nil {
		err = installs.Share(epic.Root, repo.Root)
	}
	if err == nil {
		s.Checker.Env = installs.Env(repo.Root)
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

// Remove deletes the worktree with whatever it holds.
func (s *Scratch) Remove() {
	if unlock, err := s.epic.Lock(context.Background(), epicstate.WorktreeLock); err == nil {
		defer unlock()
	}
	_ = s.epic.RemoveWorktree(s.Root)
	_ = os.Remove(filepath.Dir(s.Root)) // if it was the last
}
