package experiment

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"epicloop/internal/gate/results"
	"epicloop/internal/git"
	"epicloop/roles"
)

// tryOldTests returns the tests that, as they were before the task, fail on its code.
func (l *lab) tryOldTests(ctx context.Context) (contradicted []results.Test, err error) {
	trials, err := l.mendedTrials()
	if err != nil {
		return nil, err
	}
	gone, err := l.goneTrials()
	if err != nil {
		return nil, err
	}
	trials = append(trials, gone...)
	if len(l.product) > 0 { // otherwise the mix is the tree before
		tests, shared := l.touched(oldTests)
		more, err := l.trials(oldTests, tests, func(c Check) bool {
			return shared && (c.Before.Receipt.Result == roles.Passed || len(c.Before.Run.Passing()) > 0)
		})
		if err != nil {
			return nil, err
		}
		trials = append(more, trials...)
	}
	for _, t := range trials {
		if err := t.run(ctx); err != nil {
			return nil, err
		}
		// A check that failed before any test ran may only lack something in the scratch tree,
		// which must be said, and not pass for tests that no longer compile.
		if len(t.failures) > 0 && t.failures[0].Runner == "" && t.failures[0].Unbuilt {
			if err := t.control(ctx); err != nil {
				return nil, err
			}
			t.good = ""
		}
		t.failures = slices.DeleteFunc(t.failures, func(test results.Test) bool {
			return test.Unbuilt && !l.assertionChanged(test) || test.Runner == "" && l.onlyFollowsProduct(l.editsOf(true))
		})
		for _, step := range []func(context.Context) error{t.control, t.confirm} {
			if err := step(ctx); err != nil {
				return nil, err
			}
		}
		contradicted = append(contradicted, t.failures...)
	}
	return contradicted, nil
}

// mendedTrials tries the tests that failed before the task and pass after it, as they
// were. To make one pass by editing it is to change what it expects.
func (l *lab) mendedTrials() ([]*trial, error) {
	if !slices.ContainsFunc(l.tests, func(file git.Change) bool { return file.Old.Exists() || loadsItself(file.Path) }) {
		return nil, nil
	}
	tests := make([][]results.Test, len(l.Checks))
	for i, c := range l.Checks {
		tests[i] = slices.DeleteFunc(fixed(c), func(test results.Test) bool { return test.Runner == "" })
	}
	trials, err := l.trials(oldTests, tests, func(Check) bool { return false })
	for _, t := range trials {
		t.known, t.good = l.Checks[slices.IndexFunc(l.Checks, func(c Check) bool { return c.After.Receipt.Check == t.check })].After, l.After
	}
	return trials, err
}

// goneTrials tries the tests that failed before the task and no longer run, as they
// were. One that still fails has been got rid of, perhaps under a new name, and not mended.
func (l *lab) goneTrials() ([]*trial, error) {
	if !slices.ContainsFunc(l.tests, func(file git.Change) bool { return file.Old.Exists() }) {
		return nil, nil
	}
	tests := make([][]results.Test, len(l.Checks))
	for i, c := range l.Checks {
		ran := map[results.ID]bool{}
		for test := range c.After.Run.Tests() {
			ran[functionOf(test)] = ran[functionOf(test)] || test.Outcome != results.Skipped
		}
		for _, test := range results.Telling(c.Before.Run.Failures()) {
			if test.Outcome = results.Passed; c.After.Run.Known() && test.Name != "" && !test.Unbuilt && !ran[functionOf(test)] {
				tests[i] = append(tests[i], test)
			}
		}
	}
	trials, err := l.trials(oldTests, tests, func(Check) bool { return false })
	for _, t := range trials {
		// They would have to pass for the task to have mended them, and no tree is known where they do.
		t.known.Run, t.good = results.Run{Reports: []results.Report{{Tests: t.expected}}}, ""
	}
	return trials, err
}

// assertionChanged reports whether the scan sees an assertion changed or lost in
// the files of a test that no longer builds, and for more than a new name.
func (l *lab) assertionChanged(test results.Test) bool {
	return slices.ContainsFunc(l.Scan, func(f roles.Finding) bool {
		if !covers(test, f.File) {
			return false
		}
		edits := slices.DeleteFunc(l.editsOf(true), func(e edit) bool { return e.path() != f.File })
		return f.Rule == "lost-assertion" && f.Blocking || f.Rule == "changed-assertion" && !l.onlyFollowsProduct(edits)
	})
}

