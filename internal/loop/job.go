package loop

import (
	"context"
	"errors"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/secret"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// A jobRun is one job as it is being done.
type jobRun struct {
	facts // as the job began
	roles.Job
	loop    *Loop
	attempt *roles.Attempt // nil for a job of the run's
	space   *workspace.Workspace
	began   time.Time
	result  roles.JobDone
	spend   epicstate.Spend // of an agent that the job has asked
	// afterwards, if set, is called once the result is stored.
	afterwards func() error
	fed        bool // the job has fed its result itself
}

// Run does a job, and feeds its result. The process must have the right to do work.
func (l *Loop) Run(ctx context.Context, job roles.Job) error {
	j := &jobRun{facts: l.facts(), Job: job, loop: l, began: time.Now(), result: roles.JobDone{Job: job.ID}}
	if j.Record.State.Job(job.ID) == nil {
		return nil // it has been dropped since it was listed
	}
	j.attempt = j.Record.State.Attempt(job.Task)
	err := j.do(ctx)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return ctx.Err()
	case j.fed || !errors.As(err, new(*git.Error)) && j.Record.State.Live():
		return err
	default:
		j.result, j.afterwards = roles.JobDone{Job: job.ID, Error: secret.Redact(err.Error())}, nil
	}
	if !j.fed {
		if err := l.Step(context.WithoutCancel(ctx), func(s *Step) error { return s.Feed(j.event(s)) }); err != nil {
			return err
		}
	}
	if j.afterwards != nil {
		return j.afterwards()
	}
	return nil
}

func (j *jobRun) do(ctx context.Context) (err error) {
	if j.Kind == roles.MoveJob && j.Workspace == roles.Scratch {
		return j.moveToScratch(ctx)
	}
	if j.space, err = j.loop.spaceOf(ctx, j.Workspace, j.attempt); err != nil {
		return err
	}
	switch j.Kind { // these two are about the tree as it was last seen
	case roles.CommitCheckJob:
		return j.checkCommit(ctx)
	case roles.SecondOpinionJob:
		return j.secondOpinion(ctx)
	}
	if err := j.space.Look(); err != nil {
		return err
	}
	switch j.Kind {
	case roles.CheckJob:
		return j.check(ctx)
	case roles.MoveJob:
		return j.moveToMain(ctx)
	case roles.LandJob:
		return j.land(ctx)
	case roles.ShelveJob:
		return j.shelve()
	}
	j.result.Panel, err = j.panel()
	return err
}

// event completes the job's result.
func (j *jobRun) event(s *Step) roles.Event {
	s.remember(j.space)
	s.spend = j.spend
	if j.space != nil && j.result.Error == "" {
		j.result.Files = j.space.Files()
	}
	j.result.Seconds = time.Since(j.began).Seconds()
	return roles.Event{Result: new(j.result), Driven: j.loop.drives()}
}

// drives reports whether the process can carry out whatever an event leads to.
func (l *Loop) drives() bool { return l.Driver != nil && l.unlockJobs != nil && !l.onErrand }

// fileChanges describes a task's work for its handoff.
func fileChanges(work []git.Change, mixed []string) []roles.FileChange {
	isMixed := map[string]bool{}
	for _, path := range mixed {
		isMixed[path] = true
	}
	var changes []roles.FileChange
	for _, c := range work {
		file := roles.FileChange{Path: c.Path, Change: "modified", Mixed: isMixed[c.Path]}
		if !c.Old.Exists() {
			file.Change = "created"
		} else if !c.New.Exists() {
			file.Change = "deleted"
		}
		changes = append(changes, file)
	}
	return changes
}
