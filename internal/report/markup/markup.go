// Package markup writes HTML and Markdown in which escaping cannot be
// forgotten: markup can only come from a constant in the source, and every
// value is escaped.
package markup

import (
	"bytes"
	"embed"
	"fmt"
	"html"
	"regexp"
	"strings"
	"sync"

	"epicloop/internal/prose"
	"epicloop/internal/report/display"
)

// A literal is a format. Other packages cannot name the type, so all that they
// can pass for one is a constant.
type literal string

// Code is a value that Markdown shows as a code span.
type Code string

// A Doc is a document that is being written.
type Doc struct {
	out      bytes.Buffer
	markdown bool
}

// HTML returns an empty page with room for size bytes. A value may stand in text
// or in a quoted attribute that is not a URL, a style or a handler.
func HTML(size int) *Doc { return &Doc{out: *bytes.NewBuffer(make([]byte, 0, size))} }

// Markdown returns an empty document of GitHub's Markdown. A value becomes one
// line that holds no markup, link, mention or reference to an issue.
func Markdown() *Doc { return &Doc{markdown: true} }

// Put appends markup, with values as fmt formats them. All but numbers are
// escaped, and take the verb %s.
func (d *Doc) Put(format literal, values ...any) {
	if len(values) == 0 {
		d.out.WriteString(string(format))
		return
	}
	safe := append(make([]any, 0, 16), values...)
	for i, value := range values {
		switch value := value.(type) {
		case int, int64, float64:
		case string:
			if escaped := d.escape(value, false); escaped != value {
				safe[i] = escaped
			}
		case Code:
			safe[i] = d.escape(string(value), true)
		default:
			safe[i] = d.escape(fmt.Sprint(value), false)
		}
	}
	fmt.Fprintf(&d.out, string(format), safe...)
}

// Embed appends a file that was compiled in, as it is.
func (d *Doc) Embed(files embed.FS, name literal) {
	content, _ := files.ReadFile(string(name))
	d.out.Write(content)
}

// Append appends another document of the same kind.
func (d *Doc) Append(other *Doc) { d.out.Write(other.Bytes()) }

// Len is the number of bytes written so far.
func (d *Doc) Len() int { return d.out.Len() }

// Bytes returns the document.
func (d *Doc) Bytes() []byte { return d.out.Bytes() }

func (d *Doc) escape(text string, code bool) string {
	switch {
	case !d.markdown:
		return html.EscapeString(display.Clean(text))
	case code:
		return codeSpan(display.Line(text))
	}
	return inline(display.Line(text))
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
