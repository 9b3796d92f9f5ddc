// Package runner drives an epic headless, with a fresh agent for each turn. It
// feeds the same step as the hook does, and needs no hook to be installed.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"epicloop/epicstate"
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
	// AfterStep is told what each step came to, once the epic's lock is free.
	// Calls never overlap.
	AfterStep func(*epicstate.Record, loop.Outcome)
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
	ended  bool // the screen has shown the ending
}

// ErrTakenOver ends a run whose epic has another driver now, or none.
var ErrTakenOver = errors.New("the epic was taken over or unbound, so this run has stopped")

// New prepares a run of an epic.
func New(epic epicstate.Epic, options Options, screen *Screen) *Runner {
	return &Runner{Options: options, epic: epic, screen: screen, id: fmt.Sprintf("run-%d-%d", os.Getpid(), time.Now().Unix())}
}

// Run drives the epic to an ending, and returns its record, which is nil if
// the run never began. When ctx ends, every child is ended and the run pauses.
func (r *Runner) Run(ctx context.Context) (*epicstate.Record, error) {
	unlock, err := r.start(ctx)
	if unlock == nil {
		return nil, err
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
	if err != nil && !errors.Is(err, ErrTakenOver) {
		err = r.halt(ctx, err)
	}
	if err == nil {
		r.tellEnding()
	}
	return r.record, err
}

func interrupted() roles.Ending {
	return roles.Ending{Cause: roles.Interrupted, Reason: "the run was interrupted", WayOn: "epicloop run"}
}

// halt records that nothing drives the epic any more. It returns the cause,
// unless that was only an interruption.
func (r *Runner) halt(ctx context.Context, cause error) error {
	ending := roles.Ending{Cause: roles.HostTrouble, Reason: "epicloop could not go on: " + cause.Error(), WayOn: "put that right, then: epicloop run"}
	if ctx.Err() != nil {
		ending, cause = interrupted(), nil
	}
	return cmp.Or(cause, r.feed(context.WithoutCancel(ctx), roles.Event{Kind: roles.Halt, Ending: ending}, epicstate.Spend{}))
}

// tellEnding adds what the step's own words leave out: an ending that another
// process made, and that no person's act sets a headless run going by itself.
func (r *Runner) tellEnding() {
	state := &r.record.State
	if !r.ended {
		r.screen.Println(fmt.Sprintf("%s: %s: %s.\nTo go on: %s", r.epic.Slug, state.Standing, state.Ending.Reason, state.Ending.WayOn))
	}
	if wayOn := state.Ending.WayOn; state.Open && strings.Contains(wayOn, "epicloop ") && !strings.Contains(wayOn, "epicloop run") {
		r.screen.Println("After that: epicloop run --slug " + r.epic.Slug + " (with the flags that you gave this time)")
	}
}

// Pause asks for a pause after the current task. It does not wait.
func (r *Runner) Pause() {
	if err := r.epic.Post(roles.Event{Kind: roles.PauseAct}); err != nil {
		r.screen.Println(err.Error())
	}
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
	r.record, r.prompt, r.ended = s.Record, out.Prompt, r.ended || out.Ended
	for _, notice := range out.Notices {
		r.screen.Println(notice)
	}
	if r.AfterStep != nil {
		r.AfterStep(r.record, out)
	}
	return err
}

func (r *Runner) feed(ctx context.Context, event roles.Event, spend epicstate.Spend) error {
	return r.step(ctx, true, func(s *loop.Step) error { return s.Feed(event, spend) })
}
