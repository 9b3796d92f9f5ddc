package loop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// Act carries out what a person asks for from outside the session.
func Act(ctx context.Context, epic epicstate.Epic, act roles.Act) (Outcome, *epicstate.Record, error) {
	if err := epic.RequireGit(); err != nil {
		return Outcome{}, nil, err
	}
	record, err := epic.Load()
	if errors.Is(err, epicstate.ErrDamaged) && act.Kind == roles.UnbindAct && !act.Agent {
		return Outcome{Notices: []string{"The damaged state was set aside. The next start reads the tracker afresh, and reopens what that run had not finished."}}, &epicstate.Record{}, epic.SetAsideDamaged()
	}
	if err != nil {
		return Outcome{}, nil, err
	}
	if act.Kind == roles.ReopenAct {
		if branch := epic.Away(record); branch != "" {
			return Outcome{}, nil, Refusal(fmt.Sprintf("the work of %s is on the branch %s\nhint: run \"git switch %[2]s\" first", epic.Slug, branch))
		}
	}
	// Ask first: in a sandbox the lock would fail before the machine could refuse.
	if act.Agent && record.State.Open {
		if _, decision := roles.Next(record.State, roles.Event{Act: &act}); decision.Refusal != "" {
			return Outcome{}, nil, Refusal(epic.Completer(record)(decision.Refusal))
		}
	}
	l := New(epic)
	defer l.Close()
	if err := l.Act(ctx, act); forbidden(err) && act.Agent {
		return Outcome{}, nil, fmt.Errorf("%w\nhint: the sandbox keeps this from being recorded; ask the user to type it as a prompt", err)
	} else if err != nil {
		return Outcome{}, nil, err
	}
	out := l.Take()
	if out.Unmet != "" {
		err = Refusal(out.Unmet)
	}
	return out, l.Record(), err
}

// Act records a person's act. If that leaves errands, such as shelving a task that
// they have skipped, and no driver is at work, it runs those.
func (l *Loop) Act(ctx context.Context, act roles.Act) error {
	epic := l.Epic()
	if act.Text = epic.Portable(secret.Redact(act.Text)); act.Agent && act.Kind == roles.NoteAct {
		act.Text = "(sent from an agent's shell, so it may not be the user's) " + act.Text
	}
	var before epicstate.Record
	err := l.Step(ctx, func(s *Step) error {
		before, act.JobsIdle = *s.Record, l.unlockJobs != nil || s.jobsIdle()
		if act.Kind == roles.ApproveAct {
			act.Options.Usual = gate.UsualCommand(s.Epic.Root)
		}
		// A runner that was killed has no turn in flight, whatever the record says.
		if before.State.Live() && before.State.SentTurn() != nil && before.Driver.Headless && !epic.Held(epicstate.RunnerLock) {
			if err := s.Feed(roles.Event{Halt: &roles.Halt{Cause: roles.Interrupted, Reason: "the headless run was killed"}}); err != nil {
				return err
			}
		}
		return s.Feed(roles.Event{Act: &act})
	})
	if err != nil {
		return err
	}
	if err := l.runErrands(ctx, act); err != nil || act.Kind != roles.UnbindAct {
		return err
	}
	switch driver := before.Driver; {
	case l.Record().State.Open:
		l.tell("The run closes as soon as the work in progress has been stopped and shelved.")
		return nil
	case !before.State.Open && driver.ID == "":
		l.tell("Nothing was bound to %s.", epic.Slug)
		return nil
	case !before.State.Open:
		l.tell("Unbound from %s.", epic.Slug)
	}
	if driver := before.Driver; !driver.Headless {
		epicstate.Binding{Session: driver.ID, Repo: l.Epic().Repo}.Remove()
	}
	return l.Release(ctx)
}

func (l *Loop) runErrands(ctx context.Context, act roles.Act) error {
	if len(l.Record().State.Errands()) == 0 || act.Agent {
		return nil
	}
	// A headless run ends its agents within a moment, and then runs them itself.
	for wait := time.Now().Add(10 * time.Second); act.Kind == roles.UnbindAct && l.Epic().Held(epicstate.RunnerLock) && time.Now().Before(wait); {
		time.Sleep(50 * time.Millisecond)
	}
	if ok, err := l.tryDrive(ctx); !ok || err != nil {
		return err
	}
	l.onErrand = true
	defer func() { l.onErrand = false }()
	return l.runEach(ctx, (*roles.State).Errands)
}
