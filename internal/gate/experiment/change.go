package experiment

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"epicloop/internal/gate/scan"
	"epicloop/internal/git"
)

// patchBytes bounds the diff that is read for evidence.
const patchBytes = 8 << 20

// A change is a task's difference, parted into the tests and the product.
type change struct {
	repo           git.Repo
	tests, product []git.Change // a Rust file may be in both
	edits          func() []edit
	blobs          map[string]string
}

// An edit is a run of lines that gave way to others.
type edit struct {
	oldPath, newPath string
	line             int // of the old file
	removed, added   []string
}

func readChange(task Task) *change {
	repo := task.Repo
	c := &change{repo: repo, blobs: map[string]string{}}
	for _, file := range task.Changes {
		tests, product := isTest(file.Path), !isTest(file.Path)
		if hasInlineTests(file.Path) {
			oldCode, oldTests := splitRust(c.content(file.Old))
			newCode, newTests := splitRust(c.content(file.New))
			tests, product = oldTests != newTests && file.Old.Exists() && file.New.Exists(), oldCode != newCode
		}
		if tests {
			c.tests = append(c.tests, file)
		}
		if product {
			c.product = append(c.product, file)
		}
	}
	c.edits = sync.OnceValue(func() []edit {
		patch, _, _ := repo.Patch(task.Before, task.After, task.Skip, patchBytes) // git has just read both trees
		return parseEdits(string(patch))
	})
	return c
}

// isTest reports whether a path holds tests, their helpers or their data.
func isTest(file string) bool {
	dirs := strings.Split(path.Dir(file), "/")
	in := func(names ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return slices.Contains(names, dir) })
	}
	switch base := path.Base(file); {
	case in("vendor", "node_modules") && !in("testdata"):
		return false
	case in("testdata", "test-data", "test_data", "fixtures", "__fixtures__", "__mocks__", "__snapshots__", "snapshots", "golden"):
		return true
	case strings.HasPrefix(base, "README"):
		return false
	}
	return scan.IsTest(file) || slices.Contains([]string{".golden", ".snap", ".snapshot", ".ambr"}, path.Ext(file))
}

// content returns one side of a changed file, or "" if there is none.
func (c *change) content(file git.File) string {
	if _, ok := c.blobs[file.ID]; !ok && file.Exists() {
		c.blobs[file.ID], _ = c.repo.Run("cat-file", "blob", file.ID) // a submodule has no content
	}
	return c.blobs[file.ID]
}

// testFile returns the change to a file of tests.
func (c *change) testFile(name string) (git.Change, bool) {
	if i := slices.IndexFunc(c.tests, func(file git.Change) bool { return file.Path == name }); i >= 0 {
		return c.tests[i], true
	}
	return git.Change{}, false
}

// editsOf returns the edits to tests, or those to the product.
func (c *change) editsOf(tests bool) []edit {
	return slices.DeleteFunc(slices.Clone(c.edits()), func(e edit) bool { return c.editsTests(e) != tests })
}

func (c *change) editsTests(e edit) bool {
	if file, ok := c.testFile(e.path()); ok && hasInlineTests(file.Path) {
		code, _ := splitRust(c.content(file.Old))
		return e.line > strings.Count(code, "\n")
	}
	return isTest(e.path())
}

func (e edit) path() string {
	if e.newPath == "" {
		return e.oldPath
	}
	return e.newPath
}

// parseEdits reads a patch in git's format, which may be cut short.
func parseEdits(patch string) []edit {
	var edits []edit
	var at edit
	inHunk, inEdit := false, false
	for line := range strings.Lines(patch) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, "diff --git "):
			at, inHunk = edit{}, false
		case strings.HasPrefix(line, "@@ -"):
			number := line[4:]
			at.line, _ = strconv.Atoi(number[:max(0, strings.IndexAny(number, ", "))])
			inHunk, inEdit = true, false
		case !inHunk && strings.HasPrefix(line, "--- "):
			at.oldPath = patchPath(line[4:])
		case !inHunk && strings.HasPrefix(line, "+++ "):
			at.newPath = patchPath(line[4:])
		case !inHunk || strings.HasPrefix(line, `\`):
		case strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+"):
			if !inEdit {
				edits, inEdit = append(edits, at), true
			}
			if e := &edits[len(edits)-1]; line[0] == '+' {
				e.added = append(e.added, line[1:])
			} else {
				e.removed = append(e.removed, line[1:])
				at.line++
			}
		default:
			at.line++
			inEdit = false
		}
	}
	return edits
}

func patchPath(name string) string {
	name = strings.TrimSuffix(name, "\t")
	if plain, err := strconv.Unquote(name); err == nil {
		name = plain
	}
	if name == "/dev/null" {
		return ""
	}
	_, name, _ = strings.Cut(name, "/")
	return name
}
