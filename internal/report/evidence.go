package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// NeedKind says why something needs a person.
type NeedKind string

// The kinds of need.
const (
	Question NeedKind = "question" // a task waits for an answer
	Failed   NeedKind = "failed"
	Dropped  NeedKind = "dropped" // an open task was removed or deferred during the run
	Drift    NeedKind = "drift"   // frozen terms were edited
)

// A Need is something that only a person can settle.
type Need struct {
	Kind NeedKind `json:"kind"`
	Task string   `json:"task"`
	Text string   `json:"text"`
	// Line is the line of a check's output that says what failed, Log the file
	// with all of it, and Saved the ref that holds the task's work.
	Line  string `json:"line"`
	Log   string `json:"log"`
	Saved string `json:"saved"`
	Next  string `json:"next"`
}

// A Waiver is a blocking finding that a task was accepted with.
type Waiver struct {
	Task string `json:"task"`
	roles.Finding
}

// String gives the finding, its place and the techlead's reason.
func (w Waiver) String() string {
	backing := map[roles.Backing]string{roles.BySecondOpinion: "; a second opinion agreed", roles.ByNobody: "; it had no second opinion"}[w.Backing]
	return fmt.Sprintf("%s (waived: %s%s)", w.Finding.String(), w.Waived, backing)
}

// Evidence is what is known of the work that gave a task its status: the work
// in hand, or else the handoff unless the task has moved on since.
func (t *Task) Evidence() epicstate.Handoff {
	switch w, h := t.Attempt, t.Handoff; {
	case w != nil:
		return epicstate.Handoff{
			Attempts: w.Tries, Decisions: w.Decided, Hints: w.Hints, Findings: w.Findings, Checks: w.Checks,
			Red: w.Red, Guardrails: w.Guardrails, Brief: w.Brief, Report: w.Report, Used: w.Used,
		}
	case h != nil && h.Status == t.Status:
		return *h
	}
	return epicstate.Handoff{}
}

// Unverified reports whether the task is done with no passing check on record.
func (t *Task) Unverified() bool { return t.Status == roles.Done && !t.Verified }

// Word is the task's status, with its proof if it is done.
func (t *Task) Word() string {
	if t.Status == roles.Done {
		return "done, " + string(t.Proof)
	}
	return string(t.Status)
}

func (v *View) weighEvidence() {
	var pace roles.Usage
	timed := 0
	for i := range v.Tasks {
		t := &v.Tasks[i]
		evidence := t.Evidence()
		t.Attempts = evidence.Attempts
		if t.Handoff != nil {
			v.Used = v.Used.Plus(t.Handoff.Used)
		}
		switch {
		case t.Status == roles.Done:
			if t.Verified, t.Note, t.Proof = evidence.Verified, "", roles.Unverified; t.Verified {
				t.Proof = cmp.Or(evidence.Proof, roles.OnlyChecked)
			}
			if evidence.Used.Seconds > 0 {
				pace, timed = pace.Plus(evidence.Used), timed+1
			}
			for _, f := range evidence.Findings {
				if f.Waived != "" {
					v.Waivers = append(v.Waivers, Waiver{t.ID, f})
				}
			}
		case t.Status.Open():
			t.Note = ""
			t.Verified = t.Status == roles.NeedReview && roles.Verified(evidence.Checks) && roles.FirstFailed(evidence.Checks) == nil
		default:
			v.explain(t, evidence)
		}
	}
	for _, f := range v.Record.State.Gate.Whole.Findings {
		if f.Waived != "" {
			v.Waivers = append(v.Waivers, Waiver{"the epic", f})
		}
	}
	if timed > 0 && v.Progress.Open > 0 {
		mean := pace.Seconds / float64(timed)
		left := mean * float64(v.Progress.Open)
		if t := v.task(v.Task); t != nil && t.Status.Open() {
			left -= min(t.Attempt.Used.Seconds, mean/2)
		}
		v.SecondsLeft = &left
	}
	var edited []string
	for _, edit := range v.PendingEdits {
		edited = append(edited, prose.FirstLine(edit))
	}
	if len(edited) > 0 {
		v.Needs = append(v.Needs, Need{Kind: Drift, Text: few(edited, " ") + " The frozen terms still hold.", Next: "epicloop approve"})
	}
}

// explain says why a task is neither open nor done, and what a person can do.
func (v *View) explain(t *Task, evidence epicstate.Handoff) {
	need := Need{Task: t.ID, Saved: evidence.SavedRef}
	switch {
	case t.Status.Waiting():
		t.Note = cmp.Or(t.Note, evidence.Summary, "it is "+string(t.Status))
		need.Kind, need.Next = Question, fmt.Sprintf("epicloop answer %s TEXT, or epicloop skip %[1]s", t.ID)
		if roles.IsDenial(t.Note) {
			need.Next = roles.AfterDenial(t.ID)
		}
	case t.Status == roles.Failed:
		t.Note = cmp.Or(evidence.Summary, "it is marked as failed")
		need.Kind, need.Next = Failed, fmt.Sprintf("epicloop retry %s, or epicloop skip %[1]s", t.ID)
		if red := roles.FirstFailed(evidence.Checks); red != nil {
			need.Line, need.Log = FailingLine(*red), red.Log
		}
	case t.Status == roles.Deferred && !t.Aside:
		t.Note = "it was removed or deferred during the run"
		need.Kind, need.Next = Dropped, "put it back in the tracker, or epicloop skip "+t.ID
	case !t.Aside:
		t.Note = "a task that it depends on failed"
	default:
		t.Note = cmp.Or(evidence.Summary, t.Note)
	}
	if v.Record.Started.IsZero() { // a clone has neither
		need.Log, need.Saved = "", ""
	}
	if need.Kind != "" {
		need.Text = t.Note
		v.Needs = append(v.Needs, need)
	}
}

// FailingLine says in a line what went wrong in a check: its first failing test, if
// it has results. Otherwise it picks from the end of its output a line that compares
// values, else one that names an error, else the last.
func FailingLine(r roles.Receipt) string {
	if len(r.Tests.Failures) > 0 {
		first := r.Tests.Failures[0]
		return strings.TrimSuffix(first.Test+": "+prose.ClipEnd(strings.Join(strings.Fields(first.Message), " "), 200), ": ")
	}
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(r.Tail), "\n"), func(line string) bool {
		word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		return slices.Contains([]string{"ok", "✓", "✔", "PASS", "PASSED"}, word)
	})
	lines = append([]string{""}, lines...)
	for _, signs := range [][]string{{"expected", "want", "assertionerror"}, {"error:", "panic:", "not ok"}, {"fail", "error"}} {
		for _, line := range lines {
			lower := strings.ToLower(line)
			if slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) }) {
				return strings.TrimSpace(line)
			}
		}
	}
	return strings.TrimSpace(lines[len(lines)-1])
}

// few joins the first items of a list, and counts the rest.
func few(items []string, separator string) string { return prose.Join(items, separator, 8) }
