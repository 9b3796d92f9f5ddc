package workspace

import (
	"maps"
	"slices"

	"epicloop/internal/git"
	"epicloop/internal/prose"
)

// personsVersion returns the person's latest version of a file, and whether that
// is work which no commit holds.
func (f *file) personsVersion() (v version, uncommitted bool) {
	v, committed := f.now, f.head
	if f.isTasks() && f.writer != Person {
		v, committed = f.change.Undo, f.change.Committed
	}
	return v, committed == f.head && !v.Git.IsSubmodule() && (v.Git != committed || v.read() && !v.Git.Exists())
}

// discarded reports whether a file has gone back to its committed or staged
// version, as after "git checkout", "git reset --hard" or "git clean".
func (f *file) discarded(seen *sighting) bool {
	reset := seen.now.Git == f.head || seen.now.Git == f.staged && f.staged.Exists()
	return reset && seen.head == f.head && !f.now.sameBytes(seen.now) && (seen.now.Git.Exists() || !seen.now.onDisk())
}

// putBack restores what the person had uncommitted or staged, and an agent has
// thrown away. If the engineer discards a file a second time, the task must need
// that. It reports whether it changed anything.
func (w *Workspace) putBack(s *scan, who Actor) (mended bool, err error) {
	arrived := map[string]bool{}
	for path, seen := range s.seen {
		if f := w.files[path]; f == nil || !f.now.onDisk() {
			arrived[seen.now.Raw] = seen.now.onDisk() && seen.stamp.size > 0
		}
	}
	var swaps []swap
	var restage []git.Change
	for _, path := range slices.Sorted(maps.Keys(s.seen)) {
		f, seen := w.files[path], s.seen[path]
		if f == nil {
			continue
		}
		v, uncommitted := f.personsVersion()
		renamed := !seen.now.onDisk() && arrived[f.now.Raw] && f.staged == seen.staged
		again := who == Engineer && f.change != nil && f.change.PutBack
		if uncommitted && f.discarded(seen) && !v.sameBytes(seen.now) && !renamed && !again {
			swaps = append(swaps, swap{path: path, from: seen.now, to: v})
		}
		if seen.staged != f.staged && seen.head == f.head && (uncommitted || f.staged != f.head && !f.isTasks()) {
			restage = append(restage, git.Change{Path: path, Old: seen.staged, New: f.staged})
		}
	}
	if err := w.stageKeeping(restage, s); err != nil {
		return false, err
	}
	if len(restage) > 0 {
		w.notice("Your files are staged again as they were before the agent's turn: %s.", prose.Paths(git.Paths(restage)))
	}
	done, _, err := w.swapFiles(swaps)
	for _, path := range done {
		if f := w.files[path]; who == Engineer {
			if f.change == nil {
				f.change = &change{Owner: persons}
			}
			f.change.PutBack = true
		}
	}
	if len(done) > 0 {
		w.notice("The agent discarded uncommitted work of yours, and it was put back: %s.", prose.Paths(done))
	}
	return len(done)+len(restage) > 0, err
}

// stageKeeping writes the user's index. An entry that it replaces may be the
// person's, so it is kept unless the file on disk or the head holds the same.
func (w *Workspace) stageKeeping(changes []git.Change, s *scan) error {
	var lost []keptFile
	for _, c := range changes {
		if seen := s.seen[c.Path]; c.Old.Exists() && c.Old != seen.now.Git && c.Old != seen.head {
			lost = append(lost, keptFile{Path: name(c.Path), Version: throughGit(c.Old)})
		}
	}
	if _, err := w.keep(lost); err != nil {
		return err
	}
	return w.Stage(changes)
}

// keepOverwritten keeps each version of the person's that has just gone from the
// disk or the index, while anything of the run's had the tree.
func (w *Workspace) keepOverwritten(s *scan, who Actor) error {
	if who == Person {
		return nil
	}
	var lost []keptFile
	var gone []string // nothing of them is left in view
	for _, path := range slices.Sorted(maps.Keys(s.seen)) {
		f, seen := w.files[path], s.seen[path]
		if f == nil || f.now.Git.IsSubmodule() || f.output && who == Check {
			continue
		}
		elsewhere := f.now.Git.Exists() && (f.now.Git == f.head || f.now.Git == seen.head) && (!f.now.read() || f.now.Raw == f.now.Git.ID)
		copied := f.now.read() || f.now.Git.Exists()
		if f.writer != Engineer && f.now.onDisk() && f.now.Raw != seen.now.Raw && !f.now.same(seen.now) && copied && !elsewhere {
			lost = append(lost, keptFile{Path: name(path), Version: f.now})
			if _, uncommitted := f.personsVersion(); uncommitted && f.discarded(seen) && !f.output {
				gone = append(gone, path)
			}
		}
		onlyStaged := f.staged.Exists() && !slices.Contains([]git.File{f.head, f.now.Git, seen.head, seen.staged, seen.now.Git}, f.staged)
		if onlyStaged && !f.staged.IsSubmodule() {
			lost = append(lost, keptFile{Path: name(path), Version: throughGit(f.staged)})
		}
	}
	kept, err := w.keep(lost)
	if len(gone) > 0 && err == nil {
		w.notice("Uncommitted work of yours was discarded: %s. To have it back: %s", prose.Paths(gone), w.store.RestoreCommand(kept))
	}
	return err
}
