// Package runner drives an epic headless, with a fresh agent for each turn. It
// feeds the same step as the hook does, and needs no hook to be installed.
package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// Options say how a run is carried out. None of them is a term of the run.
type Options struct {
	epicstate.Request
	Cast Cast
	Jobs int

	AllowTools      []string
	SkipPermissions bool
	// Timeout and Idle bound one turn. Zero leaves that to the epic's limits.
	Timeout, Idle time.Duration

	// NewWorktree is true if the run has a worktree of its own to set up.
	NewWorktree bool
	// AfterStep is called, outside the lock, with what each step came to.
	AfterStep func(epicstate.Epic, *epicstate.Record, loop.Outcome)
}

// A Runner is one headless run.
type Runner struct {
	Options
	epic   epicstate.Epic
	id     string
	screen *Screen

	mu sync.Mutex // one step at a time, whichever lane asks
	// record and prompt are as the latest step left them.
	record *epicstate.Record
	prompt string
}

// ErrTakenOver ends a run whose epic has another driver now, or none.
var ErrTakenOver = errors.New("the epic was taken over or unbound, so this run has stopped")

// New prepares a run of an epic.
func New(epic epicstate.Epic, options Options, screen *Screen) *Runner {
	return &Runner{Options: options, epic: epic, screen: screen, id: fmt.Sprintf("run-%d-%d", os.Getpid(), time.Now().Unix())}
}

// Run drives the epic to an ending, and returns its record. When ctx ends, every
// child is ended and the run pauses.
func (r *Runner) Run(ctx context.Context) (*epicstate.Record, error) {
	unlock, err := r.start(ctx)
	if unlock == nil {
		return r.record, err
	}
	defer unlock()
	for err == nil && r.record.State.Live() {
		switch wave := r.record.State.Wave(); {
		case r.prompt == "":
			err = r.feed(ctx, roles.Event{Kind: roles.Proceed}, epicstate.Spend{})
			if err == nil && r.prompt == "" && r.record.State.Live() {
				err = errors.New("internal error: the epic is running, and no turn is due")
			}
		case r.Jobs > 1 && wave != nil:
			err = r.playWave(ctx, wave)
		default:
			err = r.playTurn(ctx)
		}
	}
	if err == nil || errors.Is(err, ErrTakenOver) {
		return r.record, err
	}
	// Leave the truth behind: nothing drives the epic any more.
	ending := roles.Ending{Cause: roles.HostTrouble, Reason: "epicloop could not go on: " + err.Error(), WayOn: "put that right, then: epicloop run"}
	if ctx.Err() != nil {
		ending, err = roles.Ending{Cause: roles.Interrupted, Reason: "the run was interrupted", WayOn: "epicloop run"}, nil
	}
	haltErr := r.feed(context.WithoutCancel(ctx), roles.Event{Kind: roles.Halt, Ending: ending}, epicstate.Spend{})
	if err == nil {
		err = haltErr
	}
	return r.record, err
}

// Pause asks for a pause after the current task. It does not wait.
func (r *Runner) Pause() {
	if err := r.epic.Post(roles.Event{Kind: roles.PauseAct}); err != nil {
		r.screen.Println(err.Error())
	}
}

// Driver describes a run with these options to the step.
func (o Options) Driver(id string, plan *roles.Plan) epicstate.Driver {
	d := epicstate.Driver{ID: id, Headless: true, Host: o.Cast.Default.Host, Unasked: o.SkipPermissions}
	// Checks run an engineer's code, so they get no more room than it had.
	for _, task := range append([]roles.Task{{}}, plan.Tasks...) {
		if !o.SkipPermissions && o.Cast.agent(plan.Settings, roles.Engineer, task.Model).Host == roles.Codex {
			d.Sandboxed, d.Sandbox = true, gate.FindSandbox()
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
	resumed := ""
	err = r.step(ctx, false, func(s *loop.Step) error {
		resumed = resumption(&s.Record.State)
		plan := &roles.Plan{}
		if t, err := s.Epic.Tracker(); err == nil {
			plan = &t.Plan
		}
		if s.Record.State.Frozen() {
			plan.Settings = s.Record.State.Terms.Settings
		}
		return s.Start(r.epic, r.Driver(r.id, plan), r.Request)
	})
	if err != nil {
		unlock()
		return nil, err
	}
	if resumed != "" {
		r.screen.Println(resumed)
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

// resumption says where an open run stands, or "" if none is open.
func resumption(state *roles.State) string {
	switch {
	case !state.Open:
		return ""
	case state.Work != nil && state.Role != "":
		return fmt.Sprintf("Resuming at %s, with the %s's turn %d.", state.Work.Task, state.Role, state.Turn)
	case state.Role != "":
		return fmt.Sprintf("Resuming at the %s's turn %d.", state.Role, state.Turn)
	}
	return "Resuming where the run stopped."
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

// step runs do on the epic under its lock, and passes on what came of it.
func (r *Runner) step(ctx context.Context, asDriver bool, do func(*loop.Step) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, err := loop.Begin(ctx, r.epic)
	if err != nil {
		return err
	}
	defer s.Close()
	if asDriver && s.Record.Driver.ID != r.id {
		r.record = s.Record
		return ErrTakenOver
	}
	s.OnCheck = func(command string) { r.screen.Show("check", "check: "+command) }
	err = do(s)
	r.screen.Show("check", "")
	if err != nil {
		return err
	}
	out, err := s.Finish()
	r.record, r.prompt = s.Record, out.Prompt
	for _, notice := range out.Notices {
		r.screen.Println(notice)
	}
	if r.AfterStep != nil {
		r.AfterStep(r.epic, r.record, out)
	}
	return err
}

func (r *Runner) feed(ctx context.Context, event roles.Event, spend epicstate.Spend) error {
	return r.step(ctx, true, func(s *loop.Step) error { return s.Feed(event, spend) })
}
