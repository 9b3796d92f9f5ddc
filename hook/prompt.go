package hook

import (
	"context"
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

// start binds the session in which "epicloop start SLUG" was typed. The user is
// shown the notices in told first.
func (c *call) start(typed typedStart, told ...string) reply {
	project, err := epicstate.FindProject(c.Dir)
	if c.bound && project.Common == "" {
		project, err = c.binding.Epic().Project, nil
	}
	var out loop.Outcome
	if err == nil {
		typed.request.Options.Prompted = true
		out, err = loop.Bind(context.Background(), project, typed.slug, c.Session, typed.request)
	}
	switch out.Notices = append(told, out.Notices...); {
	case err == nil && out.Prompt != "":
		return addContext(c.Name, out.Prompt).telling(out.Notices...)
	case err == nil:
		return addContext(c.Name, carriedOut+awaitOrders).telling(out.Notices...)
	case c.bound:
		if record, loadErr := c.binding.Epic().Load(); loadErr == nil && c.steers(record) {
			return addContext(c.Name, carriedOut+carryOn).telling(append(told, err.Error())...)
		}
	}
	return swallow(c.host, append(told, err.Error())...)
}

// steers reports whether the prompt was typed while the host was at work: it
// then has the id of the one before.
func (c *call) steers(record *epicstate.Record) bool {
	return c.promptID() == record.Driver.Prompt
}

// prompt sorts what arrives as a user's prompt: the host's own notices, commands
// for epicloop, and text for the model.
func (c *call) prompt(ctx context.Context) (reply, error) {
	if asksStatus(c.Prompt, c.binding.Slug) {
		return c.status(ctx)
	}
	record, err := c.begin(ctx, false)
	if err != nil {
		return reply{}, err
	}
	midTurn, reminder, waited := c.steers(record), c.reminder(record), !c.driver.Subagent.IsZero()
	c.driver.Prompt = c.promptID()
	act, isAct := parseAct(c.Prompt, c.binding.Slug)
	err = c.loop.Step(ctx, func(s *loop.Step) error {
		state := &s.Record.State
		isAct = isAct && act.fits(state, midTurn)
		inTurn := state.Live() && state.SentTurn() != nil
		waited = waited || state.Driver.Outage.Until.After(time.Now())
		// A new prompt finds a turn pending only if that turn died unreported, which
		// is all that Claude Code shows of Esc.
		switch {
		case c.byMachine():
		case inTurn && !midTurn && (!waited || isAct && act.Kind == roles.PauseAct) && (!isAct || act.Kind != roles.ResumeAct):
			return s.Feed(roles.Event{Halt: new(c.interrupted())})
		case (midTurn || !isAct) && (inTurn || state.Mode == roles.PlanningMode):
			return s.Feed(roles.Event{Typed: &roles.Typed{}})
		}
		return s.Save()
	})
	// Unless a turn of the run's goes on, the work tree is the user's from here.
	if err == nil && !midTurn && !c.byMachine() && c.loop.Record().State.SentTurn() == nil {
		err = c.loop.HandOver(ctx, loop.CutOff)
	}
	switch {
	case err != nil:
		return reply{}, err
	case isAct:
		return c.command(ctx, act, midTurn)
	}
	out, err := c.loop.Finish(ctx)
	return reply{}.telling(slices.Concat(reminder, out.Notices)...), err
}

// command carries out a typed act, and decides what the host does next.
func (c *call) command(ctx context.Context, act typedAct, midTurn bool) (reply, error) {
	act.AgentIdle = !midTurn
	refusal := c.loop.Act(ctx, act.Act)
	if refusal != nil && !loop.IsRefusal(refusal) {
		return reply{}, refusal
	}
	state := &c.loop.Record().State
	goesOn := refusal == nil && state.Live() && state.SentTurn() == nil
	if goesOn {
		if err := c.loop.HandOver(ctx, loop.ToAgent); err != nil {
			return reply{}, err
		}
	}
	out, err := c.loop.Finish(ctx)
	if refusal != nil {
		out.Notices = append(out.Notices, refusal.Error())
	} else if out.Unmet != "" {
		out.Notices = append(out.Notices, out.Unmet)
	}
	switch {
	case err != nil:
		return reply{}, err
	case goesOn:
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
	if state.Status != roles.Paused || state.Ending.Cause != roles.HostTrouble || record.Driver.Fired.After(record.At) {
		return nil
	}
	return []string{fmt.Sprintf("%s is paused: %s\nTo go on: %s", c.binding.Slug, state.Ending.Reason, c.binding.Epic().Completer(record)(state.Ending.NextStep))}
}
