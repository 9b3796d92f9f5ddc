package loop

import (
	"cmp"
	"fmt"
	"strings"

	"epicloop/internal/prose"
	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// message is that of a task's commit: what it does, why, and what proves it.
func (j *jobRun) message() string {
	a, e := j.attempt, j.Record.State.Entry(j.Task)
	why := e.Criteria()
	if e.Answer != "" {
		why = append([]string{strings.TrimPrefix(e.Answer, roles.FeedbackLead)}, why...)
	}
	decided := only(a.Decided, func(line string) bool { return cmp.Or(j.Record.State.Addressee(line), e) == e })
	proof := report.ProofLine(proofOf(a), a.Experiments)
	passed := texts(only(a.Checks, func(r roles.Receipt) bool { return r.Result == roles.Passed && r.Source != roles.CoverageCheck }),
		func(r roles.Receipt) string { return "Passed: " + r.Command })
	waived := texts(only(a.Findings, func(f roles.Finding) bool { return f.Waived != "" }),
		func(f roles.Finding) string { return fmt.Sprintf("Waived %s: %s", f.Rule, f.Waived) })

	parts := []string{
		prose.ClipMiddle(a.Accepted.Summary, 500) + "\n",
		j.paragraph("Why: "+cmp.Or(e.Title, e.ID), why, decided),
		j.paragraph(strings.ToUpper(proof[:1])+proof[1:], passed, waived),
	}
	if mixed := j.space.Mixed(); len(mixed) > 0 {
		parts = append(parts, "Also holds changes that were uncommitted before the task: "+prose.Paths(mixed)+".\n")
	}
	return strings.Join(append(parts, fmt.Sprintf("Epic: %s\nTask: %s\n", j.Epic.Slug, j.Task)), "\n")
}

// paragraph wraps a lead and the first few items of some lists. No text of a person's
// or a model's starts a line, where git would take it for a trailer or a comment.
func (j *jobRun) paragraph(lead string, lists ...[]string) string {
	const most = 4
	wrap := func(text string) string {
		text = prose.ClipWords(display.Line(j.Epic.Portable(secret.Redact(text))), 300)
		return strings.Join(display.Wrap(text, 70), "\n  ") + "\n"
	}
	text := wrap(lead)
	for _, list := range lists {
		for _, item := range list[:min(len(list), most)] {
			text += "- " + wrap(item)
		}
		if len(list) > most {
			text += fmt.Sprintf("- and %d more\n", len(list)-most)
		}
	}
	return text
}

// proofOf grades an attempt that was accepted.
func proofOf(a *roles.Attempt) roles.Proof {
	if !roles.Verified(a.Checks) {
		return roles.Unverified
	}
	return cmp.Or(a.Experiments.Proof, roles.OnlyChecked)
}
