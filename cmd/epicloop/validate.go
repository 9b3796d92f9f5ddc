package main

import (
	"context"

	"github.com/spf13/pflag"

	"epicloop/internal/loop"
)

// validateCommand is what a step starts in the background when a phase ends.
func validateCommand() command {
	return command{
		name: "validate", hidden: true,
		summary: "Validate a phase that has ended; the loop starts this itself",
		example: "epicloop validate --phase phase-1 --commit HEAD",
		setup: func(flags *pflag.FlagSet) action {
			slug := slugFlag(flags)
			phase := flags.String("phase", "", "the phase's `id`")
			commit := flags.String("commit", "HEAD", "the `commit` that ended it")
			return func(*console, []string) error {
				epic, err := findEpic(*slug)
				if err != nil {
					return err
				}
				return loop.Validate(context.Background(), epic, *phase, *commit)
			}
		},
	}
}
