package importer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"

	"epicloop/epicstate/tracker"
)

// An outline is what every Markdown format is read from. Lines count from 0.
type outline struct {
	lines    []line
	starts   []int // each line's offset
	headings []*heading
	top      *heading // the document's title, if it has one
	boxes    []*box   // those inside no other box
	// numberedItems are the outermost items of numbered lists that have no box.
	numberedItems []*box
}

type line struct {
	text    string
	code    bool   // in a code block, a quotation or a comment
	example bool   // plainly meant as code, and not made so by a slip
	workEnd int    // on a line that begins what looks like work, the line after that
	task    int    // the task that it is part of, from 1
	fence   *fence // on the line that opens a fenced block
}

type fence struct{ language, text string }

type heading struct {
	text                string
	kind, number, title string // the parts of text
	level               int
	line, body, end     int // its section is lines [body, end)
	parent              *heading
	boxes, openSteps    int // in its section
	hasSteps            bool
}

type box struct {
	mark            rune
	optional        bool // Kiro's "[ ]*"
	criterion       bool // under a heading or caption such as "Acceptance criteria"
	title           string
	line, body, end int // its body is lines [body, end)
	under           *heading
	openSteps       int
}

func (b *box) ticked() bool { return strings.ContainsRune("xXхХ×✓✔✅", b.mark) }

var (
	boxMark     = pattern(`^\[(?:\s*([xX])\s*|([^\]\pL\pN]|[хХ])?)\](\\?\*(?:\s|$))?(?:[\s\p{Zs}]+|$|([^(\[:]))`)
	tightBullet = pattern(`(?m)^-(\[[ xX]\])`) // one that lacks its space
	frontStart  = pattern(`\A---[ \t]*\n[\w-]+:`)
)

// frontMatter returns the settings that start text, with their rules.
func frontMatter(text []byte) []byte {
	if end := bytes.Index(text, []byte("\n---")); end >= 0 && frontStart().Match(text) {
		return text[:end+len("\n---")]
	}
	return nil
}

// outline parses the source's blocks, once.
func (s *source) outline() (*outline, error) {
	if s.doc != nil {
		return s.doc, nil
	}
	// Pasted text has no-break spaces, and a bullet before one starts no item.
	text := bytes.ReplaceAll(s.text, []byte("\u00a0"), []byte(" "))
	text = tightBullet().ReplaceAll(text, []byte("- $1"))
	if front := frontMatter(text); front != nil { // its lists are not tasks
		text = append(bytes.Repeat([]byte("\n"), bytes.Count(front, []byte("\n"))), text[len(front):]...)
	}
	n := bytes.Count(text, []byte("\n"))
	if err := limitParts(n, "lines"); err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	o := &outline{lines: make([]line, 0, n+1), starts: make([]int, 0, n+1)}
	offset := 0
	for l := range strings.Lines(string(text)) {
		o.lines, o.starts = append(o.lines, line{text: strings.TrimRight(l, "\n")}), append(o.starts, offset)
		offset += len(l)
	}
	guard := &limits{}
	blocks := parser.DefaultBlockParsers()
	for i := range blocks {
		blocks[i].Value = limited{blocks[i].Value.(parser.BlockParser), guard}
	}
	root := parser.NewParser(parser.WithBlockParsers(blocks...)).Parse(mdtext.NewReader(text))
	if guard.err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, guard.err)
	}
	w := walker{outline: o, text: text, boxed: map[ast.Node]bool{}}
	w.walk(root, len(o.lines), nil)
	for h := w.under; h != nil; h = h.parent {
		h.end = len(o.lines)
	}
	if h := o.headings; len(h) > 0 && h[0].level == 1 && (h[0].number == "" || h[0].end == len(o.lines)) {
		o.top = h[0]
	}
	s.doc = o
	return o, nil
}

func (o *outline) title() string {
	if o.top == nil {
		return ""
	}
	if caption, rest, ok := strings.Cut(o.top.text, ": "); ok && (strings.EqualFold(caption, "tasks") || strings.HasSuffix(strings.ToLower(caption), "plan")) {
		return rest
	}
	return o.top.text
}

func (o *outline) body(b *box) []line { return dedent(o.lines[b.body:max(b.body, b.end)]) }

func (o *outline) section(h *heading) []line { return o.lines[h.body:h.end] }

// size counts the lines that are not blank.
func size(lines []line) int {
	return len(filter(lines, func(l line) bool { return strings.TrimSpace(l.text) != "" }))
}

// dedent removes the indent that the lines share.
func dedent(lines []line) []line {
	indent := func(l line) int { return len(l.text) - len(strings.TrimLeft(l.text, " \t")) }
	least := tracker.MaxBytes
	for _, l := range lines {
		if indent(l) < len(l.text) {
			least = min(least, indent(l))
		}
	}
	out := slices.Clone(lines)
	for i, l := range lines {
		out[i].text = l.text[min(least, len(l.text)):]
	}
	return out
}

// joinLines returns lines as text, without repeated blank lines or a closing rule.
func joinLines(lines []line) string {
	kept := make([]string, 0, len(lines))
	for _, l := range lines {
		if strings.TrimSpace(l.text) != "" || l.code {
			kept = append(kept, l.text)
		} else if len(kept) > 0 && kept[len(kept)-1] != "" {
			kept = append(kept, "")
		}
	}
	return strings.TrimSuffix(strings.TrimRight(strings.Join(kept, "\n"), " \t\n"), "\n\n---")
}
