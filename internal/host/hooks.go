package host

import (
	"os"
	"time"

	"epicloop/roles"
)

// Settings says where a host keeps its hooks. The files lie in its settings folder.
type Settings struct {
	FolderVariable string // moves the user's folder
	UserFile       string
	ProjectFile    string // the one that epicloop writes in a project
	SharedFile     string // a weaker one that the host reads in a project too, if there is one
	// MergesTwins is true if identical hooks in several files run once.
	MergesTwins bool
	// TakesArguments is true if a handler may have "args", and then runs with no
	// shell. Otherwise it may have a "commandWindows", for PowerShell.
	TakesArguments bool
	Plugin         Plugin
	// AfterInstall is what the user must still do before the hooks are of use.
	AfterInstall string
	// Diagnose looks for what would keep installed hooks from running.
	Diagnose func(Installed) []Diagnosis
}

// Installed describes a project that has epicloop's hooks.
type Installed struct {
	Dir   string   // the working directory
	Roots []string // of the work tree and of the main checkout
	Files []SettingsFile
	// Events are those that must have a hook, and Owns recognises its command.
	Events []Event
	Owns   func(command string) bool
	// Reinstall tells the user how to write the hooks again.
	Reinstall string
}

// A SettingsFile is a valid file of a host's settings. In a list, the weakest is first.
type SettingsFile struct {
	Name string // for messages
	JSON []byte
}

// A Diagnosis is one thing that Diagnose looked at. All is well if it has no Fix.
type Diagnosis struct {
	Subject string
	Text    string
	Fix     string
	Fatal   bool // the loop cannot work
}

// Hooks says what a host tells its hooks, and how it wants to be answered.
type Hooks struct {
	Events []Event
	// SeeSession is true if a hook can trust Variables.Session.
	SeeSession bool
	// OwnPrompts are the beginnings of the prompts that the host sends by itself.
	OwnPrompts []string
	// AskingModes are the permission modes in which a command that the host cannot
	// analyse opens a dialog, whatever the user has allowed.
	AskingModes []string
	// withoutContext drops what the host adds to a typed prompt.
	withoutContext func(prompt string) string

	// ContinueWithContext is true if added context continues a Stop. Unlike a
	// block, it reaches the model once and is not shown as an error.
	ContinueWithContext bool
	// SwallowByStopping is true if a prompt is kept from the model with
	// "continue": false, because a block would put it back into the input box.
	SwallowByStopping bool
	// ContinuationCap returns how many Stops in a row may be continued without a
	// tool call, or 0 for any number. It is nil if the host does not count them.
	ContinuationCap func() int

	// ReportInterrupt is true if a hook hears of Esc.
	ReportInterrupt bool
	// Failure describes the API error that a StopFailure event names. It is nil
	// if no hook hears of API errors, which then show only in the transcript.
	Failure func(name, message, transcript string) Failure
}

// An Event is a hook event that epicloop installs a handler for.
type Event struct {
	Name    string
	Timeout time.Duration // zero for the host's default
	// Rewake runs the handler in the background, where exit code 2 wakes the session.
	Rewake bool
}

// day is the timeout of a hook that may run checks, or wait out a usage limit.
const day = 24 * time.Hour

// Sender tells from an event's fields which host sent it, for a hook whose
// command line does not say.
func Sender(event, session, promptID, turnID string) roles.Host {
	if turnID != "" || promptID == "" && os.Getenv(claude.Variables.Session) != session && event != "Stop" {
		return codex.Name
	}
	return claude.Name
}

func hooksOff(fix string) Diagnosis {
	return Diagnosis{Subject: "hooks enabled", Text: "all hooks are turned off", Fix: fix, Fatal: true}
}
