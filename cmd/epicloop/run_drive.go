package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"epicloop/epicstate"
	"epicloop/epicstate/tracker"
	"epicloop/internal/gate"
	"epicloop/internal/github"
	"epicloop/internal/intake"
	"epicloop/internal/loop"
	"epicloop/internal/publish"
	"epicloop/internal/report"
	"epicloop/internal/runner"
	"epicloop/roles"
)

// A headless is one call of run, from its source to its pull request.
type headless struct {
	*runFlags
	ctx       context.Context
	screen    *runner.Screen
	runner    atomic.Pointer[runner.Runner]
	publisher *publish.Publisher // nil if nothing is to be pushed
	published *report.Publish
}

func run(c *console, f *runFlags) error {
	h := &headless{runFlags: f, screen: runner.NewScreen(c.out)}
	defer h.screen.Close()
	ctx, stop := handleSignals(h.pause)
	defer stop()
	h.ctx = ctx
	if f.publish {
		h.publisher = &publish.Publisher{AutoMerge: f.merge, Tell: h.screen.Println}
	}
	project, err := epicstate.FindProject(".")
	if err != nil {
		return err
	}
	epic, ownWorktree, err := h.prepare(project)
	if err != nil || f.dryRun {
		h.writeEarlyResult(err)
		return err
	}

	f.NewWorktree, f.AfterStep = ownWorktree, h.afterStep
	h.runner.Store(runner.New(epic, f.Options, h.screen))
	record, err := h.runner.Load().Run(ctx)
	h.runner.Store(nil)
	switch {
	case errors.Is(err, runner.ErrTakenOver):
		h.screen.Println(err.Error())
		return exitCode(5)
	case record == nil:
		h.writeEarlyResult(err)
		return err
	case err != nil:
		return err
	}
	if h.publisher != nil && ctx.Err() == nil {
		h.finishPublishing(epic, project.Epic(epic.Slug), record, ownWorktree)
	}
	return exitFor(record.State.Standing)
}

// pause is the first Ctrl+C. It declines if no task is under way.
func (h *headless) pause() bool {
	r := h.runner.Load()
	if r != nil {
		r.Pause()
		h.screen.Println("Pausing after the current task. Press Ctrl+C again to stop now.")
	}
	return r != nil
}

// prepare takes the epic to its branch, and makes it if it comes from a source.
// Where it can, it finds every reason to refuse before it changes anything.
func (h *headless) prepare(project epicstate.Project) (epic epicstate.Epic, ownWorktree bool, err error) {
	src, err := h.readSource(h.ctx, project, h.screen.Println)
	if err != nil {
		return epic, false, err
	}
	place, err := runner.Locate(project.Epic(h.slug), h.worktree, h.stash)
	if err != nil {
		return epic, false, err
	}
	epic = place.Epic()
	if h.dryRun {
		h.screen.Println(place.String() + ".")
	} else if place.Reuses() {
		if epic, err = place.Enter(h.screen); err != nil {
			return epic, false, err
		}
	}
	files, err := src.filesFor(epic, h.runFlags, h.screen.Println)
	if err != nil {
		return epic, false, err
	}
	if err := h.preview(epic, files, place); err != nil || h.dryRun {
		return epic, false, err
	}
	if !place.Reuses() {
		if epic, err = place.Enter(h.screen); err != nil {
			return epic, false, err
		}
	}
	if src.spec != nil {
		delete(files, epicstate.TrackerFile) // the scaffold's own proposes the project's check
	}
	if files != nil {
		title := ""
		if src.imported != nil {
			title = src.imported.Plan.Title
		}
		err = intake.Write(epic, title, files)
	}
	return epic, place.Worktree != "", err
}

