package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Waiver lets a task be accepted despite a blocking finding.
type Waiver struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// begin puts a task in hand.
func (m *machine) begin(e *Entry, brief string) {
	m.announce(e)
	e.Saved = false
	m.Work = &Work{Task: e.ID, Brief: brief, TestsFirst: m.TestsFirst(e)}
	m.Misses, m.Stalls = 0, 0
	if e.Draft != nil {
		m.applyDraft()
		return
	}
	m.ask(Engineer)
}

// announce marks a task as under way, unless its wave did so already.
func (m *machine) announce(e *Entry) {
	if e.Draft == nil || !e.Draft.Finished {
		m.out.Begun = append(m.out.Begun, e.ID)
	}
	untouched := func(other *Entry) bool { return other.Phase != e.Phase || other.Status == Todo || other.Aside }
	if e.Phase != "" && len(m.ids(untouched)) == len(m.Tasks) {
		m.out.PhaseBegun = e.Phase
	}
	e.Status = Doing
}

// TestsFirst reports whether a task must show failing tests before its code.
func (s *State) TestsFirst(e *Entry) bool {
	if e.TDD != nil {
		return *e.TDD && !s.Terms.Options.NoTDD
	}
	return s.Terms.Settings.TDD
}

// engineer takes the report of a finished turn to the gate.
func (m *machine) engineer(report string, changed bool) {
	w := m.Work
	w.Report, m.Misses = report, 0
	if !m.inspect() {
		return
	}
	if w.TestsFirst && m.sawRed() {
		w.TestsFirst, w.Red, w.RedTree = false, w.Checks, m.event.Tree
		m.Stalls = 0
		m.notice("%s: the new tests fail, as they should before the code is written.", w.Task)
		m.ask(Engineer)
		return
	}
	m.entry(w.Task).Status = NeedReview
	if changed || w.Attempts == 0 {
		w.Attempts++
		m.Stalls = 0
	} else if m.stall(fmt.Sprintf("the engineer changed nothing when %s was sent back", w.Task)) {
		m.Role, m.TurnTree = Techlead, m.event.Tree
		m.Turn++
		return
	}
	m.ask(Techlead)
}

// inspect runs the checks and the scan for the task in hand.
func (m *machine) inspect() bool {
	w := m.Work
	receipts, ok := m.check(m.TaskChecks(m.entry(w.Task)))
	scan := m.event.Facts.Scan
	if scan == nil {
		m.out.Need = cmp.Or(m.out.Need, &Need{})
		m.out.Need.Scan = true
	}
	if !ok || scan == nil {
		return false
	}
	before := map[string]bool{}
	for _, f := range w.Findings {
		before[f.ID] = true
	}
	w.Tree, w.Checks, w.Findings = m.event.Tree, receipts, slices.Clone(scan.Findings)
	w.TestsAdded, w.Empty = scan.TestsAdded, scan.Empty
	if w.TestsFirst && !m.sawRed() {
		w.Findings = append(w.Findings, redStepFinding(scan.ChangesTests, receipts))
	}
	for _, f := range w.Findings {
		if !before[f.ID] {
			m.guard("finding", f.ID)
		}
	}
	w.waive(nil)
	return true
}

// sawRed reports whether tests were changed and a check failed for it. A check
// that hangs, or too little coverage, shows nothing about the new tests.
func (m *machine) sawRed() bool {
	return m.event.Facts.Scan.ChangesTests && slices.ContainsFunc(m.Work.Checks, func(r Receipt) bool {
		return r.Result == Red && !r.Excused && r.Source != CoverageCheck
	})
}

func redStepFinding(changesTests bool, receipts []Receipt) Finding {
	id, text := "tests-not-red", "no check was seen to fail on the new tests"
	switch {
	case !changesTests:
		id, text = "no-tests", "the task is tests first, and no test was added or changed"
	case Verified(receipts):
		id, text = "tests-pass-at-once", "the new tests passed at once, so they may not test the change"
	}
	return Finding{ID: id, Rule: id, Blocking: true, Text: text}
}

// stale reports whether the evidence is not that of the present tree and terms.
func (m *machine) stale() bool {
	w := m.Work
	return w.Tree != m.event.Tree || !slices.EqualFunc(w.Checks, m.TaskChecks(m.entry(w.Task)), func(r Receipt, c Check) bool {
		return r.Check == c && (r.Result != NotRun || !m.Terms.MayRun(c.Command, m.event.Unasked))
	})
}

func (m *machine) redCheck() *Receipt { return FirstFailed(m.Work.Checks) }

