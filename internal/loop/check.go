package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/gate"
	"epicloop/internal/gate/experiment"
	"epicloop/internal/git"
	"epicloop/roles"
)

// check runs the job's checks, and scans what has changed.
func (j *jobRun) check(ctx context.Context) (err error) {
	w := j.space
	if err := j.loop.pinLook(ctx, w); err != nil {
		return err
	}
	checked := &roles.Checked{Before: w.Files()}
	j.result.Checked = checked
	known := map[string]roles.Receipt{}
	for _, r := range only(j.Known, func(r roles.Receipt) bool { return r.Tree == w.Tree }) {
		known[r.Command] = r
	}
	isNew := func(c roles.Check) bool { _, ok := known[c.Command]; return !ok }
	if slices.ContainsFunc(j.Checks, func(c roles.Check) bool { return c.Source == roles.CoverageCheck && isNew(c) }) {
		clear(known) // coverage counts only if a check has just written its file
	}
	c := j.compare()
	defer c.lab.Close()
	judging := j.attempt != nil && j.Scan && !j.RedStep
	if judging && c.lacksPast() {
		if _, err := c.retake(ctx); err != nil {
			return err
		}
	}
	if due := only(j.Checks, isNew); len(due) > 0 {
		if checked.Receipts, err = c.runChecks(ctx, due); err != nil {
			return err
		}
	}
	for _, c := range j.Checks {
		if r, ok := known[c.Command]; ok {
			checked.Receipts, checked.Reused = append(checked.Receipts, r), append(checked.Reused, c.Command)
		}
	}
	for i := range checked.Receipts {
		checked.Receipts[i].Tree = w.Tree
	}
	if again, err := j.noteUnsettled(checked); err != nil || again || !j.Scan {
		return err
	}
	if checked.Scan, err = j.scan(); err != nil || !judging {
		return err
	}
	if err := j.loop.pinLook(ctx, w); err != nil {
		return err
	}
	if err := c.judge(ctx, checked); err != nil {
		return err
	}
	_, err = j.noteUnsettled(checked)
	return err
}

// noteUnsettled looks for files of the task's that have changed since the job began. If
// the work goes to the techlead regardless, it lists them in checked. If it is to be
// checked again first, again is true, and the rest of the job would be wasted.
func (j *jobRun) noteUnsettled(checked *roles.Checked) (again bool, err error) {
	w := j.space
	if checked.Unsettled = nil; j.attempt == nil || w.Files().Work == checked.Before.Work {
		return false, nil
	}
	changed, err := w.WorkChangedSince(checked.Before.Tree)
	mixed := w.Mixed()
	if len(changed) == 0 || !j.attempt.GoesOnUnsettled(!slices.ContainsFunc(changed, func(file string) bool { return !slices.Contains(mixed, file) })) {
		return true, err
	}
	checked.Unsettled = changed
	return false, nil
}

// runChecks runs checks in the job's workspace.
func (c *comparison) runChecks(ctx context.Context, checks []roles.Check) ([]roles.Receipt, error) {
	w := c.space
	checker, err := Checker(c.Epic, c.Record, w.Root, fmt.Sprintf("turn-%d", c.Record.State.LastTurn))
	if err != nil {
		return nil, err
	}
	checker.Past, checker.OnStart = c.past(), c.announce
	if c.RedStep && checks[0].Source != roles.TaskCheck {
		checker.Only = experiment.NewTests(w.Work())
	}
	if len(c.Record.State.Jobs) == 1 && c.Record.State.Driver.Slots <= 1 && c.retaken == nil {
		c.pruneResults()
	}
	if err := w.BeginCheck(); err != nil {
		return nil, err
	}
	receipts, err := checker.Run(ctx, checks)
	if err != nil {
		return nil, err
	}
	for i, r := range receipts {
		if checker.Only != nil && r.Tests.Passed > 0 && r.Tests.Failed == 0 {
			receipts[i].Result = roles.Passed // a demand for coverage fails any narrowed run
		}
	}
	return receipts, w.LookAfterCheck()
}

func (j *jobRun) announce(command string) {
	if tell := j.loop.OnCheck; tell != nil {
		tell(j.Task, command)
	}
}

func (f facts) readDiff(from, to string) (gate.Diff, error) {
	if f.lastDiff == nil {
		return gate.ReadDiff(f.Epic.Repo, from, to, f.Epic.BookGlobs())
	}
	if last := f.lastDiff.Load(); last != nil && last.From == from && last.To == to {
		return *last, nil
	}
	diff, err := gate.ReadDiff(f.Epic.Repo, from, to, f.Epic.BookGlobs())
	if err == nil {
		f.lastDiff.Store(&diff)
	}
	return diff, err
}

// scan reads all that the task's commit would add, and all else that has changed in
// agents' turns: being left out of the commit hides no file from the gate.
func (j *jobRun) scan() (result roles.Scan, err error) {
	w, state := j.space, &j.Record.State
	checks := j.guardedChecks(state.DoneChecks(isDone))
	if j.attempt != nil {
		checks = j.guardedChecks(state.TaskChecks(state.Entry(j.Task)))
	}
	add := func(from string, keep func(roles.Finding) bool) (gate.Diff, error) {
		diff, err := j.readDiff(from, w.Tree)
		for _, f := range diff.Scan(w.Root, checks).Findings {
			if keep(f) && !slices.ContainsFunc(result.Findings, func(g roles.Finding) bool { return g.ID == f.ID }) {
				result.Findings = append(result.Findings, f)
			}
		}
		return diff, err
	}
	workBase := w.Tree
	if a := j.attempt; a != nil {
		if workBase, err = w.WorkBase(); err != nil {
			return result, err
		}
		result.Findings = gate.NestedRepositories(w.Work())
		diff, err := add(workBase, func(roles.Finding) bool { return true })
		if err != nil {
			return result, err
		}
		result.TestsAdded, result.ChangesTests = diff.TestsAdded(), a.TestsFirst && diff.ChangesTests()
		// Tests that were seen red are new in that diff, so what became of them is scanned too.
		if a.RedTree != "" {
			others, err := j.Epic.Changes(cmp.Or(a.RedBase, w.Base), w.Base, nil)
			if err != nil {
				return result, err
			}
			if _, err := add(a.RedTree, func(f roles.Finding) bool { return !slices.Contains(git.Paths(others), f.File) }); err != nil {
				return result, err
			}
		}
	}
	gateBase, err := w.GateBase()
	if err == nil && gateBase != workBase {
		// A secret harms nobody in a file that stays uncommitted.
		_, err = add(gateBase, func(f roles.Finding) bool { return f.Blocking && (f.Rule != "secret" || w.Committed(f.File)) })
	}
	return result, err
}

// guardedChecks adds to some checks the others whose scripts the scan guards.
func (f facts) guardedChecks(checks []roles.Check) []roles.Check {
	state := &f.Record.State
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
