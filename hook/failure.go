package hook

import (
	"context"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// longestSleep keeps a wait within the hook's timeout of a day.
const longestSleep = 23 * time.Hour

// stopFailure handles a turn that an API error ended. The hook runs in the
// background here, and by exiting with 2 it wakes the session.
func (c *call) stopFailure(ctx context.Context) (reply, error) {
	record, err := c.peek()
	if err != nil || !record.State.Live() || c.host.Hooks.Failure == nil {
		return reply{}, err
	}
	failure := c.host.Hooks.Failure(c.Error, c.Message, c.Transcript)
	if record, err = c.begin(ctx, false); err != nil {
		return reply{}, err
	}
	event := roles.Event{APIError: &roles.APIError{
		Kind: failure.Kind, Host: c.host.Title, Detail: secret.Redact(failure.Detail), Since: time.Now().UTC(), ResetAt: failure.ResetAt, LongestWait: longestSleep,
	}}
	if t := record.State.SentTurn(); t != nil {
		event.APIError.Turn = t.Number
	}
	if err := c.loop.Feed(ctx, event); err != nil {
		return reply{}, err
	}
	// A session that waits keeps the work tree, for it may go on by itself.
	if !c.loop.Record().State.Live() {
		if err := c.loop.HandOver(ctx, loop.Stopped); err != nil {
			return reply{}, err
		}
	}
	out, err := c.loop.Finish(ctx)
	if record = c.loop.Record(); err != nil || !record.State.Live() {
		return reply{}.telling(out.Notices...), err
	}
	return c.sleepAndWake(record)
}

func (c *call) sleepAndWake(record *epicstate.Record) (r reply, err error) {
	outage, prompt := record.State.Driver.Outage, record.Driver.Prompt
	// The wall clock, since a laptop's monotonic one stops while it sleeps.
	for left := time.Second; left > 0; {
		left = time.Until(outage.Until)
		time.Sleep(min(left, 2*time.Second))
		// The user, or the host itself, may have gone on or paused meanwhile.
		record, err = c.peek()
		if err != nil || !record.State.Live() || !record.State.Driver.Outage.Since.Equal(outage.Since) || record.Driver.Prompt != prompt {
			return reply{}, err
		}
	}
	if record.State.SentTurn() == nil {
		return reply{wake: awaitOrders}, nil
	}
	text, err := loop.PendingPrompt(c.binding.Epic(), record)
	return reply{wake: WakeText + "\n\n" + text}, err
}
