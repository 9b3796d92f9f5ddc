package templates

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// When says which work a reviewer or a guide applies to. Any one condition is
// enough, and with none it always applies.
type When struct {
	Paths    []string `yaml:"paths"`    // globs, for the files of the work
	Words    []string `yaml:"words"`    // in its titles and added lines, in any case
	Tasks    int      `yaml:"tasks"`    // more than this many
	Criteria int      `yaml:"criteria"` // more than this many
	Large    bool     `yaml:"large"`
}

// Work is what a When is tested against.
type Work struct {
	Paths           []string
	Text            string // in lower case
	Tasks, Criteria int
	Large           bool
}

// Applies reports whether the work meets a condition.
func (w When) Applies(work Work) bool {
	always := len(w.Paths)+len(w.Words)+w.Tasks+w.Criteria == 0 && !w.Large
	hasPath := func(glob string) bool {
		return slices.ContainsFunc(work.Paths, func(path string) bool { return doublestar.MatchUnvalidated(glob, path) })
	}
	hasWord := func(word string) bool { return strings.Contains(work.Text, strings.ToLower(word)) }
	return always || w.Large && work.Large ||
		w.Tasks > 0 && work.Tasks > w.Tasks || w.Criteria > 0 && work.Criteria > w.Criteria ||
		slices.ContainsFunc(w.Paths, hasPath) || slices.ContainsFunc(w.Words, hasWord)
}
