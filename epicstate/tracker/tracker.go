// Package tracker reads, edits and writes tracker.md, the plan of an epic.
// Edits change only the bytes that they are about. Nothing here touches a disk.
package tracker

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

// A Tracker is a parsed tracker.md. An edit that fails changes nothing.
type Tracker struct {
	// Plan is current after every edit. Treat it as read-only, and do not hold
	// pointers into it across an edit.
	Plan roles.Plan
	// Warnings are those of the text as it was last parsed.
	Warnings []Problem

	name     string
	original string           // as given to Parse
	src      string           // as last parsed; every offset is into it
	parts    []*markdown.Edit // what may change without a new parse, in file order
	edited   bool             // some part has changed
	tasks    []place          // one for each of Plan.Tasks
	index    map[string]int   // into tasks, by IDKey
	sections []*section
	written  []check        // as last parsed
	highest  int            // of the T<n> ids written or used up
	nextID   *markdown.Edit // the id after "Next task id:"
}

// A place is where a task is written.
type place struct {
	markdown.Edit
	box     int // from Start
	stamped bool
	phase   *phase
}

// Parse reads a tracker; name is used in messages. The error is Problems.
func Parse(name string, src []byte) (*Tracker, error) {
	text := string(src[:min(len(src), MaxBytes+1)])
	t, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	t.original = text
	return t, nil
}

func parse(name, src string) (*Tracker, error) {
	p := &reader{Tracker: &Tracker{name: name, src: src}, report: report{file: name}}
	p.read()
	if len(p.errors) > 0 {
		return nil, p.errors.sorted()
	}
	p.Warnings, p.written = p.warnings.sorted(), p.checks
	return p.Tracker, nil
}

// Bytes returns the tracker with its edits.
func (t *Tracker) Bytes() []byte { return []byte(t.text()) }

// Changed reports whether Bytes differs from what Parse was given.
func (t *Tracker) Changed() bool {
	if t.src != t.original {
		return t.text() != t.original
	}
	return t.edited && slices.ContainsFunc(t.parts, func(part *markdown.Edit) bool { return part.Text != t.src[part.Start:part.End] })
}

func (t *Tracker) text() string {
	if !t.edited {
		return t.src
	}
	edits := make([]markdown.Edit, len(t.parts))
	for i, part := range t.parts {
		edits[i] = *part
	}
	return markdown.Apply(t.src, edits...)
}

// Resolve returns the id of the task that a person means by typed, such as
// T12 for "t12" or "T-12".
func (t *Tracker) Resolve(typed string) (id string, ok bool) {
	i, ok := t.index[IDKey(strings.TrimSpace(typed))]
	if !ok {
		return "", false
	}
	return t.Plan.Tasks[i].ID, true
}

func (t *Tracker) find(id string) (int, error) {
	i, ok := t.index[IDKey(id)]
	if !ok {
		return 0, fmt.Errorf("%s: there is no task %s\nhint: %s", t.name, clip(id), t.idHint(id))
	}
	return i, nil
}

// settled returns the tracker as a new parse would, so that its offsets hold.
func (t *Tracker) settled() (*Tracker, error) {
	if !t.edited {
		return t, nil
	}
	return parse(t.name, t.text())
}

// with returns a settled tracker parsed again after the edits.
func (t *Tracker) with(edits ...markdown.Edit) (*Tracker, error) {
	if len(edits) == 0 {
		return t, nil
	}
	return parse(t.name, markdown.Apply(t.src, edits...))
}

func (t *Tracker) become(next *Tracker) {
	next.original = t.original
	*t = *next
}
