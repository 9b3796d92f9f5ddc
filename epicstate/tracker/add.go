package tracker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

// StampIDs writes an id on each task that lacks one, numbering from above both
// highest and the file's own ids, and returns the highest number now used.
func (t *Tracker) StampIDs(highest int) (int, error) {
	next, err := t.stamped(highest)
	if err != nil {
		return highest, err
	}
	t.become(next)
	return max(highest, t.highest), nil
}

func (t *Tracker) stamped(highest int) (*Tracker, error) {
	if t.nextID == nil && !slices.ContainsFunc(t.tasks, func(at place) bool { return !at.stamped }) {
		return t, nil
	}
	t, err := t.settled()
	if err != nil {
		return nil, err
	}
	highest = max(highest, t.highest)
	var edits []markdown.Edit
	for _, at := range t.tasks {
		if !at.stamped {
			highest++
			line := markdown.FirstLine(at.Text[at.box:])
			edit := parseHead(line).before(line, numberedID(highest)+" "+idMark+" ")
			edit.Start += at.Start + at.box
			edit.End = edit.Start
			edits = append(edits, edit)
		}
	}
	return t.with(t.withNextID(edits, highest)...)
}

// withNextID adds the edit that brings "Next task id:" up to date.
func (t *Tracker) withNextID(edits []markdown.Edit, highest int) []markdown.Edit {
	if t.nextID != nil {
		edit := *t.nextID
		edit.Text = strings.TrimRight(edit.Text, "0123456789") + strconv.Itoa(highest+1)
		if edit.Text != t.nextID.Text {
			edits = append(edits, edit)
		}
	}
	slices.SortStableFunc(edits, func(a, b markdown.Edit) int { return a.Start - b.Start })
	return edits
}

// AddTasks adds tasks at the end of the phase whose ID is heading, or else of
// the section with that heading, which is made if absent. It returns their
// ids. Tasks without one, old and new, are stamped as by StampIDs.
func (t *Tracker) AddTasks(heading string, tasks []roles.Task, highest int) ([]string, error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	for _, task := range tasks {
		if task.ID != "" && !ValidID(task.ID) {
			return nil, fmt.Errorf("%s: %q cannot be a task's id\nhint: %s", t.name, clip(task.ID), idHint)
		}
	}
	now, err := t.stamped(highest)
	if err == nil {
		now, err = now.settled()
	}
	if err != nil {
		return nil, err
	}
	tasks, highest = withIDs(tasks, max(highest, now.highest))
	next, err := now.with(now.withNextID([]markdown.Edit{now.addition(heading, tasks)}, highest)...)
	if err != nil {
		return nil, err
	}
	if len(next.tasks) != len(now.tasks)+len(tasks) {
		return nil, Problems{{t.name, countLines(now.src), "new tasks would be hidden", "close the code block or comment that is left open"}}
	}
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.ID
	}
	next.tasks[next.index[IDKey(ids[0])]].phase.refresh()
	next.edited = true
	t.become(next)
	return ids, nil
}

// withIDs returns a copy of tasks in which each has an id, and the highest number used.
func withIDs(tasks []roles.Task, highest int) ([]roles.Task, int) {
	tasks = slices.Clone(tasks)
	for _, task := range tasks {
		if n, ok := IDNumber(task.ID); ok {
			highest = max(highest, n)
		}
	}
	for i := range tasks {
		if !ValidID(tasks[i].ID) {
			highest++
			tasks[i].ID = numberedID(highest)
		}
	}
	return tasks, highest
}

func (t *Tracker) addition(heading string, tasks []roles.Task) markdown.Edit {
	heading = cmp.Or(markdown.Flatten(heading), "Follow-Up Tasks")
	var target *section
	for _, s := range t.sections {
		if s.phase != nil && s.phase.ID == heading || target == nil && strings.EqualFold(s.title, heading) {
			target = s
		}
	}
	style := styleOf("- ")
	if n := len(t.tasks); n > 0 {
		style = styleOf(t.tasks[n-1].Text[:t.tasks[n-1].box])
		style.indent, style.number = "", 0
	}
	var out strings.Builder
	at := len(t.src)
	switch {
	case target == nil:
		out.WriteString(markdown.Gap(t.src) + headingLine("##", heading) + "\n")
	case target.last == nil:
		at = target.end
		// An indented heading below must not become part of the new task.
		after := t.src[at:]
		blank := after[:len(after)-len(strings.TrimLeft(after, " \t\r\n\u00a0"))]
		if blank != after {
			style.indent = blank[strings.LastIndexAny(blank, "\r\n")+1:]
		}
		out.WriteString("\n")
	default:
		at, style = target.last.End, styleOf(target.last.Text[:target.last.box])
	}
	for _, task := range tasks {
		style.number++
		out.WriteString(renderTask(task, style))
	}
	if strings.TrimSpace(markdown.FirstLine(t.src[at:])) != "" {
		out.WriteString("\n")
	}
	return markdown.Insert(t.src, at, out.String())
}
