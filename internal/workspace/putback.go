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
		v, committed = f.change.Undo, f.change.UndoOn
	}
	return v, committed == f.head && !v.Git.IsSubmodule() && (v.Git != committed || v.filtered())
}

// onlyOnDisk reports whether a file may be the person's writing, and holds bytes
// that the head does not.
func (f *file) onlyOnDisk() bool {
	copied := f.now.read() || f.now.onDisk() && f.now.Git.Exists() && !f.now.Git.IsSubmodule()
	return f.writer != Engineer && copied && (f.now.Git != f.head || f.now.filtered())
}

// discarded reports whether a file has gone back to its committed or staged
// version, as after "git checkout", "git reset --hard" or "git clean". A save that
// changes only what a filter drops, or only the mode, is no such thing.
func (w *Workspace) discarded(path string, seen *sighting) bool {
	f := w.files[path]
	reset := seen.now.Git == f.head || seen.now.Git == f.staged && f.staged.Exists()
	switch {
	case !reset || seen.head != f.head || f.now.sameBytes(seen.now) || f.now.Raw == seen.now.Raw && f.now.Git == seen.now.Git:
		return false
	case !seen.now.Git.Exists():
		return !seen.now.onDisk()
	case !seen.now.filtered():
		return true
	}
	checkedOut, err := w.copied(path, throughGit(seen.now.Git))
	return err == nil && checkedOut.Raw == seen.now.Raw
}

// putBack restores what the person had uncommitted or staged, and an agent has
// thrown away. It reports whether it changed anything.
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
		// What was written in doubtful time may be an agent's, which a task can have to undo.
		again := who == Engineer && f.writer == Anyone && f.change != nil && f.change.PutBack
		if uncommitted && !v.sameBytes(seen.now) && !renamed && !again && w.discarded(path, seen) {
			swaps = append(swaps, swap{path: path, from: seen.now, to: v})
		}
		// Only an engineer is taken to have staged a file. Any agent may have unstaged one.
		suspect := who == Engineer || seen.staged == seen.head
		if suspect && seen.staged != f.staged && seen.head == f.head && (uncommitted && (v.Git != f.head || !v.Git.Exists()) || f.staged != f.head && !f.isTasks()) {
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

// stageKeeping writes the user's index. The person may have staged an entry that
// it replaces, and may go on to edit the file, so each is kept.
func (w *Workspace) stageKeeping(changes []git.Change, s *scan) error {
	var lost []keptFile
	for _, c := range changes {
		seen := s.seen[c.Path]
		if seen.unread || c.Old == seen.head {
			continue
		}
		if c.Old == seen.now.Git && seen.now.read() { // a copy from the disk needs no call of git
			if raw, _ := w.store.copyIn(w.Format, w.path(c.Path)); raw == seen.now.Raw {
				lost = append(lost, keptFile{Path: name(c.Path), Version: seen.now})
				continue
			}
		}
		lost = append(lost, stagedOnly(c.Path, c.Old)...)
	}
	if _, err := w.keep(lost); err != nil {
		return err
	}
	return w.Stage(changes)
}

// stagedOnly returns an entry of the user's index as a file to keep, unless it is
// among the versions that are held elsewhere.
func stagedOnly(path string, staged git.File, elsewhere ...git.File) []keptFile {
	if !staged.Exists() || staged.IsSubmodule() || slices.Contains(elsewhere, staged) {
		return nil
	}
	return []keptFile{{Path: name(path), Version: throughGit(staged)}}
}

// keepOverwritten keeps each version of the person's that has just gone from the
// disk or the index, while anything of the run's had the tree.
func (w *Workspace) keepOverwritten(s *scan, who Actor) error {
	if who == Person && !w.inCheck() {
		return nil
	}
	var lost []keptFile
	var gone []string // nothing of them is left in view
	for _, path := range slices.Sorted(maps.Keys(s.seen)) {
		f, seen := w.files[path], s.seen[path]
		if f == nil || f.output && !who.isAgent() {
			continue
		}
		held := []git.File{f.head, seen.head, seen.staged}
		committed := f.now.Git == seen.head && !f.now.filtered()
		if f.onlyOnDisk() && !committed && f.now.Raw != seen.now.Raw && !f.now.same(seen.now) {
			kept := keptFile{Path: name(path), Version: f.now}
			if _, uncommitted := f.personsVersion(); uncommitted && !f.output && w.discarded(path, seen) {
				gone, kept.Before = append(gone, path), seen.now
			}
			lost, held = append(lost, kept), append(held, f.now.Git)
		}
		lost = append(lost, stagedOnly(path, f.staged, held...)...)
	}
	kept, err := w.keep(lost)
	if len(gone) > 0 && kept != "" {
		w.notice("Uncommitted work of yours was discarded: %s. To have it back: %s", prose.Paths(gone), w.store.RestoreCommand(kept))
	}
	return err
}
