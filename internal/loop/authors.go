package loop

import (
	"math"
	"path"
	"path/filepath"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// byAgent leaves out of the changes since a turn began those that are someone
// else's, for only the agent's are ever taken back. A turn that did not end by
// itself, as after Esc or a host's death, may have been over for hours.
func (s *Step) byAgent(kind roles.Kind, head git.Head, changes []git.Change) ([]git.Change, error) {
	c := &s.Record.Checkout
	if head.Commit != c.Head.Commit && (!endsTurn(kind) || !s.Epic.MadeHere(c.Head.Commit, head.Commit, s.Record.SentAt)) {
		committed, err := s.changesBetween(c.Head.Commit, head.Commit)
		if err != nil {
			return nil, err
		}
		theirs := pathSet(committed)
		changes = only(changes, func(change git.Change) bool { return !theirs[change.Path] })
	}
	return s.writtenBefore(s.turnEnd(kind), changes), nil
}

func endsTurn(kind roles.Kind) bool {
	return kind == roles.Stop || kind == roles.Stalled || kind == roles.Retried
}

// turnEnd returns the time, in nanoseconds, after which the agent wrote nothing.
func (s *Step) turnEnd(kind roles.Kind) int64 {
	if quiet := gate.ModTime(s.Record.Driver.Transcript); !endsTurn(kind) && quiet != 0 {
		return quiet + int64(time.Minute)
	}
	return math.MaxInt64
}

// ExpectStop notes that the agent is being told to end its turn and do no work.
// Save the record afterwards.
func (s *Step) ExpectStop() {
	if r := s.Record; r.State.Live() && !r.State.Sent {
		r.Driver.Told, r.SentAt = true, time.Now().UTC()
	}
}

// rewind takes out of the latest snapshot what has changed since a bind in a
// sandbox, so that the next look finds it to be the agent's.
func (s *Step) rewind(found *epicstate.Found) error {
	c := &s.Record.Checkout
	dirty, err := s.changesBetween(c.Head.Commit, c.Seen)
	before := map[string]bool{}
	for _, path := range slices.Concat(found.Uncommitted, c.NotWork()) {
		before[path] = true
	}
	// As in JSON, each byte of a name that is not UTF-8 becomes U+FFFD.
	since := only(dirty, func(change git.Change) bool { return !before[string([]rune(change.Path))] })
	if err != nil || len(since) == 0 {
		return err
	}
	tree, err := s.Epic.Build(c.Seen, git.Reversed(since))
	if err != nil {
		return err
	}
	c.Seen = tree
	return s.rebase()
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
