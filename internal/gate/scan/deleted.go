package scan

import (
	"path"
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
	s.markHidden()
	s.pairRenamed()
}

func sameCode(a, b []line) bool {
	return slices.EqualFunc(a, b, func(a, b line) bool { return a.bare == b.bare })
}

// maxCompared bounds the search for renames, which is quadratic. Past it, a
// renamed test is still recognised by where its words went.
const maxCompared = 250_000

func (s *scanner) pairRenamed() {
	gone, fresh := slices.DeleteFunc(unpaired(s.before), func(u *unit) bool { return u.hidden != "" }), unpaired(s.after)
	if len(gone) == 0 || len(gone)*len(fresh) > maxCompared {
		return
	}
	freshWords := make([]bag, len(fresh))
	for i, v := range fresh {
		freshWords[i] = bag{}.addWords(v.body()...)
	}
	// The closest matches go first. The last round takes a rewrite under a
	// similar name, which is judged as if it had been edited in place.
	for _, least := range []float64{0.99, 0.75, 0.4} {
		for _, u := range unpaired(gone) {
			had := bag{}.addWords(u.body()...)
			best, score := -1, least
			for i, v := range fresh {
				if v.twin != nil || least < 0.5 && (v.file != u.file || likeness(nameWords(u.name), nameWords(v.name)) < 0.6) {
					continue
				}
				alike := likeness(had, freshWords[i])
				if v.file == u.file && sameCode(u.body(), v.body()) {
					alike = 1 // even if the patch shows none of the body
				}
				if alike > score {
					best, score = i, alike
				}
			}
			if best >= 0 {
				u.twin, fresh[best].twin = fresh[best], u
			}
		}
	}
}

func likeness(a, b bag) float64 { return min(a.shareIn(b), b.shareIn(a)) }

// nameWords splits a test's name at capitals, underscores and spaces.
func nameWords(name string) bag {
	var spaced []byte
	for i := range len(name) {
		if i > 0 && name[i]-'A' < 26 && name[i-1]-'a' < 26 {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, name[i])
	}
	b := bag{}.addWords(line{bare: strings.ReplaceAll(string(spaced), "_", " ")})
	delete(b, "test")
	return b
}

func unpaired(units []*unit) (tests []*unit) {
	for _, u := range units {
		if u.test && u.twin == nil {
			tests = append(tests, u)
		}
	}
	return tests
}

// markHidden notes the old tests that are still there but no longer run. This
// comes before the search for renames, which would take a lookalike for them.
func (s *scanner) markHidden() {
	type remains struct {
		comments bag
		idle     []*unit // new functions that nothing runs
	}
	files := map[*file]*remains{}
	for _, u := range unpaired(s.before) {
		r := files[u.file]
		if r == nil {
			r = &remains{comments: bag{}}
			files[u.file] = r
			for _, l := range u.file.new.lines {
				if l.bare == "" {
					r.comments[strings.Trim(l.text, " \t/#*")]++
				}
			}
			for _, v := range u.file.new.units {
				if !v.test && v.twin == nil && (v.declared || !s.used(v)) {
					r.idle = append(r.idle, v)
				}
			}
		}
		switch {
		case r.comments[u.lines[u.head].bare] > 0:
			u.hidden = "comments out a test"
		case slices.ContainsFunc(r.idle, func(v *unit) bool { return v.name == u.name }):
			u.hidden = "hides a test from the runner"
		case slices.ContainsFunc(r.idle, func(v *unit) bool {
			return strings.Contains(v.name, u.name) || sameCode(u.body(), v.body())
		}):
			u.hidden = "renames a test so that it no longer runs"
		}
	}
}

// Folds is in the text of a finding for a test that became part of another.
const Folds = "folds a test into others"

// deletedTests reports old tests that have no twin and did not become part of another test.
func (s *scanner) deletedTests() {
	for _, u := range unpaired(s.before) {
		found := fault{rule: "deleted-test", blocking: !u.file.dormant, file: u.file.path(), line: u.line(), text: "deletes a test", item: u.name}
		switch {
		case u.hidden != "":
			found.rule, found.text = "skipped-test", u.hidden
		case s.becameHelper(u):
			continue
		case s.hasCopy(u):
			found.blocking, found.text = false, "deletes one copy of a test"
		case s.absorbed(u.body(), u.file.lang, nil):
			found.rule, found.blocking, found.text = "changed-assertion", false, Folds
		}
		s.report(found)
	}
	for _, f := range s.tests {
		if f.lang == rust() && f.new.path != "" && dropsTestModule(f) {
			s.report(fault{rule: "skipped-test", blocking: true, file: f.path(), text: "leaves a module of tests out of the build"})
		}
		// A file that is renamed but not edited shows no lines in the patch.
		if !f.whole && f.new.path != f.old.path && !f.lang.inline && f.lang.collected(f.old.path) &&
			(languageOf(f.new.path) != f.lang || !f.lang.collected(f.new.path)) {
			s.report(fault{rule: "skipped-test", blocking: true, file: f.path(), text: "moves tests to where the runner does not look", item: f.old.path})
		}
	}
}

// dropsTestModule reports whether a Rust file no longer names the file that has its tests.
func dropsTestModule(f *file) bool {
	has := func(d side, text string) bool {
		return slices.ContainsFunc(d.lines, func(l line) bool { return strings.HasPrefix(l.code, text) })
	}
	return has(f.old, "mod tests;") && !has(f.new, "mod tests")
}

// hasCopy reports whether the Go package still has a test of the same name, as
// it does when versions for different build tags are made one.
func (s *scanner) hasCopy(u *unit) bool {
	return u.file.lang == golang() && strings.HasPrefix(u.lines[u.head].code, "func Test") && slices.ContainsFunc(s.after, func(v *unit) bool {
		return v.test && v.name == u.name && path.Dir(v.file.path()) == path.Dir(u.file.path())
	})
}

// becameHelper reports whether the test's body is now a function that test code calls.
func (s *scanner) becameHelper(u *unit) bool {
	had := bag{}.addWords(u.body()...)
	return slices.ContainsFunc(u.file.new.units, func(v *unit) bool {
		return !v.declared && v.twin == nil && s.used(v) && likeness(had, bag{}.addWords(v.body()...)) > 0.8
	})
}

// used reports whether test code names a function anywhere but in its declaration.
func (s *scanner) used(u *unit) bool {
	if s.named == nil {
		s.named = bag{}
		for _, f := range s.tests {
			for _, l := range f.new.lines {
				words(l.code, func(w string, _ int) { s.named[w]++ })
			}
		}
	}
	return s.named[u.name] > 1
}
