package hook

import (
	"context"
	"fmt"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// notDriver says, if there is anything to say, why a session with a binding no
// longer drives its epic.
type notDriver string

func (n notDriver) Error() string { return string(n) }

// begin opens the loop for the epic's driver, after carrying out a bind that was
// requested from inside a sandbox. Work is true if the call may run jobs.
//
// It returns the record with c.driver filled in from it. Each step stores c.driver
// as it is by then.
func (c *call) begin(ctx context.Context, work bool) (record *epicstate.Record, err error) {
	epic, request := c.binding.Epic(), c.binding.Request
	if request == nil { // a former driver must not wait for the new one's checks
		if record, err = c.peek(); err != nil {
			return nil, err
		}
	}
	c.loop = loop.New(epic)
	if request != nil {
		request.Options.Unsandboxed = false // the agent wrote this file, and that takes a person
		if !work {
			request.Found = nil // the turn was cut off, and a person may have been at work since
		}
		if err := c.loop.Start(ctx, epic, epicstate.Driver{ID: c.Session, Sandboxed: c.host.Sandbox != nil}, *request); err != nil {
			c.binding.RemoveRequest()
			return nil, notDriver(fmt.Sprintf("%s was not bound: %v", epic.Slug, err))
		}
		c.binding.Request, record = nil, c.loop.Record()
		if err := c.binding.Save(); err != nil {
			return nil, err
		}
	}
	if work { // only now, since a headless run keeps that right until it has been taken over
		if err := c.loop.Drive(ctx); err != nil {
			return nil, err
		}
		record = c.loop.Record()
	}
	c.driver = record.Driver
	c.driver.Host, c.driver.Fired, c.driver.Transcript = c.host.Name, time.Now().UTC(), c.Transcript
	c.driver.Confined = c.driver.Confined || request != nil && c.host.Sandbox == nil
	if c.Name == "Stop" || c.Name == "UserPromptSubmit" {
		c.readPermissions(&c.driver)
	}
	seen := record.Driver
	c.loop.Driver = func(record *epicstate.Record) error {
		if err := c.checkDriver(record); err != nil {
			return err
		}
		// Another of the session's hooks may have fired since, as for a prompt typed during a check.
		if d := &record.Driver; d.Fired.Equal(seen.Fired) || d.Fired.Equal(c.driver.Fired) {
			c.driver.Told = d.Told
			*d = c.driver
		}
		return nil
	}
	return record, c.checkDriver(record)
}

// peek loads the record for its driver without the lock.
func (c *call) peek() (*epicstate.Record, error) {
	record, err := c.binding.Epic().Load()
	if err != nil {
		return nil, err
	}
	if c.binding.Request != nil {
		return nil, notDriver("")
	}
	return record, c.checkDriver(record)
}

// checkDriver tells a session once that its epic was taken over, and unbinds it.
func (c *call) checkDriver(record *epicstate.Record) error {
	driver, slug := record.Driver, c.binding.Slug
	if driver.ID == c.Session {
		return nil
	}
	c.binding.Remove()
	successor := "session " + driver.ID
	switch {
	case record.Seq == 0:
		return notDriver(fmt.Sprintf("the state of %s is gone. To start again from its tracker, type: epicloop start %[1]s", slug))
	case driver.ID == "":
		return notDriver("")
	case driver.Headless:
		successor = "a headless run"
	}
	return notDriver(fmt.Sprintf("%s was taken over by %s. This session is no longer bound.", slug, successor))
}

// readPermissions finds out how much the session's agent may do. If the host has
// a sandbox and does not say, it counts as on.
func (c *call) readPermissions(d *epicstate.Driver) {
	d.Unasked, d.Asks = c.Permission == "bypassPermissions", slices.Contains(c.host.Hooks.AskingModes, c.Permission)
	confinement, err := c.host.Confinement(host.Session{ID: c.Session, Transcript: c.Transcript, Dir: c.Dir, Read: d.SandboxRead})
	sandbox := c.host.Sandbox
	if sandbox == nil {
		d.Sandboxed, d.Confined, d.SandboxRead = false, d.Confined || confinement.On, confinement.Read
		return
	}
	d.Sandbox = sandbox.Find()
	if err == nil {
		d.Sandboxed, d.Profile, d.Unasked = confinement.On, confinement.Profile, d.Unasked && !confinement.On
		return
	}
	d.Sandboxed, d.Unasked = true, false
}

// interrupt pauses the run when the user presses Esc. The halt is posted first,
// since the host may not leave the hook time to do more.
func (c *call) interrupt(ctx context.Context) (reply, error) {
	record, err := c.peek()
	if err != nil || !record.State.Live() {
		return reply{}, err
	}
	if err := c.postHalt(c.interrupted()); err != nil {
		return reply{}, err
	}
	if _, err := c.begin(ctx, false); err != nil {
		return reply{}, err
	}
	if err := c.loop.HandOver(ctx, loop.Stopped); err != nil {
		return reply{}, err
	}
	if err := c.loop.Step(ctx, (*loop.Step).Save); err != nil {
		return reply{}, err
	}
	out, err := c.loop.Finish(ctx)
	return reply{}.telling(out.Notices...), err
}

func (c *call) postHalt(halt roles.Halt) error {
	halt.Reason = secret.Redact(halt.Reason)
	return c.binding.Epic().Post(roles.Event{Halt: &halt})
}

// interrupted is the halt for a turn that was cut off. Where the host reports
// Esc, a turn that died unreported met something else.
func (c *call) interrupted() roles.Halt {
	reason := "the user interrupted the turn"
	if c.host.Hooks.ReportInterrupt && c.Name != "Interrupt" {
		reason = "the last turn was interrupted, perhaps by an API error"
	}
	return roles.Halt{Cause: roles.Interrupted, Reason: reason}
}
