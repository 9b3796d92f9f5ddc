package report

import (
	"time"

	"epicloop/epicstate"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// inWords gives a usage in a few words, without the figures that are not known.
func inWords(u roles.Usage) string {
	var parts []string
	if u.Turns > 0 {
		parts = append(parts, roles.Count(u.Turns, "turn"))
	}
	if u.Seconds > 0 {
		parts = append(parts, display.Seconds(u.Seconds))
	}
	if u.Tokens > 0 {
		parts = append(parts, display.Tokens(u.Tokens)+" tokens")
	}
	if u.USD > 0 {
		parts = append(parts, display.USD(u.USD))
	}
	return few(parts, ", ")
}

// Spent gives Used in a few words, and says so if its cost lacks some turns.
func (v *View) Spent() string { return spentWithout(v.Used, v.costGap()) }

// SpentOn is Spent for one task's evidence. The first task that has a cost
// makes it read the telemetry.
func (v *View) SpentOn(t *Task) string {
	used := t.Evidence().Used
	if used.USD > 0 && v.unpriced == nil {
		v.unpriced = map[string]int{}
		_ = v.Epic.ReadTelemetry(func(e epicstate.Event) {
			if Unpriced(e) {
				v.unpriced[e.TaskID]++
			}
		})
	}
	return spentWithout(used, v.unpriced[t.ID])
}

func spentWithout(u roles.Usage, unpriced int) string {
	if u.USD == 0 || unpriced == 0 {
		return inWords(u)
	}
	return inWords(u) + "+. " + leftOut(unpriced)
}

// costGap counts the turns that the cost in Used lacks, if there is such a cost.
func (v *View) costGap() int {
	if v.Used.USD == 0 {
		return 0
	}
	return v.UnpricedTurns()
}

// UnpricedTurns counts the latest run's turns for which the host reported no
// cost. It reads all the telemetry.
func (v *View) UnpricedTurns() (turns int) {
	_ = v.Epic.ReadTelemetry(func(e epicstate.Event) { // cost names telemetry that cannot be read
		if Unpriced(e) && !e.T.Before(v.Record.Started.Truncate(time.Second)) {
			turns++
		}
	})
	return turns
}

// Unpriced reports whether an event is a turn for which the host reported no cost.
func Unpriced(e epicstate.Event) bool { return e.Event == epicstate.TurnEnded && e.CostUSD == nil }

func leftOut(turns int) string {
	return "The cost leaves out " + roles.Count(turns, "turn") + " for which the host reported none."
}

// ProgressLine is a bar with the counts, time and cost: "███░░░ 3 of 6 done · 8 turns, 4m 2s".
// It is drawn after every step, so the caller keeps count of UnpricedTurns.
func (v *View) ProgressLine(unpriced int) string {
	line := display.Bar(v.Progress.Done, v.Progress.Total, 20) + " " + v.Progress.String()
	if spent := spentWithout(v.Used, unpriced); spent != "" {
		line += " · " + spent
	}
	return line
}
