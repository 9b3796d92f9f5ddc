package loop

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// gather adds to an event the facts that the machine asked for.
func (s *Step) gather(event *roles.Event, need *roles.Need) (err error) {
	facts := &event.Facts
	if len(need.Checks) > 0 {
		// The diff is read meanwhile, and again only if a check changes the tree.
		var reading sync.WaitGroup
		if from, to := s.Record.Checkout.Base, s.Record.Checkout.Seen; need.Scan {
			reading.Go(func() { _, _ = s.readDiff(from, to) })
		}
		receipts, err := s.runChecks(need.Checks)
		reading.Wait()
		if err != nil {
			return err
		}
		facts.Checks, event.Tree = append(facts.Checks, receipts...), s.Record.Checkout.Seen
	}
	switch {
	case need.Scan:
		facts.Scan, err = s.scan()
	case need.Survey:
		facts.Survey, err = s.survey(need.Files)
	case need.Panel:
		facts.Panel, err = s.panel()
	}
	return err
}

// Sandboxed reports whether a run's checks must stay inside Codex's sandbox.
func Sandboxed(record *epicstate.Record) bool {
	return record.Driver.Sandboxed && !record.State.Terms.Options.Unsandboxed
}

// unasked reports whether a command may run though nobody approved it.
func (s *Step) unasked() bool { return s.Record.Driver.Unasked || Sandboxed(s.Record) }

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
	written := func(path string) int64 { return gate.ModTime(filepath.Join(s.Epic.Root, path)) }
	before := map[string]int64{}
	for path := range c.Made {
		before[path] = written(path)
	}
	receipts, err := checker.Run(s.ctx, checks)
	if err != nil {
		return nil, err
	}
	// A file stays the checks' own unless someone else wrote it last.
	made := map[string]int64{}
	for path, last := range c.Made {
		if now := written(path); now != 0 && (now != before[path] || now == last) {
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
			c.Made[change.Path] = written(change.Path)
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

// readDiff returns the work between two trees.
func (s *Step) readDiff(from, to string) (gate.Diff, error) {
	if s.diff.From == from && s.diff.To == to {
		return s.diff, nil
	}
	diff, err := gate.ReadDiff(s.Epic.Repo, from, to, epicstate.BookGlobs())
	if err == nil {
		s.diff = diff
	}
	return diff, err
}

// scan scans the task's diff. Tests that were seen red are new in that diff, so
// what became of them since is scanned too.
func (s *Step) scan() (*roles.Scan, error) {
	state, c := &s.Record.State, &s.Record.Checkout
	checks := state.TaskChecks(state.Entry(state.Work.Task))
	for _, command := range state.Terms.Settings.Until {
		checks = append(checks, roles.Check{Command: command, Source: roles.UntilCheck})
	}
	// A script that checks a later task is not this task's to weaken either.
	for _, command := range state.Terms.Approved {
		if strings.ContainsAny(command, "/.") && len(checks) < 200 {
			checks = append(checks, roles.Check{Command: command, Source: roles.TaskCheck})
		}
	}
	var sinceRed []roles.Finding
	if red := state.Work.RedTree; red != "" {
		diff, err := s.readDiff(red, c.Seen)
		if err != nil {
			return nil, err
		}
		sinceRed = diff.Scan(s.Epic.Root, checks).Findings
	}
	diff, err := s.readDiff(c.Base, c.Seen)
	if err != nil {
		return nil, err
	}
	result := diff.Scan(s.Epic.Root, checks)
	for _, f := range sinceRed {
		if !slices.ContainsFunc(result.Findings, func(g roles.Finding) bool { return g.ID == f.ID }) {
			result.Findings = append(result.Findings, f)
		}
	}
	result.ChangesTests = state.Work.TestsFirst && diff.ChangesTests()
	result.TestsAdded = diff.TestsAdded()
	return &result, nil
}

// survey checks the explorer's files against the repository.
func (s *Step) survey(files []string) (*roles.Survey, error) {
	survey := &roles.Survey{}
	for _, file := range files {
		path := filepath.FromSlash(file)
		if filepath.IsAbs(path) {
			path, _ = filepath.Rel(s.Epic.Root, path)
		}
		if !filepath.IsLocal(path) || gate.ModTime(filepath.Join(s.Epic.Root, path)) == 0 {
			survey.Missing = append(survey.Missing, file)
		}
	}
	if len(files) > 0 {
		return survey, nil
	}
	// A repository is new while it holds only prose and dot files.
	code, err := s.Epic.Changes("", s.Record.Checkout.Seen, []string{".*", ".*/**", "**/*.md", "**/*.txt", "LICEN[CS]E*", "README*"})
	survey.New = len(code) == 0
	return survey, err
}
