// Epicloop keeps Codex or Claude Code working through a plan until the plan's
// checks say that it is done. Run "epicloop help" for its commands.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"epicloop/internal/gate/results"
	"epicloop/internal/loop"
)

func main() {
	results.ServeShim()
	loop.Self, _ = os.Executable()
	os.Exit(execute(&console{in: os.Stdin, out: os.Stdout, err: os.Stderr}, os.Args[1:]))
}

// execute runs one command line and returns its exit code.
func execute(c *console, args []string) int {
	if len(args) > 0 && args[0] == "hook" {
		return runHook(c, args[1:])
	}
	err := dispatch(c, args)
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(c.err, "epicloop:", strings.TrimSuffix(line, "\n"))
	}
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

func dispatch(c *console, args []string) error {
	if len(args) == 0 {
		args = []string{"help"}
	}
	cmd, err := findCommand(args[0])
	if err != nil {
		return err
	}
	flags, act := cmd.flagSet()
	hint := fmt.Sprintf("hint: see \"epicloop help %s\"", cmd.name)
	switch err := flags.Parse(args[1:]); {
	case errors.Is(err, pflag.ErrHelp):
		cmd.printHelp(c.out)
		return nil
	case err != nil:
		return usagef("%v\n%s", err, hint)
	case flags.NArg() < cmd.minArgs:
		return usagef("%s needs %s\n%s", cmd.name, cmd.args, hint)
	case cmd.maxArgs != anyNumber && flags.NArg() > cmd.maxArgs:
		return usagef("%s does not take %q\n%s", cmd.name, flags.Arg(cmd.maxArgs), hint)
	}
	return act(c, flags.Args())
}

// An exitCode ends a command that has already said all it has to say.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// A usageError is a fault in the command line itself.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error {
	return usageError(fmt.Sprintf(format, args...))
}
