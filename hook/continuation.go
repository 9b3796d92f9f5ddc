package hook

import (
	"fmt"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
)

// countContinuation counts a Stop towards the host's cap on continuations
// without a tool call. The host would drop the one past the cap and tell
// nobody, so this returns why no prompt can follow, if that is so.
func (c *call) countContinuation(record *epicstate.Record) string {
	d := &c.driver
	limit := c.host.Hooks.ContinuationCap()
	called, err := c.host.CallsSince(c.Transcript, d.Cursor)
	if c.Continued && !called && err == nil && d.Blocks == limit {
		time.Sleep(host.TranscriptLag)
		called, err = c.host.CallsSince(c.Transcript, d.Cursor)
	}
	switch {
	case !c.Continued || called || record.State.SentTurn() == nil:
		d.Blocks = 0
	case record.Checkout.Seen != d.BlocksTree && (err != nil || c.host.TranscriptEnd(c.Transcript) == d.Cursor):
		// With no transcript to go by, a changed tree shows that a tool ran before the last Stop.
		d.Blocks = min(d.Blocks, 1)
	}
	d.BlocksTree = record.Checkout.Seen
	if d.Blocks++; limit == 0 || d.Blocks <= limit {
		return ""
	}
	return fmt.Sprintf("the agent used no tool in %d turns, and %s allows no more continuations than that in a row", limit, c.host.Title)
}
