package loop

import (
	"cmp"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/roles"
)

// fillSpec serves the roles that come before a plan: the explorer, the planner
// and the plan's reviewer.
func (s *Step) fillSpec(d *draft) {
	state := &s.Record.State
	if state.Mode == roles.PlanningMode {
		return
	}
	d.Spec = cmp.Or(string(gate.ReadFile(s.Epic.Root, s.Epic.Rel(epicstate.SpecFile), 2*promptBytes)), "(missing)")
	d.flex(&d.Spec, s.Epic.Rel(epicstate.SpecFile))
	d.Files, d.Hints = strings.Join(state.Spec.Files, "\n"), strings.Join(state.Spec.Notes, "\n")
	d.flex(&d.Files, "")
	d.flex(&d.Hints, "")
	d.Findings = texts(state.Spec.Validation.Remarks, roles.Remark.String)
}
