package loop

import (
	"cmp"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/ahead"
	"epicloop/internal/git"
	"epicloop/roles"
)

// glance reads the head and snapshots the work tree. Meanwhile it does what the
// step is sure to need next; a failure of that shows when it is needed.
func (s *Step) glance() (head git.Head, tree string, err error) {
	readHead := ahead.Start(s.Epic.Head)
	if state, c := &s.Record.State, &s.Record.Checkout; state.Work != nil && state.Role == roles.Techlead {
		s.compareAhead(c.Base, c.Seen)
	}
	tree, err = s.snapshot()
	head, headErr := readHead()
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
	state, c := &s.Record.State, &s.Record.Checkout
	if c.Seen == "" {
		return s.index.Snapshot(epicstate.BookGlobs(), c.NotWork())
	}
	tree, changes, err := s.index.SnapshotSince(c.Seen, state.Role == roles.Engineer, epicstate.BookGlobs(), c.NotWork())
	if err == nil {
		s.changes.put(c.Seen, tree, func() ([]git.Change, error) { return changes, nil })
	}
	return tree, err
}

// dropIndex forgets the step's index, once the user's own has moved on.
func (s *Step) dropIndex() {
	if s.index != nil {
		s.index.Close()
		s.index = nil
	}
}

// comparisons are those that a step has made or begun, by their two trees.
type comparisons map[[2]string]func() ([]git.Change, error)

func (c *comparisons) put(from, to string, result func() ([]git.Change, error)) {
	if *c == nil {
		*c = comparisons{}
	}
	(*c)[[2]string{from, to}] = result
}

// changesBetween lists the work, not the books, that differs between two trees.
// The caller must not change the result.
func (s *Step) changesBetween(from, to string) ([]git.Change, error) {
	s.compareAhead(from, to)
	changes, err := s.changes[[2]string{from, to}]()
	if err != nil {
		s.changes.put(from, to, nil)
	}
	return changes, err
}

// compareAhead starts changesBetween, unless the step has done so before.
func (s *Step) compareAhead(from, to string) {
	if repo := s.Epic.Repo; s.changes[[2]string{from, to}] == nil {
		s.changes.put(from, to, ahead.Start(func() ([]git.Change, error) { return repo.Changes(from, to, epicstate.BookGlobs()) }))
	}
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
