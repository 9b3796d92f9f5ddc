package host

// A Turn says what a headless agent may do. Its prompt goes to standard input.
type Turn struct {
	Model  string // empty for the host's default
	Effort string // one of roles.Efforts, or empty for the host's default
	// Resume is the Session of an earlier Result, whose agent then takes this turn.
	Resume string
	// Dir and EpicDir must hold no links, since hosts resolve those before they
	// match a permission.
	Dir     string
	EpicDir string
	// BooksOnly lets the agent read anything and run tests, but edit only EpicDir.
	BooksOnly bool
	// Probes also lets such an agent run code of its own against the project.
	Probes bool
	// Opinion is for an agent that must judge by its prompt alone. It gets none of
	// the user's hooks and MCP servers, and no tool that reads, writes or runs.
	Opinion bool
	// Profile is that of a Confinement. If it is empty the host is asked.
	Profile string
	// Path, if set, is the PATH of the agent's commands, for a host with a Sandbox: see CutPath.
	Path string
	// Commands are the approved checks, and AllowTools further permission
	// rules, for Claude Code. Codex runs any command, inside its sandbox.
	Commands   []string
	AllowTools []string
	// SkipPermissions lifts every restriction, BooksOnly too.
	SkipPermissions bool
	MaxUSD          float64 // zero for no limit
}

// A Parser follows the standard output of one headless turn.
type Parser interface {
	// Line takes the next line, and says what the agent is doing and whether
	// that was the turn's result.
	Line(line []byte) (activity string, concluded bool)
	// Result has no Outcome if the output held none.
	Result() Result
}

// An Outcome is how a headless turn ended.
type Outcome string

// The outcomes.
const (
	Finished   Outcome = "finished"
	Failed     Outcome = "failed"      // on an API error
	OverBudget Outcome = "over-budget" // MaxUSD
	TimedOut   Outcome = "timed-out"
	Idle       Outcome = "idle"
	Cancelled  Outcome = "cancelled"
	Crashed    Outcome = "crashed"
)

// A Result is what came of a headless turn.
type Result struct {
	Outcome Outcome
	Message string  // the agent's final message, if it Finished
	Detail  string  // otherwise, what went wrong
	Failure Failure // zero unless it Failed
	Model   string  // the one that answered, if the host said
	Session string  // for Turn.Resume; empty if the host began none
	// Usage and USD are this turn's alone, even in a session that was resumed.
	Usage Usage
	USD   *float64 // only if the host reported it
	// Confined is true if the agent was in a sandbox that a check cannot be run in.
	Confined bool
	// Denied names the tool calls that lacked permission, as in
	// "Bash(npm install)". To Codex a sandbox's refusal is just a failed
	// command, and is not listed.
	Denied []string
}
