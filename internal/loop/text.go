package loop

import (
	"strconv"
	"strings"
	"unicode"

	"epicloop/internal/prose"
)

// showPath quotes a path that would not read as one.
func showPath(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsGraphic(r) || r == ' ' }) {
		return strconv.Quote(path)
	}
	return path
}

func showPaths(paths []string) string { return prose.Join(texts(paths, showPath), ", ", 12) }
