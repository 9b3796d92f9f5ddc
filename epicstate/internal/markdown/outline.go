// Package markdown finds the blocks of an epic's files by byte offset, so that
// they can be edited without touching anything else.
package markdown

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Kind says what a Block is.
type Kind uint8

// The kinds of block.
const (
	Paragraph Kind = iota
	Heading
	Item
	Fence
	Indented // code set off by four spaces
	Comment
	Quote
	Rule
)

// A Block is a run of whole lines. Lists are not blocks; their items are.
type Block struct {
	Kind     Kind
	Level    uint8 // of a Heading
	Line     int   // from 1
	Start    int   // where its first line starts
	Text     int   // where its text starts, past the indent and an Item's bullet
	End      int   // past the line end of its last line that is not blank
	Children []*Block
}

// Outline returns the top-level blocks of src from the offset from, which
// starts a line.
func Outline(src string, from int) []*Block {
	if from == 0 && strings.HasPrefix(src, BOM) {
		from = len(BOM)
	}
	plain := Plain(src)
	b := &builder{src: plain, from: from, line: 1 + bytes.Count(plain[:from], []byte("\n"))}
	var parsers []util.PrioritizedValue
	for i, r := range []recorder{
		{parser.NewSetextHeadingParser(), Heading, b},
		{parser.NewThematicBreakParser(), Rule, b},
		{itemParser{&b.spare}, Item, b},
		{parser.NewCodeBlockParser(), Indented, b},
		{parser.NewATXHeadingParser(), Heading, b},
		{parser.NewFencedCodeBlockParser(), Fence, b},
		{parser.NewBlockquoteParser(), Quote, b},
		{parser.NewHTMLBlockParser(), Comment, b},
		{paragraphParser{parser.NewParagraphParser(), &b.spare}, Paragraph, b},
	} {
		parsers = append(parsers, util.Prioritized(&r, i))
	}
	parser.NewParser(parser.WithBlockParsers(parsers...)).Parse(text.NewReader(plain[from:]))
	b.setEnds(b.root.Children, len(plain))
	return b.root.Children
}

// Plain returns a copy of src, of the same length, in which a lone CR is a
// line feed and a non-breaking space is two ordinary ones.
func Plain(src string) []byte {
	plain := []byte(src)
	if !strings.Contains(src, "\r") && !strings.Contains(src, nbsp) {
		return plain
	}
	for i, c := range plain {
		switch {
		case c == '\r' && (i+1 == len(plain) || plain[i+1] != '\n'):
			plain[i] = '\n'
		case c == nbsp[1] && i > 0 && plain[i-1] == nbsp[0]:
			plain[i-1], plain[i] = ' ', ' '
		}
	}
	return plain
}

// A builder collects blocks as goldmark opens them. goldmark's own tree does
// not say where a fence or an empty item starts.
type builder struct {
	src        []byte
	from, line int
	root       Block
	nodes      []ast.Node // the open containers
	blocks     []*Block   // their blocks
	spare      spare
	batch      []blockAndChild // not handed out yet
	made       int
}

// A blockAndChild is a Block with room for a list of children that holds only
// it, as most such lists do.
type blockAndChild struct {
	Block
	first [1]*Block
}

// newBlock allocates in batches, which a large file has few of.
func (b *builder) newBlock(container *Block) *Block {
	if len(b.batch) == 0 {
		b.batch = make([]blockAndChild, min(b.made+4, 512))
	}
	next := &b.batch[0]
	b.batch, b.made = b.batch[1:], b.made+1
	if container.Children == nil {
		container.Children = next.first[:0]
	}
	container.Children = append(container.Children, &next.Block)
	return &next.Block
}

func (b *builder) container(node ast.Node) *Block {
	for n := len(b.nodes); n > 0; n-- {
		if b.nodes[n-1] == node {
			return b.blocks[n-1]
		}
		b.nodes, b.blocks = b.nodes[:n-1], b.blocks[:n-1]
	}
	return &b.root
}

func (b *builder) setEnds(blocks []*Block, limit int) {
	for i := len(blocks) - 1; i >= 0; i-- {
		block := blocks[i]
		last := limit
		for last > block.Start && isSpace(b.src[last-1]) {
			last--
		}
		block.End = limit
		if n := bytes.IndexByte(b.src[last:limit], '\n'); n >= 0 {
			block.End = last + n + 1
		}
		block.Text = min(block.Text, block.End)
		b.setEnds(block.Children, block.End)
		limit = block.Start
	}
}

