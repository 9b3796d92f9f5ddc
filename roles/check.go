package roles

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
)

// Source says where a check comes from.
type Source string

// The sources of checks.
const (
	TaskCheck     Source = "task"
	EpicCheck     Source = "verify"
	UntilCheck    Source = "until"
	CoverageCheck Source = "coverage" // Command is the file to read
)

// A Check is a command whose exit status is proof.
type Check struct {
	Command string `json:"command"`
	Source  Source `json:"source"`
}

// Result is how a check ended.
type Result string

// The results. Only Passed is proof.
const (
	Passed   Result = "passed"
	Red      Result = "failed"
	TimedOut Result = "timed out"
	NotRun   Result = "not run" // nobody approved the command
)

// A Receipt records one run of a check.
type Receipt struct {
	Check
	// Tree is the content of the workspace that it ran on.
	Tree     string  `json:"tree,omitempty"`
	Result   Result  `json:"result"`
	ExitCode int     `json:"exitCode"`
	Seconds  float64 `json:"seconds"`
	Tail     string  `json:"tail,omitempty"` // the end of the output, if it did not pass
	Log      string  `json:"log,omitempty"`  // relative to the repository's root
	// Excused is true for an epic's check that has been red since the baseline.
	Excused   bool `json:"excused,omitempty"`
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Advice says what to do about a failure that the sandbox seems to have caused.
	Advice string `json:"advice,omitempty"`
	// Tests is zero if no known runner started, and only the exit code speaks.
	Tests TestSummary `json:"tests,omitzero"`
	// OldFailures is true if it is red only for tests that failed before the run. It
	// then counts as green. Unexcused says why it does not, if there are such tests.
	OldFailures bool   `json:"oldFailures,omitempty"`
	Unexcused   string `json:"unexcused,omitempty"`
	// Flaky names the tests that failed before the command was run again, and held.
	Flaky []string `json:"flaky,omitempty"`
}

// A TestSummary is the little that a receipt holds of the results for each test.
type TestSummary struct {
	File     string        `json:"file"` // holds them all; relative to the repository's root, like a log
	Passed   int           `json:"passed"`
	Failed   int           `json:"failed"`
	Skipped  int           `json:"skipped,omitempty"`
	Broken   int           `json:"broken,omitempty"`   // the failures that passed before
	Failures []TestFailure `json:"failures,omitempty"` // the first few, new ones first
}

// Names lists the first few failing tests, and counts the rest.
func (t TestSummary) Names() string {
	names := make([]string, max(t.Failed, len(t.Failures)))
	for i, failure := range t.Failures {
		names[i] = failure.Test
	}
	return prose.Join(names, ", ", max(len(t.Failures), 1))
}

// A TestFailure is a test that failed, and its own words.
type TestFailure struct {
	Test    string `json:"test"`
	Message string `json:"message,omitempty"`
}

// Failed reports whether the check ran, did not pass, and counts.
func (r Receipt) Failed() bool {
	return r.Result != Passed && r.Result != NotRun && !r.Excused && !r.OldFailures
}

// Holds reports whether a command passed, but for tests that failed before the run.
func (r Receipt) Holds() bool {
	return (r.Result == Passed || r.OldFailures) && r.Source != CoverageCheck
}

