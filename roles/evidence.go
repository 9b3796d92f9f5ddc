package roles

import (
	"fmt"
	"slices"
)

// Evidence is what the gate has found out about an attempt's work.
type Evidence struct {
	// Files is the work that the rest describes, once a Check job has ended.
	Files       Files       `json:"files,omitzero"`
	Checks      []Receipt   `json:"checks,omitempty"`
	Findings    []Finding   `json:"findings,omitempty"`
	Waivers     []Waiver    `json:"waivers,omitempty"`
	TestsAdded  int         `json:"testsAdded,omitempty"`
	Experiments Experiments `json:"experiments,omitzero"`
	// Unsettled lists the task's files that changed while the checks ran. The checks
	// then prove nothing, and an accept runs them again.
	Unsettled []string `json:"unsettled,omitempty"`
	// Greened are the checks, red since the baseline, that this work has made pass.
	Greened []string `json:"greened,omitempty"`
	// RedStepOwed is true if the next Check job is to see the new tests fail.
	RedStepOwed bool `json:"redStepOwed,omitempty"`
}

// Obstacle says why the work cannot be accepted, or "" if it can.
func (e *Evidence) Obstacle() string {
	if red := FirstFailed(e.Checks); red != nil {
		return red.String()
	}
	for _, f := range e.Findings {
		if f.Stands() && f.Refusal != "" {
			return fmt.Sprintf("finding %s is not fixed, and a second opinion has refused to waive it", f.ID)
		} else if f.Stands() {
			return fmt.Sprintf("finding %s is neither fixed nor waived with a reason", f.ID)
		}
	}
	return ""
}

// checkJob returns the job that gathers an attempt's evidence.
func (m *machine) checkJob(a *Attempt) Job {
	e := m.entry(a.Task)
	job := Job{Kind: CheckJob, Task: a.Task, Workspace: a.Workspace, Checks: m.TaskChecks(e), Scan: !a.Merged, RedStep: a.RedStepOwed}
	if own := e.Commands(); job.RedStep && len(own) > 0 {
		job.Checks = checkList{}.add(TaskCheck, own...).checks
	}
	// Failures are known too, so that a flaky check cannot be passed by insisting.
	if a.Workspace == Main {
		job.Known = m.Gate.Receipts
	} else if a.Accepted != nil && len(a.Unsettled) == 0 {
		job.Known = a.Checks
	}
	job.Checks = m.runnable(job.Checks)
	return job
}

// checked takes the result of an attempt's Check job.
func (m *machine) checked(a *Attempt, job Job, r *Checked, files Files) {
	if job.Untouched {
		a.Before, a.Prechecked = plus(a.Before, m.receipts(job.Checks, r.Receipts, nil)...), true
		return
	}
	if a.Accepted != nil && r.Before.Work != a.Accepted.Work {
		if m.showAgain(a); !job.Scan {
			return // the checks run again, and the new work is scanned
		}
	}
	if a.Accepted != nil && len(a.Unsettled) > 0 && r.Before.Work != files.Work {
		m.showAgain(a) // a formatter would have finished in the earlier checks, so this may be the person's
		return
	}
	if r.Before.Work != files.Work && len(r.Unsettled) == 0 || r.Before.Commit != files.Commit {
		// What the first checks proved is no longer what would be committed.
		if a.Accepted != nil {
			a.Accepted = a.Accepted.of(files)
		}
		m.checkAgain(a)
		return
	}
	if a.Files, a.Unsettled = files, r.Unsettled; job.RedStep {
		m.redStep(a, m.receipts(job.Checks, r.Receipts, a), r.Scan)
		return
	}
	if r.Deficient != "" {
		m.log("Tasks run one at a time", "A scratch tree lacks something, such as an ignored file, which setup: can give it: "+r.Deficient)
		m.Gate.ScratchLacks = true
		return // it moves to Main, and is checked there
	}
	a.Checks = m.receipts(m.TaskChecks(m.entry(a.Task)), r.Receipts, a)
	m.Gate.ScratchWorks = m.Gate.ScratchWorks || a.Workspace == Scratch && FirstFailed(a.Checks) == nil
	if job.Scan {
		m.takeScan(a, r.Scan)
	}
	redBase := m.takeBase(a, r.Base)
	switch a.Merged = false; {
	case redBase != nil:
		a.Stuck = true
		m.stop(Waiting, Ending{
			Cause:    RedBaseline,
			Reason:   fmt.Sprintf("even without the work on %s, %s since the project was changed outside the run; see %s", a.Task, redBase, redBase.Log),
			NextStep: "fix it, then: epicloop resume",
		})
	case a.Accepted == nil:
		a.Phase = Judging
	case a.Obstacle() != "":
		m.refuseAccept(a, fmt.Sprintf("Accept was refused: %s.", a.Obstacle()))
	default:
		a.Phase = Landing
	}
}

