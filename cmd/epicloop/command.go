package main

import (
	"io"

	"github.com/spf13/pflag"

	"epicloop/internal/spell"
)

// A command is one word of the command line, with its help.
type command struct {
	name    string
	group   string
	hidden  bool   // from help and completion
	args    string // the arguments as help shows them: "TASK TEXT"
	minArgs int
	maxArgs int
	summary string // one line
	about   string // optional paragraphs
	example string // one command line on each line
	// setup declares the flags and returns the action that reads them.
	setup func(*pflag.FlagSet) action
}

type action func(c *console, args []string) error

// anyNumber is the maxArgs of a command that takes free text.
const anyNumber = -1

// The groups of commands, as help heads them.
const (
	groupSetUp    = "Set-up"
	groupEpics    = "Epics"
	groupRunning  = "Running"
	groupSteering = "Steering"
	groupLooking  = "Looking"
)

// commands lists every command in the order of help.
func commands() []command {
	return []command{
		// Set-up.
		installHooksCommand(),
		uninstallHooksCommand(),
		doctorCommand(),
		demoCommand(),
		notifyCommand(),
		completionCommand(),
		candidatesCommand(),
		versionCommand(),
		helpCommand(),

		// Epics.
		listCommand(),
		initCommand(),
		importCommand(),
		lintCommand(),

		// Running.
		bindCommand(),
		unbindCommand(),
		runCommand(),
		publishCommand(),
		hookCommand(),

		// Steering.
		pauseCommand(),
		resumeCommand(),
		noteCommand(),
		answerCommand(),
		reopenCommand(),
		retryCommand(),
		skipCommand(),
		approveCommand(), restoreCommand(),

		// Looking.
		statusCommand(),
		watchCommand(),
		summaryCommand(),
		logCommand(),
		costCommand(),
		reportCommand(),
		verifyCommand(),
		debugCommand(),
	}
}

func findCommand(name string) (command, error) {
	switch name {
	case "-h", "--help":
		name = "help"
	case "--version":
		name = "version"
	case "start":
		return command{}, usagef("\"epicloop start\" is typed as a prompt, in Claude Code or Codex\nhint: in a shell, use \"epicloop bind\" or \"epicloop run\"")
	}
	var names []string
	for _, cmd := range commands() {
		if cmd.name == name {
			return cmd, nil
		}
		if !cmd.hidden {
			names = append(names, cmd.name)
		}
	}
	if near := spell.Nearest(name, names); near != "" {
		return command{}, usagef("unknown command %q\nhint: did you mean %q?", name, near)
	}
	return command{}, usagef("unknown command %q\nhint: see \"epicloop help\"", name)
}

func (cmd command) flagSet() (*pflag.FlagSet, action) {
	flags := pflag.NewFlagSet(cmd.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	return flags, cmd.setup(flags)
}
