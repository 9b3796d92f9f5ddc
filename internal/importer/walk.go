package importer

import (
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
	boxed map[ast.Node]bool // the lists that have a box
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
	// Every item in a list of boxes is work, whatever its own mark.
	for n := parent.LastChild(); n != nil && w.boxed[parent]; n = n.PreviousSibling() {
		start := w.lineAt(n.Pos())
		w.lines[start].workEnd, end = end, start
	}
}

// hide marks a node's lines as code.
func (w *walker) hide(n ast.Node, end int, meant bool) {
	for i := w.lineAt(n.Pos()); i < end; i++ {
		w.lines[i].code, w.lines[i].example = true, meant
	}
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
	for above := h.parent; above != nil && h.isStep(); above = above.parent {
		above.hasSteps = true
	}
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
	w.boxed[n.Parent()], b.criterion = true, task == nil && w.holdsCriteria(n.Parent())
	b.mark = []rune(strings.TrimSpace(m[1]+m[2]) + " ")[0]
	b.title, b.optional = m[4]+b.title[len(m[0]):], m[3] != ""
	open := 0
	if !b.ticked() && !b.optional {
		open = 1
	}
	for h := w.under; h != nil; h = h.parent {
		h.openSteps, h.boxes = h.openSteps+open, h.boxes+1
	}
	if task != nil {
		task.openSteps += open
		return task
	}
	w.boxes = append(w.boxes, b)
	return b
}

var criteriaCaption = pattern(`(?i)criteri|acceptance|definition of done|done when|^\W*(?:(?:\w+ )?verif(?:y|ication)|validation|test plan)\b`)

// holdsCriteria reports whether a list's caption, or a heading between it and its step, calls it criteria.
func (w *walker) holdsCriteria(list ast.Node) bool {
	if p := list.PreviousSibling(); p != nil && !p.IsRaw() && p.Kind() != ast.KindHeading && p.Lines().Len() > 0 {
		caption := w.lines[w.lineAt(p.Lines().At(p.Lines().Len()-1).Start)].text
		if len(caption) < 50 && criteriaCaption().MatchString(caption) {
			return true
		}
	}
	for h := w.under; h != nil && h.kind == "" && (h.level > 1 || h != w.headings[0]); h = h.parent {
		if criteriaCaption().MatchString(head(h.title)) {
			return true
		}
	}
	return false
}

var startsRemark = pattern(`^(?:[*_]*\pL[\pL ]{0,24}[*_]*[:：]|_\S|[-*+] |</?(?:details|summary|div)\b)`)
