package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

func helpCommand() command {
	return command{
		name: "help", group: groupSetUp, args: "[COMMAND]", maxArgs: 1,
		summary: "List the commands, or explain one",
		example: "epicloop help bind",
		setup: func(*pflag.FlagSet) action {
			return func(c *console, args []string) error {
				if len(args) == 0 {
					printOverview(c.out)
					return nil
				}
				cmd, err := findCommand(args[0])
				if err == nil {
					cmd.printHelp(c.out)
				}
				return err
			}
		},
	}
}

func printOverview(w io.Writer) {
	fmt.Fprint(w, "epicloop keeps Codex or Claude Code working through a plan until its checks pass.\n\nUsage: epicloop COMMAND [flags]\n")
	group := ""
	for _, cmd := range commands() {
		if cmd.hidden {
			continue
		}
		if cmd.group != group {
			group = cmd.group
			fmt.Fprintf(w, "\n%s:\n", group)
		}
		fmt.Fprintf(w, "  %-16s %s\n", cmd.name, cmd.summary)
	}
	fmt.Fprint(w, "\nStart with \"epicloop demo\". \"epicloop help COMMAND\" shows flags and examples.\n")
}

func (cmd command) printHelp(w io.Writer) {
	flags, _ := cmd.flagSet()
	usage := strings.TrimSpace(cmd.name + " " + cmd.args)
	if flags.HasFlags() {
		usage += " [flags]"
	}
	fmt.Fprintf(w, "%s.\n\nUsage: epicloop %s\n", cmd.summary, usage)
	if cmd.about != "" {
		fmt.Fprintf(w, "\n%s\n", cmd.about)
	}
	if flags.HasFlags() {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				flag.Value = bareSwitch{flag.Value}
			}
		})
		fmt.Fprintf(w, "\nFlags:\n%s", flags.FlagUsagesWrapped(100))
	}
	fmt.Fprintf(w, "\nExample:\n  %s\n", strings.ReplaceAll(cmd.example, "\n", "\n  "))
}

// A bareSwitch is a bool flag that pflag lists as --json, and not as --json[=true|false].
type bareSwitch struct{ pflag.Value }

func (bareSwitch) Type() string { return "boolfunc" }
