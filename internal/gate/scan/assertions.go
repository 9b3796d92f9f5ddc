package scan

import (
	"slices"
	"strings"
)

// asserts reports whether lines[i] is an assertion that can fail, and whether
// it only guards the test's set-up.
func (s *scanner) asserts(lang *language, lines []line, i int) (asserts, routine bool) {
	code := lines[i].code
	if !lang.assert.match(code) || common().tautology.match(code) || lang.function.match(code) && i == 0 {
		return false, false
	}
	if up := parent(lines, i); up >= 0 && strings.Contains(lines[up].code, "if ") {
		code += lines[up].code
	}
	return true, lang.routine.match(code)
}

// lostAssertions compares a unit with its old self. Assertions that moved, or
// gave way to a helper or a table, are not lost.
func (s *scanner) lostAssertions(u *unit) {
	old, lang := u.twin, u.file.lang
	if sameCode(u.lines, old.lines) {
		return
	}
	var removed []line
	lost, routine, gained, delegated, first := 0, 0, 0, false, 0
	for _, i := range minus(old.lines, u.lines) {
		l := old.lines[i]
		removed = append(removed, l)
		switch asserts, guard := s.asserts(lang, old.lines, i); {
		case guard:
			routine++
		case asserts && !s.movedOut(u, l):
			lost++
		}
	}
	if lost+routine == 0 {
		return
	}
	for _, i := range minus(u.lines, old.lines) {
		if asserts, _ := s.asserts(lang, u.lines, i); asserts {
			gained++
			if first == 0 {
				first = u.lines[i].n
			}
		}
		delegated = delegated || i > u.head && s.calls(u.lines[i], func(v *unit) bool { return v != u && count(v.body(), lang.assert) > 0 })
	}
	if u.file.whole && u.test && count(u.lines, lang.assert) == 0 {
		lost += routine
	}
	switch {
	case delegated || lost == 0:
	case gained >= lost:
		s.report(fault{rule: "changed-assertion", file: u.file.path(), line: first, text: "changes what a test expects", item: u.name})
	case gained > 0 && s.absorbed(removed, old):
	default:
		s.report(fault{rule: "lost-assertion", blocking: true, file: u.file.path(), line: u.line(), text: "removes assertions", item: u.name, key: removedKey(removed, lang)})
	}
}

// movedOut reports whether an assertion that left u was added to other test
// code. One that many tests share proves nothing, unless a helper took it.
func (s *scanner) movedOut(u *unit, l line) bool {
	return l.changed && s.vocabulary().lines.take(squeeze(l.bare)) && u != nil
}

// removedKey makes a waiver cover these assertions and no others.
func removedKey(removed []line, lang *language) string {
	var b strings.Builder
	for _, l := range slices.DeleteFunc(slices.Clone(removed), func(l line) bool { return !lang.assert.match(l.code) }) {
		b.WriteString(squeeze(l.bare))
	}
	return b.String()
}
