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
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// Handle answers one event, and returns the exit code. That is 0 whatever
// happens, since both hosts read 2 as "continue", except when Claude Code is
// woken on purpose. Fault is what was wrong with the command line, if anything.
func Handle(name roles.Host, fault error, in io.Reader, out, errOut io.Writer) int {
	c := &call{host: host.Named(name)}
	return c.answer(in, fault).write(out, errOut)
}

// A call is one event of one session.
type call struct {
	Event
	host    *host.Host
	binding epicstate.Binding
	bound   bool
	// loop is set by begin, and driver is what the call knows of its session by then.
	loop   *loop.Loop
	driver epicstate.Driver
}

func (c *call) answer(in io.Reader, fault error) (r reply) {
	defer func() {
		if p := recover(); p != nil {
			r = c.broke(fmt.Errorf("internal error: %v", p))
		}
		if c.loop != nil {
			c.loop.Close()
		}
	}()
	var err error
	c.Event, err = readEvent(in)
	if c.Name == "EpicloopSelfTest" && fault == nil {
		return reply{SelfTest: "ok"}
	}
	if err != nil && c.host.Hooks.SeeSession {
		c.Session = cmp.Or(c.Session, os.Getenv(c.host.Variables.Session))
	}
	if c.Dir == "" {
		c.Dir, _ = os.Getwd()
	}
	c.binding, c.bound = epicstate.FindBinding(c.Session, c.Dir)
	if err := errors.Join(fault, err); err != nil {
		return c.broke(err)
	}
	if c.host.Name == "" {
		c.host = host.Named(host.Sender(c.Name, c.Session, c.PromptID, c.TurnID))
	}
	if c.Name == "UserPromptSubmit" && c.Session != "" {
		if start, ok := parseStart(c.Prompt); ok {
			return c.start(start)
		}
		if typed, ok := c.reopensFinished(); ok {
			return c.reopen(typed)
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
	switch ctx := context.Background(); c.Name {
	case "Stop":
		return c.stop(ctx)
	case "UserPromptSubmit":
		return c.prompt(ctx)
	case "SessionStart":
		return c.sessionStart()
	case "Interrupt":
		return c.interrupt(ctx)
	case "StopFailure":
		return c.stopFailure(ctx)
	}
	return reply{}, nil
}

// broke tells a bound session's user what went wrong. An unbound one hears nothing.
func (c *call) broke(err error) reply {
	var released notDriver
	switch {
	case !c.bound:
		return reply{}
	case errors.As(err, &released):
		return reply{}.telling(string(released))
	}
	var told []string
	if c.loop != nil {
		if c.loop.Close(); c.loop.Record() != nil {
			told = c.loop.Take().Notices
		}
	}
	if record, loadErr := c.binding.Epic().Load(); loadErr == nil {
		if record.Driver.ID != c.Session && c.binding.Request == nil {
			return reply{}
		}
		if c.Name == "Stop" && record.State.Live() {
			c.giveUp(err)
		}
	}
	return reply{}.telling(append(told, fmt.Sprintf("%s: %v", c.binding.Slug, err), "Nothing is lost. When that is put right, type: continue")...)
}

// giveUp pauses the run if it can, for the session stops here and status must
// not go on saying "running".
func (c *call) giveUp(cause error) {
	defer func() { _ = recover() }() // the fault being reported may strike again
	_ = c.postHalt(roles.Halt{Cause: roles.HostTrouble, Reason: "epicloop could not go on: " + cause.Error(), Remedy: "put that right"})
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	l := loop.New(c.binding.Epic())
	if l.Step(ctx, func(*loop.Step) error { return nil }) == nil { // it reads the inbox
		l.Take()
	}
}
