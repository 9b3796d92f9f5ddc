package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/loop"
)

func initCommand() command {
	return command{
		name: "init", group: groupEpics,
		summary: "Make a new epic's folder",
		about:   "The tracker gets the project's usual test command as its check, if there is one.",
		example: `epicloop init --slug login --title "Sign-in with passwords"`,
		setup: func(flags *pflag.FlagSet) action {
			slug := flags.String("slug", "", "the epic's `name`: lower-case letters, digits and hyphens")
			title := flags.String("title", "", "the epic's `title`")
			private := flags.Bool("private", false, "keep the epic's folder out of git")
			return func(c *console, _ []string) error {
				epic, err := newEpic(*slug)
				if err != nil {
					return err
				}
				files := map[string][]byte{}
				if *private {
					files[".gitignore"] = []byte("*\n") // it ignores itself too
				}
				verify, err := loop.Create(epic, *title, files)
				if err != nil {
					return err
				}
				fmt.Fprintf(c.out, "Created %s\n", epic.Rel())
				if *private {
					fmt.Fprintln(c.out, "It is private: git ignores it, so no clone can resume or verify it.")
				}
				if verify == "" {
					fmt.Fprintln(c.out, "No test command was found. Set verify: at the top of the tracker.")
				} else {
					fmt.Fprintf(c.out, "Its check is the project's test command: %s\n", verify)
				}
				fmt.Fprintf(c.out, "Next, write its tasks in %s, or plan them in a session by typing:\n\n  epicloop start %s --mode planning\n",
					epic.Rel(epicstate.TrackerFile), epic.Slug)
				return nil
			}
		},
	}
}
