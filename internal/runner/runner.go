// Package runner drives an epic headless, with a new process for each turn. It
// feeds the same loop as the hook does, and needs no hook to be installed.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// Options say how a run is carried out. None of them is a term of the run.
type Options struct {
	epicstate.Request
	Agents Agents

	AllowTools      []string
	SkipPermissions bool
	// Timeout and Idle bound one turn. Zero leaves that to the epic's limits.
	Timeout, Idle time.Duration

	// Root is the person's own work tree, whose settings say how agents are confined.
	Root string
	// Flags spells these options out for the command that goes on with the run.
	Flags string
	// NewWorktree is true if the run has a worktree of its own to set up.
	NewWorktree bool
	// AfterSteps is told what the latest steps came to. Calls never overlap.
	AfterSteps func(*epicstate.Record, loop.Outcome)
}

// A Runner is one headless run.
type Runner struct {
	Options
	epic   epicstate.Epic
	loop   *loop.Loop
	id     string
	screen *Screen
	ended  bool // the screen has shown the ending
	// confined is set once a turn has shown a sandbox that no check can be run in.
	confined atomic.Bool
}

// ErrTakenOver ends a run whose epic has another driver now, or none.
var ErrTakenOver = errors.New("the epic was taken over or unbound, so this run has stopped")

// New prepares a run of an epic.
func New(epic epicstate.Epic, options Options, screen *Screen) *Runner {
	r := &Runner{Options: options, epic: epic, loop: loop.New(epic), screen: screen, id: fmt.Sprintf("run-%d-%d", os.Getpid(), time.Now().Unix())}
	r.loop.Driver = func(record *epicstate.Record) error {
		if record.Driver.ID != r.id {
			return ErrTakenOver
		}
		record.Driver.Confined = record.Driver.Confined || r.confined.Load()
		return nil
	}
	r.loop.Allowed = r.allowed
	r.loop.OnCheck = func(task, command string) { screen.Show(jobRow(task), strings.TrimSpace(task+" check: "+command)) }
	return r
}

// Run drives the epic to an ending, and returns its record, which is nil if
// the run never began. When ctx ends, every child is ended and the run pauses.
func (r *Runner) Run(ctx context.Context) (*epicstate.Record, error) {
	unlock, err := r.start(ctx)
	if unlock == nil {
		return nil, err
	}
	defer unlock()
	defer r.loop.Close()
	if err == nil {
		err = r.drive(ctx)
	}
	if err != nil && !errors.Is(err, ErrTakenOver) {
		err = r.halt(ctx, err)
	}
	if err == nil && !r.loop.Record().State.Open {
		err = r.loop.Release(context.WithoutCancel(ctx))
	}
	if r.report(r.tell()); err == nil {
		r.tellEnding()
	}
	return r.loop.Record(), err
}

// halt records that nothing drives the epic any more. It returns the cause,
// unless that was only an interruption.
func (r *Runner) halt(ctx context.Context, cause error) error {
	halt := roles.Halt{Cause: roles.HostTrouble, Reason: "epicloop could not go on: " + cause.Error(), Remedy: "put that right"}
	if ctx.Err() != nil {
		halt, cause = roles.Halt{Cause: roles.Interrupted, Reason: "the run was interrupted"}, nil
	}
	return cmp.Or(cause, r.loop.Halt(context.WithoutCancel(ctx), halt))
}

// tell prints what the steps since the last call have to say, and returns their outcome.
func (r *Runner) tell() loop.Outcome {
	out := r.loop.Take()
	r.ended = r.ended || out.Ended
	for _, notice := range out.Notices {
		r.screen.Println(notice)
	}
	return out
}

func (r *Runner) report(out loop.Outcome) {
	if record := r.loop.Record(); r.AfterSteps != nil && (record.Driver.ID == r.id || record.Driver.ID == "") {
		r.AfterSteps(record, out)
	}
}

// tellEnding adds what the steps' own words leave out: an ending that another
// process made, and that no person's act sets a headless run going by itself.
func (r *Runner) tellEnding() {
	state, complete := &r.loop.Record().State, r.epic.Completer(r.loop.Record())
	if !r.ended {
		r.screen.Println(fmt.Sprintf("%s: %s: %s.\nTo go on: %s", r.epic.Slug, state.Status, state.Ending.Reason, complete(state.Ending.NextStep)))
	}
	if state.NeedsRunAfter() {
		r.screen.Println(complete("After that: epicloop run --slug " + r.epic.Slug))
	}
}

// Pause asks for a pause after the tasks in hand. It does not wait.
func (r *Runner) Pause() {
	if err := r.epic.Post(roles.Event{Act: &roles.Act{Kind: roles.PauseAct}}); err != nil {
		r.screen.Println(err.Error())
	}
}
