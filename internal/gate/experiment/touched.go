package experiment

import (
	"path"
	"slices"
	"strings"

	"epicloop/internal/gate/results"
	"epicloop/internal/git"
)

// A side is the version of the tests that an experiment runs.
type side bool

const (
	oldTests side = false
	newTests side = true
)

func (s side) of(c Check) Observation {
	if s == newTests {
		return c.After
	}
	return c.Before
}

func (s side) file(c git.Change) git.File {
	if s == newTests {
		return c.New
	}
	return c.Old
}

// touched returns, for each check, the tests of one side that passed and that
// the task touched. Shared is true if it touched something that any test may use.
func (l *lab) touched(s side) (tests [][]results.Test, shared bool) {
	type key struct {
		place  string
		folder bool // of a Go package
	}
	place := func(t results.Test) key {
		if t.Runner == results.Go {
			return key{t.Suite, true}
		}
		return key{t.File, false}
	}
	holdsTests := map[key]bool{}
	for _, c := range l.Checks {
		for _, run := range []results.Run{c.Before.Run, c.After.Run} {
			for t := range run.Tests() {
				holdsTests[place(t)] = holdsTests[place(t)] || t.Name != ""
			}
		}
	}
	functions := map[key][]string{} // "" stands for all
	for _, file := range l.tests {
		at := key{snapshotOwner(file.Path), false}
		if strings.HasSuffix(file.Path, "_test.go") && !strings.Contains(file.Path, "testdata/") {
			at = key{path.Dir(file.Path), true}
		}
		switch {
		case hasInlineTests(file.Path):
		case !holdsTests[at]:
			shared = shared || s.file(file).Exists() || s == oldTests && loadsItself(file.Path)
		case at.folder:
			functions[at] = append(functions[at], l.goTouched(s, file)...)
		case s.file(file).Exists():
			functions[at] = []string{""}
		}
	}
	tests = make([][]results.Test, len(l.Checks))
	for i, c := range l.Checks {
		for t := range s.of(c).Run.Tests() {
			names := functions[place(t)]
			if t.Outcome == results.Passed && (slices.Contains(names, "") || slices.Contains(names, t.Function()) || l.touchedInline(t)) {
				tests[i] = append(tests[i], t)
			}
		}
	}
	return tests, shared
}

// snapshotOwner returns the file of tests that a snapshot belongs to, or else the path itself.
func snapshotOwner(file string) string {
	if dir, name := path.Split(file); path.Base(dir) == "__snapshots__" && strings.HasSuffix(name, ".snap") {
		return path.Join(dir, "..", strings.TrimSuffix(name, ".snap"))
	}
	return file
}

// loadsItself reports whether a new file can alter old tests that never name it.
func loadsItself(file string) bool {
	return path.Base(file) == "conftest.py" || strings.Contains(file, "__mocks__/")
}

// source returns a test as one version of a file has it, or "".
func (c *change) source(version git.File, t results.Test) string {
	lines := strings.Split(c.content(version), "\n")
	from, to := declaration(lines, t)
	return strings.Join(lines[from:to], "\n")
}

// declaration returns the lines, counted from 0, in which a test is written,
// with the decorators above it. They are none if its name is made up as it runs.
func declaration(lines []string, t results.Test) (from, to int) {
	name := t.Function()
	for _, separator := range []string{"::", " > "} {
		if i := strings.LastIndex(name, separator); i >= 0 {
			name = name[i+len(separator):]
		}
	}
	declares := func(line string) bool {
		return name != "" && slices.ContainsFunc([]string{"func " + name + "(", "def " + name + "(", "fn " + name + "(", "('" + name + "'", `("` + name + `"`},
			func(form string) bool { return strings.Contains(line, form) })
	}
	from = slices.IndexFunc(lines, declares)
	// A test in Rust may follow the very function that it is named after.
	for i := from + 1; t.Runner == results.Cargo && i < len(lines); i++ {
		if declares(lines[i]) {
			from = i
		}
	}
	if from < 0 {
		return 0, 0
	}
	indent := func(i int) int { return len(lines[i]) - len(strings.TrimLeft(lines[i], " \t")) }
	to = from + 1
	for i := to; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i])
		if text == "" {
			continue
		}
		if indent(i) < indent(from) || indent(i) == indent(from) && !strings.ContainsAny(text[:1], ")]}") {
			break
		}
		to = i + 1
	}
	for t.Runner == results.Pytest && from > 0 && strings.TrimSpace(lines[from-1]) != "" {
		from--
	}
	return from, to
}
