package roles

import (
	"fmt"
	"strconv"
)

// halted says why no further prompt may be sent, if that is so.
func (m *machine) halted() (Ending, bool) {
	if m.Pause == AtOnce || m.Pause == AfterTask && m.Work == nil {
		return userPaused(), true
	}
	if reason := m.limitReached(); reason != "" {
		return Ending{Cause: AtLimit, Reason: reason, WayOn: "epicloop resume grants as much again"}, true
	}
	return m.event.Ending, m.event.Ending.Cause != ""
}

// limitReached names the first limit that is used up, or returns "".
func (s *State) limitReached() string {
	for _, g := range s.Gauges() {
		if g.Used >= g.Limit {
			return fmt.Sprintf("the limit %s: %s is used up", g.Name, number(g.Limit))
		}
	}
	return ""
}

// renew grants a fresh allowance of each limit that is used up, and of no
// other: passing a task's minutes must not double what the run may spend.
func (s *State) renew() {
	for _, g := range s.Gauges() {
		if g.Used < g.Limit {
			continue
		}
		switch g.Name {
		case "turns":
			s.Granted.Turns = s.Used.Turns
		case "hours":
			s.Granted.Seconds = s.Used.Seconds
		case "tokens":
			s.Granted.Tokens = s.Used.Tokens
		case "usd":
			s.Granted.USD = s.Used.USD
		case "task-turns":
			s.Work.Granted.Turns = s.Work.Used.Turns
		case "task-minutes":
			s.Work.Granted.Seconds = s.Work.Used.Seconds
		case "task-usd":
			s.Work.Granted.USD = s.Work.Used.USD
		}
	}
}

// A Gauge shows how much of a limit's present allowance is used.
type Gauge struct {
	Name  string  `json:"name"`
	Used  float64 `json:"used"`
	Limit float64 `json:"limit"`
}

// Gauges lists the limits in force on the run, and on the task in hand.
func (s *State) Gauges() []Gauge {
	l, run := s.Terms.Settings.Limits, s.Used.Minus(s.Granted)
	all := []Gauge{
		{"turns", float64(run.Turns), float64(l.Turns)},
		{"hours", run.Seconds / 3600, l.Hours},
		{"tokens", float64(run.Tokens), float64(l.Tokens)},
		{"usd", run.USD, l.USD},
	}
	if s.Work != nil {
		task := s.Work.Used.Minus(s.Work.Granted)
		all = append(all,
			Gauge{"task-turns", float64(task.Turns), float64(l.TaskTurns)},
			Gauge{"task-minutes", task.Seconds / 60, l.TaskMinutes},
			Gauge{"task-usd", task.USD, l.TaskUSD})
	}
	var set []Gauge
	for _, g := range all {
		if g.Limit > 0 {
			set = append(set, g)
		}
	}
	return set
}

func number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
