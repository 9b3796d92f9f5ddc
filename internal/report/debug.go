package report

import (
	"errors"
	"fmt"
	"time"

	"epicloop/epicstate"
	"epicloop/roles"
)

// Debug is an epic's machinery as it is stored.
type Debug struct {
	Folder string `json:"folder"`
	// Locks are those that some process holds.
	Locks []epicstate.Lock `json:"locks"`
	Inbox []roles.Kind     `json:"inbox"`
	// Unfinished is the event of a step that is being applied, or was cut off.
	Unfinished roles.Kind        `json:"unfinished"`
	Bound      bool              `json:"bound"` // the driving session's binding leads here
	Problems   []string          `json:"problems"`
	Record     *epicstate.Record `json:"record"`
}

// Inspect returns what can be read of an epic, however broken it is.
func Inspect(epic epicstate.Epic, now time.Time) *Debug {
	d := &Debug{Folder: epic.Path(), Locks: []epicstate.Lock{}, Inbox: []roles.Kind{}, Problems: []string{}}
	var err error
	if d.Record, err = epic.Load(); err != nil {
		d.Record, d.Problems = &epicstate.Record{}, append(d.Problems, err.Error())
	}
	if v, err := Load(epic, d.Record, now); err != nil {
		d.Problems = append(d.Problems, err.Error())
	} else {
		d.Problems = append(d.Problems, v.Problems...)
	}
	for _, lock := range []epicstate.Lock{epicstate.StepLock, epicstate.StopLock(d.Record.Driver.ID), epicstate.RunnerLock, epicstate.ValidationLock} {
		if epic.Held(lock) {
			d.Locks = append(d.Locks, lock)
		}
	}
	for _, letter := range epic.Inbox() {
		d.Inbox = append(d.Inbox, letter.Event.Kind)
	}
	if epic.Common != "" {
		if journal := epic.Unfinished(d.Record); journal != nil {
			d.Unfinished = journal.Event.Kind
		}
	}
	binding, found := epicstate.FindBinding(d.Record.Driver.ID, epic.Root)
	d.Bound = found && binding.Slug == epic.Slug && binding.Repo.Common == epic.Common
	return d
}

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
	Seq    int        `json:"seq"`
	Event  roles.Kind `json:"event"`
	Result string     `json:"result"` // "same", "different" or "not replayed"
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
		line := Replayed{Seq: d.Seq, Event: d.Event.Kind}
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

// decide is roles.NextInPlace for a line that may have been edited into one that no
// step would give it.
func decide(state roles.State, event roles.Event) (next roles.State, decision roles.Decision, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the event does not fit the state")
		}
	}()
	next, decision = roles.NextInPlace(state, event)
	return next, decision, nil
}

func describe(state roles.State, d roles.Decision) string {
	var parts []string
	say := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	say(d.Need != nil, "needs facts that were not recorded")
	say(d.Refusal != "", "refuses: %s", d.Refusal)
	say(d.Opened, "opens the run")
	if d.Closed != nil {
		say(true, "%s is %s", d.Closed.Work.Task, d.Closed.Status)
	}
	say(len(d.Begun) > 0, "begins %s", few(d.Begun, ", "))
	say(d.Send && !d.Again, "asks the %s", state.Role)
	say(d.Send && d.Again, "asks the %s again", state.Role)
	say(d.Ended, "ends in %s", state.Standing)
	say(len(parts) == 0, "sends nothing")
	return few(parts, ", ")
}
