package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/tracker"
	"epicloop/internal/git"
)

// A place is the branch and the work tree in which a run is to happen.
type place struct {
	from     epicstate.Epic // where the command was given, or the open run is
	branch   string
	worktree string // the folder of the run's own worktree, if it has one
	// source is the existing branch, local or remote, that branch is taken from.
	// If it is empty, the run starts from what is checked out.
	source string
	// base is the branch that a new one starts from, and stacked is true if that is another epic's.
	base    string
	stacked bool
	stay    bool // branch is checked out there already
	stash   bool
	keep    []string // files that the run reads, and so does not stash
}

// locate decides where an epic runs, and changes nothing. An open run stays where
// it is. Otherwise the default branch, or another epic's, is left for feature/<slug>,
// and with ownBranch any is.
func locate(epic epicstate.Epic, worktree, stash, ownBranch bool) (place, error) {
	if err := epic.RequireGit(); err != nil {
		return place{}, err
	}
	record, err := epic.Load()
	if err != nil {
		return place{}, err
	}
	if record.State.Open {
		epic = epic.Follow(record)
	}
	head, err := epic.Head()
	if err != nil {
		return place{}, err
	}
	p := place{from: epic, branch: epic.FeatureBranch(), stash: stash && !record.State.Open && !worktree}
	if other, ok := strings.CutPrefix(head.Branch, "feature/"); ok && other != epic.Slug && record.Checkout.Head.Branch != head.Branch {
		p.stacked = slices.Contains(epic.Slugs(), other)
	}
	switch {
	case record.State.Open:
		p.branch = record.Checkout.Head.Branch
		p.source, p.stay = p.branch, head.Branch == p.branch || p.branch == ""
		if epic.Root == worktreeDir(epic) {
			p.worktree = epic.Root
		}
		return p, nil
	case worktree && head.Branch == p.branch && epic.Dir == epic.Common:
		return p, fmt.Errorf("%s is checked out here, so it cannot have a worktree of its own\nhint: leave out --worktree, or switch to another branch", p.branch)
	case head.Branch == p.branch || !worktree && !ownBranch && !p.stacked && !epic.IsDefault(head.Branch):
		p.branch, p.stay = head.Branch, true
		return p, nil
	}
	if other, err := git.Open(worktreeDir(epic)); err == nil && other.Common == epic.Common && other.Root == worktreeDir(epic) {
		p.from.Repo, p.worktree, p.stay, p.stash = other, other.Root, true, false
		return p, nil
	}
	if worktree {
		p.worktree = worktreeDir(epic)
	}
	for _, branch := range []string{"refs/heads/" + p.branch, "refs/remotes/origin/" + p.branch} {
		// One that was merged has nothing to go on from, and is brought up to date.
		if id := epic.Resolve(branch); id != "" && !epic.Contains("HEAD", id) && (p.source == "" || epic.Contains(id, p.source)) {
			p.source = branch
		}
	}
	if p.source == "" {
		p.base = head.Branch
	}
	return p, nil
}

// worktreeDir is beside the main work tree. A submodule's git directory lies in
// its parent's, so its worktrees go beside the outermost project, under both names.
func worktreeDir(epic epicstate.Epic) string {
	if outer, module, nested := strings.Cut(filepath.ToSlash(epic.Common), "/.git/"); nested {
		name := strings.ReplaceAll(strings.ReplaceAll("/"+module, "/modules/", "/"), "/", "-")
		return filepath.Join(outer+name+"-worktrees", epic.Slug)
	}
	return filepath.Join(filepath.Dir(epic.Common)+"-worktrees", epic.Slug)
}

// reuses reports whether the run goes on from a branch that is not checked out.
func (p place) reuses() bool { return p.source != "" && !p.stay }

// agreesWith fails if the tracker where the command was given has open tasks that
// the place's own lacks. The run would succeed without ever having seen them.
func (p place) agreesWith(here epicstate.Epic) error {
	if !p.reuses() && p.from.Root == here.Root {
		return nil
	}
	mine, err := here.Tracker()
	if err != nil {
		return nil //nolint:nilerr // Only a tracker that can be read can disagree.
	}
	src, _ := p.from.ReadTracker()
	hint := "the run reads " + p.from.Path(epicstate.TrackerFile) + ", so add them there"
	if p.reuses() {
		onBranch, _ := here.Run("show", p.source+":"+here.Rel(epicstate.TrackerFile))
		src = []byte(onBranch)
		hint = "merge them into that branch. If its work has been merged, run on a new one: git switch --create NAME"
	}
	theirs, err := tracker.Parse(epicstate.TrackerFile, src)
	if err != nil || len(src) == 0 {
		return nil //nolint:nilerr // The start says what is wrong with it.
	}
	known := map[string]bool{}
	for _, task := range theirs.Plan.Tasks {
		known[task.ID], known[task.Title] = true, true
	}
	if record, err := here.Load(); err == nil {
		for _, e := range record.State.Tasks {
			known[e.Title] = true
		}
	}
	for _, task := range mine.Plan.Tasks {
		if task.Status.Open() && !known[task.ID] && !known[task.Title] {
			return fmt.Errorf("%s runs on %s, whose tracker lacks tasks that this one has, such as %s\nhint: %s", here.Slug, p.branch, task.ID, hint)
		}
	}
	return nil
}

