package epicstate

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"epicloop/roles"
)

// A Handoff is the committed record of how the work on a task ended. Its commit
// is the one with the task's trailer, which a file inside it cannot name.
type Handoff struct {
	Version     int          `json:"version"`
	TaskID      string       `json:"taskId"`
	Title       string       `json:"title"`
	Status      roles.Status `json:"status"`
	CompletedAt time.Time    `json:"completedAt"`
	// Summary is the commit's subject, the question, or why the work was given up.
	Summary  string `json:"summary"`
	Verified bool   `json:"verified"`
	// Experiments is set for a task that is done. Format 1 has none.
	roles.Experiments
	Attempts int `json:"attempts"`
	// Base is the head when the task began.
	Base string `json:"base,omitempty"`
	// EarlierBase is the Base of the task's first commit, if a person has reopened it since.
	EarlierBase string `json:"earlierBase,omitempty"`
	// SavedRef holds the work of a task that was not accepted.
	SavedRef string `json:"savedRef,omitempty"`

	WhatChanged []roles.FileChange `json:"whatChanged"`
	// Left and Taken are the paths that the techlead gave to the person, and to the task.
	Left       []string          `json:"left,omitempty"`
	Taken      []string          `json:"taken,omitempty"`
	TestsAdded int               `json:"testsAdded,omitempty"`
	Decisions  []string          `json:"decisionsMade,omitempty"`
	Hints      []string          `json:"hintsForNext,omitempty"`
	Findings   []roles.Finding   `json:"findings,omitempty"`
	Checks     []roles.Receipt   `json:"checks"`
	Red        []roles.Receipt   `json:"red,omitempty"` // the checks as they failed on the tests alone
	Guardrails []roles.Guardrail `json:"guardrailEvents,omitempty"`
	Brief      string            `json:"brief,omitempty"`
	Report     string            `json:"report,omitempty"`
	Used       roles.Usage       `json:"used"`
}

// HandoffFile names a task's handoff within the epic's folder.
func HandoffFile(task string) string { return "handoffs/" + task + ".json" }

// WriteHandoff stores a handoff.
func (e Epic) WriteHandoff(h Handoff) error {
	h.Version = Version
	return writePretty(e, HandoffFile(h.TaskID), h)
}

// Handoff returns a task's handoff, or nil if it has none.
func (e Epic) Handoff(task string) (*Handoff, error) {
	h := &Handoff{}
	return optional(h, readJSON(e.readFile, HandoffFile(task), h, &h.Version))
}

// FirstBase returns the head from before the first of some done tasks, or "" if that
// task made the repository's first commit. A handoff has the time of its accept, and
// parallel tasks may land in another order, so git chooses among the earliest.
func (e Epic) FirstBase(done []*Handoff) string {
	const earliest = 100
	var bases []string
	for i, h := range slices.SortedStableFunc(slices.Values(done), func(a, b *Handoff) int { return a.CompletedAt.Compare(b.CompletedAt) }) {
		if i < earliest || h.EarlierBase != "" {
			bases = append(bases, cmp.Or(h.EarlierBase, h.Base))
		}
	}
	if slices.Contains(bases, "") {
		return ""
	}
	if len(bases) > 1 {
		if base, err := e.Run(append([]string{"merge-base", "--octopus", "--end-of-options"}, bases...)...); err == nil {
			return base
		}
	}
	return bases[0]
}

// A Validation is the advisory proof of a phase, made when the phase ends.
type Validation struct {
	Version     int             `json:"version"`
	TargetType  string          `json:"targetType"` // "sprint"
	TargetID    string          `json:"targetId"`   // the phase's id
	Status      string          `json:"status"`     // "advisory"
	Passed      bool            `json:"passed"`
	Commit      string          `json:"commit,omitempty"` // empty if it is the commit that holds this file
	Checks      []roles.Receipt `json:"checks"`
	Findings    []roles.Finding `json:"silentErrors,omitempty"`
	Error       string          `json:"error,omitempty"` // why it could not be made
	ValidatedAt time.Time       `json:"validatedAt"`
}

// Advisory says in one line what a validation that did not pass found.
func (v *Validation) Advisory() string {
	if red := roles.FirstFailed(v.Checks); red != nil {
		return red.String()
	}
	for _, f := range v.Findings {
		if f.Stands() {
			return f.File + ": " + f.Text
		}
	}
	return v.Error
}

// ValidationFile names a phase's validation within the epic's folder.
func ValidationFile(phase string) string { return "validations/" + phase + ".json" }

// WriteValidation stores a validation, with its fixed fields filled in.
func (e Epic) WriteValidation(v Validation) error {
	v.Version, v.TargetType, v.Status, v.Passed = Version, "sprint", "advisory", v.Advisory() == ""
	return writePretty(e, ValidationFile(v.TargetID), v)
}

// Validation returns a phase's validation, or nil if it has none.
func (e Epic) Validation(phase string) (*Validation, error) {
	v := &Validation{}
	return optional(v, readJSON(e.readFile, ValidationFile(phase), v, &v.Version))
}

// writePretty gives Write a line for each field, by which it tells a command from a path.
func writePretty[T any](e Epic, name string, value T) error {
	content, err := Pretty(value)
	if err != nil {
		return err
	}
	return e.Write(name, content)
}

func optional[T any](value *T, err error) (*T, error) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return value, nil
}

// HandedOff lists the tasks that have a handoff.
func (e Epic) HandedOff() []string {
	entries, _ := os.ReadDir(e.Path("handoffs"))
	var tasks []string
	for _, entry := range entries {
		if task, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			tasks = append(tasks, task)
		}
	}
	if e.buffer != nil {
		for name := range e.buffer.files {
			if task := strings.TrimSuffix(path.Base(name), ".json"); name == HandoffFile(task) && !slices.Contains(tasks, task) {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

// HighestHandoff returns the highest n of the tasks T<n> that have a handoff.
func (e Epic) HighestHandoff() int {
	highest := 0
	for _, task := range e.HandedOff() {
		highest = max(highest, roles.TaskNumber(task))
	}
	return highest
}
