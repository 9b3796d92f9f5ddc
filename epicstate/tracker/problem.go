package tracker

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/internal/prose"
	"epicloop/internal/spell"
)

// maxProblems bounds the errors, and the warnings, reported for one file.
const maxProblems = 50

// A Problem is a fault or a weakness in a tracker.
type Problem struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
	Hint string `json:"hint,omitempty"`
}

func (p Problem) String() string {
	s := fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Text)
	if p.Hint != "" {
		s += "\nhint: " + p.Hint
	}
	return s
}

// Problems are the faults that keep a tracker from being read, in line order.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// A report gathers the problems of one file.
type report struct {
	file             string
	errors, warnings Problems
	checks           []check
}

func (r *report) fail(line int, text, hint string) {
	if !r.full() {
		r.errors = append(r.errors, Problem{r.file, line, text, hint})
	}
}

func (r *report) warn(line int, text, hint string) {
	if len(r.warnings) < maxProblems {
		r.warnings = append(r.warnings, Problem{r.file, line, text, hint})
	}
}

func (r *report) full() bool { return len(r.errors) >= maxProblems }

func (ps Problems) sorted() Problems {
	slices.SortStableFunc(ps, func(a, b Problem) int { return a.Line - b.Line })
	return ps
}

// clip shortens a user's text for a message.
func clip(s string) string { return markdown.Flatten(prose.ClipEnd(s, 80)) }

// choose is the hint for a word that is none of the choices.
func choose(word string, choices []string) string {
	if near := spell.Nearest(clip(word), choices); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "use one of " + strings.Join(choices, ", ")
}
