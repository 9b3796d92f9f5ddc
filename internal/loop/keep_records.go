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
