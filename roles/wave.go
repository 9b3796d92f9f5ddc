package roles

import (
	"cmp"
	"slices"
)

// A Draft says that a task's latest ref holds work to apply when it starts.
type Draft struct {
	// Finished is true if an engineer completed its turn on it, in a worktree.
	Finished bool   `json:"finished,omitempty"`
	Report   string `json:"report,omitempty"`
}

// Early is added to a task's Work when that closes.
type Early struct {
	Used       Usage       `json:"used,omitzero"`
	Guardrails []Guardrail `json:"guardrails,omitempty"`
}

// Wave lists the tasks whose engineers may work at once, the task in hand
// first. It is empty unless that task is about to get its first turn and has
// company: tasks of its Wave, or, in a plan that states dependencies, the other
// ready tasks of its phase.
func (s *State) Wave() []*Entry {
	w := s.Work
	if w == nil || s.Role != Engineer || w.Used.Turns > 0 || w.Restored || s.Pause != "" {
		return nil
	}
	lead := s.entry(w.Task)
	if !s.joins(lead) || lead.Wave == "" && !s.statesDependencies() {
		return nil
	}
	// The lead is not done yet, so what depends on it must not count as ready.
	before := *s
	before.Work = nil
	within := s.scope()
	wave := []*Entry{lead}
	for _, e := range before.runnable() {
		if e != lead && e.Phase == lead.Phase && e.Wave == lead.Wave && within(e) && s.joins(e) {
			wave = append(wave, e)
		}
	}
	if len(wave) == 1 {
		return nil
	}
	return wave
}

// joins reports whether a task may have company.
func (s *State) joins(e *Entry) bool { return !e.Alone && e.Draft == nil && !s.TestsFirst(e) }

func (s *State) statesDependencies() bool {
	return slices.ContainsFunc(s.Tasks, func(e Entry) bool { return len(e.Depends) > 0 })
}

// claimed marks tasks as taken by engineers in worktrees.
func (m *machine) claimed() {
	byID := m.index()
	for _, id := range m.event.Tasks {
		e := byID[id]
		if e == nil || !e.Status.Open() {
			continue
		}
		if e.WaveTurn = m.Turn; m.Work == nil || m.Work.Task != id {
			e.Status = Doing
			m.out.Begun = append(m.out.Begun, id)
		}
	}
}

// drafted notes the end of an engineer's turn in a worktree.
func (m *machine) drafted() {
	e := m.entry(m.event.Task)
	if e == nil || !m.Open {
		return
	}
	used := m.event.Used
	used.Seconds = cmp.Or(m.event.Seconds, used.Seconds)
	if !m.event.Unsent {
		turn := used.oneTurn()
		used, m.Used = used.Plus(turn), m.Used.Plus(turn)
		m.out.Spoke = &Speech{Role: Engineer, Turn: m.Turn, Task: e.ID}
	}
	switch {
	case !e.Status.Open():
	case m.event.Failed:
		e.Alone = true
		m.guard("stall", m.event.Text)
		m.notice("%s left its wave and runs again alone: %s", e.ID, m.event.Text)
	default:
		e.Draft = &Draft{Finished: true, Report: m.event.Text}
	}
	e.Early = Early{e.Early.Used.Plus(used), slices.Concat(e.Early.Guardrails, m.out.Guardrails)}
}

// applyDraft has the step apply the saved work of the task in hand.
func (m *machine) applyDraft() {
	m.Role, m.Sent, m.out.Then = "", false, Applied
}

// applied goes on from saved work: to the gate if an engineer had finished it,
// and otherwise to the engineer.
func (m *machine) applied() {
	w := m.Work
	if w == nil || m.entry(w.Task).Draft == nil {
		m.proceed() // a person's act came first
		return
	}
	if m.dropWork() {
		return
	}
	e := m.entry(w.Task)
	draft := e.Draft
	e.Draft = nil
	if m.event.Failed {
		m.guard("conflict", m.event.Text)
		m.log(e.ID+" conflicts", "Its work stays in "+m.event.Text+", and it runs again alone, at no attempt.")
		e.Alone = true
		if draft.Finished {
			e.Early = Early{e.Early.Used.Plus(w.Used), slices.Concat(e.Early.Guardrails, w.Guardrails)}
			m.Work = nil
			m.yield()
			return
		}
	}
	w.Restored = !m.event.Failed
	if draft.Finished {
		m.engineer(draft.Report, true)
		return
	}
	m.ask(Engineer)
}
