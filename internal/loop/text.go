package loop

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const ellipsis = "…"

// clipEnd keeps at most n bytes from the start of text.
func clipEnd(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:max(n-len(ellipsis), 0)], "") + ellipsis
}

// clipStart keeps at most n bytes from the end of text.
func clipStart(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return ellipsis + strings.ToValidUTF8(text[len(text)-max(n-len(ellipsis), 0):], "")
}

// clipMiddle keeps at most n bytes from both ends of text.
func clipMiddle(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:n/2], "") + clipStart(text[n/2:], n-n/2)
}

// showPath quotes a path that would not read as one.
func showPath(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' }) {
		return strconv.Quote(path)
	}
	return path
}

func showPaths(paths []string) string {
	const most = 12
	var shown []string
	for _, path := range paths[:min(len(paths), most)] {
		shown = append(shown, showPath(path))
	}
	if len(paths) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(shown, ", ")
}
