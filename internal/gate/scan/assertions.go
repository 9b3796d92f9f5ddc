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
	gone, come := minus(old.lines, u.lines), minus(u.lines, old.lines)
	removed, added := pick(old.lines, gone), pick(u.lines, come)
	// A guard may go with the call whose error it guarded, if the test still asserts something.
	guardsMayGo := slices.ContainsFunc(removed, func(l line) bool { return containsAny(l.code, "err :=", "err =") && !strings.HasPrefix(l.code, "if ") }) &&
		(!u.test || !u.file.whole || count(u.lines, lang.assert) > 0)
	lost, edited := 0, false
	for _, i := range gone {
		switch asserts, guard := s.asserts(lang, old.lines, i); {
		case asserts && (guard && guardsMayGo || s.movedOut(old.lines, i)):
		case asserts:
			lost++
		case i > old.head:
			edited = edited || expectation(lang, old.lines, i) && !s.movedOut(old.lines, i)
		}
	}
	if lost == 0 && !edited {
		return
	}
	gained, had := 0, bag{}.addWords(old.body()...)
	for _, i := range come {
		if asserts, _ := s.asserts(lang, u.lines, i); asserts {
			gained++
		}
		if i > u.head && s.calls(u.lines[i], func(v *unit) bool {
			return v.twin == nil && had[strings.ToLower(v.name)] == 0 && count(v.body(), lang.assert) > 0
		}) {
			return
		}
	}
	combined := gained > 0 && sameSubjects(lang, removed, added) || tabled(lang, removed, added) && count(u.lines, lang.assert) > 0
	if gained > 0 {
		added = nil // the test's own new lines count only if they assert something
	}
	found := fault{rule: "changed-assertion", file: u.file.path(), line: u.line(), text: "changes what a test expects", item: u.name}
	if gained < lost && !combined && !s.absorbed(removed, lang, added) {
		found.rule, found.blocking, found.text, found.key = "lost-assertion", !u.file.dormant, "removes assertions", removedKey(removed, lang)
	}
	s.report(found)
}

// sameSubjects reports whether the added lines speak of every value, and most
// of the variables, that the removed assertions did: several became one.
func sameSubjects(lang *language, removed, added []line) bool {
	values, names := bag{}, bag{}
	for _, l := range removed {
		if !lang.assert.match(l.code) && !strings.HasPrefix(l.code, "if ") {
			continue
		}
		words(l.bare, func(w string, at int) {
			switch value := l.code[at] == ' ' || digit(w[0]); {
			case value && !lang.message(l):
				values[strings.ToLower(w)]++
			case !value && !strings.HasPrefix(l.code[at+len(w):], "("):
				names[strings.ToLower(w)]++
			}
		})
	}
	now := bag{}.addWords(added...)
	return (len(values) == 0 || values.shareIn(now) == 1) && names.shareIn(now) >= 0.7
}

// tabled reports whether the added lines loop over the values of the removed ones.
func tabled(lang *language, removed, added []line) bool {
	values := bag{}
	for _, l := range removed {
		words(l.bare, func(w string, at int) {
			if (l.code[at] == ' ' || digit(w[0])) && !lang.message(l) {
				values[strings.ToLower(w)]++
			}
		})
	}
	return values.shareIn(bag{}.addWords(added...)) >= 0.7 && slices.ContainsFunc(added, func(l line) bool {
		return strings.HasPrefix(l.code, "for") || containsAny(l.code, ".each", ".forEach", "parametrize")
	})
}

// message reports whether the line's strings only describe a failure.
func (l *language) message(in line) bool {
	return l == golang() && containsAny(in.code, "t.Error", "t.Fatal", "t.Log") && !strings.Contains(in.code, "assert.")
}

// expectation reports whether lines[i], though no assertion, says what is
// expected: a condition that fails the test, a wanted value or a table's row.
func expectation(lang *language, lines []line, i int) bool {
	code := lines[i].code
	return strings.HasPrefix(code, "if ") && !lang.routine.match(code) && i+1 < len(lines) && lang.assert.match(lines[i+1].code) ||
		strings.HasPrefix(code, "want") || strings.HasPrefix(code, "expected") ||
		len(code) > 4 && strings.IndexByte("{[(", code[0]) >= 0 && strings.HasSuffix(code, ",")
}

// movedOut reports whether lines[i] is now in other test code. A line that
// fails the test under a condition has moved only if the condition has too.
func (s *scanner) movedOut(lines []line, i int) bool {
	moved := s.vocabulary().lines
	if i > 0 && strings.HasPrefix(lines[i-1].code, "if ") && moved[squeeze(lines[i-1].bare)] == 0 {
		return false
	}
	return moved.take(squeeze(lines[i].bare))
}

// removedKey makes a waiver cover these assertions and no others.
func removedKey(removed []line, lang *language) string {
	var b strings.Builder
	for _, l := range slices.DeleteFunc(slices.Clone(removed), func(l line) bool { return !lang.assert.match(l.code) }) {
		b.WriteString(squeeze(l.bare))
	}
	return b.String()
}
