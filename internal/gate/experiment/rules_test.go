package experiment

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"epicloop/internal/gate/results"
	"epicloop/roles"
)

// red returns a red run of a command in which one runner ran these tests. One whose
// name ends in "!" fails, and one that ends in "~" does not finish.
func red(command string, runner results.Runner, tests ...string) Observation {
	report := results.Report{Runner: runner, Dir: ".", Ended: true}
	for _, name := range tests {
		test := results.Test{Runner: runner, Suite: "s", Name: strings.TrimRight(name, "!~"), Outcome: results.Passed}
		if outcome, ok := map[byte]results.Outcome{'!': results.Failed, '~': results.Unfinished}[name[len(name)-1]]; ok {
			test.Outcome = outcome
		}
		report.Tests = append(report.Tests, test)
	}
	receipt := roles.Receipt{Check: roles.Check{Command: command, Source: roles.EpicCheck}, Result: roles.Red}
	return Observation{receipt, results.Run{Reports: []results.Report{report}}}
}

func noFiles(string) []byte { return nil }

func wantReason(t *testing.T, what string, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || err != nil && !strings.Contains(err.Error(), part) {
		t.Errorf("%s: %v, want %q", what, err, part)
	}
}

func TestFailedBefore(t *testing.T) {
	run := func(tests ...string) Observation { return red("go test ./...", results.Go, tests...) }
	with := func(change func(*Observation)) Observation {
		seen := run("A", "Old!")
		change(&seen)
		return seen
	}
	for name, c := range map[string]struct {
		now    Observation
		reason string
	}{
		"the same":         {run("A", "Old!"), ""},
		"and a new pass":   {run("A", "New", "Old!"), ""},
		"a broken test":    {run("A!", "B", "Old!"), "did not before: s: A"},
		"a new failure":    {run("A", "New!", "Old!"), "did not before: s: New"},
		"no failure":       {run("A", "Old"), "none of its tests does"},
		"no pass":          {run("Old!"), "none of its tests passes"},
		"the goal":         {with(func(o *Observation) { o.Receipt.Source = roles.UntilCheck }), "goal"},
		"a timeout":        {with(func(o *Observation) { o.Receipt.Result = roles.TimedOut }), "timed out"},
		"no results":       {with(func(o *Observation) { o.Run = results.Run{} }), "no results"},
		"a runner's bails": {with(func(o *Observation) { o.Run.Reports[0].Ended = false }), "kept other tests from running"},
	} {
		wantReason(t, name, FailedBefore(run("A", "Old!").Run, c.now, noFiles), c.reason)
	}
	crash := run("A", "Old!", "~")
	wantReason(t, "an old crash", FailedBefore(crash.Run, crash, noFiles), "kept other tests from running")
}

