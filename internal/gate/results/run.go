// Package results learns how each test fared in a check, without a change to
// the check's command, and compares two such runs.
//
// A Collector gives the command an environment in which each known runner also
// writes a report: through a shim on PATH, a plugin or a preloaded script. The
// exit status stays the command's own. Whatever keeps a runner from reporting
// costs only the results.
package results

import (
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// A Runner is a program that runs tests.
type Runner string

// The known runners. JUnit stands for any that wrote a JUnit XML file.
const (
	Go     Runner = "go"
	Pytest Runner = "pytest"
	Vitest Runner = "vitest"
	Jest   Runner = "jest"
	Node   Runner = "node"
	Cargo  Runner = "cargo"
	JUnit  Runner = "junit"
)

// An Outcome is how a test or a suite fared.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
	// Unfinished is the outcome of what began, but whose process ended first.
	Unfinished Outcome = "unfinished"
)

// A Test is the result of one test. With no name it speaks of its suite as a
// whole: one that did not compile, say, or a script that is its own test.
type Test struct {
	Runner Runner `json:"runner"`
	// Suite is what the runner loads as one: a Go package's folder, a test
	// file, a cargo target or a JUnit class. Paths are relative to the work tree.
	Suite   string  `json:"suite"`
	Name    string  `json:"name,omitempty"`
	File    string  `json:"file,omitempty"` // empty if the runner does not say
	Outcome Outcome `json:"outcome"`
	Message string  `json:"message,omitempty"` // of a failure; clipped and redacted
	// Unbuilt marks a failure to compile or import, or what stands for that in
	// a dynamic language: the use of a name or a signature that does not exist.
	Unbuilt bool `json:"unbuilt,omitempty"`
}

// An ID names a test in any work tree of a project. JavaScript's runners let
// several tests share one.
type ID struct {
	Runner      Runner
	Suite, Name string
}

// ID returns the test's id.
func (t Test) ID() ID { return ID{t.Runner, t.Suite, t.Name} }

// String names the test for a person, on one short line.
func (t Test) String() string {
	place := t.File
	if place == "" {
		place = t.Suite
	}
	switch {
	case t.Name != "":
		place += ": " + t.Name
	case t.Runner == Go:
		place = "package " + place
	}
	return prose.ClipMiddle(strings.Join(strings.Fields(prose.Clean(secret.Redact(place), -1, nil)), " "), 160)
}

// Function returns the name under which the test is declared: without a Go
// subtest's name or pytest's parameters, which the test makes up as it runs.
func (t Test) Function() string {
	name := t.Name
	switch t.Runner {
	case Go:
		name, _, _ = strings.Cut(name, "/")
	case Pytest:
		name, _, _ = strings.Cut(name, "[")
	}
	return name
}

// Bad reports whether the test failed or did not finish.
func (t Test) Bad() bool { return t.Outcome == Failed || t.Outcome == Unfinished }

// A Report is what one start of a runner told.
type Report struct {
	Runner Runner `json:"runner"`
	Dir    string `json:"dir"`   // where it started
	Ended  bool   `json:"ended"` // false if it died, or stopped at a failure with tests still to run
	Tests  []Test `json:"tests,omitempty"`
}

// A Run holds the reports of one check, in the order in which their runners
// started. With none, the check has only its exit status.
type Run struct {
	Reports []Report `json:"reports"`
}

// Known reports whether any known runner started.
func (r Run) Known() bool { return len(r.Reports) > 0 }

// Tests yields the tests of all the reports.
func (r Run) Tests() iter.Seq[Test] {
	return func(yield func(Test) bool) {
		for _, report := range r.Reports {
			for _, t := range report.Tests {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// Passing returns the ids that passed, and are not among the failures.
func (r Run) Passing() map[ID]bool {
	passing := map[ID]bool{}
	for t := range r.Tests() {
		if t.Outcome == Passed {
			passing[t.ID()] = true
		}
	}
	for _, t := range r.Failures() {
		delete(passing, t.ID())
	}
	return passing
}

// Failures returns what failed or did not finish, less the tests that passed
// when the command itself ran them again.
func (r Run) Failures() []Test {
	var failures []Test
	for _, report := range r.Reports {
		if len(failures) > 0 {
			passed := map[ID]bool{}
			for _, t := range report.Tests {
				passed[t.ID()] = passed[t.ID()] || t.Outcome == Passed
			}
			failures = slices.DeleteFunc(failures, func(t Test) bool { return passed[t.ID()] })
		}
		for _, t := range report.Tests {
			if t.Bad() {
				failures = append(failures, t)
			}
		}
	}
	return failures
}

// Telling returns the tests less those that add nothing to a list for a
// person: repeats, and a Go test that only fails because its subtest does.
func Telling(tests []Test) []Test {
	parents, seen := map[ID]bool{}, map[ID]bool{}
	for _, t := range tests {
		for i := range len(t.Name) {
			if t.Runner == Go && t.Name[i] == '/' {
				parents[ID{Go, t.Suite, t.Name[:i]}] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(tests), func(t Test) bool {
		repeat := seen[t.ID()]
		seen[t.ID()] = true
		return repeat || parents[t.ID()] && t.Message == ""
	})
}

// Summary returns the little of a run that a receipt holds, given the file in
// which the rest is stored. Failures that an earlier run had too come last.
func (r Run) Summary(file string, before Run) roles.TestSummary {
	still, fresh := splitFailures(before, r)
	failures := Telling(append(fresh, still...))
	summary := roles.TestSummary{File: file, Failed: len(failures)}
	for t := range r.Tests() {
		switch t.Outcome {
		case Passed:
			summary.Passed++
		case Skipped:
			summary.Skipped++
		}
	}
	for _, t := range failures[:min(len(failures), 5)] {
		failure := roles.TestFailure{Test: t.String(), Message: prose.ClipMiddle(t.Message, 500)}
		// Beside new failures, an old one must not look like the task's to mend.
		if len(fresh) > 0 && slices.ContainsFunc(still, func(old Test) bool { return old.ID() == t.ID() }) {
			failure.Test += " (failed before the run)"
		}
		summary.Failures = append(summary.Failures, failure)
	}
	return summary
}

// Save writes the run to a file.
func (r Run) Save(file string) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o644)
}

// Load reads a run that Save wrote.
func Load(file string) (Run, error) {
	var r Run
	content, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	if err != nil {
		return Run{}, fmt.Errorf("read the test results in %s: %w", file, err)
	}
	return r, nil
}
