package roles

import "fmt"

// Next decides what follows an event. It changes neither argument. If the
// Decision is a Refusal, the State returned is the one given.
func Next(s State, e Event) (State, Decision) {
	m := machine{State: s.clone(), event: e}
	m.readPlan()
	m.keepAnswers(s.Tasks)
	m.record()
	if m.out.Refusal != "" {
		return s, Decision{Refusal: m.out.Refusal}
	}
	m.advance()
	return m.State, m.out
}

// A machine is one call of Next: the state as it is being changed, and the
// decision as it is being made.
type machine struct {
	State
	event Event
	out   Decision
}

// record takes in what has happened.
func (m *machine) record() {
	switch e := m.event; {
	case e.Start != nil:
		m.start(e.Start)
	case e.Reply != nil && m.Mode == PlanningMode:
		m.converse()
	case e.Reply != nil:
		m.reply(e.Reply)
	case e.Lost != nil:
		m.lost(e.Lost)
	case e.APIError != nil:
		m.apiError(e.APIError)
	case e.Typed != nil:
		m.typed()
	case e.Halt != nil:
		m.halt(*e.Halt)
	case e.Act != nil:
		m.act(e.Act)
	case e.Result != nil:
		m.jobDone(e.Result)
	}
}

// advance works out what is due, from the state alone: first for each attempt,
// then for the run, and last which turns may be sent.
func (m *machine) advance() {
	for _, a := range m.Attempts {
		m.shelveIfUnwanted(a)
	}
	if m.unbinding() && len(m.Attempts) == 0 {
		m.closeRun()
	}
	if m.heedSandbox(); !m.Live() || !m.event.Driven {
		return
	}
	for _, a := range m.Attempts {
		m.advanceAttempt(a)
	}
	if m.advanceRun(); m.Live() {
		m.sendTurns()
	}
}

func (m *machine) notice(format string, args ...any) {
	m.out.Notices = append(m.out.Notices, fmt.Sprintf(format, args...))
}

// log writes to the implementation log, and tells the user the same.
func (m *machine) log(heading, text string) {
	m.out.Logged = append(m.out.Logged, LogEntry{heading, text})
	m.notice("%s. %s", heading, text)
}

// guard notes a guardrail event, of an attempt if a is not nil.
func (m *machine) guard(a *Attempt, kind, value string) {
	g := Guardrail{Type: kind, Value: value}
	if a != nil {
		g.Task = a.Task
		a.Guardrails = plus(a.Guardrails, g)
	}
	m.out.Guardrails = append(m.out.Guardrails, g)
}

func (m *machine) refuse(format string, args ...any) {
	m.out.Refusal = fmt.Sprintf(format, args...)
}
