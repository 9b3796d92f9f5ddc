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
func (f facts) fillSpec(p *prompt) {
	state := &f.Record.State
	p.Spec = cmp.Or(string(gate.ReadFile(f.Epic.Root, f.Epic.Rel(epicstate.SpecFile), 2*int64(p.most))), "(missing)")
	p.flex(&p.Spec, f.Epic.Rel(epicstate.SpecFile))
	p.Files, p.Hints = strings.Join(state.Spec.Files, "\n"), strings.Join(state.Spec.Notes, "\n")
	p.flex(&p.Files, "")
	p.flex(&p.Hints, "")
	p.Findings = texts(state.Spec.Validation.Remarks, roles.Remark.String)
}
