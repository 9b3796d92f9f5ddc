package hook

import (
	"fmt"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// longestSleep keeps a wait within the hook's timeout of a day.
const longestSleep = 23 * time.Hour

// stopFailure handles a turn that an API error ended. The hook runs in the
// background here, and by exiting with 2 it wakes the session.
func (c *call) stopFailure() (reply, error) {
	record, err := c.peek()
	if err != nil || !record.State.Live() || c.host.Hooks.Failure == nil {
		return reply{}, err
	}
	failure := c.host.Hooks.Failure(c.Error, c.Message, c.Transcript)
	wait := loop.Backoff(record.Driver.Wakes, failure.ResetAt)
	ending := roles.Ending{Cause: roles.HostTrouble, WayOn: typeContinue}
	switch {
	case failure.Kind == roles.SignIn:
		ending.Reason, ending.WayOn = c.host.Title+" is not signed in: "+failure.Detail, "sign in with /login, then "+typeContinue
	case failure.Kind == roles.Billing:
		ending.Reason, ending.WayOn = c.host.Title+" reported a billing error: "+failure.Detail, "settle that, then "+typeContinue
	case failure.Kind == roles.UnknownModel:
		ending.Reason, ending.WayOn = c.host.Title+" cannot use the model: "+failure.Detail, "choose another with /model, then "+typeContinue
	case failure.Kind == roles.BadRequest:
		ending.Reason = "the API refused the request: " + failure.Detail
		ending.WayOn = fmt.Sprintf("type /clear, then: epicloop start %s --takeover", c.binding.Slug)
	case record.Driver.Wakes >= loop.MostRetries:
		ending.Reason = fmt.Sprintf("the API failed %d times in a row: %s", record.Driver.Wakes+1, failure.Detail)
	case wait > longestSleep:
		ending.Reason = fmt.Sprintf("the usage limit lasts until %s", failure.ResetAt.Local().Format(time.DateTime))
	case record.State.Pause != "":
		ending = roles.Ending{Cause: roles.UserPaused, Reason: "the user asked for a pause, and the API then failed", WayOn: ending.WayOn}
	default:
		return c.sleepAndWake(wait)
	}
	return c.halt(ending)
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
		// The user, or the host itself, may have gone on or paused meanwhile.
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