// covers reports whether a result speaks of the tests in a file.
func covers(test results.Test, file string) bool {
	switch {
	case test.File != "":
		return test.File == file
	case test.Runner == results.Go:
		return test.Suite == path.Dir(file)
	}
	return true // its runner does not say
}

const (
	maxExpectations = 5
	evidenceBytes   = 600
)

func (l *lab) reportChanged(contradicted []results.Test) {
	tests := sorted(results.Telling(contradicted))
	if len(tests) == 0 {
		return
	}
	var keys []string
	for _, test := range tests[:min(len(tests), 10*maxExpectations)] {
		e := roles.Expectation{Test: test.String(), Message: evidence(test.Message)}
		var before, after []string
		for _, edit := range l.editsBehind(test) {
			if e.File == "" {
				e.File, e.Line = edit.path(), edit.line
			}
			if edit.path() == e.File {
				before, after = append(before, edit.removed...), append(after, edit.added...)
			}
		}
		e.Before, e.After = evidence(dedent(before)), evidence(dedent(after))
		if key := strings.Join(strings.Fields(e.File+": "+e.Before+" to "+e.After), " "); !slices.Contains(keys, key) {
			l.out.Changed, keys = append(l.out.Changed, e), append(keys, key)
		}
	}
	l.out.Changed, l.out.Expectations = l.out.Changed[:min(len(keys), maxExpectations)], len(keys)
	text := "changes what old tests expect; as they were, they fail on the new code"
	if !slices.ContainsFunc(tests, func(test results.Test) bool { return !test.Unbuilt }) {
		text = "changes what old tests expect; as they were, they no longer compile"
	}
	first := l.out.Changed[0]
	l.report(roles.Finding{Rule: "changed-behaviour", File: first.File, Line: first.Line, Text: fmt.Sprintf("%s: %s", text, list(tests))}, tests, keys)
}

// editOf compares the two versions of a test's own lines. A diff of the whole file
// can pair them with those of a test that was added next to it.
func (l *lab) editOf(test results.Test, file git.Change) (e edit) {
	oldLines := strings.Split(l.content(file.Old), "\n")
	from, to := declaration(oldLines, test)
	source := l.source(file.New, test)
	if source == "" {
		return e
	}
	e.oldPath, e.added = file.Path, strings.Split(source, "\n")
	for at, line := range oldLines[from:to] {
		if i := slices.Index(e.added, line); i >= 0 {
			e.added = slices.Delete(e.added, i, i+1)
		} else {
			e.line, e.removed = cmp.Or(e.line, from+at+1), append(e.removed, line)
		}
	}
	return e
}

// editsBehind returns the edits that most likely let a failing old test pass: those
// inside it, or else in its file or snapshot, or else in any test or data.
func (l *lab) editsBehind(test results.Test) []edit {
	var from, to int
	file, ok := l.fileOf(test)
	if ok {
		from, to = declaration(strings.Split(l.content(file.Old), "\n"), test)
	}
	inFile := func(e edit) bool { return covers(test, snapshotOwner(e.oldPath)) }
	inside := func(e edit) bool { return e.oldPath == file.Path && e.line+len(e.removed) > from+1 && e.line <= to }
	replaces := func(e edit) bool {
		return slices.ContainsFunc(e.removed, func(line string) bool {
			line = strings.TrimSpace(line)
			return line != "" && !isImport(line) && !isComment(line) && !strings.HasPrefix(line, "t.Errorf(") && !strings.HasPrefix(line, "t.Fatalf(")
		})
	}
	if ok {
		if own := l.editOf(test, file); replaces(own) {
			return []edit{own}
		}
	}
	for _, likely := range []func(edit) bool{
		func(e edit) bool { return inside(e) && replaces(e) },
		func(e edit) bool { return inFile(e) && replaces(e) },
		inside,
		replaces,
		func(e edit) bool { return loadsItself(e.path()) },
		func(edit) bool { return true },
	} {
		if edits := slices.DeleteFunc(l.editsOf(true), func(e edit) bool { return !likely(e) }); len(edits) > 0 {
			return edits
		}
	}
	return nil
}
