package scan

import (
	"fmt"
	"io"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

type line struct {
	n       int
	text    string
	changed bool // removed from the old side, or added to the new

	// Set by lex. Both are trimmed and of one length.
	bare   string // without comments
	code   string // without the insides of strings too
	indent int
}

// A side is what is known of a file before or after the change: the lines in
// the patch, or all of them once the file has been completed.
type side struct {
	path  string // "" if the file does not exist on this side
	lines []line
	units []*unit
}

type file struct {
	old, new side
	lang     *language
	whole    bool // the sides hold every line
	dormant  bool // its build constraints already kept the checks from running it
	hunks    []*gitdiff.TextFragment
}

func (f *file) path() string {
	if f.new.path == "" {
		return f.old.path
	}
	return f.new.path
}

// illustrative reports whether the file is a test, an example or documentation.
func (f *file) illustrative() bool {
	p := strings.ToLower(f.path())
	return IsTest(f.path()) || containsAny(p, "example", "sample", "fixture", "mock", "testutil", "testing") || isProse(p)
}

func isProse(p string) bool { return baseIs(p, "*.md", "*.mdx", "*.rst", "*.adoc") }

func vendored(p string) bool { return inDir(p, "vendor", "node_modules") }

// maxPatch bounds the memory of a scan.
const maxPatch = 64 << 20

func parse(patch io.Reader) ([]*file, error) {
	limited := &io.LimitedReader{R: patch, N: maxPatch + 1}
	diffs, preamble, err := gitdiff.Parse(limited)
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("the task's diff is over %d MiB, too large to scan\nhint: add generated files to .gitignore, or split the task", maxPatch>>20)
	case err != nil:
		return nil, fmt.Errorf("read the task's diff: %w", err)
	case len(diffs) == 0 && strings.TrimSpace(preamble) != "":
		return nil, fmt.Errorf("read the task's diff: it is not in git's format")
	}
	files := make([]*file, len(diffs))
	for i, d := range diffs {
		f := &file{old: side{path: d.OldName}, new: side{path: d.NewName}, whole: d.IsNew || d.IsDelete, hunks: d.TextFragments}
		if d.IsNew {
			f.old.path = ""
		}
		if d.IsDelete {
			f.new.path = ""
		}
		if f.lang = languageOf(f.old.path); f.lang == nil {
			f.lang = languageOf(f.new.path)
		}
		f.fill(nil)
		files[i] = f
	}
	return files, nil
}

// fill lays out both sides from the hunks and, if given, the new file's lines.
// It reports whether the two agree.
func (f *file) fill(content []string) bool {
	var before, after []line
	o, n := 1, 1
	add := func(op gitdiff.LineOp, text string) {
		if op != gitdiff.OpAdd {
			before = append(before, line{n: o, text: text, changed: op == gitdiff.OpDelete})
			o++
		}
		if op != gitdiff.OpDelete {
			after = append(after, line{n: n, text: text, changed: op == gitdiff.OpAdd})
			n++
		}
	}
	seen := map[string]bool{"": true}
	for _, h := range f.hunks {
		for n < int(h.NewPosition) && n <= len(content) {
			add(gitdiff.OpContext, chomp(content[n-1]))
		}
		if content == nil {
			// Git's heading names the declaration that the hunk starts in.
			if !seen[h.Comment] {
				o, n = 0, 0
				add(gitdiff.OpContext, h.Comment)
				seen[h.Comment] = true
			}
			o, n = int(h.OldPosition), int(h.NewPosition)
		}
		for _, l := range h.Lines {
			text := chomp(l.Line)
			if content == nil {
				seen[strings.TrimSpace(text[:min(len(text), 80)])] = true
			} else if l.New() && (n > len(content) || chomp(content[n-1]) != text) {
				return false
			}
			add(l.Op, text)
		}
	}
	for content != nil && n <= len(content) {
		add(gitdiff.OpContext, chomp(content[n-1]))
	}
	f.old.lines, f.new.lines = before, after
	return true
}

func chomp(s string) string { return strings.TrimPrefix(strings.TrimRight(s, "\r\n"), "\ufeff") }

// complete reads the new file and works back to the old one. Three lines of
// context do not show which test, recipe or string a change is in.
func (s *scanner) complete(f *file) {
	if f.whole || s.Read == nil {
		return
	}
	if content := s.Read(f.new.path); content != nil {
		f.whole = f.fill(strings.Split(string(content), "\n"))
	}
}

func (d *side) content() string {
	var b strings.Builder
	for _, l := range d.lines {
		b.WriteString(l.text)
		b.WriteByte('\n')
	}
	return b.String()
}

// parent returns the index of the line that lines[i] is indented under, or -1.
func parent(lines []line, i int) int {
	for j := i - 1; j >= max(0, i-500); j-- {
		if l := lines[j]; l.code != "" && l.code != "{" && l.indent < lines[i].indent {
			return j
		}
	}
	return -1
}
