package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"epicloop/hook"
	"epicloop/internal/report"
	"epicloop/internal/report/terminal"
	"epicloop/internal/watchdog"
)

func watchCommand() command {
	return command{
		name: "watch", group: groupLooking,
		summary: "Show the status live, and wake Codex after an API error",
		about: "It runs until Ctrl+C. In a pipe it appends a line for each event.\n\n" +
			"Codex goes idle on an overload or a usage limit. If such a session drives the epic,\n" +
			"watch wakes it after a back-off or at the reset, unless you have paused the epic.",
		example: "epicloop watch\nepicloop watch | tee night.log",
		setup: func(flags *pflag.FlagSet) action {
			slug, asJSON := slugFlag(flags), jsonFlag(flags)
			once := flags.Bool("once", false, "look, and wake if that is due, only once")
			return func(c *console, _ []string) error {
				view, err := findView(*slug)
				if err != nil {
					return err
				}
				w := &watcher{console: c, view: view, asJSON: *asJSON}
				if w.live = !*once && !*asJSON && terminal.For(c.out).Height > 0; w.live {
					defer terminal.Enter(c.out)()
				}
				return repeat(*once, w.tick)
			}
		},
	}
}

// A watcher is the state of one watch command.
type watcher struct {
	*console
	asJSON, live bool

	view    *report.View // the latest that could be read
	feed    report.Feed
	recent  []report.Entry
	shown   string // stands for the state as it was last printed
	trouble string // the latest error, which is told once
}

func (w *watcher) tick(ctx context.Context) error {
	fresh := w.look(ctx)
	const kept = 100
	w.recent = append(w.recent, fresh...)
	w.recent = w.recent[max(len(w.recent)-kept, 0):]

	v, screen := w.view, terminal.For(w.out)
	state := fmt.Sprint(v.Word(), v.Cause, v.Driver.Waiting, v.Driver.Quiet, v.Problems, v.Progress)
	first, changed := w.shown == "", state != w.shown
	w.shown = state
	switch {
	case w.asJSON && (changed || len(fresh) > 0):
		return printJSON(w.console, struct {
			Status *report.View   `json:"status"`
			Events []report.Entry `json:"events"`
		}{v, fresh})
	case w.asJSON:
	case w.live && screen.Height > 0:
		screen.Dashboard(v, w.recent)
		return screen.Redraw(w.out)
	case first:
		screen.Dashboard(v, w.recent)
	default:
		for _, entry := range fresh {
			screen.Event(entry)
		}
		if changed {
			screen.Standing(v)
		}
	}
	return screen.Flush(w.out)
}

// look tends the epic, reads it again and returns what is new. An error is news
// too, and no reason to leave a night's run without its watchdog.
func (w *watcher) look(ctx context.Context) []report.Entry {
	dog := watchdog.Dog{Text: hook.WakeText}
	fresh := append([]report.Entry{}, w.feed.More(w.view.Epic)...)
	news, err := dog.Tend(ctx, w.view.Epic, time.Now())
	if news != "" && err == nil {
		fresh = append(fresh, report.Entry{At: time.Now(), Kind: "watchdog", Headline: news})
	}
	// At first the view has just been read.
	if w.shown != "" || news != "" || err != nil {
		if view, viewErr := report.Open(w.view.Epic, time.Now()); viewErr == nil {
			w.view = view
		} else if err == nil {
			err = viewErr
		}
	}
	if err == nil {
		w.trouble = ""
	} else if err.Error() != w.trouble {
		w.trouble = err.Error()
		fresh = append(fresh, report.Entry{At: time.Now(), Kind: "watchdog", Headline: w.trouble, Bad: true})
	}
	return fresh
}
