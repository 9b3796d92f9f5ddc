package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/importer"
	"epicloop/internal/intake"
	"epicloop/internal/report/display"
)

func importCommand() command {
	return command{
		name: "import", group: groupEpics, args: "SOURCE", minArgs: 1, maxArgs: 1,
		summary: "Make an epic from another tool's task list, or from a GitHub issue",
		about: "SOURCE is a file, an issue's number or an issue's URL. An existing epic is never overwritten;\n" +
			"importing its issue again adds what is new there.\n\nFormats: " + strings.Join(importer.Formats(), ", ") + ".",
		example: "epicloop import specs/001-login/tasks.md --slug login\nepicloop import 42 --dry-run",
		setup: func(flags *pflag.FlagSet) action {
			slug := flags.String("slug", "", "the new epic's `name`; for an issue it defaults to the title's words")
			format := flags.String("format", "", "the file's `format`, if it is not recognised")
			label := flags.String("label", "", "refuse an issue that lacks this `label`")
			dryRun := flags.Bool("dry-run", false, "print the tracker, and write nothing")
			return func(c *console, args []string) error {
				tell := func(line string) { fmt.Fprintln(c.err, display.Clean(line)) }
				project, err := epicstate.FindProject(".")
				if err != nil {
					return err
				}
				var imp *importer.Import
				if intake.IsIssue(args[0]) && *format == "" {
					imp, *slug, err = intake.ReadIssue(context.Background(), project, args[0], *label, *slug, tell)
				} else if *label != "" {
					err = usagef("--label goes with an issue, and %s is read as a file", args[0])
				} else if _, err = newEpic(*slug); err == nil {
					imp, err = importer.Read(args[0], *format)
				}
				if err != nil {
					return err
				}
				epic, err := newEpic(*slug)
				if err == nil {
					epic, err = intake.Locate(epic)
				}
				if err != nil {
					return err
				}
				for _, warning := range imp.Warnings {
					tell("warning: " + warning)
				}
				if *dryRun {
					files, summary, err := intake.Files(epic, imp)
					if err == nil {
						tell(summary + " Nothing was written.")
						_, err = fmt.Fprint(c.out, display.Clean(string(files[epicstate.TrackerFile])))
					}
					return err
				}
				summary, err := intake.Save(context.Background(), epic, imp, func() { tell("Waiting for the step in progress.") })
				if err == nil {
					fmt.Fprintf(c.out, "%s\nLook %s over, then: epicloop run --slug %s\n", summary, epic.Rel(epicstate.TrackerFile), epic.Slug)
				}
				return err
			}
		},
	}
}
