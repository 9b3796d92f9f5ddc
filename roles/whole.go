package roles

import (
	"cmp"
	"fmt"
	"slices"

	"epicloop/internal/prose"
)

// This file holds what must be true of the epic as a whole: at the end of a phase,
// and before a success.

// A CommitCheck is what the final checks showed on the committed files alone.
type CommitCheck struct {
	Tree     string    `json:"tree,omitempty"` // of the work tree at the time
	Findings []Finding `json:"findings,omitempty"`
	Untried  []string  `json:"untried,omitempty"`
}

func anyTask(*Entry) bool { return true }

func (s *State) allSettled() bool { return len(s.ids((*Entry).settled)) == len(s.Tasks) }

// validate runs the done tasks' checks again after a phase has ended, and gives
// the techlead a turn if one no longer holds. It reports whether the run may go on.
func (m *machine) validate() bool {
	phases := m.Gate.Unvalidated
	if len(phases) == 0 {
		return true
	}
	receipts, known := m.check(m.DoneChecks(anyTask), false)
	if !known {
		return false
	}
	for _, phase := range phases {
		m.out.Validated = append(m.out.Validated, Validation{phase, m.receipts(m.DoneChecks(func(e *Entry) bool { return e.Phase == phase }), receipts, nil)})
	}
	m.Gate.Unvalidated, m.Gate.Whole.Checks, m.Gate.Whole.Findings = nil, nil, m.undone(receipts)
	m.Gate.Whole.waive()
	obstacle := m.Gate.Whole.Obstacle()
	if obstacle == "" || m.allSettled() {
		return true
	}
	m.notice("The phase has ended, but %s.", obstacle)
	m.Mail.Choices = nil
	m.ask(Techlead, "", Main).Mends = phases[len(phases)-1]
	return false
}

// undone finds the done tasks whose own checks fail. Tasks that share a check get one finding.
func (s *State) undone(receipts []Receipt) (findings []Finding) {
	for _, r := range receipts {
		if r.Source != TaskCheck || !r.Failed() {
			continue
		}
		if ids := s.ids(func(e *Entry) bool { return e.Status == Done && slices.Contains(e.Commands(), r.Command) }); len(ids) > 0 &&
			!slices.ContainsFunc(findings, func(f Finding) bool { return f.Task == ids[0] }) {
			findings = append(findings, Finding{
				ID: "undone-task-" + ids[0], Rule: "undone-task", Blocking: true, Task: ids[0],
				Text: fmt.Sprintf("%s is done, but its check no longer holds: %s", ids[0], r), Evidence: prose.ClipStart(r.Output(), 1000),
			})
		}
	}
	return findings
}

// checkAhead runs, before an attempt lands, what validate and finish would run on
// the same tree just after, so that its commit can hold the records of the phase
// and the run. It reports whether that is done.
func (m *machine) checkAhead(a *Attempt) bool {
	e := m.entry(a.Task)
	switch {
	case len(m.ids((*Entry).settled)) == len(m.Tasks)-1:
		receipts, known := m.check(m.finalChecks(e), false)
		return known && (FirstFailed(receipts) != nil || m.checkCommit(receipts))
	case e.Phase != "" && m.closes(e, func(other *Entry) bool { return other.Phase == e.Phase }):
		_, known := m.check(m.DoneChecks(anyTask), false)
		return known
	}
	return true
}

// finalChecks lists the checks of the epic, of its done tasks and of one that is
// about to be done, which may be nil, and last its until.
func (s *State) finalChecks(landing *Entry) []Check {
	var list checkList
	for _, c := range s.DoneChecks(anyTask) {
		list = list.add(c.Source, c.Command)
	}
	if landing != nil {
		list = list.add(TaskCheck, landing.Commands()...)
	}
	return list.add(UntilCheck, s.Terms.Settings.Until...).checks
}

// checkCommit has the checks that hold in Main tried on its committed files alone.
// It reports whether Gate.CommitCheck has the result.
func (m *machine) checkCommit(receipts []Receipt) bool {
	job := Job{Kind: CommitCheckJob, Workspace: Main}
	for _, r := range receipts {
		if r.Holds() {
			job.Checks = append(job.Checks, r.Check)
		}
	}
	if len(job.Checks) == 0 {
		m.Gate.CommitCheck = CommitCheck{Tree: m.Gate.Files.Tree}
	}
	if m.Gate.CommitCheck.Tree != m.Gate.Files.Tree {
		m.queue(job)
	}
	return m.Gate.CommitCheck.Tree == m.Gate.Files.Tree
}

// finalEvidence proves the final tree into Gate.Whole, and reports whether it has.
// A red baseline excuses nothing any more.
func (m *machine) finalEvidence() bool {
	receipts, known := m.check(m.finalChecks(nil), true)
	if !known {
		return false
	}
	settings, whole := &m.Terms.Settings, &m.Gate.Whole
	for i, r := range receipts {
		receipts[i].Excused = false
		receipts[i].OldFailures = r.OldFailures && !m.Terms.Options.AllowRed && !slices.Contains(settings.Until, r.Command)
	}
	whole.Checks = except(receipts, func(r Receipt) bool {
		return r.Source == TaskCheck && !slices.Contains(settings.Until, r.Command) && !slices.Contains(settings.Verify, r.Command)
	})
	whole.Findings = m.Gate.Scanned
	if FirstFailed(whole.Checks) == nil {
		if !m.checkCommit(receipts) {
			return false
		}
		whole.Findings = slices.Concat(m.undone(receipts), m.Gate.CommitCheck.Findings, m.Gate.Scanned)
	}
	if whole.waive(); whole.Obstacle() == "" && m.spansPhases() {
		m.out.Validated = append(m.out.Validated, Validation{WholeEpic, except(receipts, func(r Receipt) bool { return r.Source == UntilCheck })})
	}
	return true
}

