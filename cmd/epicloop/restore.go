package main

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"epicloop/internal/prose"
	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/workspace"
)

func restoreCommand() command {
	return command{
		name: "restore", args: "[TASK]", maxArgs: 1, group: groupSteering,
		summary: "Bring back shelved work, or a version of your own files",
		about: `With no argument it lists all that is kept: each task's shelved work, and each version of a file
of yours that an agent or a commit replaced. A task's id stands for its latest work.

It overwrites none of your edits. What is kept is merged with them. Whatever cannot be merged
is written beside the file, as NAME.restored.`,
		example: "epicloop restore\nepicloop restore T3\nepicloop restore yours/2",
		setup: func(flags *pflag.FlagSet) action {
			slug := slugFlag(flags)
			return func(c *console, args []string) error {
				epic, err := findEpic(*slug)
				if err == nil {
					err = epic.RequireGit()
				}
				if err != nil {
					return err
				}
				if record, err := epic.Load(); err == nil {
					epic = report.Locate(epic, record)
				}
				if len(args) == 0 {
					return listKept(c, epic.Store())
				}
				return restore(c, epic.Store(), args[0])
			}
		},
	}
}

func listKept(c *console, store workspace.Store) error {
	all, err := store.List()
	if len(all) == 0 && err == nil {
		fmt.Fprintln(c.out, "Nothing is kept.")
	}
	for _, kept := range all {
		fmt.Fprintf(c.out, "%s    # %s: %s\n", kept.Command, display.Time(kept.At, time.Now()), display.Line(prose.Paths(kept.Files)))
	}
	return err
}

func restore(c *console, store workspace.Store, name string) error {
	r, err := store.Restore(name)
	told := false
	for _, group := range []struct {
		heading string
		paths   []string
	}{
		{"Restored", r.Written}, {"Merged with your edits", r.Merged},
		{"Written beside a file that holds something else", r.Beside}, {"Left as they are, since they have changed", r.Missed},
	} {
		if len(group.paths) > 0 {
			told = true
			fmt.Fprintf(c.out, "%s: %s\n", group.heading, display.Line(prose.Paths(group.paths)))
		}
	}
	if !told && err == nil {
		fmt.Fprintf(c.out, "The work tree holds all of %s already.\n", r.Name)
	}
	return err
}
