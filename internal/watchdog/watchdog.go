// Package watchdog wakes a live session that an API error has left idle. It is
// for a host, such as Codex, that tells no hook of the error and never tries again.
package watchdog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/internal/report/display"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// A Dog wakes sessions. When to wait and when to give up is the machine's decision.
// It keeps no state of its own, so any number may watch one epic.
type Dog struct {
	Text string // the prompt to queue
}

// Tend looks at an epic once. It reports a new failure to the machine, and wakes
// the session if the wait is over. It returns what it did, or "".
func (d Dog) Tend(ctx context.Context, epic epicstate.Epic, now time.Time) (news string, err error) {
	record, err := epic.Load()
	if err != nil {
		return "", err
	}
	failure, failed := pending(epic, record)
	if !failed {
		return "", nil
	}
	// The step that files a failure also reads the inbox, where a pause may wait.
	if !record.State.Driver.Outage.Since.Equal(failure.At) || len(epic.Inbox()) > 0 {
		if record, err = file(ctx, epic); err != nil {
			return "", err
		}
		if state := &record.State; !state.Live() {
			return state.Ending.Reason + "; to go on: " + state.Ending.NextStep, nil
		}
		outage := record.State.Driver.Outage
		news = fmt.Sprintf("%s; the session will be woken at %s", outage.Reason, display.Time(outage.Until, now))
	}
	outage := record.State.Driver.Outage
	if now.Before(outage.Until) || !outage.Since.Equal(failure.At) {
		return news, nil
	}
	if claimed, err := claim(epic, claimName(record.Driver, failure)); !claimed {
		return "", err
	}
	if err := d.wake(ctx, record.Driver); err != nil {
		return "", fmt.Errorf("the session could not be woken: %w\nhint: type \"continue\" into it", err)
	}
	return fmt.Sprintf("woke the session (try %d)", outage.Tries), nil
}

// pending returns the failure that has left a running epic's session idle, unless
// the session has been woken from it.
func pending(epic epicstate.Epic, record *epicstate.Record) (host.Failure, bool) {
	driver, h := record.Driver, host.Named(record.Driver.Host)
	if h.Wake == nil || driver.Headless || driver.ID == "" || !record.State.Live() {
		return host.Failure{}, false
	}
	failure, failed := h.LastFailure(driver.Transcript)
	if !failed {
		return failure, false
	}
	_, err := os.Stat(epic.Path(".runtime", claimName(driver, failure)))
	return failure, err != nil
}

// file tells the machine of the pending failure, unless another watcher has.
func file(ctx context.Context, epic epicstate.Epic) (*epicstate.Record, error) {
	l := loop.New(epic)
	err := l.Step(ctx, func(s *loop.Step) error {
		failure, failed := pending(epic, s.Record)
		if !failed || s.Record.State.Driver.Outage.Since.Equal(failure.At) {
			return nil
		}
		e := &roles.APIError{Kind: failure.Kind, Host: host.Named(s.Record.Driver.Host).Title, Detail: secret.Redact(failure.Detail), Since: failure.At, ResetAt: failure.ResetAt}
		if t := s.Record.State.SentTurn(); t != nil {
			e.Turn = t.Number
		}
		return s.Feed(roles.Event{APIError: e})
	})
	if err != nil {
		return nil, err
	}
	l.Take() // which notifies the user of a pause
	return l.Record(), nil
}

// claimName names the file whose creation is the right to answer a failure.
func claimName(driver epicstate.Driver, failure host.Failure) string {
	return "wakes/" + epicstate.Digest(fmt.Append(nil, driver.ID, failure.At.UnixNano()))
}

func claim(epic epicstate.Epic, name string) (bool, error) {
	path, err := epic.Runtime(name)
	if err != nil {
		return false, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}

func (d Dog) wake(ctx context.Context, driver epicstate.Driver) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// The program that confines the checks is the one that runs the session.
	session := host.Session{ID: driver.ID, Transcript: driver.Transcript, Program: driver.Sandbox}
	if out, err := host.Named(driver.Host).Wake(ctx, session, d.Text); err != nil {
		return fmt.Errorf("%w: %s", err, display.Fit(string(out), 300))
	}
	return nil
}
