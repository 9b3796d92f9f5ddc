package launch

import (
	"cmp"
	"errors"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/report"
	"epicloop/roles"
)

// An earlyError ends a run before any model is called.
type earlyError struct {
	error
	reason string // the result file's exit_reason
}

func (e earlyError) Unwrap() error { return e.error }

// failEarly records a failure from before the run, if a result file was named.
// The usual one is left alone: it may be another run's.
func (l *Launch) failEarly(err error) error {
	var early earlyError
	errors.As(err, &early)
	if err != nil && l.Result != "" && !l.DryRun && early.reason != trackedOutput {
		l.store(l.Result, report.EarlyResult(l.Slug, cmp.Or(early.reason, "not_started"), err.Error(), time.Now()))
	}
	return err
}

// writeResult rewrites the result file and the progress bar.
func (l *Launch) writeResult(epic epicstate.Epic, record *epicstate.Record) *report.View {
	view, err := report.Load(epic, record, time.Now())
	if err != nil {
		l.screen.Println("The result file could not be written: " + err.Error())
		return nil
	}
	if len(view.Tasks) > 0 {
		l.screen.Progress(report.ProgressLine(view.Progress, view.Used))
	}
	l.saveResult(epic, view)
	return view
}

func (l *Launch) saveResult(epic epicstate.Epic, view *report.View) {
	result := view.Result()
	switch {
	case l.published != nil:
		result.SetPublish(*l.published)
	case l.SkipPublish:
		result.SetPublish(report.Publish{Skipped: true})
	}
	if state := &view.Record.State; state.Terms.Options.NoTDD && state.Mode != roles.ReviewMode {
		result.Warnings = append(result.Warnings, report.ResultWarning{Phase: "code", Message: "--no-tdd: no task had to show failing tests first"})
	}
	path := l.Result
	if path == "" {
		path, _ = epic.Runtime("result.json")
	}
	l.store(path, result)
}

func (l *Launch) store(path string, result report.Result) {
	content, err := epicstate.Pretty(result)
	if err == nil {
		err = epicstate.WriteFile(path, content)
	}
	if err != nil {
		l.screen.Println("The result file could not be written: " + err.Error())
	}
}
