package main

import (
	"github.com/spf13/pflag"

	"epicloop/internal/report/terminal"
)

func summaryCommand() command {
	return command{
		name: "summary", group: groupLooking,
		summary: "Print, compactly, what a role needs to take an epic up",
		about:   "That is the goal, the task under way, the next ready tasks, and the latest handoffs,\ndecisions and risks.",
		example: "epicloop summary --slug login",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			return func(c *console, _ []string) error {
				view, err := findView(*slug)
				if err != nil {
					return err
				}
				briefing := view.Briefing()
				return show(c, *asJSON, briefing, func(s *terminal.Screen) { s.Briefing(briefing) })
			}
		},
	}
}
