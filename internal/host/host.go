// Package host knows what differs between the agent CLIs that epicloop works
// with. Each has one entry in a table, in the file of its name. Other packages
// ask an entry what its host can do, and never which host it is.
package host

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"epicloop/roles"
)

// table holds only constants and functions, so the compiler lays it out and it
// costs nothing when the program starts.
var table = []*Host{&claude, &codex}

// A Host describes one agent CLI.
type Host struct {
	// Name is also the program's name and, after a dot, that of its settings folder.
	Name   roles.Host
	Title  string // the product's name, for messages
	Oldest string // the first version that works; empty if any does
	Tested string // the version that the tests drive
	Update string // the command that installs a newer one

	Variables Variables
	Settings  Settings
	Hooks     Hooks

	// ReportsCost is true if a headless turn says what it cost, and obeys Turn.MaxUSD.
	ReportsCost bool
	// Headless returns the arguments of a turn, and the parser of its output.
	Headless func(Turn) (args []string, output Parser, err error)
	// Allowed says in a sentence, for its prompt, what a turn's agent may do. It is
	// empty for an Opinion, and with SkipPermissions.
	Allowed func(Turn) string
	// Confinement finds out how a live session's commands are confined or, given
	// only a Dir, how a headless engineer's will be. With an error it is On.
	Confinement func(Session) (Confinement, error)
	// Sandbox is nil if the host has none that a check can be run in.
	Sandbox *Sandbox
	// Wake sends a prompt to an idle session from outside, and returns what the
	// host printed. It is nil if the hook that hears of a failure wakes the session.
	Wake func(ctx context.Context, session Session, prompt string) (output []byte, err error)

	transcript transcriptFormat
}

// Variables are the environment variables by which a host marks a session's processes.
type Variables struct {
	Session string   // holds the session's id
	Agent   []string // any of these also shows that an agent runs the command
	Sandbox string   // is set for a command that InsideSandbox is true of
	Others  []string // the rest of those that describe the session
}

// A Session is a live session, as its hooks described it. One with no ID stands
// for a headless agent that is yet to start.
type Session struct {
	ID         string
	Transcript string
	Dir        string
	Program    string // the path of the binary that runs it, if that is known
	// Read is how much of the transcript an earlier Confinement has answered for. A
	// sandbox that only that part shows is not reported again.
	Read int64
}

// Named returns a host's entry. For any other name it returns an entry that
// has no Name, no functions and no transcript.
func Named(name roles.Host) *Host {
	for _, h := range table {
		if h.Name == name {
			return h
		}
	}
	return &Host{}
}

// Known reports whether there is a host of that name.
func Known(name roles.Host) bool { return Named(name).Name != "" }

// Names lists the hosts.
func Names() []roles.Host {
	names := make([]roles.Host, len(table))
	for i, h := range table {
		names[i] = h.Name
	}
	return names
}

// Listed joins the hosts' names for a message.
func Listed(separator string) string {
	var names []string
	for _, h := range table {
		names = append(names, string(h.Name))
	}
	return strings.Join(names, separator)
}

// OnPath lists the hosts that are installed.
func OnPath() []roles.Host {
	return slices.DeleteFunc(Names(), func(name roles.Host) bool {
		_, err := exec.LookPath(string(name))
		return err != nil
	})
}

// Caller reads from the environment whether an agent runs this process, and the
// id of its session. The id is empty if two hosts, one started from the other,
// both name one.
func Caller() (session string, agent bool) {
	var ids []string
	for _, h := range table {
		if id := os.Getenv(h.Variables.Session); id != "" {
			ids = append(ids, id)
		}
		agent = agent || slices.ContainsFunc(h.Variables.Agent, func(name string) bool { return os.Getenv(name) != "" })
	}
	if len(ids) == 1 {
		session = ids[0]
	}
	return session, agent || len(ids) > 0
}

// WithoutSession drops from an environment what would make a process pass for
// the session, of any host, that started epicloop. Sign-in and configuration stay.
func WithoutSession(environment []string) []string {
	var names []string
	for _, h := range table {
		names = slices.Concat(names, []string{h.Variables.Session}, h.Variables.Agent, h.Variables.Others)
	}
	return slices.DeleteFunc(environment, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	})
}
