package templates

// A Prompt is what a template can use. Fields that a role has no use for are
// empty, and long texts have been trimmed to fit.
type Prompt struct {
	Title  string
	Slug   string
	Folder string // the epic's, from the repository's root
	Turn   int
	NextID string // the first task id that was never used

	// These are what was planned, as far as it bears on the turn. A live session gets
	// each once, and a fresh agent every time.
	Goal, Constraints, NonScope, Decisions, Risks string

	Notes      []string // from the user
	Unattended bool     // the run is from a spec or a plan, and asks no questions
	Objection  string   // why the turn is asked again
	Drift      []string // edits to frozen terms

	Task      *Task // in hand, or under review
	Brief     string
	BriefFile string // in place of a Brief that is too long
	Report    string
	Diff      string
	Checks    []Check
	Findings  []string
	Evidence  string // behind the findings
	Proof     string // what the experiments showed
	Terms     string // what the tasks ask for, for a second opinion
	// Mending is true if the turn is for the checks and findings of the epic as a
	// whole, and AllClosed if no task is left.
	Mending, AllClosed bool
	Obstacle           string   // why an accept would be refused
	Waivable           bool     // a blocking finding is open
	Subjects           []string // of the repository's latest commits

	// These list paths. Unnamed are the task's, though nothing names them, and Mixed
	// hold the user's uncommitted work too. Takeable and Others have changed since
	// the task began and are the user's; only the first can be taken.
	Unnamed, Mixed, Takeable, Others string
	// Unsettled lists the task's files that changed while the checks ran.
	Unsettled string
	// Caution tells a live session, once, how to avoid its host's permission dialogs.
	Caution string
	// Flaky names the tests that have both failed and passed on the same code.
	Flaky string
	// After names the tasks, still being built, that the first of Ready waits for.
	After string

	Ready     []Task // the preferred one first
	MoreReady int
	// Drafted is always false, since every engineer gets a brief. A project's own
	// template may still ask for it.
	Drafted bool

	Phase    string // the title of one that has just ended
	Remains  string // the tasks that are not closed by then
	Handoffs string
	Docs     []Doc
	Guides   string

	Spec     string
	Files    string // the explorer's
	Hints    string // the explorer's, until a task is done
	SpecFile string // in place of Spec, once there is a plan
	Reviewer string
	Focus    string // the reviewer's own template, filled in
	Remarks  string // of the round's earlier reviewers
	Range    string
}

// A Task is a task as a prompt shows it.
type Task struct {
	ID, Title, Details string
	Acceptance, Checks []string
	Hints              []string
	Answer             string // the user's, to the task's question
	Attempt, Attempts  int

	LastAttempt bool // a rework would fail the task
	Amended     bool // the user has replaced its terms since it began

	TestsFirst bool // this turn is for tests only
	AfterRed   bool // the tests were seen to fail
	Restored   bool // earlier work is in the files
}

// A Check is a check's result on one line, with its output if it failed.
type Check struct{ Result, Output string }

// A Doc is a file that a task's Docs label names.
type Doc struct{ Path, Text string }
