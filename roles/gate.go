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
	// Good is the latest tree on which the epic's checks are known to have passed.
	Good string `json:"good,omitempty"`
	// RedVerify holds the epic's checks that have been red since the baseline.
	RedVerify []string `json:"redVerify,omitempty"`

	// Whole is the latest evidence on the epic as a whole: the baseline or final
	// checks, and the findings on changes that no task has answered for.
	Whole Evidence `json:"whole,omitzero"`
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
		if slices.Contains(m.Gate.RedVerify, c.Command) {
			switch {
			case r.Result != Passed:
				r.Excused = c.Source == EpicCheck && (a == nil || !slices.Contains(a.Greened, c.Command))
			case a != nil:
				a.Greened = union(a.Greened, []string{c.Command})
			case len(m.Attempts) == 0:
				m.Gate.RedVerify = without(m.Gate.RedVerify, []string{c.Command})
			}
		}
		receipts = append(receipts, r)
	}
	return receipts
}

// noteReceipts keeps what a Check job in Main has found, for reuse.
func (m *machine) noteReceipts(job Job, r *JobDone) {
	g, before := &m.Gate, r.Checked.Before
	g.Files = r.Files
	if before.Work != r.Files.Work && job.Task != "" || before.Commit != r.Files.Commit {
		g.Receipts = nil
		return
	}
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
		g.Whole.Files, g.Whole.Findings = r.Files, r.Checked.Scan.Findings
		g.Whole.waive(nil)
	}
}

// check returns a receipt for each check on Main as it stands, and if scan is set
// it brings Gate.Whole's findings up to date. If a job must run first, it sees to
// that and returns false.
func (m *machine) check(checks []Check, scan bool) (receipts []Receipt, known bool) {
	g := &m.Gate
	if slices.ContainsFunc(m.Jobs, func(job Job) bool { return job.Workspace == Main }) {
		return nil, false
	}
	current, have := except(g.Receipts, func(r Receipt) bool { return r.Tree != g.Files.Tree }), map[string]bool{}
	for _, r := range current {
		have[r.Command] = true
	}
	runnable := m.runnable(checks)
	unscanned := scan && g.Files.Unjudged && g.Whole.Files != g.Files
	if g.Files.Tree == "" || unscanned || slices.ContainsFunc(runnable, func(c Check) bool { return !have[c.Command] }) {
		m.queue(Job{Kind: CheckJob, Workspace: Main, Checks: runnable, Known: current, Scan: scan})
		return nil, false
	}
	if scan && !g.Files.Unjudged {
		g.Whole.Findings = nil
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
		m.end(Waiting, Ending{
			Cause:  RedBaseline,
			Reason: fmt.Sprintf("the baseline is red before any work: %s; see %s", red, red.Log),
			NextStep: cmp.Or(red.Advice, "fix it, then: epicloop resume. If the epic is meant to fix it, start again with --allow-red. "+
				"If the command is wrong, edit verify: in the tracker, then: epicloop approve"),
		})
		return false
	}
	m.Gate.Good, m.Gate.Whole.Checks = m.Gate.Files.Tree, nil
	return true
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
	m.Gate.Good, m.Gate.Recheck, m.Gate.Whole.Checks = m.Gate.Files.Tree, false, nil
	return true
}

// validate runs again the checks of each phase that has ended. It reports whether
// none is left.
func (m *machine) validate() bool {
	for _, phase := range m.Gate.Unvalidated {
		receipts, known := m.check(m.DoneChecks(func(e *Entry) bool { return e.Phase == phase }), false)
		if !known {
			return false
		}
		m.out.Validated = append(m.out.Validated, Validation{phase, receipts})
		m.Gate.Unvalidated = m.Gate.Unvalidated[1:]
	}
	return true
}

// closingChecks lists what validate and finish will ask for once an attempt has landed.
func (m *machine) closingChecks(a *Attempt) []Check {
	e := m.entry(a.Task)
	switch {
	case len(m.ids((*Entry).settled)) == len(m.Tasks)-1:
		return m.finalChecks()
	case e.Phase != "" && m.closes(e, func(other *Entry) bool { return other.Phase == e.Phase }):
		return m.DoneChecks(func(other *Entry) bool { return other.Phase == e.Phase })
	}
	return nil
}

// finalChecks lists the checks of the epic, of its done tasks, and its until.
func (s *State) finalChecks() []Check {
	var list checkList
	for _, c := range s.DoneChecks(func(*Entry) bool { return true }) {
		list = list.add(c.Source, c.Command)
	}
	return list.add(UntilCheck, s.Terms.Settings.Until...).checks
}

// finalEvidence proves the final tree into Gate.Whole, and reports whether it has.
// Nothing is excused any more.
func (m *machine) finalEvidence() bool {
	receipts, known := m.check(m.finalChecks(), true)
	if !known {
		return false
	}
	for i := range receipts {
		receipts[i].Excused = false
	}
	m.Gate.Whole.Checks = except(receipts, func(r Receipt) bool {
		return r.Source == TaskCheck && !slices.Contains(m.Terms.Settings.Until, r.Command)
	})
	if own := except(receipts, func(r Receipt) bool { return r.Source == UntilCheck }); m.Gate.Whole.Obstacle() == "" && m.spansPhases() {
		m.out.Validated = append(m.out.Validated, Validation{WholeEpic, own})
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
