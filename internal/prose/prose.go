// Package prose cleans, shortens, lists and fences text. It uses no disk, clock
// or environment, so every package may import it.
package prose

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const ellipsis = "…"

// Clean returns text as valid UTF-8 with LF line ends. Control characters other
// than tabs, and the runes in also, become mark; a negative mark drops them.
func Clean(text string, mark rune, also *unicode.RangeTable) string {
	if Plain(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		switch {
		case ' ' <= r && r <= '~' || r == '\n' || r == '\t':
			return r
		case r == '\r' || r == '\u2028' || r == '\u2029':
			return '\n'
		case unicode.IsControl(r) || also != nil && unicode.Is(also, r):
			return mark
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Plain reports whether text is printable ASCII, and so is one clean line with a
// column for each byte.
func Plain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// FirstLine returns the first line of text that is not blank, trimmed.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

// ClipEnd keeps at most n bytes from the start of text.
func ClipEnd(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:max(n-len(ellipsis), 0)], "") + ellipsis
}

// ClipStart keeps at most n bytes from the end of text.
func ClipStart(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return ellipsis + strings.ToValidUTF8(text[len(text)-max(n-len(ellipsis), 0):], "")
}

// ClipMiddle keeps at most n bytes from both ends of text.
func ClipMiddle(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:n/2], "") + ClipStart(text[n/2:], n-n/2)
}

// ClipWords is ClipEnd, but cuts at a space where there is one.
func ClipWords(text string, n int) string {
	short := ClipEnd(text, n)
	if space := strings.LastIndexByte(short, ' '); short != text && space > 0 {
		return strings.TrimRight(short[:space], ",;:") + ellipsis
	}
	return short
}

// ClipLines is ClipEnd, but cuts at the end of a line if that keeps most of the text.
func ClipLines(text string, n int) string {
	short := ClipEnd(text, n)
	if end := strings.LastIndexByte(short, '\n'); short != text && end > n*2/3 {
		return short[:end]
	}
	return short
}

// Few names the first five items of a list, and counts the rest.
func Few(items []string) string { return Join(items, ", ", 5) }

// Join joins the first most items, and counts the rest.
func Join(items []string, separator string, most int) string {
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], separator), len(items)-most)
}

// Ticks returns a run of at least least backticks that is longer than any in text.
func Ticks(text string, least int) string {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// Span makes one line a code span that nothing in it can close.
func Span(line string) string {
	ticks := Ticks(line, 1)
	if len(ticks) > 1 {
		line = " " + line + " "
	}
	return ticks + line + ticks
}

// Fence makes text a code block that nothing in it can close.
func Fence(text string) string {
	ticks := Ticks(text, 3)
	return ticks + "\n" + strings.Trim(text, "\n") + "\n" + ticks
}

// Path quotes a path that would not read as one.
func Path(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' }) {
		return strconv.Quote(path)
	}
	return path
}

// Paths lists the first of some paths, and counts the rest.
func Paths(paths []string) string {
	shown := make([]string, len(paths))
	for i, path := range paths {
		shown[i] = Path(path)
	}
	return Join(shown, ", ", 12)
}
