package loop

import (
	"os"

	"epicloop/epicstate"
	"epicloop/internal/prose"
)

// rescueRecords puts back the epic's files if the tracker is gone. After an
// agent's turn it does so too if the run had the tracker changed, and it is back at
// the version that was committed when the turn began.
func (s *Step) rescueRecords(afterTurn bool) error {
	c := &s.Record.Checkout
	source, trackerPath := c.Records, s.Epic.Rel(epicstate.TrackerFile)
	src, err := s.Epic.ReadTracker()
	switch missing := os.IsNotExist(err); {
	case !s.Record.State.Open || source == "" && (!missing || c.Head.Commit == ""):
		return nil
	case missing && source == "":
		source = c.Head.Commit
	case missing:
	case epicstate.Digest(src) == s.Record.Tracker || !afterTurn || c.Head.Commit == "":
		return nil
	default:
		if id, _ := s.Epic.Run("hash-object", "--", trackerPath); id != s.Epic.Resolve(c.Head.Commit+":"+trackerPath) {
			return nil
		}
	}
	written, err := s.Epic.Store().CopyFolder(source, s.Epic.Rel(), trackerPath)
	if len(written) > 0 {
		s.notice("The epic's files were deleted or reset, and were put back: %s.", prose.Paths(written))
	}
	return err
}

// keepRecords snapshots the epic's folder while git has no copy of it.
func (s *Step) keepRecords(committed bool) {
	c := &s.Record.Checkout
	if committed && !c.Ignored {
		c.Records = ""
	} else if tree, err := s.Epic.SnapshotFolder(s.Epic.Rel(), []string{"**/.runtime/**"}); err == nil {
		c.Records = tree
	}
}

// pin keeps git from collecting the run's trees during a long pause.
func (s *Step) pin() {
	prefix, refs := "refs/epicloop-pins/"+s.Epic.Slug+"/", map[string]string{}
	old, _ := s.Epic.Refs(prefix)
	for _, name := range old {
		refs[prefix+name] = ""
	}
	if c, state := &s.Record.Checkout, &s.Record.State; state.Open {
		trees := map[string]string{"base": c.Base, "seen": c.Seen, "records": c.Records, "good": state.Gate.Good}
		for _, a := range state.Attempts {
			trees["red-"+a.Task], trees["base-"+a.Task], trees["work-"+a.Task] = a.RedTree, a.Files.Base, a.Files.Tree
		}
		for name, tree := range trees {
			if tree != "" {
				refs[prefix+name] = tree
			}
		}
	}
	if len(refs) > 0 {
		_ = s.Epic.SetRefs(refs) // git keeps unpinned objects for two weeks all the same
	}
}