// String describes the place in a line.
func (p place) String() string {
	text := "Branch: " + cmp.Or(p.branch, "none (a detached HEAD)")
	switch {
	case p.reuses():
		text += " (existing)"
	case !p.stay:
		text += " (new)"
	}
	if p.stacked && p.base != "" {
		text += ", on top of " + p.base + ", which is another epic's"
	}
	if p.worktree != "" {
		text += ", in the worktree " + p.worktree
	}
	return text + "."
}

// enter moves there, and returns the epic in its new place, where it may not exist.
func (p place) enter(tell func(string)) (epicstate.Epic, error) {
	epic := p.from
	if !p.stay {
		// Git before 2.44 would reset the branch under the other worktree.
		other, _ := epic.Run("for-each-ref", "--format=%(worktreepath)", "refs/heads/"+p.branch)
		if _, err := os.Stat(other); err == nil && other != epic.Root {
			return epic, fmt.Errorf("%s is checked out in the worktree %s\nhint: run from there", p.branch, other)
		}
	}
	if p.stash {
		if err := p.stashChanges(tell); err != nil {
			return epic, err
		}
	}
	if p.stay {
		return epic, nil
	}
	if p.base != "" {
		_ = epic.SetBase(p.branch, p.base) // without it, the default branch is taken for the base
	}
	start := []string{}
	if p.source != "" {
		start = []string{p.source}
	}
	if p.worktree == "" {
		if _, err := epic.Run(append([]string{"switch", "--quiet", "--no-track", "--force-create", p.branch}, start...)...); err != nil {
			return epic, fmt.Errorf("%w\nhint: the run needs the branch %s; a new run can also stay on any branch but the default", err, p.branch)
		}
		tell(p.String())
		return epic, nil
	}
	if _, err := os.Lstat(p.worktree); errors.Is(err, fs.ErrNotExist) {
		_, _ = epic.Run("worktree", "remove", "--force", p.worktree) // git's memory of one that was deleted by hand
	}
	if _, err := epic.Run(append([]string{"worktree", "add", "--quiet", "--no-track", "-B", p.branch, p.worktree}, start...)...); err != nil {
		return epic, err
	}
	tell(p.String())
	repo, err := git.Open(p.worktree)
	if err != nil {
		return epic, err
	}
	moved := epicstate.Project{Repo: repo}.Epic(epic.Slug)
	if !epic.Exists() || p.source != "" && moved.Exists() {
		return moved, nil
	}
	// The plan may not be committed yet, or not as it stands.
	tree, err := epic.SnapshotFolder(epic.Rel(), []string{"**/.runtime/**"})
	if err != nil {
		return moved, err
	}
	files, err := epic.FilesUnder(tree, epic.Rel())
	if err == nil {
		_, err = moved.Store().CopyFolder(tree, epic.Rel(), git.Paths(files)...)
	}
	return moved, err
}

// stashChanges stashes all that is uncommitted but the epics and the files to keep.
func (p place) stashChanges(tell func(string)) error {
	epic := p.from
	before := epic.Resolve("refs/stash")
	args := []string{"stash", "push", "--include-untracked", "--message", "before epicloop ran " + epic.Slug, "--", ".", ":(exclude)" + epicstate.Folder, ":(exclude)" + epic.Home()}
	for _, file := range p.keep {
		if path, inside := within(epic.Root, file); inside {
			args = append(args, ":(exclude,literal)"+path)
		}
	}
	_, err := epic.Run(args...)
	if err == nil && epic.Resolve("refs/stash") != before {
		tell("Your uncommitted changes were stashed. To have them back: git stash pop")
	}
	return err
}

// removeWorktree deletes the run's own worktree if all in it is committed. Its
// telemetry and logs move to home, the epic in the work tree that remains.
func removeWorktree(epic, home epicstate.Epic) error {
	if changes, err := epic.Run("status", "--porcelain"); err != nil || changes != "" {
		return errors.Join(err, fmt.Errorf("the worktree %s holds uncommitted files, so it was kept", epic.Root))
	}
	runtime, err := home.Runtime()
	if err != nil {
		return err
	}
	if entries, _ := os.ReadDir(runtime); slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name()[0] != '.' }) {
		runtime = filepath.Join(runtime, "worktree-"+epicstate.Digest([]byte(epic.Resolve("HEAD")))[:8])
	} else if err := os.RemoveAll(runtime); err != nil {
		return err
	}
	if err := os.Rename(epic.Path(".runtime"), runtime); err != nil {
		return err
	}
	if _, err := home.Run("worktree", "remove", epic.Root); err != nil {
		return err
	}
	_ = os.Remove(filepath.Dir(epic.Root)) // if it was the last
	return nil
}
