package importer

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"

	"epicloop/epicstate/tracker"
)

const (
	// maxParts bounds what takes far more memory than bytes: lines, blocks, JSON values, dependencies.
	maxParts    = 50 * tracker.MaxTasks
	maxHeadings = 5 * tracker.MaxTasks
)

func limit(n, most int, what string) error {
	if n > most {
		return fmt.Errorf("the plan has more than %d %s\nhint: split it into several epics", most, what)
	}
	return nil
}

func limitTasks(n int) error { return limit(n, tracker.MaxTasks, "tasks") }

func limitParts(n int, what string) error { return limit(n, maxParts, what) }

// limits stops the parser as soon as a limit is passed. Its time grows with
// the square of the depth, and its memory with the number of blocks.
type limits struct {
	boxes, headings, blocks int
	err                     error
}

// A limited parser keeps to the limits, and reads lists as a tracker does.
type limited struct {
	parser.BlockParser
	*limits
}

func (l limited) Open(parent ast.Node, reader mdtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		if n.Kind() == ast.KindListItem || n.Kind() == ast.KindBlockquote {
			depth++
		}
	}
	if line, _ := reader.Position(); depth > tracker.MaxDepth && l.err == nil {
		l.err = fmt.Errorf("line %d is nested over %d levels deep", line+1, tracker.MaxDepth)
	}
	if l.err != nil {
		return nil, parser.NoChildren
	}
	rest, _ := reader.PeekLine()
	text := bytes.TrimLeft(rest, " ")
	if bytes.HasPrefix(text, []byte("<")) && !bytes.HasPrefix(text, []byte("<!--")) && bytes.Equal(l.Trigger(), []byte("<")) {
		return nil, parser.NoChildren // tags such as <details> hide nothing
	}
	node, state := l.BlockParser.Open(parent, reader, pc)
	if node == nil {
		return nil, state
	}
	if item, ok := node.(*ast.ListItem); ok {
		// CommonMark asks for three columns under "1.", where people often give two.
		item.Offset = min(item.Offset, len(rest)-len(text)+2)
	}
	l.blocks++
	if depth == 1 && parent.FirstChild() == nil && len(rest) > 2 && rest[0] == '[' && rest[2] == ']' {
		l.boxes++
	} else if node.Kind() == ast.KindHeading {
		l.headings++
	}
	l.err = cmp.Or(limitTasks(l.boxes), limitParts(l.blocks, "paragraphs and list items"), limit(l.headings, maxHeadings, "headings"))
	return node, state
}
