package main

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/report"
	"epicloop/internal/report/terminal"
)

func listCommand() command {
	return command{
		name: "list", group: groupEpics,
		summary: "List the project's epics",
		about:   "With --json it is also the index of features: each epic's summary, branch, changed\nfiles and feature document.",
		example: "epicloop list\nepicloop list --json",
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return func(c *console, _ []string) error {
				project, err := epicstate.FindProject(".")
				if err != nil {
					return err
				}
				listings := report.List(project, time.Now())
				if len(listings) == 0 && !*asJSON {
					fmt.Fprintln(c.out, `This project has no epics. Make one with "epicloop init --slug NAME".`)
				}
				return show(c, *asJSON, listings, func(s *terminal.Screen) { s.List(listings) })
			}
		},
	}
}
