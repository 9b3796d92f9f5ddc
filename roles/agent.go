package roles

// A Session is a headless agent's conversation, which its host can take up again.
type Session struct {
	Host Host   `json:"host"`
	ID   string `json:"id"`
	// Workspace is where it worked. The paths that it remembers hold only there.
	Workspace Workspace `json:"workspace,omitempty"`
}

// session returns where a turn's session is kept. An engineer's lasts as long as the
// attempt, so that rework goes to the one who did the work.
func (s *State) session(t *Turn) *Session {
	if t.Role == Engineer {
		return &s.Attempt(t.Task).Session
	}
	return &t.Session
}

// Resume returns the id of the session in which a host is to play a turn, or "" for
// a fresh agent. Other roles than the engineer go on only after a denial.
func (s *State) Resume(t *Turn, host Host) string {
	if kept := s.session(t); kept.Host == host && kept.Workspace == t.Workspace && (t.Role == Engineer || len(t.Denied) > 0) {
		return kept.ID
	}
	return ""
}

// keepSession notes the session of a turn that has ended. One that hung, died or was
// refused by the API is forgotten, for its conversation may be the cause.
func (m *machine) keepSession(t *Turn) {
	switch e := m.event; {
	case e.Reply != nil && e.Reply.Session.ID != "":
		*m.session(t) = Session{e.Reply.Session.Host, e.Reply.Session.ID, t.Workspace}
	case e.Reply != nil, e.Lost != nil && e.Lost.Stall != "", e.APIError != nil && e.APIError.Kind != Overload && e.APIError.Kind != UsageLimit:
		*m.session(t) = Session{}
	}
}

// Escalates reports whether a turn is an engineer's last try of several.
func (s *State) Escalates(t *Turn) bool {
	a := s.Attempt(t.Task)
	return t.Role == Engineer && s.Terms.Settings.Limits.Attempts > 1 && a.Tries+1 >= s.MostTries(a)
}

// CommandsFor lists the approved checks that a turn's agent may run: the epic's, and
// those of the task that it builds, judges or briefs.
func (s *State) CommandsFor(t *Turn) []string {
	commands := union(nil, plus(s.Terms.Settings.Verify, s.Terms.Settings.Until...))
	for _, id := range []string{t.Task, t.Offer} {
		if e := s.entry(id); e != nil {
			commands = union(commands, e.Commands())
		}
	}
	return except(commands, func(command string) bool { return !s.Terms.MayRun(command, false) })
}
