package loop

import (
	"time"

	"epicloop/epicstate"
	"epicloop/roles"
)

// writeValidations stores the checks of each phase that has ended, with a scan of
// the phase's work as a whole.
func (d *decided) writeValidations() error {
	state := &d.Record.State
	for _, v := range d.Decision.Validated {
		result := epicstate.Validation{TargetID: v.Phase, Checks: append([]roles.Receipt{}, v.Checks...), ValidatedAt: d.Event.At.Truncate(time.Second)}
		covers := func(e *roles.Entry) bool { return isDone(e) && e.Phase == v.Phase }
		if done := handoffs(d.Epic, state, covers); len(done) > 0 && v.Phase != roles.WholeEpic {
			diff, err := d.readDiff(d.Epic.FirstBase(done), state.Gate.Files.Tree)
			if result.Findings = findingsIn(done, diff.Scan(d.Epic.Root, state.DoneChecks(covers)).Findings); err != nil {
				result.Error = err.Error()
			}
		}
		if err := d.Epic.WriteValidation(result); err != nil {
			return err
		}
	}
	return nil
}

// findingsIn keeps the findings in files that the tasks changed, and marks those
// that were waived at the time.
func findingsIn(done []*epicstate.Handoff, findings []roles.Finding) []roles.Finding {
	changed, waived := map[string]bool{"": true}, map[[2]string]string{}
	for _, h := range done {
		for _, file := range h.WhatChanged {
			changed[file.Path] = true
		}
		for _, f := range h.Findings {
			if f.Waived != "" {
				waived[[2]string{f.Rule, f.File}] = f.Waived
			}
		}
	}
	findings = only(findings, func(f roles.Finding) bool { return changed[f.File] })
	for i, f := range findings {
		findings[i].Waived = waived[[2]string{f.Rule, f.File}]
	}
	return findings
}
