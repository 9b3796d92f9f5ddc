package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A pattern is a regexp that is compiled, and run, only for text that holds
// one of its hints. The nil pattern matches nothing.
type pattern struct {
	hints  []string
	regexp func() *regexp.Regexp
}

// re takes hints separated by "|".
func re(hints, expr string) *pattern {
	return &pattern{strings.Split(hints, "|"), sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })}
}

// maxCode is how much of a line the patterns read; longer ones are generated.
const maxCode = 1000

func (p *pattern) match(s string) bool {
	s = s[:min(len(s), maxCode)]
	return p != nil && containsAny(s, p.hints...) && p.regexp().MatchString(s)
}

// capture matches code and returns the first group that took part, cut from
// text, which has the same length but still holds its strings.
func (p *pattern) capture(code, text string) string {
	code = code[:min(len(code), maxCode)]
	if p == nil || !containsAny(code, p.hints...) {
		return ""
	}
	m := p.regexp().FindStringSubmatchIndex(code)
	for i := 2; i < len(m); i += 2 {
		if m[i] >= 0 {
			return text[m[i]:m[i+1]]
		}
	}
	return ""
}

// A language is one row of the rules. Its patterns see a line without its
// indentation and comments, and with the insides of strings blanked.
type language struct {
	syntax
	collected func(path string) bool // the usual runners look for tests in this file
	inline    bool                   // tests may sit in any source file

	test     *pattern // declares a test, and captures its name
	marker   *pattern // makes the next function a test
	function *pattern // declares a function, and captures its name
	assert   *pattern
	routine  *pattern // an assertion that only guards the set-up
	skip     *pattern
	skipIf   *pattern // a skip that carries its own condition
	disarms  *pattern // ordinary in a new test, but keeps an old one from failing
	focus    *pattern
	exit     *pattern // ends the process with success
	debug    *pattern
	swallow  *pattern // sees a line joined with the next
}

func languageOf(file string) *language {
	switch path.Ext(file) {
	case ".go":
		return golang()
	case ".py":
		return python()
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return javascript()
	case ".rs":
		return rust()
	case ".java":
		return java()
	case ".php":
		return php()
	case ".rb":
		return ruby()
	}
	return nil
}

// IsTest reports whether a path holds tests, their helpers or their data, by
// its name. It cannot tell that a Rust source file has tests inside.
func IsTest(file string) bool {
	if l := languageOf(file); l != nil && !l.inline && l.collected(file) {
		return true
	}
	return inDir(file, "test", "tests", "Tests", "__tests__", "testdata", "__snapshots__") ||
		inDir(file, "spec") && languageOf(file) != nil ||
		path.Base(file) == "conftest.py" || baseIs(file, "tests.rs", "*_test.*", "*.test.*", "*.bats")
}

func inDir(file string, names ...string) bool {
	for dir := range strings.SplitSeq(path.Dir(file), "/") {
		if slices.Contains(names, dir) {
			return true
		}
	}
	return false
}

// baseIs reports whether the path's last element matches one of the globs.
func baseIs(file string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, path.Base(file))
		return ok
	})
}
