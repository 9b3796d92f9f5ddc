package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/internal/runner/worker"
	"epicloop/roles"
)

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
	record, err := r.epic.Load()
	if err == nil {
		if old := record.Driver; old.Headless && old.ID != "" {
			worker.EndStrays(old.ID)
		}
		plan := &roles.Plan{}
		if t, err := r.epic.Tracker(); err == nil {
			plan = &t.Plan
		}
		if record.State.Frozen() {
			plan.Settings = record.State.Terms.Settings
		}
		driver := epicstate.Driver{ID: r.id, Headless: true, Host: r.Agents.Default.Host, Unasked: r.SkipPermissions, Flags: r.Flags}
		if err = r.confine(&driver, plan); err == nil {
			err = r.loop.Start(ctx, r.epic, driver, r.Request)
		}
	}
	if err != nil {
		unlock()
		return nil, err
	}
	r.report(r.tell())
	for _, line := range resumption(record) {
		r.screen.Println(line)
	}
	if err := r.loop.Drive(ctx); err != nil {
		return unlock, err
	}
	if err := r.loop.SweepScratches(); err != nil {
		return unlock, err
	}
	return unlock, r.setUp(ctx)
}

// evict has another run stop, and waits until its agents are gone.
func (r *Runner) evict(ctx context.Context) (unlock func(), err error) {
	err = loop.New(r.epic).Step(ctx, func(s *loop.Step) error {
		s.Record.Driver.ID = r.id + "-next"
		return s.Save()
	})
	if err != nil {
		return nil, err
	}
	r.screen.Println("Waiting for the other run to stop.")
	return r.epic.Lock(ctx, epicstate.RunnerLock)
}

// resumption says where an open run stands.
func resumption(record *epicstate.Record) []string {
	state := &record.State
	if !state.Open {
		return nil
	}
	var places []string
	for _, a := range state.Attempts {
		place := a.Task + ", which is " + string(a.Phase)
		if t := state.TurnOn(a.Task); t != nil && a.Accepted == nil {
			place = fmt.Sprintf("%s, with the %s's turn %d", a.Task, t.Role, t.Number)
		}
		places = append(places, place)
	}
	if t := state.TurnOn(""); t != nil && len(places) == 0 {
		places = append(places, fmt.Sprintf("the %s's turn %d", t.Role, t.Number))
	}
	line := "Resuming where the run stopped."
	if len(places) > 0 {
		line = "Resuming at " + strings.Join(places, "; ") + "."
	}
	if d := record.Driver; d.ID != "" && !d.Headless && state.Live() && state.SentTurn() != nil {
		return []string{line, fmt.Sprintf("Warning: session %s may still be at work on that turn, in these files. Interrupt it there.", d.ID)}
	}
	return []string{line}
}

// setUp prepares the run's own worktree, until the baseline has shown it ready.
func (r *Runner) setUp(ctx context.Context) error {
	record := r.loop.Record()
	state := &record.State
	if !r.NewWorktree || !state.Live() || state.Stage != roles.Baseline && state.Frozen() {
		return nil
	}
	checker, err := loop.Checker(r.epic, record, r.epic.Root, "setup")
	if err != nil {
		return err
	}
	checker.OnStart = func(command string) { r.screen.Println("Setting up: " + command) }
	return loop.SetUp(ctx, checker, state.Terms.Settings.Setup)
}
