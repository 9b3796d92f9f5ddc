package roles

// startPlanning begins a conversation. It freezes nothing, and a run that is
// open stays open beneath it, paused.
func (m *machine) startPlanning() {
	if m.Live() {
		m.Pause = ""
		m.Standing, m.Ending = Paused, Ending{Cause: UserPaused, Reason: "the session turned to planning", WayOn: "epicloop bind --mode implementation"}
	}
	if !m.Open {
		m.Standing, m.Ending = Idle, Ending{}
	}
	m.Mode, m.Sent, m.Misses, m.Objection = PlanningMode, m.event.Options.Prompted, 0, ""
}

// planningStop lets every Stop through, except to deliver the planner's prompt
// and to send back a tracker that does not parse.
func (m *machine) planningStop() {
	broken := m.event.Broken
	m.Objection = ""
	switch {
	case !m.Sent:
		m.Sent, m.out.Send = true, true
	case broken == "":
		m.Misses = 0
	case m.Misses < patience:
		m.Misses++
		m.Objection = brokenTracker + broken
		m.out.Send, m.out.Again = true, true
	default:
		m.notice("The tracker still does not parse:\n%s", broken)
	}
}
