package books

import (
	"cmp"
	"slices"
	"strings"

	"epicloop/epicstate/internal/markdown"
)

// A Standing is where an epic stands, for state-of-epic.md.
type Standing struct {
	Title, Slug   string // used only to start the file
	Phase, Task   string // the active ones; empty is written "none"
	State, Reason string
	Next          string   // the way on
	Lines         []string // one bullet each
}

// The comments around the section that the program owns.
const (
	beginMark = "<!-- epicloop: begin (rewritten by the program) -->"
	endMark   = "<!-- epicloop: end -->"
)

// SetStanding rewrites the "Active phase:" and "Active task:" lines of
// state-of-epic.md and the marked section, adding whichever is missing.
func SetStanding(src []byte, s Standing) []byte {
	b := open(src, "State Of Epic")
	if strings.TrimSpace(strings.TrimPrefix(string(src), markdown.BOM)) == "" {
		b = read(b.append("Epic: " + inline(cmp.Or(s.Title, s.Slug)) + "\nSlug: `" + inline(s.Slug) + "`\n"))
	}
	b = read(b.withLine("Active phase", s.Phase))
	b = read(b.withLine("Active task", s.Task))

	if begin, end := b.marked(); end != nil {
		return []byte(b.put(begin.Start, end.End, s.section()))
	}
	return []byte(b.insert(b.topEnd(), s.section()))
}

// marked returns the marks of the program's section. A mark whose fellow was
// deleted bounds nothing, so that no text of a person's is taken for ours.
func (b book) marked() (begin, end *markdown.Block) {
	for _, block := range b.blocks {
		if block.Kind != markdown.Comment {
			continue
		}
		if text := b.text(block); text == beginMark {
			begin = block
		} else if text == endMark && begin != nil {
			return begin, block
		}
	}
	return nil, nil
}

// top returns the blocks before the first section.
func (b book) top() []*markdown.Block {
	for i, block := range b.blocks {
		if block.Kind == markdown.Heading && block.Level > 1 || block.Kind == markdown.Comment && b.text(block) == beginMark {
			return b.blocks[:i]
		}
	}
	return b.blocks
}

func (b book) topEnd() int {
	if top := b.top(); len(top) > 0 {
		return top[len(top)-1].End
	}
	return b.blocks[0].Start
}

// withLine returns the file with the value of its first "label:" line replaced.
func (b book) withLine(label, value string) string {
	value = cmp.Or(inline(value), "none")
	begin, end := b.marked()
	header := -1 // past the last of the lines that head the file
	for _, block := range b.blocks {
		if block.Kind != markdown.Paragraph && block.Kind != markdown.Item || end != nil && begin.Start < block.Start && block.Start < end.Start {
			continue
		}
		for at, whole := range markdown.Lines(b.src[block.Text:block.End]) {
			line := markdown.FirstLine(whole)
			name, old, _ := markdown.CutLabel(line)
			if stop := block.Text + at + len(line); strings.EqualFold(name, label) {
				if strings.HasSuffix(strings.TrimRight(line[:len(line)-len(old)], "*_"), ":") {
					value = " " + value
				}
				return markdown.Apply(b.src, markdown.Edit{Start: stop - len(old), End: stop, Text: value})
			}
			if block.Kind == markdown.Paragraph && slices.Contains([]string{"Epic", "Slug", "Created", "Active phase"}, name) {
				header = block.Text + at + len(whole)
			}
		}
	}
	if header >= 0 {
		return b.put(header, header, label+": "+value+"\n")
	}
	return b.insert(b.topEnd(), label+": "+value+"\n")
}

func (s Standing) section() string {
	parts := []string{beginMark, "## Standing"}
	if state := inline(s.State); state != "" {
		parts = append(parts, "State: **"+state+"**")
	}
	if reason := inline(s.Reason); reason != "" {
		parts = append(parts, "Reason: "+reason)
	}
	var bullets []string
	for _, line := range s.Lines {
		if line = leading(line); line != "" {
			bullets = append(bullets, "- "+line)
		}
	}
	if bullets != nil {
		parts = append(parts, strings.Join(bullets, "\n"))
	}
	if next := inline(s.Next); next != "" {
		parts = append(parts, "Next: "+next)
	}
	return strings.Join(append(parts, endMark), "\n\n") + "\n"
}
