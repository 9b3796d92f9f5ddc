package report

import "epicloop/epicstate"

// endedInOrder reports whether the last run came to an ending, and nothing has run
// since. An answer sets such an epic running again, with no driver.
func (v *View) endedInOrder() bool {
	ended := false
	v.note(v.Epic.ReadTelemetry(func(e epicstate.Event) {
		switch e.Event {
		case epicstate.RunStarted, epicstate.TurnEnded, epicstate.CheckRan, epicstate.RunEnded:
			ended = e.Event == epicstate.RunEnded
		}
	}))
	return ended && v.Record.State.SentTurn() == nil
}
