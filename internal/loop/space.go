package loop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/git"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// taskScratch starts the name of the scratch tree in which one task is built.
const taskScratch = "task-"

// space returns a workspace. It reads it from the disk only once, since no other
// process changes one while this has the right to do work.
func (l *Loop) space(name string, open func() (*workspace.Workspace, error)) (*workspace.Workspace, error) {
	l.mu.Lock()
	w := l.spaces[name]
	l.mu.Unlock()
	if w != nil {
		return w, nil
	}
	w, err := open()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spaces[name] = w
	return w, nil
}

// main returns the person's work tree, if the run's branch is checked out there.
func (l *Loop) main() (*workspace.Workspace, error) {
	f := l.facts()
	if err := f.checkBranch(); err != nil {
		return nil, err
	}
	return l.space(workspace.MainName, f.openMain)
}

// openMain opens the person's work tree. If what was known of its files is gone,
// the task's are taken from the record, and are never shelved unless it lists them.
func (f facts) openMain() (*workspace.Workspace, error) {
	c := &f.Record.Checkout
	w, err := f.Epic.Store().Open(workspace.MainName, f.Epic.Repo)
	if err != nil || w.Known() || c.Seen == "" {
		return w, err
	}
	if c.TurnOf != "" {
		if err := w.BeginTurn(workspace.Actor(c.TurnOf)); err != nil {
			return nil, err
		}
	}
	return w, w.Resume(workspace.Memory{Commit: c.Head.Commit, Base: c.Base, Tree: c.Seen, At: c.SeenAt, Owner: func(path string) workspace.Actor {
		if slices.Contains(c.Touched, path) {
			return workspace.Engineer
		}
		return workspace.Anyone
	}})
}

// spaceOf returns Main, or the scratch tree of an attempt.
func (l *Loop) spaceOf(ctx context.Context, where roles.Workspace, a *roles.Attempt) (*workspace.Workspace, error) {
	if where != roles.Scratch {
		return l.main()
	}
	return l.space(taskScratch+a.Task, func() (*workspace.Workspace, error) {
		f := l.facts()
		if w := f.openScratch(taskScratch + a.Task); w != nil && w.Known() {
			return w, nil
		}
		// Someone has deleted it. Git still has the work as it was last seen.
		w, err := l.newTaskScratch(ctx, a.Task, a.Files.Base)
		if err == nil {
			_, err = w.Apply(workspace.Between(a.Files.Base, a.Files.Tree))
		}
		return w, err
	})
}

// openScratch returns the scratch tree of this name, or nil if there is none.
func (f facts) openScratch(name string) *workspace.Workspace {
	dir, err := f.Epic.ScratchDir(name)
	if err != nil {
		return nil
	}
	repo, err := git.Open(dir)
	if err != nil || repo.Common != f.Epic.Common || filepath.Base(repo.Root) != name {
		return nil
	}
	w, err := f.Epic.Store().Open(name, repo)
	if err != nil {
		return nil
	}
	return w
}

// newTaskScratch makes a task's scratch tree from a tree, and takes the first look
// at it, so that what the setup has written is not the task's work.
func (l *Loop) newTaskScratch(ctx context.Context, task, tree string) (*workspace.Workspace, error) {
	f := l.facts()
	if err := l.discardScratch(task, true); err != nil {
		return nil, err
	}
	scratch, err := f.scratchOf(ctx, taskScratch+task, tree)
	if err != nil {
		return nil, err
	}
	w, err := f.Epic.Store().Open(taskScratch+task, scratch.Repo)
	if err != nil {
		return nil, err
	}
	return w, w.Look()
}

// discardScratch removes a task's scratch tree, if it has one. Unsaved is true if
// it may hold work that is nowhere else, which is then shelved first.
func (l *Loop) discardScratch(task string, unsaved bool) error {
	f, name := l.facts(), taskScratch+task
	l.mu.Lock()
	delete(l.spaces, name)
	l.mu.Unlock()
	w := f.openScratch(name)
	if w == nil {
		return nil
	}
	if unsaved && w.Resolve("HEAD") != "" {
		known := w.Known()
		err := w.Look()
		if err == nil && !known {
			err = w.Doubt(nil)
		}
		kept := ""
		if err == nil {
			kept, err = w.Save(task)
		}
		if err != nil {
			return fmt.Errorf("the unfinished work in %s could not be saved: %w", w.Root, err)
		}
		if kept != "" {
			l.tell("Unfinished work on %s was shelved. To have it back: %s", task, f.Epic.Store().RestoreCommand(kept))
		}
	}
	return removeScratch(f.Epic, w.Root)
}

// SweepScratches shelves and removes the scratch trees that a killed driver left,
// and that no attempt has any more.
func (l *Loop) SweepScratches() error {
	f := l.facts()
	dir, err := f.Epic.ScratchDir("")
	if err != nil {
		return nil //nolint:nilerr // Without a home there are none.
	}
	entries, _ := os.ReadDir(dir)
	var errs []error
	for _, entry := range entries {
		task, isTasks := strings.CutPrefix(entry.Name(), taskScratch)
		if a := f.Record.State.Attempt(task); isTasks && (a == nil || a.Workspace != roles.Scratch) {
			errs = append(errs, l.discardScratch(task, true))
		}
	}
	return errors.Join(errs...)
}