// preview asks the machine whether it would start, and prints a dry run.
func (h *headless) preview(epic epicstate.Epic, files map[string][]byte, place runner.Place) error {
	record, err := epic.Load()
	if err != nil {
		return err
	}
	if err := h.chooseHost(record.Driver.Host); err != nil {
		return err
	}
	src := files[epicstate.TrackerFile]
	if h.dryRun && place.Reuses() {
		if onBranch, err := epic.Run("show", place.Source()+":"+epic.Rel(epicstate.TrackerFile)); err == nil {
			src = []byte(onBranch)
		}
	}
	t, err := epic.Tracker()
	if src != nil {
		t, err = tracker.Parse(epic.Rel(epicstate.TrackerFile), src)
	}
	if err != nil && !record.State.Open {
		return err
	}
	event := roles.Event{Kind: roles.Start, Options: h.Request.Options}
	event.Options.Usual = gate.UsualCommand(epic.Root)
	plan := &roles.Plan{Settings: record.State.Terms.Settings}
	if err == nil {
		plan, event.Plan = &t.Plan, &t.Plan
	}
	state, decision := roles.Next(record.State, event)
	if decision.Refusal != "" {
		return errors.New(decision.Refusal)
	}
	if h.dryRun {
		lines := slices.Concat(decision.Notices, h.Describe(&state))
		if state.Frozen() {
			lines = append(lines, state.Terms.Describe()...)
		}
		if h.publish {
			lines = append(lines, "Each task would be pushed to origin, and there would be one pull request.")
		}
		for _, line := range append(lines, "This was a dry run, and nothing was changed.") {
			h.screen.Println(line)
		}
		return nil
	}
	for _, host := range h.Cast.Hosts(plan) {
		if err := requireHost(host); err != nil {
			return err
		}
	}
	if h.publish && h.issue == "" {
		home, err := publish.Home(epic.Repo, plan.Settings)
		if err == nil {
			err = github.Check(h.ctx, home.Host)
		}
		if !errors.Is(err, github.ErrUnavailable) {
			return err
		}
	}
	return nil
}

func (h *headless) afterStep(epic epicstate.Epic, record *epicstate.Record, out loop.Outcome) {
	view := h.writeResult(epic, record)
	accepted := slices.ContainsFunc(out.Events, func(e epicstate.Event) bool { return e.Event == epicstate.TaskEnded && e.Commit != "" })
	if view != nil && accepted && h.publisher != nil && record.State.Live() {
		h.publisher.Progress(h.ctx, view)
	}
}

// finishPublishing publishes an ending. Its failure is told and recorded, but
// does not change what the run achieved, and so not the exit code either.
func (h *headless) finishPublishing(epic, home epicstate.Epic, record *epicstate.Record, ownWorktree bool) {
	view := h.writeResult(epic, record)
	if view == nil {
		return
	}
	if commits, _ := epic.TaskCommits(epic.Slug, "HEAD"); len(commits) == 0 {
		h.screen.Println("No task was accepted, so nothing is published.")
		h.published = &report.Publish{Skipped: true}
		h.writeResult(epic, record)
		return
	}
	result, err := h.publisher.Finish(h.ctx, view)
	h.published = &result
	if err != nil {
		h.screen.Println(publishError(err).Error())
	} else if ownWorktree && record.State.Standing == roles.Success && home.Root != epic.Root {
		if err := runner.RemoveWorktree(epic, home); err != nil {
			h.screen.Println(err.Error())
		} else {
			result.WorktreeCleaned, epic = true, home
			h.screen.Println("Its commits are pushed, so the worktree was removed.")
		}
	}
	h.saveResult(epic, view)
}

// writeResult rewrites the result file and the progress bar.
func (h *headless) writeResult(epic epicstate.Epic, record *epicstate.Record) *report.View {
	view, err := report.Load(epic, record, time.Now())
	if err != nil {
		h.screen.Println("The result file could not be written: " + err.Error())
		return nil
	}
	h.screen.Progress(report.ProgressLine(view.Progress, view.Used))
	h.saveResult(epic, view)
	return view
}

func (h *headless) saveResult(epic epicstate.Epic, view *report.View) {
	result := view.Result()
	switch {
	case h.published != nil:
		result.SetPublish(*h.published)
	case h.skipPublish:
		result.SetPublish(report.Publish{Skipped: true})
	}
	path := h.result
	if path == "" {
		path, _ = epic.Runtime("result.json")
	}
	h.store(path, result)
}

// writeEarlyResult records a failure from before the run, if a result file was named.
func (h *headless) writeEarlyResult(err error) {
	if err == nil || h.result == "" || h.dryRun {
		return
	}
	var early earlyError
	errors.As(err, &early)
	h.store(h.result, report.EarlyResult(h.slug, cmp.Or(early.reason, "not_started"), err.Error(), time.Now()))
}

func (h *headless) store(path string, result report.Result) {
	content, err := epicstate.Pretty(result)
	if err == nil {
		err = epicstate.WriteFile(path, content)
	}
	if err != nil {
		h.screen.Println("The result file could not be written: " + err.Error())
	}
}
