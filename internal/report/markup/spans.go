package markup

import "strings"

// A Piece is a stretch of a line: plain text, or what a code span holds.
type Piece struct {
	Text string
	Code bool
}

// Split finds the code spans of a line as Markdown does: a run of backticks is
// closed by the next run of the same length. One that nothing closes is text.
func Split(line string) []Piece {
	var pieces []Piece
	from := 0
	for start, end := nextRun(line, 0); start < end; start, end = nextRun(line, end) {
		closing, after := nextRun(line, end)
		for closing < after && after-closing != end-start {
			closing, after = nextRun(line, after)
		}
		if code := strings.TrimSpace(line[end:closing]); closing < after && code != "" {
			pieces = append(pieces, Piece{Text: line[from:start]}, Piece{code, true})
			from, end = after, after
		}
	}
	return append(pieces, Piece{Text: line[from:]})
}

// nextRun returns the bounds of the next run of backticks, which is empty if there is none.
func nextRun(line string, from int) (start, end int) {
	i := strings.IndexByte(line[from:], '`')
	if i < 0 {
		return len(line), len(line)
	}
	return from + i, len(line) - len(strings.TrimLeft(line[from+i:], "`"))
}

// CloseSpan ends the code span in which a line has been cut, if there is one.
func CloseSpan(line string) string {
	pieces := Split(line)
	last := pieces[len(pieces)-1].Text
	start, end := nextRun(last, 0)
	return line + last[start:end]
}