// spansPhases reports whether a task's own check could have been broken by later
// work that its phase's validation does not see.
func (s *State) spansPhases() bool {
	var first *Entry
	for i := range s.Tasks {
		switch e := &s.Tasks[i]; {
		case e.Status != Done:
		case first != nil && (e.Phase == "" || e.Phase != first.Phase):
			return true
		case first == nil && len(e.Commands()) > 0:
			first = e
		}
	}
	return false
}

// finish ends an epic whose every task is settled, if the final evidence agrees.
func (m *machine) finish() {
	if m.trackerBroken() || !m.finalEvidence() {
		return
	}
	whole := &m.Gate.Whole
	red := FirstFailed(whole.Checks)
	switch obstacle := whole.Obstacle(); {
	case obstacle == "" && m.Terms.Settings.Review && !m.Review.Current:
		m.beginReview()
	case obstacle != "" && m.Gate.FinalRounds < m.Terms.Settings.Limits.Attempts:
		m.notice("Every task is closed, but %s.", obstacle)
		m.ask(Techlead, "", Main).Mends = WholeEpic
	case red != nil:
		m.end(Partial, Ending{
			Cause:    FinalCheckRed,
			Reason:   fmt.Sprintf("every task is closed, but %s; see %s", red, red.Log),
			NextStep: "fix it, or add tasks to the tracker, then: epicloop resume",
		})
	default:
		m.conclude()
	}
}

// conclude ends a run whose final checks hold: in success, unless something is
// left that only a person can accept.
func (m *machine) conclude() {
	if m.Gate.Whole.Obstacle() == "" && !m.seekBacking(nil) {
		return
	}
	open := m.AwaitingApproval()
	if len(open) == 0 {
		m.Gate.AcceptedBefore = m.Gate.acceptedFailures()
		m.succeed()
		return
	}
	next := "if you accept that: epicloop approve"
	if len(open) > len(m.Gate.Unbacked) { // a waived change that has landed stays in the history
		next += ". Or put it right, then: epicloop resume"
	}
	m.end(Waiting, Ending{Cause: OpenFindings, Reason: "every task is closed, but " + prose.Join(open, "; ", 3), NextStep: next})
}

// AwaitingApproval says what keeps a run whose tasks are all closed from success.
func (s *State) AwaitingApproval() (open []string) {
	g := &s.Gate
	for _, f := range g.Whole.Findings {
		if f.Stands() {
			open = append(open, fmt.Sprintf("%s stands: %s", f.ID, prose.ClipWords(f.String(), 300)))
		}
	}
	for _, f := range slices.Concat(g.Unbacked, g.Whole.WaivedBy(ByNobody)) {
		open = append(open, fmt.Sprintf("the session waived %s with no second opinion (%s): %s", f.ID, cmp.Or(f.Task, "the epic"), prose.ClipWords(f.String(), 300)))
	}
	for _, r := range g.Whole.Checks {
		if r.OldFailures && !g.FailuresAccepted && !g.acceptedBefore(r) && s.Terms.Settings.KnownFailures != AllowKnownFailures {
			open = append(open, "these tests still fail, as they did before the run: "+r.Tests.Names())
		}
	}
	return open
}

// acceptWhatIsOpen is a person's approval of all that the run's ending has named.
func (m *machine) acceptWhatIsOpen() {
	g := &m.Gate
	for _, text := range m.AwaitingApproval() {
		m.log("Approved", "A person accepted that "+text)
	}
	for _, f := range g.Whole.Findings {
		if f.Stands() || f.Backing == ByNobody {
			g.Whole.waive(Waiver{f.ID, "a person approved it", ByPerson})
		}
	}
	g.Unbacked, g.FailuresAccepted = nil, slices.ContainsFunc(g.Whole.Checks, func(r Receipt) bool { return r.OldFailures })
}

// acceptedFailures names the tests that still fail in the final checks, with a person's
// leave. One that has been mended is not among them, so they are asked if it fails again.
func (g *Gate) acceptedFailures() (names []string) {
	for _, r := range g.Whole.Checks {
		for _, failure := range r.Tests.Failures {
			if r.OldFailures && (g.FailuresAccepted || g.acceptedBefore(r)) {
				names = union(names, []string{failure.Test})
			}
		}
	}
	return names
}

// acceptedBefore reports whether a person accepted each of a check's failures at the
// epic's last success. A receipt names only the first few, so with more they are asked again.
func (g *Gate) acceptedBefore(r Receipt) bool {
	return r.Tests.Failed == len(r.Tests.Failures) &&
		!slices.ContainsFunc(r.Tests.Failures, func(f TestFailure) bool { return !slices.Contains(g.AcceptedBefore, f.Test) })
}
