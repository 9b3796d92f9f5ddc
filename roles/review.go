package roles

import (
	"fmt"
	"slices"

	"epicloop/internal/prose"
)

// mostRounds bounds a review that keeps finding faults.
const mostRounds = 3

// Review is the state of the review of finished work.
type Review struct {
	Due bool `json:"due,omitempty"`
	// Current is true if no task was accepted since the last round.
	Current bool     `json:"current,omitempty"`
	Queue   []string `json:"queue,omitempty"` // reviewers still to speak; the first has the turn
	Round   Round    `json:"round,omitzero"`  // the round under way, or the last one
	Rounds  int      `json:"rounds,omitempty"`
}

// A Panel is who reviews finished work, with the scan of that work.
type Panel struct {
	Reviewers []string `json:"reviewers,omitempty"`
	// Excused are the reviewers that do not apply, each with its reason.
	Excused  []Opinion `json:"excused,omitempty"`
	Base     string    `json:"base,omitempty"`  // the commit before the work
	Range    string    `json:"range,omitempty"` // the commits, as git log takes them
	Findings []Finding `json:"findings,omitempty"`
}

// A Round is one review by every reviewer that applies.
type Round struct {
	Number    int       `json:"number"`
	Base      string    `json:"base,omitempty"`
	Range     string    `json:"range,omitempty"`
	Checks    []Receipt `json:"checks,omitempty"`
	Findings  []Finding `json:"findings,omitempty"`
	Opinions  []Opinion `json:"opinions,omitempty"`
	FollowUps []string  `json:"followUps,omitempty"`
}

// An Opinion is one reviewer's answer, or the reason why it gave none.
type Opinion struct {
	Reviewer string   `json:"reviewer"`
	Verdict  Verdict  `json:"verdict,omitempty"`
	Skipped  string   `json:"skipped,omitempty"`
	Remarks  []Remark `json:"findings,omitempty"`
}

// A Remark is a reviewer's finding.
type Remark struct {
	Severity string `json:"severity"` // "critical", "high", "medium" or "low"
	Place    string `json:"place,omitempty"`
	Text     string `json:"text"`
}

// Serious reports whether the remark becomes a task.
func (r Remark) Serious() bool { return r.Severity == "critical" || r.Severity == "high" }

// String gives the remark on one line.
func (r Remark) String() string {
	if r.Place == "" {
		return fmt.Sprintf("%s: %s", r.Severity, r.Text)
	}
	return fmt.Sprintf("%s, %s: %s", r.Severity, r.Place, r.Text)
}

// beginReview proves the done tasks again, and has the reviewers chosen.
func (m *machine) beginReview() {
	if m.trackerBroken() {
		return
	}
	if receipts, known := m.check(m.DoneChecks(func(*Entry) bool { return true }), false); known {
		m.queue(Job{Kind: PanelJob, Workspace: Main, Known: receipts})
	}
}

// beginRound takes the result of a Panel job.
func (m *machine) beginRound(panel *Panel, checks []Receipt) {
	m.Stage, m.Review.Due, m.Review.Queue = Reviewing, false, panel.Reviewers
	m.Review.Rounds++
	m.Review.Round = Round{Number: m.Review.Rounds, Base: panel.Base, Range: panel.Range, Checks: checks, Findings: panel.Findings, Opinions: panel.Excused}
}

// advanceReview gives the turn to the next reviewer, or ends the round.
func (m *machine) advanceReview() {
	switch {
	case m.TurnOn("") != nil:
	case len(m.Review.Queue) > 0:
		m.ask(Reviewer, "", Main)
	case !m.trackerBroken():
		m.endRound()
		m.advanceRun()
	}
}

// opinion reads a reviewer's block, or asks for it again and returns false.
func (m *machine) opinion(t *Turn, reviewer string, c Control) (Opinion, bool) {
	switch {
	case c.Verdict != Accept && c.Verdict != Rework:
		m.askAgain(t, "The verdict must be accept or rework.")
	case c.Verdict == Rework && len(c.Remarks) == 0:
		m.askAgain(t, "Rework needs at least one line under findings.")
	default:
		m.out.Spoke.Verdict = c.Verdict
		m.heed(t, c)
		m.endTurn(t)
		return Opinion{Reviewer: reviewer, Verdict: c.Verdict, Remarks: c.Remarks}, true
	}
	return Opinion{}, false
}

