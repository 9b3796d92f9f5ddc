package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"epicloop/internal/git"
	"epicloop/internal/workspace/installs"
	"epicloop/roles"
)

// holdsWork reports whether a file is the task's, and a commit would show that.
func (f *file) holdsWork() bool {
	return f.isTasks() && (f.now.Git != f.change.Committed || f.now.Git != f.head) && (f.now.Git != f.change.Before.Git || f.head != f.change.Committed)
}

// unjudged reports whether a file has changed in an agent's turn, and no accepted
// task has answered for that.
func (f *file) unjudged() bool { return f.change.Judged != nil && *f.change.Judged != f.now.Git }

// Work lists the task's files, each from its committed version: a file that the
// person had changed too is taken whole.
func (w *Workspace) Work() []git.Change {
	var work []git.Change
	for _, path := range w.changedPaths((*file).holdsWork) {
		work = append(work, git.Change{Path: path, Old: w.files[path].change.Committed, New: w.files[path].now.Git})
	}
	return work
}

// Mixed lists the task's files that held uncommitted work of the person's.
func (w *Workspace) Mixed() []string {
	return w.changedPaths(func(f *file) bool { return f.holdsWork() && f.change.Before.Git != f.change.Committed && !f.output })
}

// WorkChangedSince lists the task's files that differ from those of an earlier tree.
func (w *Workspace) WorkChangedSince(tree string) ([]string, error) {
	changes, err := w.Changes(tree, w.Tree, w.store.Skip)
	return slices.DeleteFunc(git.Paths(changes), func(path string) bool { return w.files[path] == nil || !w.files[path].isTasks() }), err
}

// Others lists the files that have changed since the task began and are not its
// own: those that the techlead may take, and those that it may not.
func (w *Workspace) Others() (mayTake, rest []string) {
	of := func(o owner) []string {
		return w.changedPaths(func(f *file) bool { return f.change.Owner == o && f.now.Git != f.head })
	}
	return of(takeable), of(persons)
}

// Committed reports whether the head holds a path as it is on disk.
func (w *Workspace) Committed(path string) bool {
	f := w.files[path]
	return f == nil || f.now.Git == f.head
}

// Files sums the workspace up for the machine.
func (w *Workspace) Files() roles.Files {
	work := w.Work()
	files := roles.Files{Tree: w.Tree, Base: w.Base, Commit: w.CodeCommit, Unjudged: len(w.changedPaths((*file).unjudged)) > 0}
	if len(work) > 0 {
		sum := sha256.Sum256(fmt.Append(nil, work))
		files.Work = hex.EncodeToString(sum[:12])
	}
	files.Immovable = installs.Affected(git.Paths(work)) || slices.ContainsFunc(work, isRepository)
	return files
}

func isRepository(c git.Change) bool { return c.Old.IsSubmodule() || c.New.IsSubmodule() }

// WorkBase returns the tree whose diff to Tree is all that the task's commit adds.
func (w *Workspace) WorkBase() (string, error) {
	return w.baseWith(func(f *file) git.File {
		if f.holdsWork() {
			return f.change.Committed
		}
		return f.now.Git
	})
}

// GateBase returns the tree whose diff to Tree is all that has changed in agents'
// turns, whoever's files those are.
func (w *Workspace) GateBase() (string, error) { return w.baseWith((*file).gateBase) }

// GateChanges lists that diff's files, and asks git nothing.
func (w *Workspace) GateChanges() []git.Change {
	var changes []git.Change
	for _, path := range w.changedPaths(func(f *file) bool { return f.gateBase() != f.now.Git }) {
		changes = append(changes, git.Change{Path: path, Old: w.files[path].gateBase(), New: w.files[path].now.Git})
	}
	return changes
}

func (f *file) gateBase() git.File {
	if f.change.Judged != nil {
		return *f.change.Judged
	}
	return f.base()
}

// HeadWithWork returns the tree that the task's commit would have, and the head's
// own if there is no work. The folder of the epic's records goes into every commit as it is.
func (w *Workspace) HeadWithWork(records string) (string, error) {
	var others []git.Change
	for path, f := range w.files {
		if f.now.Git != f.head && !f.holdsWork() && !strings.HasPrefix(path, records+"/") {
			others = append(others, git.Change{Path: path, Old: f.now.Git, New: f.head})
		}
	}
	return w.Build(w.Tree, others)
}

// baseWith returns Base with each changed file in the version that pick gives.
func (w *Workspace) baseWith(pick func(*file) git.File) (string, error) {
	var changes []git.Change
	for _, path := range w.changedPaths(func(f *file) bool { return pick(f) != f.base() }) {
		changes = append(changes, git.Change{Path: path, Old: w.files[path].base(), New: pick(w.files[path])})
	}
	return w.Build(w.Base, changes)
}

// Clean reports whether the head holds every file as it is on disk.
func (w *Workspace) Clean() bool {
	for _, f := range w.files {
		if f.now.Git != f.head {
			return false
		}
	}
	return true
}

// Earlier returns a tree of the versions that the gate or a shelving may yet need, and
// that neither Tree, Base nor the head holds. It is "" if there are none.
func (w *Workspace) Earlier() (string, error) {
	blobs := map[string]git.Change{}
	for _, f := range w.files {
		c := f.change
		if c == nil {
			continue
		}
		for _, v := range []*git.File{&c.Before.Git, &c.Undo.Git, c.Judged} {
			if v != nil && v.Exists() && !v.IsSubmodule() && *v != f.now.Git && *v != f.base() && *v != f.head {
				blobs[v.ID] = git.Change{Path: v.ID, New: *v}
			}
		}
	}
	if len(blobs) == 0 {
		return "", nil
	}
	return w.Build("", slices.Collect(maps.Values(blobs)))
}
