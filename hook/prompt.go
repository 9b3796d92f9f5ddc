package hook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// What the model is told outside a role's prompt.
const (
	// WakeText is the prompt with which a session is woken after an API error.
	WakeText = "epicloop: the API error has passed. Carry on with your last instructions."
	// carriedOut goes with a typed command that cannot be kept from the model.
	carriedOut = "epicloop has dealt with the user's last line itself, so do not act on it. "
	// awaitOrders brings about a Stop, which alone can carry the loop on.
	awaitOrders = `Run nothing, and reply only "OK": your instructions follow.`
	carryOn     = "Finish whatever you were doing, and reply as you were asked to."
)

// byMachine reports whether the prompt came from the host or from epicloop. No
// field says so.
func (c *call) byMachine() bool {
	starts := append([]string{WakeText}, c.host.Hooks.OwnPrompts...)
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(c.Prompt, start) })
}

// start binds the session in which "epicloop start SLUG" was typed.
func (c *call) start(typed typedStart) reply {
	project, err := epicstate.FindProject(c.Dir)
	if c.bound && project.Common == "" {
		project, err = c.binding.Epic().Project, nil
	}
	var out loop.Outcome
	if err == nil {
		typed.request.Options.Prompted = true
		out, err = loop.Bind(context.Background(), project, typed.slug, c.Session, typed.request)
	}
	switch {
	case err == nil && out.Prompt != "":
		return addContext(c.Name, out.Prompt).telling(out.Notices...)
	case err == nil:
		return addContext(c.Name, carriedOut+awaitOrders).telling(out.Notices...)
	case c.bound:
		if record, loadErr := c.binding.Epic().Load(); loadErr == nil && c.steers(record) {
			return addContext(c.Name, carriedOut+carryOn).telling(err.Error())
		}
	}
	return swallow(c.host, err.Error())
}

// steers reports whether the prompt was typed while the host was at work: it
// then has the id of the one before.
func (c *call) steers(record *epicstate.Record) bool {
	return c.promptID() == record.Driver.Prompt
}

// prompt sorts what arrives as a user's prompt: the host's own notices, commands
// for epicloop, and text for the model.
func (c *call) prompt() (reply, error) {
	act, isAct := parseAct(c.Prompt, c.binding.Slug)
	posted, err := c.postPause(act, isAct)
	if err != nil {
		return reply{}, err
	}
	record, err := c.begin()
	if err != nil {
		return reply{}, err
	}
	state, d := &record.State, &record.Driver
	midTurn := c.steers(record)
	isAct = posted || isAct && act.fits(state, midTurn)
	reminder := c.reminder(record)
	// A new prompt finds a turn pending only if that turn died unreported, which
	// is all that Claude Code shows of Esc.
	died := state.Live() && state.Sent && !midTurn
	if died {
		record.At = time.Now() // the session was idle until now
	}
	d.Prompt, d.Told = c.promptID(), false

	switch resumes := isAct && act.Kind == roles.ResumeAct; {
	case c.byMachine():
		if d.Wait.Reason != subagentWait {
			d.Wait = epicstate.Wait{}
		}
		err = c.step.Save()
	case died && !resumes && (d.Wait.Reason == "" || posted):
		err = c.step.Feed(roles.Event{Kind: roles.Halt, Ending: c.interrupted()}, epicstate.Spend{})
	case (midTurn || !isAct) && (state.Live() && state.Sent || state.Mode == roles.PlanningMode):
		err = c.step.Feed(roles.Event{Kind: roles.Typed}, epicstate.Spend{})
	default:
		err = c.step.Save()
	}
	switch {
	case err != nil:
		return reply{}, err
	case isAct:
		return c.command(act, posted, midTurn)
	}
	out, err := c.step.Finish()
	return reply{}.telling(slices.Concat(reminder, out.Notices)...), err
}

// postPause leaves a typed pause in the inbox without waiting for the lock, so
// that it reaches a step that is running checks.
func (c *call) postPause(act typedAct, isAct bool) (posted bool, err error) {
	if !isAct || act.Kind != roles.PauseAct || c.binding.Request != nil {
		return false, nil
	}
	record, err := c.peek()
	if err != nil || !record.State.Live() {
		return false, err
	}
	return true, c.binding.Epic().Post(act.Event)
}

// command carries out a typed act, and decides what the host does next.
func (c *call) command(act typedAct, posted, midTurn bool) (reply, error) {
	var refusal loop.Refusal
	if !posted {
		act.Unsent = !midTurn
		if err := c.step.Act(act.Event); err != nil && !errors.As(err, &refusal) {
			return reply{}, err
		}
	}
	if state := &c.step.Record.State; refusal == "" && state.Live() && !state.Sent {
		c.step.ExpectStop()
		if err := c.step.Save(); err != nil {
			return reply{}, err
		}
	}
	out, err := c.step.Finish()
	if refusal != "" {
		out.Notices = append(out.Notices, string(refusal))
	}
	switch state := &c.step.Record.State; {
	case err != nil:
		return reply{}, err
	case refusal == "" && state.Live() && !state.Sent:
		return addContext(c.Name, carriedOut+awaitOrders).telling(out.Notices...), nil
	case midTurn:
		return addContext(c.Name, carriedOut+carryOn).telling(out.Notices...), nil
	}
	return swallow(c.host, out.Notices...), nil
}

// reminder repeats, at the first prompt since, why the host's trouble paused the
// run. Claude Code shows nothing that the hook says of an API error.
func (c *call) reminder(record *epicstate.Record) []string {
	state := &record.State
	if state.Standing != roles.Paused || state.Ending.Cause != roles.HostTrouble || c.fired.After(record.At) {
		return nil
	}
	return []string{fmt.Sprintf("%s is paused: %s\nTo go on: %s", c.binding.Slug, state.Ending.Reason, state.Ending.WayOn)}
}
