package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Gate is what the run knows of the person's work tree, apart from any attempt.
type Gate struct {
	// Files is the tree as it was last seen. It is zero after a pause.
	Files Files `json:"files,omitzero"`
	// Receipts are the checks that have run there since the last engineer's turn,
	// pause or shelving. One that names the present tree need not run again.
	Receipts []Receipt `json:"receipts,omitempty"`
	// Rounds counts the run's own checks in a row during which the head moved.
	Rounds int `json:"rounds,omitempty"`
	// Good is the latest tree on which the epic's checks are known to have held, and
	// GoodChecks are their receipts, which later results are compared with.
	Good       string    `json:"good,omitempty"`
	GoodChecks []Receipt `json:"goodChecks,omitempty"`
	// ScratchWorks is true once the epic's checks are known to be able to pass in a
	// scratch tree, and ScratchLacks once they are known not to.
	ScratchWorks bool `json:"scratchWorks,omitempty"`
	ScratchLacks bool `json:"scratchLacks,omitempty"`
	// First is the tree of the baseline.
	First string `json:"first,omitempty"`
	// RedVerify holds the epic's checks that have been red since the baseline.
	RedVerify []string `json:"redVerify,omitempty"`

	// Whole is the latest evidence on the epic as a whole: the baseline or final
	// checks, and the findings on changes that no task has answered for.
	Whole Evidence `json:"whole,omitzero"`
	// Scanned and CommitCheck are the parts of its findings that jobs have gathered.
	Scanned     []Finding   `json:"scanned,omitempty"`
	CommitCheck CommitCheck `json:"commitCheck,omitzero"`
	// Unbacked are the findings that tasks landed with, waived by nobody but the session.
	Unbacked []Finding `json:"unbacked,omitempty"`
	// FailuresAccepted is true once a person has approved the old failures that are left.
	FailuresAccepted bool `json:"failuresAccepted,omitempty"`
	// AcceptedBefore names the old failures that a person had accepted at the epic's last success.
	AcceptedBefore []string `json:"acceptedBefore,omitempty"`
	// Flaky names the first few tests that failed, and passed when run again.
	Flaky []string `json:"flaky,omitempty"`
	// FinalRounds counts the techlead's turns for mending that evidence.
	FinalRounds int `json:"finalRounds,omitempty"`
	// Unvalidated lists the phases that have ended, and whose checks have yet to run again.
	Unvalidated []string `json:"unvalidated,omitempty"`

	// Stayed says, for each shelving that left something behind, what that was.
	// Recheck is true until the checks have passed after the latest.
	Stayed  []string `json:"stayed,omitempty"`
	Recheck bool     `json:"recheck,omitempty"`
}

// runnable leaves out the checks that nobody has approved.
func (m *machine) runnable(checks []Check) []Check {
	approved := setOf(m.Terms.Approved)
	return except(checks, func(c Check) bool { return c.Source != CoverageCheck && !m.event.Unasked && !approved[c.Command] })
}

// receipts gives each check its receipt among those that ran, or says that it was
// not run. The checks are an attempt's if a is not nil.
func (m *machine) receipts(checks []Check, ran []Receipt, a *Attempt) []Receipt {
	byCommand := map[string]Receipt{}
	for _, r := range ran {
		byCommand[r.Command] = r
	}
	var receipts []Receipt
	for _, c := range checks {
		r := byCommand[c.Command]
		r.Check, r.Result = c, cmp.Or(r.Result, NotRun)
		switch r = m.Weigh(r, a); {
		case r.Result != Passed || !slices.Contains(m.Gate.RedVerify, c.Command):
		case a != nil:
			a.Greened = union(a.Greened, []string{c.Command})
		case len(m.Attempts) == 0:
			m.Gate.RedVerify = without(m.Gate.RedVerify, []string{c.Command})
		}
		receipts = append(receipts, r)
	}
	return receipts
}

// Weigh returns a receipt with what excuses it, for an attempt or for nil the run.
// Only an epic's check is ever excused, and never if it breaks a test that passed.
func (s *State) Weigh(r Receipt, a *Attempt) Receipt {
	r.OldFailures = r.OldFailures && r.Source == EpicCheck
	r.Excused = r.Result != Passed && r.Source == EpicCheck && r.Tests.Broken == 0 &&
		slices.Contains(s.Gate.RedVerify, r.Command) && (a == nil || !slices.Contains(a.Greened, r.Command))
	return r
}

// markGood notes a tree on which the epic's checks hold.
func (m *machine) markGood(tree string, receipts []Receipt) {
	m.Gate.Good = tree
	m.Gate.GoodChecks = except(receipts, func(r Receipt) bool { return !slices.Contains(m.Terms.Settings.Verify, r.Command) })
}

// noteFlakes keeps the names of flaky tests for the ending.
func (m *machine) noteFlakes(r *Checked) {
	for _, receipt := range r.Receipts {
		m.Gate.Flaky = union(m.Gate.Flaky, receipt.Flaky)
	}
	m.Gate.Flaky = m.Gate.Flaky[:min(len(m.Gate.Flaky), 20)]
}

