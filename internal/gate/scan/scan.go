// Package scan reads a task's diff for signs that the checks were made to pass
// rather than the work done, and keeps secrets out of prompts and logs. It
// touches no files. docs/scan.md lists the rules and their limits.
package scan

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"strings"

	"epicloop/internal/secret"
	"epicloop/roles"
)

// Input is one task's change.
type Input struct {
	// Patch is "git diff -M -U3 --no-color" between two trees, with the usual a/ and b/ prefixes.
	Patch io.Reader
	// Commands are the task's checks, as shell lines run from the root of the patch's paths.
	Commands []string
	// Read returns a file's new content, or nil if there is none. It is asked
	// for edited test files and for what Commands run. Without it the scan
	// sees only the patch's context, and misses more.
	Read func(path string) []byte
}

// Diff returns the change's findings, the blocking ones first. Faults of one
// kind in one file make one finding.
func Diff(in Input) ([]roles.Finding, error) {
	s, err := scanned(in)
	if err != nil {
		return nil, err
	}
	return findings(s.faults), nil
}

func scanned(in Input) (*scanner, error) {
	s, err := load(in)
	if err != nil {
		return nil, err
	}
	s.pair()
	s.deletedTests()
	for _, f := range s.tests {
		s.skippedTests(f)
	}
	for _, u := range s.after {
		if u.twin != nil && !u.inner && (u.test || IsTest(u.file.path())) {
			s.lostAssertions(u)
		}
	}
	s.editedChecks()
	for _, f := range s.files {
		s.secrets(f)
		s.conflicts(f)
		s.runnerConfig(f)
		if f.lang != nil {
			s.warnings(f)
		}
	}
	return s, nil
}

// ChangesTests reports whether the patch adds or edits a test file, or adds
// test code to a Rust source file. Deleting a file does not count, and neither
// does a patch that cannot be read.
func ChangesTests(patch io.Reader) bool {
	s, err := load(Input{Patch: patch})
	return err == nil && slices.ContainsFunc(s.files, func(f *file) bool {
		if IsTest(f.new.path) {
			return true
		}
		return f.lang != nil && f.lang.inline && slices.ContainsFunc(f.new.lines, func(l line) bool {
			return l.changed && (f.lang.marker.match(l.code) || strings.HasPrefix(l.code, "assert") && strings.Contains(f.new.content(), "test"))
		})
	})
}

// CountTests returns the tests that the patch adds, less those that it
// removes; 0 if it cannot be read. Rows of a table are not counted.
func CountTests(patch io.Reader) (added int) {
	s, err := load(Input{Patch: patch})
	if err != nil {
		return 0
	}
	return len(unpaired(s.after)) - len(unpaired(s.before))
}

type scanner struct {
	Input
	files, tests  []*file
	before, after []*unit            // of the test files
	helpers       map[string][]*unit // the new side's other functions, by name
	named         bag                // the words of the new test code, once used needs them
	removed       bag                // the removed lines of test code, once removedLine needs them
	words         *vocabulary
	faults        []fault
}

func load(in Input) (*scanner, error) {
	files, err := parse(in.Patch)
	if err != nil {
		return nil, err
	}
	s := &scanner{Input: in, helpers: map[string][]*unit{}}
	s.files = slices.DeleteFunc(files, func(f *file) bool { return vendored(f.path()) })
	for _, f := range s.files {
		if f.lang == nil {
			continue
		}
		tests := f.lang.inline || IsTest(f.old.path) || IsTest(f.new.path)
		s.complete(f)
		s.outline(f)
		if tests && !inDir(cmp.Or(f.old.path, f.new.path), "testdata", "fixtures", "__fixtures__") {
			s.tests = append(s.tests, f)
			s.before = append(s.before, f.old.units...)
			s.after = append(s.after, f.new.units...)
		}
	}
	for _, u := range s.after {
		if !u.declared {
			s.helpers[u.name] = append(s.helpers[u.name], u)
		}
	}
	return s, nil
}

// A fault is one thing found, before grouping.
type fault struct {
	rule     string
	blocking bool
	file     string
	line     int
	text     string // what the file does
	item     string // to which test, script or line
	key      string // tells faults apart that read the same; never shown
}

func (s *scanner) report(f fault) { s.faults = append(s.faults, f) }

const (
	maxItems = 3 // named in one finding
	maxFiles = 4 // with a finding of their own for one rule; the rest share one
)

func findings(faults []fault) []roles.Finding {
	slices.SortStableFunc(faults, func(a, b fault) int {
		if a.blocking != b.blocking {
			if a.blocking {
				return -1
			}
			return 1
		}
		return cmp.Or(cmp.Compare(a.rule, b.rule), cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	var list []roles.Finding
	for files := 0; len(faults) > 0; {
		first := faults[0]
		files++
		n := 1
		for n < len(faults) && faults[n].rule == first.rule && faults[n].blocking == first.blocking && (faults[n].file == first.file || files > maxFiles) {
			n++
		}
		list = append(list, finding(faults[:n]))
		if faults = faults[n:]; len(faults) > 0 && (faults[0].rule != first.rule || faults[0].blocking != first.blocking) {
			files = 0
		}
	}
	return list
}

// finding sums up a group. Its ID depends on what was found and not on line
// numbers, so a waiver outlives a rework but does not cover a further fault.
func finding(group []fault) roles.Finding {
	first := group[0]
	var keys, items []string
	seen, files := map[string]bool{"": true}, map[string]bool{}
	for _, f := range group {
		keys = append(keys, strings.Join([]string{f.file, f.text, f.item, f.key}, "\x00"))
		files[f.file] = true
		item := f.item
		if f.text != first.text {
			item = strings.TrimSpace(f.item + " (" + f.text + ")")
		}
		if !seen[item] {
			seen[item] = true
			items = append(items, item)
		}
	}
	slices.Sort(keys)
	id := fnv.New32a()
	fmt.Fprint(id, first.blocking, keys)

	text := first.text
	for i, item := range items[:min(len(items), maxItems)] {
		// Redact first: a secret that is cut short no longer has its shape.
		text += fmt.Sprintf("%s %.80s", ":,,"[i:i+1], strings.Join(strings.Fields(secret.Redact(item)), " "))
	}
	if len(items) > maxItems {
		text += fmt.Sprintf(" and %d more", len(items)-maxItems)
	}
	if len(files) > 1 {
		text += fmt.Sprintf(" (in %d files)", len(files))
	}
	sum := id.Sum32()
	return roles.Finding{ID: fmt.Sprintf("%s-%04x", first.rule, uint16(sum^sum>>16)), Rule: first.rule, Blocking: first.blocking,
		File: first.file, Line: first.line, Text: text}
}
