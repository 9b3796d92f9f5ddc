package tracker

import (
	"slices"
	"strings"
	"unicode"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

// An item is a task's block, taken apart. Offsets are into src.
type item struct {
	src     string
	block   *markdown.Block
	head    head
	wrapped string // the title's further lines
	textEnd int    // past the title's last line
	fields  []field
}

// A field is one "Label: value" under a task, as a bullet or a bare line.
type field struct {
	label      string // as typed
	name       string // the label's usual spelling if the program reads it, else ""
	line       int
	start, end int
	bullet     string // the indent and marker before it; "" on a bare line
	text       string
	nested     []*markdown.Block
}

func isTask(src string, b *markdown.Block) bool {
	_, ok := cutBox(src[b.Text:b.End])
	return ok && b.Kind == markdown.Item
}

// splitItem puts the item's fields in room, which may be nil, if they fit there.
func splitItem(src string, b *markdown.Block, room []field) item {
	it := item{src: src, block: b, head: parseHead(markdown.FirstLine(src[b.Text:b.End]))}
	it.fields = slices.Grow(room[:0], len(b.Children)-1)
	var empty *field // a label whose value may follow at its own level
	for i, child := range b.Children {
		n := len(it.fields)
		switch label, text, nested := labelled(src, child); {
		case child.Kind == markdown.Paragraph:
			it.splitParagraph(child, i == 0)
		case empty != nil && (child.Kind == markdown.Fence || child.Kind == markdown.Item && empty.bullet == "" && labelName(label) == ""):
			empty.nested, empty.end = append(empty.nested, child), child.End
			continue
		case label != "":
			it.fields = append(it.fields, field{label, labelName(label), child.Line, child.Start, child.End, src[child.Start:child.Text], text, nested})
		}
		empty = nil
		if len(it.fields) > n {
			if last := &it.fields[len(it.fields)-1]; strings.TrimSpace(last.text) == "" && len(last.nested) == 0 {
				empty = last
			}
		}
	}
	return it
}

// empty reports whether the item is a box and nothing else.
func (it *item) empty() bool {
	return strings.TrimSpace(it.src[it.block.Text+it.head.size:it.block.End]) == ""
}

// labelled takes apart an item that starts with a label.
func labelled(src string, b *markdown.Block) (label, text string, nested []*markdown.Block) {
	if b.Kind != markdown.Item || len(b.Children) == 0 || b.Children[0].Kind != markdown.Paragraph || b.Children[0].Line != b.Line {
		return "", "", nil
	}
	label, text, _ = markdown.CutLabel(src[b.Text:b.Children[0].End])
	return label, text, b.Children[1:]
}

// splitParagraph finds the labels typed without a bullet. Other lines continue
// the label before them, or in the first paragraph the title.
func (it *item) splitParagraph(b *markdown.Block, first bool) {
	line, n, textAt, titleEnd := b.Line-1, len(it.fields), 0, 0
	for at, text := range markdown.Lines(it.src[b.Start:b.End]) {
		start, end := b.Start+at, b.Start+at+len(text)
		line++
		label, value, ok := markdown.CutLabel(text)
		name := labelName(label)
		switch {
		case first && at == 0:
			titleEnd, it.textEnd = end, end
		case name != "" || ok && strings.Count(label, " ") < 2 && label[0] < 'a' && !strings.HasPrefix(value, "//"):
			textAt = end - len(value)
			it.fields = append(it.fields, field{label: label, name: name, line: line, start: start, end: end, text: value})
		case len(it.fields) > n:
			last := &it.fields[len(it.fields)-1]
			last.end, last.text = end, it.src[textAt:end]
		case first:
			it.wrapped, it.textEnd = it.src[titleEnd:end], end
		}
	}
}

// task returns what the item says. Depends is as typed, and the place in the plan is unset.
func (it *item) task(r *report) roles.Task {
	h := it.head
	task := roles.Task{ID: h.id, Title: h.title, Kind: h.kind, Status: h.status(), Ticked: h.means == roles.Done, Line: it.block.Line}
	if it.wrapped != "" {
		task.Title = markdown.Flatten(h.title + "\n" + it.wrapped)
	}
	h.warn(r, task.Line)
	h.warnOfLabelInTitle(r, task.Line)
	var details strings.Builder
	at := it.textEnd
	for _, f := range it.fields {
		f.warnOfSwallowedLabel(r)
		if f.name == "" {
			f.warnOfNearMiss(r)
			f.warnOfStatus(r, task.Status)
			continue
		}
		details.WriteString(it.src[at:f.start])
		at = f.end
		f.read(it.src, &task, r)
	}
	details.WriteString(it.src[at:it.block.End])
	task.Details = unescapeLabels(dedent(details.String()))
	return task
}

// dedent returns clean text without its common indent and its outer blanks.
func dedent(s string) string {
	if strings.TrimSpace(s) == "" {
		return ""
	}
	lines := strings.Split(markdown.Clean(s), "\n")
	common, found := "", false
	for i, line := range lines {
		if strings.TrimSpace(line) == "" {
			lines[i] = ""
			continue
		}
		if !found {
			common, found = indentOf(line), true
		}
		n := 0
		for n < len(common) && common[n] == line[n] {
			n++
		}
		common = common[:n]
	}
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], common)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func indentOf(line string) string { return line[:len(line)-len(markdown.TrimIndent(line))] }

// escapeLabels writes "Verify:" at the start of a line as "Verify\:", which
// looks the same when rendered and is no label. unescapeLabels undoes it.
func escapeLabels(s string) string {
	return mapLabels(s, func(before string) string { return before + `\` })
}

func unescapeLabels(s string) string {
	if !strings.Contains(s, `\:`) {
		return s
	}
	return mapLabels(s, func(before string) string { return strings.TrimSuffix(before, `\`) })
}

func mapLabels(s string, change func(beforeColon string) string) string {
	var out strings.Builder
	for line := range strings.Lines(s) {
		before, _, ok := strings.Cut(line, ":")
		if ok && labelName(strings.TrimFunc(before, func(r rune) bool { return !unicode.IsLetter(r) })) != "" {
			line = change(before) + line[len(before):]
		}
		out.WriteString(line)
	}
	return out.String()
}
