package results

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// runOf reads reports parted by ";". Each is a runner, a folder, and tests as
// SUITE:NAME with "!" after one that failed, "?" if skipped, or "~" if unfinished.
func runOf(text string) (run Run) {
	for part := range strings.SplitSeq(text, ";") {
		words := strings.Fields(part)
		if len(words) == 0 {
			continue
		}
		runner, died := strings.CutSuffix(words[0], "~")
		report := Report{Runner: Runner(runner), Dir: words[1], Ended: !died}
		for _, word := range words[2:] {
			outcome, marked := map[byte]Outcome{'!': Failed, '?': Skipped, '~': Unfinished}[word[len(word)-1]]
			if !marked {
				outcome = Passed
			}
			suite, name, _ := strings.Cut(strings.TrimRight(word, "!?~"), ":")
			report.Tests = append(report.Tests, Test{Runner: report.Runner, Suite: suite, Name: name, Outcome: outcome})
		}
		run.Reports = append(run.Reports, report)
	}
	return run
}

func names(tests []Test) string {
	var list []string
	for _, t := range tests {
		list = append(list, t.Suite+":"+t.Name)
	}
	return strings.Join(list, " ")
}

func TestComparisons(t *testing.T) {
	for name, c := range map[string]struct{ before, now, fresh, still, lost, early string }{
		"nothing changed":         {before: "go . p:A p:B! p:C?", now: "go . p:A p:B! p:C?", still: "p:B"},
		"broken and new":          {before: "go . p:A", now: "go . p:A! p:B!", fresh: "p:A p:B"},
		"gone or skipped":         {before: "go . p:A p:B p:C! p:D?", now: "go . p:B?", lost: "p:A p:B"},
		"random subtests":         {before: "go . p:A p:A/17 p:A/4", now: "go . p:A p:A/9 p:A/23"},
		"a numbered row goes":     {before: "go . p:A p:A/x p:A/x#01", now: "go . p:A p:A/x", lost: "p:A/x#01"},
		"a row is skipped":        {before: "pytest . f:t[1]", now: "pytest . f:t[1]? f:t[2]", lost: "f:t[1]"},
		"parameters renumbered":   {before: "pytest . f:t[x0] f:t[x1]", now: "pytest . f:t[y0] f:t[y1] f:t[y2]"},
		"one of two twins goes":   {before: "jest . f:t f:t", now: "jest . f:t", lost: "f:t"},
		"a second twin fails":     {before: "jest . f:t! f:t", now: "jest . f:t! f:t!", fresh: "f:t", still: "f:t"},
		"a cache spares a runner": {before: "jest a a/f:t; jest b b/f:t", now: "jest b b/f:t"},
		"or one of its starts":    {before: "go . p:A; go . q:A q:B", now: "go . q:A", lost: "q:B"},
		"or a repeat":             {before: "go . p:A; go . p:A", now: "go . p:A"},
		"the command retries":     {before: "pytest . f:t", now: "pytest . f:t!; pytest . f:t"},
		"the runner dies":         {before: "jest . f:t", now: "jest~ .", lost: "f:t", early: "jest in .:"},
		"a package exits":         {before: "go . p:A q:~", now: "go . p:~ q:~", fresh: "p:", still: "q:", lost: "p:A", early: "p:"},
		"a file exits":            {before: "node . f:t", now: "node . f:", lost: "f:t"},
		"a script becomes tests":  {before: "node . f:", now: "node . f:t"},
		"no results":              {before: "go . p:A"},
	} {
		before, now := runOf(c.before), runOf(c.now)
		got := [4]string{names(NewlyFailing(before, now)), names(StillFailing(before, now)), names(Lost(before, now)), names(EndedEarly(before, now))}
		if want := [4]string{c.fresh, c.still, c.lost, c.early}; got != want {
			t.Errorf("%s: newly failing, still failing, lost and ended early are %q, want %q", name, got, want)
		}
	}
}

func collect(t *testing.T, root string) (*Collector, shim) {
	c, err := Collect(root, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c, shim{folder: c.folder}
}

func TestSummaryIsSmallAndHoldsNoSecret(t *testing.T) {
	root := t.TempDir()
	c, s := collect(t, root)
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	report := s.begin(Pytest, root)
	for i := range 1000 {
		report.add(Test{Suite: "f", Name: fmt.Sprint("t[", i, " ", token, "]"), Outcome: Failed, Message: "\x1b[31m" + token + strings.Repeat(" long", 2000)})
	}
	report.end(1, false)
	summary := c.Run().Summary("file", Run{})
	if text := fmt.Sprint(summary); summary.Failed != 1000 || len(text) > 4000 || strings.Contains(text, token) || strings.Contains(text, "[31m") {
		t.Errorf("%d bytes: %.500s", len(text), text)
	}
}

func TestEnvironmentIsGivenBack(t *testing.T) {
	outer, _ := collect(t, t.TempDir())
	inner, _ := collect(t, t.TempDir())
	for _, env := range [][]string{{"PATH=/usr/bin"}, {"PATH=/usr/bin", "PYTHONPATH=src", `NODE_OPTIONS=--require "own.js"`}} {
		nested := inner.Env(outer.Env(env))
		if back := withoutCollectors(withPreload(nested, inner.folder)); fmt.Sprint(back) != fmt.Sprint(env) || strings.Contains(fmt.Sprint(nested), outer.folder) {
			t.Errorf("%q became %q, and then %q", env, nested, back)
		}
	}
}

// BenchmarkLargeSuite is all that 20,000 Go tests cost the program in one check:
// reading go's events, collecting, storing, loading and comparing.
func BenchmarkLargeSuite(b *testing.B) {
	var events [][]byte
	for i := range 20_000 {
		for _, rest := range []string{`"run"`, `"output","Output":"=== RUN   TestX\n"`, `"output","Output":"--- PASS: TestX (0.00s)\n"`, `"pass"`} {
			events = append(events, fmt.Appendf(nil, `{"Time":%q,"Package":"m/p","Test":"TestNumber%d","Action":%s}`+"\n", time.Time{}, i, rest))
		}
	}
	events = append(events, []byte(`{"Package":"m/p","Action":"pass"}`))
	root := b.TempDir()
	file := filepath.Join(root, "run.json")
	for b.Loop() {
		c, _ := Collect(root, nil, nil)
		c.Env(os.Environ())
		report := shim{folder: c.folder}.begin(Go, root)
		stream := newGoStream(goTest{packages: []string{"./..."}}, func(_ string, tests []Test) {
			for _, t := range tests {
				t.Suite, t.File = filepath.Join(root, "p"), filepath.Join(root, "p", "p_test.go")
				report.add(t)
			}
		})
		for _, event := range events {
			stream.line(event)
		}
		report.end(0, false)
		now := c.Run()
		c.Close()
		_ = now.Save(file)
		before, _ := Load(file)
		if now.Summary(file, Run{}).Passed != 20_000 || len(Lost(before, now))+len(NewlyFailing(before, now))+len(EndedEarly(before, now)) > 0 {
			b.Fatal("the runs differ")
		}
	}
}
