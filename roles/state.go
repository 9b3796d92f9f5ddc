package roles

import (
	"fmt"
	"slices"
	"time"
)

// Mode is what a driver was asked to do with an epic.
type Mode string

// The modes.
const (
	PlanningMode       Mode = "planning"
	ImplementationMode Mode = "implementation"
	ReviewMode         Mode = "review"
)

// Modes lists the modes.
func Modes() []Mode { return []Mode{PlanningMode, ImplementationMode, ReviewMode} }

// RunStatus is the word that status shows as an epic's state.
type RunStatus string

// The statuses of a run. All but Idle and Running are endings.
const (
	Idle    RunStatus = "idle"
	Running RunStatus = "running"
	Success RunStatus = "success"
	Failure RunStatus = "failed"
	Paused  RunStatus = "paused"
	Waiting RunStatus = "waiting"
	Partial RunStatus = "partial"
)

// Stage is the part of a run that is under way.
type Stage string

// The stages, in order. Only a run from a spec has the first three.
const (
	Exploring    Stage = "explore"
	Planning     Stage = "plan"
	Validating   Stage = "validate-plan"
	Baseline     Stage = "baseline"
	Implementing Stage = "build"
	Reviewing    Stage = "review"
)

// State is all that the machine remembers between events. The zero State is
// an epic that was never started.
type State struct {
	// Open is true from a run's start until its success or a person's unbind.
	Open   bool      `json:"open,omitempty"`
	Mode   Mode      `json:"mode,omitempty"`
	Stage  Stage     `json:"stage,omitempty"`
	Status RunStatus `json:"standing,omitempty"`
	Ending Ending    `json:"ending,omitzero"`
	// Stopping is how the run is to end once the work in progress allows.
	Stopping *Stopping `json:"stopping,omitempty"`
	Driver   Driver    `json:"driver,omitzero"`
	// Confined is true if any event of the run was.
	Confined bool `json:"confined,omitempty"`

	Terms Terms `json:"terms,omitzero"`
	// Tasks is the ledger. During a run it is the truth, and the tracker's
	// statuses are written from it.
	Tasks     []Entry  `json:"tasks,omitempty"`
	HighestID int      `json:"highestId,omitempty"` // the highest n of any T<n> ever seen
	Drift     []string `json:"drift,omitempty"`     // edits to frozen terms that await approve

	// Attempts, Turns and Jobs are the work in progress, each oldest first.
	Attempts []*Attempt `json:"attempts,omitempty"`
	Turns    []*Turn    `json:"turns,omitempty"`
	Jobs     []Job      `json:"jobs,omitempty"`
	LastTurn int        `json:"turn,omitempty"`
	LastID   int        `json:"lastId,omitempty"` // of any attempt or job

	Mail  Mail  `json:"mail,omitzero"`
	Gate  Gate  `json:"gate,omitzero"`
	Spent Spent `json:"spent,omitzero"`
	Tally Tally `json:"tally,omitzero"`

	Review Review `json:"review,omitzero"`
	Spec   Spec   `json:"spec,omitzero"`
}

// Driver is what the machine knows of whatever sends its prompts.
type Driver struct {
	Headless bool `json:"headless,omitempty"`
	Slots    int  `json:"slots,omitempty"` // how many engineers may work at once; 0 means 1
	// Typed is true if the user has typed into the session since its last reply.
	Typed bool `json:"typed,omitempty"`
	// Heard is a digest of that reply, which tells a repeated Stop from a new one.
	Heard  string `json:"heard,omitempty"`
	Outage Outage `json:"outage,omitzero"`
	// Conversation is set while the session plans with the user.
	Conversation *Conversation `json:"conversation,omitempty"`
}

// Mail is what passes between the techlead's turns and the rest of the run.
type Mail struct {
	Notes []string `json:"notes,omitempty"` // from the user, for the techlead's next turn
	// PhaseEnded is a phase of the plan that has ended since the techlead last spoke.
	PhaseEnded string `json:"phaseEnded,omitempty"`
	// Hints are for the next task to start.
	Hints []string `json:"hints,omitempty"`
	// Choices are the techlead's word on tasks that have yet to start.
	Choices []Choice `json:"choices,omitempty"`
}

// Spent is what the run has used of its limits.
type Spent struct {
	Used    Usage `json:"used,omitzero"`
	Granted Usage `json:"granted,omitzero"` // Used when the allowance was last renewed
	// Until is the time up to which Used.Seconds counts.
	Until time.Time `json:"until,omitzero"`
}

// Usage is what turns have cost. USD counts only what a host reported.
type Usage struct {
	Turns   int     `json:"turns,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	Tokens  int64   `json:"tokens,omitempty"`
	USD     float64 `json:"usd,omitempty"`
	// Unpriced counts the turns that USD leaves out.
	Unpriced int `json:"unpriced,omitempty"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Turns + v.Turns, u.Seconds + v.Seconds, u.Tokens + v.Tokens, u.USD + v.USD, u.Unpriced + v.Unpriced}
}

// Minus returns what u has used beyond v.
func (u Usage) Minus(v Usage) Usage {
	return Usage{u.Turns - v.Turns, u.Seconds - v.Seconds, u.Tokens - v.Tokens, u.USD - v.USD, u.Unpriced - v.Unpriced}
}

// Tally feeds the circuit breakers.
type Tally struct {
	Attempted int `json:"attempted,omitempty"`
	Failed    int `json:"failed,omitempty"`
	Streak    int `json:"streak,omitempty"`
}

// Live reports whether a driver should be giving turns to an agent.
func (s *State) Live() bool { return s.Status == Running && s.Mode != PlanningMode }

// Validate says what makes no sense in a state. No such state is ever stored.
func (s *State) Validate() error {
	inMain := 0
	for _, a := range s.Attempts {
		switch {
		case s.entry(a.Task) == nil || s.Attempt(a.Task) != a:
			return fmt.Errorf("the attempt at %s is not the only one at a task of the ledger", a.Task)
		case a.Phase == Landing && a.Accepted == nil || a.Phase == Shelving && a.GivenUp == nil:
			return fmt.Errorf("%s is %s with no verdict", a.Task, a.Phase)
		case a.Workspace == Main:
			inMain++
		}
	}
	for _, t := range s.Turns {
		if (t.Task != "" || t.Role == Engineer) && s.Attempt(t.Task) == nil {
			return fmt.Errorf("turn %d is about no task in hand", t.Number)
		}
	}
	for _, job := range s.Jobs {
		if job.Task != "" && s.Attempt(job.Task) == nil {
			return fmt.Errorf("the %s job is about %s, which is not in hand", job.Kind, job.Task)
		}
	}
	if inMain > 1 || !s.Open && len(s.Attempts)+len(s.Turns)+len(s.Jobs) > 0 {
		return fmt.Errorf("%d tasks are in the person's work tree, and the run is %s", inMain, s.Status)
	}
	return nil
}

// clone copies what the machine changes in place. Other slices are only ever
// replaced, never written to.
func (s State) clone() State {
	s.Tasks, s.Attempts, s.Turns = slices.Clone(s.Tasks), cloneEach(s.Attempts), cloneEach(s.Turns)
	if c := s.Driver.Conversation; c != nil {
		s.Driver.Conversation = new(*c)
	}
	return s
}
