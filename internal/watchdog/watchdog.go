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
	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// A Dog holds the rules for waking. It keeps no state of its own, so any number
// may watch one epic.
type Dog struct {
	Text string // the prompt to queue
	// Most bounds the wakes in a row that end no turn.
	Most int
	// Backoff is the wait after this many wakes, or until a reset that is still to come.
	Backoff func(wakes int, reset time.Time) time.Duration
}

// Tend looks at an epic once. It files a new failure as the driver's Wait, and
// wakes the session if that wait is over. It returns what it did, or "".
func (d Dog) Tend(ctx context.Context, epic epicstate.Epic, now time.Time) (string, error) {
	record, err := epic.Load()
	if err != nil {
		return "", err
	}
	if _, due := pending(epic, record, now); !due {
		return "", nil
	}
	driver, news, err := d.settle(epic, now)
	if err != nil || driver == nil {
		return news, err
	}
	// The lock is free by now, for the hook of the woken session needs it.
	if err := d.wake(ctx, *driver); err != nil {
		return "", fmt.Errorf("the session could not be woken: %w\nhint: type \"continue\" into it", err)
	}
	return news, nil
}

// pending returns the failure that has left a running epic's session idle, and
// whether there is something to do about it now.
func pending(epic epicstate.Epic, record *epicstate.Record, now time.Time) (host.Failure, bool) {
	driver, h := record.Driver, host.Named(record.Driver.Host)
	if h.Wake == nil || driver.Headless || driver.ID == "" || !record.State.Live() || report.Pausing(epic, record) {
		return host.Failure{}, false
	}
	failure, failed := h.LastFailure(driver.Transcript)
	if !failed {
		return failure, false
	}
	if _, err := os.Stat(epic.Path(".runtime", claimName(driver, failure))); err == nil {
		return failure, false
	}
	wait := driver.Wait
	return failure, !filed(wait, failure) || !wait.Until.IsZero() && !now.Before(wait.Until)
}

func filed(wait epicstate.Wait, failure host.Failure) bool {
	return wait.Reason != "" && wait.Since.Equal(failure.At)
}

// claimName names the file whose creation is the right to answer a failure.
func claimName(driver epicstate.Driver, failure host.Failure) string {
	return "wakes/" + epicstate.Digest(fmt.Append(nil, driver.ID, failure.At.UnixNano()))
}

// settle does the part that needs the step's lock. It returns the driver if the
// caller is the one to wake it.
func (d Dog) settle(epic epicstate.Epic, now time.Time) (wake *epicstate.Driver, news string, err error) {
	unlock, err := epic.TryLock(epicstate.StepLock)
	if unlock == nil {
		return nil, "", err
	}
	defer unlock()
	record, err := epic.Load()
	if err != nil {
		return nil, "", err
	}
	failure, due := pending(epic, record, now)
	if !due || epic.Unfinished(record) != nil {
		return nil, "", nil
	}
	driver := &record.Driver
	if !filed(driver.Wait, failure) {
		driver.Wait = d.wait(driver.Wakes, failure, now)
	}
	switch until := driver.Wait.Until; {
	case until.IsZero():
		return nil, driver.Wait.Reason + `; type "continue" into the session once that is put right`, epic.Save(record)
	case now.Before(until):
		return nil, fmt.Sprintf("%s; the session will be woken at %s", driver.Wait.Reason, display.Time(until, now)), epic.Save(record)
	}
	if claimed, err := claim(epic, claimName(*driver, failure)); !claimed {
		return nil, "", err
	}
	driver.Wakes++
	driver.Wait.Reason, driver.Wait.Until = "the session has not answered since an API error", time.Time{}
	return driver, fmt.Sprintf("woke the session (try %d of %d)", driver.Wakes, d.Most), epic.Save(record)
}

// wait has no Until if waking would not help.
func (d Dog) wait(wakes int, failure host.Failure, now time.Time) epicstate.Wait {
	wait := epicstate.Wait{Reason: fmt.Sprintf("an API error (%s)", failure.Kind), Since: failure.At}
	switch {
	case failure.Kind != roles.Overload && failure.Kind != roles.UsageLimit:
		wait.Reason = fmt.Sprintf("an API error that waiting does not cure (%s)", failure.Kind)
	case wakes >= d.Most:
		wait.Reason = fmt.Sprintf("the API failed %d times in a row", wakes+1)
	case failure.ResetAt.After(now):
		wait.Until = now.Add(d.Backoff(wakes, failure.ResetAt)).UTC()
	default:
		wait.Until = failure.At.Add(d.Backoff(wakes, time.Time{})).UTC()
	}
	return wait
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
