package roles

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// charge adds what a turn or a job has used to the run, and to its attempt if a is
// not nil. The run is charged only once for time in which several things ran.
func (m *machine) charge(a *Attempt, used Usage) {
	if a != nil {
		a.Used = a.Used.Plus(used)
	}
	now := m.event.At
	from := now.Add(-time.Duration(used.Seconds * float64(time.Second)))
	for _, t := range m.Turns {
		if t.IsSent() && t.Sent.Before(from) {
			from = t.Sent
		}
	}
	used.Seconds = max(min(now.Sub(from), now.Sub(m.Spent.Until)).Seconds(), 0)
	m.Spent.Used, m.Spent.Until = m.Spent.Used.Plus(used), now
}

// holdsBack says why no further prompt may be sent for an attempt, or for the run
// if a is nil. It returns nil if one may.
func (m *machine) holdsBack(a *Attempt) *Stopping {
	if s := m.Stopping; s != nil && (!s.AfterTasks || a == nil) {
		return s
	}
	for _, g := range m.Gauges(a) {
		if g.Name == "turns" {
			g.Used += float64(count(m.Turns, (*Turn).IsSent))
		}
		if g.Used >= g.Limit {
			reason := fmt.Sprintf("the limit %s: %s is used up", g.Name, number(g.Limit))
			return &Stopping{Status: Paused, Ending: Ending{Cause: AtLimit, Reason: reason, NextStep: "epicloop resume grants as much again"}}
		}
	}
	if m.event.NoPrompt != "" {
		return &Stopping{Status: Paused, Ending: m.halted(Halt{Cause: HostTrouble, Reason: m.event.NoPrompt})}
	}
	return nil
}

// renew grants a fresh allowance of each limit that is used up, and of no
// other: passing a task's minutes must not double what the run may spend.
func (s *State) renew() {
	for _, a := range append([]*Attempt{nil}, s.Attempts...) {
		for _, g := range s.Gauges(a) {
			if g.Used < g.Limit {
				continue
			}
			switch run := &s.Spent; g.Name {
			case "turns":
				run.Granted.Turns = run.Used.Turns
			case "hours":
				run.Granted.Seconds = run.Used.Seconds
			case "tokens":
				run.Granted.Tokens = run.Used.Tokens
			case "usd":
				run.Granted.USD = run.Used.USD
			case "task-turns":
				a.Granted.Turns = a.Used.Turns
			case "task-minutes":
				a.Granted.Seconds = a.Used.Seconds
			case "task-usd":
				a.Granted.USD = a.Used.USD
			}
		}
	}
}

// A Gauge shows how much of a limit's present allowance is used.
type Gauge struct {
	Name  string  `json:"name"`
	Used  float64 `json:"used"`
	Limit float64 `json:"limit"`
}

// Gauges lists the limits in force on the run, and on an attempt if a is not nil.
func (s *State) Gauges(a *Attempt) []Gauge {
	l, run := s.Terms.Settings.Limits, s.Spent.Used.Minus(s.Spent.Granted)
	all := []Gauge{
		{"turns", float64(run.Turns), float64(l.Turns)},
		{"hours", run.Seconds / 3600, l.Hours},
		{"tokens", float64(run.Tokens), float64(l.Tokens)},
		{"usd", run.USD, l.USD},
	}
	if a != nil {
		task := a.Used.Minus(a.Granted)
		all = append(all,
			Gauge{"task-turns", float64(task.Turns), float64(l.TaskTurns)},
			Gauge{"task-minutes", task.Seconds / 60, l.TaskMinutes},
			Gauge{"task-usd", task.USD, l.TaskUSD})
	}
	return except(all, func(g Gauge) bool { return g.Limit <= 0 })
}

// shareOfBudget returns the most that a new turn may cost, or 0 for no limit. What
// is left, less the shares of the turns in progress, is split among the free slots.
func (s *State) shareOfBudget(a *Attempt) (usd float64) {
	for _, g := range s.Gauges(a) {
		left := g.Limit - g.Used
		if g.Name == "usd" && s.parallel() {
			for _, t := range s.Turns {
				if t.IsSent() {
					left -= t.USD
				}
			}
			left /= float64(max(s.Driver.Slots+1-count(s.Turns, (*Turn).IsSent), 2))
		}
		if left = max(left, 0.0001); g.Name == "usd" || g.Name == "task-usd" {
			usd = min(cmp.Or(usd, left), left)
		}
	}
	return usd
}

// MinutesLeft returns how long a turn may last without overrunning a limit by much.
func (s *State) MinutesLeft(t *Turn) float64 {
	a, minutes := s.Attempt(t.Task), s.Terms.Settings.Limits.TaskMinutes
	if a == nil { // a short allowance for tasks must not cut a plan or a review short
		minutes = max(minutes, Settings{}.WithDefaults(0).Limits.TaskMinutes)
	}
	for _, g := range s.Gauges(a) {
		switch left := max(g.Limit-g.Used, 0.0001); g.Name {
		case "hours":
			minutes = min(minutes, left*60)
		case "task-minutes":
			minutes = min(minutes, left)
		}
	}
	return minutes
}

func number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
