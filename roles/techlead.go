package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
)

// techlead applies the verdict, tests the endings, and then checks next.
func (m *machine) techlead(c Control) {
	if m.event.Broken != "" {
		m.askAgain(brokenTracker + m.event.Broken)
		return
	}
	choice := &Choice{Task: c.Next, Brief: c.Brief}
	// A question is about next, unless it is the verdict on the task under review.
	if c.Verdict == Ask && m.Work == nil || c.Verdict != Ask && strings.TrimSpace(c.Brief) == "" {
		choice.Question = c.Question
	}
	if m.Work == nil {
		m.heed(c)
		m.choose(choice)
		return
	}
	m.Work.waive(c.Waivers)
	if objection := m.judge(c); objection != "" {
		m.askAgain(objection)
		return
	}
	if m.out.Need != nil {
		return
	}
	m.out.Spoke.Verdict = c.Verdict
	m.heed(c)
	w, e := m.Work, m.entry(m.Work.Task)
	attempts := m.Terms.Settings.Limits.Attempts
	switch {
	case c.Verdict == Accept:
		m.proven = slices.DeleteFunc(slices.Clone(w.Checks), func(r Receipt) bool { return r.Result != Passed })
		m.close(Done, cmp.Or(c.Summary, e.Title))
		m.advance(choice)
		return
	case c.Verdict == Ask:
		e.Question, e.Saved = c.Question, true
		m.close(OnHold, c.Question)
	case c.Verdict == Fail:
		m.close(Failed, cmp.Or(c.Summary, w.Obstacle(), "the techlead gave it up"))
	case m.blocked(e, m.index()):
		m.close(Todo, "it was split, and waits for its new dependencies")
	case w.Attempts >= attempts:
		m.close(Failed, fmt.Sprintf("not accepted after %s: %s", Count(attempts, "attempt"), cmp.Or(w.Obstacle(), c.Summary, prose.FirstLine(c.Brief))))
		choice = nil // the brief was for the rework
	default:
		m.guard("retry", fmt.Sprintf("attempt %d", w.Attempts+1))
		m.notice("%s goes back for rework: %s.", e.ID, cmp.Or(w.Obstacle(), "the techlead wants changes"))
		e.Status, w.Brief, m.Misses = Doing, c.Brief, 0
		m.ask(Engineer)
		return
	}
	m.Choice = choice
	m.yield()
}

// judge returns the reason why a verdict cannot be applied, if there is one.
func (m *machine) judge(c Control) (objection string) {
	switch c.Verdict {
	case Accept:
		// A refused accept is tried again on the same evidence, so that a flaky
		// check cannot be passed by insisting.
		wasEmpty := m.Work.Empty
		if m.stale() && !m.inspect() {
			return ""
		}
		if m.Work.Empty && !wasEmpty {
			return "Accept was refused: the changes that you judged are no longer in the work tree. If you stashed them, bring them back; otherwise say rework."
		}
		if obstacle := m.Work.Obstacle(); obstacle != "" {
			return fmt.Sprintf("Accept was refused: %s.", obstacle)
		}
	case Rework:
		if strings.TrimSpace(c.Brief) == "" && m.Work.Attempts < m.Terms.Settings.Limits.Attempts {
			return "Rework needs a brief after the block that says what to change."
		}
	case Ask:
		if c.Question == "" {
			return "Ask needs a question: line in the block."
		}
	case Fail:
	default:
		return fmt.Sprintf("The verdict on %s must be one of accept, rework, fail and ask.", m.Work.Task)
	}
	return ""
}

// heed files what a block carries beside its verdict, and retires the notes
// that its prompt held.
func (m *machine) heed(c Control) {
	m.out.Filed = Filing{Decisions: c.Decisions, Risks: c.Risks}
	if w := m.Work; w != nil {
		m.out.Filed.Task = w.Task
		w.Decided, w.Hints = union(w.Decided, c.Decisions), union(w.Hints, c.Hints)
	}
	for _, hint := range c.Hints {
		if e := m.Addressee(hint); e != nil && e.Status != Done {
			e.Hints = union(e.Hints, []string{hint})
			e.Hints = e.Hints[max(len(e.Hints)-5, 0):]
		}
	}
	if m.Role == Techlead {
		m.Notes, m.NotesShown, m.Refresh = m.Notes[m.NotesShown:], 0, ""
	}
}

// choose handles a techlead's turn in which no task was under review.
func (m *machine) choose(choice *Choice) {
	ready := m.Ready()
	switch {
	case len(ready) == 0:
		// The turn was for adding tasks after a red final check. A fix made in
		// their place would pass no gate.
		if m.event.Strayed {
			m.takeBack()
		}
		m.Misses = 0
		m.yield()
	case m.hold(ready, choice):
	default:
		m.advance(choice)
	}
}

// hold puts the chosen task on hold, if the choice asks a question about a
// ready one. It reports whether it did.
func (m *machine) hold(ready []*Entry, choice *Choice) bool {
	if choice == nil || choice.Question == "" {
		return false
	}
	switch e := m.Entry(choice.Task); {
	case !slices.Contains(ready, e):
		return false
	case m.out.Closed != nil:
		m.Choice = choice // a decision closes one task, and the accepted one comes first
	default:
		e.Status, e.Question = OnHold, choice.Question
		m.out.Closed = &Closure{Work: Work{Task: e.ID}, Status: OnHold, Summary: choice.Question}
	}
	m.Misses = 0
	m.yield()
	return true
}

// pick starts the chosen task, or asks the techlead for a choice.
func (m *machine) pick(ready []*Entry, choice *Choice) {
	if m.hold(ready, choice) {
		return
	}
	if first := ready[0]; first.Draft != nil && first.Draft.Finished {
		m.begin(first, "")
		return
	}
	objection := ""
	if choice != nil {
		switch e := m.Entry(choice.Task); {
		case choice.Task == "":
			objection = "Your block named no next task."
		case !slices.Contains(ready, e):
			objection = fmt.Sprintf("Task %s is not ready, so your brief was dropped.", choice.Task)
		case strings.TrimSpace(choice.Brief) == "":
			objection = "There was no brief after the block."
		default:
			m.begin(e, choice.Brief)
			return
		}
	}
	if m.Role != Techlead {
		m.Role, m.TurnTree, m.Objection = Techlead, m.event.Tree, ""
		m.Turn++
	}
	if objection != "" {
		m.askAgain(objection)
		return
	}
	m.send()
}
