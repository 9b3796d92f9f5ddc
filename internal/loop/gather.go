package loop

import (
	"path/filepath"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/ahead"
	"epicloop/internal/gate"
	"epicloop/roles"
)

// gather adds to an event the facts that the machine asked for.
func (s *Step) gather(event *roles.Event, need *roles.Need) (err error) {
	facts := &event.Facts
	if len(need.Checks) > 0 {
		// The diff is read meanwhile, and again only if a check changes the tree.
		reading := func() (gate.Diff, error) { return s.diff, nil }
		if from, to := s.Record.Checkout.Base, s.Record.Checkout.Seen; need.Scan {
			reading = ahead.Start(func() (gate.Diff, error) { return s.readDiff(from, to) })
		}
		before := s.Record.Checkout.Seen
		receipts, err := s.runChecks(need.Checks)
		// A check that formats or generates has changed what the others proved.
		if err == nil && s.Record.Checkout.Seen != before && roles.FirstFailed(receipts) == nil {
			receipts, err = s.runChecks(need.Checks)
		}
		if _, _ = reading(); err != nil {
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
	checks := s.guardedChecks(state.TaskChecks(state.Entry(state.Work.Task)))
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
	changes, err := s.changesBetween(c.Base, c.Seen)
	if err != nil {
		return nil, err
	}
	result.Findings = append(gate.NestedRepositories(changes), result.Findings...)
	result.ChangesTests = state.Work.TestsFirst && diff.ChangesTests()
	result.TestsAdded, result.Empty = diff.TestsAdded(), len(changes) == 0
	return &result, nil
}

// guardedChecks adds to some checks the others whose scripts the scan guards.
func (s *Step) guardedChecks(checks []roles.Check) []roles.Check {
	state := &s.Record.State
	for _, command := range state.Terms.Settings.Until {
		checks = append(checks, roles.Check{Command: command, Source: roles.UntilCheck})
	}
	// A script that checks a later task is not this task's to weaken either.
	for _, command := range state.Terms.Approved {
		if strings.ContainsAny(command, "/.") && len(checks) < 200 {
			checks = append(checks, roles.Check{Command: command, Source: roles.TaskCheck})
		}
	}
	return checks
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
