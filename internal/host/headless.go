package host

// A Turn says what a fresh headless agent may do. Its prompt goes to standard input.
type Turn struct {
	Model string // empty for the host's default
	// Dir and EpicDir must hold no links, since hosts resolve those before they
	// match a permission.
	Dir     string
	EpicDir string
	// BooksOnly lets the agent read anything but edit only EpicDir.
	BooksOnly bool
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
	Usage   Usage
	USD     *float64 // only if the host reported it
	// Denied names the tool calls that lacked permission, as in
	// "Bash(npm install)". To Codex a sandbox's refusal is just a failed
	// command, and is not listed.
	Denied []string
}