// noteReceipts keeps what a Check job in Main has found, for reuse.
func (m *machine) noteReceipts(job Job, r *JobDone) {
	g, before := &m.Gate, r.Checked.Before
	g.Files = r.Files
	if before.Work != r.Files.Work && job.Task != "" || before.Commit != r.Files.Commit {
		if g.Receipts = nil; job.Task == "" {
			g.Rounds++
		}
		return
	}
	g.Rounds = 0
	fresh := map[string]bool{}
	for _, receipt := range r.Checked.Receipts {
		fresh[receipt.Command] = true
	}
	// Files that checks write, such as reports, make a new tree of the same code.
	g.Receipts = except(g.Receipts, func(old Receipt) bool { return old.Tree != before.Tree || fresh[old.Command] })
	for i := range g.Receipts {
		g.Receipts[i].Tree = r.Files.Tree
	}
	if !job.RedStep { // whose checks may have been narrowed to the new tests
		g.Receipts = append(g.Receipts, r.Checked.Receipts...)
	}
	if job.Scan && job.Task == "" {
		g.Whole.Files, g.Scanned = r.Files, r.Checked.Scan.Findings
	}
}

// check returns a receipt for each check on Main as it stands, and if scan is set
// it brings Gate.Scanned up to date. If a job must run first, it sees to
// that and returns false.
func (m *machine) check(checks []Check, scan bool) (receipts []Receipt, known bool) {
	g := &m.Gate
	if slices.ContainsFunc(m.Jobs, func(job Job) bool { return job.Workspace == Main }) {
		return nil, false
	}
	if g.Rounds >= patience {
		m.stop(Waiting, Ending{
			Cause: NeedsPerson, Reason: fmt.Sprintf("something made a commit while the checks ran, %d times in a row", g.Rounds),
			NextStep: "if it is a check, have it commit nothing. Then: epicloop resume",
		})
		return nil, false
	}
	current, have := except(g.Receipts, func(r Receipt) bool { return r.Tree != g.Files.Tree }), map[string]bool{}
	for _, r := range current {
		have[r.Command] = true
	}
	runnable := m.runnable(checks)
	unscanned := scan && g.Files.Unjudged && g.Whole.Files != g.Files
	if g.Files.Tree == "" || unscanned || slices.ContainsFunc(runnable, func(c Check) bool { return !have[c.Command] }) {
		m.queue(Job{Kind: CheckJob, Workspace: Main, Checks: runnable, Known: current, Scan: scan, Baseline: m.Mode != ReviewMode && (m.Stage == Baseline || m.Stage.beforePlan())})
		return nil, false
	}
	if scan && !g.Files.Unjudged {
		g.Scanned = nil
	}
	return m.receipts(checks, current, nil), true
}

// baseline runs checks before any model turn, so that an old failure is not
// blamed on a task. It reports whether the run may go on.
func (m *machine) baseline(checks []Check) bool {
	receipts, known := m.check(checks, false)
	if !known {
		return false
	}
	red := FirstFailed(receipts)
	switch {
	case red == nil:
	case m.Terms.Options.AllowRed:
		for _, r := range receipts {
			if r.Failed() {
				m.Gate.RedVerify = union(m.Gate.RedVerify, []string{r.Command})
			}
		}
		m.log("Red baseline allowed", red.String()+". It counts against no task until it has passed once, and the epic cannot succeed until it passes.")
	default:
		m.Gate.Whole.Checks = receipts
		another := "edit verify: in the tracker, then: epicloop approve"
		if m.Stage.beforePlan() {
			another = "start again with --verify COMMAND"
		}
		m.end(Waiting, Ending{
			Cause:  RedBaseline,
			Reason: strings.TrimSuffix(fmt.Sprintf("the baseline is red before any work: %s; see %s. %s", red, red.Log, red.Unexcused), ". "),
			NextStep: cmp.Or(red.Advice, "fix it, then: epicloop resume. If the epic is meant to fix it, start again with --allow-red. "+
				"If the command is wrong, "+another),
		})
		return false
	}
	if m.Gate.Good == "" {
		m.describeBaseline(receipts)
	}
	m.markGood(m.Gate.Files.Tree, receipts)
	m.Gate.First, m.Gate.Whole.Checks = m.Gate.Files.Tree, nil
	return true
}

// describeBaseline says what the checks will and will not be able to show.
func (m *machine) describeBaseline(receipts []Receipt) {
	for _, r := range receipts {
		if r.OldFailures {
			m.log("Tests fail before any work", fmt.Sprintf("%s. They count against no task, and the run goes on.", r.Tests.Names()))
		}
	}
	if len(receipts) > 0 && !slices.ContainsFunc(receipts, func(r Receipt) bool { return r.Tests.File != "" }) {
		m.notice("No check gives results for each test, so each is judged by its exit code.")
	}
}

// recheck runs the epic's checks after a shelving that left something behind, so
// that the next task is not blamed for it. It reports whether the run may go on.
func (m *machine) recheck() bool {
	receipts, known := m.check(m.epicChecks(nil).checks, false)
	if !known {
		return false
	}
	if red := FirstFailed(receipts); red != nil {
		m.Gate.Whole.Checks = receipts
		stayed := m.Gate.Stayed[len(m.Gate.Stayed)-1]
		m.stop(Waiting, Ending{
			Cause:    RedBaseline,
			Reason:   fmt.Sprintf("%s; see %s. %s", red, red.Log, strings.TrimSuffix(stayed, ".")),
			NextStep: "undo or fix that, then: epicloop resume",
		})
		return false
	}
	m.markGood(m.Gate.Files.Tree, receipts)
	m.Gate.Recheck, m.Gate.Whole.Checks = false, nil
	return true
}
