package roles

import "slices"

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

// Standing is the word that status shows as an epic's state.
type Standing string

// The standings. All but Idle and Running are endings.
const (
	Idle    Standing = "idle"
	Running Standing = "running"
	Success Standing = "success"
	Failure Standing = "failed"
	Paused  Standing = "paused"
	Waiting Standing = "waiting"
	Partial Standing = "partial"
)

// Stage is the part of a run that is under way.
type Stage string

// The stages, in order. Only a run from a spec has the first three.
const (
	Exploring  Stage = "explore"
	Planning   Stage = "plan"
	Validating Stage = "validate-plan"
	Baseline   Stage = "baseline"
	Building   Stage = "build"
	Reviewing  Stage = "review"
)

// State is all that the machine remembers between events. The zero State is
// an epic that was never started.
type State struct {
	// Open is true from a run's start until its success or a person's unbind.
	Open     bool     `json:"open,omitempty"`
	Mode     Mode     `json:"mode,omitempty"`
	Stage    Stage    `json:"stage,omitempty"`
	Standing Standing `json:"standing,omitempty"`
	Ending   Ending   `json:"ending,omitzero"`

	Role      Role   `json:"role,omitempty"` // whose turn is pending
	Turn      int    `json:"turn,omitempty"`
	TurnTree  string `json:"turnTree,omitempty"`  // the work tree when the turn began
	Sent      bool   `json:"sent,omitempty"`      // the agent has the turn's prompt
	Typed     bool   `json:"typed,omitempty"`     // the user has typed since
	Objection string `json:"objection,omitempty"` // why the turn is asked again
	Misses    int    `json:"misses,omitempty"`    // Stops in a row that did not end the turn
	Heard     string `json:"heard,omitempty"`     // a digest of the last message consumed

	Terms Terms `json:"terms,omitzero"`
	// Tasks is the ledger. During a run it is the truth, and the tracker's
	// statuses are written from it.
	Tasks     []Entry  `json:"tasks,omitempty"`
	HighestID int      `json:"highestId,omitempty"` // the highest n of any T<n> ever seen
	Drift     []string `json:"drift,omitempty"`     // edits to frozen terms that await approve
	Work      *Work    `json:"work,omitempty"`      // the task in hand
	// Accepted is the latest task to be accepted.
	Accepted Accepted `json:"accepted,omitzero"`
	Choice   *Choice  `json:"choice,omitempty"` // the next task, kept while work is taken back

	Used    Usage `json:"used,omitzero"`
	Granted Usage `json:"granted,omitzero"` // Used when the allowance was last renewed
	Stalls  int   `json:"stalls,omitempty"`
	Tally   Tally `json:"tally,omitzero"`

	// RedVerify holds the epic's checks that have been red since the baseline.
	RedVerify []string `json:"redVerify,omitempty"`
	// Checks are the latest results of the baseline, boundary or final checks.
	Checks      []Receipt `json:"checks,omitempty"`
	FinalRounds int       `json:"finalRounds,omitempty"`

	Pause      Pause    `json:"pause,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	NotesShown int      `json:"notesShown,omitempty"` // how many of Notes the pending prompt holds
	Refresh    string   `json:"refresh,omitempty"`    // a phase that ended since the techlead last spoke

	Review Review `json:"review,omitzero"`
	Spec   Spec   `json:"spec,omitzero"`
}

// Pause is a person's request to pause.
type Pause string

// When a requested pause takes effect.
const (
	AfterTask Pause = "after-task"
	AtOnce    Pause = "now"
)

// Work is what is known of the task in hand.
type Work struct {
	Task     string `json:"task"`
	Brief    string `json:"brief,omitempty"`
	Report   string `json:"report,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	Used     Usage  `json:"used,omitzero"`
	Granted  Usage  `json:"granted,omitzero"`

	Tree       string    `json:"tree,omitempty"`  // the work tree that Checks and Findings describe
	Empty      bool      `json:"empty,omitempty"` // Tree holds no change of the task's
	Checks     []Receipt `json:"checks,omitempty"`
	Findings   []Finding `json:"findings,omitempty"`
	TestsAdded int       `json:"testsAdded,omitempty"`
	Waivers    []Waiver  `json:"waivers,omitempty"`
	Hints      []string  `json:"hints,omitempty"`
	Decided    []string  `json:"decided,omitempty"`

	TestsFirst bool      `json:"testsFirst,omitempty"` // the red step is still owed
	Red        []Receipt `json:"red,omitempty"`        // the checks as they failed in the red step
	RedTree    string    `json:"redTree,omitempty"`

	// Greened are the checks, red since the baseline, that this work made pass.
	Greened []string `json:"greened,omitempty"`

	Restored   bool        `json:"restored,omitempty"` // it began from saved work
	Skip       bool        `json:"skip,omitempty"`     // a person set it aside in mid-turn
	Guardrails []Guardrail `json:"guardrails,omitempty"`
}

// Accepted is what is needed to take a task in hand again after its commit.
type Accepted struct {
	Task     string `json:"task"`
	Attempts int    `json:"attempts"`
}

// A Choice is the techlead's pick of the next task.
type Choice struct {
	Task  string `json:"task"`
	Brief string `json:"brief"`
	// Question, if set, holds the task for a person instead of starting it.
	Question string `json:"question,omitempty"`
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

// oneTurn counts the turn that an event with this usage ends.
func (u Usage) oneTurn() Usage {
	if u.USD == 0 {
		return Usage{Turns: 1, Unpriced: 1}
	}
	return Usage{Turns: 1}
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
func (s *State) Live() bool { return s.Standing == Running && s.Mode != PlanningMode }

// Speaker names whoever is at work: the role that has its prompt, or else "agent".
func (s *State) Speaker() string {
	if !s.Sent {
		return "agent"
	}
	return string(s.Role)
}

// clone copies what the machine changes in place. Other slices are only ever
// replaced, never written to.
func (s State) clone() State {
	s.Tasks = slices.Clone(s.Tasks)
	if s.Work != nil {
		work := *s.Work
		work.Guardrails = slices.Clip(work.Guardrails)
		s.Work = &work
	}
	return s
}

// plus appends to a slice that an earlier State may share.
func plus[T any](list []T, more ...T) []T { return append(slices.Clip(list), more...) }

// union adds to list the items that it lacks.
func union(list, more []string) []string {
	list = slices.Clip(list)
	if len(more) == 0 {
		return list
	}
	have := setOf(list)
	for _, item := range more {
		if !have[item] {
			have[item] = true
			list = append(list, item)
		}
	}
	return list
}

// without returns the items of list that are not in other.
func without(list, other []string) []string {
	if slices.Equal(list, other) {
		return nil
	}
	var rest []string
	drop := setOf(other)
	for _, item := range list {
		if !drop[item] {
			rest = append(rest, item)
		}
	}
	return rest
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, item := range list {
		set[item] = true
	}
	return set
}
