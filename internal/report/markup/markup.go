// Package markup writes Markdown in which escaping cannot be forgotten: markup
// can only come from a constant in the source, and every value is escaped.
package markup

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"epicloop/internal/prose"
	"epicloop/internal/report/display"
)

// A literal is a format. Other packages cannot name the type, so all that they
// can pass for one is a constant.
type literal string

// Code is a value that is shown as a code span.
type Code string

// Cell is a value in a table, where a bar would end even a code span.
type Cell string

// A Doc is a document that is being written.
type Doc struct{ out bytes.Buffer }

// Markdown returns an empty document of GitHub's Markdown. A value becomes one line
// that holds no link, mention or reference to an issue, and no markup but its code spans.
func Markdown() *Doc { return &Doc{} }

// Put appends markup, with values as fmt formats them. All but numbers are
// escaped, and take the verb %s.
func (d *Doc) Put(format literal, values ...any) {
	safe := slices.Clone(values)
	for i, value := range values {
		switch value := value.(type) {
		case int, int64, float64:
		case Code:
			safe[i] = codeSpan(display.Line(string(value)))
		case Cell:
			safe[i] = sentence(string(value), true)
		default:
			safe[i] = sentence(fmt.Sprint(value), false)
		}
	}
	fmt.Fprintf(&d.out, string(format), safe...)
}

// Len is the number of bytes written so far.
func (d *Doc) Len() int { return d.out.Len() }

// Bytes returns the document.
func (d *Doc) Bytes() []byte { return d.out.Bytes() }

func sentence(text string, inCell bool) string {
	var out strings.Builder
	for _, piece := range Split(display.Line(text)) {
		if piece.Code && (!inCell || !strings.Contains(piece.Text, "|")) {
			out.WriteString(codeSpan(piece.Text))
		} else {
			out.WriteString(inline(piece.Text))
		}
	}
	return out.String()
}

// GitHub finds mentions, references and bare links after it has read the
// Markdown, so no backslash stops them. A word joiner, which is invisible, does.
const joiner = "\u2060"

var (
	reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(#|\bgh-|/issues/|/pull/)(\d)`) })
	linker    = sync.OnceValue(func() *strings.Replacer {
		return strings.NewReplacer("@", "@"+joiner, "://", ":"+joiner+"//")
	})
	bareHost = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(www)(\.)`) })
)

func inline(line string) string {
	if strings.ContainsAny(line, "#-/@.") {
		line = linker().Replace(join(bareHost(), join(reference(), line)))
	}
	var out strings.Builder
	afterNumber := len(line) - len(strings.TrimLeft(line, "0123456789"))
	for i, r := range line {
		startsBlock := i == 0 && strings.ContainsRune("-+=", r) || i > 0 && i == afterNumber && (r == '.' || r == ')') && strings.HasPrefix(line[i+1:]+" ", " ")
		if startsBlock || strings.ContainsRune("\\`*_[]<>&|~#$", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

func join(pair *regexp.Regexp, line string) string {
	return pair.ReplaceAllString(line, "${1}"+joiner+"${2}")
}

// codeSpan still breaks references, for a pull request's body may become a
// commit message, where "fixes #1" counts inside backticks too.
func codeSpan(line string) string {
	if line == "" {
		return ""
	}
	return prose.Span(join(reference(), line))
}
