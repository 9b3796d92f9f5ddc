package markdown

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// spare holds nodes to use again. goldmark needs one for each block, but only
// while that is open, and they would be most of what a parse allocates.
type spare struct {
	items      []*itemNode
	paragraphs []*ast.Paragraph
}

// take removes a closed node from the tree, with all that is in it.
func (s *spare) take(node ast.Node) {
	for node.HasChildren() {
		s.take(node.FirstChild())
	}
	node.Parent().RemoveChild(node.Parent(), node)
	switch node := node.(type) {
	case *itemNode:
		s.items = append(s.items, node)
	case *ast.Paragraph:
		s.paragraphs = append(s.paragraphs, node)
	}
}

func reuse[T any](spare *[]*T) *T {
	n := len(*spare)
	if n == 0 {
		return new(T)
	}
	node := (*spare)[n-1]
	*spare = (*spare)[:n-1]
	return node
}

// A paragraphParser is goldmark's, with spare nodes that do not keep their lines.
type paragraphParser struct {
	parser.BlockParser
	spare *spare
}

func (p paragraphParser) Open(_ ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	_, segment := reader.PeekLine()
	if p.Continue(nil, reader, pc) == parser.Close {
		return nil, parser.NoChildren
	}
	node := reuse(&p.spare.paragraphs)
	if node.Lines().Len() == 0 {
		node.Lines().Append(segment) // only a paragraph with a line can be underlined
	}
	return node, parser.NoChildren
}

func (paragraphParser) Continue(_ ast.Node, reader text.Reader, _ parser.Context) parser.State {
	if line, _ := reader.PeekLine(); util.IsBlank(line) {
		return parser.Close
	}
	reader.AdvanceToEOL()
	return parser.Continue | parser.NoChildren
}

func (paragraphParser) Close(ast.Node, text.Reader, parser.Context) {}
