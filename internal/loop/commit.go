package loop

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// RefPrefix is where a task's saved work goes, as <prefix>/<n>.
func RefPrefix(slug, task string) string { return "refs/epicloop/" + slug + "/" + task }

// NextRef returns a ref for saving a task's work that holds none yet.
func NextRef(epic epicstate.Epic, task string) (string, error) {
	prefix := RefPrefix(epic.Slug, task)
	n, err := epic.LastSaved(prefix)
	return fmt.Sprintf("%s/%d", prefix, n+1), err
}

// An undoneError is why a task's commit did not happen.
type undoneError struct{ error }

func (e *undoneError) Unwrap() error { return e.error }

// commitTask makes the task's one commit, unless a step that crashed made it.
// It reports whether a commit hook changed the work on its way in.
func (a *application) commitTask() (moved bool, err error) {
	c := &a.Record.Checkout
	parent, task := c.Head.Commit, a.Closed.Work.Task
	landed := func() bool {
		revisions := "HEAD"
		if parent != "" {
			revisions = parent + "..HEAD"
		}
		commits, _ := a.Epic.TaskCommits(a.Epic.Slug, revisions)
		return slices.ContainsFunc(commits, func(commit git.TaskCommit) bool { return commit.Task == task })
	}
	// A check takes time, and so does a crash; someone may have committed since.
	head := c.Head
	if a.again || len(a.Event.Facts.Checks) > 0 || a.PhaseEnded != "" {
		if head, err = a.Epic.Head(); err != nil {
			return false, err
		}
	}
	if head.Branch != c.Head.Branch {
		return false, &undoneError{&git.Error{Command: "commit", Words: "the branch changed while the checks ran"}}
	}
	if head.Commit == parent || !landed() {
		commit := git.Commit{Parent: head.Commit, Changes: a.work, Folder: a.Epic.Rel(), Message: a.taskMessage(), Hooks: !Sandboxed(a.Record)}
		if c.Ignored {
			commit.Empty = git.AllowEmpty
		}
		ctx, cancel := context.WithTimeout(a.ctx, Minutes(a.state.Terms.Settings.Limits.CheckMinutes))
		defer cancel()
		if err := a.Epic.Commit(ctx, commit); err != nil && !landed() {
			if a.ctx.Err() != nil {
				return false, a.ctx.Err()
			}
			return false, &undoneError{err}
		}
	}
	committed, err := a.afterCommit(parent, git.Paths(a.work))
	if err != nil {
		return false, err
	}
	a.commit = c.Head.Commit
	a.notices = append(a.notices, fmt.Sprintf("%s is done: %s (%.7s)", task, a.Closed.Summary, a.commit))
	if mixed := a.mixed(); len(mixed) > 0 {
		a.notices = append(a.notices, "Committed whole, with your uncommitted changes: "+showPaths(mixed)+".")
	}

	checked := map[string]git.File{}
	for _, change := range a.work {
		checked[change.Path] = change.New
	}
	moved = slices.ContainsFunc(committed, func(change git.Change) bool {
		return !strings.HasPrefix(change.Path, a.Epic.Rel()+"/") && checked[change.Path] != change.New
	})
	if moved {
		if _, err := a.look(); err != nil {
			return false, err
		}
		return true, a.rebase()
	}
	c.Base, c.BaseHead, c.Touched, c.Rescued = c.Seen, c.Head.Commit, nil, nil
	c.Dirty = withoutKeys(c.Dirty, pathSet(slices.Concat(committed, a.work)))
	return false, nil
}

// afterCommit notes the new head, and brings the user's index in line with it
// for what was committed and for the other paths given.
func (a *application) afterCommit(parent string, paths []string) ([]git.Change, error) {
	head, err := a.Epic.Head()
	if err != nil {
		return nil, err
	}
	a.Record.Checkout.Head = head
	committed, err := a.Epic.Changes(parent, head.Commit, nil)
	if err != nil {
		return nil, err
	}
	a.dropIndex()
	paths = slices.Concat(paths, git.Paths(committed))
	slices.Sort(paths)
	return committed, a.Epic.SyncIndex(slices.Compact(paths))
}

// mixed lists the task's files that also held uncommitted changes of the user's.
func (a *application) mixed() []string {
	return only(git.Paths(a.work), func(path string) bool { _, dirty := a.Journal.Checkout.Dirty[path]; return dirty })
}

