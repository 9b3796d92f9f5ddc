package loop

import (
	"context"
	"fmt"

	"epicloop/epicstate"
)

// HandOn commits the records of an open run that has stopped, for one who is about to
// push its branch or leave it. Otherwise they wait for the next task's commit.
func HandOn(ctx context.Context, epic epicstate.Epic) error {
	return New(epic).Step(ctx, func(s *Step) error {
		if state := &s.Record.State; !state.Open || state.Live() || s.checkBranch() != nil {
			return nil //nolint:nilerr // On another branch the folder is not the run's.
		}
		if err := s.commitRecords(); err != nil {
			return err
		}
		s.keepRecords(true)
		return s.Save()
	})
}

// recordsMessage is that of a commit of the records alone.
func (f facts) recordsMessage() string {
	return fmt.Sprintf("chore(%s): record the epic as %s\n\nThis holds only the epic's own files, as they stand after its last task.\n\nEpic: %[1]s\n", f.Epic.Slug, f.Record.State.Status)
}