func (m *machine) reviewer(t *Turn, c Control) {
	if opinion, ok := m.opinion(t, m.Review.Queue[0], c); ok {
		m.Review.Round.Opinions = plus(m.Review.Round.Opinions, opinion)
		m.Review.Queue = m.Review.Queue[1:]
	}
}

// endRound turns red checks and serious findings into tasks.
func (m *machine) endRound() {
	round := &m.Review.Round
	var tasks []Task
	for _, r := range round.Checks {
		if r.Failed() {
			tasks = append(tasks, Task{Title: "Make this check pass again: " + prose.FirstLine(r.Command), Verify: []string{r.Command}})
		}
	}
	warnings, seen := 0, map[Remark]bool{}
	for _, opinion := range round.Opinions {
		for _, r := range opinion.Remarks {
			if !r.Serious() {
				warnings++
				continue
			}
			fault := Remark{Place: r.Place, Text: r.Text}
			if seen[fault] {
				continue // another reviewer found it too
			}
			seen[fault] = true
			tasks = append(tasks, Task{
				Title:      "Fix: " + prose.ClipWords(r.Text, 100),
				Acceptance: []string{fmt.Sprintf("this finding of the %s review no longer holds: %s", opinion.Reviewer, r)},
			})
		}
	}
	exhausted := m.Review.Rounds >= mostRounds && m.Mode != ReviewMode
	round.FollowUps = m.followUp(tasks, exhausted)
	report := *round
	m.out.Reviewed = &report
	m.log(fmt.Sprintf("Review round %d", round.Number),
		fmt.Sprintf("%s, %s.", Count(len(round.FollowUps), "follow-up task"), Count(warnings, "warning")))
	if len(round.FollowUps) == 0 || exhausted || m.Mode == ReviewMode {
		m.Review.Rounds = 0
	}
	m.Stage, m.Review.Current = Implementing, true
}

// followUp adds tasks after the last one done, and returns their ids. A finding
// that a task of an earlier round stands for, and that is not done, adds nothing.
func (m *machine) followUp(tasks []Task, hold bool) (ids []string) {
	at, last, pending := len(m.Tasks), Entry{}, map[string]bool{}
	for i, e := range m.Tasks {
		if e.Status == Done {
			at, last = i+1, e
		} else {
			pending[e.Title] = true
		}
	}
	var entries []Entry
	for _, task := range tasks {
		if pending[task.Title] {
			continue
		}
		m.HighestID++
		task.ID, task.Kind, task.Status = fmt.Sprintf("T%d", m.HighestID), "follow-up", Todo
		task.Phase, task.Milestone = last.Phase, last.Milestone
		e := Entry{FollowUp: true}
		e.take(task)
		if hold {
			task.Status = OnHold
			e.Question = fmt.Sprintf("the review still finds this after %d rounds; should it be fixed?", mostRounds)
		}
		e.Status = task.Status
		entries, ids, m.out.Added = append(entries, e), append(ids, e.ID), append(m.out.Added, task)
	}
	m.Tasks = slices.Insert(m.Tasks, at, entries...)
	return ids
}

// reviewOnly is review mode: one round, and no building.
func (m *machine) reviewOnly() {
	if m.Review.Due || !m.Review.Current {
		m.beginReview()
		return
	}
	next := "work them off: epicloop bind --mode implementation, or epicloop run"
	if ids := m.Review.Round.FollowUps; len(ids) > 0 {
		m.end(Partial, Ending{Cause: ReviewFindings, Reason: "the review added follow-up tasks: " + prose.Few(ids), NextStep: next})
		return
	}
	if ids := m.ids(func(e *Entry) bool { return !e.settled() }); len(ids) > 0 {
		m.end(Partial, Ending{Cause: Unfinished, Reason: "the review added no task, but these are not done: " + prose.Few(ids), NextStep: next})
		return
	}
	if m.trackerBroken() || !m.finalEvidence() {
		return
	}
	if obstacle := m.Gate.Whole.Obstacle(); obstacle != "" {
		m.end(Partial, Ending{Cause: FinalCheckRed, Reason: obstacle, NextStep: "fix it, or go on with --mode implementation"})
	} else {
		m.conclude()
	}
}
