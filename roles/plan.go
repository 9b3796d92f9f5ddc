package roles

import "slices"

// Status is the word that a tracker gives a task. Any word can be read; one
// that is not listed here waits for a person.
type Status string

// The statuses that the program knows.
const (
	Todo               Status = "todo"
	Doing              Status = "doing"
	NeedReview         Status = "need-review"
	PartiallySatisfied Status = "partially-satisfied"
	ResetRequired      Status = "reset-required"
	Blocked            Status = "blocked"
	OnHold             Status = "on-hold"
	Done               Status = "done"
	Deferred           Status = "deferred"
	Failed             Status = "failed"
	Skipped            Status = "skipped"
)

// Open reports whether an agent may work on a task with this status.
func (s Status) Open() bool {
	return s == Todo || s.Begun() || s == ResetRequired
}

// Begun reports whether work on the task was started and left unfinished.
func (s Status) Begun() bool {
	return s == Doing || s == NeedReview || s == PartiallySatisfied
}

// Closed reports whether nothing more will be done on the task.
func (s Status) Closed() bool {
	return s == Done || s == Deferred || s == Failed || s == Skipped
}

// Waiting reports whether the task waits for a person.
func (s Status) Waiting() bool { return !s.Open() && !s.Closed() }

// Known reports whether the status is one of the listed words.
func (s Status) Known() bool { return !s.Waiting() || s == Blocked || s == OnHold }

// A Plan is what a tracker says: its settings, and its tasks in file order.
type Plan struct {
	Title    string
	Settings Settings
	Phases   []Phase
	Tasks    []Task
}

// A Phase is a run of tasks under one heading.
type Phase struct {
	ID        string // unique in the plan and safe as a file name: "phase-1"
	Title     string // without "Phase 1:"
	Milestone string // the milestone's id, such as "M1"; empty if it has none
	// MilestoneTitle is the milestone's heading without "Milestone M1:".
	MilestoneTitle string
}

// A Task is one top-level checkbox of a tracker.
type Task struct {
	ID        string // unique, and safe in a file name and a git ref
	Title     string
	Kind      string `json:",omitempty"`
	Status    Status
	Phase     string `json:",omitempty"` // a Phase's ID; empty outside any phase
	Milestone string `json:",omitempty"` // a milestone's id; empty outside any milestone
	Line      int    `json:",omitempty"` // in the tracker, from 1
	Ticked    bool   `json:",omitempty"` // the box holds an x, whatever Status says

	Acceptance []string `json:",omitempty"` // one criterion each
	Verify     []string `json:",omitempty"` // one shell command each
	Depends    []string `json:",omitempty"` // ids, spelt as their tasks spell them
	Surface    []string `json:",omitempty"`
	Docs       []string `json:",omitempty"`
	Wave       string   `json:",omitempty"`
	Model      string   `json:",omitempty"`
	Issue      string   `json:",omitempty"`
	Hold       string   `json:",omitempty"`
	TDD        *bool    `json:",omitempty"` // nil leaves it to the epic's setting

	// Details is the rest of the item (steps, prose, other labels) as
	// Markdown, with its common indent removed and LF line ends.
	Details string `json:",omitempty"`
}

// Bare returns a copy of the plan without what the machine never reads. An event
// is recorded whole, and a task's details can be most of a tracker.
func (p Plan) Bare() *Plan {
	p.Tasks = slices.Clone(p.Tasks)
	for i := range p.Tasks {
		t := &p.Tasks[i]
		if t.Line, t.Docs, t.Issue = 0, nil, ""; t.Title != "" {
			t.Details = ""
		}
	}
	return &p
}

// Task returns the task with this id, or nil.
func (p *Plan) Task(id string) *Task {
	for i := range p.Tasks {
		if p.Tasks[i].ID == id {
			return &p.Tasks[i]
		}
	}
	return nil
}

// Phase returns the phase with this id, or the zero Phase.
func (p *Plan) Phase(id string) Phase {
	for _, phase := range p.Phases {
		if phase.ID == id {
			return phase
		}
	}
	return Phase{}
}
