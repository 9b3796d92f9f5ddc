package workspace

import (
	"fmt"
	"os"
	"slices"

	"epicloop/internal/git"
	"epicloop/internal/prose"
)

// Work is a task's work away from any work tree.
type Work struct {
	// Name is what it is kept under, if it is.
	Name       string
	base, tree string
	// raw holds the files as they were on disk, where that is known.
	raw map[string]version
}

// Latest returns the work that was last saved for a task, which may be none.
func (s Store) Latest(task string) (Work, error) {
	last, err := s.lastNumber(task)
	if last == 0 {
		return Work{}, err
	}
	work := Work{Name: fmt.Sprint(task, "/", last), raw: map[string]version{}}
	ref := s.RefPrefix() + work.Name
	work.base, work.tree = s.Repo.Resolve(ref+"^^{tree}"), s.Repo.Resolve(ref+"^{tree}")
	list, err := s.loadKept(work.Name)
	if list != nil {
		for _, f := range list.Files {
			work.raw[string(f.Path)] = f.Version
		}
	}
	return work, err
}

// Between returns the work that leads from one tree to another.
func Between(base, tree string) Work { return Work{base: base, tree: tree} }

// Export returns the task's work in this workspace.
func (w *Workspace) Export() Work {
	work := Work{base: w.Base, tree: w.Tree, raw: map[string]version{}}
	for _, path := range w.changedPaths((*file).isTasks) {
		work.raw[path] = w.files[path].now
	}
	return work
}

// Apply merges work into the tree, as the task's files. If that cannot be done it
// says why, and has changed no file unless one could not be written. After a crash it can be called again.
func (w *Workspace) Apply(work Work) (problem string, err error) {
	if work.tree == "" {
		return "", nil
	}
	if err := w.reclaim(work); err != nil {
		return "", err
	}
	// The tree may hold a part of this work already, and changes from doubtful time, which stay.
	ours, err := w.baseWith(func(f *file) git.File {
		if f.isTasks() {
			return f.undone(f.now).Git
		}
		return f.now.Git
	})
	if err != nil {
		return "", err
	}
	merged, clean, err := w.Merge(work.base, ours, work.tree)
	if err != nil || !clean {
		return "it conflicts with what has changed since it began", err
	}
	changes, err := w.Changes(w.Tree, merged, w.store.Skip)
	if err != nil {
		return "", err
	}
	var swaps []swap
	var replaced []keptFile
	for _, c := range changes {
		f := w.file(c.Path)
		info := w.lstat(c.Path, map[string]bool{".": true})
		switch {
		case isRepository(c):
			return prose.Path(c.Path) + " is a repository of its own, whose files cannot be brought over", nil
		case info != nil && !info.IsDir() && !f.now.read():
			return prose.Path(c.Path) + " is a file of yours of which no copy can be kept", nil
		}
		to, isRaw := work.raw[c.Path]
		if !isRaw || to.Git != c.New {
			to = throughGit(c.New)
		} else if f.now.read() && gitMode(f.now.Mode) == gitMode(to.Mode) {
			to.Mode = f.now.Mode // a scratch tree has only git's modes
		}
		swaps = append(swaps, swap{path: c.Path, from: f.now, to: to})
		if f.onlyOnDisk() {
			replaced = append(replaced, keptFile{Path: name(c.Path), Version: f.now})
		}
	}
	if _, err := w.keep(replaced); err != nil {
		return "", err
	}
	// The files are the task's before they are written, so that they stay so if this is cut off.
	err = w.reassign(func(changing func(string, *file)) {
		for _, s := range swaps {
			if f := w.files[s.path]; !f.isTasks() {
				changing(s.path, f)
				f.change = &change{Owner: tasks, Before: f.now, Undo: f.now, Committed: f.head, UndoOn: f.head, Judged: new(f.now.Git)}
			}
		}
	})
	if err != nil {
		return "", err
	}
	_, stayed, err := w.swapFiles(swaps)
	if err != nil {
		return "", err
	}
	if err := w.look(Person, true); err != nil {
		return "", err
	}
	if len(stayed) > 0 {
		problem = prose.Paths(stayed) + " could not be written"
	}
	return problem, w.reassign(func(changing func(string, *file)) {
		for _, s := range swaps {
			f := w.files[s.path]
			if changing(s.path, f); slices.Contains(stayed, s.path) {
				f.change.Owner = persons
			} else if f.now.sameBytes(s.to) { // and so not saved again since
				f.writer = Engineer
			}
		}
	})
}

// reclaim gives the task those files of its work that the tree has already, uncommitted,
// such as ones that stayed when it was shelved. Otherwise its commit would lack them.
func (w *Workspace) reclaim(work Work) error {
	if w.Clean() {
		return nil
	}
	changes, err := w.Changes(work.base, work.tree, w.store.Skip)
	if err != nil {
		return err
	}
	return w.reassign(func(changing func(string, *file)) {
		for _, c := range changes {
			if f := w.files[c.Path]; f != nil && !f.isTasks() && f.now.Git == c.New && f.head != c.New {
				changing(c.Path, f)
				f.change = &change{Owner: tasks, Before: throughGit(c.Old), Undo: f.now, Committed: f.head, UndoOn: f.head, Judged: &c.Old}
			}
		}
	})
}

// CopyFolder writes the files that a tree has below a folder, where the person's
// work tree lacks them. The paths in force are replaced even if they are there.
func (s Store) CopyFolder(tree, folder string, force ...string) (written []string, err error) {
	w, err := s.Open("copy", s.Repo)
	if err != nil {
		return nil, err
	}
	files, err := w.FilesUnder(tree, folder)
	if err != nil {
		return nil, err
	}
	if err := w.readFormat(); err != nil {
		return nil, err
	}
	var swaps []swap
	for _, c := range files {
		now, err := w.onDisk(c.Path)
		if err != nil {
			return nil, err
		}
		if !now.onDisk() || slices.Contains(force, c.Path) {
			swaps = append(swaps, swap{path: c.Path, from: now, to: throughGit(c.New)})
		}
	}
	if written, _, err = w.swapFiles(swaps); err != nil {
		return written, err
	}
	return written, os.RemoveAll(w.dir)
}
