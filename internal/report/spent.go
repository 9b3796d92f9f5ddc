package report

import (
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// Spent gives a usage in a few words, without the figures that are not known.
func Spent(u roles.Usage) string {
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
		parts = append(parts, Money(u))
	}
	return few(parts, ", ")
}

// Money gives a reported cost, with a "+" if it lacks some turns.
func Money(u roles.Usage) string {
	if u.Unpriced > 0 {
		return display.USD(u.USD) + "+"
	}
	return display.USD(u.USD)
}

// SpentInFull is Spent, and says what a "+" stands for.
func SpentInFull(u roles.Usage) string {
	if u.USD == 0 || u.Unpriced == 0 {
		return Spent(u)
	}
	return Spent(u) + ". " + leftOut(u.Unpriced)
}

func leftOut(turns int) string {
	return "The cost leaves out " + roles.Count(turns, "turn") + " for which the host reported none."
}

// ProgressLine is a bar with the counts, time and cost: "███░░░ 3 of 6 done · 8 turns, 4m 2s".
func (v *View) ProgressLine() string {
	line := display.Bar(v.Progress.Done, v.Progress.Total, 20) + " " + v.Progress.String()
	if spent := SpentInFull(v.Used); spent != "" {
		line += " · " + spent
	}
	return line
}