func TestFailedBeforeNoticesLaterSteps(t *testing.T) {
	files := map[string]string{
		"package.json": `{"scripts": {"test": "npm run lint && jest", "lint": "eslint .", "all": "jest && npm run -s lint",
			"unit": "jest", "postunit": "tsc", "loop": "npm run loop"}}`,
		"web/package.json": `{"scripts": {"test": "jest && tsc"}}`,
		"Makefile":         "GO ?= go\n\ncheck: test vet\n\ntest: vet # all of them\n\t@echo testing\n\t$(GO) test \\\n\t\t./...\n\nvet:\n\tgo vet ./...\n",
		"first.sh":         "#!/bin/sh\nset -e\ngo test ./...\ngo vet ./...\n",
		"last.sh":          "#!/bin/sh\ngo vet ./...\nexec go test ./...\n",
	}
	for _, c := range []struct {
		command string
		runner  results.Runner
		reason  string
	}{
		{"go vet ./... && go test ./...", results.Go, ""},
		{"go test ./... 2>&1 | tail -5 && echo done", results.Go, ""},
		{"go test ./... && go vet ./...", results.Go, "hide whether `go vet ./...` passes"},
		{"go test ./...\ngolangci-lint run", results.Go, "golangci-lint"},
		{"go test ./a && go test ./b", results.Go, "go test ./b"},
		{"go test ./... && pytest", results.Go, "pytest"},
		{"for m in a b; do go test -C $m; done", results.Go, "loop"},
		{"CI=1 uv run python -m pytest", results.Pytest, ""},
		{"pytest && ruff check pytest", results.Pytest, "ruff"},
		{"tox", results.Pytest, "inside `tox`"},
		{"npm test -- --ci", results.Jest, ""},
		{"pnpm lint && pnpm test --run src", results.Jest, ""},
		{"bun run test --ci", results.Jest, ""},
		{"pnpm -C web test", results.Jest, "tsc"},
		{"npm test --workspaces", results.Jest, "inside `npm test --workspaces`"},
		{"npm test --ws", results.Jest, "inside `npm test --ws`"},
		{"pnpm test --filter-prod=web", results.Jest, "inside `pnpm test"},
		{"npm run all", results.Jest, "eslint"},
		{"yarn unit", results.Jest, "tsc"},
		{"cd web && npm test", results.Jest, "tsc"},
		{"pnpm -r test", results.Jest, "inside `pnpm -r test`"},
		{"npm run loop", results.Jest, "inside"},
		{"make test", results.Go, ""},
		{"make check", results.Go, "go vet"},
		{"make test lint", results.Go, "make lint"},
		{"./first.sh", results.Go, "go vet"},
		{"sh last.sh", results.Go, ""},
		{"mvn test", results.JUnit, ""},
		{"mvn test && ./lint", results.JUnit, "./lint"},
	} {
		seen := red(c.command, c.runner, "A", "Old!")
		wantReason(t, c.command, FailedBefore(seen.Run, seen, func(name string) []byte { return []byte(files[name]) }), c.reason)
	}
}

func TestBaselineKeepsWhatFailsTwice(t *testing.T) {
	base, err := Baseline(red("pytest", results.Pytest, "a", "b!", "c", "old!"), red("pytest", results.Pytest, "a", "b", "c!", "old!"), noFiles)
	if failures := base.Failures(); err != nil || len(failures) != 1 || failures[0].Name != "old" || len(base.Passing()) != 3 {
		t.Errorf("%+v, %v", base, err)
	}
	none := red("pytest", results.Pytest, "a!")
	_, err = Baseline(none, none, noFiles)
	wantReason(t, "nothing passes", err, "none of its tests passes")
}

func TestFlaky(t *testing.T) {
	before := red("", results.Go, "A", "B", "B/1", "Edited", "Old!").Run
	for tests, want := range map[string]string{
		"A! B B/1 Old!": "[s: A]",
		"A B! B/1!":     "[s: B/1]",
		"A! ~":          "[s: A]", // it panics
		"A! New!":       "[]",
		"A! Edited!":    "[]",
		"!":             "[]", // the package fails as a whole
		"A B Old!":      "[]",
	} {
		got := Flaky(before, red("", results.Go, strings.Fields(tests)...), func(test results.Test) bool { return test.Name == "Edited" })
		if fmt.Sprint(got) != want {
			t.Errorf("%s: %v, want %s", tests, got, want)
		}
	}
}

func TestGoTestsThatAChangeReaches(t *testing.T) {
	const old = "package p\nimport \"testing\"\nconst golden = `\nfunc x`\nvar tick = \"`\"\ntype fake struct{}\nfunc (f *fake) do() { _ = golden }\n" +
		"// A comment.\nfunc TestA(t *testing.T) { a() }\nfunc ExampleA() {\n// Output: 1\n}\n"
	const other = "package p\nfunc TestFake(t *testing.T) { new(fake).do() }\n"
	for name, c := range map[string]struct{ from, to, want string }{
		"a comment":           {"A comment", "Another", ""},
		"a test":              {"a()", "b()", "TestA"},
		"an example's output": {"Output: 1", "Output: 2", "ExampleA"},
		"a new helper":        {"type fake", "func helper() {}\ntype fake", "helper"},
		"a helper's data":     {"func x", "func y", "golden fake TestFake"},
		"a new init":          {"type fake", "func init() {}\ntype fake", "all"},
	} {
		names := reached(changedNames(old, strings.Replace(old, c.from, c.to, 1)), func() string { return old + other })
		if slices.Contains(names, "") {
			names = []string{"all"}
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
