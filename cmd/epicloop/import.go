package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/epicstate/tracker"
	"epicloop/internal/github"
	"epicloop/internal/importer"
	"epicloop/internal/loop"
	"epicloop/internal/publish"
	"epicloop/internal/report/display"
	"epicloop/roles"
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
				if isIssue(args[0]) && *format == "" {
					imp, *slug, err = readIssue(context.Background(), project, args[0], *label, *slug, tell)
				} else if _, err = newEpic(*slug); err == nil {
					imp, err = importer.Read(args[0], *format)
				}
				if err != nil {
					return err
				}
				epic, err := newEpic(*slug)
				if err != nil {
					return err
				}
				if record, err := epic.Load(); err == nil && record.State.Open {
					epic = epic.Follow(record)
				}
				for _, warning := range imp.Warnings {
					tell("warning: " + warning)
				}
				files, summary, err := importedFiles(epic, imp)
				switch {
				case err != nil:
					return err
				case *dryRun:
					tell(summary + " Nothing was written.")
					_, err = fmt.Fprint(c.out, display.Clean(strings.ReplaceAll(string(files[epicstate.TrackerFile]), "\r\n", "\n")))
					return err
				}
				if err := writeEpic(epic, imp.Plan.Title, files); err != nil {
					return err
				}
				fmt.Fprintf(c.out, "%s\nLook %s over, then: epicloop run --slug %s\n", summary, epic.Rel(epicstate.TrackerFile), epic.Slug)
				return nil
			}
		},
	}
}

// isIssue tells an issue's address from a file's name. A file that exists wins.
func isIssue(source string) bool {
	if _, err := os.Stat(source); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	_, err := github.ParseIssue(source, github.Repo{Host: "github.com", Owner: "owner", Name: "name"})
	return err == nil || strings.HasPrefix(source, "https://") || strings.HasPrefix(source, "http://")
}

// readIssue reads an epic from GitHub, and chooses its slug if none is given: that
// of the epic that came from the same issue, or else one from its title.
func readIssue(ctx context.Context, project epicstate.Project, source, label, slug string, tell func(string)) (*importer.Import, string, error) {
	origin, originErr := publish.Origin(project.Repo)
	issue, err := github.ParseIssue(source, origin)
	if err != nil {
		return nil, "", errors.Join(err, originErr)
	}
	imp, err := publish.NewClient(tell).Import(ctx, issue, label)
	if err != nil || slug != "" {
		return imp, slug, err
	}
	for _, slug := range project.Slugs() {
		epic := project.Epic(slug)
		if record, err := epic.Load(); err == nil && !epic.Exists() {
			epic = epic.Follow(record)
		}
		if t, err := epic.Tracker(); err == nil && strings.EqualFold(t.Plan.Settings.Issue, issue.URL()) {
			return imp, slug, nil
		}
	}
	return imp, github.Slug(imp.Plan.Title, issue.Number), nil
}

// importedFiles returns the files that an import gives an epic, by their paths
// in its folder. Only the issue that an epic came from may add to it.
func importedFiles(epic epicstate.Epic, imp *importer.Import) (files map[string][]byte, summary string, err error) {
	files = map[string][]byte{}
	for _, doc := range imp.Docs {
		files["docs/"+doc.Name] = doc.Content
	}
	if !epic.Exists() {
		plan, done := imp.Plan, 0
		plan.Title = cmp.Or(plan.Title, epic.Slug)
		for _, task := range plan.Tasks {
			if task.Status == roles.Done {
				done++
			}
		}
		files[epicstate.TrackerFile] = tracker.Render(plan)
		return files, fmt.Sprintf("%s: %s (%d done) in the %s format.", epic.Slug, roles.Count(len(plan.Tasks), "task"), done, imp.Format), nil
	}
	t, err := epic.Tracker()
	if err != nil && imp.Format == github.Format {
		return nil, "", err
	}
	if imp.Format != github.Format || !strings.EqualFold(t.Plan.Settings.Issue, imp.Plan.Settings.Issue) {
		return nil, "", fmt.Errorf("%s exists already, and an import never overwrites an epic\nhint: choose another --slug", epic.Rel())
	}
	added, err := github.Merge(t, imp)
	files[epicstate.TrackerFile] = t.Bytes()
	return files, fmt.Sprintf("%s: %s from GitHub.", epic.Slug, roles.Count(len(added), "new task")), err
}

// writeEpic makes a new epic of files. In one that exists it replaces only the
// tracker, and adds the files that are missing.
func writeEpic(epic epicstate.Epic, title string, files map[string][]byte) error {
	if !epic.Exists() {
		_, err := loop.Create(epic, title, files)
		return err
	}
	for name, content := range files {
		err := epic.Edit(name, func(old []byte) []byte {
			if old == nil || name == epicstate.TrackerFile {
				return content
			}
			return old
		})
		if err != nil {
			return err
		}
	}
	return nil
}
