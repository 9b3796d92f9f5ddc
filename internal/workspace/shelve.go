package workspace

import (
	"fmt"
	"slices"

	"epicloop/internal/git"
)

// Shelved is what came of shelving a task's work.
type Shelved struct {
	// Name is what the work is kept under, or "" if the task had changed nothing.
	Name string       `json:"name,omitempty"`
	Work []git.Change `json:"work,omitempty"`
	// Stayed are the files that agents' turns have changed, and that are still in the work tree.
	Stayed []string `json:"stayed,omitempty"`
	// Commits were made in those turns, and stay on the branch. The newest is first.
	Commits []string `json:"commits,omitempty"`
}

// A shelving is one that has begun. Once it is stored, it can be carried out
// again and again with the same result.
type shelving struct {
	Attempt int     `json:"attempt"`
	Result  Shelved `json:"result"`
	Done    bool    `json:"done,omitempty"`
}

// Save keeps the task's work under the task's next name, as raw files and as a
// ref, and changes no file. It returns "" if there is no work.
func (w *Workspace) Save(task string) (string, error) {
	paths := w.changedPaths(func(f *file) bool { return f.isTasks() && !f.now.same(f.change.Before) })
	if len(paths) == 0 {
		return "", nil
	}
	last, err := w.store.lastNumber(task)
	if err != nil {
		return "", err
	}
	list := keptList{Name: fmt.Sprint(task, "/", last+1)}
	for _, path := range paths {
		list.Files = append(list.Files, keptFile{Path: name(path), Version: w.files[path].now, Before: w.files[path].change.Before})
	}
	ref := w.store.RefPrefix() + list.Name
	if err := w.SaveWork(ref, w.Commit, w.Base, w.Tree, "Work on "+ref); err != nil {
		return "", err
	}
	return list.Name, w.store.saveKept(list)
}

// Shelve saves the work of one attempt at a task, and takes it out of the work
// tree. What has been committed stays, and so does what changed in doubtful time.
func (w *Workspace) Shelve(task string, attempt int) (Shelved, error) {
	if err := w.beginShelving(task, attempt); err != nil {
		return Shelved{}, err
	}
	if w.Shelving.Done {
		return w.Shelving.Result, nil
	}
	if err := w.takeBack(w.Shelving.Result.Name); err != nil {
		return Shelved{}, err
	}
	if err := w.look(Person, true); err != nil {
		return Shelved{}, err
	}
	result := &w.Shelving.Result
	for _, path := range w.changedPaths((*file).unjudged) {
		if f := w.files[path]; !f.isTasks() || !f.now.same(f.change.Before) {
			result.Stayed = append(result.Stayed, path)
		}
	}
	w.Shelving.Done = true
	return *result, w.release(func(f *file) bool { return f.unjudged() })
}

// beginShelving saves the work and notes the shelving, unless that has been done.
func (w *Workspace) beginShelving(task string, attempt int) error {
	if w.Shelving != nil && w.Shelving.Attempt == attempt {
		return nil
	}
	kept, err := w.Save(task)
	if err != nil {
		return err
	}
	w.Shelving = &shelving{Attempt: attempt, Result: Shelved{Name: kept, Work: w.Work(), Commits: w.AgentCommits}}
	return w.save()
}

// takeBack undoes the files of a kept list, unless they have changed since.
func (w *Workspace) takeBack(kept string) error {
	list, err := w.store.loadKept(kept)
	if list == nil {
		return err
	}
	var swaps []swap
	var unstage []git.Change
	var staged []keptFile
	for _, k := range list.Files {
		f := w.files[string(k.Path)]
		if f == nil || !f.isTasks() {
			continue
		}
		to := f.undone(k.Version)
		if to.same(k.Version) {
			continue
		}
		swaps = append(swaps, swap{path: string(k.Path), from: k.Version, to: to})
		if f.now.sameBytes(to) {
			swaps[len(swaps)-1].from = f.now // it was taken back before a crash
		}
		// What the person had staged is as it was, for each look has put that back.
		if f.staged != f.head && f.change.Before.Git == f.change.Committed && (f.writer == Engineer || f.staged == k.Version.Git) {
			unstage = append(unstage, git.Change{Path: string(k.Path), Old: f.staged, New: f.head})
			staged = append(staged, stagedOnly(string(k.Path), f.staged, k.Version.Git)...)
		}
	}
	if _, err := w.keep(staged); err != nil {
		return err
	}
	moved, _, err := w.swapFiles(swaps)
	if err != nil {
		return err
	}
	return w.Stage(slices.DeleteFunc(unstage, func(c git.Change) bool { return !slices.Contains(moved, c.Path) }))
}

// release ends a task: every file is the person's again. Those that pass a test
// have still to come before the gate.
func (w *Workspace) release(unjudged func(*file) bool) error {
	w.TaskCommit, w.AgentCommits = w.Commit, nil
	return w.reassign(func(changing func(string, *file)) {
		for _, path := range w.changedPaths(func(*file) bool { return true }) {
			f := w.files[path]
			if changing(path, f); f.writer == Engineer {
				f.writer = Anyone
			}
			if judged := f.change.Judged; unjudged(f) {
				f.change = &change{Owner: persons, Judged: judged}
			} else {
				f.change = nil
			}
		}
	})
}
