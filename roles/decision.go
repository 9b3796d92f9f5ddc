package roles

// A Decision is what an event has led to, beside the new State: what to write in
// the epic's records, and what to tell the user. The jobs to run are in the State.
type Decision struct {
	// Refusal, if set, says why an act was refused. Nothing has changed.
	Refusal string `json:"refusal,omitempty"`
	// Unmet says why an act that was allowed could not be carried out.
	Unmet string `json:"unmet,omitempty"`

	Spoke      *Speech      `json:"spoke,omitempty"`
	Closed     []Closure    `json:"closed,omitempty"`
	Added      []Task       `json:"added,omitempty"`
	Filed      Filing       `json:"filed,omitzero"`
	Logged     []LogEntry   `json:"logged,omitempty"`
	Guardrails []Guardrail  `json:"guardrails,omitempty"`
	Reviewed   *Round       `json:"reviewed,omitempty"`
	Validated  []Validation `json:"validated,omitempty"`
	Begun      []string     `json:"begun,omitempty"`      // tasks
	PhaseBegun string       `json:"phaseBegun,omitempty"` // a phase's id
	PhaseEnded string       `json:"phaseEnded,omitempty"`
	// Milestone is one whose last task has just closed.
	Milestone string `json:"milestone,omitempty"`
	Opened    bool   `json:"opened,omitempty"` // terms were frozen: show them
	Ended     bool   `json:"ended,omitempty"`

	// Send is true if a turn has just been marked as sent, or the planner of a
	// conversation is to be prompted. Again is true if it was sent before.
	Send    bool     `json:"send,omitempty"`
	Again   bool     `json:"again,omitempty"`
	Notices []string `json:"notices,omitempty"`
}

// A Speech is a turn that was paid for, whether or not it counted.
type Speech struct {
	Role    Role    `json:"role"`
	Turn    int     `json:"turn"`
	Task    string  `json:"task,omitempty"`
	Verdict Verdict `json:"verdict,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// A Closure is the end of an attempt.
type Closure struct {
	Attempt Attempt `json:"attempt"`
	Status  Status  `json:"status"`
	Summary string  `json:"summary"` // the commit's subject, or why there is none
	Work    Work    `json:"work,omitzero"`
}

// A Filing is what a role wants kept in the decision log and the risk register.
type Filing struct {
	Task      string   `json:"task,omitempty"`
	Decisions []string `json:"decisions,omitempty"`
	Risks     []string `json:"risks,omitempty"`
}

// A LogEntry records something other than a task's closure.
type LogEntry struct {
	Heading string `json:"heading"`
	Text    string `json:"text"`
}

// A Guardrail is a sign that the work is not going smoothly.
type Guardrail struct {
	Type  string `json:"type"` // "retry", "finding", "fallback", "stall" or "conflict"
	Task  string `json:"task,omitempty"`
	Value string `json:"value,omitempty"`
}

// WholeEpic stands for a phase in the validation of all done tasks.
const WholeEpic = "epic"

// A Validation is the checks of a phase's done tasks, run on the tree at its end.
type Validation struct {
	Phase  string    `json:"phase"`
	Checks []Receipt `json:"checks"`
}
