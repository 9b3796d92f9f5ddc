package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// quietAfter is how long a session may go without an event before status
// suspects that it has died.
const quietAfter = 20 * time.Minute

// A Driver is the session or headless run that moves the epic.
type Driver struct {
	Kind    string     `json:"kind"` // "session", "headless", or "" for none
	Host    roles.Host `json:"host"`
	Session string     `json:"session"`
	// Gone is true if the epic should be running and nothing is there to run it.
	Gone bool `json:"gone"`
	// Quiet is true if a session has been silent for long. It may be at work.
	Quiet     bool       `json:"quiet"`
	LastEvent *time.Time `json:"lastEvent"`
	// Waiting is why no turn is in progress, and Until when the next may be.
	Waiting string     `json:"waiting"`
	Until   *time.Time `json:"until"`

	ready bool // it is gone because it ended, and a person has since cleared the way
}

func known(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func (v *View) takeStatus() {
	record, state := v.Record, &v.Record.State
	v.Mode, v.State, v.Turn = state.Mode, cmp.Or(state.Status, roles.Idle), state.LastTurn
	v.Cause, v.Reason, v.Next = state.Ending.Cause, state.Ending.Reason, state.Ending.NextStep
	v.Branch = record.Checkout.Head.Branch
	if total := v.Epic.Used(record); total.Turns > 0 {
		v.Used = total
	} else if state.Spent.Used != (roles.Usage{}) {
		v.Used = state.Spent.Used
	}
	v.Driver.Host, v.Driver.LastEvent = record.Driver.Host, known(record.At)
	if record.Driver.Fired.After(record.At) {
		v.Driver.LastEvent = known(record.Driver.Fired)
	}
	if record.Driver.Headless {
		v.Driver.Kind = "headless"
	} else if record.Driver.ID != "" {
		v.Driver.Kind, v.Driver.Session = "session", record.Driver.ID
	}
	if state.Open {
		if len(v.InHand) > 0 {
			v.Task, v.Role, v.Turn = v.InHand[0].Task, v.InHand[0].Role, v.InHand[0].Turn
		} else if t := state.TurnOn(""); t != nil {
			v.Role, v.Turn = t.Role, t.Number
		}
		v.Stage, v.Limits = state.Stage, orEmpty(state.Gauges(state.Attempt(v.Task)))
	} else if unsettled := v.Progress.Total - v.Progress.Done - v.Progress.Skipped; v.State == roles.Success && unsettled > 0 {
		v.State, v.Reason = roles.Idle, "the last run succeeded, and the tracker has unfinished tasks again"
	}
	switch {
	case v.Mode == roles.PlanningMode:
		v.Role = roles.Planner
		v.Next = fmt.Sprintf("when the plan is ready: epicloop bind --slug %s --mode implementation", v.Slug)
	case state.Live():
		v.watchDriver()
	case v.State == roles.Success:
		v.Next = "epicloop report shows the evidence; epicloop verify proves it again"
	case v.State == roles.Idle:
		v.Next = v.wayToStart()
	case record.Driver.Headless && state.NeedsRunAfter():
		v.Next += ". After that: epicloop run --slug " + v.Slug
	}
}

func (v *View) wayToStart() string {
	switch {
	case v.Progress.Total == 0:
		return fmt.Sprintf("add tasks to %s, or plan them in a session: epicloop bind --slug %s --mode planning", v.Epic.Rel(epicstate.TrackerFile), v.Slug)
	case v.Progress.Open > 0:
		return fmt.Sprintf("epicloop run --slug %s, or type into a session: epicloop start %[1]s", v.Slug)
	case len(v.Needs) > 0:
		return v.Needs[0].Next
	}
	return "epicloop verify proves the done tasks again"
}

// watchDriver says what keeps a running epic from moving, if anything does.
func (v *View) watchDriver() {
	state, stored, d := &v.Record.State, v.Record.Driver, &v.Driver
	v.Pausing = state.Pausing() || slices.ContainsFunc(v.Epic.Inbox(), func(l epicstate.Letter) bool { return l.Event.Name() == string(roles.PauseAct) })
	until := state.Driver.Outage.Until
	if v.Now.Before(until) {
		d.Waiting, d.Until = state.Driver.Outage.Reason, &until
	} else if !stored.Subagent.IsZero() {
		d.Waiting = "a background subagent is still running"
	}
	d.Gone = d.Kind == "" || stored.Headless && !v.Epic.Held(epicstate.RunnerLock)
	v.Next = "epicloop watch"
	if d.Kind == "session" {
		v.Next = fmt.Sprintf("epicloop watch. If the session has stopped, type into it: continue. Or into a new one: epicloop start %s --takeover", v.Slug)
		d.Quiet = d.LastEvent != nil && v.Now.Sub(*d.LastEvent) > quietAfter && !v.Now.Before(until) && !v.Epic.Held(epicstate.JobsLock)
	}
	if h := host.Named(d.Host); d.Kind == "session" && h.Hooks.Failure == nil && d.Waiting == "" {
		// No hook hears of this host's API errors, so only a watcher would have filed this one.
		if failure, failed := h.LastFailure(stored.Transcript); failed {
			d.Waiting = fmt.Sprintf("an API error (%s)", failure.Kind)
			until, d.Until = failure.ResetAt, known(failure.ResetAt)
		}
	}
	switch {
	case d.Gone && stored.Headless && v.endedInOrder():
		d.ready, v.Reason, v.Next = true, "what the last run waited for is settled", "epicloop run --slug "+v.Slug
	case d.Gone && stored.Headless:
		v.Reason, v.Next = "the headless run is no longer alive", fmt.Sprintf("epicloop run --slug %s goes on where it stopped", v.Slug)
	case d.Gone:
		v.Reason, v.Next = "no session or headless run drives it", fmt.Sprintf("epicloop run --slug %s, or type into a session: epicloop start %[1]s", v.Slug)
	case v.Pausing && v.Task != "" && state.Pausing() && state.Stopping.AfterTasks:
		v.Reason = "it pauses after " + few(state.InHand(), ", ")
	case v.Pausing:
		v.Reason = "a pause was asked for"
	case d.Waiting != "" && v.Now.Before(until):
		v.Reason = fmt.Sprintf("waiting until %s: %s", display.Time(*d.Until, v.Now), d.Waiting)
	case d.Waiting != "":
		v.Reason = "waiting: " + d.Waiting
	case d.Quiet && stored.Fired.IsZero():
		v.Reason, v.Next = "no hook has fired since the session was bound", "epicloop doctor"
	case d.Quiet:
		v.Reason = "nothing has been heard from the session for " + display.Seconds(v.Now.Sub(*d.LastEvent).Seconds())
	}
}

// Word is the state as a person should read it, which for a running epic may
// be "pausing", "ready" for the next headless run, or "stopped" if its driver has died.
func (v *View) Word() string {
	switch {
	case v.Driver.ready:
		return "ready"
	case v.Driver.Gone:
		return "stopped"
	case v.Pausing:
		return "pausing"
	case v.Mode == roles.PlanningMode && v.State == roles.Idle:
		return "planning"
	}
	return string(v.State)
}
