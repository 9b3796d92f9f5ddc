package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/tracker"
	"epicloop/internal/prose"
	"epicloop/roles"
)

const (
	spanMark    = ".." // between the ends of a run of tasks in Depends; no id has it
	maxSpan     = 200
	maxWarnings = 100
)

// Warn adds a warning, until there are more than anyone would read.
func (imp *Import) Warn(format string, args ...any) {
	if len(imp.Warnings) < maxWarnings {
		imp.Warnings = append(imp.Warnings, oneLine(fmt.Sprintf(format, args...)))
	} else if len(imp.Warnings) == maxWarnings {
		imp.Warnings = append(imp.Warnings, "further warnings are left out")
	}
}

func (imp *Import) addPhase(title, milestone, milestoneTitle string) (id string) {
	id = fmt.Sprint("phase-", len(imp.Plan.Phases)+1)
	imp.Plan.Phases = append(imp.Plan.Phases, roles.Phase{ID: id, Title: oneLine(title), Milestone: milestone, MilestoneTitle: oneLine(milestoneTitle)})
	return id
}

// Settle is every source's last step. It gives each task a safe id of its own,
// drops with a warning the dependencies that could never be met, and proves
// that a tracker can hold the plan.
func (imp *Import) Settle() error {
	tasks := imp.Plan.Tasks
	stated := 0
	for _, task := range tasks {
		stated += len(task.Depends)
	}
	if err := cmp.Or(limitTasks(len(tasks)), limitParts(stated, "dependencies")); err != nil {
		return err
	}
	index := imp.settleIDs()
	needs := make([][]int, len(tasks))
	total := 0
	for i := range tasks {
		needs[i] = imp.resolve(&tasks[i], index)
		if total += len(needs[i]); total > maxParts {
			return limitParts(total, "dependencies")
		}
		slices.Sort(needs[i])
		needs[i] = slices.Compact(needs[i])
	}
	imp.writeDepends(needs)
	for i := range tasks {
		task := &tasks[i]
		task.Title, task.Details = oneLine(task.Title), plainLines(task.Details)
		if task.Title+strings.TrimSpace(task.Details) == "" && len(task.Acceptance)+len(task.Verify) == 0 && task.Status.Open() {
			task.Status = roles.Skipped
			imp.Warn("task %s has no title and no plan, so it is skipped", task.ID)
		}
		task.Title = cmp.Or(task.Title, "Task "+task.ID)
	}
	imp.Plan.Title = oneLine(imp.Plan.Title)

	t, err := tracker.Parse("tracker.md", tracker.Render(imp.Plan))
	if err != nil {
		return fmt.Errorf("the plan does not fit in a tracker:\n%w", err)
	}
	for i, task := range tasks {
		if i >= len(t.Plan.Tasks) || !sameTerms(task, t.Plan.Tasks[i]) {
			return fmt.Errorf("the text of task %s would change its meaning in a tracker\nhint: simplify its Markdown", task.ID)
		}
	}
	imp.Plan = t.Plan
	return nil
}

// sameTerms reports whether b is a, with nothing that a's text smuggled in.
func sameTerms(a, b roles.Task) bool {
	return a.ID == b.ID && a.Status == b.Status && slices.Equal(a.Depends, b.Depends) &&
		len(b.Verify) <= len(a.Verify) && len(b.Docs) <= len(a.Docs) && len(b.Model) <= len(a.Model) && len(b.Issue) <= len(a.Issue)
}

// settleIDs returns the tasks' positions by the keys of the source's own ids.
func (imp *Import) settleIDs() map[string]int {
	highest := 0
	for _, task := range imp.Plan.Tasks {
		n, _ := tracker.IDNumber(task.ID)
		highest = max(highest, n)
	}
	index := map[string]int{}
	for i := range imp.Plan.Tasks {
		task := &imp.Plan.Tasks[i]
		key := tracker.IDKey(task.ID)
		_, taken := index[key]
		if !taken && key != "" {
			index[key] = i
		}
		if !taken && tracker.ValidID(task.ID) {
			continue
		}
		highest++
		id := fmt.Sprint("T", highest)
		if taken {
			imp.Warn("the id %q is used twice: %q became %s, and dependencies on that id mean the first", clip(task.ID), clip(task.Title), id)
		} else if key != "" {
			imp.Warn("the id %q is not safe as a file name, so it became %s", clip(task.ID), id)
		}
		task.ID = id
	}
	return index
}

// resolve returns the positions of the tasks that task depends on, up to the first past the limit.
func (imp *Import) resolve(task *roles.Task, index map[string]int) []int {
	find := func(id string) (int, bool) {
		for { // step 3.2 stands for task 3
			key := tracker.IDKey(id)
			dot := strings.LastIndexByte(id, '.')
			if i, ok := index[key]; ok || dot < 0 || len(id) > 100 || strings.Contains(id, spanMark) {
				return i, ok
			}
			id = id[:dot]
		}
	}
	var needs []int
	for _, id := range task.Depends {
		if len(needs) > maxParts {
			break
		}
		first, ok := find(id)
		last := first
		if from, to, isSpan := strings.Cut(id, spanMark); !ok && isSpan {
			if first, ok = find(from); ok {
				if last, ok = find(to); !ok { // "T010-012"
					last, ok = find(strings.TrimRight(from, "0123456789") + to)
				}
			}
		}
		switch {
		case !ok:
			imp.Warn("task %s depends on %q, which is no id in the source; that dependency was dropped", task.ID, clip(id))
		case last < first || last-first >= maxSpan:
			imp.Warn("task %s depends on %q, which is not a run of up to %d tasks; that dependency was dropped", task.ID, clip(id), maxSpan)
		default:
			for i := first; i <= last; i++ {
				needs = append(needs, i)
			}
		}
	}
	return needs
}

// writeDepends writes the dependencies that close no cycle. It starts from the
// last task, so the link that goes is usually one that points down the file.
func (imp *Import) writeDepends(needs [][]int) {
	tasks := imp.Plan.Tasks
	entered, left := make([]bool, len(tasks)), make([]bool, len(tasks))
	var visit func(i int)
	visit = func(i int) {
		if entered[i] {
			return
		}
		entered[i], tasks[i].Depends = true, nil
		for _, need := range needs[i] {
			switch {
			case need == i: // one of its steps needs another
			case entered[need] && !left[need]:
				imp.Warn("tasks %s and %s are in a cycle of dependencies, so %[1]s no longer depends on %[2]s", tasks[i].ID, tasks[need].ID)
			default:
				visit(need)
				tasks[i].Depends = append(tasks[i].Depends, tasks[need].ID)
			}
		}
		left[i] = true
	}
	for i := range slices.Backward(tasks) {
		visit(i)
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(plainLines(text)), " ") }

// name is how a warning calls a task whose id is not settled yet.
func name(task roles.Task) string { return "task " + clip(cmp.Or(task.ID, task.Title)) }

func clip(text string) string { return prose.ClipEnd(text, 80) }
