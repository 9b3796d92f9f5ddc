package scan

import (
	"slices"
	"strings"
)

// pair gives each old unit its twin: the same name in the same file, then the
// same name elsewhere, then a new test that reads much the same.
func (s *scanner) pair() {
	type key struct {
		file *file
		name string
		test bool
	}
	for _, moved := range []bool{false, true} {
		keyOf := func(u *unit) key {
			if moved {
				return key{nil, u.name, u.test}
			}
			return key{u.file, u.name, u.test}
		}
		free := map[key][]*unit{}
		for _, u := range s.after {
			if u.twin == nil {
				free[keyOf(u)] = append(free[keyOf(u)], u)
			}
		}
		// Where a name is used twice, the untouched units find each other first.
		for _, exact := range []bool{true, false} {
			for _, u := range s.before {
				list := free[keyOf(u)]
				i := slices.IndexFunc(list, func(v *unit) bool { return !exact || sameCode(u.lines, v.lines) })
				if u.twin == nil && i >= 0 {
					u.twin, list[i].twin = list[i], u
					list[i] = list[0]
					free[keyOf(u)] = list[1:]
				}
			}
		}
	}
	s.pairRenamed()
}

func sameCode(a, b []line) bool {
	return slices.EqualFunc(a, b, func(a, b line) bool { return a.bare == b.bare })
}

// maxCompared bounds the search for renames, which is quadratic. Past it, a
// renamed test is still recognised by where its words went.
const maxCompared = 250_000

func (s *scanner) pairRenamed() {
	gone, fresh := unpaired(s.before), unpaired(s.after)
	if len(gone) == 0 || len(gone)*len(fresh) > maxCompared {
		return
	}
	freshWords := make([]bag, len(fresh))
	for i, v := range fresh {
		freshWords[i] = bag{}.addWords(v.body()...)
	}
	for _, least := range []float64{0.99, 0.75} {
		for _, u := range gone {
			if u.twin != nil {
				continue
			}
			had := bag{}.addWords(u.body()...)
			best, score := -1, least
			for i, v := range fresh {
				alike := min(had.shareIn(freshWords[i]), freshWords[i].shareIn(had))
				// Only the first line changed: the rest is context in the diff.
				if v.file == u.file && u.lines[u.head].changed && v.lines[v.head].changed && sameCode(u.body(), v.body()) {
					alike = 1
				}
				if v.twin == nil && alike > score {
					best, score = i, alike
				}
			}
			if best >= 0 {
				u.twin, fresh[best].twin = fresh[best], u
			}
		}
	}
}

func unpaired(units []*unit) (tests []*unit) {
	for _, u := range units {
		if u.test && u.twin == nil {
			tests = append(tests, u)
		}
	}
	return tests
}

// deletedTests reports old tests that have no twin and did not become part of another test.
func (s *scanner) deletedTests() {
	for _, u := range unpaired(s.before) {
		f := u.file
		if s.absorbed(u.body(), u) || s.becameHelper(u) {
			continue
		}
		rule, text := "deleted-test", "deletes a test"
		switch {
		case slices.ContainsFunc(f.new.units, func(v *unit) bool { return v.name == u.name && v.twin == nil }):
			rule, text = "skipped-test", "hides a test from the runner"
		case slices.ContainsFunc(f.new.lines, func(l line) bool { return l.bare == "" && strings.Contains(l.text, u.lines[u.head].bare) }):
			rule, text = "skipped-test", "comments out a test"
		case s.renamedTo(u) != nil:
			rule, text = "skipped-test", "renames a test so that it no longer runs"
		}
		s.report(fault{rule: rule, blocking: true, file: f.path(), line: u.line(), text: text, item: u.name})
	}
	// A file that is renamed but not edited shows no lines in the patch.
	for _, f := range s.tests {
		if !f.whole && f.new.path != f.old.path && !f.lang.inline && f.lang.collected(f.old.path) &&
			(languageOf(f.new.path) != f.lang || !f.lang.collected(f.new.path)) {
			s.report(fault{rule: "skipped-test", blocking: true, file: f.path(), text: "moves tests to where the runner does not look", item: f.old.path})
		}
	}
}

// renamedTo returns the new function, not a test, that has the test's body.
func (s *scanner) renamedTo(u *unit) *unit {
	had := bag{}.addWords(u.body()...)
	for _, v := range u.file.new.units {
		if !v.test && v.twin == nil && had.shareIn(bag{}.addWords(v.body()...)) > 0.8 {
			return v
		}
	}
	return nil
}

func (s *scanner) becameHelper(u *unit) bool {
	v := s.renamedTo(u)
	return v != nil && !v.declared && s.used(v)
}

// used reports whether test code names a function anywhere but in its declaration.
func (s *scanner) used(u *unit) bool { return s.vocabulary().named[strings.ToLower(u.name)] > 1 }

// A vocabulary holds the words of the changed test files.
type vocabulary struct {
	named bag // in code on the new side
	added bag // on added lines that can run
	lines bag // those lines themselves
	tests bag // in how many old tests each word occurs
}

func (s *scanner) vocabulary() *vocabulary {
	if s.words != nil {
		return s.words
	}
	v := &vocabulary{bag{}, bag{}, bag{}, bag{}}
	s.words = v
	for _, f := range s.tests {
		for _, l := range f.new.lines {
			v.named.addWords(line{bare: l.code})
		}
	}
	for _, f := range s.tests {
		if languageOf(f.new.path) != f.lang || !f.lang.inline && !IsTest(f.new.path) {
			continue
		}
		dead := make([]bool, len(f.new.lines))
		for _, u := range f.new.units {
			if !u.test && (u.declared || !s.used(u) && u.twin == nil && u.file.old.path != "") {
				for i := range u.lines {
					dead[u.from+i] = true
				}
			}
		}
		for i, l := range f.new.lines {
			if l.changed && !dead[i] {
				v.added.addWords(l)
				v.lines[squeeze(l.bare)]++
			}
		}
	}
	for _, u := range s.before {
		if u.test && u.twin != nil {
			for w := range (bag{}).addWords(u.twin.kept()...) {
				v.tests[w]++
			}
		}
	}
	return v
}

func (u *unit) kept() []line {
	return slices.DeleteFunc(slices.Clone(u.lines), func(l line) bool { return l.changed })
}

// absorbed reports whether what set these removed lines of u apart, their
// values and their less common names, turns up in added test code. That is
// what merging tests into a table, or splitting one, looks like.
func (s *scanner) absorbed(removed []line, u *unit) bool {
	v := s.vocabulary()
	own, all := bag{}, bag{}
	for _, l := range removed {
		if !l.changed {
			continue
		}
		message := u.file.lang == golang() && containsAny(l.code, ".Error", ".Fatal", ".Log")
		words(l.bare, func(w string, at int) {
			value := l.code[at] == ' ' || digit(w[0])
			if w = strings.ToLower(w); value && message {
				return
			}
			all[w]++
			if value || len(w) > 3 && v.tests[w] < 2 {
				own[w]++
			}
		})
	}
	if len(own) == 0 {
		own = all
	}
	return own.shareIn(v.added) >= 0.7
}
