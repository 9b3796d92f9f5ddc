package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"epicloop/internal/config"
	"epicloop/internal/report"
	"epicloop/internal/report/terminal"
)

func costCommand() command {
	return command{
		name: "cost", group: groupLooking,
		summary: "Show tokens, time and money by task, role, model and phase",
		about: "Money is what the host reported, or else the tokens at the prices in\n" +
			"~/.config/epicloop/config.yaml, or else unknown. Prices are dollars a million tokens:\n\n" +
			"  prices:\n    my-model: {input: 3, output: 15, cache-read: 0.30, cache-write: 3.75}",
		example: "epicloop cost\nepicloop cost --json",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			all := flags.Bool("all", false, "list every task, not only the 20 that took longest")
			return func(c *console, _ []string) error {
				view, err := findView(*slug)
				if err != nil {
					return err
				}
				cost, err := costOf(view)
				if err != nil {
					return err
				}
				if len(cost.Tasks) == 0 && !*asJSON {
					_, err := fmt.Fprintf(c.out, "Nothing spent on %s is on record.\n", view.Slug)
					return err
				}
				return show(c, *asJSON, cost, func(s *terminal.Screen) {
					s.Complete = view.Complete
					s.Cost(cost, *all)
				})
			}
		},
	}
}

func costOf(view *report.View) (*report.Cost, error) {
	settings, err := config.Load()
	if err != nil {
		return nil, err
	}
	return view.Cost(settings.Prices)
}
