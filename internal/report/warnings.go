package report

import (
	"slices"

	"epicloop/roles"
)

// Opinions returns the verdict on the plan and those of the last review round. The
// warnings of earlier rounds and runs are among their reviewers' remarks.
func (v *View) Opinions() []roles.Opinion {
	state := &v.Record.State
	opinions := slices.Clone(state.Review.Round.Opinions)
	if state.Spec.Validation.Reviewer != "" {
		opinions = slices.Insert(opinions, 0, state.Spec.Validation)
	}
	for _, earlier := range v.warnings {
		i := slices.IndexFunc(opinions, func(o roles.Opinion) bool { return o.Reviewer == earlier.Reviewer })
		if i < 0 {
			opinions = append(opinions, earlier)
			continue
		}
		for _, remark := range earlier.Remarks {
			// The stored form has lost the paths of this machine.
			same := func(r roles.Remark) bool { return v.Epic.Portable(r.String()) == remark.String() }
			if !slices.ContainsFunc(opinions[i].Remarks, same) {
				opinions[i].Remarks = append(slices.Clip(opinions[i].Remarks), remark)
			}
		}
	}
	return opinions
}

// takeWarnings lists what reviewers have found in the work that became no task.
func (v *View) takeWarnings() {
	var err error
	v.warnings, err = v.Epic.Warnings()
	v.note(err)
	for _, o := range v.Opinions() {
		for _, remark := range o.Remarks {
			if !remark.Serious() && o.Reviewer != roles.PlanReviewer {
				v.Warnings = append(v.Warnings, o.Reviewer+" review, "+remark.String())
			}
		}
	}
}
