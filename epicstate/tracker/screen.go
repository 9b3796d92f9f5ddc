package tracker

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"epicloop/epicstate/internal/markdown"
)

// The limits on a tracker.
const (
	MaxBytes = 16 << 20
	MaxTasks = 20_000
	MaxDepth = markdown.MaxDepth
)

const splitHint = "split the plan into several epics"

// screen refuses what is not worth parsing, in one pass that builds nothing.
// It does not know code from prose, so examples count towards the limits.
func (r *report) screen(src string) {
	switch {
	case len(src) > MaxBytes:
		r.fail(1, fmt.Sprintf("the tracker is larger than %d MB", MaxBytes>>20), splitHint)
		return
	case strings.HasPrefix(src, "\xff\xfe") || strings.HasPrefix(src, "\xfe\xff"):
		r.fail(1, "the file is UTF-16", "save it as UTF-8")
		return
	}
	var (
		number, tasks int
		nest          nesting
	)
	rest := markdown.Plain(strings.TrimPrefix(src, markdown.BOM))
	suspect := !utf8.Valid(rest) || bytes.IndexByte(rest, 0) >= 0
	for line := range bytes.Lines(rest) {
		number++
		switch {
		case suspect && bytes.IndexByte(line, 0) >= 0:
			r.fail(number, "the file is binary or UTF-16, not UTF-8 text", "save it as UTF-8")
			return
		case suspect && !utf8.Valid(line):
			r.fail(number, "the line is not UTF-8", "save the file as UTF-8")
			return
		case line[0] == '#':
			nest = nest[:0]
		case bytes.HasPrefix(line, []byte("<<<<<<< ")) || bytes.HasPrefix(line, []byte(">>>>>>> ")):
			r.fail(number, "git left a conflict marker here", "finish the merge: keep the lines you want and delete the markers")
		}
		text := nest.enter(line)
		if len(nest) > MaxDepth {
			r.fail(number, fmt.Sprintf("lists or quotes are nested more than %d levels deep", MaxDepth), "flatten them")
			return
		}
		if len(nest) == 1 && len(text) > 0 && text[0] == '[' {
			if _, ok := cutBox(string(text[:min(len(text), maxBox+1)])); ok {
				tasks++
			}
		}
		if tasks > MaxTasks {
			r.tooManyTasks(number)
			return
		}
	}
}

func (r *report) tooManyTasks(line int) {
	r.fail(line, fmt.Sprintf("the tracker has more than %d tasks", MaxTasks), splitHint)
}

// nesting holds, for each open item or quote, the column where its content starts.
type nesting []int

// enter takes in a line's markers. It returns the text after them if the last is a bullet.
func (n *nesting) enter(line []byte) (text []byte) {
	whole, item := line, false
	for column := 0; len(line) > 0 && len(*n) <= MaxDepth; {
		size, inner := 1, 0
		switch line[0] {
		case ' ':
		case '\t':
			column += 3 - column%4
		case '>':
			inner, item = column+1, false
		default:
			if size = markdown.Bullet(line); size == 0 {
				if item {
					return line
				}
				return nil
			}
			inner, item = column+2, true
		}
		if inner > 0 {
			for len(*n) > 0 && (*n)[len(*n)-1] > column {
				*n = (*n)[:len(*n)-1]
			}
			*n = append(*n, inner)
		}
		column, line = column+size, line[size:]
	}
	if len(*n) > MaxDepth && (len(bytes.Trim(whole, "- \r\n")) == 0 || len(bytes.Trim(whole, "* \r\n")) == 0) {
		*n = (*n)[:0] // a long rule
	}
	return nil
}
