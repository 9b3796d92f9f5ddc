package loop

import (
	"fmt"
	"os"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/report"
	"epicloop/roles"
)

// guardrailWarning is the number of guardrail events in a phase that earns a warning.
const guardrailWarning = 3

// A phaseSummary is what a phase came to.
type phaseSummary struct {
	title                           string
	waves, done, failed, guardrails int
	used                            roles.Usage
}

func (s *phaseSummary) String() string {
	text := fmt.Sprintf("%s: %s done, %d failed", s.title, roles.Count(s.done, "task"), s.failed)
	if s.waves > 0 {
		text += ", " + roles.Count(s.waves, "wave")
	}
	cost := "cost unknown"
	if s.used.USD > 0 {
		cost = report.Money(s.used)
	}
	text += fmt.Sprintf(", %s, %s, %s.", time.Duration(s.used.Seconds)*time.Second, cost, roles.Count(s.guardrails, "guardrail event"))
	if s.guardrails >= guardrailWarning {
		text += " Warning: this phase did not go smoothly; see epicloop log."
	}
	return text
}

func inPhase(phase string) func(*roles.Entry) bool {
	return func(e *roles.Entry) bool { return e.Phase == phase }
}

// endPhase sums the phase up, and asks for its validation.
func (a *application) endPhase() {
	summary, waves := &phaseSummary{title: a.phaseTitle(a.PhaseEnded)}, map[string]bool{}
	for _, e := range a.state.Tasks {
		switch {
		case e.Phase != a.PhaseEnded:
		case e.Wave != "":
			waves[e.Wave] = true
		case e.WaveTurn > 0:
			waves[fmt.Sprint("turn ", e.WaveTurn)] = true
		}
	}
	for _, h := range handoffs(a.Epic, &a.state, inPhase(a.PhaseEnded)) {
		switch h.Status {
		case roles.Done:
			summary.done++
		case roles.Failed:
			summary.failed++
		}
		summary.used, summary.guardrails = summary.used.Plus(h.Used), summary.guardrails+len(h.Guardrails)
	}
	summary.waves, a.summary = len(waves), summary
	a.Notices = append(slices.Clip(a.Notices), "Phase ended. "+summary.String())
	if !a.again {
		_ = os.Remove(a.Epic.Path(epicstate.ValidationFile(a.PhaseEnded)))
	}
	a.Record.Validating = append(slices.Clip(a.Record.Validating), a.PhaseEnded)
}
