package importer

import (
	"fmt"
	"sort"
	"strings"

	"github.com/yuin/goldmark/ast"

	"epicloop/internal/prose"
)

// A walker fills an outline from goldmark's tree.
type walker struct {
	*outline
	text  []byte
	under *heading
}

func (o *outline) lineAt(offset int) int { return sort.SearchInts(o.starts, offset+1) - 1 }

// walk visits the children of a node that ends before line end, inside task.
func (w *walker) walk(parent ast.Node, end int, task *box) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		stop, inner := end, task
		if next := n.NextSibling(); next != nil {
			stop = w.lineAt(next.Pos())
		}
		switch n := n.(type) {
		case *ast.Heading:
			if parent.Kind() == ast.KindDocument && n.Lines().Len() > 0 {
				w.heading(n, stop)
			}
		case *ast.ListItem:
			inner = w.item(n, stop, task)
		case *ast.FencedCodeBlock:
			after := w.lineAt(n.Pos()) + n.Lines().Len() + 1
			w.hide(n, stop, after < stop || task != nil) // a fence that is never closed may be a slip
			w.lines[w.lineAt(n.Pos())].fence = &fence{strings.ToLower(string(n.Language(w.text))), string(n.Lines().Value(w.text))}
		case *ast.CodeBlock, *ast.HTMLBlock, *ast.Blockquote:
			w.hide(n, stop, n.Kind() != ast.KindCodeBlock || task != nil) // so may an indent
			continue
		}
		w.walk(n, stop, inner)
	}
}

// hide marks a node's lines as code.
func (w *walker) hide(n ast.Node, end int, meant bool) {
	for i := w.lineAt(n.Pos()); i < end; i++ {
		w.lines[i].code, w.lines[i].known = true, meant
	}
}

var strayBox = pattern(`^\s*(?:[-*+•]|\d+[.)])?\s*\[[ xX]\]\s`)

// strays returns the numbers of the lines that look like tasks and were not read as boxes.
func (o *outline) strays() (numbers []string) {
	for i, l := range o.lines {
		if !l.known && strings.Contains(head(l.text), "] ") && strayBox().MatchString(head(l.text)) {
			numbers = append(numbers, fmt.Sprint(i+1))
		}
	}
	return numbers
}

func (w *walker) heading(n *ast.Heading, next int) {
	// A long one is a paragraph with a rule under it.
	text := oneLine(prose.ClipEnd(string(n.Lines().Value(w.text)), 500))
	h := &heading{text: text, level: n.Level, line: w.lineAt(n.Pos()), body: next}
	h.kind, h.number, h.title = cutNumbering(text)
	for ; w.under != nil && w.under.level >= h.level; w.under = w.under.parent {
		w.under.end = h.line
	}
	h.parent, w.under = w.under, h
	w.headings = append(w.headings, h)
}

// item files a list item, and returns the box that its children are inside.
func (w *walker) item(n *ast.ListItem, end int, task *box) *box {
	first := n.FirstChild()
	if first == nil || first.Lines().Len() == 0 || first.IsRaw() {
		return task
	}
	lines := first.Lines()
	b := &box{mark: ' ', line: w.lineAt(lines.At(0).Start), end: end, under: w.under}
	// A title may be wrapped, but a line such as "Files: a.go" is not part of it.
	var title []string
	for i := range lines.Len() {
		segment := lines.At(i)
		part := strings.TrimSpace(string(segment.Value(w.text)))
		if i > 0 && startsRemark().MatchString(head(part)) {
			break
		}
		title = append(title, part)
	}
	b.title, b.body = strings.Join(title, " "), b.line+len(title)
	m := boxMark().FindStringSubmatch(head(b.title))
	if m == nil {
		if list := n.Parent().(*ast.List); list.IsOrdered() && list.Parent().Kind() == ast.KindDocument {
			w.numberedItems = append(w.numberedItems, b)
		}
		return task // no box, or a link such as [x](url)
	}
	w.lines[b.line].known = true
	if mark := strings.TrimSpace(m[1] + m[2]); mark != "" {
		b.mark = []rune(mark)[0]
	}
	b.title, b.optional = m[4]+b.title[len(m[0]):], m[3] != ""
	open := 0
	if !b.ticked() && !b.optional {
		open = 1
	}
	for h := w.under; h != nil; h = h.parent {
		if h.openSteps += open; task == nil {
			h.boxes++
		}
	}
	if task != nil {
		task.openSteps += open
		return task
	}
	w.boxes = append(w.boxes, b)
	return b
}

var startsRemark = pattern(`^(?:[*_]*\pL[\pL ]{0,24}[*_]*[:：]|_\S|[-*+] |</?(?:details|summary|div)\b)`)
