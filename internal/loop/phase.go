package loop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"epicloop/internal/report"
	"epicloop/roles"
)

// guardrailWarning is the number of guardrail events in a phase that earns a warning.
const guardrailWarning = 3

// A phaseSummary is what a phase came to.
type phaseSummary struct {
	title                           string
	waves, done, failed, guardrails int
	kinds                           map[string]int // of the guardrail events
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
	text += fmt.Sprintf(", %s, %s, %s%s.", time.Duration(s.used.Seconds)*time.Second, cost, roles.Count(s.guardrails, "guardrail event"), s.whichGuardrails())
	if s.guardrails >= guardrailWarning {
		text += " Warning: this phase did not go smoothly; see epicloop log."
	}
	return text
}

// whichGuardrails counts the events by kind: " (2 reworks, 1 stall)".
func (s *phaseSummary) whichGuardrails() string {
	if len(s.kinds) == 0 {
		return ""
	}
	nouns := map[string]string{"retry": "rework", "finding": "blocking finding", "fallback": "model fallback"}
	counts := texts(slices.Sorted(maps.Keys(s.kinds)), func(kind string) string { return roles.Count(s.kinds[kind], cmp.Or(nouns[kind], kind)) })
	return " (" + strings.Join(counts, ", ") + ")"
}

func inPhase(phase string) func(*roles.Entry) bool {
	return func(e *roles.Entry) bool { return e.Phase == phase }
}

// sumUp says what a phase has come to.
func (d *decided) sumUp(phase string) *phaseSummary {
	state, summary, waves := &d.Record.State, &phaseSummary{title: d.phaseTitle(phase), kinds: map[string]int{}}, map[string]bool{}
	for _, e := range state.Tasks {
		if e.Phase == phase && e.Wave != "" {
			waves[e.Wave] = true
		}
	}
	for _, h := range handoffs(d.Epic, state, inPhase(phase)) {
		switch h.Status {
		case roles.Done:
			summary.done++
		case roles.Failed:
			summary.failed++
		}
		summary.used, summary.guardrails = summary.used.Plus(h.Used), summary.guardrails+len(h.Guardrails)
		for _, g := range h.Guardrails {
			summary.kinds[g.Type]++
		}
	}
	summary.waves = len(waves)
	return summary
}
