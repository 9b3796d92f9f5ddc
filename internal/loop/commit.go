package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/git"
	"epicloop/internal/prose"
)

// An undoneError is why a task's commit did not happen.
type undoneError struct{ error }

func (e *undoneError) Unwrap() error { return e.error }

// A madeCommit is a task's commit as git has it.
type madeCommit struct {
	id            string
	changes       []git.Change
	indexFollowed bool // the user's index is known to have followed
}

// commitTask makes the task's one commit, unless a step that crashed made it.
// It reports whether a commit hook changed the work on its way in.
func (a *application) commitTask() (moved bool, err error) {
	c := &a.Record.Checkout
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
	undisturbed := head == c.Head && !a.again
	made, err := a.landed(head)
	if err == nil && made == nil {
		made, err = a.makeCommit(head)
	}
	if err != nil {
		return false, err
	}
	committed := made.changes
	a.dropIndex()
	checked := map[string]git.File{}
	for _, change := range a.work {
		checked[change.Path] = change.New
	}
	byHook := only(committed, func(change git.Change) bool {
		return !strings.HasPrefix(change.Path, a.Epic.Rel()+"/") && checked[change.Path] != change.New
	})
	behind := byHook
	if !made.indexFollowed {
		behind = slices.Concat(committed, a.work)
	}
	if len(behind) > 0 {
		a.refreshing.Wait()
		if err := a.Epic.SyncIndex(git.Paths(behind)); err != nil {
			return false, err
		}
	}
	a.commit, c.Head.Commit = made.id, made.id
	a.notices = append(a.notices, fmt.Sprintf("%s is done: %s (%.7s)", a.Closed.Work.Task, a.Closed.Summary, a.commit))
	if mixed := a.mixed(); len(mixed) > 0 {
		ref, err := a.saveUsers()
		if err != nil {
			return false, err
		}
		a.notices = append(a.notices, fmt.Sprintf("Committed whole, with your uncommitted changes: %s. As you had them: git show %s:PATH", showPaths(mixed), ref))
	}
	if undisturbed && len(byHook) == 0 {
		c.Base, c.BaseHead, c.Touched, c.Rescued = c.Seen, c.Head.Commit, nil, nil
		c.Dirty = withoutKeys(c.Dirty, pathSet(slices.Concat(committed, a.work)))
		return false, nil
	}
	// What a hook or a person has done meanwhile is no part of the next task.
	if c.Head, err = a.Epic.Head(); err != nil {
		return false, err
	}
	if _, err := a.look(); err != nil {
		return false, err
	}
	return len(byHook) > 0, a.rebase()
}

// landed returns the task's commit, if it is among those that lead from the last
// head that the run saw to this one.
func (a *application) landed(head git.Head) (*madeCommit, error) {
	last, revisions := a.Record.Checkout.Head.Commit, head.Commit
	if last == head.Commit || head.Commit == "" {
		return nil, nil
	}
	if last != "" {
		revisions = last + ".." + head.Commit
	}
	commits, err := a.Epic.TaskCommits(a.Epic.Slug, revisions)
	for _, commit := range commits {
		if commit.Task == a.Closed.Work.Task {
			changes, err := a.Epic.Changes(commit.Parent, commit.Commit, nil)
			return &madeCommit{id: commit.Commit, changes: changes}, err
		}
	}
	return nil, err
}

// makeCommit commits the task on top of head.
func (a *application) makeCommit(head git.Head) (made *madeCommit, err error) {
	c := &a.Record.Checkout
	commit := git.Commit{Parent: head.Commit, Changes: a.work, Folder: a.Epic.Rel(), Message: a.taskMessage(), Hooks: !Sandboxed(a.Record)}
	if c.Ignored || head != c.Head {
		commit.Empty = git.AllowEmpty // a person may have committed all of it
	}
	if a.again && head != c.Head {
		if commit.Changes, err = a.sparing(head, a.work); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(a.ctx, Minutes(a.state.Terms.Settings.Limits.CheckMinutes))
	defer cancel()
	commit.Index, a.index = a.index, nil
	failure := a.Epic.Commit(ctx, commit)
	if failure == nil {
		repo := a.Epic.Repo
		a.refreshing.Go(func() { repo.Refresh(commit) })
		made = &madeCommit{indexFollowed: true}
		made.id, made.changes, err = repo.HeadSince(head.Commit)
		return made, err
	}
	after, err := a.Epic.Head()
	if err != nil {
		return nil, err
	}
	// Git can fail after it has committed, as when a post-commit hook hangs.
	if made, err = a.landed(after); made != nil || err != nil {
		return made, err
	}
	if a.ctx.Err() != nil {
		return nil, a.ctx.Err()
	}
	return nil, &undoneError{failure}
}

// sparing leaves out the changes to files that were committed after the decision
// was made, for those are newer.
func (a *application) sparing(head git.Head, changes []git.Change) ([]git.Change, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	since, err := a.changesBetween(a.Record.Checkout.Head.Commit, head.Commit)
	theirs := pathSet(since)
	return only(changes, func(change git.Change) bool { return !theirs[change.Path] }), err
}

// mixed lists the task's files that also held uncommitted changes of the user's.
func (a *application) mixed() []string {
	return only(git.Paths(a.work), func(path string) bool { _, dirty := a.Checkout.Dirty[path]; return dirty })
}

func (a *application) taskMessage() string {
	message := prose.ClipMiddle(a.Closed.Summary, 500) + "\n\n"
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
	commit := git.Commit{Folder: a.Epic.Rel(), Empty: git.SkipIfEmpty, Message: subject + "\n\nEpic: " + a.Epic.Slug + "\n"}
	head, err := a.Epic.Head()
	if err == nil && head.Branch != c.Head.Branch {
		err = &git.Error{Command: "commit", Words: "the run's branch is not checked out"}
	}
	if commit.Parent = head.Commit; err == nil {
		commit.Changes, err = a.sparing(head, a.reverts)
	}
	if err == nil {
		if err = a.Epic.Commit(a.ctx, commit); err == nil {
			a.Epic.Refresh(commit)
		}
	}
	var behind []string
	switch {
	case a.again && err == nil || errors.Is(err, git.ErrIndexBehind):
		behind = append(git.Paths(a.reverts), a.Epic.Rel())
	case err != nil && len(a.reverts) > 0:
		return false, err
	case err != nil:
		a.notices = append(a.notices, "The epic's files could not be committed: "+err.Error())
		return false, nil //nolint:nilerr // The notice tells of it.
	}
	if a.Ref != "" {
		behind = append(behind, a.takenBack()...)
	}
	a.dropIndex()
	if err := a.Epic.SyncIndex(behind); err != nil || head != c.Head {
		return true, err // the next look accounts for commits that this step did not make
	}
	if head, err = a.Epic.Head(); err == nil {
		c.Head = head
	}
	return true, err
}
