package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// Handle answers one event, and returns the exit code. That is 0 whatever
// happens, since both hosts read 2 as "continue", except when Claude Code is
// woken on purpose. Fault is what was wrong with the command line, if anything.
func Handle(host roles.Host, fault error, in io.Reader, out, errOut io.Writer) int {
	c := &call{host: host}
	return c.answer(in, fault).write(out, errOut)
}

// A call is one event of one session.
type call struct {
	Event
	host    roles.Host
	binding epicstate.Binding
	bound   bool
	step    *loop.Step
}

func (c *call) answer(in io.Reader, fault error) (r reply) {
	defer func() {
		if p := recover(); p != nil {
			r = c.broke(fmt.Errorf("internal error: %v", p))
		}
		if c.step != nil {
			c.step.Close()
		}
	}()
	var err error
	c.Event, err = readEvent(in)
	if c.Name == "EpicloopSelfTest" && fault == nil {
		return reply{SelfTest: "ok"}
	}
	if err != nil && c.host == roles.Claude {
		c.Session = cmp.Or(c.Session, os.Getenv("CLAUDE_CODE_SESSION_ID"))
	}
	if c.Dir == "" {
		c.Dir, _ = os.Getwd()
	}
	c.binding, c.bound = epicstate.FindBinding(c.Session, c.Dir)
	if err := errors.Join(fault, err); err != nil {
		return c.broke(err)
	}
	c.host = cmp.Or(c.host, c.Event.host())
	if c.Name == "UserPromptSubmit" && c.Session != "" {
		if start, ok := parseStart(c.Prompt); ok {
			return c.start(start)
		}
	}
	if !c.bound || c.Subagent != "" {
		return reply{}
	}
	if r, err = c.dispatch(); err != nil {
		return c.broke(err)
	}
	return r
}

func (c *call) dispatch() (reply, error) {
	if _, err := os.Stat(c.binding.Repo.Common); errors.Is(err, fs.ErrNotExist) {
		c.binding.Remove()
		return reply{}, notDriver(fmt.Sprintf("the repository of %s is gone from %s. This session is no longer bound.", c.binding.Slug, c.binding.Repo.Root))
	}
	switch c.Name {
	case "Stop":
		return c.stop()
	case "UserPromptSubmit":
		return c.prompt()
	case "SessionStart":
		return c.sessionStart()
	case "Interrupt":
		return c.interrupt()
	case "StopFailure":
		return c.stopFailure()
	}
	return reply{}, nil
}

// broke tells a bound session's user what went wrong. An unbound one hears nothing.
func (c *call) broke(err error) reply {
	if !c.bound {
		return reply{}
	}
	if errors.As(err, new(notDriver)) {
		if err.Error() == "" {
			return reply{}
		}
		return reply{}.telling(err.Error())
	}
	if c.step != nil {
		c.step.Close()
	}
	halt := roles.Ending{Cause: roles.HostTrouble, Reason: "epicloop could not go on: " + err.Error(), WayOn: "put that right, then: epicloop resume"}
	if record, loadErr := c.binding.Epic().Load(); loadErr == nil && record.Driver.ID != c.Session && c.binding.Request == nil {
		return reply{}
	} else if loadErr == nil && c.Name == "Stop" && record.State.Live() {
		// The session stops here, so status must not go on saying "running".
		_ = c.binding.Epic().Post(roles.Event{Kind: roles.Halt, Ending: halt})
		c.deliverPost()
	}
	return reply{}.telling(fmt.Sprintf("%s: %v", c.binding.Slug, err), "Nothing is lost. When that is put right, type: continue")
}

// deliverPost has the inbox read now, if no step is in progress.
func (c *call) deliverPost() {
	defer func() { _ = recover() }() // the fault being reported may strike again
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if step, err := loop.Begin(ctx, c.binding.Epic()); err == nil {
		_, _ = step.Finish()
	}
}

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
	d.Host, d.Fired, d.Transcript = c.host, time.Now().UTC(), c.Transcript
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
	switch driver := record.Driver; {
	case driver.ID == c.Session:
		return nil
	case record.Seq == 0:
		c.binding.Remove()
		return notDriver(fmt.Sprintf("the state of %s is gone. To start again from its tracker, type: epicloop start %[1]s", c.binding.Slug))
	case driver.ID == "":
		c.binding.Remove()
		return notDriver("")
	case driver.Headless:
		c.binding.Remove()
		return notDriver(fmt.Sprintf("%s was taken over by a headless run. This session is no longer bound.", c.binding.Slug))
	default:
		c.binding.Remove()
		return notDriver(fmt.Sprintf("%s was taken over by session %s. This session is no longer bound.", c.binding.Slug, driver.ID))
	}
}

func (c *call) readPermissions(d *epicstate.Driver) {
	d.Unasked = c.Permission == "bypassPermissions"
	if c.host == roles.Codex {
		c.readCodexSandbox(d)
	} else {
		d.Sandboxed = false
	}
}
