// Package workspace is the only writer of work trees. It watches a work tree,
// knows whose each changed file is, and commits, shelves and restores work.
//
// It never asks who wrote a file, only when it changed. Each look at the tree is
// told who had the tree since the look before: an engineer, another role, a check
// or nobody. The files that changed in an engineer's turn are the task's, and all
// others are the person's. Only the task's files are ever committed or moved, and
// the raw bytes of a file are kept before it is replaced.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"epicloop/internal/git"
)

// A Store is where one epic's workspaces keep what they know, and the files that
// they have set aside.
type Store struct {
	Repo git.Repo // the person's work tree
	Slug string
	Dir  string // inside the git directory
	// Skip matches the epics' own files, which belong to no task. All of them lie
	// below the folder SkipRoot.
	Skip     []string
	SkipRoot string
}

func (s Store) skips(path string) bool {
	if !strings.HasPrefix(path, s.SkipRoot+"/") {
		return false
	}
	for _, glob := range s.Skip {
		if doublestar.MatchUnvalidated(glob, path) {
			return true
		}
	}
	return false
}

// A Workspace is one work tree as of the last look. Only one may be open on a
// work tree at a time.
type Workspace struct {
	git.Repo
	store Store
	dir   string
	header
	files map[string]*file
	// looked is when this process last looked. It is zero if something has run
	// in the tree since.
	looked time.Time
	// Notices are for the person. The caller empties the list.
	Notices []string
}

// Open returns the workspace of this name, which watches a work tree.
func (s Store) Open(name string, repo git.Repo) (*Workspace, error) {
	w := &Workspace{Repo: repo, store: s, dir: s.workspaceDir(name), files: map[string]*file{}}
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return nil, err
	}
	return w, w.load()
}

func (s Store) workspaceDir(name string) string { return filepath.Join(s.Dir, "workspaces", name) }

// Known reports whether the workspace has been looked at before.
func (w *Workspace) Known() bool { return w.Tree != "" }

// An Actor is whoever had the work tree between two looks.
type Actor string

// The actors.
const (
	// Person has the tree while nothing of the run's is at work in it.
	Person Actor = "person"
	// Check is a check or a commit hook.
	Check Actor = "check"
	// Engineer is an engineer's turn whose end was seen.
	Engineer Actor = "engineer"
	// OtherRole is the turn of any other role.
	OtherRole Actor = "role"
	// Anyone is doubtful time: an engineer's turn that was cut off, or the turn in
	// which a session was bound or told to go on.
	Anyone Actor = "anyone"
)

func (a Actor) isAgent() bool { return a != Person && a != Check }

func (w *Workspace) turnFile() string { return filepath.Join(w.dir, "turn") }

// BeginTurn notes that an agent has the tree from now until the next look.
func (w *Workspace) BeginTurn(who Actor) error {
	w.looked = time.Time{}
	return os.WriteFile(w.turnFile(), []byte(who), 0o600)
}

func (w *Workspace) checkFile() string { return filepath.Join(w.dir, "check") }

// BeginCheck notes that a check or a commit hook is about to run. If it is cut off,
// what has changed by the next look is the person's, but what is gone is kept.
func (w *Workspace) BeginCheck() error {
	w.looked = time.Time{}
	return os.WriteFile(w.checkFile(), nil, 0o600)
}

// inCheck reports whether a check has begun since the last look.
func (w *Workspace) inCheck() bool {
	_, err := os.Stat(w.checkFile())
	return err == nil
}

// turn returns who was given the tree since the last look.
func (w *Workspace) turn() Actor {
	who, err := os.ReadFile(w.turnFile())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Person
	case Actor(who) == Engineer || Actor(who) == OtherRole:
		return Actor(who)
	}
	return Anyone
}

// InTurn reports whether an agent was given the tree since the last look.
func (w *Workspace) InTurn() bool { return w.turn() != Person }

// EndTurn looks at the tree just as an agent's turn has ended.
func (w *Workspace) EndTurn() error { return w.look(w.turn(), true) }

// recent is how long a look serves for the next, if nothing has run since.
const recent = 100 * time.Millisecond

// Look looks at the tree. If a turn is still open, it was cut off at some unknown
// time, and the person may have been at work since.
func (w *Workspace) Look() error {
	if time.Since(w.looked) < recent {
		return nil
	}
	who := w.turn()
	if who == Engineer {
		who = Anyone
	}
	return w.look(who, false)
}

// LookAfterCheck looks at the tree just as a check or a commit hook has ended.
func (w *Workspace) LookAfterCheck() error { return w.look(Check, true) }

// look scans the tree, gives each change its owner, and stores the result.
// JustEnded is true if who has only just let go of the tree.
func (w *Workspace) look(who Actor, justEnded bool) error {
	if err := w.keepStranded(); err != nil {
		return err
	}
	s, err := w.scan(who)
	if err != nil {
		return err
	}
	if who.isAgent() && justEnded {
		mended, err := w.putBack(s, who)
		if err == nil && mended {
			s, err = w.scan(who)
		}
		if err != nil {
			return err
		}
	}
	if err := w.adopt(s, who, who.isAgent() && !justEnded); err != nil {
		return errors.Join(err, w.load()) // what is in memory is half updated
	}
	w.looked = time.Now()
	for _, mark := range []string{w.checkFile(), w.turnFile()} {
		if err := os.Remove(mark); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (w *Workspace) path(name string) string { return filepath.Join(w.Root, filepath.FromSlash(name)) }

func (w *Workspace) notice(format string, args ...any) {
	w.Notices = append(w.Notices, fmt.Sprintf(format, args...))
}
