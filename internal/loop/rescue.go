package loop

import (
	"cmp"
	"path/filepath"
	"slices"

	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// rescue puts back what the user had uncommitted and an agent threw away, as
// "git clean" and "git checkout ." do. It returns the changes that stand. If the
// engineer discards a file a second time, the task must need that.
func (s *Step) rescue(changes []git.Change) ([]git.Change, error) {
	c, byEngineer := &s.Record.Checkout, s.Record.State.Role == roles.Engineer
	discarded, err := s.discarded(changes)
	if err != nil {
		return nil, err
	}
	var lost []git.Change
	for _, change := range discarded {
		if byEngineer && slices.Contains(c.Rescued, change.Path) {
			s.notice("The agent discarded your uncommitted %s again. To have it back: git restore --source=%.12s -- %[1]s", showPath(change.Path), c.Base)
		} else {
			lost = append(lost, change)
		}
	}
	if len(lost) == 0 {
		return changes, nil
	}
	if err := s.Epic.Checkout(git.Reversed(lost)); err != nil {
		return nil, err
	}
	if byEngineer {
		c.Rescued = slices.Concat(c.Rescued, git.Paths(lost))
	}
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

// discarded finds the changes that reset a file of the user's to its committed or
// staged version, and returns them with the user's version as their old side. A
// file that was only renamed, or is newly ignored, is not among them.
func (s *Step) discarded(changes []git.Change) ([]git.Change, error) {
	c := &s.Record.Checkout
	resets, renamed := map[string]git.Change{}, map[string]bool{}
	for _, change := range changes {
		if committed, dirty := c.Dirty[change.Path]; dirty && (change.New == committed || change.New == c.Staged[change.Path]) {
			resets[change.Path] = change
		} else if !change.Old.Exists() {
			renamed[change.New.ID] = true
		}
	}
	if len(resets) == 0 {
		return nil, nil
	}
	sinceBase, err := s.changesBetween(c.Base, c.Seen)
	var discarded []git.Change
	for _, change := range sinceBase {
		reset, ok := resets[change.Path]
		if !ok || !reset.New.Exists() && (renamed[reset.Old.ID] || s.written(change.Path) != 0) {
			continue
		}
		if !s.touched(change) {
			change = reset // the user may have gone on with it during a pause
		}
		discarded = append(discarded, change)
	}
	return discarded, err
}

// restage undoes what an agent's "git add -A" or "git reset" did to the staging
// of the user's own uncommitted files. What was staged after the agent's turn had
// ended, at a time in nanoseconds, is the user's doing and is only noted.
func (s *Step) restage(turnEnd int64) error {
	c, index := &s.Record.Checkout, filepath.Join(s.Epic.Dir, "index")
	written := gate.ModTime(index)
	if len(c.Dirty) == 0 || written == c.StagedAt {
		return nil
	}
	staged, err := s.Epic.Staged(c.Head.Commit)
	if err != nil {
		return err
	}
	if written > turnEnd {
		c.Staged = staged
	}
	var moved []git.Change
	for path, committed := range c.Dirty {
		if change := (git.Change{Path: path, Old: cmp.Or(staged[path], committed), New: cmp.Or(c.Staged[path], committed)}); change.Old != change.New {
			moved = append(moved, change)
		}
	}
	if len(moved) == 0 {
		c.StagedAt = written
		return nil
	}
	s.notice("Your files are staged again as they were before the agent's turn: %s.", showPaths(slices.Sorted(slices.Values(git.Paths(moved)))))
	return s.Epic.Stage(moved)
}

// saveUsers keeps the work tree from before a task under a ref, and returns that.
// The task may have written over what the user had uncommitted.
func (a *application) saveUsers() (ref string, err error) {
	if ref, err = NextRef(a.Epic, "uncommitted"); err != nil {
		return "", err
	}
	commit, err := a.Epic.Wrap(a.Checkout.Base, a.Checkout.BaseHead)
	if err != nil {
		return "", err
	}
	return ref, a.Epic.SetRefs(map[string]string{ref: commit})
}
