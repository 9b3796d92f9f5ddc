package scan

import (
	"runtime"
	"slices"
	"strings"
)

// skippedTests reports what a file adds to keep tests from running.
func (s *scanner) skippedTests(f *file) {
	lang, lines := f.lang, f.new.lines
	type question struct {
		*unit
		*pattern
	}
	answers := map[question]bool{}
	gains := func(u *unit, p *pattern) bool {
		if _, ok := answers[question{u, p}]; !ok {
			answers[question{u, p}] = f.gains(u, p)
		}
		return answers[question{u, p}]
	}
	for i, l := range lines {
		if !l.changed {
			continue
		}
		skip, focus, exit := lang.skip.match(l.code), lang.focus.match(l.code), lang.exit.match(l.code)
		if !skip && !focus && !exit {
			continue
		}
		u := f.new.owner(i)
		found := fault{rule: "skipped-test", blocking: true, file: f.path(), line: l.n, item: l.bare}
		if u != nil {
			found.item = u.name
		}
		switch {
		case focus && gains(u, lang.focus):
			found.rule, found.text = "focused-test", "focuses a test, so that the others do not run"
		case exit && gains(u, lang.exit) && exitEndsRun(f, u, i):
			found.text = "ends the test run with success"
		case skip && gains(u, lang.skip) && s.skipsSomething(f, u, i):
			found.text = "skips a test"
			found.blocking = !f.dormant && !s.elsewhere(lines, i) && (u == nil || u.twin != nil || !strings.Contains(l.code, "todo"))
		default:
			continue
		}
		s.report(found)
	}
	for _, u := range f.new.units {
		if u.name == "TestMain" && lang == golang() && f.whole && !runsTests(u) && (u.twin == nil || runsTests(u.twin)) {
			s.report(fault{rule: "skipped-test", blocking: true, file: f.path(), line: u.line(), text: "has a TestMain that runs no tests"})
		}
		if u.test && u.twin != nil && !sameCode(u.lines, u.twin.lines) {
			s.bypassed(u)
		}
	}
}

func count(lines []line, p *pattern) (n int) {
	for _, l := range lines {
		if p.match(l.code) {
			n++
		}
	}
	return n
}

// gains reports whether the unit, or the file outside any unit, has more matches than it had.
func (f *file) gains(u *unit, p *pattern) bool {
	switch {
	case u == nil:
		return count(f.new.outside(), p) > count(f.old.outside(), p)
	case u.twin == nil:
		return true
	}
	return count(u.lines, p) > count(u.twin.lines, p)
}

func (d *side) outside() (lines []line) {
	next := 0
	for _, u := range d.units {
		lines = append(lines, d.lines[min(next, u.from):u.from]...)
		next = max(next, u.from+len(u.lines))
	}
	return append(lines, d.lines[next:]...)
}

// conditional reports whether lines[i] takes effect only in some cases.
func (l *language) conditional(lines []line, i int) bool {
	if l.skipIf.match(lines[i].code) {
		return true
	}
	for ; i >= 0; i = parent(lines, i) {
		if code := lines[i].code; common().condition.match(code) && !containsAny(strings.ToLower(code), "if true", "if (true)") {
			return true
		}
	}
	return false
}

// skipsSomething is false for a conditional skip that reaches only new tests,
// and for one that merely moved with its code.
func (s *scanner) skipsSomething(f *file, u *unit, i int) bool {
	switch {
	case u != nil && strings.HasPrefix(u.name, "Benchmark"):
		return false
	case u != nil && u.twin != nil:
		return !f.lang.conditional(f.new.lines, i) || !inNewSubtest(u, i-u.from)
	case u != nil && u.declared && inCallback(u, i-u.from):
		return false
	case u != nil && !u.declared && !isSetUp(u.name):
		return false // a new helper: bypassed looks at its callers
	case !f.lang.conditional(f.new.lines, i):
		return !s.removedLine(f.new.lines[i])
	case u != nil && u.declared:
		return false
	case !f.whole:
		return true
	}
	from, to := reach(f.new.lines, i)
	return slices.ContainsFunc(f.new.units, func(v *unit) bool { return v.test && v.twin != nil && v.from >= from && v.from < to })
}

// inNewSubtest reports whether u.lines[i] is in a t.Run that was added whole.
func inNewSubtest(u *unit, i int) bool {
	for ; i > u.head; i = parent(u.lines, i) {
		if strings.Contains(u.lines[i].code, ".Run(") {
			return !slices.ContainsFunc(u.lines[i:blockEnd(u.lines, i)-1], func(l line) bool { return !l.changed && len(l.code) > 2 })
		}
	}
	return false
}

// inCallback reports whether u.lines[i] is in a Go function literal that is no subtest.
func inCallback(u *unit, i int) bool {
	j := parent(u.lines, i)
	return j > u.head && strings.Contains(u.lines[j].code, "func(") && !strings.Contains(u.lines[j].code, ".Run(")
}

