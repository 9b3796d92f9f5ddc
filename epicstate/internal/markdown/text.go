package markdown

import (
	"bytes"
	"iter"
	"strings"
	"unicode"

	"epicloop/internal/prose"
)

// BOM is the byte-order mark that some editors put first in a file.
const BOM = "\ufeff"

// MaxDepth is how deep lists and quotes may nest.
const MaxDepth = 32

const nbsp = "\u00a0"

// Bullet returns the length of the list marker that starts line, or 0.
func Bullet(line []byte) int {
	n := 0
	for n < len(line) && n < 9 && '0' <= line[n] && line[n] <= '9' {
		n++
	}
	if n == len(line) {
		return 0
	}
	if c := line[n]; n == 0 && c != '-' && c != '*' && c != '+' || n > 0 && c != '.' && c != ')' {
		return 0
	}
	rest := line[n+1:]
	if len(rest) == 0 || rest[0] <= ' ' || bytes.HasPrefix(rest, []byte("[ ]")) || bytes.HasPrefix(rest, []byte("[x]")) {
		return n + 1
	}
	return 0
}

// Lines yields the offset and text of each line of s, with its line end.
func Lines(s string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(s); {
			end := at + len(FirstLine(s[at:]))
			if strings.HasPrefix(s[end:], "\r\n") {
				end++
			}
			end = min(end+1, len(s))
			if !yield(at, s[at:end]) {
				return
			}
			at = end
		}
	}
}

// FirstLine returns s up to its first line end.
func FirstLine(s string) string {
	for i := range len(s) {
		if s[i] == '\n' || s[i] == '\r' {
			return s[:i]
		}
	}
	return s
}

// LineEnd returns the line end that s uses first, or LF if it has none.
func LineEnd(s string) string {
	for _, line := range Lines(s) {
		if end := line[len(FirstLine(line)):]; end != "" {
			return end
		}
	}
	return "\n"
}

// EndsLine reports whether text added after s would start a line.
func EndsLine(s string) bool {
	return s == "" || s == BOM || s[len(s)-1] == '\n' || s[len(s)-1] == '\r'
}

// Clean is prose.Clean, with a plain space for each control character or no-break space.
func Clean(s string) string { return prose.Clean(strings.ReplaceAll(s, nbsp, " "), ' ', nil) }

// Flatten returns s as one clean line.
func Flatten(s string) string {
	if s = strings.TrimSpace(s); prose.Plain(s) {
		return s
	}
	s = strings.TrimSpace(Clean(s))
	if !strings.Contains(s, "\n") {
		return s
	}
	var parts []string
	for line := range strings.Lines(s) {
		if line = strings.TrimSpace(line); line != "" {
			parts = append(parts, line)
		}
	}
	return strings.Join(parts, " ")
}

// Title returns the text of a Heading of src.
func (b *Block) Title(src string) string {
	s := strings.TrimSpace(src[b.Text:b.End])
	if i := strings.LastIndexAny(s, "\r\n"); i >= 0 {
		return Flatten(s[:i])
	}
	s = strings.TrimLeft(s, "#")
	if open := strings.TrimRight(s, "#"); strings.HasSuffix(open, " ") {
		s = open
	}
	return Flatten(s)
}

// Unclosed returns the line that would close a Fence or Comment of src that
// lacks one, or "".
func (b *Block) Unclosed(src string) string {
	s := strings.TrimSpace(src[b.Text:b.End])
	switch b.Kind {
	case Comment:
		if !strings.Contains(s, "-->") {
			return "-->"
		}
	case Fence:
		fence := s[:len(s)-len(strings.TrimLeft(s, s[:1]))]
		i := strings.LastIndexAny(s, "\r\n")
		if last := strings.TrimSpace(s[i+1:]); i < 0 || len(last) < len(fence) || strings.Trim(last, s[:1]) != "" {
			return fence
		}
	}
	return ""
}

// CutLabel splits "Label: value", with or without emphasis on the label. The
// value is a suffix of line.
func CutLabel(line string) (label, value string, ok bool) {
	colon := strings.IndexByte(line[:min(len(line), 48)], ':')
	if colon < 0 {
		return "", "", false
	}
	head := strings.TrimSpace(line[:colon])
	label, value = strings.TrimLeft(head, "*_"), line[colon+1:]
	if mark := head[:len(head)-len(label)]; strings.HasSuffix(label, mark) {
		label = strings.TrimSuffix(label, mark)
	} else {
		value = strings.TrimPrefix(value, mark)
	}
	for i, r := range label {
		if !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r) && !strings.ContainsRune(" -"+nbsp, r)) {
			return "", "", false
		}
	}
	return Flatten(label), TrimIndent(value), label != ""
}

// TrimIndent returns s without the blanks that start it.
func TrimIndent(s string) string {
	return strings.TrimLeftFunc(s, func(r rune) bool { return r == ' ' || r == '\t' || r == '\u00a0' })
}

// An Edit puts Text in place of the bytes from Start to End.
type Edit struct {
	Start, End int
	Text       string
}

// Apply returns src with the edits made. They are in order and do not overlap.
func Apply(src string, edits ...Edit) string {
	var out strings.Builder
	size := len(src)
	for _, edit := range edits {
		size += len(edit.Text) - (edit.End - edit.Start)
	}
	out.Grow(size)
	at := 0
	for _, edit := range edits {
		out.WriteString(src[at:edit.Start])
		out.WriteString(edit.Text)
		at = edit.End
	}
	out.WriteString(src[at:])
	return out.String()
}

// Insert returns the edit that adds whole lines, given with LF ends, at a line
// start of src or at its end, in the line ends that src uses.
func Insert(src string, at int, lines string) Edit {
	if !EndsLine(src[:at]) {
		lines = "\n" + lines
	}
	return Edit{at, at, strings.ReplaceAll(lines, "\n", LineEnd(src))}
}

// Gap returns "\n" if text added after s needs a blank line to stand apart.
func Gap(s string) string {
	s = strings.TrimPrefix(s, BOM)
	text := strings.TrimRight(s, " \t\r\n")
	if text == "" || strings.Count(Clean(s[len(text):]), "\n") > 1 {
		return ""
	}
	return "\n"
}
