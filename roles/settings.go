package roles

// Host names an agent CLI.
type Host string

// The hosts that epicloop drives.
const (
	Claude Host = "claude"
	Codex  Host = "codex"
)

// Role names who speaks in a turn.
type Role string

// The roles.
const (
	Explorer Role = "explorer"
	Planner  Role = "planner"
	Techlead Role = "techlead"
	Engineer Role = "engineer"
	Reviewer Role = "reviewer"
)

// All lists the roles.
func All() []Role { return []Role{Explorer, Planner, Techlead, Engineer, Reviewer} }

// The values of Settings.Stop other than a task's id.
const (
	StopAtMilestone = "milestone"
	StopAtPhase     = "phase"
	StopAtEpic      = "epic"
)

// The values of Settings.OnFailure.
const (
	ContinueOnFailure = "continue"
	StopOnFailure     = "stop"
)

// The values of Settings.KnownFailures.
const (
	WaitOnKnownFailures = "wait"
	AllowKnownFailures  = "allow"
)

// The values of Settings.SecondOpinion.
const (
	OpinionOfAgent  = "agent"
	OpinionOfPerson = "person"
)

// Settings are a tracker's front matter. A zero field means the default.
type Settings struct {
	Verify    []string `json:"verify,omitempty"`
	NoVerify  bool     `json:"no-verify,omitempty"` // written "verify: none"
	Until     []string `json:"until,omitempty"`
	Setup     []string `json:"setup,omitempty"`   // prepares a new worktree
	Reports   []string `json:"reports,omitempty"` // globs of the JUnit XML files that the checks write
	Stop      string   `json:"stop,omitempty"`
	OnFailure string   `json:"on-failure,omitempty"`
	Limits    Limits   `json:"limits,omitzero"`
	TDD       bool     `json:"tdd,omitempty"`
	Coverage  Coverage `json:"coverage,omitzero"`
	Review    bool     `json:"review,omitempty"`
	// KnownFailures says whether tests that failed before the run may still fail at its success.
	KnownFailures string `json:"known-failures,omitempty"`
	// SecondOpinion says who must back a live session's waivers.
	SecondOpinion string `json:"second-opinion,omitempty"`
	// Issue is the URL of the GitHub issue that the epic came from.
	Issue string `json:"issue,omitempty"`
	// Roles chooses each role's agent in a headless run.
	Roles map[Role]Agent `json:"roles,omitempty"`
}

// An Agent is the host and model that play a role in a headless run.
type Agent struct {
	Host     Host   `json:"host,omitempty" yaml:"host"`
	Model    string `json:"model,omitempty" yaml:"model"`
	Fallback string `json:"fallback,omitempty" yaml:"fallback"`
	// Effort is how hard the model reasons: one of Efforts.
	Effort string `json:"effort,omitempty" yaml:"effort"`
	// Escalate is the model for a task's last attempt.
	Escalate string `json:"escalate,omitempty" yaml:"escalate"`
}

// Efforts lists the levels of reasoning that both hosts know, lowest first.
func Efforts() []string { return []string{"low", "medium", "high", "xhigh", "max"} }

// Limits bound a run. The Task limits bound each task by itself.
type Limits struct {
	Attempts     int     `json:"attempts,omitempty" yaml:"attempts"`
	Hours        float64 `json:"hours,omitempty" yaml:"hours"`
	CheckMinutes float64 `json:"check-minutes,omitempty" yaml:"check-minutes"`
	IdleMinutes  float64 `json:"idle-minutes,omitempty" yaml:"idle-minutes"`
	Turns        int     `json:"turns,omitempty" yaml:"turns"`
	Tokens       int64   `json:"tokens,omitempty" yaml:"tokens"`
	USD          float64 `json:"usd,omitempty" yaml:"usd"`
	TaskTurns    int     `json:"task-turns,omitempty" yaml:"task-turns"`
	TaskMinutes  float64 `json:"task-minutes,omitempty" yaml:"task-minutes"`
	TaskUSD      float64 `json:"task-usd,omitempty" yaml:"task-usd"`
}

// Coverage names the file that the checks write, and the percentages it must show.
type Coverage struct {
	File     string  `json:"file,omitempty" yaml:"file"`
	Lines    float64 `json:"lines,omitempty" yaml:"lines"`
	Branches float64 `json:"branches,omitempty" yaml:"branches"`
}
