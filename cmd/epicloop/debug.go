package main

import (
	"time"

	"github.com/spf13/pflag"

	"epicloop/internal/report"
	"epicloop/internal/report/terminal"
)

func debugCommand() command {
	return command{
		name: "debug", group: groupLooking,
		summary: "Show a run's stored state, or replay its decisions",
		about: "With --replay, each recorded event goes through the state machine again, with no\n" +
			"model, check or commit. It exits 1 unless every decision comes out the same.",
		example: "epicloop debug\nepicloop debug --replay",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			replay := flags.Bool("replay", false, "make every recorded decision again, and compare")
			return func(c *console, _ []string) error {
				epic, err := findEpic(*slug)
				if err != nil {
					return err
				}
				if !*replay {
					debug := report.Inspect(epic, time.Now())
					return show(c, *asJSON, debug, func(s *terminal.Screen) { s.Debug(debug) })
				}
				result, err := report.Redo(epic)
				if err != nil {
					return err
				}
				if err := show(c, *asJSON, result, func(s *terminal.Screen) { s.Replay(result) }); err != nil || result.Holds() {
					return err
				}
				return exitCode(1)
			}
		},
	}
}
