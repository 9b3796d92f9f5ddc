package main

import (
	"context"

	"github.com/spf13/pflag"

	"epicloop/internal/loop"
)

// notifyCommand is also what a step starts in the background to send its notifications.
func notifyCommand() command {
	return command{
		name: "notify", group: groupSetUp,
		summary: "Send a test notification",
		about:   "The notify command in ~/.config/epicloop/config.yaml gets each ending, question and milestone\nas JSON on its input. This sends it a test, and says why if it fails.",
		example: "epicloop notify",
		setup: func(*pflag.FlagSet) action {
			return func(*console, []string) error { return loop.Notify(context.Background()) }
		},
	}
}
