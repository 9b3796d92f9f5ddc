package workspace

import (
	"maps"
	"path"
	"slices"
	"strings"

	"epicloop/internal/git"
	"epicloop/internal/prose"
)

// An owner is whose a changed file is.
type owner string

const (
	// persons changed only while the person had the tree.
	persons owner = "person"
	// takeable is the person's too, but a check or another role may have written
	// it, so the techlead can give it to the task.
	takeable owner = "takeable"
	tasks    owner = "task"
)

// A change is the history of a file since the task began.
type change struct {
	Owner owner `json:"owner"`
	// Before is the file without the task's work.
	Before version `json:"before,omitzero"`
	// Undo is Before, unless the file has changed in doubtful time since, for such a
	// change is never shelved. UndoOn is the head's version that it builds on.
	Undo   version  `json:"undo,omitzero"`
	UndoOn git.File `json:"undoOn,omitzero"`
	// Committed is the head's version when the task's work on the file began.
	Committed git.File `json:"committed,omitzero"`
	// Judged is the last version that the gate has no need to see. It is nil
	// unless the file has changed in some agent's turn.
	Judged *git.File `json:"judged,omitempty"`
	// PutBack is true once an engineer has discarded the person's work in the file.
	PutBack bool `json:"putBack,omitempty"`
}

func (f *file) isTasks() bool { return f.change != nil && f.change.Owner == tasks }

// base is the file's version in the workspace's Base.
func (f *file) base() git.File {
	if f.isTasks() {
		return f.change.Before.Git
	}
	return f.now.Git
}

// undone returns what shelving makes of a version of a task's file. No commit is
// ever undone, so one that has changed the file since takes the place of Undo.
func (f *file) undone(v version) version {
	switch c := f.change; {
	case f.head == c.UndoOn || v.same(c.Undo):
		return c.Undo
	case v.Git == f.head:
		return v
	}
	return throughGit(f.head)
}

// recordChange records that who had the tree when the file went from old to f.now, and
// the head's version from f.head to head. These are all the rules of ownership.
func (f *file) recordChange(old version, head git.File, who Actor) {
	if f.change == nil {
		f.change = &change{Owner: persons}
	}
	c := f.change
	if who.isAgent() && c.Judged == nil {
		c.Judged = &old.Git
	}
	// A file that the task may get starts from the person's latest version.
	if c.Owner == persons || c.Owner == takeable && (who == Engineer || who == Anyone) {
		c.Before, c.Undo, c.Committed, c.UndoOn = old, old, f.head, f.head
	}
	switch {
	case who == Engineer && f.now.same(c.Before) && f.head == c.Committed:
		c.Owner = persons // the engineer has undone its own change
	case who == Engineer && (!old.onDisk() || old.read() || old.Git.Exists()):
		c.Owner = tasks
	case who == Engineer || who == Anyone: // in the first case there is no copy to go back to
		c.Owner, c.Undo, c.UndoOn = tasks, f.now, head
	case c.Owner == tasks && !old.same(c.Before) && old.same(f.undone(old)):
		c.Undo, c.UndoOn = f.now, head // what would have stayed still does, with this change to it
	case who == Check && f.output && !f.head.Exists():
		c.Owner = takeable // the checks keep writing it, whoever else does
	case who != Person && c.Owner == persons:
		c.Owner = takeable
	}
}

// reassign lets edit change owners and versions, keeps Base in step, and saves.
// Edit must pass each file to its argument before it changes that file.
func (w *Workspace) reassign(edit func(changing func(path string, f *file))) error {
	bases := map[string]git.File{}
	edit(func(path string, f *file) {
		if _, noted := bases[path]; !noted {
			bases[path] = f.base()
		}
	})
	var moved []git.Change
	for path, old := range bases {
		f := w.files[path]
		if f.base() != old {
			moved = append(moved, git.Change{Path: path, Old: old, New: f.base()})
		}
		if f.change == nil && f.now == (version{}) && !f.head.Exists() && !f.staged.Exists() {
			delete(w.files, path)
		}
	}
	var err error
	if len(w.changedPaths((*file).isTasks)) == 0 {
		w.Base = w.Tree
	} else if w.Base, err = w.Build(w.Base, moved); err != nil {
		return err
	}
	return w.save()
}

