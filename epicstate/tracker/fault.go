package tracker

import (
	"slices"
	"strings"

	"epicloop/internal/shell"
	"epicloop/roles"
)

// A check is a command of verify, until or a task's Verify, and where it is written.
type check struct {
	command string
	line    int
	task    int // its place in the plan from 1, or 0 in the settings
}

func (r *report) noteChecks(line int, commands []string) {
	for _, command := range commands {
		r.checks = append(r.checks, check{command: command, line: line})
	}
}

// Faults returns the checks that could prove nothing, as Problems, or nil. They
// keep a run from starting, but not the tracker from being read. The checks of
// closed tasks are left to Advice.
func (t *Tracker) Faults() error {
	if faults := t.faults(false); len(faults) > 0 {
		return faults
	}
	return nil
}

func (t *Tracker) faults(closed bool) Problems {
	r, known := report{file: t.name}, map[string]error{}
	for _, c := range t.written {
		if closed != (c.task > 0 && t.Plan.Tasks[c.task-1].Status.Closed()) || r.full() {
			continue
		}
		err, seen := known[c.command]
		if !seen {
			err = shell.Fault(c.command)
			known[c.command] = err
		}
		if err != nil {
			text, hint, _ := strings.Cut(err.Error(), "\nhint: ")
			r.fail(c.line, text, hint)
		}
	}
	return r.errors.sorted()
}

// Runnable returns the bare plan for a run. A done task loses any check that
// could prove nothing, so that old history need not be edited.
func (t *Tracker) Runnable() *roles.Plan {
	plan := t.Plan.Bare()
	for i := range plan.Tasks {
		if task := &plan.Tasks[i]; task.Status == roles.Done {
			task.Verify = slices.DeleteFunc(slices.Clone(task.Verify), func(command string) bool { return shell.Fault(command) != nil })
		}
	}
	return plan
}
