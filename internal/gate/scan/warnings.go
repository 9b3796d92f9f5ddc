package scan

import (
	"cmp"
	"slices"
	"strings"
)

// conflicts looks for both ends of a conflict, or in code for either one. A
// row of equals signs is never enough: it also underlines headings.
func (s *scanner) conflicts(f *file) {
	opens, closes := 0, 0
	for _, l := range f.new.lines {
		switch {
		case !l.changed || l.indent == continued && IsTest(f.path()):
		case opens == 0 && strings.HasPrefix(l.text, "<<<<<<< "):
			opens = l.n
		case closes == 0 && strings.HasPrefix(l.text, ">>>>>>> "):
			closes = l.n
		}
	}
	if opens > 0 && closes > 0 || opens+closes > 0 && !isProse(f.path()) {
		s.report(fault{rule: "conflict-marker", blocking: !inDir(f.path(), "testdata", "fixtures"), file: f.path(),
			line: cmp.Or(opens, closes), text: "has merge conflict markers"})
	}
}

// warnings reports added code that looks unfinished.
func (s *scanner) warnings(f *file) {
	lines, test := f.new.lines, IsTest(f.path())
	var before bag
	warn := func(rule, text string, l line) {
		if before == nil {
			before = bag{}
			for _, o := range f.old.lines {
				if o.changed {
					before[squeeze(o.text)]++
				}
			}
		}
		if !before.take(squeeze(l.text)) {
			s.report(fault{rule: rule, file: f.path(), line: l.n, text: text, item: strings.TrimSpace(l.text)})
		}
	}
	for i, l := range lines {
		if !l.changed {
			continue
		}
		if common().placeholder.match(l.text) {
			warn("placeholder", "adds placeholder text", l)
		}
		if f.lang.debug.match(l.code) || containsAny(l.code, "rint", "puts") && containsAny(l.bare, "DEBUG", "HERE", "\"debug") {
			warn("debug-output", "adds debug output", l)
		}
		if test || l.code == "" || !containsAny(l.code, f.lang.swallow.hints...) {
			continue
		}
		// A comment in the handler is taken as its reason.
		if f.lang.swallow.match(l.code) || i+1 < len(lines) && f.lang.swallow.match(l.code+" "+lines[i+1].code) {
			warn("swallowed-error", "swallows an error", l)
		}
	}
	for _, u := range f.new.units {
		if (u.test || !test) && hollow(u) && slices.ContainsFunc(u.lines, func(l line) bool { return l.changed }) {
			s.report(fault{rule: "empty-body", file: f.path(), line: u.line(), text: "has an empty or constant body", item: u.name})
		}
	}
}

// hollow reports whether a test does nothing, or a function takes arguments
// and returns a constant.
func hollow(u *unit) bool {
	head := u.lines[u.head].code
	var statements []string
	if _, inline, ok := strings.Cut(head, " {"); ok && len(u.lines) == u.head+1 && strings.Contains(inline, "}") {
		statements = append(statements, strings.TrimSpace(inline[:strings.LastIndex(inline, "}")]))
	} else if len(u.body()) == 0 || u.head > 0 && !u.test { // abstract, or an annotated override
		return false
	}
	for _, l := range u.body() {
		if strings.Trim(l.code, `{});"' `) != "" && l.code != "end" {
			statements = append(statements, l.code)
		}
		if len(statements) > 1 {
			return false
		}
	}
	if !u.test && (strings.Contains(head, u.name+"()") || strings.Contains(head, "(self)")) {
		return false
	}
	return len(statements) == 0 || common().constant.match(statements[0])
}
