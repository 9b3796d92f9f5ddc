package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// moveToScratch gives an attempt a scratch tree, which starts as the person's work
// tree is, without any other task's work.
func (j *jobRun) moveToScratch(ctx context.Context) (err error) {
	j.result.Moved = &roles.Moved{}
	var shelved workspace.Work
	if j.attempt.Restore { // before a tree that a crash left is shelved, and becomes the latest
		if shelved, err = j.Epic.Store().Latest(j.Task); err != nil {
			return err
		}
	}
	w, err := j.loop.newTaskScratch(ctx, j.Task, j.Record.Checkout.Base)
	if err != nil {
		j.result.Moved.Problem = strings.TrimSpace(secret.Redact(err.Error()))
		return ctx.Err()
	}
	j.space, _ = j.loop.space(taskScratch+j.Task, func() (*workspace.Workspace, error) { return w, nil })
	return j.apply(shelved, nil)
}

// moveToMain brings an attempt's work into the person's work tree, from its
// scratch tree or from the shelf.
func (j *jobRun) moveToMain(ctx context.Context) error {
	j.result.Moved = &roles.Moved{}
	if j.attempt.Workspace != roles.Scratch {
		work, err := j.Epic.Store().Latest(j.Task)
		if err != nil {
			return err
		}
		return j.apply(work, nil)
	}
	scratch, err := j.loop.spaceOf(ctx, roles.Scratch, j.attempt)
	if err != nil {
		return err
	}
	if err := scratch.Look(); err != nil {
		return err
	}
	j.result.Moved.Unseen = scratch.Files().Work != j.attempt.Files.Work
	j.afterwards = func() error {
		closed := j.loop.Record().State.Attempt(j.Task) == nil // then nothing else has saved its work
		return j.loop.discardScratch(j.Task, closed)
	}
	return j.apply(scratch.Export(), scratch)
}

// apply merges work into the job's workspace. Work that cannot be merged is kept
// under a ref, which it is already unless it comes from a scratch tree.
func (j *jobRun) apply(work workspace.Work, from *workspace.Workspace) error {
	problem, err := j.space.Apply(work)
	if err != nil || problem == "" {
		return err
	}
	if from != nil {
		if work.Name, err = from.Save(j.Task); err != nil {
			return err
		}
	}
	if work.Name == "" {
		return errors.New(problem)
	}
	j.result.Moved.Problem, j.result.Moved.Saved = problem, j.Epic.Store().RefPrefix()+work.Name
	return nil
}

// shelve saves an attempt's work, and takes it out of its workspace.
func (j *jobRun) shelve() (err error) {
	w, store := j.space, j.Epic.Store()
	work, shelved := &roles.Work{Base: w.TaskCommit}, workspace.Shelved{Work: w.Work()}
	mixed := w.Mixed()
	if j.Workspace == roles.Scratch {
		work.Base = j.Record.Checkout.Head.Commit
		shelved.Name, err = w.Save(j.Task)
		j.afterwards = func() error { return j.loop.discardScratch(j.Task, false) }
	} else {
		landed := ""
		if j.attempt.Accepted != nil { // a person has given it up after a crash
			if landed, _, err = j.findCommit(); err != nil {
				return err
			}
		}
		if shelved, err = w.Shelve(j.Task, j.attempt.ID); landed != "" && !slices.Contains(shelved.Commits, landed) {
			shelved.Commits = append([]string{landed}, shelved.Commits...)
		}
	}
	if work.Changes = fileChanges(shelved.Work, mixed); shelved.Name != "" {
		work.Saved = store.RefPrefix() + shelved.Name
	}
	var stayed []string
	if uncommitted := only(shelved.Stayed, func(path string) bool { return !w.Committed(path) }); len(uncommitted) > 0 {
		stayed = append(stayed, "these files stayed, since you may have changed them: "+prose.Paths(uncommitted)+".")
	}
	if commits := texts(shelved.Commits, func(id string) string { return id[:12] }); len(commits) > 0 {
		stayed = append(stayed, fmt.Sprintf("%s stayed on the branch. To undo that: git revert %s", roles.Count(len(commits), "commit"), strings.Join(commits[:min(len(commits), 50)], " ")))
	}
	if len(stayed) == 2 {
		stayed[1] = "And " + stayed[1]
	}
	work.Stayed, j.result.Shelved = strings.Join(stayed, " "), work
	return err
}
