package roles

import "fmt"

// A Finding is something suspect in a task's diff.
type Finding struct {
	// ID is short, and the same for the same fault in a later scan of the
	// task, so that a waiver survives a rework.
	ID       string `json:"id"`
	Rule     string `json:"rule"`
	Blocking bool   `json:"blocking"` // accept is refused until it is gone or waived
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Text     string `json:"text"` // one line; never holds a secret's value
	// Task and Evidence are set for a finding that the epic as a whole answers for: the
	// done task that it concerns, if any, and the output that shows it.
	Task     string `json:"doneTask,omitempty"`
	Evidence string `json:"evidence,omitempty"`

	Waived  string  `json:"waived,omitempty"` // the techlead's reason
	Backing Backing `json:"backing,omitempty"`
	Refusal string  `json:"refusal,omitempty"` // a second opinion's reason for not waiving it
}

// Stands reports whether the finding is in the way of an accept.
func (f Finding) Stands() bool { return f.Blocking && f.Waived == "" }

// String gives the finding with its place.
func (f Finding) String() string {
	switch {
	case f.File == "":
		return f.Text
	case f.Line == 0:
		return f.File + ": " + f.Text
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Text)
}
