package loop

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"epicloop/epicstate"
	"epicloop/internal/git"
)

// rescue puts back what the user had uncommitted and an agent threw away, as
// "git clean" and "git checkout ." do. It returns the changes that stand. If the
// agent discards a file a second time, the task must need that.
func (s *Step) rescue(changes []git.Change) ([]git.Change, error) {
	c := &s.Record.Checkout
	moved := map[string]bool{}
	for _, change := range changes {
		moved[change.New.ID] = moved[change.New.ID] || !change.Old.Exists()
	}
	var lost []git.Change
	for _, change := range changes {
		committed, dirty := c.Dirty[change.Path]
		if !dirty || change.New != committed || s.touched(change) {
			continue
		}
		_, err := os.Lstat(filepath.Join(s.Epic.Root, change.Path))
		switch {
		case !committed.Exists() && (err == nil || moved[change.Old.ID]): // newly ignored, or renamed
		case slices.Contains(c.Rescued, change.Path):
			s.notice("The agent discarded your uncommitted %s again. To have it back: git restore --source=%.12s -- %[1]s", showPath(change.Path), c.Base)
		default:
			lost = append(lost, change)
		}
	}
	if len(lost) == 0 {
		return changes, nil
	}
	if err := s.Epic.Checkout(git.Reversed(lost)); err != nil {
		return nil, err
	}
	c.Rescued = slices.Concat(c.Rescued, git.Paths(lost))
	s.notice("The agent discarded uncommitted work of yours, and it was put back: %s.", showPaths(git.Paths(lost)))
	if _, err := s.look(); err != nil {
		return nil, err
	}
	restored := pathSet(lost)
	standing := only(changes, func(change git.Change) bool { return !restored[change.Path] })
	if len(standing) == 0 && s.Record.State.TurnTree != "" {
		if rest, err := s.changesBetween(s.Record.State.TurnTree, c.Seen); err == nil && len(rest) == 0 {
			c.Seen = s.Record.State.TurnTree
		}
	}
	return standing, nil
}

// restage undoes what an agent's "git add -A" or "git reset" did to the staging
// of the user's own uncommitted files.
func (s *Step) restage() error {
	c := &s.Record.Checkout
	if len(c.Dirty) == 0 {
		return nil
	}
	staged, err := s.Epic.Staged(c.Head.Commit)
	var moved []git.Change
	for path, committed := range c.Dirty {
		change := git.Change{Path: path, Old: cmp.Or(staged[path], committed), New: cmp.Or(c.Staged[path], committed)}
		if change.Old != change.New && !s.touched(change) {
			moved = append(moved, change)
		}
	}
	if err != nil || len(moved) == 0 {
		return err
	}
	s.notice("Your files are staged again as they were before the agent's turn: %s.", showPaths(slices.Sorted(slices.Values(git.Paths(moved)))))
	return s.Epic.Stage(moved)
}

// rescueBooks puts back the epic's files if the tracker is gone, or was reset to
// its committed version while the run had it changed.
func (s *Step) rescueBooks(head git.Head) (rescued bool, err error) {
	c := &s.Record.Checkout
	source, trackerPath := c.Books, s.Epic.Rel(epicstate.TrackerFile)
	src, err := s.Epic.ReadTracker()
	switch missing := os.IsNotExist(err); {
	case !s.Record.State.Open:
		return false, nil
	case missing && source == "":
		source = c.Head.Commit
	case missing:
	case source == "" || epicstate.Digest(src) == s.Record.Tracker || head.Commit != c.Head.Commit:
		return false, nil
	default:
		if id, _ := s.Epic.Run("hash-object", "--", trackerPath); id != s.Epic.Resolve("HEAD:"+trackerPath) {
			return false, nil
		}
	}
	files, err := s.Epic.FilesUnder(source, s.Epic.Rel())
	if err != nil {
		return false, err
	}
	files = only(files, func(file git.Change) bool {
		_, err := os.Lstat(filepath.Join(s.Epic.Root, file.Path))
		return err != nil || file.Path == trackerPath
	})
	if len(files) > 0 {
		s.notice("The epic's files were deleted or reset, and were put back: %s.", showPaths(git.Paths(files)))
	}
	return len(files) > 0, s.Epic.Checkout(files)
}

// keepBooks snapshots the epic's folder while git has no copy of it.
func (s *Step) keepBooks(committed bool) {
	c := &s.Record.Checkout
	if committed && !c.Ignored {
		c.Books = ""
	} else if tree, err := s.Epic.SnapshotFolder(s.Epic.Rel(), []string{"**/.runtime/**"}); err == nil {
		c.Books = tree
	}
}

// pin keeps git from collecting the run's snapshots during a long pause.
func (s *Step) pin(open bool) {
	c := &s.Record.Checkout
	trees := map[string]string{"base": c.Base, "seen": c.Seen, "books": c.Books, "red": ""}
	if work := s.Record.State.Work; work != nil {
		trees["red"] = work.RedTree
	}
	refs := map[string]string{}
	for name, tree := range trees {
		if !open {
			tree = ""
		}
		refs["refs/epicloop-pins/"+s.Epic.Slug+"/"+name] = tree
	}
	_ = s.Epic.SetRefs(refs) // git keeps unpinned objects for two weeks all the same
}
