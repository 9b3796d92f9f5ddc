package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/pflag"

	"epicloop/hook"
	"epicloop/internal/host"
	"epicloop/roles"
)

func hookCommand() command {
	return command{
		name: "hook", group: groupRunning,
		summary: "Answer a host's hook event; install-hooks sets this up",
		about:   "It reads one event as JSON on standard input. It exits 0 whatever happens, and says nothing\nto a session that is not bound.",
		example: "epicloop hook --host claude < stop.json",
		setup: func(flags *pflag.FlagSet) action {
			flags.String("host", "", "the `host` that calls: "+host.Listed(" or "))
			return nil // runHook stands in, for a usage error must not exit 2
		},
	}
}

// runHook is the hook command, with its own handling of every fault.
func runHook(c *console, args []string) int {
	// The runtime's own fatal errors would exit 2, which hosts read as "continue".
	debug.SetTraceback("crash")
	cmd := hookCommand()
	flags, _ := cmd.flagSet()
	fault := flags.Parse(args)
	if fault == pflag.ErrHelp { //nolint:errorlint // Parse returns it bare.
		cmd.printHelp(c.out)
		return 0
	}
	name, _ := flags.GetString("host")
	switch {
	case fault != nil:
	case flags.NArg() > 0:
		fault = fmt.Errorf("hook does not take %q", flags.Arg(0))
	case name != "" && !host.Known(roles.Host(name)):
		fault = fmt.Errorf("--host %s is neither %s", name, host.Listed(" nor "))
	}
	if fault != nil {
		fault = fmt.Errorf("the installed hook's command is wrong: %w\nhint: run \"epicloop install-hooks\" again", fault)
	}
	return hook.Handle(roles.Host(name), fault, c.in, c.out, c.err)
}
