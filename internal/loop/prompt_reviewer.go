package loop

import (
	"cmp"
	"fmt"
	"strings"

	"epicloop/epicstate"
	"epicloop/roles"
	"epicloop/templates"
)

func (f facts) fillReviewer(p *prompt) error {
	state := &f.Record.State
	name := "plan-reviewer"
	p.Reviewer = roles.PlanReviewer
	if state.Stage == roles.Validating {
		f.fillSpec(p)
		plan, _ := f.Epic.ReadTracker()
		p.Handoffs = string(plan)
	} else {
		p.Reviewer = state.Review.Queue[0]
		name = templates.Reviewers + "/" + p.Reviewer
		if err := f.fillFinishedWork(p); err != nil {
			return err
		}
	}
	p.flex(&p.Handoffs, f.Epic.Rel(epicstate.TrackerFile))
	focus, err := f.templates().Load(name)
	if err == nil {
		p.Focus, err = focus.Render(&p.Prompt)
	}
	return err
}

func (f facts) fillFinishedWork(p *prompt) error {
	state := &f.Record.State
	round, done := &state.Review.Round, handoffs(f.Epic, state, isDone)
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
	f.fillPlan(p)
	p.Range, p.Handoffs = round.Range, doubts.String()+tasks.String()
	for _, opinion := range round.Opinions {
		for _, remark := range opinion.Remarks {
			p.Remarks += remark.String() + "\n"
		}
	}
	p.flex(&p.Remarks, "")
	p.fillChecks(round.Checks)
	findings := round.Findings
	if len(done) > 0 {
		findings = findingsIn(done, findings)
	}
	p.fillFindings(only(findings, func(f roles.Finding) bool { return f.Waived == "" }))
	head := f.Record.Checkout.Head.Commit
	if head == "" {
		return nil
	}
	diff, err := f.readDiff(round.Base, head)
	// The epic's own docs would come first, and crowd the code out.
	p.fillDiff(diff, f.Epic.Home()+"/epics/", fmt.Sprintf("git log -p %s -- . ':!%s'", round.Range, f.Epic.Home()))
	return err
}
