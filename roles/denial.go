package roles

import "strings"

// deniedHold starts the Question of a task that is held for want of a permission.
const deniedHold = "an agent achieved nothing in two turns, and was denied: "

const allowMore = "epicloop run again, with --allow-tool RULE for what it needs"

// denials returns where a turn's denied calls are kept. An engineer's outlast the
// turn, since one that gives up in words goes through the gate and comes back.
func (s *State) denials(t *Turn) *[]string {
	if t.Role == Engineer {
		return &s.Attempt(t.Task).Denied
	}
	return &t.Denied
}

// Denied lists the calls that a turn's agent was denied since it last achieved something.
func (s *State) Denied(t *Turn) []string { return *s.denials(t) }

// thwarted reports whether a reply has achieved nothing for want of a permission.
// Fruitful is true if an engineer has changed a file, or another role has given its block.
func (m *machine) thwarted(t *Turn, r *Reply, fruitful bool) bool {
	if fruitful {
		*m.denials(t) = nil
		return false
	}
	// A first report with no change may be right, so the gate has its say.
	return len(r.Denied) > 0 || len(m.Denied(t)) > 0 && t.Role == Engineer && m.Attempt(t.Task).Tries > 0
}

// denied repeats a thwarted turn once, at no try. The second time it holds the
// task, or pauses the run if the turn has none.
func (m *machine) denied(t *Turn, calls []string) {
	kept, a := m.denials(t), m.Attempt(t.Task)
	first := len(*kept) == 0
	*kept = union(*kept, calls)
	reason := deniedHold + strings.Join(*kept, ", ")
	switch {
	case first:
		m.out.Again = true
	case a == nil:
		*kept = nil // the next run has two turns again
		m.stop(Paused, Ending{Cause: PermissionDenied, Reason: reason, NextStep: allowMore})
	default:
		m.entry(a.Task).Question = reason
		m.giveUp(a, OnHold, reason, true)
	}
}

// IsDenial reports whether what a task is held for is a denial, and no question.
func IsDenial(hold string) bool { return strings.HasPrefix(hold, deniedHold) }

// AfterDenial says what a person can do about a task that is held for a denial.
func AfterDenial(task string) string { return allowMore + ". Or: epicloop skip " + task }

func (e *Entry) heldForDenial() bool { return e.Status == OnHold && IsDenial(e.Question) }

// liftDenials reopens the tasks that were held for a denial, since each driver
// brings its own permissions.
func (m *machine) liftDenials() {
	for i := range m.Tasks {
		if e := &m.Tasks[i]; e.heldForDenial() {
			e.Status, e.Question, e.Hold = Todo, "", ""
			m.log(e.ID+" reopened", "It is tried with this run's permissions.")
		}
	}
}
