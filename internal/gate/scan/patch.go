package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sourcegraph/go-diff/diff"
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
	names bag // the words of its code, once visible needs them
}

type file struct {
	old, new side
	lang     *language
	whole    bool // the sides hold every line
	dormant  bool // its build constraints already kept the checks from running it
	hunks    []*diff.Hunk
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

const fileHeader = "diff --git "

func parse(patch io.Reader) ([]*file, error) {
	text, err := io.ReadAll(io.LimitReader(patch, maxPatch+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the task's diff: %w", err)
	case len(text) > maxPatch:
		return nil, fmt.Errorf("the task's diff is over %d MiB, too large to scan\nhint: add generated files to .gitignore, or split the task", maxPatch>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, nil
	case !bytes.HasPrefix(text, []byte(fileHeader)) || !bytes.HasSuffix(text, []byte("\n")):
		return nil, errors.New("read the task's diff: it is not in git's format")
	}
	// One more header ends the last file. Without it the reader drops a file that
	// has no hunks and headers it does not expect, such as a binary with a new mode.
	diffs, err := diff.ParseMultiFileDiff(append(text, fileHeader...))
	if err != nil {
		return nil, fmt.Errorf("read the task's diff: %w", err)
	}
	files := make([]*file, len(diffs))
	for i, d := range diffs {
		f := &file{hunks: d.Hunks}
		f.old.path, f.new.path = pathsOf(d.Extended)
		if !f.fill(nil) {
			return nil, fmt.Errorf("read the task's diff: a hunk of %s is not as long as its header says", f.path())
		}
		f.whole = f.old.path == "" || f.new.path == ""
		if f.lang = languageOf(f.old.path); f.lang == nil {
			f.lang = languageOf(f.new.path)
		}
		files[i] = f
	}
	return files, nil
}

// pathsOf takes a file's paths from git's own headers. The reader's names lose a
// last space, and are empty for some files that have no hunks.
func pathsOf(headers []string) (before, after string) {
	for _, header := range headers {
		if both, ok := strings.CutPrefix(header, fileHeader); ok {
			// The two are alike, unless a later header names each.
			_, before, _ = strings.Cut(unquotePath(both[:len(both)/2]), "/")
			after = before
		} else if name, ok := strings.CutPrefix(header, "rename from "); ok {
			before = unquotePath(name)
		} else if name, ok := strings.CutPrefix(header, "rename to "); ok {
			after = unquotePath(name)
		} else if strings.HasPrefix(header, "new file mode ") {
			before = ""
		} else if strings.HasPrefix(header, "deleted file mode ") {
			after = ""
		}
	}
	return before, after
}

func unquotePath(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// The first byte of a hunk's line.
const (
	opContext = ' '
	opAdd     = '+'
	opDelete  = '-'
)

// fill lays out both sides from the hunks and, if given, the new file's lines.
// It reports whether the hunks agree with their headers, and with those lines.
func (f *file) fill(content []string) bool {
	var before, after []line
	o, n := 1, 1
	add := func(op byte, text string) {
		if op != opAdd {
			before = append(before, line{n: o, text: text, changed: op == opDelete})
			o++
		}
		if op != opDelete {
			after = append(after, line{n: n, text: text, changed: op == opAdd})
			n++
		}
	}
	seen := map[string]bool{"": true}
	for _, h := range f.hunks {
		for n < int(h.NewStartLine) && n <= len(content) {
			add(opContext, chomp(content[n-1]))
		}
		if content == nil {
			// Git's heading names the declaration that the hunk starts in.
			if !seen[h.Section] {
				o, n = 0, 0
				add(opContext, h.Section)
				seen[h.Section] = true
			}
			o, n = int(h.OrigStartLine), int(h.NewStartLine)
		}
		oldEnd, newEnd := o+int(h.OrigLines), n+int(h.NewLines)
		for l := range strings.Lines(string(h.Body)) {
			op, text := l[0], chomp(l[1:])
			if content == nil {
				seen[strings.TrimSpace(text[:min(len(text), 80)])] = true
			} else if op != opDelete && (n > len(content) || chomp(content[n-1]) != text) {
				return false
			}
			add(op, text)
		}
		if o != oldEnd || n != newEnd {
			return false
		}
	}
	for content != nil && n <= len(content) {
		add(opContext, chomp(content[n-1]))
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
