package roles

import (
	"cmp"
	"slices"
	"strconv"
)

// An agenda is the open tasks up to the boundary that are not in hand. It alone
// says which task may start, for the run, for reports and for a dry run.
type agenda struct {
	open []*candidate // in the order of the ledger
	// dependents lists, by a task's id, the candidates that wait for it.
	dependents map[string][]*candidate
	graph      bool // the plan states dependencies
}

type candidate struct {
	*Entry
	unmet    int // dependencies
	urgency  int
	wave     int
	numbered bool // its Wave is a number
	chain    int  // the longest line of tasks that it starts; 0 until it is known
}

// Ready tasks of one urgency keep all those below it waiting.
const (
	unfinished = iota
	followingUp
	ordinary
)

// agenda takes the attempts that pass a test as landed.
func (s *State) agenda(landed func(*Attempt) bool) *agenda {
	g := &agenda{dependents: map[string][]*candidate{}, graph: s.statesDependencies()}
	byID, within := s.index(), s.scope()
	candidates := make([]candidate, 0, len(s.Tasks))
	for i := range s.Tasks {
		e := &s.Tasks[i]
		if !e.Status.Open() || !within(e) || s.Attempt(e.ID) != nil {
			continue
		}
		candidates = append(candidates, candidate{Entry: e, urgency: ordinary})
		c := &candidates[len(candidates)-1]
		if e.Status.Begun() {
			c.urgency = unfinished
		} else if e.FollowUp {
			c.urgency = followingUp
		}
		if e.Wave != "" {
			n, err := strconv.Atoi(e.Wave)
			c.wave, c.numbered = n, err == nil
		}
		for _, id := range e.Depends {
			if a := s.Attempt(id); !met(byID[id]) && (a == nil || !landed(a)) {
				c.unmet++
				g.dependents[id] = append(g.dependents[id], c)
			}
		}
		g.open = append(g.open, c)
	}
	return g
}

// met reports whether a dependency is met. One that a person skipped is; one
// that is deferred is still to come.
func met(d *Entry) bool { return d == nil || d.Status == Done || d.Status == Skipped && d.Aside }

// ready lists the tasks whose dependencies are met, and that nothing must come before.
func (g *agenda) ready() []*candidate {
	var ready []*candidate
	best, lowest := ordinary, map[string]int{}
	for _, c := range g.open {
		if c.unmet == 0 {
			best = min(best, c.urgency)
		}
	}
	for _, c := range g.open {
		if c.unmet > 0 || c.urgency > best {
			continue
		}
		ready = append(ready, c)
		// A numbered wave waits for the lower ones of its phase.
		if c.numbered {
			if low, seen := lowest[c.Phase]; !seen || c.wave < low {
				lowest[c.Phase] = c.wave
			}
		}
	}
	return slices.DeleteFunc(ready, func(c *candidate) bool { return c.numbered && c.wave > lowest[c.Phase] })
}

// beside reports whether two tasks may be built at the same time. Phases are
// barriers, and so are waves. A plan that states no order is taken to be in order.
func (g *agenda) beside(a, b *Entry) bool {
	return a.Phase == b.Phase && (a.Wave == b.Wave && a.Wave != "" || g.graph && (a.Wave == "" || b.Wave == ""))
}

// startable lists the tasks that may start beside those in hand, longest chain first.
func (g *agenda) startable(inHand []*Entry) []*candidate {
	ready := g.ready()
	if len(ready) == 0 {
		return nil
	}
	first := ready[0]
	ready = slices.DeleteFunc(ready, func(c *candidate) bool {
		if len(inHand) == 0 {
			return c != first && !g.beside(c.Entry, first.Entry)
		}
		return slices.ContainsFunc(inHand, func(e *Entry) bool { return !g.beside(c.Entry, e) })
	})
	slices.SortStableFunc(ready, func(a, b *candidate) int { return cmp.Compare(g.chain(b), g.chain(a)) })
	return ready
}

func (g *agenda) chain(c *candidate) int {
	if c.chain == 0 {
		c.chain = 1
		for _, dependent := range g.dependents[c.ID] {
			c.chain = max(c.chain, 1+g.chain(dependent))
		}
	}
	return c.chain
}

func entries(candidates []*candidate) []*Entry {
	list := make([]*Entry, len(candidates))
	for i, c := range candidates {
		list[i] = c.Entry
	}
	return list
}

// Ready lists the tasks that may start once those in hand have landed, in the
// order of the plan.
func (s *State) Ready() []*Entry {
	return entries(s.agenda(func(*Attempt) bool { return true }).ready())
}

// startable lists the tasks that may start if the attempts that pass a test have landed.
func (s *State) startable(landed func(*Attempt) bool) []*Entry {
	var inHand []*Entry
	for _, a := range except(s.Attempts, landed) {
		inHand = append(inHand, s.entry(a.Task))
	}
	return entries(s.agenda(landed).startable(inHand))
}

func (s *State) statesDependencies() bool {
	return slices.ContainsFunc(s.Tasks, func(e Entry) bool { return len(e.Depends) > 0 })
}

// parallel reports whether several tasks may be in hand at once.
func (s *State) parallel() bool {
	return s.Driver.Slots > 1 && slices.ContainsFunc(s.Tasks, func(e Entry) bool { return len(e.Depends) > 0 || e.Wave != "" })
}

// Forecast returns the open tasks up to the boundary in the order in which they
// would start, if each were accepted and all took equally long. Those that would
// start together are in one group.
func (s State) Forecast() [][]string {
	var groups [][]string
	if len(s.Attempts) > 0 {
		groups = append(groups, s.InHand())
	}
	g, parallel := s.agenda(func(*Attempt) bool { return true }), s.parallel()
	for {
		next := g.ready()
		if len(next) == 0 {
			return groups
		}
		if next = next[:1]; parallel {
			next = g.startable(nil)
		}
		var group []*Entry
		var ids []string
		for _, c := range next {
			if len(group) < max(s.Driver.Slots, 1) && !slices.ContainsFunc(group, func(e *Entry) bool { return !g.beside(c.Entry, e) }) {
				group, ids = append(group, c.Entry), append(ids, c.ID)
			}
		}
		for _, e := range group {
			i := slices.IndexFunc(g.open, func(c *candidate) bool { return c.Entry == e })
			g.open = slices.Delete(g.open, i, i+1)
			for _, dependent := range g.dependents[e.ID] {
				dependent.unmet--
			}
		}
		groups = append(groups, ids)
	}
}

// ReadyIn lists the tasks of a plan that a new run could start first.
func ReadyIn(plan *Plan) []*Entry {
	m := machine{State: State{Open: true}}
	m.copyPlan(plan)
	return m.Ready()
}