// takeScan replaces an attempt's findings with those of a scan, and adds the ones
// that follow from its checks.
func (m *machine) takeScan(a *Attempt, scan Scan) {
	findings := scan.Findings
	if a.TestsFirst {
		findings = plus(findings, redStepFinding(scan.ChangesTests, a.Checks))
	}
	if a.Files.Work == "" && !a.turnedGreen() {
		findings = plus(findings, Finding{ID: "no-change", Rule: "no-change", Blocking: true, Text: "the task changed no file, and no check of its own went from red to green"})
	}
	for _, f := range findings {
		if !slices.ContainsFunc(a.Findings, func(old Finding) bool { return old.ID == f.ID }) {
			m.guard(a, "finding", f.ID)
		}
	}
	a.Findings, a.TestsAdded, a.Experiments = findings, scan.TestsAdded, scan.Experiments
	a.waive()
}

// turnedGreen reports whether a check of the task's own failed before its work, and passes now.
func (a *Attempt) turnedGreen() bool {
	return slices.ContainsFunc(a.Checks, func(now Receipt) bool {
		return now.Source == TaskCheck && now.Result == Passed &&
			slices.ContainsFunc(a.Before, func(was Receipt) bool {
				return was.Command == now.Command && was.Result != Passed && was.Result != NotRun
			})
	})
}

// takeBase takes results that were had anew on the tree without an attempt's work.
// It returns the first that is red.
func (m *machine) takeBase(a *Attempt, base []Receipt) *Receipt {
	if red := FirstFailed(base); red != nil || len(base) == 0 {
		return red
	}
	if a.Workspace == Main {
		m.Gate.Good, m.Gate.GoodChecks = base[0].Tree, replacing(m.Gate.GoodChecks, base)
	} else {
		a.Before = replacing(a.Before, base)
	}
	return nil
}

// replacing returns receipts with newer ones in place of those of the same commands.
func replacing(old, newer []Receipt) []Receipt {
	return append(except(old, func(r Receipt) bool {
		return slices.ContainsFunc(newer, func(n Receipt) bool { return n.Command == r.Command })
	}), newer...)
}

// Before returns the results that an attempt's are compared with, or for nil the run's.
func (s *State) Before(a *Attempt) []Receipt {
	switch {
	case a == nil:
		return s.Gate.GoodChecks
	case a.Workspace == Main:
		return replacing(a.Before, s.Gate.GoodChecks)
	}
	return a.Before
}

// redStep lets the engineer go on to the code if tests were changed and a check
// failed for it. Otherwise the turn was a try, and goes through the whole gate.
// A check that hangs, or too little coverage, shows nothing about the new tests.
func (m *machine) redStep(a *Attempt, receipts []Receipt, scan Scan) {
	a.RedStepOwed = false
	if scan.ChangesTests && slices.ContainsFunc(receipts, func(r Receipt) bool { return r.Result == Red && r.Failed() && r.Source != CoverageCheck }) {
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

// GoesOnUnsettled reports whether work whose files changed during its checks goes to the
// techlead without being checked again first. The first such change is most often a
// formatter's, and another round settles it. It is more likely the person's if it
// happens again, or if mixed is true: each of those files held their own edits before
// the task. The techlead can then leave the file out. Accepted work never goes on so.
func (a *Attempt) GoesOnUnsettled(mixed bool) bool {
	return a.Accepted == nil && (mixed || a.Rounds > 0)
}

// checkAgain sends an attempt whose files have moved back to the checks. If they
// never stand still, the run waits.
func (m *machine) checkAgain(a *Attempt) {
	a.Phase, a.Merged = Checking, false
	if a.Rounds++; a.Rounds >= patience {
		a.Stuck = true
		m.stop(Waiting, Ending{
			Cause:    NeedsPerson,
			Reason:   fmt.Sprintf("the files of %s changed %d times while they were being checked and committed", a.Task, a.Rounds),
			NextStep: "if a check or a hook keeps rewriting one, have git ignore it; if you are editing one, stop for now. When they stand still: epicloop resume",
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
