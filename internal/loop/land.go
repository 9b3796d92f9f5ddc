package loop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// land commits an accepted task, if its files are still those that were checked.
//
// The commit hooks run first, with the state unlocked. The commit itself is made
// inside a step, for it holds the records that follow from it. If a crash comes
// after the branch has moved and before the state is saved, this job is still
// pending; it then finds its own commit, and reports that.
func (j *jobRun) land(ctx context.Context) error {
	w, accepted := j.space, j.attempt.Accepted
	landed := &roles.Landed{}
	j.result.Landed = landed
	commit, changes, err := j.findCommit()
	if err != nil {
		return err
	}
	if commit != "" {
		landed.Work = &roles.Work{Changes: fileChanges(changes, w.Mixed()), Base: accepted.After, Commit: commit}
		j.loop.tell("%s", doneNotice(j.Task, accepted.Summary, commit))
		return w.Landed()
	}
	if j.changedSinceCheck() {
		return nil
	}
	settings, err := w.CommitSettings()
	if err != nil {
		return err
	}
	if Sandboxed(j.Record) {
		settings.Hooks = nil // they would run an agent's code outside the sandbox
	}
	limited, cancel := context.WithTimeout(ctx, Minutes(j.Record.State.Terms.Settings.Limits.CheckMinutes))
	defer cancel()
	message := j.message()
	if len(settings.Hooks) > 0 {
		var refused *git.HookError
		message, err = w.RunCommitHooks(limited, settings.Hooks, message)
		switch {
		case err != nil && !errors.As(err, &refused):
			return err
		case j.changedSinceCheck(): // some formatters also fail when they rewrite a file
			landed.Rewritten = true
			return nil
		case refused != nil:
			landed.Refusal = prose.ClipMiddle(secret.Redact(refused.Words), 3000)
			return nil
		}
	}
	if slices.Contains(settings.Hooks, "post-commit") {
		j.afterwards = func() error { return j.postCommit(ctx) }
	}
	return j.loop.Step(context.WithoutCancel(ctx), func(s *Step) error { return j.commit(s, message, settings.Sign) })
}

// findCommit returns the attempt's commit, if a crash came just after it landed. An
// earlier commit of the same task, which a rebase has moved, lacks the checked files.
func (j *jobRun) findCommit() (commit string, changes []git.Change, err error) {
	w := j.space
	if commit, changes, err = w.FindCommit(j.Task, j.attempt.Accepted.After); commit == "" || err != nil || j.attempt.Files.Tree == "" {
		return commit, changes, err // format 1 did not record the checked tree
	}
	lacking, err := w.Changes(commit, j.attempt.Files.Tree, j.Epic.BookGlobs())
	if work := git.Paths(w.Work()); slices.ContainsFunc(lacking, func(c git.Change) bool { return slices.Contains(work, c.Path) }) {
		return "", nil, err
	}
	return commit, changes, err
}

// changedSinceCheck reports whether the work, or the head under it, is no longer what was checked.
func (j *jobRun) changedSinceCheck() bool {
	now := j.space.Files()
	return now.Work != j.attempt.Accepted.Work || now.Work != j.attempt.Files.Work || now.Commit != j.attempt.Files.Commit
}

// commit asks the machine what would follow from the commit, makes it with those
// records in it, and only then stores that decision.
func (j *jobRun) commit(s *Step, message string, sign bool) error {
	if s.Record.State.Job(j.ID) == nil {
		j.fed, j.afterwards = true, nil
		return nil // a person has given the task up meanwhile
	}
	w, mixed := j.space, j.space.Mixed()
	work := &roles.Work{Changes: fileChanges(w.Work(), mixed), Base: w.TaskCommit}
	j.result.Landed.Work = work
	event := j.event(s)
	event.Result.Files = roles.Files{Tree: w.Tree, Base: w.Tree, Commit: w.CodeCommit}
	d, err := s.decide(event)
	if err != nil {
		return err
	}
	records := workspace.Records{Folder: s.Epic.Rel(), New: d.Epic.Unflushed()}
	if s.Record.Checkout.Ignored {
		ignored, err := s.Epic.Ignored(slices.Collect(maps.Keys(records.New))...)
		if err != nil {
			return err
		}
		maps.DeleteFunc(records.New, func(path string, _ []byte) bool { return slices.Contains(ignored, path) })
	}
	if work.Commit, err = w.Land(message, sign, records); errors.Is(err, workspace.ErrHeadMoved) {
		j.result.Landed.Work, j.afterwards = nil, nil
		return nil
	} else if err != nil {
		return err
	}
	// The same decision again, now that it can name the commit.
	j.fed, d.committed = true, true
	s.remember(w)
	d.Event.Result.Files, d.Record.Checkout = w.Files(), s.Record.Checkout
	d.Record.State, d.Decision = roles.Next(s.Record.State, d.Event)
	s.notice("%s", doneNotice(j.Task, j.attempt.Accepted.Summary, work.Commit))
	if len(mixed) > 0 {
		s.notice("Committed whole, with your uncommitted changes: %s. To see them as you had them: epicloop restore --slug %s", prose.Paths(mixed), s.Epic.Slug)
	}
	if err := s.store(d); err != nil {
		return err
	}
	written := changedPaths(only(work.Changes, func(c roles.FileChange) bool { return c.Change != "deleted" }))
	s.Epic.Refresh(slices.AppendSeq(written, maps.Keys(records.New)))
	return nil
}

func doneNotice(task, summary, commit string) string {
	return fmt.Sprintf("%s is done: %s (%.7s)", task, summary, commit)
}

// postCommit runs the hook that follows a commit. What it changes is not the next task's.
func (j *jobRun) postCommit(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, Minutes(j.Record.State.Terms.Settings.Limits.CheckMinutes))
	defer cancel()
	if !j.loop.Record().State.Open {
		j.space.Repo.RunPostCommit(limited)
		return nil
	}
	return j.space.RunPostCommit(limited)
}
