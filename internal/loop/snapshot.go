package loop

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// glance reads the head and snapshots the work tree. Meanwhile it does what the
// step is sure to need next; a failure of that shows when it is needed.
func (s *Step) glance() (head git.Head, tree string, err error) {
	var others sync.WaitGroup
	var headErr error
	others.Go(func() { _ = s.parseTracker() })
	others.Go(func() {
		head, headErr = s.Epic.Head()
		if state, c := &s.Record.State, &s.Record.Checkout; state.Work != nil && state.Role == roles.Techlead {
			_, _ = s.changesBetween(c.Base, c.Seen)
		}
	})
	tree, err = s.snapshot()
	others.Wait()
	return head, tree, cmp.Or(headErr, err)
}

// look snapshots the work tree, and returns what changed since the last look.
func (s *Step) look() ([]git.Change, error) {
	tree, err := s.snapshot()
	if err != nil {
		return nil, err
	}
	return s.see(tree)
}

// see takes a snapshot for the latest. Seen keeps its id while only the books
// differ, so equal ids mean equal work.
func (s *Step) see(tree string) ([]git.Change, error) {
	c := &s.Record.Checkout
	if c.Seen == "" {
		c.Seen = tree
		return nil, nil
	}
	changes, err := s.changesBetween(c.Seen, tree)
	if len(changes) > 0 {
		c.Seen = tree
	}
	return changes, err
}

func (s *Step) snapshot() (string, error) {
	if s.index == nil {
		index, err := s.Epic.CopyIndex()
		if err != nil {
			return "", err
		}
		s.index = index
	}
	return s.index.Snapshot(epicstate.BookGlobs(), s.Record.Checkout.NotWork())
}

// dropIndex forgets the step's index, once the user's own has moved on.
func (s *Step) dropIndex() {
	if s.index != nil {
		s.index.Close()
		s.index = nil
	}
}

// changesBetween lists the work, not the books, that differs between two trees.
// The caller must not change the result.
func (s *Step) changesBetween(from, to string) ([]git.Change, error) {
	key := [2]string{from, to}
	if changes, ok := s.changes[key]; ok {
		return changes, nil
	}
	changes, err := s.Epic.Changes(from, to, epicstate.BookGlobs())
	if err != nil {
		return nil, err
	}
	if s.changes == nil {
		s.changes = map[[2]string][]git.Change{}
	}
	s.changes[key] = changes
	return changes, nil
}

// rebase takes the tree as it is for the start of the next task.
func (s *Step) rebase() error {
	c := &s.Record.Checkout
	dirty, err := s.changesBetween(c.Head.Commit, c.Seen)
	c.Base, c.BaseHead, c.Touched, c.Rescued, c.Dirty = c.Seen, c.Head.Commit, nil, nil, map[string]git.File{}
	for _, change := range dirty {
		c.Dirty[change.Path] = change.Old
	}
	if c.Staged = nil; err == nil && len(dirty) > 0 {
		c.Staged, err = s.Epic.Staged(c.Head.Commit)
	}
	return err
}

func (s *Step) touch(changes []git.Change) {
	c := &s.Record.Checkout
	c.Touched = slices.Concat(c.Touched, git.Paths(changes))
	slices.Sort(c.Touched)
	c.Touched = slices.Compact(c.Touched)
}

func (s *Step) touched(change git.Change) bool {
	_, found := slices.BinarySearch(s.Record.Checkout.Touched, change.Path)
	return found
}

// strays returns the paths outside the epics' folders, where any role may write.
func (s *Step) strays(paths []string) []string {
	return only(paths, func(path string) bool { return !strings.HasPrefix(path, epicstate.Folder+"/epics/") })
}
