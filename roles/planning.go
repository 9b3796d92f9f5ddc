package roles

// A Conversation is a session that plans with the user. It freezes nothing, and
// a run that is open stays open beneath it, paused.
type Conversation struct {
	Prompted  bool   `json:"prompted,omitempty"` // the agent has the planner's prompt
	Objection string `json:"objection,omitempty"`
	Misses    int    `json:"misses,omitempty"`
}

func (m *machine) startPlanning(prompted bool) {
	if m.Live() {
		m.recallTurns()
		m.Stopping = nil
		m.Status, m.Ending = Paused, Ending{Cause: UserPaused, Reason: "the session turned to planning", NextStep: "epicloop bind --mode implementation"}
	}
	if !m.Open {
		m.Status, m.Ending = Idle, Ending{}
	}
	m.Mode, m.Driver.Conversation = PlanningMode, &Conversation{Prompted: prompted}
}

// converse lets every Stop through, except to deliver the planner's prompt and to
// send back a tracker that does not parse.
func (m *machine) converse() {
	c, broken := m.Driver.Conversation, m.event.Tracker.Broken
	c.Objection = ""
	switch {
	case !c.Prompted:
		c.Prompted, m.out.Send = true, true
	case broken == "":
		c.Misses = 0
	case c.Misses < patience:
		c.Misses++
		c.Objection = brokenTracker + broken
		m.out.Send, m.out.Again = true, true
	default:
		m.notice("The tracker still does not parse:\n%s", broken)
	}
}
