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
			var f importFlags
			flags.StringVar(&f.slug, "slug", "", "the new epic's `name`; for an issue it defaults to the title's words")
			flags.StringVar(&f.format, "format", "", "the file's `format`, if it is not recognised")
			flags.StringVar(&f.label, "label", "", "refuse an issue that lacks this `label`")
			flags.BoolVar(&f.dryRun, "dry-run", false, "print the tracker, and write nothing")
			asJSON := jsonFlag(flags)
			return func(c *console, args []string) error {
				result, err := f.run(args[0], func(line string) { fmt.Fprintln(c.err, display.Clean(line)) })
				switch {
				case err != nil:
				case *asJSON:
					err = printJSON(c, result)
				case f.dryRun:
					fmt.Fprintln(c.err, result.Summary, "Nothing was written.")
					_, err = fmt.Fprint(c.out, display.Clean(result.Tracker))
				default:
					fmt.Fprintf(c.out, "%s\nLook %s over, then: epicloop run --slug %s\n", result.Summary, result.Path, result.Slug)
				}
				return err
			}
		},
	}
}

type importFlags struct {
	slug, format, label string
	dryRun              bool
}

type importResult struct {
	intake.Summary
	DryRun   bool     `json:"dryRun"`
	Warnings []string `json:"warnings"`
	Path     string   `json:"path"`    // of the tracker, from the work tree's root
	Tracker  string   `json:"tracker"` // its text
}

func (f importFlags) run(source string, tell func(string)) (importResult, error) {
	epic, imp, err := f.read(source, tell)
	if err != nil {
		return importResult{}, err
	}
	result := importResult{DryRun: f.dryRun, Warnings: append([]string{}, imp.Warnings...), Path: epic.Rel(epicstate.TrackerFile)}
	for _, warning := range imp.Warnings {
		tell("warning: " + warning)
	}
	var files map[string][]byte
	if f.dryRun {
		files, result.Summary, err = intake.Files(epic, imp)
	} else {
		files, result.Summary, err = intake.Save(context.Background(), epic, imp, func() { tell("Waiting for the step in progress.") })
	}
	result.Tracker = string(files[epicstate.TrackerFile])
	return result, err
}

// read reads the source, and finds the epic that it is for.
func (f importFlags) read(source string, tell func(string)) (epic epicstate.Epic, imp *importer.Import, err error) {
	project, err := epicstate.FindProject(".")
	if err != nil {
		return epic, nil, err
	}
	slug := f.slug
	if intake.IsIssue(source) && f.format == "" {
		imp, slug, err = intake.ReadIssue(context.Background(), project, source, f.label, slug, tell)
	} else if f.label != "" {
		err = usagef("--label goes with an issue, and %s is read as a file", source)
	} else if _, err = newEpic(slug); err == nil {
		imp, err = importer.Read(source, f.format)
	}
	if err == nil {
		epic, err = newEpic(slug)
	}
	if err == nil {
		epic, err = intake.Locate(epic)
	}
	return epic, imp, err
}
