package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"epicloop/internal/report"
	"epicloop/internal/report/terminal"
)

func logCommand() command {
	return command{
		name: "log", group: groupLooking, args: "[TASK]", maxArgs: 1,
		summary: "Tell what happened: briefs, reports, checks, verdicts and commits",
		about:   "The epic's story has a line for each event. A task's story has every word.",
		example: "epicloop log\nepicloop log T3",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			full := flags.Bool("full", false, "print every word of the epic's story too")
			return func(c *console, args []string) error {
				view, err := findView(*slug)
				if err != nil {
					return err
				}
				var task *report.Task
				if len(args) == 1 {
					if task = view.Find(args[0]); task == nil {
						return fmt.Errorf("epic %s has no task %q\nhint: %q lists them", view.Slug, args[0], view.Complete("epicloop status --all"))
					}
				}
				story, err := view.Story(task)
				if err != nil {
					return err
				}
				return show(c, *asJSON, story, func(s *terminal.Screen) {
					if task != nil {
						s.TaskStory(task, story)
					} else if s.Story(story, *full); len(story) == 0 {
						fmt.Fprintf(c.out, "No turn of %s is on record.\n", view.Slug)
					}
				})
			}
		},
	}
}