// waive adds waivers, and marks the findings that any waiver so far names.
func (w *Work) waive(more []Waiver) {
	w.Waivers = plus(w.Waivers, more...)
	w.Findings = slices.Clone(w.Findings)
	reasons := map[string]string{}
	for _, waiver := range w.Waivers {
		reasons[strings.ToLower(waiver.ID)] = waiver.Reason
	}
	for i, f := range w.Findings {
		w.Findings[i].Waived = reasons[strings.ToLower(f.ID)]
	}
}

// Obstacle says why the task cannot be accepted, or "" if it can.
func (w *Work) Obstacle() string {
	if red := FirstFailed(w.Checks); red != nil {
		return red.String()
	}
	for _, f := range w.Findings {
		if f.Blocking && f.Waived == "" {
			return fmt.Sprintf("finding %s is neither fixed nor waived with a reason", f.ID)
		}
	}
	return ""
}

// close ends the work on the task in hand.
func (m *machine) close(status Status, summary string) {
	e := m.entry(m.Work.Task)
	m.Work.Used, m.Work.Guardrails = m.Work.Used.Plus(e.Early.Used), slices.Concat(e.Early.Guardrails, m.Work.Guardrails)
	e.Early = Early{}
	m.out.Closed = &Closure{Work: *m.Work, Status: status, Summary: summary}
	e.Status, e.Draft = status, nil
	if status != Done {
		// What made them pass is taken back, and the next task is not to blame.
		m.RedVerify = union(m.RedVerify, m.Work.Greened)
	}
	m.Work, m.Role, m.Sent, m.Objection = nil, "", false, ""
	m.Misses, m.Stalls = 0, 0
	switch status {
	case Done:
		m.Tally.Attempted++
		m.Tally.Streak = 0
		m.Accepted = Accepted{e.ID, m.out.Closed.Work.Attempts}
		m.Review.Current = false
		e.Answer, e.Hints = "", nil
	case Failed:
		m.Tally = Tally{m.Tally.Attempted + 1, m.Tally.Failed + 1, m.Tally.Streak + 1}
	}
	m.spreadFailure()
	remains := func(same func(*Entry) bool) bool {
		return len(m.ids(func(other *Entry) bool { return same(other) && !other.Status.Closed() })) > 0
	}
	if e.Phase != "" && !remains(func(other *Entry) bool { return other.Phase == e.Phase }) {
		m.out.PhaseEnded, m.Refresh = e.Phase, e.Phase
	}
	if e.Milestone != "" && !remains(func(other *Entry) bool { return other.Milestone == e.Milestone }) {
		m.out.Milestone = e.Milestone
		m.Review.Due = m.Terms.Settings.Review && !m.Review.Current
	}
}

// dropWork gives up a task that a person skipped in mid-turn, or that the
// tracker no longer has open. It reports whether it did.
func (m *machine) dropWork() bool {
	if m.Work == nil {
		return false
	}
	switch e := m.entry(m.Work.Task); {
	case m.Work.Skip:
		m.setAside(e)
	case !e.Status.Open():
		e.Saved = true
		m.close(e.Status, cmp.Or(e.Hold, "it was removed or put off in the tracker"))
	default:
		return false
	}
	m.yield()
	return true
}

// moved proves the accepted task again, on what its commit holds. If that fails,
// the task goes back to the techlead, and whatever had followed it is put off.
func (m *machine) moved() {
	var receipts []Receipt
	e := m.entry(m.Accepted.Task)
	if e != nil && e.Status == Done && m.Open {
		var ok bool
		if receipts, ok = m.check(m.TaskChecks(e)); !ok {
			return
		}
	}
	red := FirstFailed(receipts)
	if red == nil {
		if m.Live() {
			m.proceed()
		}
		return
	}
	if m.Work != nil {
		m.entry(m.Work.Task).Status = Todo // its prompt has not left
	}
	if m.Ending.Cause == UserPaused {
		m.Pause = AtOnce
	}
	if m.Stage == Reviewing {
		m.Review.Rounds--
	}
	m.Standing, m.Ending, m.Stage, m.Choice, m.Review.Due = Running, Ending{}, Building, nil, false
	m.Tally.Attempted--
	const why = "A commit hook changed the files as they were committed, and what it committed fails a check."
	e.Status = NeedReview
	m.Work = &Work{Task: e.ID, Attempts: m.Accepted.Attempts, Report: why, Tree: m.event.Tree, Empty: true, Checks: receipts}
	m.log(e.ID+" is open again", why+" "+red.String()+".")
	m.ask(Techlead)
}
