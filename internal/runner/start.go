package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/internal/runner/worker"
	"epicloop/roles"
)

// driver describes the run to the step.
func (r *Runner) driver(plan *roles.Plan) epicstate.Driver {
	d := epicstate.Driver{ID: r.id, Headless: true, Host: r.Cast.Default.Host, Unasked: r.SkipPermissions}
	// Checks run an engineer's code, so they get no more room than it had.
	for _, task := range append([]roles.Task{{}}, plan.Tasks...) {
		engineer := r.Cast.agent(plan.Settings, roles.Engineer, task.Model)
		if sandbox := host.Named(engineer.Host).Sandbox; sandbox != nil && !r.SkipPermissions {
			d.Sandboxed, d.Sandbox = true, sandbox.Find()
			break
		}
	}
	return d
}

// start becomes the driver. Unlock is nil if it did not.
func (r *Runner) start(ctx context.Context) (unlock func(), err error) {
	// A moment's patience, since status takes the lock to see if it is held.
	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	unlock, err = r.epic.Lock(brief, epicstate.RunnerLock)
	if errors.Is(err, context.DeadlineExceeded) {
		if !r.Takeover {
			return nil, fmt.Errorf("%s is driven by another headless run\nhint: add --takeover to take it from there", r.epic.Slug)
		}
		unlock, err = r.evict(ctx)
	}
	if err != nil {
		return nil, err
	}
	var resumed []string
	err = r.step(ctx, false, func(s *loop.Step) error {
		if old := s.Record.Driver; old.Headless && old.ID != "" {
			worker.EndStrays(old.ID)
		}
		resumed = resumption(s.Record)
		plan := &roles.Plan{}
		if t, err := s.Epic.Tracker(); err == nil {
			plan = &t.Plan
		}
		if s.Record.State.Frozen() {
			plan.Settings = s.Record.State.Terms.Settings
		}
		return s.Start(r.epic, r.driver(plan), r.Request)
	})
	if err != nil {
		unlock()
		return nil, err
	}
	for _, line := range resumed {
		r.screen.Println(line)
	}
	if err := r.salvage(); err != nil {
		return unlock, err
	}
	return unlock, r.setUp(ctx)
}

// evict has another run stop, and waits until its agents are gone.
func (r *Runner) evict(ctx context.Context) (unlock func(), err error) {
	s, err := loop.Begin(ctx, r.epic)
	if err != nil {
		return nil, err
	}
	s.Record.Driver.ID = r.id + "-next"
	err = s.Save()
	if s.Close(); err != nil {
		return nil, err
	}
	r.screen.Println("Waiting for the other run to stop.")
	return r.epic.Lock(ctx, epicstate.RunnerLock)
}

// resumption says where an open run stands.
func resumption(record *epicstate.Record) []string {
	state := &record.State
	line := "Resuming where the run stopped."
	switch {
	case !state.Open:
		return nil
	case state.Work != nil && state.Role != "":
		line = fmt.Sprintf("Resuming at %s, with the %s's turn %d.", state.Work.Task, state.Role, state.Turn)
	case state.Role != "":
		line = fmt.Sprintf("Resuming at the %s's turn %d.", state.Role, state.Turn)
	}
	if d := record.Driver; d.ID != "" && !d.Headless && state.Live() && state.Sent {
		return []string{line, fmt.Sprintf("Warning: session %s may still be at work on that turn, in these files. Interrupt it there.", d.ID)}
	}
	return []string{line}
}

// setUp prepares the run's own worktree, until the baseline has shown it ready.
func (r *Runner) setUp(ctx context.Context) error {
	state := &r.record.State
	if !r.NewWorktree || state.Stage != roles.Baseline && state.Frozen() {
		return nil
	}
	checker, err := loop.Checker(r.epic, r.record, r.epic.Root, "setup")
	if err != nil {
		return err
	}
	checker.OnStart = func(command string) { r.screen.Println("Setting up: " + command) }
	return loop.SetUp(ctx, checker, state.Terms.Settings.Setup)
}
