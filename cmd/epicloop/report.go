package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/report/page"
)

func reportCommand() command {
	return command{
		name: "report", group: groupLooking,
		summary: "Write the epic's report as one HTML file, or as Markdown",
		about: "The page needs no network and no server. It goes to the epic's .runtime folder, which\n" +
			"git ignores, and its path is printed. Markdown, the text of the pull request, and\n" +
			"JSON go to standard output.",
		example: "epicloop report\nepicloop report --output report.html --watch\nepicloop report --format markdown",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			output := flags.String("output", "", "write to this `file`; - is standard output")
			format := flags.String("format", "html", "the `format`: html or markdown")
			watch := flags.Bool("watch", false, "keep the file current until Ctrl+C; an open page reloads itself")
			return func(c *console, _ []string) error {
				switch {
				case *format != "html" && *format != "markdown":
					return usagef("there is no format %q\nhint: use html or markdown", *format)
				case *asJSON && flags.Changed("format"):
					return usagef("--json and --format do not go together")
				case *asJSON:
					*format = "json"
				}
				if *format != "html" {
					*output = cmp.Or(*output, "-")
				}
				if *watch && *output == "-" {
					return usagef("--watch needs a file to keep current\nhint: add --output FILE")
				}
				epic, err := findEpicHere(*slug)
				if err != nil {
					return err
				}
				r := &reporter{console: c, epic: epic, format: *format, path: *output}
				if err := r.write(*watch); err != nil {
					return err
				}
				if r.path != "-" {
					fmt.Fprintln(c.out, r.path)
				}
				if !*watch {
					return nil
				}
				return r.keepCurrent()
			}
		},
	}
}

// A reporter writes one epic's report to one place.
type reporter struct {
	*console
	epic         epicstate.Epic
	format, path string
}

func (r *reporter) write(live bool) error {
	view, err := report.Open(r.epic, time.Now())
	if err != nil {
		return err
	}
	content, err := r.render(view, live)
	if err == nil && r.path == "" {
		r.path, err = view.Epic.Runtime("report.html")
	}
	if err != nil {
		return err
	}
	if r.path == "-" {
		_, err = r.out.Write(content)
		return err
	}
	// A rename would replace a device or a link, instead of writing to it.
	if info, err := os.Lstat(r.path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(r.path, content, 0o644)
	}
	return epicstate.WriteFile(filepath.Clean(r.path), content)
}

func (r *reporter) render(view *report.View, live bool) ([]byte, error) {
	if r.format == "markdown" {
		return []byte(view.Markdown()), nil
	}
	cost, err := costOf(view)
	if err != nil {
		return nil, err
	}
	if r.format == "json" {
		return epicstate.Pretty(view.Dossier(cost))
	}
	return page.Render(view, cost, live)
}

// keepCurrent leaves, when it is ended, a page that no longer reloads.
func (r *reporter) keepCurrent() error {
	told := ""
	_ = repeat(false, func(context.Context) error {
		if err := r.write(true); err != nil && err.Error() != told {
			told = err.Error()
			fmt.Fprintln(r.err, "epicloop: the report is not current:", display.Clean(told))
		}
		return nil
	})
	return r.write(false)
}
