package roles

import "time"

// An Event is everything that one decision may depend on, beside the State. At
// most one of its payloads is set. With none, it only asks what is due.
type Event struct {
	At      time.Time `json:"at"`
	Tracker Tracker   `json:"tracker,omitzero"`
	// Driven is true if the driver feeds the event, and so can carry out what it
	// leads to. After any other event, no turn is sent until the driver's next.
	Driven bool `json:"driven,omitempty"`
	// Unasked is true where a command needs no approval: inside a sandbox, or
	// in a session that runs everything unasked.
	Unasked bool `json:"unasked,omitempty"`
	// Confined is true if the agent is in a sandbox that no check can be run in.
	Confined bool `json:"confined,omitempty"`
	// NoSandbox is true if checks must run in a sandbox whose program was not found.
	NoSandbox bool `json:"noSandbox,omitempty"`
	// Head is the latest commit that was seen on the run's branch.
	Head string `json:"head,omitempty"`
	// NoPrompt, if set, is why the host can take no further prompt.
	NoPrompt string `json:"noPrompt,omitempty"`

	Start    *Start    `json:"start,omitempty"`
	Reply    *Reply    `json:"reply,omitempty"`
	Lost     *Lost     `json:"lost,omitempty"`
	APIError *APIError `json:"apiError,omitempty"`
	Typed    *Typed    `json:"typed,omitempty"`
	Halt     *Halt     `json:"halt,omitempty"`
	Act      *Act      `json:"act,omitempty"`
	Result   *JobDone  `json:"result,omitempty"`
}

// Name says in a word what happened.
func (e *Event) Name() string {
	switch {
	case e.Start != nil:
		return "start"
	case e.Reply != nil:
		return "stop"
	case e.Lost != nil:
		return "lost"
	case e.APIError != nil:
		return "api-error"
	case e.Typed != nil:
		return "typed"
	case e.Halt != nil:
		return "halt"
	case e.Act != nil:
		return string(e.Act.Kind)
	case e.Result != nil:
		return "result"
	}
	return "proceed"
}

// Tracker is what was read of the tracker as the event happened.
type Tracker struct {
	// Plan is nil if the machine has seen the tracker as it is.
	Plan *Plan `json:"plan,omitempty"`
	// HighestID is the highest n of a T<n> that has a handoff, so that the id of a
	// task that has left the tracker is not given again.
	HighestID int `json:"highestId,omitempty"`
	// Broken holds the tracker's faults, if it does not parse.
	Broken string `json:"broken,omitempty"`
	// Lost is set if a run was open when the state was lost.
	Lost *LostRun `json:"lost,omitempty"`
}

// A LostRun is what is known of a run without its state.
type LostRun struct {
	// Settled are the tasks that it had as done or set aside, or that it committed.
	Settled []string `json:"settled,omitempty"`
}

// Start says that a session was bound, or that a headless run began.
type Start struct {
	Options  Options `json:"options,omitzero"`
	Headless bool    `json:"headless,omitempty"`
	Slots    int     `json:"slots,omitempty"`
}

// Options are the flags of bind, run and approve.
type Options struct {
	Mode        Mode     `json:"mode,omitempty"`
	Verify      []string `json:"verify,omitempty"` // replaces the epic's check
	Usual       string   `json:"usual,omitempty"`  // the project's usual test command
	AllowRed    bool     `json:"allowRed,omitempty"`
	Unsandboxed bool     `json:"unsandboxed,omitempty"`
	// Prompted is true if bind itself tells the agent what to do next.
	Prompted bool `json:"prompted,omitempty"`

	FromSpec bool `json:"fromSpec,omitempty"` // explore and plan first
	Feature  bool `json:"feature,omitempty"`  // tests first, review, and a feature document
	NoTDD    bool `json:"noTdd,omitempty"`
	// Skip names reviewers to leave out; "plan" is the one that validates a plan.
	Skip []string `json:"skip,omitempty"`
}

// Played is what all the ends of a turn have in common.
type Played struct {
	// Turn is the turn's number, or 0 if the agent had no prompt of the run's.
	Turn   int     `json:"turn,omitempty"`
	Tokens int64   `json:"tokens,omitempty"`
	USD    float64 `json:"usd,omitempty"`
	// Fallback is the model that stood in for the usual one.
	Fallback string `json:"fallback,omitempty"`
}

// A Reply is an agent's last message of a turn.
type Reply struct {
	Played
	Text string `json:"text,omitempty"`
	// Files is the turn's workspace as the agent left it.
	Files Files `json:"files,omitzero"`
	// Reassigned is set if the techlead's block had leave or take.
	Reassigned *Reassigned `json:"reassigned,omitempty"`
	// Survey is set for the explorer's reply.
	Survey *Survey `json:"survey,omitempty"`
	// Denied lists the calls that the host did not let the agent make.
	Denied []string `json:"deniedCalls,omitempty"`
	// Session is a headless agent's.
	Session Session `json:"session,omitzero"`
}

// Reassigned is what came of the techlead's leave and take lists.
type Reassigned struct {
	Left  []string `json:"left,omitempty"`
	Taken []string `json:"taken,omitempty"`
	// Refused are the items that name nothing which can be moved.
	Refused []string `json:"refused,omitempty"`
	Files   Files    `json:"files"` // the workspace afterwards
	// Shown is true if the task's files have changed since the techlead was shown them,
	// but only those that it has now left to the person. Its accept then still counts.
	Shown bool `json:"shown,omitempty"`
}

// Lost is a turn that ended with no reply.
type Lost struct {
	Played
	// Stall says how the agent hung or died. It is empty if the agent has only used
	// up its share of the budget, or if the turn's end could not be taken in.
	Stall string `json:"stall,omitempty"`
	// Cancelled is true if the driver ended the turn, which then does not count.
	Cancelled bool `json:"cancelled,omitempty"`
}

// Typed says that the user has typed into the session.
type Typed struct{}

// A Halt is something outside the machine that stops the run now.
type Halt struct {
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason"`
	// Remedy is what the person must do before the run can go on, if anything.
	Remedy string `json:"remedy,omitempty"`
}

// ActKind is what a person can ask for.
type ActKind string

// The acts.
const (
	PauseAct   ActKind = "pause"
	ResumeAct  ActKind = "resume"
	NoteAct    ActKind = "note"
	AnswerAct  ActKind = "answer"
	RetryAct   ActKind = "retry"
	ReopenAct  ActKind = "reopen"
	SkipAct    ActKind = "skip"
	ApproveAct ActKind = "approve"
	UnbindAct  ActKind = "unbind"
)

// An Act is a command that steers the run.
type Act struct {
	Kind    ActKind `json:"kind"`
	Task    string  `json:"task,omitempty"`
	Text    string  `json:"text,omitempty"` // a note, an answer or feedback
	Now     bool    `json:"now,omitempty"`  // pause when the turn ends
	Options Options `json:"options,omitzero"`
	// Agent is true if the act came from an agent's shell, not from a person.
	Agent bool `json:"agent,omitempty"`
	// AgentIdle is true if it was typed into a session that was at rest, and
	// JobsIdle if no process is running jobs.
	AgentIdle bool `json:"agentIdle,omitempty"`
	JobsIdle  bool `json:"jobsIdle,omitempty"`
}
