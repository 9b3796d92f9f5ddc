package epicstate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"epicloop/internal/shell"
)

// Completer returns a function that makes each epicloop command in the program's own
// words work as it is printed. A command gains --slug where the epic is not the only
// one, and "run" gains the flags of the record's headless run. The record may be nil.
func (e Epic) Completer(record *Record) func(string) string {
	alone := sync.OnceValue(e.isAlone)
	slug := " --slug " + e.Slug
	return func(text string) string {
		pieces := strings.Split(text, "epicloop ")
		for i := 1; i < len(pieces); i++ {
			piece := pieces[i]
			rest := strings.TrimLeft(piece, "abcdefghijklmnopqrstuvwxyz")
			name, flags := piece[:len(piece)-len(rest)], ""
			if after, named := strings.CutPrefix(rest, slug); named && strings.IndexAny(after+" ", " ,.;\n\"") == 0 {
				rest, flags = after, slug
			} else if !takesSlug(name) || strings.HasSuffix(pieces[i-1], "`") || strings.Contains(rest[:strings.IndexAny(rest+"\n", ",;\n\"")], "--slug") {
				continue
			} else if !alone() {
				flags = slug
			}
			if name == "run" && record != nil {
				flags += record.runFlags()
			}
			pieces[i] = name + flags + rest
		}
		return strings.Join(pieces, "epicloop ")
	}
}

// isAlone reports whether no other epic is in the work tree or has run in the
// repository. One that has may appear with a switch of branch.
func (e Epic) isAlone() bool {
	entries, _ := os.ReadDir(filepath.Join(e.Common, "epicloop"))
	for _, entry := range entries {
		if entry.Name() != e.Slug && exists(e.Epic(entry.Name()).private(recordName+".json")) {
			return false
		}
	}
	return slices.Equal(e.Slugs(), []string{e.Slug})
}

func takesSlug(command string) bool {
	return slices.Contains(strings.Fields("answer approve bind cost lint log note pause publish reopen report restore resume retry run skip status unbind verify watch"), command)
}

// runFlags returns what "run" needs to go on as it last did. An open run has frozen
// its --verify, and a new one must be given it again.
func (r *Record) runFlags() string {
	flags := r.Driver.Flags
	if !r.State.Open {
		for _, command := range r.State.Terms.Options.Verify {
			flags += " --verify " + shell.Quote(command)
		}
	}
	return flags
}
