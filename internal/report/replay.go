package report

import (
	"errors"
	"fmt"

	"epicloop/epicstate"
	"epicloop/roles"
)

// A Replay is the recorded decisions, made again.
type Replay struct {
	Same      int `json:"same"`
	Different int `json:"different"`
	// NotReplayed counts decisions whose starting state is not known, because
	// one before them differs or is missing.
	NotReplayed int        `json:"notReplayed"`
	Decisions   []Replayed `json:"decisions"`
}

// Holds reports whether every decision came out as it was recorded.
func (r *Replay) Holds() bool { return r.Different+r.NotReplayed == 0 }

// A Replayed is one decision.
type Replayed struct {
	Seq    int    `json:"seq"`
	Event  string `json:"event"`
	Result string `json:"result"` // "same", "different" or "not replayed"
	// Now says what the machine decides today.
	Now string `json:"now"`
}

// Redo feeds each recorded event to the machine, and compares the outcomes.
func Redo(epic epicstate.Epic) (*Replay, error) {
	r := &Replay{Decisions: []Replayed{}}
	var state *roles.State
	last := 0
	err := epic.ReadDecisions(func(d epicstate.Decided) {
		if d.State != nil || d.Seq != last+1 {
			state = d.State
		}
		last = d.Seq
		line := Replayed{Seq: d.Seq, Event: d.Event.Name()}
		if state == nil {
			line.Result = "not replayed"
			r.NotReplayed++
		} else if next, decision, err := decide(*state, d.Event); err != nil {
			line.Result, line.Now, state = "different", err.Error(), nil
			r.Different++
		} else if line.Now = describe(next, decision); epicstate.OutcomeDigest(next, decision) == d.Outcome {
			line.Result, state = "same", &next
			r.Same++
		} else {
			line.Result, state = "different", nil
			r.Different++
		}
		r.Decisions = append(r.Decisions, line)
	})
	return r, err
}

// decide is roles.Next for a line that may have been edited into one that no
// step would give it.
func decide(state roles.State, event roles.Event) (next roles.State, decision roles.Decision, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the event does not fit the state")
		}
	}()
	next, decision = roles.Next(state, event)
	return next, decision, nil
}

func describe(state roles.State, d roles.Decision) string {
	var parts []string
	say := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	say(d.Refusal != "", "refuses: %s", d.Refusal)
	say(d.Opened, "opens the run")
	for _, closed := range d.Closed {
		say(true, "%s is %s", closed.Attempt.Task, closed.Status)
	}
	say(len(d.Begun) > 0, "begins %s", few(d.Begun, ", "))
	for _, job := range state.Jobs {
		say(true, "waits for a %s job", job.Kind)
	}
	for _, t := range state.Turns {
		say(d.Send && t.IsSent(), "asks the %s", t.Role)
	}
	say(d.Ended, "ends in %s", state.Status)
	say(len(parts) == 0, "sends nothing")
	return few(parts, ", ")
}
