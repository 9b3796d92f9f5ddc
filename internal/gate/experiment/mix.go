package experiment

import (
	"errors"
	"os"
	"slices"
	"strings"

	"epicloop/internal/gate/results"
	"epicloop/internal/git"
)

// mixedTree returns the tree with one side's tests and the other's code.
func (l *lab) mixedTree(s side) (string, error) {
	base, changes := l.Before, slices.Clone(l.tests)
	if s == oldTests {
		base = l.After
		for i, c := range changes {
			changes[i].Old, changes[i].New = c.New, c.Old
		}
	}
	for i, file := range changes {
		if !hasInlineTests(file.Path) {
			continue
		}
		code, _ := splitRust(l.content(file.Old))
		_, tests := splitRust(l.content(file.New))
		var err error
		if changes[i].New.ID, err = l.store(code + "\n" + tests + "\n"); err != nil {
			return "", err
		}
	}
	return l.Repo.Build(base, changes)
}

// store gives git a file's content, and returns its id.
func (l *lab) store(content string) (string, error) {
	file, err := os.CreateTemp("", "epicloop-mix-")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	return l.Repo.Run("hash-object", "-w", "--no-filters", file.Name())
}

// hasInlineTests reports whether a file of the product may end in its own tests.
func hasInlineTests(file string) bool { return strings.HasSuffix(file, ".rs") && !isTest(file) }

// splitRust parts a file at the module of tests that ends it.
func splitRust(content string) (code, tests string) {
	at := strings.LastIndex(content, "#[cfg(test)]\nmod ")
	if at < 0 {
		return content, ""
	}
	// In a formatted file, only the module's own end is at the start of a line.
	if _, after, closed := strings.Cut(content[at:], "\n}"); !closed || strings.TrimSpace(after) != "" {
		return content, ""
	}
	return content[:at], content[at:]
}

// fileOf returns the change to the file that a test is in. Cargo names no file
// for a unit test, so that is looked for.
func (c *change) fileOf(t results.Test) (git.Change, bool) {
	if t.Runner != results.Cargo || t.File != "" {
		return c.testFile(t.File)
	}
	for _, file := range c.tests {
		if strings.HasSuffix(file.Path, ".rs") && c.source(file.Old, t)+c.source(file.New, t) != "" {
			return file, true
		}
	}
	return git.Change{}, false
}

// touchedInline reports whether a test is a unit test of cargo's that the task edited.
func (c *change) touchedInline(t results.Test) bool {
	if t.Runner != results.Cargo || t.File != "" {
		return false
	}
	file, ok := c.fileOf(t)
	return ok && c.source(file.Old, t) != c.source(file.New, t)
}
