package roles

import (
	"slices"

	"epicloop/internal/prose"
)

// advanceRun does what is due for the run as a whole. It tests the endings in the
// order of their rank.
func (m *machine) advanceRun() {
	switch {
	case m.Stage.beforePlan():
		m.advanceSpec()
		return
	case m.Stage == Reviewing:
		m.advanceReview()
		return
	case m.Mode == ReviewMode:
		m.reviewOnly()
		return
	case m.Stage == Baseline && !m.baseline(m.epicChecks(nil).checks):
		return
	}
	m.Stage = Implementing
	if m.Gate.Recheck {
		if !m.mainIsFree() || !m.recheck() {
			return
		}
		for _, a := range m.Attempts {
			m.advanceAttempt(a) // one may have been waiting for Main
		}
	}
	breaker, tripped := m.breaker()
	if len(m.Attempts) > 0 || m.TurnOn("") != nil {
		if !tripped && !m.Review.Due && m.Stopping == nil && len(m.Gate.Unvalidated) == 0 && m.parallel() {
			m.fillSlots()
		}
		return
	}
	switch {
	case !m.validate():
	case m.allSettled():
		m.finish()
	case tripped:
		m.end(Failure, breaker)
	case m.Review.Due && m.Stopping == nil:
		m.beginReview()
	case len(m.Ready()) == 0:
		m.nothingReady()
	case m.Stopping != nil:
		m.end(m.Stopping.Status, m.Stopping.Ending)
	case m.parallel():
		m.fillSlots()
	default:
		m.startChosen()
	}
}

// startChosen starts the task that the techlead chose, or asks for a choice.
func (m *machine) startChosen() {
	objection := ""
	for _, choice := range m.Mail.Choices {
		if objection = m.objectionTo(choice, m.Ready()); objection == "" {
			m.carryOut(choice, true)
			return
		}
	}
	m.Mail.Choices = nil
	if t := m.ask(Techlead, "", Main); objection != "" {
		m.askAgain(t, objection)
	}
}

// carryOut starts a chosen task, or holds it for the techlead's question.
func (m *machine) carryOut(choice Choice, alone bool) {
	m.Mail.Choices = except(m.Mail.Choices, func(other Choice) bool { return other.Task == choice.Task })
	e := m.entry(choice.Task)
	if choice.Question == "" {
		m.begin(e, choice.Brief, alone)
		return
	}
	e.Status, e.Question = OnHold, choice.Question
	m.out.Closed = append(m.out.Closed, Closure{Attempt: Attempt{Task: e.ID}, Status: OnHold, Summary: choice.Question})
	m.advanceRun()
}

// fillSlots starts each briefed task that can start, longest chain first, and has
// briefs written for those that will want a slot before anyone has briefed them.
func (m *machine) fillSlots() {
	for m.freeSlots() > 0 {
		startable := m.startable(func(*Attempt) bool { return false })
		i := slices.IndexFunc(startable, func(e *Entry) bool { return m.choiceFor(e.ID) != nil })
		if i < 0 {
			break
		}
		choice := *m.choiceFor(startable[i].ID)
		if m.carryOut(choice, len(m.Attempts) == 0 && len(startable) == 1); choice.Question != "" {
			return // carryOut has looked at the whole run again
		}
	}
	// A brief takes as long as a verdict, so it is begun with the verdict that the task waits for.
	soon := m.startable(func(a *Attempt) bool { return a.GivenUp == nil && (a.Phase == Judging || a.Accepted != nil) })
	free := m.freeSlots()
	for _, e := range soon[:min(len(soon), free)] {
		m.askForBrief(e)
	}
	// A spare that came back first would take a free slot from a task that ranks higher.
	lacking := spareBriefs - count(soon, func(e *Entry) bool { return m.briefed(e.ID) })
	for _, e := range m.startable(func(*Attempt) bool { return false }) {
		if lacking > 0 && free == 0 && m.askForBrief(e) {
			lacking--
		}
	}
}

// spareBriefs is how many briefs are kept ready for tasks that only lack a slot. Each
// verdict then replaces the one that its slot has used, at no turn of its own.
const spareBriefs = 2

// askForBrief gives a task a techlead's turn, unless it is briefed. It reports whether it did.
func (m *machine) askForBrief(e *Entry) bool {
	if m.briefed(e.ID) {
		return false
	}
	m.ask(Techlead, "", "").Offer = e.ID
	return true
}

// freeSlots counts the engineers that could start. An attempt gives up its slot
// once it is with the techlead, but no more than twice the slots are in hand.
func (s *State) freeSlots() int {
	working := count(s.Attempts, func(a *Attempt) bool { return a.Phase == Building || a.Phase == Checking && a.Accepted == nil })
	return max(min(s.Driver.Slots-working, 2*s.Driver.Slots-len(s.Attempts)), 0)
}

func (s *State) choiceFor(task string) *Choice {
	if i := slices.IndexFunc(s.Mail.Choices, func(c Choice) bool { return c.Task == task }); i >= 0 {
		return &s.Mail.Choices[i]
	}
	return nil
}

// briefed reports whether a task has a brief, or a techlead is writing one.
func (s *State) briefed(task string) bool {
	return s.choiceFor(task) != nil || find(s.Turns, func(t *Turn) bool {
		a := s.Attempt(t.Task)
		return t.Offer == task && (a == nil || a.Accepted == nil)
	}) != nil
}

// nextToBrief returns the task that a techlead should brief along with a verdict,
// so that a task costs one turn of the techlead's. It is "" if there is none.
func (s *State) nextToBrief() string {
	for _, landed := range []func(*Attempt) bool{func(a *Attempt) bool { return a.Phase != Building }, func(*Attempt) bool { return true }} {
		for _, e := range s.startable(landed) {
			if !s.briefed(e.ID) {
				return e.ID
			}
		}
	}
	return ""
}

// Offers lists the tasks that a techlead's turn may brief, the preferred one first.
func (s *State) Offers(t *Turn) []*Entry {
	if e := s.entry(t.Offer); e != nil && e.Status.Open() && s.Attempt(e.ID) == nil {
		return []*Entry{e}
	}
	if t.Offer != "" || t.Task != "" && s.parallel() {
		return nil
	}
	return s.Ready()
}

// trackerBroken ends a run that could not record its result, or might not know
// of all its tasks. It reports whether it did.
func (m *machine) trackerBroken() bool {
	broken := m.event.Tracker.Broken
	if broken != "" {
		m.end(Waiting, Ending{Cause: NeedsPerson, Reason: "the tracker does not parse: " + prose.FirstLine(broken), NextStep: "mend it, then: epicloop resume"})
	}
	return broken != ""
}