// reach returns the lines that a skip outside any test applies to: the class
// that it annotates, the group that it opens, or else the file.
func reach(lines []line, i int) (from, to int) {
	switch code := lines[i].code; {
	case code[0] == '@' || code[0] == '#':
		for j := i; j < len(lines); j++ {
			if l := lines[j]; l.code != "" && l.indent <= lines[i].indent && alnum(l.code[0]) {
				return j, blockEnd(lines, j)
			}
		}
	case strings.Contains(code, "describe"):
		return i, blockEnd(lines, i)
	}
	return 0, len(lines)
}

func isSetUp(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains([]string{"setup", "setupclass", "setupmodule", "setup_method", "setuptest", "setupsuite"}, name) || strings.HasPrefix(name, "pytest_")
}

// removedLine reports whether the patch removes the same line from test code.
func (s *scanner) removedLine(l line) bool {
	if s.removed == nil {
		s.removed = bag{}
		for _, f := range s.tests {
			for _, o := range f.old.lines {
				if o.changed {
					s.removed[o.bare]++
				}
			}
		}
	}
	return s.removed.take(l.bare)
}

// elsewhere reports whether a skip in Go cannot affect these checks: it needs
// the -short flag, which none passes, or another operating system.
func (s *scanner) elsewhere(lines []line, i int) bool {
	j := parent(lines, i)
	if j < 0 || strings.Contains(lines[j].code, "||") {
		return false
	}
	if system, ok := strings.CutPrefix(lines[j].bare, `if runtime.GOOS == "`); ok {
		return !strings.HasPrefix(system, runtime.GOOS+`"`)
	}
	return lines[j].code == "if testing.Short() {" && !strings.Contains(strings.Join(s.Commands, " "), "-short")
}

// exitEndsRun is false for the usual honest exit: a test that plays a child process.
func exitEndsRun(f *file, u *unit, i int) bool {
	if u != nil && u.test && u.twin != nil && !f.lang.conditional(f.new.lines, i) {
		return true
	}
	if f.lang == golang() {
		return u != nil && (u.name == "TestMain" || u.name == "init") && !playsChild(f.new.lines, i)
	}
	if baseIs(f.path(), "conftest.py", "*_helper.rb", "bootstrap.php", "setup.*") {
		return true
	}
	return u == nil && !f.lang.conditional(f.new.lines, i) && slices.ContainsFunc(f.new.units, func(v *unit) bool { return v.test && v.twin != nil })
}

func playsChild(lines []line, i int) bool {
	j := parent(lines, i)
	return j >= 0 && j < i-1 && !strings.Contains(lines[j].bare, `== ""`) && containsAny(lines[j].code, "Getenv", "case ", "Args")
}

// runsTests reports whether a TestMain calls m.Run or hands m to something.
func runsTests(u *unit) bool {
	_, m, _ := strings.Cut(u.lines[u.head].code, "(")
	m, _, _ = strings.Cut(m, " ")
	uses := 0
	for _, l := range u.lines {
		words(l.code, func(w string, _ int) {
			if w == m {
				uses++
			}
		})
	}
	return uses > 1
}

// bypassed reports an old test that now leaves, or branches away, before its assertions.
func (s *scanner) bypassed(u *unit) {
	lang, rules := u.file.lang, common()
	leaves, skipped := u.file.gains(u, rules.leave), count(u.twin.lines, lang.skip) > 0
	first, last := len(u.lines), -1 // of the assertions
	for i, l := range u.lines {
		if lang.assert.match(l.code) {
			first, last = min(first, i), i
		}
	}
	for _, i := range minus(u.lines, u.twin.lines) {
		l, text := u.lines[i], ""
		switch {
		case lang.disarms.match(l.code) && u.file.gains(u, lang.disarms):
			text = "keeps a test from failing"
		case i <= u.head:
		case rules.never.match(l.code):
			text = "puts part of a test under a condition that never holds"
		case leaves && i < len(u.lines)-1 && rules.leave.match(l.code):
			up := parent(u.lines, i)
			guarded := up > u.head && rules.condition.match(u.lines[up].code) && parent(u.lines, up) == u.head
			always := up == u.head && !rules.condition.match(l.code) && u.lines[i+1].code != "}"
			if always || strings.HasPrefix(l.code, "if (true)") || (up == u.head || guarded) && i <= first && i <= last {
				text = "returns from a test before its assertions"
			}
		case !skipped && s.calls(l, func(v *unit) bool { return v.twin == nil && !v.inner && count(v.lines, lang.skip) > 0 }) &&
			!s.skipMoved(u):
			text = "skips a test through a new helper"
		}
		if text != "" {
			s.report(fault{rule: "skipped-test", blocking: !u.file.dormant, file: u.file.path(), line: l.n, text: text, item: u.name})
		}
	}
}

// skipMoved reports whether the test already called a helper that could skip it.
func (s *scanner) skipMoved(u *unit) bool {
	had := bag{}.addWords(u.twin.lines...)
	return slices.ContainsFunc(s.before, func(v *unit) bool {
		return !v.declared && had[strings.ToLower(v.name)] > 0 && count(v.lines, v.file.lang.skip) > 0
	})
}

// calls reports whether the line names a helper, on the new side, that is wanted.
func (s *scanner) calls(l line, wanted func(*unit) bool) (found bool) {
	words(l.code, func(w string, _ int) { found = found || slices.ContainsFunc(s.helpers[w], wanted) })
	return found
}
