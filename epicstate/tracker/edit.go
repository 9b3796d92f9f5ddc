package tracker

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

// SetStatus changes a task's line and its phase's "Phase status:" word. Its
// cost does not depend on the number of tasks.
func (t *Tracker) SetStatus(id string, s roles.Status) error {
	i, err := t.find(id)
	if err != nil {
		return err
	}
	if s == "" || statusWord(string(s)) != s {
		return fmt.Errorf("%s: %q is not a status\nhint: use one lower-case word", t.name, clip(string(s)))
	}
	at, task := &t.tasks[i], &t.Plan.Tasks[i]
	line := markdown.FirstLine(at.Text[at.box:])
	changed := withStatus(line, s)
	if changed == line {
		return nil
	}
	at.Text = at.Text[:at.box] + changed + at.Text[at.box+len(line):]
	at.phase.count(task.Status, -1)
	at.phase.count(s, 1)
	at.phase.refresh()
	task.Status, task.Ticked, t.edited = s, s == roles.Done, true
	return nil
}

// SetLabel gives a task's label one value, in place of all it had; "" removes
// the label. The value of Verify is the command itself. Only the task's own
// lines are read again, unless the label is Depends.
func (t *Tracker) SetLabel(id, label, value string) error {
	i, err := t.find(id)
	if err != nil {
		return err
	}
	if name, _, _ := markdown.CutLabel(label + ":"); name != label || label == "" {
		return fmt.Errorf("%s: %q is not a label\nhint: use letters, digits and spaces", t.name, clip(label))
	}
	label = cmp.Or(labelName(label), label)
	at, task := &t.tasks[i], &t.Plan.Tasks[i]
	old := at.Text
	text, read, ok := relabel(old, markdown.LineEnd(t.src), label, value)
	if !ok {
		return Problems{{t.name, task.Line, fmt.Sprintf("%s cannot be set without changing the rest of task %s", label, task.ID),
			"indent the lines under the task evenly"}}
	}
	at.Text, t.edited = text, true
	if label == "Depends" {
		next, err := t.settled()
		if err != nil {
			at.Text = old
			return err
		}
		t.become(next)
		return nil
	}
	read.ID, read.Phase, read.Milestone, read.Line, read.Depends = task.ID, task.Phase, task.Milestone, task.Line, task.Depends
	*task = read
	if shift := countLines(text) - countLines(old); shift != 0 {
		later := t.Plan.Tasks[i+1:]
		for j := range later {
			later[j].Line += shift
		}
	}
	return nil
}

func countLines(s string) (n int) {
	for range markdown.Lines(s) {
		n++
	}
	return n
}

// readItem takes apart the text of one task.
func readItem(text string) (it item, ok bool) {
	blocks := markdown.Outline(text, 0)
	if len(blocks) != 1 {
		return it, false
	}
	return splitItem(text, blocks[0]), true
}

// relabel returns a task's text with the label set, and what that text says.
func relabel(old, lineEnd, label, value string) (text string, task roles.Task, ok bool) {
	text = old
	if !markdown.EndsLine(old) {
		text += lineEnd
	}
	before, ok := readItem(text)
	if !ok {
		return "", task, false
	}
	matches := func(f field) bool { return f.name == label || strings.EqualFold(f.label, label) }
	var edits []markdown.Edit
	write := func(at int, bullet string) {
		lines := strings.ReplaceAll(labelLines(bullet, label, value), "\n", lineEnd)
		edits, value = append(edits, markdown.Edit{Start: at, End: at, Text: lines}), ""
	}
	for _, f := range before.fields {
		if matches(f) {
			if f.bullet != "" {
				write(f.start, f.bullet)
			}
			edits = append(edits, markdown.Edit{Start: f.start, End: f.end})
		}
	}
	write(before.newLabelPlace())
	slices.SortStableFunc(edits, func(a, b markdown.Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	text = markdown.Apply(text, edits...)
	// The text must end as it did: a task's part holds no blank line at its end.
	last := len(strings.TrimRight(text, " \t\r\n\u00a0"))
	text = text[:last] + markdown.FirstLine(text[last:]) + old[len(strings.TrimRight(old, "\r\n")):]

	after, ok := readItem(text)
	if !ok {
		return "", task, false
	}
	task = after.task(new(report))
	before.fields, after.fields = blanked(before.fields, matches), blanked(after.fields, matches)
	a, b := before.task(new(report)), after.task(new(report))
	a.Details, b.Details = strings.Join(strings.Fields(a.Details), " "), strings.Join(strings.Fields(b.Details), " ")
	return text, task, reflect.DeepEqual(a, b)
}

// blanked makes the matching fields add nothing to a task, not even to its details.
func blanked(fields []field, matches func(field) bool) []field {
	for i, f := range fields {
		if matches(f) {
			fields[i] = field{name: "Hold", start: f.start, end: f.end}
		}
	}
	return fields
}

// newLabelPlace returns where a new label goes, and its indent and bullet:
// under the title, level with what follows.
func (it *item) newLabelPlace() (at int, bullet string) {
	b := it.block
	at, style := b.Children[0].End, styleOf(it.src[b.Start:b.Text])
	for _, f := range it.fields {
		if f.start < at {
			at = max(at, f.end)
		}
	}
	for _, next := range b.Children {
		if next.Start >= at {
			return at, indentOf(it.src[next.Start:]) + style.innerBullet()
		}
	}
	return at, style.inner() + style.innerBullet()
}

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
	next.tasks[next.index[idKey(ids[0])]].phase.refresh()
	next.edited = true
	t.become(next)
	return ids, nil
}

// withIDs returns a copy of tasks in which each has an id, and the highest number used.
func withIDs(tasks []roles.Task, highest int) ([]roles.Task, int) {
	tasks = slices.Clone(tasks)
	for _, task := range tasks {
		if n, ok := idNumber(task.ID); ok {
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
