package scan

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// A runner is a row of the rules for test runners' own settings.
type runner struct {
	files    []string
	within   *pattern // if set, a line at or above the setting must match
	excludes *pattern // a setting that leaves tests out: adding to it blocks
	selects  *pattern // a setting that lists the tests: taking from it blocks
}

var runners = sync.OnceValue(func() []runner {
	return []runner{
		{files: []string{"pytest.ini", ".pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"}, within: re("pytest", `pytest`),
			excludes: re("", `--deselect|--ignore|--co(?:llect-only)?\b|[\s"'=]-k\b|-m\W+not\b|^norecursedirs`),
			selects:  re("", `^(?:testpaths|python_(?:files|classes|functions))\b`)},
		{files: []string{"conftest.py"}, excludes: re("collect|items", `^collect_ignore|def pytest_ignore_collect|\bitems(?:\[:\] ?=|\.(?:clear|remove|pop)\()`)},
		{files: []string{"jest.config.*", "package.json"},
			excludes: re("Pattern", `\b(?:testPathIgnorePatterns|modulePathIgnorePatterns|testNamePattern)\b`),
			selects:  re("test|roots", `\b(?:testMatch|testRegex|roots)\W*:`)},
		{files: []string{"vitest.config.*", "vite.config.*", "playwright.config.*"}, within: re("test", `\btest(?:Ignore|Match|Dir)?:`),
			excludes: re("", `\b(?:exclude|testIgnore|testNamePattern|grep|grepInvert):`), selects: re("", `\b(?:include|testMatch|testDir):`)},
		{files: []string{".mocharc*"}, excludes: re("", `^\W*(?:ignore|exclude|f?grep|invert|dry-run)\b`), selects: re("spec", `^\W*spec\b`)},
		{files: []string{"Cargo.toml"}, excludes: re("false", `^(?:test|autotests) ?= ?false`)},
		{files: []string{"pom.xml"}, within: re("", `surefire|failsafe|[sS]kipTests|maven\.test|testFailureIgnore`),
			excludes: re("", `<(?:skipTests|skip|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>true|<exclude(?:dGroups)?>`), selects: re("", `<include>`)},
		{files: []string{"build.gradle", "build.gradle.kts"}, within: re("est", `\b[tT]est\b[^:"']*(?:\{|\.)`),
			excludes: re("", `\bexclude(?:Tags|TestsMatching|Categories)\b|\bexclude\W+\*|\b(?:ignoreFailures ?= ?true|enabled ?= ?false)`)},
		{files: []string{"phpunit*.xml", "phpunit*.xml.dist"}, within: re("", `<testsuite|<groups`),
			excludes: re("<exclude", `<exclude>`), selects: re("", `<(?:directory|file)\b`)},
		{files: []string{".rspec", "spec_helper.rb", "rails_helper.rb", "Rakefile"},
			excludes: re("", `--exclude-pattern|--tag[ =]~|--dry-run|\bfilter_run_excluding\b|\bexclude_pattern\b`),
			selects:  re("pattern|test_files", `--pattern|\.(?:pattern|test_files) ?=`)},
	}
})

// runnerConfig reports settings that make a runner see fewer tests.
func (s *scanner) runnerConfig(f *file) {
	if f.new.path == "" || baseIs(f.path(), "*.go", "*.md") || inDir(f.path(), "testdata", "fixtures") {
		return
	}
	for _, r := range runners() {
		if !baseIs(f.path(), r.files...) {
			continue
		}
		s.complete(f)
		was, now := r.settings(&f.old, r.excludes), r.settings(&f.new, r.excludes)
		gone, _ := s.movedSettings(f, &r, r.excludes)
		s.deselects(f, now, append(was, gone...), "leaves tests out")
		was, now = r.settings(&f.old, r.selects), r.settings(&f.new, r.selects)
		gone, come := s.movedSettings(f, &r, r.selects)
		s.deselects(f, was, append(now, come...), "no longer selects some tests")
		if len(was)+len(gone) == 0 && len(now) > 0 {
			s.report(fault{rule: "edited-check", file: f.path(), line: now[0].n, text: "says which tests run", item: now[0].bare})
		}
	}
}

// movedSettings returns the settings that have gone from the runner's other files in
// f's folder, and those that have come to them. To move one is not to change it.
func (s *scanner) movedSettings(f *file, r *runner, p *pattern) (gone, come []line) {
	unchanged := func(l line) bool { return !l.changed }
	for _, other := range s.files {
		if other != f && baseIs(other.path(), r.files...) && path.Dir(other.path()) == path.Dir(f.path()) {
			s.complete(other)
			gone = append(gone, slices.DeleteFunc(r.settings(&other.old, p), unchanged)...)
			come = append(come, slices.DeleteFunc(r.settings(&other.new, p), unchanged)...)
		}
	}
	return gone, come
}

// deselects reports the lines of these that hold a word which those lack.
func (s *scanner) deselects(f *file, these, those []line, text string) {
	known := bag{}.addWords(those...).addWords(line{bare: harmlessWords})
	for _, l := range these {
		if own := (bag{}).addWords(l); l.changed && len(own) > 0 && own.shareIn(known) < 1 {
			s.report(fault{rule: "edited-check", blocking: true, file: f.path(), line: l.n, text: text, item: l.bare})
		}
	}
}

// harmlessWords are the names of list settings, and of places that hold no tests.
const harmlessWords = "testPathIgnorePatterns modulePathIgnorePatterns norecursedirs exclude ignore collect_ignore configDefaults " +
	"rootDir node_modules dist build out target vendor coverage venv git tox fixtures setup py"

// settings returns the lines that match p, and the lines of their values.
func (r *runner) settings(d *side, p *pattern) (found []line) {
	if p == nil {
		return nil
	}
	lines := slices.Clone(d.lines)
	(&syntax{comment: "#", quotes: `"'`}).lex(lines)
	for i := 0; i < len(lines); i++ {
		if !strings.HasPrefix(lines[i].bare, "//") && p.match(lines[i].bare) && r.applies(lines, i) {
			end := blockEnd(lines, i)
			found = append(found, lines[i:end]...)
			i = end - 1
		}
	}
	return found
}

// applies reports whether lines[i] is among the runner's settings, and not
// those of coverage or another tool in the same file.
func (r *runner) applies(lines []line, i int) bool {
	for j := i; j >= 0; j = parent(lines, j) {
		if containsAny(lines[j].bare, "coverage:", "<coverage", "<source", "<filter") {
			return false
		}
	}
	for j := i; j >= 0 && r.within != nil; j-- {
		if r.within.match(lines[j].bare) {
			return true
		}
		if strings.HasPrefix(lines[j].text, "[") || lines[j].bare == "<plugin>" {
			return false
		}
	}
	return r.within == nil || lines[0].n != 1 // the section's heading may be outside the patch
}
