package roles

// Kind says what happened.
type Kind string

// What drivers and the step tell the machine.
const (
	Start   Kind = "start"   // a session was bound, or a headless run began
	Stop    Kind = "stop"    // the agent ended its turn
	Proceed Kind = "proceed" // go on from where the run stands
	Typed   Kind = "typed"   // the user typed into the session
	Halt    Kind = "halt"    // something outside the machine stops the run now
	Stalled Kind = "stalled" // the agent hung or died, and its turn must be repeated
	Retried Kind = "retried" // the host could not serve the turn, which costs no attempt
	Refused Kind = "refused" // a commit hook refused the task's commit
	Claimed Kind = "claimed" // tasks of a wave went to engineers in worktrees
	Drafted Kind = "drafted" // one of those engineers ended its turn
	Applied Kind = "applied" // saved work was applied to the work tree, or conflicted
	Moved   Kind = "moved"   // a commit hook changed the work of the task just accepted
)

// What a person can ask for.
const (
	PauseAct   Kind = "pause"
	ResumeAct  Kind = "resume"
	NoteAct    Kind = "note"
	AnswerAct  Kind = "answer"
	RetryAct   Kind = "retry"
	SkipAct    Kind = "skip"
	ApproveAct Kind = "approve"
	UnbindAct  Kind = "unbind"
)

// An Event is everything that one decision may depend on, beside the State.
type Event struct {
	Kind Kind `json:"kind"`

	// Plan is the tracker, if it differs from what the machine last saw.
	Plan *Plan `json:"plan,omitempty"`
	// HighestID is the highest n of a T<n> that has a handoff, so that the id of a
	// task that has left the tracker is not given again.
	HighestID int `json:"highestId,omitempty"`
	// Broken holds the tracker's faults, if it does not parse.
	Broken string `json:"broken,omitempty"`
	// Tree names the work tree's content, the epic's books apart.
	Tree string `json:"tree,omitempty"`
	// Strayed is true if code changed while no task was in hand.
	Strayed bool `json:"strayed,omitempty"`
	// Unasked is true where a command needs no approval: inside a sandbox, or
	// in a session that runs everything unasked.
	Unasked bool  `json:"unasked,omitempty"`
	Used    Usage `json:"used,omitzero"` // spent since the last event
	// Seconds is how long a draft's own engineer took, beside the others.
	Seconds float64 `json:"seconds,omitempty"`

	Text   string   `json:"text,omitempty"`   // the agent's message, a note, an answer or a reason
	Output string   `json:"output,omitempty"` // of the commit hook that refused
	Task   string   `json:"task,omitempty"`
	Tasks  []string `json:"tasks,omitempty"`
	// Agent is true if the act came from an agent's shell, not from a person.
	Agent bool `json:"agent,omitempty"`
	Now   bool `json:"now,omitempty"` // pause at the next Stop
	// Unsent is true if the prompt last decided on has not left yet. On a
	// draft, it means that no engineer was started.
	Unsent bool `json:"unsent,omitempty"`
	// Failed marks a draft whose engineer died, or saved work that conflicts.
	Failed bool `json:"failed,omitempty"`
	// Ending is why a Halt stops the run. On any other event it is a reason
	// not to send another prompt.
	Ending    Ending     `json:"ending,omitzero"`
	Guardrail *Guardrail `json:"guardrail,omitempty"`
	Options   Options    `json:"options,omitzero"`

	Facts Facts `json:"facts,omitzero"`
}

// Options are the flags of bind, run and approve.
type Options struct {
	Mode        Mode     `json:"mode,omitempty"`
	Verify      []string `json:"verify,omitempty"` // replaces the epic's check
	Usual       string   `json:"usual,omitempty"`  // the project's usual test command
	AllowRed    bool     `json:"allowRed,omitempty"`
	Unsandboxed bool     `json:"unsandboxed,omitempty"`
	// Prompted is true if the planner's prompt is delivered by bind itself.
	Prompted bool `json:"prompted,omitempty"`

	FromSpec bool `json:"fromSpec,omitempty"` // explore and plan first
	Feature  bool `json:"feature,omitempty"`  // tests first, review, and a feature document
	NoTDD    bool `json:"noTdd,omitempty"`
	// Skip names reviewers to leave out; "plan" is the one that validates a plan.
	Skip []string `json:"skip,omitempty"`
}

// Facts are the answers to a Need.
type Facts struct {
	Checks []Receipt `json:"checks,omitempty"`
	Scan   *Scan     `json:"scan,omitempty"`
	Survey *Survey   `json:"survey,omitempty"`
	Panel  *Panel    `json:"panel,omitempty"`
}

// A Scan is what the diff of the task in hand shows.
type Scan struct {
	Findings     []Finding `json:"findings,omitempty"`
	TestsAdded   int       `json:"testsAdded,omitempty"`
	ChangesTests bool      `json:"changesTests,omitempty"`
	Empty        bool      `json:"empty,omitempty"`
}

// A Need asks for facts that cost time to gather.
type Need struct {
	Checks []Check
	Scan   bool     // after the checks
	Survey bool     // which of Files exist
	Files  []string // as the explorer named them
	Panel  bool     // who reviews the finished work
}

// A Decision is the work that follows from an event. Apply it in the order of
// the fields, save the State, and only then send the prompt.
type Decision struct {
	// Need, if set, is all that counts: gather it into the event's Facts and
	// call Next again with the same State.
	Need *Need `json:"-"`
	// Refusal, if set, says why an act was refused. Nothing has changed.
	Refusal string `json:"refusal,omitempty"`

	Spoke      *Speech     `json:"spoke,omitempty"`
	TakeBack   bool        `json:"takeBack,omitempty"` // save and undo changes made outside a task
	Closed     *Closure    `json:"closed,omitempty"`
	Added      []Task      `json:"added,omitempty"`
	Filed      Filing      `json:"filed,omitzero"`
	Logged     []LogEntry  `json:"logged,omitempty"`
	Guardrails []Guardrail `json:"guardrails,omitempty"`
	Reviewed   *Round      `json:"reviewed,omitempty"`
	Begun      []string    `json:"begun,omitempty"`      // tasks
	PhaseBegun string      `json:"phaseBegun,omitempty"` // a phase's id
	PhaseEnded string      `json:"phaseEnded,omitempty"`
	// Milestone is one whose last task has just closed.
	Milestone string `json:"milestone,omitempty"`
	Opened    bool   `json:"opened,omitempty"` // terms were frozen: show them
	Ended     bool   `json:"ended,omitempty"`

	// Then is the event to feed next, with a fresh look at the work tree:
	// Proceed, or Applied once the saved work of the task in hand is applied.
	Then    Kind     `json:"then,omitempty"`
	Send    bool     `json:"send,omitempty"`  // send the pending turn's prompt
	Again   bool     `json:"again,omitempty"` // it was sent before
	Notices []string `json:"notices,omitempty"`
}

// A Speech is a turn that was paid for, whether or not it counted.
type Speech struct {
	Role    Role    `json:"role"`
	Turn    int     `json:"turn"`
	Task    string  `json:"task,omitempty"`
	Verdict Verdict `json:"verdict,omitempty"`
}

// A Closure is the end of the work on a task. Unless Status is Done, the work
// is saved under a ref and taken back.
type Closure struct {
	Work    Work   `json:"work"`
	Status  Status `json:"status"`
	Summary string `json:"summary"` // the commit's subject, or why there is none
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
