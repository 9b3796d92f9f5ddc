package roles

import (
	"cmp"
	"container/heap"
	"slices"
)

// Schedule returns the open tasks up to the boundary in the order in which
// they would run if each were accepted, grouped in waves if parallel is set.
func (s State) Schedule(parallel bool) [][]string {
	s = s.clone()
	var schedule [][]string
	record := func(wave []*Entry) {
		ids := make([]string, len(wave))
		for i, e := range wave {
			ids[i], e.Status = e.ID, Done
		}
		schedule = append(schedule, ids)
	}
	if s.Work != nil {
		wave := s.Wave()
		if !parallel || wave == nil {
			wave = []*Entry{s.entry(s.Work.Task)}
		}
		record(wave)
	}
	parallel = parallel && s.Pause == ""
	f, graph := newForecast(&s), s.statesDependencies()
	for lead := f.first(); lead != nil; lead = f.first() {
		slots := []*slot{lead}
		if parallel && s.joins(lead.Entry) && (graph || lead.Wave != "") {
			slots = append(slots, f.company(lead)...)
		}
		wave := make([]*Entry, len(slots))
		for i, t := range slots {
			wave[i] = t.Entry
		}
		record(wave)
		for _, t := range slots {
			f.leave(t)
		}
	}
	return schedule
}

// A forecast keeps what Ready and Wave would answer while tasks are done one
// after another. Asking them afresh for each task would take quadratic time.
type forecast struct {
	state *State
	// heads holds the first task of each lane, and some that once were.
	heads      queue
	dependents map[string][]*slot
	joiners    map[[2]string][]*slot // ready tasks by phase and wave
}

// A slot is an open task in a forecast.
type slot struct {
	*Entry
	place, urgency, number int
	unmet                  int // dependencies
	// lane holds the ready tasks among which a lower wave number goes first.
	lane *queue
}

func newForecast(s *State) *forecast {
	f := &forecast{state: s, dependents: map[string][]*slot{}, joiners: map[[2]string][]*slot{}}
	f.heads.key = func(t *slot) int { return t.urgency }
	type laneID struct {
		urgency  int
		phase    string
		numbered bool
	}
	lanes, byID, within := map[laneID]*queue{}, s.index(), s.scope()
	for i := range s.Tasks {
		e := &s.Tasks[i]
		if !e.Status.Open() || !within(e) {
			continue
		}
		t := &slot{Entry: e, place: i, urgency: e.urgency()}
		id := laneID{urgency: t.urgency, phase: e.Phase}
		t.number, id.numbered = waveNumber(e)
		if lanes[id] == nil {
			lanes[id] = &queue{key: func(t *slot) int { return t.number }}
		}
		t.lane = lanes[id]
		for _, d := range e.Depends {
			if !met(byID[d]) {
				t.unmet++
				f.dependents[d] = append(f.dependents[d], t)
			}
		}
		if t.unmet == 0 {
			f.enter(t)
		}
	}
	return f
}

// enter adds a task that has become ready.
func (f *forecast) enter(t *slot) {
	heap.Push(t.lane, t)
	heap.Push(&f.heads, t)
	if group := [2]string{t.Phase, t.Wave}; f.state.joins(t.Entry) {
		f.joiners[group] = append(f.joiners[group], t)
	}
}

// leave makes way for what waited for a task that is now done.
func (f *forecast) leave(t *slot) {
	if head := t.lane.head(); head != nil {
		heap.Push(&f.heads, head)
	}
	for _, d := range f.dependents[t.ID] {
		if d.unmet--; d.unmet == 0 {
			f.enter(d)
		}
	}
}

// first returns the task that Ready would list first, or nil.
func (f *forecast) first() *slot {
	for f.heads.Len() > 0 {
		if t := heap.Pop(&f.heads).(*slot); t.lane.head() == t {
			return t
		}
	}
	return nil
}

// company takes the tasks that Wave would list after lead.
func (f *forecast) company(lead *slot) []*slot {
	group := [2]string{lead.Phase, lead.Wave}
	others := slices.DeleteFunc(f.joiners[group], func(t *slot) bool { return t == lead })
	delete(f.joiners, group)
	slices.SortFunc(others, func(a, b *slot) int { return a.place - b.place })
	return others
}

// A queue is a heap of tasks, by a key and then by their place in the ledger.
type queue struct {
	slots []*slot
	key   func(*slot) int
}

// head returns the first task that is not done, or nil.
func (q *queue) head() *slot {
	for ; q.Len() > 0; heap.Pop(q) {
		if q.slots[0].Status != Done {
			return q.slots[0]
		}
	}
	return nil
}

func (q *queue) Len() int      { return len(q.slots) }
func (q *queue) Swap(i, j int) { q.slots[i], q.slots[j] = q.slots[j], q.slots[i] }
func (q *queue) Push(t any)    { q.slots = append(q.slots, t.(*slot)) }

func (q *queue) Less(i, j int) bool {
	a, b := q.slots[i], q.slots[j]
	return cmp.Or(cmp.Compare(q.key(a), q.key(b)), a.place-b.place) < 0
}

func (q *queue) Pop() any {
	last := q.slots[q.Len()-1]
	q.slots = q.slots[:q.Len()-1]
	return last
}
