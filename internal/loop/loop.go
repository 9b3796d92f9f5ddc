// Package loop carries out what package roles decides, for the hook and the
// headless runner alike. It does two things by turns:
//
//	a step:  lock → load → roles.Next(event) → save → write the epic's records → unlock
//	work:    a job, or an agent's turn, with no lock on the state; its result is the next event
//
// Steps are short, and any process may take one. Only the driver does work, under a
// second lock that dies with it. A job is in the saved state before it starts, so
// after a crash it is run again; see land.go for why that never commits twice.
package loop

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// A Loop is one process's hold on an epic. Its methods may be called from several
// goroutines, as long as no two work in the same workspace.
type Loop struct {
	// Driver is set if the process speaks for the epic's driver. It is called at
	// the start of each step, and may update the record or refuse the step.
	Driver func(*epicstate.Record) error
	// NoPrompt, if set, is why the host can take no further prompt.
	NoPrompt string
	// OnCheck, if set, is told of each check as it starts. Task may be empty.
	OnCheck func(task, command string)
	// Allowed, if set, says in a sentence what the agent of a headless turn may do.
	Allowed func(*roles.State, *roles.Turn, roles.Task) string

	mu      sync.Mutex // covers all that follows, and is held throughout a step
	latest  facts
	out     Outcome
	caveats []string // what a person should doubt about the run that has ended
	// unlockJobs is set while the process has the right to do work.
	unlockJobs func()
	// onErrand is true while it works only for a person's command, and can send no prompt.
	onErrand bool
	spaces   map[string]*workspace.Workspace
}

// facts are an epic as one step left it. Nothing changes a record after its step.
type facts struct {
	Epic   epicstate.Epic
	Record *epicstate.Record
	parse
	// lastDiff, if set, spares the techlead's prompt from reading again what the scan has.
	lastDiff *atomic.Pointer[gate.Diff]
}

// An Outcome is what a driver must pass on after some steps.
type Outcome struct {
	// Prompt is for a live session's agent, and empty if it is not to go on.
	Prompt  string
	Again   bool // the prompt repeats a turn
	Notices []string
	Ended   bool
	Events  []epicstate.Event
	// Unmet says why a person's act could not be carried out.
	Unmet string

	send bool
}

// A Refusal is an act that was not allowed. Nothing was changed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// New returns a loop on an epic. The caller must Close it.
func New(epic epicstate.Epic) *Loop {
	return &Loop{latest: facts{Epic: epic, lastDiff: new(atomic.Pointer[gate.Diff])}, spaces: map[string]*workspace.Workspace{}}
}

// Close gives up the right to do work. It may be called again.
func (l *Loop) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unlockJobs != nil {
		l.unlockJobs()
		l.unlockJobs = nil
		clear(l.spaces) // another process may change them from now on
	}
}

func (l *Loop) facts() facts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}

// Epic returns the epic, in the worktree where its run is.
func (l *Loop) Epic() epicstate.Epic { return l.facts().Epic }

// Record returns the record as the latest step left it, or nil before the first.
func (l *Loop) Record() *epicstate.Record { return l.facts().Record }

// Drive waits for the right to do work, and loads the record, unless the process
// has that right already.
func (l *Loop) Drive(ctx context.Context) error {
	if l.unlockJobs != nil {
		return nil
	}
	epic := l.Epic()
	if err := epic.RequireGit(); err != nil {
		return err
	}
	unlock, err := epic.Lock(ctx, epicstate.JobsLock)
	if err != nil {
		return err
	}
	return l.drive(ctx, unlock)
}

// tryDrive is Drive, unless another process is at work. It reports whether this
// one has the right.
func (l *Loop) tryDrive(ctx context.Context) (bool, error) {
	if l.unlockJobs != nil {
		return true, nil
	}
	unlock, err := l.Epic().TryLock(epicstate.JobsLock)
	if unlock == nil {
		return false, err
	}
	return true, l.drive(ctx, unlock)
}

