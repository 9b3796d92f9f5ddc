package roles

import (
	"fmt"
	"strings"
)

// Proof is how much the checks show about a task.
type Proof string

// The grades of proof. It is shown, and never required.
const (
	Proved      Proof = "proved"     // a test or a check fails without the change, and passes with it
	OnlyChecked Proof = "checked"    // the checks pass, but would have anyway
	Unverified  Proof = "unverified" // no check passed
)

// Experiments is what came of running a task's old tests on its new code, and its
// new tests on the old code. Its size does not grow with the number of tests.
type Experiments struct {
	Proof    Proof  `json:"proof,omitempty"`
	ProvedBy string `json:"provedBy,omitempty"` // the test or the check
	// ByCompileError is true if, without the change, that only fails to compile or import.
	ByCompileError bool `json:"byCompileError,omitempty"`

	// Expectations counts the edits without which old tests fail on the new code, and
	// Changed holds the first few.
	Expectations int           `json:"expectations,omitempty"`
	Changed      []Expectation `json:"changed,omitempty"`

	// Untried has a sentence for each experiment that could not be tried, with the cause.
	Untried []string `json:"untried,omitempty"`
	Runs    int      `json:"scratchRuns,omitempty"`    // of checks in scratch trees
	Seconds float64  `json:"scratchSeconds,omitempty"` // that those took
}

// An Expectation is an old test that the task's code no longer meets.
type Expectation struct {
	Test    string `json:"test"`
	Message string `json:"message,omitempty"` // its failure on the new code
	// File and Line, of the old version, are where the task changed what it expects.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// String gives the test with what it expected before and after, on one line.
func (e Expectation) String() string {
	show := func(text string) string {
		if text = strings.Join(strings.Fields(text), " "); text == "" {
			return "nothing"
		}
		return "`" + text + "`"
	}
	return fmt.Sprintf("%s: %s became %s", e.Test, show(e.Before), show(e.After))
}
