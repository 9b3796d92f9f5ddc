package page

import (
	"bytes"
	"html/template"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"epicloop/internal/prose"
	"epicloop/internal/report/markup"
	"epicloop/internal/secret"
)

// These bound a value, a model's message and a list. Past mostShown, a list is folded away.
const (
	valueBytes   = 2000
	messageBytes = 12000
	mostShown    = 8
	mostItems    = 100
)

// A markdown renders what models write. It has no parser for HTML, links or images,
// so those stay the text that they were written as. It has none of goldmark's
// extensions either, since importing them would slow every start of the hook.
type markdown struct {
	parser   parser.Parser
	renderer renderer.Renderer
}

func newMarkdown() markdown {
	inOrder := func(parts ...any) (list []util.PrioritizedValue) {
		for i, part := range parts {
			list = append(list, util.Prioritized(part, i))
		}
		return list
	}
	return markdown{
		parser.NewParser(
			parser.WithBlockParsers(inOrder(
				parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(), parser.NewCodeBlockParser(),
				parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser())...),
			parser.WithInlineParsers(inOrder(parser.NewCodeSpanParser(), parser.NewEmphasisParser())...)),
		renderer.NewRenderer(renderer.WithNodeRenderers(inOrder(html.NewRenderer(html.WithHardWraps()))...)),
	}
}

// A message is a model's words as HTML. Cut is true if their middle was left out.
type message struct {
	HTML template.HTML
	Cut  bool
}

func (m markdown) render(text string) (message, error) {
	text = secret.Redact(text)
	source := []byte(prose.ClipMiddle(text, messageBytes))
	doc := m.parser.Parse(mdtext.NewReader(source))
	// A message's headings rank below the page's own.
	_ = ast.Walk(doc, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		if heading, ok := node.(*ast.Heading); ok {
			heading.Level = 5
		}
		return ast.WalkContinue, nil
	})
	var out bytes.Buffer
	err := m.renderer.Render(&out, source, doc)
	rendered := out.String()
	if len(rendered) > 6*len(source)+1000 { // such as quotes within quotes, a thousand deep
		rendered = "<pre>" + template.HTMLEscapeString(string(source)) + "</pre>"
	}
	return message{template.HTML(rendered), len(text) > messageBytes}, err
}

// short bounds a value, and says so if it has cut it.
func (p *page) short(text string) string {
	if text = strings.TrimSpace(text); len(text) <= valueBytes {
		return text
	}
	return prose.ClipEnd(text, valueBytes) + " [cut: the rest is in the tracker, or in " + p.command("report --json") + "]"
}

var commandPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bepicloop (start [a-z0-9-]+|[a-z-]+)( --(slug|mode) [a-z0-9-]+| --[a-z-]+| [A-Z]\w*([./-]\w+)*)*`)
})

// sentence splits a reason or a way on into text and code, which is its code spans
// and its commands.
func (p *page) sentence(text string) (pieces []markup.Piece) {
	for _, piece := range markup.Split(p.short(text)) {
		at := 0
		if !piece.Code && strings.Contains(piece.Text, "epicloop ") {
			for _, match := range commandPattern().FindAllStringIndex(piece.Text, -1) {
				pieces = append(pieces, markup.Piece{Text: piece.Text[at:match[0]]}, markup.Piece{Text: piece.Text[match[0]:match[1]], Code: true})
				at = match[1]
			}
		}
		pieces = append(pieces, markup.Piece{Text: piece.Text[at:], Code: piece.Code})
	}
	return pieces
}

// A folded list shows First, holds Rest behind a summary line, and has lost Cut items.
type folded struct {
	First, Rest any
	Cut         int
}

// fold takes any slice, since a template cannot call a generic function.
func fold(items any) folded {
	list := reflect.ValueOf(items)
	shown, kept := min(list.Len(), mostShown), min(list.Len(), mostItems)
	return folded{list.Slice(0, shown).Interface(), list.Slice(shown, kept).Interface(), list.Len() - kept}
}

// A stretch is lines of a diff that are of one kind.
type stretch struct{ Class, Text string }

func stretches(diff string) (all []stretch) {
	start, end := 0, 0
	for line := range strings.Lines(diff) {
		class := "hunk"
		switch line[0] {
		case '+':
			class = "added"
		case '-':
			class = "removed"
		case ' ', '\n':
			class = "same"
		}
		if len(all) == 0 || all[len(all)-1].Class != class {
			all, start = append(all, stretch{Class: class}), end
		}
		end += len(line)
		all[len(all)-1].Text = diff[start:end]
	}
	return all
}
