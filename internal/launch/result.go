package launch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// checkResult refuses a result file that would replace something else, or that
// cannot be written.
func (l *Launch) checkResult() error {
	if l.Result == "" {
		return nil
	}
	if info, err := os.Stat(l.Result); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isResult(l.Result)) {
		return fmt.Errorf("--result %s exists, and is not the result of a run\nhint: name another file", l.Result)
	}
	if l.DryRun {
		return nil
	}
	// It is replaced by a rename, so what counts is its folder.
	dir := filepath.Dir(l.Result)
	_ = os.MkdirAll(dir, 0o755) // a failure shows below
	probe, err := os.CreateTemp(dir, ".result")
	if err != nil {
		return fmt.Errorf("--result %s cannot be written: %w", l.Result, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func isResult(path string) bool {
	var result report.Result
	content, _ := os.ReadFile(path)
	_ = json.Unmarshal(content, &result) // other fields may be another version's
	return result.Schema == report.ResultSchema
}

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
		l.screen.Progress(view.ProgressLine())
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
