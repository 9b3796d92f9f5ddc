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
	best := ordinary
	for _, e := range ready {
		best = min(best, e.urgency())
	}
	ready = slices.DeleteFunc(ready, func(e *Entry) bool { return e.urgency() > best })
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

// Ready tasks of one urgency keep all those below it waiting.
const (
	drafted = iota
	unfinished
	followingUp
	ordinary
)

func (e *Entry) urgency() int {
	switch {
	case e.Draft != nil && e.Draft.Finished:
		return drafted
	case e.Status.Begun():
		return unfinished
	case e.FollowUp:
		return followingUp
	}
	return ordinary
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

// blocked reports whether a dependency of e is unmet, taking the task in hand
// as accepted.
func (s *State) blocked(e *Entry, byID map[string]*Entry) bool {
	return slices.ContainsFunc(e.Depends, func(id string) bool {
		return !met(byID[id]) && (s.Work == nil || s.Work.Task != id)
	})
}

// met reports whether a dependency is met. One that a person skipped is; one
// that is deferred is still to come.
func met(d *Entry) bool { return d == nil || d.Status == Done || d.Status == Skipped && d.Aside }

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
