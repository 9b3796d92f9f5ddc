package roles

import (
	"slices"
	"strconv"
)

// Ready lists the tasks that may start, the preferred one first. The task in
// hand, if there is one, is taken as accepted.
func (s *State) Ready() []*Entry {
	within := s.scope()
	ready := slices.DeleteFunc(s.runnable(), func(e *Entry) bool { return !within(e) })
	for _, first := range []func(*Entry) bool{
		func(e *Entry) bool { return e.Draft != nil && e.Draft.Finished },
		func(e *Entry) bool { return e.Status.Begun() },
		func(e *Entry) bool { return e.FollowUp },
	} {
		if slices.ContainsFunc(ready, first) {
			ready = slices.DeleteFunc(ready, func(e *Entry) bool { return !first(e) })
			break
		}
	}
	// A numbered wave waits for the lower ones of its phase.
	lowest := map[string]int{}
	for _, e := range ready {
		if n, ok := waveNumber(e); ok {
			if low, seen := lowest[e.Phase]; !seen || n < low {
				lowest[e.Phase] = n
			}
		}
	}
	return slices.DeleteFunc(ready, func(e *Entry) bool {
		n, ok := waveNumber(e)
		return ok && n > lowest[e.Phase]
	})
}

func waveNumber(e *Entry) (int, bool) {
	if e.Wave == "" {
		return 0, false
	}
	n, err := strconv.Atoi(e.Wave)
	return n, err == nil
}

// runnable lists the open tasks whose dependencies are met, on either side of
// the boundary.
func (s *State) runnable() []*Entry {
	byID := s.index()
	var runnable []*Entry
	for i := range s.Tasks {
		e := &s.Tasks[i]
		if e.Status.Open() && (s.Work == nil || s.Work.Task != e.ID) && !s.blocked(e, byID) {
			runnable = append(runnable, e)
		}
	}
	return runnable
}

// blocked reports whether a dependency of e is unmet. One that a person
// skipped is met; one that is deferred is still to come.
func (s *State) blocked(e *Entry, byID map[string]*Entry) bool {
	return slices.ContainsFunc(e.Depends, func(id string) bool {
		d := byID[id]
		met := d == nil || d.Status == Done || d.Status == Skipped && d.Aside || s.Work != nil && s.Work.Task == id
		return !met
	})
}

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
		return s.boundaryFrom(0)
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
	units := s.units()
	from := max(slices.Index(units, s.Terms.Boundary), 0)
	for from < len(units) && units[from] == s.Terms.Boundary {
		from++
	}
	return s.boundaryFrom(from)
}

func (s *State) boundaryFrom(from int) string {
	open := false
	for i, unit := range s.units()[from:] {
		open = open || s.Tasks[from+i].Status.Open()
		if open && unit != "" {
			return unit
		}
	}
	return ""
}

// scope returns a test for the tasks up to the boundary, with all that those
// depend on.
func (s *State) scope() func(*Entry) bool {
	if s.Terms.Boundary == "" {
		return func(*Entry) bool { return true }
	}
	units := s.units()
	reached := map[string]bool{}
	for _, unit := range units {
		if reached[unit] = true; unit == s.Terms.Boundary {
			break
		}
	}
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
