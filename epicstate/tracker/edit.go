package tracker

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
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
			"give the task a title, and indent the lines under it evenly"}}
	}
	// Prose right after a task that ended in a code block must not join its new last line.
	if next := markdown.Outline(markdown.FirstLine(t.src[at.End:]), 0); text != old && len(next) > 0 && markdown.Gap(text) != "" &&
		(next[0].Kind == markdown.Paragraph || next[0].Kind == markdown.Indented) {
		text += markdown.LineEnd(t.src)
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
	return splitItem(text, blocks[0], nil), true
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
	// The text must end as it did, so that a removed label leaves no blank line behind.
	last := len(strings.TrimRight(text, " \t\r\n\u00a0"))
	text = text[:last] + markdown.FirstLine(text[last:]) + old[len(strings.TrimRight(old, "\r\n")):]

	after, ok := readItem(text)
	if !ok || after.empty() {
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
			fields[i] = field{name: "Wave", start: f.start, end: f.end}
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

// HasStatus reports whether a task's line has a Status field, and not just a box.
func (t *Tracker) HasStatus(id string) bool {
	i, err := t.find(id)
	return err == nil && parseHead(markdown.FirstLine(t.tasks[i].Text[t.tasks[i].box:])).wordAt != nil
}
