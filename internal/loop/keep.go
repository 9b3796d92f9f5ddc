package loop

import (
	"os"
	"path/filepath"

	"epicloop/epicstate"
	"epicloop/internal/git"
)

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
