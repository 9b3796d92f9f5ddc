package roles

// mostHints is how many hints are kept for one task.
const mostHints = 5

func latestHints(hints, more []string) []string {
	hints = union(hints, more)
	return hints[max(len(hints)-mostHints, 0):]
}

// passOn gives each hint to one task, so that none outlives its use: the task whose
// id it begins with, or else next, or if that is nil the next task to start.
// Accepted is a task that is about to be done, if there is one.
func (m *machine) passOn(hints []string, next *Entry, accepted string) {
	for _, hint := range hints {
		e := m.Addressee(hint)
		if e == nil || e.Status == Done || e.ID == accepted {
			e = next // it tells of finished work, and is not meant for that
		}
		if e == nil {
			m.Mail.Hints = latestHints(m.Mail.Hints, []string{hint})
		} else {
			e.Hints = latestHints(e.Hints, []string{hint})
		}
	}
}

// HintsFor returns the hints that a task has, or would have if it started now.
func (s *State) HintsFor(e *Entry) []string {
	if s.Attempt(e.ID) != nil {
		return e.Hints
	}
	return union(s.Mail.Hints, e.Hints)
}
