package hook

import (
	"context"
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

// stop feeds the end of a turn to the loop, runs the jobs that follow, and
// continues with the next prompt.
func (c *call) stop(ctx context.Context) (reply, error) {
	unlock, err := c.binding.Epic().TryLock(epicstate.StopLock(c.Session))
	if err != nil {
		return reply{}, err
	}
	if unlock == nil {
		return reply{}, nil // a twin of this Stop has it in hand
	}
	defer unlock()
	record, err := c.begin(ctx, true)
	if err != nil {
		return reply{}, err
	}
	switch state, d := &record.State, &c.driver; {
	case state.Mode == roles.PlanningMode:
		err = c.loop.Feed(ctx, roles.Event{Reply: &roles.Reply{}})
	case !state.Live():
		if err = c.loop.HandOver(ctx, loop.Stopped); err == nil {
			err = c.loop.Step(ctx, (*loop.Step).Save)
		}
	case c.awaitsSubagent() && (d.Subagent.IsZero() || time.Since(d.Subagent) < subagentPatience):
		if d.Subagent.IsZero() {
			d.Subagent = time.Now().UTC()
		}
		err = c.loop.Step(ctx, (*loop.Step).Save)
	default:
		defer c.pauseIfTerminated()()
		err = c.endTurn(ctx, record)
	}
	if err == nil {
		err = c.loop.RunJobs(ctx)
	}
	if err != nil {
		return reply{}, err
	}
	out, err := c.loop.Finish(ctx)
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

func (c *call) endTurn(ctx context.Context, record *epicstate.Record) error {
	d, turn := &c.driver, record.State.SentTurn()
	if c.host.Hooks.ContinuationCap != nil {
		c.loop.NoPrompt = c.countContinuation(record)
	}
	spend := epicstate.Spend{Host: c.host.Name, Model: c.Model}
	// Tokens count from the first prompt on. A transcript that cannot be read
	// means that they are unknown, and never stops the run.
	if turn == nil || d.Cursor == (host.Cursor{}) {
		d.Cursor = c.host.TranscriptEnd(c.Transcript)
	} else if usage, cursor, err := c.host.UsageSince(c.Transcript, d.Cursor); err == nil {
		spend.Usage, d.Cursor = &usage, cursor
	}
	d.Prompt, d.Model, d.Subagent = c.promptID(), c.Model, time.Time{}
	return c.loop.EndTurn(ctx, turn, roles.Event{Reply: &roles.Reply{Text: c.Message}}, spend)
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
	case c.Source == "compact":
		out, err := loop.Compacted(context.Background(), c.binding.Epic(), record)
		if out.Prompt == "" {
			return reply{}.telling(out.Notices...), err
		}
		return addContext("SessionStart", out.Prompt).telling(out.Notices...), err
	case c.Source == "resume" && state.Open && state.Mode != roles.PlanningMode:
		return reply{}.telling("this session drives " + c.binding.Slug + ". To go on, type: continue"), nil
	}
	return reply{}, nil
}
