package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"epicloop/epicstate"
	"epicloop/internal/git"
)

// A Place is the branch and the work tree in which a run is to happen.
type Place struct {
	from     epicstate.Epic // where the command was given, or the open run is
	Branch   string
	Worktree string // the folder of the run's own worktree, if it has one
	// source is the existing branch, local or remote, that Branch is taken from.
	// If it is empty, the run starts from what is checked out.
	source string
	stay   bool // Branch is checked out there already
	stash  bool
}

// Locate decides where an epic runs, and changes nothing. An open run stays where
// it is. Otherwise the default branch is left for feature/<slug>.
func Locate(epic epicstate.Epic, worktree, stash bool) (Place, error) {
	record, err := epic.Load()
	if err != nil {
		return Place{}, err
	}
	if record.State.Open {
		epic = epic.Follow(record)
	}
	head, err := epic.Head()
	if err != nil {
		return Place{}, err
	}
	p := Place{from: epic, Branch: epic.FeatureBranch(), stash: stash && !record.State.Open && !worktree}
	switch {
	case record.State.Open:
		p.Branch = record.Checkout.Head.Branch
		p.source, p.stay = p.Branch, head.Branch == p.Branch || p.Branch == ""
		if epic.Root == worktreeDir(epic) {
			p.Worktree = epic.Root
		}
		return p, nil
	case worktree && head.Branch == p.Branch && epic.Dir == epic.Common:
		return p, fmt.Errorf("%s is checked out here, so it cannot have a worktree of its own\nhint: leave out --worktree, or switch to another branch", p.Branch)
	case head.Branch == p.Branch || !worktree && !epic.IsDefault(head.Branch):
		p.Branch, p.stay = head.Branch, true
		return p, nil
	}
	if other, err := git.Open(worktreeDir(epic)); err == nil && other.Common == epic.Common && other.Root == worktreeDir(epic) {
		p.from.Repo, p.Worktree, p.stay, p.stash = other, other.Root, true, false
		return p, nil
	}
	if worktree {
		p.Worktree = worktreeDir(epic)
	}
	for _, branch := range []string{"refs/heads/" + p.Branch, "refs/remotes/origin/" + p.Branch} {
		// One that was merged has nothing to go on from, and is brought up to date.
		if id := epic.Resolve(branch); id != "" && !epic.Contains("HEAD", id) && (p.source == "" || epic.Contains(id, p.source)) {
			p.source = branch
		}
	}
	return p, nil
}

// worktreeDir is beside the main work tree.
func worktreeDir(epic epicstate.Epic) string {
	return filepath.Join(filepath.Dir(epic.Common)+"-worktrees", epic.Slug)
}

// Epic returns the epic as it can be seen before the move. That is not the one
// that will run if Reuses is true.
func (p Place) Epic() epicstate.Epic { return p.from }

// Reuses reports whether the run goes on from a branch that is not checked out.
func (p Place) Reuses() bool { return p.source != "" && !p.stay }

// String describes the place for a dry run.
func (p Place) String() string {
	text := "Branch: " + cmp.Or(p.Branch, "none (a detached HEAD)")
	switch {
	case p.Reuses():
		text += " (existing)"
	case !p.stay:
		text += " (new)"
	}
	if p.Worktree != "" {
		text += ", in the worktree " + p.Worktree
	}
	return text
}

// Enter moves there, and returns the epic in its new place, where it may not exist.
func (p Place) Enter(screen *Screen) (epicstate.Epic, error) {
	epic := p.from
	if p.stash {
		before := epic.Resolve("refs/stash")
		if _, err := epic.Run("stash", "push", "--include-untracked", "--message", "before epicloop ran "+epic.Slug, "--", ".", ":(exclude)"+epicstate.Folder); err != nil {
			return epic, err
		}
		if epic.Resolve("refs/stash") != before {
			screen.Println("Your uncommitted changes were stashed. To have them back: git stash pop")
		}
	}
	if p.stay {
		return epic, nil
	}
	start := []string{}
	if p.source != "" {
		start = []string{p.source}
	}
	if p.Worktree == "" {
		_, err := epic.Run(append([]string{"switch", "--quiet", "--no-track", "--force-create", p.Branch}, start...)...)
		if err == nil {
			screen.Println(p.String() + ".")
		}
		return epic, err
	}
	if _, err := os.Lstat(p.Worktree); errors.Is(err, fs.ErrNotExist) {
		_, _ = epic.Run("worktree", "remove", "--force", p.Worktree) // git's memory of one that was deleted by hand
	}
	if _, err := epic.Run(append([]string{"worktree", "add", "--quiet", "--no-track", "-B", p.Branch, p.Worktree}, start...)...); err != nil {
		return epic, err
	}
	screen.Println(p.String() + ".")
	repo, err := git.Open(p.Worktree)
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
	if err != nil {
		return moved, err
	}
	return moved, moved.Checkout(files)
}

// RemoveWorktree deletes the run's own worktree if all in it is committed. Its
// telemetry and logs move to home, the epic in the work tree that remains.
func RemoveWorktree(epic, home epicstate.Epic) error {
	if changes, err := epic.Run("status", "--porcelain"); err != nil || changes != "" {
		return errors.Join(err, fmt.Errorf("the worktree %s holds uncommitted files, so it was kept", epic.Root))
	}
	runtime, err := home.Runtime()
	if err != nil {
		return err
	}
	if entries, _ := os.ReadDir(runtime); len(entries) > 1 {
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

// Source names the branch that the run goes on from, if Reuses is true.
func (p Place) Source() string { return p.source }
