package report

import "epicloop/roles"

// A Changed is an old test's expectation, and the done task that changed it.
type Changed struct {
	Task string
	roles.Expectation
}

// Changed lists the expectations that the done tasks changed.
func (v *View) Changed() (all []Changed) {
	for t := range v.With(roles.Done) {
		for _, e := range t.Evidence().Changed {
			all = append(all, Changed{t.ID, e})
		}
	}
	return all
}
