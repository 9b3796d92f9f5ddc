package hook

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// subagentPatience bounds the wait for a background subagent that never ends.
const subagentPatience = time.Hour

// stop feeds the end of a turn to the step, and continues with the next prompt.
func (c *call) stop() (reply, error) {
	unlock, err := c.binding.Epic().TryLock(epicstate.StopLock(c.Session))
	if err != nil {
		return reply{}, err
	}
	if unlock == nil {
		return reply{}, nil // a twin of this Stop has it in hand
	}
	defer unlock()
	record, err := c.begin()
	if err != nil {
		return reply{}, err
	}
	state, d := &record.State, &record.Driver
	switch {
	case state.Mode == roles.PlanningMode:
		err = c.step.Feed(roles.Event{Kind: roles.Stop}, epicstate.Spend{})
	case !state.Live():
	case c.awaitsSubagent() && (d.Wait.Reason != subagentWait || time.Since(d.Wait.Since) < subagentPatience):
		if d.Wait.Reason != subagentWait {
			d.Wait = epicstate.Wait{Reason: subagentWait, Since: time.Now().UTC()}
		}
		err = c.step.Save()
	default:
		err = c.endTurn(record)
	}
	if err != nil {
		return reply{}, err
	}
	out, err := c.step.Finish()
	r := reply{}
	switch {
	case out.Prompt == "":
	case c.host.Hooks.ContinueWithContext && !out.Again:
		r = addContext("Stop", out.Prompt)
	default:
		r = block(out.Prompt)
	}
	return r.telling(out.Notices...), err
}

const subagentWait = "a background subagent is still running"

func (c *call) endTurn(record *epicstate.Record) error {
	d := &record.Driver
	event := roles.Event{Kind: roles.Stop, Text: c.Message}
	if c.host.Hooks.ContinuationCap != nil {
		event.Ending = c.countContinuation(record)
	}
	spend := epicstate.Spend{Host: c.host.Name, Model: c.Model}
	// Tokens count from the first prompt on. A transcript that cannot be read
	// means that they are unknown, and never stops the run.
	if !record.State.Sent || d.Cursor == (host.Cursor{}) {
		d.Cursor = c.host.TranscriptEnd(c.Transcript)
	} else if usage, cursor, err := c.host.UsageSince(c.Transcript, d.Cursor); err == nil {
		spend.Usage, d.Cursor = &usage, cursor
	}
	if d.Wait.Reason != "" && d.Wait.Reason != subagentWait {
		record.At = time.Now() // time spent on a limit is not time spent running
	}
	d.Prompt, d.Wakes, d.Wait = c.promptID(), 0, epicstate.Wait{}
	defer c.pauseIfTerminated()()
	return c.step.Feed(event, spend)
}

// pauseIfTerminated has SIGTERM leave a pause behind, for that is all Claude Code
// shows of Esc during a check. The process still ends at once: the check gets the
// signal too, and its death must not be recorded as a failure.
func (c *call) pauseIfTerminated() (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		if _, terminated := <-signals; terminated {
			_ = c.postHalt(c.interrupted())
			os.Exit(0)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// sessionStart repeats the pending prompt after a compaction, which may have
// dropped it, and reminds the user of the epic when a session is resumed.
func (c *call) sessionStart() (reply, error) {
	record, err := c.peek()
	if err != nil {
		return reply{}, err
	}
	switch state := &record.State; {
	case c.Source == "compact" && state.Sent:
		prompt, err := loop.PendingPrompt(c.binding.Epic(), record)
		return addContext("SessionStart", prompt), err
	case c.Source == "resume" && state.Open && state.Mode != roles.PlanningMode:
		return reply{}.telling("this session drives " + c.binding.Slug + ". To go on, type: continue"), nil
	}
	return reply{}, nil
}
