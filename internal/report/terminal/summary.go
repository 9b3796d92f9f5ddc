package terminal

import (
	"fmt"
	"math"
	"strings"

	"epicloop/internal/report"
)

// Briefing adds what a role needs, unwrapped, since a model reads it.
func (s *Screen) Briefing(b report.Briefing) {
	s.Width = math.MaxInt32
	line := func(label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				s.hang(span{plain, label + ": "}, text)
			}
		}
	}
	task := func(label string, a report.Assignment) {
		line(label, a.ID+" "+a.Title)
		line("  Acceptance", a.Acceptance...)
		line("  Check", a.Verify...)
		line("  In the way", a.Obstacle)
	}
	line("Epic", fmt.Sprintf("%s, %s", b.Title, b.Progress))
	line("State", strings.TrimSuffix(string(b.State)+": "+b.Reason, ": "))
	line("Goal", b.Goal)
	line("Check", b.Verify...)
	line("Problem", b.Problems...)
	line("Role", string(b.Role))
	if b.Task != nil {
		task("In hand", *b.Task)
	}
	for _, a := range b.Ready {
		task("Ready", a)
	}
	for _, n := range b.Needs {
		line("For a person", fmt.Sprintf("%s %s: %s", n.Task, n.Kind, n.Text))
	}
	line("Note", b.Notes...)
	line("Done", b.Done...)
	line("Hint", b.Hints...)
	line("Decision", b.Decisions...)
	line("Risk", b.Risks...)
}
