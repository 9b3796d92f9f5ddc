package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
)

// A Choice is the techlead's word on a task that has yet to start: its brief, or
// a question that holds it for a person.
type Choice struct {
	Task     string `json:"task"`
	Brief    string `json:"brief,omitempty"`
	Question string `json:"question,omitempty"`
}

// techlead applies the techlead's block.
func (m *machine) techlead(t *Turn, c Control, r *Reply) {
	a, choice := m.Attempt(t.Task), Choice{Task: cmp.Or(t.Offer, c.Next), Brief: c.Brief}
	// A question is about the next task, unless it is the verdict on this one.
	if c.Verdict == Ask && a == nil || c.Verdict != Ask && strings.TrimSpace(c.Brief) == "" {
		choice.Question = c.Question
	}
	if a != nil {
		m.judge(t, a, c, r, choice)
		return
	}
	m.heed(t, c)
	m.takeWaivers(&m.Gate.Whole, c.Waivers)
	offers := m.Offers(t)
	if objection := m.objectionTo(choice, offers); objection != "" && len(offers) > 0 {
		m.askAgain(t, objection)
		return
	}
	if m.endTurn(t); len(offers) > 0 {
		m.choose(choice)
	}
	if t.Mends == WholeEpic && m.Gate.Whole.Obstacle() != "" {
		m.Gate.FinalRounds++
	}
}

// objectionTo says what is wrong with a choice among some tasks, if anything is.
func (m *machine) objectionTo(choice Choice, among []*Entry) string {
	switch {
	case choice.Task == "":
		return "Your block named no next task."
	case !slices.Contains(among, m.Entry(choice.Task)):
		return fmt.Sprintf("Task %s is not ready, so your brief was dropped.", choice.Task)
	case strings.TrimSpace(choice.Brief) == "" && choice.Question == "":
		return "There was no brief after the block."
	}
	return ""
}

// choose keeps a choice until its task can start. With one slot it replaces any other.
func (m *machine) choose(choice Choice) {
	if e := m.Entry(choice.Task); e != nil {
		choice.Task = e.ID
	}
	others := except(m.Mail.Choices, func(old Choice) bool { return old.Task == choice.Task || !m.parallel() })
	m.Mail.Choices = plus(others, choice)
}

// judge applies a verdict on an attempt.
func (m *machine) judge(t *Turn, a *Attempt, c Control, r *Reply, choice Choice) {
	m.takeWaivers(&a.Evidence, c.Waivers)
	files, moved := r.Files, r.Files.Work != a.Files.Work
	if re := r.Reassigned; re != nil {
		if len(re.Refused) > 0 {
			m.askAgain(t, "These cannot be left or taken, so nothing was. Only the task's files can be left, and only the other changed files that are listed can be taken.\n"+prose.Paths(re.Refused))
			return
		}
		moved = moved && !re.Shown
		a.Left, a.Taken, files = union(without(a.Left, re.Taken), re.Left), union(without(a.Taken, re.Left), re.Taken), re.Files
		if a.Workspace == Main {
			m.Gate.Files, m.Gate.CommitCheck = files, CommitCheck{} // the same tree now makes another commit
		}
	}
	stale := files != a.Files || len(a.Unsettled) > 0 || m.termsChanged(a)
	if objection := m.objectionToVerdict(a, c, stale); objection != "" {
		if stale {
			a.Phase = Checking
		}
		m.askAgain(t, objection)
		return
	}
	m.out.Spoke.Verdict = c.Verdict
	m.heed(t, c)
	e := m.entry(a.Task)
	switch {
	case c.Verdict == Accept && moved:
		m.showAgain(a)
	case c.Verdict == Accept:
		// The turn stays until the commit has landed, in case the accept is refused.
		a.Accepted = &Accepted{Summary: cmp.Or(c.Summary, e.Title), Work: files.Work, After: m.event.Head, At: m.event.At}
		if a.Phase = Landing; stale {
			a.Phase = Checking
		}
	case c.Verdict == Ask:
		e.Question = c.Question
		m.giveUp(a, OnHold, c.Question, true)
	case c.Verdict == Fail:
		m.giveUp(a, Failed, cmp.Or(c.Summary, a.Obstacle(), "the techlead gave it up"), false)
	case slices.ContainsFunc(e.Depends, func(id string) bool { return !met(m.entry(id)) }):
		m.giveUp(a, Todo, "it was split, and waits for its new dependencies", false)
	default:
		a.Files = files
		m.sendBack(a, c.Brief, cmp.Or(c.Summary, prose.FirstLine(c.Brief)))
		return // the brief was for the rework
	}
	if !m.parallel() || t.Offer != "" && c.Verdict != Rework && m.objectionTo(choice, m.Offers(t)) == "" {
		m.choose(choice)
	}
}

// sendBack returns work to its engineer with a new brief, or fails the task if it
// has no try left. Why is for when the evidence shows no obstacle.
func (m *machine) sendBack(a *Attempt, brief, why string) {
	if most := m.MostTries(a); a.Tries >= most {
		m.giveUp(a, Failed, fmt.Sprintf("not accepted after %s: %s", Count(most, "attempt"), cmp.Or(a.Obstacle(), why)), false)
		return
	}
	// A task's own check may need what a scratch tree lacks, and nothing can show that.
	a.Alone = a.Alone || a.Tries+1 == m.MostTries(a) && slices.ContainsFunc(a.Checks, func(r Receipt) bool { return r.Source == TaskCheck && r.Failed() })
	m.guard(a, "retry", fmt.Sprintf("attempt %d", a.Tries+1))
	m.notice("%s goes back for rework: %s.", a.Task, cmp.Or(a.Obstacle(), "the techlead wants changes"))
	m.dropTurns(func(t *Turn) bool { return t.Task == a.Task })
	m.rebuild(a)
	if a.Brief = brief; !m.parallel() {
		m.Mail.Choices = nil
	}
}

// objectionToVerdict says why a verdict cannot be applied, if that is so. An accept
// on stale evidence is judged once the checks have run again.
func (m *machine) objectionToVerdict(a *Attempt, c Control, stale bool) string {
	switch c.Verdict {
	case Accept:
		if obstacle := a.Obstacle(); obstacle != "" && !stale {
			return fmt.Sprintf("Accept was refused: %s.", obstacle)
		}
	case Rework:
		if strings.TrimSpace(c.Brief) == "" && a.Tries < m.MostTries(a) {
			return "Rework needs a brief after the block that says what to change."
		}
	case Ask:
		if c.Question == "" {
			return "Ask needs a question: line in the block."
		}
	case Fail:
	default:
		return fmt.Sprintf("The verdict on %s must be one of accept, rework, fail and ask.", a.Task)
	}
	return ""
}

// heed files what a block carries beside its verdict, and retires the mail that
// its prompt held.
func (m *machine) heed(t *Turn, c Control) {
	m.out.Filed = Filing{Task: t.Task, Decisions: c.Decisions, Risks: c.Risks}
	if a := m.Attempt(t.Task); a != nil {
		// A verdict also briefs the next task, whose decisions do not belong in this one's commit.
		own := except(c.Decisions, func(decision string) bool {
			e := m.Addressee(decision)
			return e != nil && e.ID != t.Task
		})
		a.Decided, a.Hints = union(a.Decided, own), union(a.Hints, c.Hints)
	}
	if accepted := ""; t.Role == Techlead {
		if c.Verdict == Accept {
			accepted = t.Task
		}
		m.passOn(c.Hints, m.entry(t.Offer), accepted)
	}
	t.Notes, t.PhaseEnded = nil, ""
}
