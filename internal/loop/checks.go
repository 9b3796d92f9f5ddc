package loop

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// Sandboxed reports whether a run's checks must stay inside Codex's sandbox.
func Sandboxed(record *epicstate.Record) bool {
	return record.Driver.Sandboxed && !record.State.Terms.Options.Unsandboxed
}

// unasked reports whether a command may run though nobody approved it.
func unasked(record *epicstate.Record) bool { return record.Driver.Unasked || Sandboxed(record) }

// Checker returns what runs the epic's checks in a work tree, under the run's
// terms. Name goes into the names of the logs.
func Checker(epic epicstate.Epic, record *epicstate.Record, dir, name string) (gate.Checker, error) {
	settings := record.State.Terms.Settings.WithDefaults(0)
	checker := gate.Checker{
		Dir: dir, Coverage: settings.Coverage, Timeout: Minutes(settings.Limits.CheckMinutes),
		Log: func() (*os.File, error) {
			path, err := epic.Runtime("checks", name)
			if err != nil {
				return nil, err
			}
			return os.CreateTemp(filepath.Dir(path), name+"-*.log")
		},
	}
	if Sandboxed(record) {
		if checker.Sandbox = record.Driver.Sandbox; checker.Sandbox == "" {
			return checker, fmt.Errorf("the session is sandboxed, and codex was not found to run the checks likewise\n" +
				"hint: put codex on the PATH, or run checks outside the sandbox: epicloop approve --unsandboxed")
		}
	}
	return checker, nil
}

// Minutes converts a limit to a duration, at most a century.
func Minutes(minutes float64) time.Duration {
	return time.Duration(min(minutes, 100*365*24*60) * float64(time.Minute))
}

// runChecks runs checks in the work tree, and tells the files that they make
// from the work.
func (s *Step) runChecks(checks []roles.Check) ([]roles.Receipt, error) {
	c := &s.Record.Checkout
	checker, err := Checker(s.Epic, s.Record, s.Epic.Root, fmt.Sprintf("turn-%d", s.Record.State.Turn))
	if err != nil {
		return nil, err
	}
	checker.OnStart = s.OnCheck
	before := map[string]int64{}
	for path := range c.Made {
		before[path] = s.written(path)
	}
	receipts, err := checker.Run(s.ctx, checks)
	if err != nil {
		return nil, err
	}
	// A file stays the checks' own unless someone else wrote it last.
	made := map[string]int64{}
	for path, last := range c.Made {
		if now := s.written(path); now != 0 && (now != before[path] || now == last) {
			made[path] = now
		}
	}
	wasMade, seen := c.Made, c.Seen
	c.Made = made
	changes, err := s.look()
	if err != nil {
		return nil, err
	}
	created := only(changes, func(change git.Change) bool { _, was := wasMade[change.Path]; return !change.Old.Exists() && !was })
	if len(created) > 0 {
		c.Made, c.Seen = maps.Clone(made), seen
		for _, change := range created {
			c.Made[change.Path] = s.written(change.Path)
		}
		if changes, err = s.look(); err != nil {
			return nil, err
		}
	}
	if s.Record.State.Work != nil {
		s.touch(changes)
	} else if len(changes) > 0 && len(c.Touched) == 0 {
		// A tracked file that only a check changed holds no work of the user's.
		own := only(changes, func(change git.Change) bool { _, dirty := c.Dirty[change.Path]; return !dirty })
		err = s.rebase()
		c.Dirty = withoutKeys(c.Dirty, pathSet(own))
	}
	return receipts, err
}