// A recorder is a goldmark parser that tells a builder what it opens.
type recorder struct {
	parser.BlockParser
	kind Kind
	*builder
}

func (r *recorder) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, segment := reader.Position()
	at := skipBlanks(r.src, r.from+segment.Start)
	// Tags such as <details> hide nothing, and a rule under a task does not make it a heading.
	if r.kind == Comment && !bytes.HasPrefix(r.src[at:], []byte("<!--")) ||
		r.kind == Heading && parent.Kind() != ast.KindDocument && !bytes.HasPrefix(r.src[at:], []byte("#")) {
		return nil, parser.NoChildren
	}
	node, state := r.BlockParser.Open(parent, reader, pc)
	if node == nil {
		return nil, state
	}
	if parent.ChildCount() > 2 {
		r.spare.take(parent.FirstChild()) // closed, and no longer needed
	}
	container := r.container(parent)
	var block *Block
	if state&parser.RequireParagraph != 0 {
		block = container.Children[len(container.Children)-1] // an underlined heading
	} else {
		block = r.newBlock(container)
		block.Line, block.Start, block.Text = r.line+line, max(r.from, bytes.LastIndexByte(r.src[:at], '\n')+1), at
	}
	block.Kind = r.kind
	if heading, ok := node.(*ast.Heading); ok {
		block.Level = uint8(heading.Level)
	}
	if r.kind == Item {
		block.Text = skipBlanks(r.src, at+Bullet(r.src[at:]))
	}
	if r.kind == Item || r.kind == Quote {
		r.nodes, r.blocks = append(r.nodes, node), append(r.blocks, block)
	}
	return node, state
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func skipBlanks(src []byte, at int) int {
	for at < len(src) && (src[at] == ' ' || src[at] == '\t') {
		at++
	}
	return at
}

// An itemParser nests list items as people mean them: whatever is indented
// two columns past a bullet belongs to it. CommonMark asks for more under a
// number, and would part "1. [ ] task" from its "  - Verify:".
type itemParser struct{ spare *spare }

type itemNode struct {
	ast.ListItem
	least int // the indent that keeps a line in the item
}

func (itemParser) Trigger() []byte { return []byte("-+*0123456789") }

func (p itemParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	indent, at := util.IndentWidth(line, reader.LineOffset())
	n := Bullet(line[at:])
	if n == 0 || indent > 3 && parent.Kind() == ast.KindDocument || len(pc.OpenedBlocks()) > 2*MaxDepth {
		return nil, parser.NoChildren
	}
	rest := line[skipBlanks(line, at+n):]
	if last := pc.LastOpenedBlock().Node; n > 1 && ast.IsParagraph(last) && last.Parent() == parent &&
		string(line[at:at+n-1]) != "1" && !bytes.HasPrefix(rest, []byte("[")) {
		return nil, parser.NoChildren // a wrapped line that starts with a number
	}
	node := reuse(&p.spare.items)
	node.least, node.Offset = indent+2, indent+n+1
	if util.IsBlank(rest) {
		return node, parser.NoChildren
	}
	reader.Advance(len(line) - len(rest))
	return node, parser.HasChildren
}

func (itemParser) Continue(node ast.Node, reader text.Reader, _ parser.Context) parser.State {
	line, segment := reader.PeekLine()
	if util.IsBlank(line) {
		// Pass a run of blank lines at once, not once for each open item.
		rest := reader.Source()[segment.Stop:]
		for range bytes.Count(rest[:util.TrimLeftSpaceLength(rest)], []byte("\n")) {
			reader.AdvanceLine()
		}
		reader.AdvanceToEOL()
		return parser.Continue | parser.HasChildren
	}
	item := node.(*itemNode)
	indent, _ := util.IndentWidthN(line, reader.LineOffset(), item.Offset)
	if indent < item.least {
		return parser.Close
	}
	reader.AdvanceAndSetPadding(util.IndentPosition(line, reader.LineOffset(), min(indent, item.Offset)))
	return parser.Continue | parser.HasChildren
}

func (itemParser) Close(ast.Node, text.Reader, parser.Context) {}
func (itemParser) CanInterruptParagraph() bool                 { return true }
func (itemParser) CanAcceptIndentedLine() bool                 { return true }
