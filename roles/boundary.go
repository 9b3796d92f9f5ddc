package roles

import "slices"

// units names, for each task, the milestone, phase or task that the stop
// setting counts it in. A task outside any belongs with the one before it.
func (s *State) units() []string {
	units := make([]string, len(s.Tasks))
	unit := ""
	for i, e := range s.Tasks {
		own := e.ID
		switch s.Terms.Settings.Stop {
		case StopAtMilestone:
			own = e.Milestone
		case StopAtPhase:
			own = e.Phase
		}
		if own != "" {
			unit = own
		}
		units[i] = unit
	}
	return units
}

// firstBoundary is the end of the first unit that has work to do.
func (s *State) firstBoundary() string {
	switch stop := s.Terms.Settings.Stop; stop {
	case StopAtEpic:
		return ""
	case StopAtMilestone, StopAtPhase:
		return s.boundaryAfter(nil)
	default:
		if e := s.entry(stop); e != nil && !e.settled() {
			return stop
		}
		return ""
	}
}

// nextBoundary is the one after the present one.
func (s *State) nextBoundary() string {
	if stop := s.Terms.Settings.Stop; stop != StopAtMilestone && stop != StopAtPhase {
		return ""
	}
	return s.boundaryAfter(s.reached(s.units()))
}

// boundaryAfter finds the first unit not yet passed that has an open task or,
// failing that, one that a person may yet open.
func (s *State) boundaryAfter(passed map[string]bool) string {
	units := s.units()
	for _, counts := range []func(*Entry) bool{
		func(e *Entry) bool { return e.Status.Open() },
		func(e *Entry) bool { return !e.settled() },
	} {
		found := false
		for i, unit := range units {
			if passed[unit] {
				continue
			}
			if found = found || counts(&s.Tasks[i]); found && unit != "" {
				return unit
			}
		}
	}
	return ""
}

// reached returns the units up to the boundary.
func (s *State) reached(units []string) map[string]bool {
	if i := slices.Index(units, s.Terms.Boundary); i >= 0 {
		units = units[:i+1]
	}
	return setOf(units)
}

// scope returns a test for the tasks up to the boundary, with all that those
// depend on.
func (s *State) scope() func(*Entry) bool {
	if s.Terms.Boundary == "" {
		return func(*Entry) bool { return true }
	}
	units := s.units()
	reached := s.reached(units)
	within := map[*Entry]bool{}
	var queue []*Entry
	for i, unit := range units {
		if e := &s.Tasks[i]; reached[unit] || e.FollowUp {
			within[e] = true
			queue = append(queue, e)
		}
	}
	for byID := s.index(); len(queue) > 0; queue = queue[1:] {
		if queue[0].Status.Closed() {
			continue
		}
		for _, id := range queue[0].Depends {
			if d := byID[id]; d != nil && !within[d] {
				within[d] = true
				queue = append(queue, d)
			}
		}
	}
	return func(e *Entry) bool { return within[e] }
}
