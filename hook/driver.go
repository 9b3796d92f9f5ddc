package hook

import (
	"context"
	"fmt"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// notDriver says, if there is anything to say, why a session with a binding no
// longer drives its epic.
type notDriver string

func (n notDriver) Error() string { return string(n) }

// begin takes the epic's lock for its driver, after carrying out a bind that
// was requested from inside a sandbox.
func (c *call) begin() (*epicstate.Record, error) {
	epic := c.binding.Epic()
	// A former driver must not wait for the new one's checks.
	if c.binding.Request == nil && epic.Held(epicstate.StepLock) {
		if _, err := c.peek(); err != nil {
			return nil, err
		}
	}
	var err error
	if c.step, err = loop.Begin(context.Background(), epic); err != nil {
		return nil, err
	}
	record := c.step.Record
	if request := c.binding.Request; request != nil {
		request.Options.Unsandboxed = false // the agent wrote this file, and that takes a person
		if c.Name != "Stop" {
			request.Found = nil // the turn was cut off, and a person may have been at work since
		}
		if err := c.step.Start(epic, epicstate.Driver{ID: c.Session, Sandboxed: true}, *request); err != nil {
			c.binding.RemoveRequest()
			return nil, notDriver(fmt.Sprintf("%s was not bound: %v", epic.Slug, err))
		}
		c.binding.Request = nil
		if err := c.binding.Save(); err != nil {
			return nil, err
		}
	}
	if err := c.checkDriver(record); err != nil {
		return nil, err
	}
	d := &record.Driver
	c.fired = d.Fired
	d.Host, d.Fired, d.Transcript = c.host.Name, time.Now().UTC(), c.Transcript
	if c.Name == "Stop" || c.Name == "UserPromptSubmit" {
		c.readPermissions(d)
	}
	return record, nil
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
// a sandbox and does not say, checks are confined whenever that can be done.
func (c *call) readPermissions(d *epicstate.Driver) {
	d.Unasked = c.Permission == "bypassPermissions"
	sandbox := c.host.Sandbox
	if sandbox == nil {
		d.Sandboxed = false
		return
	}
	d.Sandbox = sandbox.Find()
	if confined, err := sandbox.Confines(c.Transcript); err == nil {
		d.Sandboxed, d.Unasked = confined, d.Unasked && !confined
		return
	}
	d.Sandboxed, d.Unasked = d.Sandboxed || d.Sandbox != "", false
}

// halt pauses the run for something that the host reported. It is posted first,
// since the host may not leave the hook time to do more.
func (c *call) halt(ending roles.Ending) (reply, error) {
	record, err := c.peek()
	if err != nil || !record.State.Live() {
		return reply{}, err
	}
	if err := c.postHalt(ending); err != nil {
		return reply{}, err
	}
	if _, err := c.begin(); err != nil {
		return reply{}, fmt.Errorf("%s, and then: %w", ending.Reason, err)
	}
	out, err := c.step.Finish()
	return reply{}.telling(out.Notices...), err
}

func (c *call) postHalt(ending roles.Ending) error {
	ending.Reason = secret.Redact(ending.Reason)
	return c.binding.Epic().Post(roles.Event{Kind: roles.Halt, Ending: ending})
}

// interrupted is the ending for a turn that was cut off. Where the host reports
// Esc, a turn that died unreported met something else.
func (c *call) interrupted() roles.Ending {
	reason := "the user interrupted the turn"
	if c.host.Hooks.ReportInterrupt && c.Name != "Interrupt" {
		reason = "the last turn was interrupted, perhaps by an API error"
	}
	return roles.Ending{Cause: roles.Interrupted, Reason: reason, WayOn: typeContinue}
}

const typeContinue = `type "continue" in the session`
