package loop

import (
	"cmp"
	"fmt"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/roles"
	"epicloop/templates"
)

func (s *Step) fillReviewer(d *draft) error {
	state := &s.Record.State
	name := "plan-reviewer"
	d.Reviewer = roles.PlanReviewer
	if state.Stage == roles.Validating {
		s.fillSpec(d)
		plan, _ := s.Epic.ReadTracker()
		d.Handoffs = string(plan)
	} else {
		d.Reviewer = state.Review.Queue[0]
		name = templates.Reviewers + "/" + d.Reviewer
		if err := s.fillFinishedWork(d); err != nil {
			return err
		}
	}
	d.flex(&d.Handoffs, s.Epic.Rel(epicstate.TrackerFile))
	focus, err := s.templates().Load(name)
	if err == nil {
		d.Focus, err = focus.Render(&d.Prompt)
	}
	return err
}

func (s *Step) fillFinishedWork(d *draft) error {
	state := &s.Record.State
	round, done := &state.Review.Round, handoffs(s.Epic, state, isDone)
	byTask := map[string]*epicstate.Handoff{}
	for _, h := range done {
		byTask[h.TaskID] = h
	}
	// What is in doubt goes first, where trimming does not reach it.
	var doubts, tasks strings.Builder
	for i := range state.Tasks {
		e := &state.Tasks[i]
		if !isDone(e) {
			continue
		}
		fmt.Fprintf(&tasks, "%s %s\n", e.ID, e.Title)
		for _, criterion := range e.Criteria() {
			fmt.Fprintf(&tasks, "  Acceptance: %s\n", criterion)
		}
		h := cmp.Or(byTask[e.ID], &epicstate.Handoff{})
		if !h.Verified {
			fmt.Fprintf(&doubts, "%s is unverified: no check passed for it\n", e.ID)
		}
		for _, f := range only(h.Findings, func(f roles.Finding) bool { return f.Waived != "" }) {
			fmt.Fprintf(&doubts, "%s: %s\n", e.ID, showFinding(f))
		}
	}
	s.fillContext(d, true)
	register, _ := s.Epic.Read(epicstate.RisksFile)
	d.Risks = strings.Join(books.Risks(register), "\n")
	d.flexEnd(&d.Risks, s.Epic.Rel(epicstate.RisksFile))
	d.Range, d.Handoffs = round.Range, doubts.String()+tasks.String()
	for _, opinion := range round.Opinions {
		for _, remark := range opinion.Remarks {
			d.Remarks += remark.String() + "\n"
		}
	}
	d.flex(&d.Remarks, "")
	d.fillChecks(round.Checks)
	findings := round.Findings
	if len(done) > 0 {
		findings = findingsIn(done, findings)
	}
	d.fillFindings(only(findings, func(f roles.Finding) bool { return f.Waived == "" }))
	head := s.Record.Checkout.Head.Commit
	if head == "" {
		return nil
	}
	diff, err := s.readDiff(round.Base, head)
	// The epic's own docs would come first, and crowd the code out.
	d.fillDiff(diff, epicstate.Folder+"/epics/", fmt.Sprintf("git log -p %s -- . ':!%s'", round.Range, epicstate.Folder))
	return err
}
