// Package loop is the one step that the hook and the headless runner share:
//
//	load → gather facts → roles.Next → apply effects → save → next prompt
//
// It holds no rules of its own about tasks or endings; those are in roles.
package loop

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/ahead"
	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// A Step is an epic held under its lock. Feed it events, then Finish it.
type Step struct {
	Epic epicstate.Epic
	// Record is the epic's stored state. A driver may change its Driver and At
	// before it feeds an event.
	Record *epicstate.Record
	// OnCheck, if set, is told of each check as it starts.
	OnCheck func(command string)

	ctx    context.Context
	unlock func()
	out    Outcome
	send   bool
	// stuck is why a step that was cut off could not be completed. Until it is,
	// no event but a person's unbind is taken.
	stuck error
	// recovered is true if this step completed one that was cut off.
	recovered bool
	// caveats are what a person should doubt about the run that has ended.
	caveats []string

	parse
	// parsing, if set, is a parse that began while the record was loaded.
	parsing func() (parse, error)
	// offTree is true if the work tree is not the run's to change: git fails, or
	// another branch is checked out.
	offTree bool
	index   *git.Index
	changes comparisons
	diff    gate.Diff
	// refreshing is the user's index being refreshed after a commit, while the
	// step goes on. Wait for it before that index is written again.
	refreshing sync.WaitGroup
}

// An Outcome is what a driver must pass on after a step.
type Outcome struct {
	Prompt  string // for the agent; empty if it is not to go on
	Again   bool   // the prompt repeats a turn
	Notices []string
	Ended   bool
	Events  []epicstate.Event
}

// A Refusal is an act that was not allowed. Nothing was changed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Begin waits for the epic's lock, loads its record, and completes a step that
// a crash left unfinished. The caller must Close the step.
func Begin(ctx context.Context, epic epicstate.Epic) (*Step, error) {
	if err := epic.RequireGit(); err != nil {
		return nil, err
	}
	unlock, err := epic.Lock(ctx, epicstate.StepLock)
	if err != nil {
		return nil, err
	}
	return beginLocked(ctx, epic, unlock)
}