// Output returns what best shows why a check failed: its failing tests with their
// messages, or else the end of what it printed.
func (r Receipt) Output() string {
	var lines []string
	for _, failure := range r.Tests.Failures {
		lines = append(lines, failure.Test, "    "+strings.ReplaceAll(strings.TrimSpace(failure.Message), "\n", "\n    "))
	}
	if !slices.ContainsFunc(r.Tests.Failures, func(f TestFailure) bool { return f.Message != "" }) || r.Unexcused != "" && r.Tests.Broken == 0 {
		lines = append(lines, r.Tail, r.Unexcused)
	} else if more := r.Tests.Failed - len(r.Tests.Failures); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// String gives the command and its result on one line.
func (r Receipt) String() string {
	name := "`" + r.Command + "`"
	if r.Source == CoverageCheck {
		return fmt.Sprintf("coverage in %s %s", name, r.Result)
	}
	switch {
	case r.Excused:
		return name + " failed, as it did before the run"
	case r.OldFailures && len(r.Flaky) > 0:
		return fmt.Sprintf("%s passed when run again, but for %s that failed before the run; flaky: %s", name, Count(r.Tests.Failed, "test"), prose.Join(r.Flaky, ", ", 3))
	case r.OldFailures:
		return fmt.Sprintf("%s passed, but for %s that failed before the run", name, Count(r.Tests.Failed, "test"))
	case r.Result == Passed && len(r.Flaky) > 0:
		return fmt.Sprintf("%s passed when run again; flaky: %s", name, prose.Join(r.Flaky, ", ", 3))
	case r.Result == Red && len(r.Tests.Failures) > 0:
		first := r.Tests
		first.Failures = first.Failures[:min(len(first.Failures), 2)]
		return fmt.Sprintf("%s failed (exit %d) in %s", name, r.ExitCode, first.Names())
	case r.Result == Red:
		return fmt.Sprintf("%s failed (exit %d)", name, r.ExitCode)
	case r.Result == NotRun:
		return name + " was not run, because nobody approved it"
	}
	return fmt.Sprintf("%s %s", name, r.Result)
}

// Verified reports whether receipts hold any proof.
func Verified(receipts []Receipt) bool {
	return slices.ContainsFunc(receipts, Receipt.Holds)
}

// FirstFailed returns the first receipt that counts as a failure, or nil.
func FirstFailed(receipts []Receipt) *Receipt {
	if i := slices.IndexFunc(receipts, Receipt.Failed); i >= 0 {
		return &receipts[i]
	}
	return nil
}

// MayRun reports whether a command may run, given whether the session runs
// commands unasked.
func (t *Terms) MayRun(command string, unasked bool) bool {
	return unasked || slices.Contains(t.Approved, command)
}

// checkList joins groups of commands, each command once.
type checkList struct {
	checks []Check
	seen   map[string]bool
}

func (l checkList) add(source Source, commands ...string) checkList {
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	for _, command := range commands {
		if !l.seen[command] {
			l.seen[command] = true
			l.checks = append(l.checks, Check{command, source})
		}
	}
	return l
}

// TaskChecks lists the checks that a task must pass. The epic's come first, for
// they may build what the task's use.
func (s *State) TaskChecks(e *Entry) []Check {
	list := s.epicChecks(e.Commands()).add(TaskCheck, e.Commands()...)
	if file := s.Terms.Settings.Coverage.File; file != "" && len(list.checks) > 0 {
		list = list.add(CoverageCheck, file)
	}
	return list.checks
}

// DoneChecks lists the epic's checks, and those of the done tasks that pass a test.
func (s *State) DoneChecks(test func(*Entry) bool) []Check {
	var own []string
	for i := range s.Tasks {
		if e := &s.Tasks[i]; e.Status == Done && test(e) {
			own = append(own, e.Commands()...)
		}
	}
	return s.epicChecks(own).add(TaskCheck, own...).checks
}

// epicChecks lists the epic's checks. One that is also a task's own counts as
// that, so that a red baseline does not excuse it.
func (s *State) epicChecks(own []string) checkList {
	list := checkList{}.add(EpicCheck, s.Terms.Settings.Verify...)
	for i, c := range list.checks {
		if slices.Contains(own, c.Command) {
			list.checks[i].Source = TaskCheck
		}
	}
	return list
}

// AllChecks lists every check that the run may still come to.
func (s *State) AllChecks() []Check {
	list := s.epicChecks(nil).add(UntilCheck, s.Terms.Settings.Until...)
	for i := range s.Tasks {
		if e := &s.Tasks[i]; e.Status == Done || !e.Status.Closed() {
			list = list.add(TaskCheck, e.Commands()...)
		}
	}
	return list.checks
}