// changedPaths lists, in order, the changed files that pass a test.
func (w *Workspace) changedPaths(test func(*file) bool) []string {
	var paths []string
	for path, f := range w.files {
		if f.change != nil && test(f) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// adopt takes a scan into the manifest, with who as the cause of its changes.
// CutOff is true if their turn ended at some unknown time.
func (w *Workspace) adopt(s *scan, who Actor, cutOff bool) error {
	maps.DeleteFunc(s.seen, func(path string, seen *sighting) bool {
		f := w.files[path]
		// A file that is still too fresh to trust is read again at the next look.
		return f != nil && f.stamp == seen.stamp && f.now == seen.now && f.head == seen.head && f.staged == seen.staged && seen.stamp.changed >= s.at-clockTick
	})
	if w.Known() && len(s.seen) == 0 && s.commit == w.Commit && s.at-w.At < clockTick {
		return nil
	}
	if err := w.keepOverwritten(s, who); err != nil {
		return err
	}
	if err := w.followHead(s, who); err != nil {
		return err
	}
	if len(s.big) > 0 {
		slices.Sort(s.big)
		w.notice("Too big to copy, so these are only watched, and stay out of the run's commits: %s.", prose.Paths(s.big))
	}
	first, moved, unignores := !w.Known(), w.movedContents(s), w.unignores(s)
	var uncovered, uncopied []string
	w.At, w.Tree = s.at, s.tree
	err := w.reassign(func(changing func(string, *file)) {
		for path, seen := range s.seen {
			f := w.file(path)
			changing(path, f)
			old := f.now
			if f.stamp.size > bigFile && !old.read() && !old.Git.Exists() && !old.sameBytes(seen.now) {
				uncopied = append(uncopied, path)
			}
			f.stamp, f.now, f.staged = seen.stamp, seen.now, seen.staged
			switch {
			case first || old.same(f.now):
			case seen.uncovered && !moved[f.now.Raw]:
				if !seen.unread && !seen.head.Exists() {
					uncovered = append(uncovered, path)
				}
			case seen.ignored && f.now.onDisk() && !f.head.Exists():
				w.ignore(f, old, who)
			case seen.unread && !f.now.Git.Exists(): // no commit could hold it
			default:
				f.output = f.output && who != Person || who == Check && !old.onDisk() && !seen.head.Exists()
				f.writer = who
				// A file that git has only just begun to list may have been there all along.
				if cutOff && f.isTasks() || who == Engineer && unignores && !old.onDisk() {
					f.writer = Anyone
				}
				f.recordChange(old, seen.head, f.writer)
			}
			f.head = seen.head
		}
	})
	if len(uncopied) > 0 && who.isAgent() {
		slices.Sort(uncopied)
		w.notice("Changed or deleted in an agent's turn, and too big for a copy to have been kept: %s.", prose.Paths(uncopied))
	}
	if len(uncovered) > 0 && who.isAgent() {
		slices.Sort(uncovered)
		w.notice("Git no longer ignores these files of yours. They are kept out of this run's commits: %s.", prose.Paths(uncovered))
	}
	return err
}

// ignore handles an uncommitted file that git has come to ignore, and that no
// commit will hold. One that the run made is forgotten. The person's is still
// watched, so that their edits can be put back.
func (w *Workspace) ignore(f *file, old version, who Actor) {
	if f.output || f.isTasks() && !f.change.Before.onDisk() {
		f.now, f.stamp = version{}, stamp{}
	} else if !old.sameBytes(f.now) {
		f.writer = who
	}
	f.change = nil
}

// unignores reports whether a .gitignore has lost a line, or gained an exception,
// since the last look.
func (w *Workspace) unignores(s *scan) bool {
	lines := func(v version) []string {
		var text strings.Builder
		if v.Git.Exists() {
			_ = w.WriteBlob(&text, v.Git.ID) // one that cannot be read counts as empty
		}
		return strings.Fields(text.String())
	}
	for name, seen := range s.seen {
		if f := w.files[name]; path.Base(name) == ".gitignore" && f != nil && f.now.Git != seen.now.Git {
			before, now := lines(f.now), lines(seen.now)
			if slices.ContainsFunc(before, func(line string) bool { return !slices.Contains(now, line) }) ||
				slices.ContainsFunc(now, func(line string) bool { return line[0] == '!' && !slices.Contains(before, line) }) {
				return true
			}
		}
	}
	return false
}

// movedContents returns the contents that have left a path since the last look.
// A file keeps its times when its folder is moved, and so only seems uncovered.
func (w *Workspace) movedContents(s *scan) map[string]bool {
	moved := map[string]bool{}
	for path, seen := range s.seen {
		if f := w.files[path]; f != nil && f.now.Git.Exists() && !seen.now.Git.Exists() {
			moved[f.now.Raw], moved[f.now.Git.ID] = true, true
		}
	}
	return moved
}

// followHead notes the commits that have reached the branch, or left it.
func (w *Workspace) followHead(s *scan, who Actor) error {
	if s.commit == w.Commit {
		return nil
	}
	switch {
	case who.isAgent() && w.TaskCommit != "" && !w.Contains(s.commit, w.TaskCommit):
		w.dropped, w.TaskCommit, w.AgentCommits = w.TaskCommit, s.commit, nil
	case who.isAgent() && s.committed && s.commit != "":
		commits, err := w.CommitsSince(w.TaskCommit, s.commit, w.store.Skip)
		if err != nil {
			return err
		}
		w.AgentCommits = commits
	case len(w.AgentCommits) == 0 || !w.Contains(s.commit, w.TaskCommit):
		w.TaskCommit, w.AgentCommits = s.commit, nil
	}
	if w.Commit = s.commit; s.committed || !w.Known() {
		w.CodeCommit = s.commit
	}
	return nil
}

// Dropped returns, once, a commit that an agent's turn has taken off the branch.
func (w *Workspace) Dropped() string {
	dropped := w.dropped
	w.dropped = ""
	return dropped
}

// Doubt treats what is uncommitted as changed in doubtful time, unless it is the
// task's already or among the paths given. It stands in for a look that could not
// be taken when that time began.
func (w *Workspace) Doubt(except []string) error {
	known := map[string]bool{}
	for _, path := range except {
		known[path] = true
	}
	return w.reassign(func(changing func(string, *file)) {
		for path, f := range w.files {
			// The list has been through JSON, where a byte that is not UTF-8 becomes U+FFFD.
			if f.now.Git != f.head && !f.isTasks() && !known[string([]rune(path))] {
				changing(path, f)
				f.recordChange(throughGit(f.head), f.head, Anyone)
			}
		}
	})
}

// Reassigned is what came of the techlead's leave and take lists.
type Reassigned struct{ Left, Taken, Refused []string }

// Reassign gives the task's files that leave names to the person, and the files
// that take names to the task. A folder stands for the changed files in it. If any
// item names nothing that can be moved, nothing is.
func (w *Workspace) Reassign(leave, take []string) (r Reassigned, err error) {
	match := func(items []string, from owner) (paths []string) {
		for _, item := range items {
			item = strings.TrimSuffix(strings.TrimPrefix(item, "./"), "/")
			named := func(path string) bool { return path == item || strings.HasPrefix(path, item+"/") }
			found := slices.DeleteFunc(w.changedPaths(func(f *file) bool { return f.change.Owner == from }), func(path string) bool { return !named(path) })
			// To leave what is the person's, or take what is the task's, asks for nothing.
			if paths = append(paths, found...); len(found) == 0 && from == takeable && !slices.ContainsFunc(w.changedPaths((*file).isTasks), named) {
				r.Refused = append(r.Refused, item)
			} else if _, known := w.files[item]; len(found) == 0 && !known && !w.isFolder(item, map[string]bool{".": true}) {
				r.Refused = append(r.Refused, item)
			}
		}
		return paths
	}
	left, taken := match(leave, tasks), match(take, takeable)
	if len(r.Refused) > 0 || len(left)+len(taken) == 0 {
		return r, nil
	}
	r.Left, r.Taken = left, taken
	return r, w.reassign(func(changing func(string, *file)) {
		for _, path := range slices.Concat(left, taken) {
			f := w.files[path]
			if changing(path, f); f.isTasks() {
				f.change.Owner, f.writer = takeable, Person
			} else {
				f.change.Owner, f.output = tasks, false
			}
		}
	})
}
