package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/epicstate/tracker"
	"epicloop/internal/loop"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

func lintCommand() command {
	return command{
		name: "lint", group: groupEpics,
		summary: "Check an epic's tracker, and warn of a weak plan",
		about:   "It exits 1 if the tracker has errors, such as a check that cannot fail. Warnings do not keep a run from starting.",
		example: "epicloop lint --slug login",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			return func(c *console, _ []string) error {
				epic, err := findEpic(*slug)
				if err != nil {
					return err
				}
				result, err := lint(epic)
				switch {
				case err != nil:
					return err
				case *asJSON:
					if err := printJSON(c, result); err != nil || result.OK {
						return err
					}
					return exitCode(1)
				case !result.OK:
					return errors.New(display.Clean(result.Errors.Error()))
				}
				for _, warning := range result.Warnings {
					fmt.Fprintln(c.out, "warning:", display.Clean(warning.String()))
				}
				fmt.Fprintf(c.out, "%s: %s, no errors, %s\n", epic.Slug, roles.Count(result.Tasks, "task"), roles.Count(len(result.Warnings), "warning"))
				return nil
			}
		},
	}
}

type lintResult struct {
	Slug     string            `json:"slug"`
	OK       bool              `json:"ok"`
	Tasks    int               `json:"tasks"`
	Errors   tracker.Problems  `json:"errors"`
	Warnings []tracker.Problem `json:"warnings"`
}

func lint(epic epicstate.Epic) (lintResult, error) {
	result := lintResult{Slug: epic.Slug, Errors: tracker.Problems{}, Warnings: []tracker.Problem{}}
	t, err := epic.Tracker()
	if err == nil {
		err = t.Faults()
	}
	if errors.As(err, &result.Errors) {
		return result, nil
	}
	if err != nil {
		return result, err
	}
	result.OK, result.Tasks = true, len(t.Plan.Tasks)
	result.Warnings = append(append(result.Warnings, t.Warnings...), t.Advice()...)
	if result.Tasks == 0 {
		result.Warnings = append(result.Warnings, tracker.Problem{
			File: epic.Rel(epicstate.TrackerFile), Line: 1, Text: "there are no tasks", Hint: `a task is a line such as "- [ ] Hash passwords"`,
		})
	}
	return result, loop.Templates(epic.Project).Check()
}
