package report

import (
	"epicloop/epicstate"
	"epicloop/roles"
)

// A Dossier is the report as data.
type Dossier struct {
	Status    *View                `json:"status"`
	Result    Result               `json:"result"`
	Cost      *Cost                `json:"cost"`
	Handoffs  []*epicstate.Handoff `json:"handoffs"`
	Commits   map[string]string    `json:"commits"` // by task
	Decisions []string             `json:"decisions"`
	Risks     []string             `json:"risks"`
}

// Dossier gathers the report's data.
func (v *View) Dossier(cost *Cost) Dossier {
	v.FindChange()
	d := Dossier{
		Status: v, Result: v.Result(), Cost: cost, Handoffs: []*epicstate.Handoff{}, Commits: map[string]string{},
		Decisions: orEmpty(v.Decisions()), Risks: orEmpty(v.Risks()),
	}
	for i := range v.Tasks {
		if h := v.Tasks[i].Handoff; h != nil {
			d.Handoffs = append(d.Handoffs, h)
		}
	}
	for t := range v.With(roles.Done) {
		if commit := v.Commit(t); commit != "" {
			d.Commits[t.ID] = commit
		}
	}
	return d
}
