package report

import (
	"cmp"
	"fmt"
	"strings"

	"epicloop/internal/prose"
	"epicloop/roles"
)

// ProofLine says what shows that a done task works.
func (t *Task) ProofLine() string { return ProofLine(t.Proof, t.Evidence().Experiments) }

// ProofLine puts a grade of proof into words, with the experiments behind it.
func ProofLine(proof roles.Proof, e roles.Experiments) string {
	switch {
	case proof == roles.Proved && e.ByCompileError:
		return "proved, by a compile error alone: " + e.ProvedBy + " does not build without the change"
	case proof == roles.Proved:
		return "proved: " + e.ProvedBy + " fails without the change"
	case proof == roles.OnlyChecked:
		return "checked: the checks pass, but nothing was seen to fail without the change"
	case proof == roles.Unverified:
		return "unverified: no passing check is on record"
	}
	return ""
}

// Proofs sums the done tasks up, as in "8 done: 6 proved, 2 checked; 1 old
// expectation changed". It is "" if there are none.
func (v *View) Proofs() string {
	counts, compiled, changed := map[roles.Proof]int{}, 0, 0
	for t := range v.With(roles.Done) {
		e := t.Evidence().Experiments
		counts[t.Proof]++
		if changed += e.Expectations; e.ByCompileError {
			compiled++
		}
	}
	var parts []string
	for _, proof := range []roles.Proof{roles.Proved, roles.OnlyChecked, roles.Unverified} {
		if counts[proof] > 0 {
			parts = append(parts, fmt.Sprint(counts[proof], " ", proof))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	line := fmt.Sprintf("%d done: %s", v.Progress.Done, strings.Join(parts, ", "))
	if changed > 0 {
		line += "; " + roles.Count(changed, "old expectation") + " changed"
	}
	if compiled > 0 {
		line += fmt.Sprintf("; %s by a compile error alone", roles.Count(compiled, "proof"))
	}
	return line
}

// ChangedExpectations shows, before and after, what the done tasks have changed in old tests.
func (v *View) ChangedExpectations() (lines []string) {
	for t := range v.With(roles.Done) {
		for _, e := range t.Evidence().Changed {
			e.Before, e.After = prose.ClipEnd(e.Before, 150), prose.ClipEnd(e.After, 150)
			lines = append(lines, fmt.Sprintf("%s changed %s", t.ID, e))
		}
	}
	return lines
}

// doubtsOfTests lists what the tests' results and the experiments leave open.
func (v *View) doubtsOfTests() (doubts []string) {
	var untried []string
	cause := ""
	for t := range v.With(roles.Done) {
		if causes := t.Evidence().Untried; len(causes) > 0 {
			untried, cause = append(untried, t.ID), cmp.Or(cause, causes[0])
		}
	}
	if len(untried) > 0 {
		doubts = append(doubts, fmt.Sprintf("In %s, %s", few(untried, ", "), cause))
	}
	if v.State == roles.Idle {
		return doubts
	}
	gate := &v.Record.State.Gate
	for _, r := range gate.GoodChecks {
		if r.OldFailures {
			doubts = append(doubts, "Failing since before the run: "+r.Tests.Names())
		}
	}
	if len(gate.Flaky) > 0 {
		doubts = append(doubts, "Flaky tests, which failed and then passed: "+few(gate.Flaky, ", "))
	}
	for _, untried := range gate.CommitCheck.Untried {
		doubts = append(doubts, "At the end, "+untried)
	}
	return doubts
}
