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
	s.field("Run", fmt.Sprintf("open=%t mode=%s stage=%s state=%s cause=%s", state.Open, state.Mode, state.Stage, cmp.Or(state.Standing, roles.Idle), state.Ending.Cause))
	s.field("Turn", fmt.Sprintf("number=%d role=%s sent=%t misses=%d stalls=%d pause=%s", state.Turn, state.Role, state.Sent, state.Misses, state.Stalls, state.Pause))
	s.field("Again", state.Objection)
	if w := state.Work; w != nil {
		s.field("Task", fmt.Sprintf("id=%s attempts=%d checks=%d findings=%d base=%.12s", w.Task, w.Attempts, len(w.Checks), len(w.Findings), r.Checkout.BaseHead))
	}
	if driver := r.Driver; driver.ID != "" || driver.Headless {
		s.field("Driver", fmt.Sprintf("id=%s host=%s headless=%t bound=%t sandboxed=%t wakes=%d\nlast hook: %s",
			driver.ID, driver.Host, driver.Headless, d.Bound, driver.Sandboxed, driver.Wakes, when(driver.Fired)))
		s.field("Reads", driver.Transcript)
		s.field("Wait", driver.Wait.Reason)
	}
	if head := r.Checkout.Head; head.Commit != "" {
		s.field("Head", fmt.Sprintf("%.12s on %s", head.Commit, cmp.Or(head.Branch, "no branch")))
	}
	s.field("Held", fmt.Sprintf("locks=%s inbox=%s unfinished=%s", d.Locks, d.Inbox, d.Unfinished))
	if state.Frozen() {
		s.field("Terms", strings.Join(state.Terms.Describe(), "\n"))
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
