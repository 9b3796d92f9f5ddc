package main

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
)

func statusCommand() command {
	return command{
		name: "status", group: groupLooking,
		summary: "Show where an epic stands, what needs you and what to type next",
		example: "epicloop status\nepicloop status --slug login --json",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			return func(c *console, _ []string) error {
				view, err := findView(*slug)
				if err != nil {
					return err
				}
				if *asJSON {
					return printJSON(c, view)
				}
				fmt.Fprintln(c.out, display.Clean(fmt.Sprintf("%s: %s %s\n%s\nNext: %s", view.Slug, view.Word(), view.Reason, view.Progress, view.Next)))
				return nil
			}
		},
	}
}

// findView returns the view of the epic that --slug names, or of the obvious one.
func findView(slug string) (*report.View, error) {
	epic, err := findEpic(slug)
	if err != nil {
		return nil, err
	}
	return report.Open(epic, time.Now())
}
