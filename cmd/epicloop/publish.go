package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/publish"
	"epicloop/internal/report/display"
	"epicloop/internal/secret"
)

func publishCommand() command {
	return command{
		name: "publish", group: groupRunning,
		summary: "Push an epic, close its tasks' issues and keep one pull request",
		about:   "It uses your own gh. It never forces a push, and it is safe to repeat after any failure.\nAn epic that has not succeeded gets a draft.",
		example: "epicloop publish --slug login\nepicloop publish --auto-merge",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			autoMerge := flags.Bool("auto-merge", false, autoMergeHelp)
			return func(c *console, _ []string) error {
				view, err := findView(*slug)
				if err == nil {
					err = view.Epic.RequireGit()
				}
				if err != nil {
					return err
				}
				if shell := epicstate.ThisShell(); shell.Worker || shell.Agent && view.Record.State.Live() {
					return errors.New("an agent may not publish an epic that is running\nhint: run \"epicloop publish\" in a terminal of your own")
				}
				lines := c.out
				if *asJSON {
					lines = c.err
				}
				publisher := publish.Publisher{AutoMerge: *autoMerge, Tell: func(line string) { fmt.Fprintln(lines, display.Clean(line)) }}
				result, err := publisher.Finish(context.Background(), view)
				if *asJSON {
					err = errors.Join(err, printJSON(c, result))
				}
				return publishError(err, view.Complete("epicloop publish"))
			}
		},
	}
}

func publishError(err error, command string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s\nhint: the work is safe in your repository, and %q can be repeated", display.Clean(secret.Redact(err.Error())), command)
}
