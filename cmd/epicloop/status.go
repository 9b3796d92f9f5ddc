package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/report"
	"epicloop/internal/report/terminal"
)

func statusCommand() command {
	return command{
		name: "status", group: groupLooking,
		summary: "Show where an epic stands, what needs you and what to type next",
		about: "It works on any epic folder, started or not, and changes nothing. With --short and\n" +
			"no epic to choose, it names those with an open run, and is silent if there are none.",
		example: "epicloop status\nepicloop status --short\nepicloop status --slug login --json",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			short := flags.Bool("short", false, "print one line, for a shell prompt or a status line")
			all := flags.Bool("all", false, "list every task and phase, however many there are")
			return func(c *console, _ []string) error {
				view, err := findView(*slug)
				switch {
				case *short && *asJSON:
					return usagef("--short and --json do not go together")
				case *short && err != nil && *slug == "":
					return printOpenRuns(c)
				case err != nil:
					return err
				case *short:
					_, err := fmt.Fprintln(c.out, terminal.Short(view))
					return err
				}
				view.FindChange()
				detail := terminal.Normal
				if *all {
					detail = terminal.All
				}
				return show(c, *asJSON, view, func(s *terminal.Screen) { s.Status(view, detail) })
			}
		},
	}
}

// printOpenRuns is the short status where no one epic is meant. A prompt runs
// it in every folder, so having nothing to say is no error.
func printOpenRuns(c *console) error {
	project, err := epicstate.FindProject(".")
	if err != nil {
		return err
	}
	var parts []string
	for _, l := range report.List(project, time.Now()) {
		if l.View == nil {
			parts = append(parts, l.Slug+" broken")
		} else if l.View.Record.State.Open {
			parts = append(parts, terminal.Short(l.View))
		}
	}
	if len(parts) > 0 {
		_, err = fmt.Fprintln(c.out, strings.Join(parts, " | "))
	}
	return err
}
