package roles

import (
	"cmp"
	"slices"
)

// This file holds what an edit of the tracker may change about the order of the work.
// It may add tasks and dependencies, and move a task within its phase. The rest waits
// for approve.

// dependencies returns what each task depends on once a plan's additions count.
func (s *State) dependencies(plan *Plan) map[string][]string {
	graph := make(map[string][]string, len(s.Tasks))
	for _, e := range s.Tasks {
		graph[e.ID] = e.Depends
	}
	drops := false
	for _, task := range plan.Tasks {
		if was, known := graph[task.ID]; known {
			drops = drops || len(without(was, task.Depends)) > 0
		} else {
			graph[task.ID] = task.Depends
		}
	}
	for _, task := range plan.Tasks {
		// The plan itself has no cycle. But a dependency that it drops still counts, so one
		// that it adds could close a cycle, and is then left out.
		graph[task.ID] = union(graph[task.ID], except(without(task.Depends, graph[task.ID]), func(id string) bool {
			return drops && reaches(graph, id, task.ID, map[string]bool{})
		}))
	}
	return graph
}

func reaches(graph map[string][]string, from, to string, seen map[string]bool) bool {
	if from == to || seen[from] {
		return from == to
	}
	seen[from] = true
	return slices.ContainsFunc(graph[from], func(next string) bool { return reaches(graph, next, to, seen) })
}

// ordered returns a plan's tasks with the ledger's phases and milestones in their
// order, and each task on its side of the one that the run stops at. So no move
// brings work from beyond the boundary.
func (s *State) ordered(plan *Plan) []Task {
	// The ledger is cut wherever the phase or milestone changes, and on both sides of the
	// task to stop at. A task's rank is the number of cuts before it, and no move changes that.
	rank, firstOf := make(map[string]int, len(plan.Tasks)), map[[2]string]int{}
	n := 0
	// A review's tasks are never beyond the boundary, and have another place in the tracker than in the ledger.
	fixed := except(s.Tasks, func(e Entry) bool { return e.FollowUp })
	for i, e := range fixed {
		if before := &fixed[max(i-1, 0)]; e.Phase != before.Phase || e.Milestone != before.Milestone || e.ID == s.Terms.Boundary || before.ID == s.Terms.Boundary {
			n++
		}
		rank[e.ID] = n
		for _, unit := range [][2]string{{"milestone", e.Milestone}, {"phase", e.Phase}} {
			if _, begun := firstOf[unit]; !begun && unit[1] != "" {
				firstOf[unit] = n
			}
		}
	}
	n = 0
	for _, task := range plan.Tasks {
		if _, known := rank[task.ID]; !known { // it follows the task before it, but does not come before its own unit
			rank[task.ID] = max(n, firstOf[[2]string{"milestone", task.Milestone}], firstOf[[2]string{"phase", task.Phase}])
		}
		n = rank[task.ID]
	}
	return slices.SortedStableFunc(slices.Values(plan.Tasks), func(a, b Task) int { return cmp.Compare(rank[a.ID], rank[b.ID]) })
}

// orderEdits lists the differences in a plan's order that do not count until approve.
func (s *State) orderEdits(plan *Plan) (edits []string) {
	graph := s.dependencies(plan)
	for _, task := range plan.Tasks {
		edits = append(edits, difference("The dependencies of "+task.ID+" were edited.", graph[task.ID], task.Depends)...)
	}
	if !slices.EqualFunc(s.ordered(plan), plan.Tasks, func(a, b Task) bool { return a.ID == b.ID }) {
		edits = append(edits, "Tasks were moved past a phase, a milestone or the stop.")
	}
	return edits
}

// arrange makes a list of tasks the ledger. Those that have left the tracker keep
// their places, for a boundary may be drawn there.
func (m *machine) arrange(tasks []Entry) {
	removedAfter, last := map[string][]Entry{}, ""
	for _, e := range m.Tasks {
		if e.Removed {
			removedAfter[last] = append(removedAfter[last], e)
		} else {
			last = e.ID
		}
	}
	if m.Tasks = tasks; len(removedAfter) > 0 {
		m.Tasks = slices.Grow(removedAfter[""], len(tasks))
		for _, e := range tasks {
			m.Tasks = append(append(m.Tasks, e), removedAfter[e.ID]...)
		}
	}
}
