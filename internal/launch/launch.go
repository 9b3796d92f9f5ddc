// Package launch is what surrounds a headless run: the source of its epic, its
// branch and worktree, the dry run, the result file and the pull request. The
// turns themselves are the runner's.
package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/internal/publish"
	"epicloop/internal/report"
	"epicloop/internal/runner"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// Options are the flags of run.
type Options struct {
	runner.Options
	Slug   string   // may be empty if there is one epic, or it comes from an issue
	Slugs  []string // in place of Slug, if there are several to run in turn
	Result string   // the result file, if not the usual one

	// At most one of Spec, Plan and Issue says what the epic is made of.
	Spec         string
	Plan, Format string
	Issue, Label string

	// Given spells out all the flags, each after a space.
	Given string

	Worktree, Stash, DryRun         bool
	Publish, SkipPublish, AutoMerge bool
}

// A UsageError is a fault in the options that only the project could show.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// A Launch is one call of run, from its source to its pull request.
type Launch struct {
	Options
	screen    *runner.Screen
	runner    atomic.Pointer[runner.Runner] // set while it runs
	publisher *publish.Publisher            // nil if nothing is to be pushed
	published *report.Publish

	ownBranch bool                   // the epic does not run on the branch that is checked out
	doubtful  bool                   // this launch has imported a plan, with warnings
	current   atomic.Pointer[Launch] // of a series: the epic that has its turn
	pausing   atomic.Bool
}

// New prepares a launch in the project around the working directory.
func New(options Options, screen *runner.Screen) *Launch {
	l := &Launch{Options: options, screen: screen}
	if options.Publish {
		l.publisher = &publish.Publisher{AutoMerge: options.AutoMerge, Tell: screen.Println}
	}
	return l
}

// Run returns how the epic stands at the end. A dry run is a Success, and a run
// that lost its epic to another driver is Paused.
func (l *Launch) Run(ctx context.Context) (roles.RunStatus, error) {
	if len(l.Slugs) > 1 {
		return l.runSeries(ctx)
	}
	if err := l.checkResult(); err != nil {
		return "", err
	}
	project, err := epicstate.FindProject(".")
	if err != nil {
		return "", l.failEarly(err)
	}
	epic, err := l.prepare(ctx, project)
	if err != nil || l.DryRun {
		return roles.Success, l.failEarly(err)
	}
	l.AfterSteps = func(record *epicstate.Record, out loop.Outcome) { l.afterStep(ctx, epic, record, out) }
	record, err := l.drive(ctx, epic)
	switch {
	case errors.Is(err, runner.ErrTakenOver):
		l.screen.Progress("")
		l.screen.Println("The epic was taken over or unbound, so this run has stopped.")
		return roles.Paused, nil
	case record == nil:
		return "", l.failEarly(err)
	case err != nil:
		return "", err
	}
	if l.publisher != nil && ctx.Err() == nil {
		l.finishPublishing(ctx, epic, project.Epic(epic.Slug), record)
	}
	return record.State.Status, nil
}

// drive runs the epic, unless it has succeeded on this very tree. To run that
// again would pay for another review, and replace the record of the real run.
func (l *Launch) drive(ctx context.Context, epic epicstate.Epic) (*epicstate.Record, error) {
	if record, err := epic.Load(); err == nil && l.repeats(epic, record) {
		l.screen.Println(fmt.Sprintf("%s: success: %s. Nothing has changed since.", epic.Slug, record.State.Ending.Reason))
		l.writeResult(epic, record)
		return record, nil
	}
	r := runner.New(epic, l.Options.Options, l.screen)
	l.runner.Store(r)
	defer l.runner.Store(nil)
	return r.Run(ctx)
}

func (l *Launch) repeats(epic epicstate.Epic, record *epicstate.Record) bool {
	options := l.Request.Options
	otherChecks := options.Verify != nil && !slices.Equal(options.Verify, record.State.Terms.Options.Verify)
	if record.State.Status != roles.Success || epic.Unfinished(record) != nil || !options.Feature && !l.ownBranch || otherChecks {
		return false
	}
	changes, err := epic.Run("status", "--porcelain", "--untracked-files=no")
	return err == nil && changes == "" && !record.Checkout.Ignored && epic.Resolve("HEAD") == record.Checkout.Head.Commit
}

// Pause asks for a pause after the current task, and may be called while Run
// goes on. It reports false if no turns are under way.
func (l *Launch) Pause() bool {
	if one := l.current.Load(); one != nil {
		l.pausing.Store(true)
		return one.Pause()
	}
	r := l.runner.Load()
	if r != nil {
		r.Pause()
	}
	return r != nil
}

func (l *Launch) afterStep(ctx context.Context, epic epicstate.Epic, record *epicstate.Record, out loop.Outcome) {
	view := l.writeResult(epic, record)
	accepted := slices.ContainsFunc(out.Events, func(e epicstate.Event) bool { return e.Event == epicstate.TaskEnded && e.Commit != "" })
	if view != nil && accepted && l.publisher != nil && record.State.Live() {
		l.publisher.Progress(ctx, view)
	}
}

// finishPublishing publishes an ending. Its failure is told and recorded, but
// does not change what the run achieved, and so not the exit code either.
func (l *Launch) finishPublishing(ctx context.Context, epic, home epicstate.Epic, record *epicstate.Record) {
	view := l.writeResult(epic, record)
	if view == nil {
		return
	}
	if commits, _ := epic.TaskCommits(epic.Slug, "HEAD"); len(commits) == 0 {
		l.screen.Println("No task was accepted, so nothing is published.")
		l.published = &report.Publish{Skipped: true}
		l.saveResult(epic, view)
		return
	}
	result, err := l.publisher.Finish(ctx, view)
	l.published = &result
	if err != nil {
		l.screen.Println(secret.Redact(err.Error()) + view.Complete("\nThe work is safe in your repository. To try again: epicloop publish"))
	} else if l.NewWorktree && record.State.Status == roles.Success && home.Root != epic.Root {
		if err := removeWorktree(epic, home); err != nil {
			l.screen.Println(err.Error())
		} else {
			result.WorktreeCleaned, epic = true, home
			l.screen.Println("Its commits are pushed, so the worktree was removed.")
		}
	}
	l.saveResult(epic, view)
}
