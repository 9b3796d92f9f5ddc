package loop

import (
	"path"
	"path/filepath"
	"slices"
	"time"

	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// byAgent leaves out of the changes since a turn began those that are someone
// else's, for only the agent's are ever taken back. A turn that did not end by
// itself, as after Esc or a host's death, may have been over for hours.
func (s *Step) byAgent(kind roles.Kind, head git.Head, changes []git.Change) ([]git.Change, error) {
	c := &s.Record.Checkout
	ended := slices.Contains([]roles.Kind{roles.Stop, roles.Stalled, roles.Retried}, kind)
	if head.Commit != c.Head.Commit && (!ended || !s.Epic.MadeHere(c.Head.Commit, head.Commit, s.Record.SentAt)) {
		committed, err := s.changesBetween(c.Head.Commit, head.Commit)
		if err != nil {
			return nil, err
		}
		theirs := pathSet(committed)
		changes = only(changes, func(change git.Change) bool { return !theirs[change.Path] })
	}
	if quiet := gate.ModTime(s.Record.Driver.Transcript); !ended && quiet != 0 {
		changes = s.writtenBefore(quiet+int64(time.Minute), changes)
	}
	return changes, nil
}

func (s *Step) written(file string) int64 { return gate.ModTime(filepath.Join(s.Epic.Root, file)) }

// writtenBefore keeps the changes whose files are gone or older than a time,
// which is in nanoseconds.
func (s *Step) writtenBefore(when int64, changes []git.Change) []git.Change {
	return only(changes, func(change git.Change) bool { return s.written(change.Path) < when })
}

// keepPrivate returns a snapshot without the files, such as .env, that were there
// and ignored before the turn, and that only its edit of .gitignore has exposed.
func (s *Step) keepPrivate(tree string) (string, error) {
	c := &s.Record.Checkout
	changes, err := s.changesBetween(c.Seen, tree)
	rules := only(changes, func(change git.Change) bool { return path.Base(change.Path) == ".gitignore" && change.Old.Exists() })
	if err != nil || len(rules) == 0 {
		return tree, err
	}
	older := s.writtenBefore(s.Record.SentAt.UnixNano(), only(changes, func(change git.Change) bool { return !change.Old.Exists() }))
	exposed, err := s.Epic.IgnoredBy(git.Reversed(rules), git.Paths(older))
	if err != nil || len(exposed) == 0 {
		return tree, err
	}
	c.Private = slices.Concat(c.Private, exposed)
	s.notice("The agent changed .gitignore, and git no longer ignores these files. They are kept out of this run's commits: %s.", showPaths(exposed))
	return s.snapshot()
}