func beginLocked(ctx context.Context, epic epicstate.Epic, unlock func()) (*Step, error) {
	s := &Step{Epic: epic, ctx: ctx, unlock: unlock}
	s.parsing = ahead.Start(func() (parse, error) { return parse{}.renewed(epic) })
	err := s.load()
	if err == nil {
		limit := s.Record.State.Terms.Settings.WithDefaults(0).Limits.CheckMinutes
		err = s.Epic.AwaitOrphans(ctx, Minutes(limit))
	}
	if err == nil {
		s.Epic.Sweep()
		if s.stuck = s.recover(); s.stuck != nil {
			err = errors.Join(ctx.Err(), s.load())
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	if s.stuck != nil && !errors.Is(s.stuck, epicstate.ErrDamaged) {
		s.stuck = fmt.Errorf("a step was cut off, and could not be completed: %w\nhint: if that cannot be put right, %s", s.stuck, s.Epic.StartOver())
	}
	return s, nil
}

func (s *Step) load() (err error) {
	if s.Record, err = s.Epic.Load(); err == nil && s.Record.State.Open {
		s.Epic = s.Epic.Follow(s.Record)
	}
	return err
}

// Close lets go of the lock. It may be called again.
func (s *Step) Close() {
	s.refreshing.Wait()
	s.dropIndex()
	if s.unlock != nil {
		s.unlock()
		s.unlock = nil
	}
}

// Save stores the record after a change that concerns only the driver.
func (s *Step) Save() error { return s.Epic.Save(s.Record) }

// Feed gives the machine an event and carries out what it decides. What waits
// in the inbox goes first. Spend is the agent's side of a turn, if there was one.
func (s *Step) Feed(event roles.Event, spend epicstate.Spend) error {
	if s.stuck != nil && event.Kind == roles.UnbindAct && !event.Agent {
		return s.abandon()
	}
	if err := s.readInbox(false); err != nil {
		return err
	}
	event.Text = s.Epic.Portable(secret.Redact(event.Text))
	if event.Kind == roles.Drafted || event.Kind == roles.Stop && s.Record.State.Role == roles.Engineer {
		event.Text = prose.ClipMiddle(event.Text, reportBytes)
	}
	if spend.Usage != nil {
		event.Used.Tokens = spend.Usage.Total()
	}
	if spend.CostUSD != nil {
		event.Used.USD = *spend.CostUSD
	}
	err := s.feed(event, spend)
	var trouble *git.Error
	if !errors.As(err, &trouble) || !s.Record.State.Live() || s.midStep() {
		return err
	}
	return s.feed(roles.Event{Kind: roles.Halt, Used: event.Used, Ending: roles.Ending{
		Cause: roles.GitTrouble, Reason: secret.Redact(trouble.Error()), WayOn: "put that right, then: epicloop resume",
	}}, epicstate.Spend{})
}

// reportBytes bounds what is kept of an engineer's report.
const reportBytes = 16 << 10

// feed decides and applies, until the machine has nothing more to be told.
func (s *Step) feed(event roles.Event, spend epicstate.Spend) error {
	if r := s.Record; r.State.Live() && r.State.Sent && r.Driver.Wait.Reason == "" && event.Kind != roles.Start {
		event.Used.Seconds = max(time.Since(r.At).Seconds(), 0)
	}
	for event.Kind != "" {
		before := s.Record.Checkout
		state, decision, err := s.decide(&event)
		if err != nil {
			s.Record.Checkout = before
			return err
		}
		journal := &epicstate.Journal{
			Seq: s.Record.Seq, At: time.Now().UTC(), Event: event, Spend: spend,
			Driver: s.Record.Driver, Checkout: s.Record.Checkout, Letter: s.Record.Letter, OffTree: s.offTree,
		}
		if event, err = s.apply(journal, state, decision, false); err != nil {
			return err
		}
		if event.Kind != roles.Refused {
			spend = epicstate.Spend{}
		}
	}
	return nil
}

// decide fills the event with facts until the machine needs no more.
func (s *Step) decide(event *roles.Event) (roles.State, roles.Decision, error) {
	s.refreshing.Wait()
	before := s.Record.Checkout
	if err := s.observe(event); err != nil {
		return roles.State{}, roles.Decision{}, err
	}
	if state := &s.Record.State; s.offTree {
		s.Record.Checkout = before // half a look would hide changes from the next
		if state.Live() && state.Sent && state.Role == roles.Engineer {
			s.Record.Checkout.Unseen = time.Now().UTC()
		}
	}
	for {
		state, decision := roles.Next(s.Record.State, *event)
		switch {
		case decision.Refusal != "":
			return state, decision, Refusal(decision.Refusal)
		case decision.Need == nil:
			return state, decision, nil
		}
		began := time.Now()
		if err := s.gather(event, decision.Need); err != nil {
			return state, decision, err
		}
		event.Used.Seconds += time.Since(began).Seconds()
		// A person may have edited the tracker while a check ran.
		if err := s.readTracker(event); err != nil {
			return state, decision, err
		}
	}
}

// readInbox feeds the events that others left while the lock was held.
func (s *Step) readInbox(unsent bool) error {
	if s.stuck != nil {
		return s.stuck
	}
	for _, letter := range s.Epic.Inbox() {
		if last := s.Record.Letter; last != letter.Name() {
			letter.Event.Unsent, s.Record.Letter = unsent, letter.Name()
			if err := s.feed(letter.Event, epicstate.Spend{}); errors.As(err, new(Refusal)) {
				s.notice("%v", err)
			} else if err != nil {
				s.Record.Letter = last
				return err
			}
		}
		if err := letter.Discard(); err != nil {
			return err
		}
	}
	return nil
}

// Finish returns the next prompt, and what to tell the user, and closes the
// step. A pause that came in while the step ran still stops that prompt.
func (s *Step) Finish() (Outcome, error) {
	defer s.Close()
	if err := s.readInbox(s.send); err != nil {
		return s.out, err
	}
	state := &s.Record.State
	if s.send && state.Sent {
		prompt, err := s.Prompt()
		if err != nil {
			halt := roles.Ending{Cause: roles.HostTrouble, Reason: "the prompt could not be made: " + err.Error(), WayOn: "put that right, then: epicloop resume"}
			if !state.Live() {
				return s.out, err
			}
			if err := s.feed(roles.Event{Kind: roles.Halt, Ending: halt}, epicstate.Spend{}); err != nil {
				return s.out, err
			}
		}
		s.out.Prompt = prompt
	}
	if s.out.Ended = s.out.Ended && s.Record.State.Standing != roles.Running; s.out.Ended {
		s.out.Notices = append(s.out.Notices, s.endingNotice())
		if s.recovered && !s.Record.State.Open {
			s.Record.Driver.ID = "" // it stayed only to hear this
			return s.out, s.Save()
		}
	}
	s.notify()
	return s.out, nil
}

func (s *Step) notice(format string, args ...any) {
	s.out.Notices = append(s.out.Notices, fmt.Sprintf(format, args...))
}
