package tracker

import (
	"slices"
	"strconv"
	"strings"

	"epicloop/epicstate/internal/markdown"
)

const (
	idMark = "·"
	maxID  = 100
	idHint = "use letters, digits, dots, dashes and underscores, as in T12 or US-001"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// idPrefix returns the start of s that has the form of an id.
func idPrefix(s string) string {
	for i := range len(s) {
		c := s[i]
		if !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c != '.' && c != '-' && c != '_') {
			return s[:i]
		}
	}
	return s
}

// ValidID reports whether id can name a task: it must be safe as a file name
// on every system, and as part of a git ref.
func ValidID(id string) bool {
	lower := strings.ToLower(id)
	stem, _, _ := strings.Cut(lower, ".")
	device := slices.Contains([]string{"con", "prn", "aux", "nul"}, stem) ||
		len(stem) == 4 && isDigit(stem[3]) && (stem[:3] == "com" || stem[:3] == "lpt")
	return id != "" && len(id) <= maxID && idPrefix(id) == id && !device &&
		!strings.Contains(id, "..") && !strings.HasSuffix(id, ".") && !strings.HasSuffix(lower, ".lock")
}

// IDNumber returns the n of an id such as T12, t012 or T-12.
func IDNumber(id string) (int, bool) {
	if id == "" || id[0]|0x20 != 't' {
		return 0, false
	}
	digits := strings.TrimPrefix(id[1:], "-")
	if digits == "" || len(digits) > 15 || !isDigit(digits[0]) {
		return 0, false
	}
	n, err := strconv.Atoi(digits)
	return n, err == nil
}

func numberedID(n int) string { return "T" + strconv.Itoa(n) }

// IDKey is the same for all the ways to type one id.
func IDKey(id string) string {
	if n, ok := IDNumber(id); ok {
		return numberedID(n)
	}
	return strings.ToLower(id)
}

// cutID splits the text of a task line into its id, if it has one, and its title.
func cutID(text string) (id, title string) {
	bare := strings.TrimLeft(text, "*_`[")
	mark := strings.Replace(text[:len(text)-len(bare)], "[", "]", 1)
	id = idPrefix(bare)
	if strings.HasPrefix(mark, "_") {
		id = strings.TrimSuffix(id, mark)
	}
	rest, closed := strings.CutPrefix(bare[len(id):], mark)
	if id == "" || strings.HasPrefix(rest, "(") {
		return "", text
	}
	spaced := markdown.TrimIndent(rest)
	title, ok := strings.CutPrefix(spaced, idMark)
	if !ok || spaced == rest {
		id = strings.TrimSuffix(id, ".")
		if _, numbered := IDNumber(id); !numbered || id[1] == '-' && spaced != rest && !startsApart(spaced) {
			return "", text // "T-800 parts" is a title
		}
		title = cutSeparator(spaced)
		if title == rest && rest != "" && (closed || !strings.HasPrefix(rest, mark)) {
			return "", text
		}
	}
	if !closed { // the emphasis runs on past the id
		title = strings.Replace(title, mark, "", 1)
	}
	return id, strings.TrimSpace(title)
}

// cutSeparator removes the punctuation that sets a title off from its number.
func cutSeparator(s string) string {
	for _, separator := range []string{idMark, ":", "- ", "–", "—", ". ", ") "} {
		if rest, ok := strings.CutPrefix(s, separator); ok {
			return markdown.TrimIndent(rest)
		}
	}
	return s
}

func startsApart(s string) bool { return cutSeparator(s) != s }
