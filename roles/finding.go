package roles

// A Finding is something suspect in a task's diff.
type Finding struct {
	// ID is short, and the same for the same fault in a later scan of the
	// task, so that a waiver survives a rework.
	ID       string `json:"id"`
	Rule     string `json:"rule"`
	Blocking bool   `json:"blocking"` // accept is refused until it is gone or waived
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Text     string `json:"text"`             // one line; never holds a secret's value
	Waived   string `json:"waived,omitempty"` // the techlead's reason
}
