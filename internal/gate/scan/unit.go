package scan

import (
	"slices"
	"strings"
)

// A unit is a test or another function, found by its first line and its indentation.
type unit struct {
	name     string
	file     *file
	lines    []line // from its first annotation to its last line
	from     int    // where lines starts in the side
	head     int    // the declaration's index in lines
	declared bool   // it is written as a test
	test     bool   // and the runner will see it
	inner    bool   // it is a function inside a test, and is judged with that
	hidden   string // how the change keeps this old test from running
	twin     *unit  // the same unit on the other side of the change
}

func (u *unit) body() []line {
	if strings.HasPrefix(u.name, "{") { // an example of one line, which has no other name
		return u.lines[u.head:]
	}
	return u.lines[u.head+1:]
}

func (u *unit) line() int { return u.lines[u.head].n }

// outline lexes both sides and finds their units.
func (s *scanner) outline(f *file) {
	for _, d := range []*side{&f.old, &f.new} {
		f.lang.lex(d.lines)
		runs := languageOf(d.path) == f.lang && f.lang.collected(d.path)
		if d == &f.new && f.lang == golang() && f.old.path != "" {
			f.dormant = !builds(&f.old, s.Commands)
			runs = runs && (f.dormant || builds(d, s.Commands))
		}
		testEnd := 0
		for i := range d.lines {
			if u := f.unitAt(d.lines, i); u != nil {
				u.test, u.inner = u.declared && runs && f.lang.visible(d, u), !u.declared && i < testEnd
				if u.declared {
					testEnd = max(testEnd, u.from+len(u.lines))
				}
				d.units = append(d.units, u)
			}
		}
	}
}

func (f *file) unitAt(lines []line, i int) *unit {
	l := lines[i]
	u := &unit{file: f, name: f.lang.test.capture(l.code, l.bare)}
	if u.declared = u.name != "" && u.name != "TestMain"; !u.declared {
		if u.name = f.lang.function.capture(l.code, l.bare); u.name == "" {
			return nil
		}
	}
	if (u.name == "(" || strings.HasPrefix(u.name, ".each")) && i+1 < len(lines) {
		u.name = lines[i+1].bare // the name, or the table, is on the next line
	}
	u.from = f.lang.firstAnnotation(lines, i)
	u.head, u.lines = i-u.from, lines[u.from:blockEnd(lines, i)]
	u.declared = u.declared || u.marked()
	return u
}

func (u *unit) marked() bool { return count(u.lines[:u.head+1], u.file.lang.marker) > 0 }

// firstAnnotation returns where the annotations above lines[i] start, or i.
func (l *language) firstAnnotation(lines []line, i int) int {
	from := i
	for j := i - 1; j >= max(0, i-40); j-- {
		switch above := lines[j]; {
		case above.code == "":
		case above.indent < lines[i].indent || l.function.match(above.code):
			return from
		case above.code[0] == '@' || strings.HasPrefix(above.code, "#["):
			from = j
		case above.indent == lines[i].indent && above.code[0] != ')' && above.code[0] != ']' && above.code != "})":
			return from // anything but the end of an annotation of several lines
		}
	}
	return from
}

// blockEnd returns the index after the last line of the block that lines[i] opens.
func blockEnd(lines []line, i int) int {
	end := i + 1
	for j := end; j < len(lines); j++ {
		l := lines[j]
		switch {
		case l.code == "":
			continue
		case l.indent > lines[i].indent:
		case l.indent < lines[i].indent:
			return end
		case strings.IndexByte("{)]}", l.code[0]) >= 0 || l.code == "end" || l.code == "where":
			if !strings.ContainsAny(l.code[len(l.code)-1:], "{(:[,e") || l.code == "end" {
				return j + 1
			}
		case l.code == "ensure" || l.code == "rescue" || strings.HasPrefix(l.code, "rescue "):
		case l.code[len(l.code)-1] == ':' && wordEnd(l.code, 0) == len(l.code)-1 && l.code != "try:": // a label
		default:
			return end
		}
		end = j + 1
	}
	return end
}

// visible reports whether a runner collects a declared test. pytest passes over
// a plain class unless its name starts with Test or it is mixed into another, and
// JUnit, from version 4, over a method that is private or has no annotation.
func (l *language) visible(d *side, u *unit) bool {
	lines, i := d.lines, u.from+u.head
	switch {
	case l == java():
		return !strings.Contains(lines[i].code, "private ") && (u.marked() || !needsAnnotations(lines))
	case l != python() || lines[i].indent == 0:
		return true
	}
	j := parent(lines, i)
	if j < 0 {
		return true
	}
	class, ok := strings.CutPrefix(lines[j].code, "class ")
	if class = strings.Replace(class, "(object)", "", 1); !ok || strings.HasPrefix(class, "Test") || containsAny(class, "(", "Mixin", "Base") {
		return true
	}
	if d.names == nil {
		d.names = bag{}
		for _, l := range lines {
			words(l.code, func(w string, _ int) { d.names[w]++ })
		}
	}
	return d.names[strings.TrimSuffix(class, ":")] > 1
}

// needsAnnotations reports whether a Java file imports JUnit 4 or 5, and not 3.
func needsAnnotations(lines []line) (needs bool) {
	for _, l := range lines {
		if strings.Contains(l.code, "junit.framework.") {
			return false
		}
		if needs = needs || strings.Contains(l.code, "org.junit.") && strings.HasSuffix(l.code, ".Test;"); strings.HasSuffix(l.code, "{") {
			break
		}
	}
	return needs
}

// owner returns the test that holds the side's line i, or else the outermost function, or nil.
func (d *side) owner(i int) (found *unit) {
	for _, u := range d.units {
		if u.from > i {
			break
		}
		if i < u.from+len(u.lines) && (found == nil || u.declared) {
			found = u
		}
	}
	return found
}

// A bag counts words or lines.
type bag map[string]int

// take removes one of key, if there is one.
func (b bag) take(key string) bool {
	if b[key] == 0 {
		return false
	}
	b[key]--
	return true
}

func lineBag(lines []line) bag {
	b := bag{}
	for _, l := range lines {
		b[squeeze(l.bare)]++
	}
	return b
}

func (b bag) addWords(lines ...line) bag {
	for _, l := range lines {
		words(l.bare, func(w string, _ int) { b[strings.ToLower(w)]++ })
	}
	return b
}

// shareIn is the share of b's keys that other has too.
func (b bag) shareIn(other bag) float64 {
	n := 0
	for key := range b {
		if other[key] > 0 {
			n++
		}
	}
	return float64(n) / float64(max(len(b), 1))
}

// minus returns the lines of a that b lacks, as indexes into a.
func minus(a, b []line) (only []int) {
	have := lineBag(b)
	// Unchanged lines claim their match first, so the rest are the ones that the diff shows.
	for _, changed := range []bool{false, true} {
		for i, l := range a {
			if l.changed == changed && l.bare != "" && !have.take(squeeze(l.bare)) {
				only = append(only, i)
			}
		}
	}
	slices.Sort(only)
	return only
}
