package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"epicloop/internal/report"
	"epicloop/roles"
)

// Debug adds an epic's machinery.
func (s *Screen) Debug(d *report.Debug) {
	r, state := d.Record, &d.Record.State
	when := func(t time.Time) string {
		if t.IsZero() {
			return "never"
		}
		return t.Local().Format(time.DateTime)
	}
	s.row(span{bold, "Folder  "}, span{plain, d.Folder})
	s.field("Problem", strings.Join(d.Problems, "\n"))
	s.field("Record", fmt.Sprintf("%s, the last one %s", roles.Count(r.Seq, "decision"), when(r.At)))
	s.field("Run", fmt.Sprintf("open=%t mode=%s stage=%s state=%s cause=%s", state.Open, state.Mode, state.Stage, cmp.Or(state.Status, roles.Idle), state.Ending.Cause))
	for _, a := range state.Attempts {
		s.field("Task", fmt.Sprintf("id=%s phase=%s workspace=%s tries=%d checks=%d findings=%d", a.Task, a.Phase, a.Workspace, a.Tries, len(a.Checks), len(a.Findings)))
	}
	for _, t := range state.Turns {
		s.field("Turn", fmt.Sprintf("number=%d role=%s task=%s sent=%t misses=%d stalls=%d", t.Number, t.Role, t.Task, t.IsSent(), t.Misses, t.Stalls))
		s.field("Again", t.Objection)
	}
	for _, job := range state.Jobs {
		s.field("Job", fmt.Sprintf("id=%d kind=%s task=%s workspace=%s", job.ID, job.Kind, job.Task, job.Workspace))
	}
	if stopping := state.Stopping; stopping != nil {
		s.field("Stops", stopping.Ending.Reason)
	}
	if driver := r.Driver; driver.ID != "" || driver.Headless {
		s.field("Driver", fmt.Sprintf("id=%s host=%s headless=%t bound=%t sandboxed=%t wakes=%d\nlast hook: %s",
			driver.ID, driver.Host, driver.Headless, d.Bound, driver.Sandboxed, state.Driver.Outage.Tries, when(driver.Fired)))
		s.field("Reads", driver.Transcript)
		s.field("Wait", state.Driver.Outage.Reason)
	}
	if head := r.Checkout.Head; head.Commit != "" {
		s.field("Head", fmt.Sprintf("%.12s on %s", head.Commit, cmp.Or(head.Branch, "no branch")))
	}
	s.field("Held", fmt.Sprintf("locks=%s inbox=%s unfinished=%s", d.Locks, d.Inbox, d.Unfinished))
	if state.Frozen() {
		s.field("Terms", strings.Join(state.DescribeTerms(), "\n"))
	}
}

// Replay adds each decision and whether it came out the same.
func (s *Screen) Replay(r *report.Replay) {
	for _, d := range r.Decisions {
		tone := red
		if d.Result == "same" {
			tone = green
		}
		s.hang(span{tone, fmt.Sprintf("%4d %-12s %-8.8s ", d.Seq, d.Result, d.Event)}, d.Now)
	}
	switch {
	case len(r.Decisions) == 0:
		s.row(span{plain, "No decisions are recorded in this work tree, so none was replayed."})
	case r.Holds():
		s.row(span{bold, roles.Count(r.Same, "decision") + " replayed, and each came out the same."})
	default:
		s.hang(span{}, fmt.Sprintf("%d the same, %d different, %d not replayed. Another version of epicloop decided these, or .runtime/decisions.jsonl was changed.",
			r.Same, r.Different, r.NotReplayed))
	}
}
