package roles

import (
	"fmt"
	"slices"
	"strings"
)

// Evidence is what the gate has found out about an attempt's work.
type Evidence struct {
	// Files is the work that the rest describes, once a Check job has ended.
	Files      Files     `json:"files,omitzero"`
	Checks     []Receipt `json:"checks,omitempty"`
	Findings   []Finding `json:"findings,omitempty"`
	Waivers    []Waiver  `json:"waivers,omitempty"`
	TestsAdded int       `json:"testsAdded,omitempty"`
	// Greened are the checks, red since the baseline, that this work has made pass.
	Greened []string `json:"greened,omitempty"`
	// RedStepOwed is true if the next Check job is to see the new tests fail.
	RedStepOwed bool `json:"redStepOwed,omitempty"`
}

// A Waiver lets work be accepted despite a blocking finding.
type Waiver struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// waive adds waivers, and marks the findings that any waiver so far names.
func (e *Evidence) waive(more []Waiver) {
	e.Waivers = plus(e.Waivers, more...)
	e.Findings = slices.Clone(e.Findings)
	reasons := map[string]string{}
	for _, waiver := range e.Waivers {
		reasons[strings.ToLower(waiver.ID)] = waiver.Reason
	}
	for i, f := range e.Findings {
		e.Findings[i].Waived = reasons[strings.ToLower(f.ID)]
	}
}

// Obstacle says why the work cannot be accepted, or "" if it can.
func (e *Evidence) Obstacle() string {
	if red := FirstFailed(e.Checks); red != nil {
		return red.String()
	}
	for _, f := range e.Findings {
		if f.Stands() {
			return fmt.Sprintf("finding %s is neither fixed nor waived with a reason", f.ID)
		}
	}
	return ""
}

// checkJob returns the job that gathers an attempt's evidence.
func (m *machine) checkJob(a *Attempt) Job {
	e := m.entry(a.Task)
	job := Job{Kind: CheckJob, Task: a.Task, Workspace: a.Workspace, Checks: m.TaskChecks(e), Scan: true, RedStep: a.RedStepOwed}
	if own := e.Commands(); job.RedStep && len(own) > 0 {
		job.Checks = checkList{}.add(TaskCheck, own...).checks
	}
	// Failures are known too, so that a flaky check cannot be passed by insisting.
	if a.Workspace == Main {
		job.Known = m.Gate.Receipts
	} else if a.Accepted != nil {
		job.Known = a.Checks
	}
	job.Checks = m.runnable(job.Checks)
	return job
}

// checked takes the result of an attempt's Check job.
func (m *machine) checked(a *Attempt, job Job, r *Checked, files Files) {
	if a.Accepted != nil && r.Before.Work != a.Accepted.Work {
		m.showAgain(a)
	}
	if r.Before.Work != files.Work || r.Before.Commit != files.Commit {
		// What the first checks proved is no longer what would be committed.
		if a.Accepted != nil {
			a.Accepted = a.Accepted.of(files)
		}
		m.checkAgain(a)
		return
	}
	a.Files, a.TestsAdded = files, r.Scan.TestsAdded
	if job.RedStep {
		m.redStep(a, m.receipts(job.Checks, r.Receipts, a), r.Scan)
		return
	}
	a.Checks = m.receipts(m.TaskChecks(m.entry(a.Task)), r.Receipts, a)
	findings := r.Scan.Findings
	if a.TestsFirst {
		findings = plus(findings, redStepFinding(r.Scan.ChangesTests, a.Checks))
	}
	for _, f := range findings {
		if !slices.ContainsFunc(a.Findings, func(old Finding) bool { return old.ID == f.ID }) {
			m.guard(a, "finding", f.ID)
		}
	}
	a.Findings = findings
	a.waive(nil)
	switch {
	case r.Base != nil && r.Base.Failed():
		a.Stuck = true
		m.stop(Waiting, Ending{
			Cause:    RedBaseline,
			Reason:   fmt.Sprintf("even without the work on %s, %s since the project was changed outside the run; see %s", a.Task, r.Base, r.Base.Log),
			NextStep: "fix it, then: epicloop resume",
		})
	case a.Accepted == nil:
		a.Phase = Judging
	case a.Obstacle() != "":
		m.refuseAccept(a, fmt.Sprintf("Accept was refused: %s.", a.Obstacle()))
	default:
		a.Phase = Landing
	}
	if r.Base != nil && !r.Base.Failed() {
		m.Gate.Good = files.Base
	}
}

// redStep lets the engineer go on to the code if tests were changed and a check
// failed for it. Otherwise the turn was a try, and goes through the whole gate.
// A check that hangs, or too little coverage, shows nothing about the new tests.
func (m *machine) redStep(a *Attempt, receipts []Receipt, scan Scan) {
	a.RedStepOwed = false
	if scan.ChangesTests && slices.ContainsFunc(receipts, func(r Receipt) bool { return r.Result == Red && !r.Excused && r.Source != CoverageCheck }) {
		a.TestsFirst, a.Red, a.Checks, a.RedTree, a.RedBase = false, receipts, receipts, a.Files.Tree, a.Files.Base
		m.notice("%s: the new tests fail, as they should before the code is written.", a.Task)
		m.rebuild(a)
		return
	}
	a.Tries++
	m.entry(a.Task).Status = NeedReview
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

// checkAgain sends an attempt whose files have moved back to the checks. If they
// never stand still, the run waits.
func (m *machine) checkAgain(a *Attempt) {
	a.Phase = Checking
	if a.Rounds++; a.Rounds >= patience {
		a.Stuck = true
		m.stop(Waiting, Ending{
			Cause:    NeedsPerson,
			Reason:   fmt.Sprintf("the files of %s changed %d times while they were being checked and committed", a.Task, a.Rounds),
			NextStep: "if a check or a hook keeps rewriting one, have git ignore it. When they stand still: epicloop resume",
		})
	}
}

// showAgain drops an accept of work that has changed since the techlead saw it.
// The turn gets a new number, so that a repeat of the old reply cannot answer it.
func (m *machine) showAgain(a *Attempt) {
	offer := ""
	if t := m.TurnOn(a.Task); t != nil {
		offer = t.Offer
		m.endTurn(t)
	}
	t := m.ask(Techlead, a.Task, a.Workspace)
	t.Offer, t.Objection = offer, "Accept was refused: the task's files have changed since you were shown them. Judge them as they are now."
	a.Accepted = nil
	m.checkAgain(a)
}

// refuseAccept asks the techlead again.
func (m *machine) refuseAccept(a *Attempt, objection string) {
	a.Phase, a.Accepted = Judging, nil
	t := m.TurnOn(a.Task)
	if t == nil {
		t = m.ask(Techlead, a.Task, a.Workspace)
	}
	m.askAgain(t, objection)
}

// termsChanged reports whether an attempt's checks are no longer those that the
// terms ask for, as after an approve.
func (m *machine) termsChanged(a *Attempt) bool {
	return !slices.EqualFunc(a.Checks, m.TaskChecks(m.entry(a.Task)), func(r Receipt, c Check) bool {
		return r.Check == c && (r.Result != NotRun || !m.Terms.MayRun(c.Command, m.event.Unasked))
	})
}
