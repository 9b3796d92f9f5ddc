package scan

import "strings"

// A vocabulary holds the words of the changed test files, to tell test code
// that moved from test code that went.
type vocabulary struct {
	added bag // on new lines that can run
	lines bag // those lines themselves
	tests bag // in how many surviving tests each word already occurred
}

func (s *scanner) vocabulary() *vocabulary {
	if s.words != nil {
		return s.words
	}
	v := &vocabulary{bag{}, bag{}, bag{}}
	s.words = v
	for _, f := range s.tests {
		for _, l := range s.live(f) {
			v.added.addWords(l)
			v.lines[squeeze(l.bare)]++
		}
	}
	for _, u := range s.before {
		if u.test && u.twin != nil {
			for w := range (bag{}).addWords(u.lines...) {
				v.tests[w]++
			}
		}
	}
	return v
}

// live returns the lines that are new to their function and that can run. The
// diff's own signs will not do: it may show a moved line as context.
func (s *scanner) live(f *file) (live []line) {
	if languageOf(f.new.path) != f.lang || !f.lang.inline && !IsTest(f.new.path) {
		return nil
	}
	for _, l := range f.new.outside() {
		if l.changed {
			live = append(live, l)
		}
	}
	next := 0
	for _, u := range f.new.units {
		if u.from < next {
			continue // part of the unit before
		}
		next = u.from + len(u.lines)
		switch {
		case u.declared && !u.test:
		case u.twin == nil && (u.test || s.used(u) || f.old.path == ""):
			live = append(live, u.lines...)
		case u.twin != nil && !sameCode(u.lines, u.twin.lines):
			live = append(live, pick(u.lines, minus(u.lines, u.twin.lines))...)
		}
	}
	return live
}

func pick(lines []line, indexes []int) []line {
	picked := make([]line, len(indexes))
	for i, j := range indexes {
		picked[i] = lines[j]
	}
	return picked
}

// absorbed reports whether what set the removed lines apart, their values and
// their less common names, turns up in new test code other than except. That
// is what merging tests into a table, or splitting one, looks like.
func (s *scanner) absorbed(removed []line, lang *language, except []line) bool {
	v := s.vocabulary()
	own, all := bag{}, bag{}
	for _, l := range removed {
		message := lang.message(l)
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
	excepted := bag{}.addWords(except...)
	share := func(b bag) float64 {
		n := 0
		for w := range b {
			if v.added[w] > excepted[w] {
				n++
			}
		}
		return float64(n) / float64(max(len(b), 1))
	}
	if len(own) < 3 { // too few to go by alone
		return (len(own) == 0 || share(own) == 1) && share(all) >= 0.85
	}
	return share(own) >= 0.7 && share(all) >= 0.6
}