func (l *Loop) drive(ctx context.Context, unlock func()) error {
	l.mu.Lock()
	l.unlockJobs = unlock
	err := l.latest.load()
	f := l.latest
	l.mu.Unlock()
	if err != nil {
		return err
	}
	// A commit hook that a killed driver started may still be running.
	return f.Epic.AwaitOrphans(ctx, Minutes(f.Record.State.Terms.Settings.WithDefaults(0).Limits.CheckMinutes))
}

func (f *facts) load() error {
	record, err := f.Epic.Load()
	if err != nil {
		return err
	}
	if f.Record = record; record.State.Open {
		f.Epic = f.Epic.Follow(record)
	}
	return nil
}

// RunJobs runs the due jobs one after another, until none is left.
func (l *Loop) RunJobs(ctx context.Context) error { return l.runEach(ctx, (*roles.State).DueJobs) }

// runEach runs no job twice: one that has failed stays pending.
func (l *Loop) runEach(ctx context.Context, list func(*roles.State) []roles.Job) error {
	for tried := map[int]bool{}; ; {
		jobs := only(list(&l.Record().State), func(job roles.Job) bool { return !tried[job.ID] })
		if len(jobs) == 0 {
			return nil
		}
		tried[jobs[0].ID] = true
		if err := l.Run(ctx, jobs[0]); err != nil {
			return err
		}
	}
}

// Take returns what the steps since the last call have come to, and sends the
// user's notifications.
func (l *Loop) Take() Outcome {
	l.mu.Lock()
	defer l.mu.Unlock()
	record := l.latest.Record
	if l.out.Ended = l.out.Ended && record.State.Status != roles.Running; l.out.Ended {
		l.out.Notices = append(l.out.Notices, l.endingNotice())
	}
	l.notify()
	out := l.out
	l.out = Outcome{}
	return out
}

// Finish is Take for a live session or a person's command. The outcome has the
// prompt that the steps have sent, if any. It closes the loop.
func (l *Loop) Finish(ctx context.Context) (Outcome, error) {
	defer l.Close()
	var prompt string
	var err error
	if state := &l.Record().State; l.out.send && (state.SentTurn() != nil || state.Mode == roles.PlanningMode) {
		prompt, err = l.sessionPrompt(ctx)
	}
	if record := l.Record(); err == nil && l.Driver != nil && record.Driver.ID != "" && !record.State.Open && record.State.Mode != roles.PlanningMode {
		err = l.Release(ctx)
	}
	out := l.Take()
	out.Prompt = prompt
	return out, err
}

// Release frees the driver of a run that is over. Until then the driver stays, so
// that it hears of the ending even if a crash came first.
func (l *Loop) Release(ctx context.Context) error {
	return l.Step(ctx, func(s *Step) error {
		if s.Record.State.Open {
			return nil
		}
		driver := &s.Record.Driver
		if s.Record.State.Status == roles.Success && !driver.Headless {
			s.loop.out.Ended, driver.LastID = true, driver.ID
		}
		driver.ID = ""
		return s.Save()
	})
}

func (l *Loop) sessionPrompt(ctx context.Context) (string, error) {
	state := &l.Record().State
	if state.Mode == roles.PlanningMode {
		return l.facts().plannerPrompt()
	}
	opened, err := l.OpenTurn(ctx, state.SentTurn().Number)
	return opened.Prompt, err
}

// Halt pauses the run for an error that the driver has met.
func (l *Loop) Halt(ctx context.Context, halt roles.Halt) error {
	return l.Feed(ctx, roles.Event{Halt: &halt})
}

// Feed takes one step with an event.
func (l *Loop) Feed(ctx context.Context, event roles.Event) error {
	return l.Step(ctx, func(s *Step) error { return s.Feed(event) })
}

// tell adds a notice. The caller must not be in a step.
func (l *Loop) tell(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.out.Notices = append(l.out.Notices, fmt.Sprintf(format, args...))
}

// IsRefusal reports whether an error is a Refusal.
func IsRefusal(err error) bool { return errors.As(err, new(Refusal)) }
