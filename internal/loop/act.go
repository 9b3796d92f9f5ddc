package loop

import (
	"context"
	"errors"
	"fmt"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// Act carries out what a person asks for from outside the session. A pause or a
// note never waits for a step in progress; the others do, and call waiting first.
func Act(ctx context.Context, epic epicstate.Epic, event roles.Event, waiting func()) (Outcome, *epicstate.Record, error) {
	if err := epic.RequireGit(); err != nil {
		return Outcome{}, nil, err
	}
	record, err := epic.Load()
	if errors.Is(err, epicstate.ErrDamaged) && event.Kind == roles.UnbindAct && !event.Agent {
		return Outcome{Notices: []string{"The damaged state was set aside. The next start reads the tracker afresh."}}, &epicstate.Record{}, epic.SetAsideDamaged()
	}
	if err != nil {
		return Outcome{}, nil, err
	}
	// Ask first: in a sandbox the lock would fail before the machine could refuse.
	if event.Agent && record.State.Open {
		if _, decision := roles.Next(record.State, event); decision.Refusal != "" {
			return Outcome{}, nil, Refusal(decision.Refusal)
		}
	}
	out, after, err := act(ctx, epic, event, waiting)
	if forbidden(err) && event.Agent {
		err = fmt.Errorf("%w\nhint: the sandbox keeps this from being recorded; ask the user to type it as a prompt", err)
	}
	if after == nil {
		after = record
	}
	return out, after, err
}

func act(ctx context.Context, epic epicstate.Epic, event roles.Event, waiting func()) (Outcome, *epicstate.Record, error) {
	posted := event.Kind == roles.PauseAct || event.Kind == roles.NoteAct
	if posted {
		event.Text = secret.Redact(event.Text)
		if event.Agent && event.Kind == roles.NoteAct {
			event.Text = "(sent from an agent's shell, so it may not be the user's) " + event.Text
		}
		if err := epic.Post(event); err != nil {
			return Outcome{}, nil, err
		}
	}
	unlock, err := epic.TryLock(epicstate.StepLock)
	switch {
	case err != nil:
	case unlock == nil && posted:
		return Outcome{Notices: []string{fmt.Sprintf("A step is in progress, and takes the %s before it sends another prompt.", event.Kind)}}, nil, nil
	case unlock == nil:
		waiting()
		unlock, err = epic.Lock(ctx, epicstate.StepLock)
	}
	if err != nil {
		return Outcome{}, nil, err
	}
	s, err := beginLocked(ctx, epic, unlock)
	if err != nil {
		return Outcome{}, nil, err
	}
	defer s.Close()
	if !posted {
		if err := s.Act(event); err != nil {
			return Outcome{}, nil, err
		}
	}
	out, err := s.Finish()
	return out, s.Record, err
}

// Act feeds a person's act.
func (s *Step) Act(event roles.Event) error {
	if event.Kind == roles.ApproveAct {
		event.Options.Usual = gate.UsualCommand(s.Epic.Root)
	}
	driver, state := s.Record.Driver, s.Record.State
	// A runner that was killed has no turn in flight, whatever the record says.
	if state.Live() && state.Sent && driver.Headless && !s.Epic.Held(epicstate.RunnerLock) {
		s.Record.At = s.Record.SentAt
		s.Record.Driver.Wait.Reason = "the run was killed"
		halt := roles.Ending{Cause: roles.Interrupted, Reason: "the headless run was killed", WayOn: "epicloop run"}
		if err := s.Feed(roles.Event{Kind: roles.Halt, Ending: halt}, epicstate.Spend{}); err != nil {
			return err
		}
	}
	if err := s.Feed(event, epicstate.Spend{}); err != nil {
		return err
	}
	if event.Kind == roles.UnbindAct {
		if driver.ID == "" && !state.Open {
			s.notice("Nothing was bound to %s.", s.Epic.Slug)
		} else if !state.Open {
			s.notice("Unbound from %s.", s.Epic.Slug)
		}
		if !driver.Headless && driver.ID != "" {
			epicstate.Binding{Session: driver.ID, Repo: s.Epic.Repo}.Remove()
		}
	}
	return nil
}
