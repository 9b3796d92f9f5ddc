package loop

import (
	"epicloop/epicstate"
	"epicloop/roles"
)

// usedAfter returns the epic's total once a decision has led to a state. Unlike the
// run's own figures, it never starts again.
func (s *Step) usedAfter(event roles.Event, state *roles.State, decision roles.Decision) roles.Usage {
	total, before := s.Record.Used, s.Record.State.Spent.Used
	if event.Start != nil || total.Turns == 0 && decision.Spoke != nil {
		if total = s.Epic.Used(s.Record); total.Turns == 0 {
			total = s.usedOnRecord()
		}
	}
	if event.Start != nil && (!s.Record.State.Open && state.Open || state.Spent.Used.Turns < before.Turns) {
		return total // a run has opened, and counts from nothing
	}
	more := state.Spent.Used.Minus(before)
	if decision.Spoke != nil && more.Turns == 0 {
		more.Turns = 1 // it was cut short and counts against no limit, but was paid for
		if more.USD == 0 {
			more.Unpriced = 1
		}
	}
	return total.Plus(more)
}

// usedOnRecord works the total out for an epic that has run without keeping one.
func (s *Step) usedOnRecord() roles.Usage {
	var seen, handedOff roles.Usage
	_ = s.Epic.ReadTelemetry(func(e epicstate.Event) { // without it, the other sources serve
		if e.Event != epicstate.TurnEnded || e.Seq > s.Record.Seq {
			return
		}
		turn := roles.Usage{Turns: 1, Seconds: e.Seconds, Unpriced: 1}
		if e.Usage != nil {
			turn.Tokens = e.Usage.Total()
		}
		if e.CostUSD != nil {
			turn.USD, turn.Unpriced = *e.CostUSD, 0
		}
		seen = seen.Plus(turn)
	})
	for _, task := range s.Epic.HandedOff() {
		if h, _ := s.Epic.Handoff(task); h != nil {
			handedOff = handedOff.Plus(h.Used)
		}
	}
	most := s.Record.State.Spent.Used
	for _, other := range []roles.Usage{seen, handedOff} {
		if other.Turns > most.Turns {
			most = other
		}
	}
	return most
}

func (d *decided) writeUsed() error { return d.Epic.WriteUsed(d.Record.Used) }
