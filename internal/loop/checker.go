package loop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/workspace/installs"
)

// Sandboxed reports whether nothing that an agent wrote may run outside a sandbox.
func Sandboxed(record *epicstate.Record) bool {
	return (record.Driver.Sandboxed || confined(record)) && !record.State.Terms.Options.Unsandboxed
}

func confined(record *epicstate.Record) bool { return record.Driver.Confined || record.State.Confined }

// Barred returns an error if no check may run at all, for the agent's sandbox is one
// that none can be run in.
func Barred(record *epicstate.Record) error {
	if Sandboxed(record) && confined(record) {
		return errors.New("the agent's sandbox is on, and no check can be run inside it\nhint: to run checks with your rights: epicloop approve --unsandboxed")
	}
	return nil
}

// unasked reports whether a command may run though nobody approved it.
func unasked(record *epicstate.Record) bool {
	return !confined(record) && (record.Driver.Unasked || Sandboxed(record))
}

// Checker returns what runs the epic's checks in a work tree, under the run's
// terms. Name goes into the names of the logs.
func Checker(epic epicstate.Epic, record *epicstate.Record, dir, name string) (gate.Checker, error) {
	settings := record.State.Terms.Settings.WithDefaults(0)
	checker := gate.Checker{
		Dir: dir, Coverage: settings.Coverage, Reports: settings.Reports, Timeout: Minutes(settings.Limits.CheckMinutes),
		Env: installs.Env(dir),
		Log: func() (*os.File, error) {
			path, err := epic.Runtime("checks", name)
			if err != nil {
				return nil, err
			}
			return os.CreateTemp(filepath.Dir(path), name+"-*.log")
		},
	}
	if err := Barred(record); err != nil {
		return checker, err
	}
	if Sandboxed(record) {
		checker.Profile = record.Driver.Profile
		if checker.Sandbox = record.Driver.Sandbox; checker.Sandbox == "" {
			return checker, fmt.Errorf("the session may be sandboxed, and codex was not found to run the checks likewise\n" +
				"hint: put codex on the PATH, or run checks outside the sandbox: epicloop approve --unsandboxed")
		}
	}
	return checker, nil
}

// Minutes converts a limit to a duration, at most a century.
func Minutes(minutes float64) time.Duration {
	return time.Duration(min(minutes, 100*365*24*60) * float64(time.Minute))
}
