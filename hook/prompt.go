package hook

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate/scan"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// WakeText is the prompt with which a session is woken after an API error.
const WakeText = "epicloop: the API error has passed. Carry on with your last instructions."

// handled is what the model is told of a typed command that must start a turn,
// because only a Stop can carry the loop on.
const handled = `epicloop has carried out the user's last line itself. Run nothing, and reply only "OK": your instructions follow.`

// byMachine reports whether a prompt came from the host or from epicloop. No
// field says so.
func byMachine(prompt string) bool {
	for _, start := range []string{"<task-notification>", "Your claude.ai usage limit has reset", WakeText} {
		if strings.HasPrefix(prompt, start) {
			return true
		}
	}
	return false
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
	case err != nil:
		return block(message([]string{err.Error()}))
	case out.Prompt != "":
		return addContext(c.Name, out.Prompt).telling(out.Notices...)
	}
	return addContext(c.Name, handled).telling(out.Notices...)
}

// prompt sorts what arrives as a user's prompt: the host's own notices, text
// that steers a turn, a new prompt after Esc, and commands for epicloop.
func (c *call) prompt() (reply, error) {
	act, isAct := parseAct(c.Prompt, c.binding.Slug)
	posted := isAct && act.Kind == roles.PauseAct && c.binding.Request == nil
	if posted {
		// A step may be running checks, and the pause must reach it first.
		record, err := c.peek()
		if err != nil {
			return reply{}, err
		}
		if posted = record.State.Live(); posted {
			if err := c.binding.Epic().Post(act.Event); err != nil {
				return reply{}, err
			}
		}
	}
	record, err := c.begin()
	if err != nil {
		return reply{}, err
	}
	state, d := &record.State, &record.Driver
	inTurn := state.Live() && state.Sent
	isNew, idle := c.promptID() != d.Prompt, d.Wait.Reason != ""
	if act.word && !posted && (act.Kind == roles.PauseAct || !state.Open || state.Mode == roles.PlanningMode || inTurn && !isNew && state.Pause == "") {
		isAct = false // just a word to the model
	}
	if inTurn && isNew {
		record.At = time.Now() // the session was idle until now
	}

	var refusal error
	switch resumes := isAct && act.Kind == roles.ResumeAct; {
	case byMachine(c.Prompt):
		d.Prompt = c.promptID()
		if d.Wait.Reason != subagentWait {
			d.Wait = epicstate.Wait{}
		}
		err = c.step.Save()
	case inTurn && isNew && !resumes && (!idle || posted):
		err = c.step.Feed(roles.Event{Kind: roles.Halt, Ending: interrupted()}, epicstate.Spend{})
	case !isAct && (inTurn || state.Mode == roles.PlanningMode):
		d.Prompt = c.promptID()
		err = c.step.Feed(roles.Event{Kind: roles.Typed}, epicstate.Spend{})
	case !isAct:
		err = c.step.Save()
	}
	if err == nil && isAct && !posted {
		act.Unsent = isNew
		if err = c.step.Act(act.Event); errors.As(err, new(loop.Refusal)) {
			refusal, err = err, nil
		}
	}
	if err != nil {
		return reply{}, err
	}
	out, err := c.step.Finish()
	switch state = &c.step.Record.State; {
	case err != nil:
		return reply{}, err
	case refusal != nil:
		return c.swallow(append(out.Notices, refusal.Error())), nil
	case !isAct:
		return reply{}.telling(out.Notices...), nil
	case state.Live() && !state.Sent:
		return addContext(c.Name, handled).telling(out.Notices...), nil
	}
	return c.swallow(out.Notices), nil
}

// swallow keeps a typed command from the model, and shows what came of it.
func (c *call) swallow(notices []string) reply {
	if len(notices) == 0 {
		notices = []string{"done."}
	}
	return block(message(notices))
}

func interrupted() roles.Ending {
	return roles.Ending{Cause: roles.Interrupted, Reason: "the user interrupted the turn", WayOn: `type "continue", or run: epicloop resume`}
}

// halt pauses the run for something that the host reported. It is posted first,
// since the host may not leave the hook time to do more.
func (c *call) halt(ending roles.Ending) (reply, error) {
	record, err := c.peek()
	if err != nil || !record.State.Live() {
		return reply{}, err
	}
	ending.Reason = scan.Redact(ending.Reason)
	if err := c.binding.Epic().Post(roles.Event{Kind: roles.Halt, Ending: ending}); err != nil {
		return reply{}, err
	}
	if _, err := c.begin(); err != nil {
		return reply{}, fmt.Errorf("%s, and then: %w", ending.Reason, err)
	}
	out, err := c.step.Finish()
	return reply{}.telling(out.Notices...), err
}