func (a *application) taskMessage() string {
	message := clipMiddle(a.Closed.Summary, 500) + "\n\n"
	if mixed := a.mixed(); len(mixed) > 0 {
		message += "Also holds changes that were uncommitted before the task: " + showPaths(mixed) + ".\n\n"
	}
	return message + fmt.Sprintf("Epic: %s\nTask: %s\n", a.Epic.Slug, a.Closed.Work.Task)
}

// commitBooks commits the epic's folder, and takes back the engineer's commits.
// It runs no commit hooks: they would judge a tree that holds unfinished work.
// The books are safe on disk, so a failure to commit them alone is only told.
func (a *application) commitBooks() (committed bool, err error) {
	c := &a.Record.Checkout
	subject := fmt.Sprintf("chore(%s): record the epic as %s", a.Epic.Slug, a.state.Standing)
	switch {
	case len(a.reverts) > 0:
		subject = fmt.Sprintf("revert(%s): take back work that was not accepted", a.Epic.Slug)
	case a.Closed != nil:
		subject = fmt.Sprintf("chore(%s): record %s as %s", a.Epic.Slug, a.Closed.Work.Task, a.Closed.Status)
	}
	head, err := a.Epic.Head()
	if err == nil && head.Branch == c.Head.Branch {
		err = a.Epic.Commit(a.ctx, git.Commit{
			Parent: head.Commit, Changes: a.reverts, Folder: a.Epic.Rel(), Empty: git.SkipIfEmpty,
			Message: subject + "\n\nEpic: " + a.Epic.Slug + "\n",
		})
	}
	if err == nil {
		// The engineer may have staged what was taken back.
		var staged []string
		if a.Ref != "" {
			staged = only(git.Paths(a.work), func(path string) bool { _, dirty := c.Dirty[path]; return !dirty })
		}
		parent := head.Commit
		if a.again {
			parent = c.Head.Commit
		}
		if !a.again && parent != c.Head.Commit {
			defer func(last git.Head) { c.Head = last }(c.Head) // the next look accounts for the others
		}
		_, err = a.afterCommit(parent, staged)
	}
	if err != nil && len(a.reverts) == 0 {
		a.notices = append(a.notices, "The epic's files could not be committed: "+err.Error())
		return false, nil
	}
	return true, err
}

// park saves what the agent changed under a ref, and then takes it back.
func (a *application) park() error {
	c := &a.Record.Checkout
	ours := a.touched
	if a.Closed == nil {
		ours = func(change git.Change) bool { return a.touched(change) && len(a.strays([]string{change.Path})) > 0 }
	}
	a.work = only(a.work, ours)
	if !a.again || a.Epic.Resolve(a.Ref) == "" {
		tree, err := a.Epic.Build(c.Base, a.work)
		if err != nil {
			return err
		}
		if err := a.Epic.SaveWork(a.Ref, c.Head.Commit, c.Base, tree, "Work on "+a.Ref); err != nil {
			return err
		}
	}
	undo := a.work
	if a.again {
		// What changed since the crash is taken back already, or is the user's.
		since, err := a.look()
		if err != nil {
			return err
		}
		changed := pathSet(since)
		undo = only(undo, func(change git.Change) bool { return !changed[change.Path] })
	}
	if err := a.Epic.Checkout(git.Reversed(undo)); err != nil {
		return err
	}
	committed, err := a.changesBetween(c.BaseHead, c.Head.Commit)
	a.reverts = git.Reversed(only(committed, ours))
	a.dropIndex()
	c.Touched = nil

	told := "The " + string(a.Record.State.Role) + "'s changes were taken back"
	if a.Closed != nil {
		told = fmt.Sprintf("%s is %s: %s.", a.Closed.Work.Task, closedAs(a.Closed.Status), strings.TrimSuffix(a.Closed.Summary, "."))
		if len(a.work) > 0 {
			told += " Its changes were taken back"
		}
	}
	if len(a.work) > 0 {
		told += fmt.Sprintf(": %s. To restore them: git cherry-pick --no-commit %s", showPaths(git.Paths(a.work)), a.Ref)
	}
	a.notices = append(a.notices, told)
	return err
}

func closedAs(status roles.Status) string {
	switch status {
	case roles.OnHold:
		return "held for your answer"
	case roles.Todo:
		return "put back"
	}
	return string(status)
}

// showPath quotes a path that would not read as one.
func showPath(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' }) {
		return strconv.Quote(path)
	}
	return path
}

func showPaths(paths []string) string {
	const most = 12
	var shown []string
	for _, path := range paths[:min(len(paths), most)] {
		shown = append(shown, showPath(path))
	}
	if len(paths) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(shown, ", ")
}
