package hook

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"epicloop/epicstate"
	"epicloop/hook/transcript"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// transcriptLag is ample time for rows that the TUI writes after its event.
const transcriptLag = 500 * time.Millisecond

// countContinuation counts a Stop towards Claude Code's cap on continuations
// without a tool call. Claude Code would drop the one past the cap and tell
// nobody, so this returns the ending to use in its place.
func (c *call) countContinuation(record *epicstate.Record) roles.Ending {
	d := &record.Driver
	limit, err := strconv.Atoi(os.Getenv("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"))
	if err != nil || limit < 0 {
		limit = 8
	}
	called, err := transcript.CallsSince(c.Transcript, d.Cursor)
	if c.Continued && !called && err == nil && d.Blocks == limit {
		time.Sleep(transcriptLag)
		called, err = transcript.CallsSince(c.Transcript, d.Cursor)
	}
	switch {
	case !c.Continued || called || !record.State.Sent:
		d.Blocks = 0
	case record.Checkout.Seen != d.BlocksTree && (err != nil || transcript.End(c.host, c.Transcript) == d.Cursor):
		// With no transcript to go by, a changed tree shows that a tool ran before the last Stop.
		d.Blocks = min(d.Blocks, 1)
	}
	d.BlocksTree = record.Checkout.Seen
	if d.Blocks++; limit == 0 || d.Blocks <= limit {
		return roles.Ending{}
	}
	return roles.Ending{
		Cause:  roles.HostTrouble,
		Reason: fmt.Sprintf("the agent used no tool in %d turns, and Claude Code allows no more continuations than that in a row", limit),
		WayOn:  typeContinue,
	}
}

// longestSleep keeps a wait within the hook's timeout of a day.
const longestSleep = 23 * time.Hour

// stopFailure handles a turn that an API error ended. The hook runs in the
// background here, and by exiting with 2 it wakes the session.
func (c *call) stopFailure() (reply, error) {
	record, err := c.peek()
	if err != nil || !record.State.Live() {
		return reply{}, err
	}
	failure := c.lastFailure()
	kind := transcript.ClaudeKind(c.Error, failure.ResetAt)
	wait := loop.Backoff(record.Driver.Wakes, failure.ResetAt)
	ending := roles.Ending{Cause: roles.HostTrouble, WayOn: typeContinue}
	switch {
	case kind == transcript.SignIn:
		ending.Reason, ending.WayOn = "Claude Code is not signed in: "+c.Message, "sign in with /login, then "+typeContinue
	case kind == transcript.Billing:
		ending.Reason, ending.WayOn = "Claude Code reported a billing error: "+c.Message, "settle that, then "+typeContinue
	case c.Error == "invalid_request":
		ending.Reason = "the API refused the request: " + c.Message
		ending.WayOn = fmt.Sprintf("type /clear, then: epicloop start %s --takeover", c.binding.Slug)
	case record.Driver.Wakes >= loop.MostRetries:
		ending.Reason = fmt.Sprintf("the API failed %d times in a row: %s", record.Driver.Wakes+1, c.Message)
	case wait > longestSleep:
		ending.Reason = fmt.Sprintf("the usage limit lasts until %s", failure.ResetAt.Local().Format(time.DateTime))
	case record.State.Pause != "":
		ending = roles.Ending{Cause: roles.UserPaused, Reason: "the user asked for a pause, and the API then failed", WayOn: ending.WayOn}
	default:
		return c.sleepAndWake(wait)
	}
	return c.halt(ending)
}

// lastFailure reads the error's row, for a usage limit's reset time.
func (c *call) lastFailure() transcript.Failure {
	failure, found := transcript.LastFailure(c.host, c.Transcript)
	if !found && c.Error == "rate_limit" {
		time.Sleep(transcriptLag)
		failure, _ = transcript.LastFailure(c.host, c.Transcript)
	}
	return failure
}

func (c *call) sleepAndWake(pause time.Duration) (reply, error) {
	record, err := c.begin()
	if err != nil {
		return reply{}, err
	}
	now := time.Now().UTC()
	wait := epicstate.Wait{Reason: "an API error (" + c.Error + ")", Since: now, Until: now.Add(pause)}
	record.Driver.Wait = wait
	record.Driver.Wakes++
	if err := c.step.Save(); err != nil {
		return reply{}, err
	}
	c.step.Close()

	// The wall clock, since a laptop's monotonic one stops while it sleeps.
	for {
		left := time.Until(wait.Until)
		time.Sleep(min(left, 2*time.Second))
		// The user, or Claude Code itself, may have gone on or paused meanwhile.
		if record, err = c.peek(); err != nil || !record.State.Live() || !record.Driver.Wait.Since.Equal(wait.Since) {
			return reply{}, err
		}
		if record.State.Pause != "" {
			return c.halt(roles.Ending{Cause: roles.UserPaused, Reason: "the user asked for a pause", WayOn: "epicloop resume"})
		}
		if left <= 0 {
			break
		}
	}
	if !record.State.Sent {
		return reply{wake: awaitOrders}, nil
	}
	prompt, err := loop.PendingPrompt(c.binding.Epic(), record)
	return reply{wake: WakeText + "\n\n" + prompt}, err
}
