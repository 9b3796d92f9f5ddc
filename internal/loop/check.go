package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/internal/workspace/installs"
	"epicloop/roles"
)

// check runs the job's checks, and scans what has changed.
func (j *jobRun) check(ctx context.Context) error {
	w := j.space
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
	if due := only(j.Checks, isNew); len(due) > 0 {
		checker, err := j.checker(w.Root)
		if err != nil {
			return err
		}
		if checked.Receipts, err = checker.Run(ctx, due); err != nil {
			return err
		}
		if err := w.LookAfterCheck(); err != nil {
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
	if !j.Scan || j.attempt != nil && w.Files().Work != checked.Before.Work {
		return nil // in the second case the checks are about to run again
	}
	var err error
	if checked.Scan, err = j.scan(); err != nil || j.attempt == nil || j.RedStep {
		return err
	}
	checked.Base, err = j.tryBase(ctx, checked.Receipts)
	return err
}

// checker returns what runs the job's checks in a work tree.
func (j *jobRun) checker(dir string) (gate.Checker, error) {
	checker, err := Checker(j.Epic, j.Record, dir, fmt.Sprintf("turn-%d", j.Record.State.LastTurn))
	if dir != j.Epic.Root {
		checker.Env = installs.Env(dir)
	}
	if tell := j.loop.OnCheck; tell != nil {
		checker.OnStart = func(command string) { tell(j.Task, command) }
	}
	return checker, err
}

// tryBase finds out whether an epic's check that has failed would fail without the
// task's work too. That is in doubt only if the person has changed the project
// since it was last green. It returns nil if there is no doubt, or no telling.
func (j *jobRun) tryBase(ctx context.Context, receipts []roles.Receipt) (*roles.Receipt, error) {
	gate, base := &j.Record.State.Gate, j.space.Base
	failed := func(r roles.Receipt) bool {
		return r.Failed() && slices.Contains(j.Record.State.Terms.Settings.Verify, r.Command) && !slices.Contains(gate.RedVerify, r.Command)
	}
	i := slices.IndexFunc(receipts, failed)
	if i < 0 || gate.Good == "" || gate.Good == base {
		return nil, nil
	}
	// The checks before it may build what it uses.
	checks := j.Checks[:slices.IndexFunc(j.Checks, func(c roles.Check) bool { return c.Command == receipts[i].Command })+1]
	last := func(tree string) (*roles.Receipt, error) {
		ran, err := j.checkElsewhere(ctx, tree, checks)
		if err != nil {
			return nil, err
		}
		return &ran[len(ran)-1], nil
	}
	onBase, err := last(base)
	if err == nil && onBase.Failed() {
		// A scratch tree may lack something, so its failure counts only if it can pass.
		var onGood *roles.Receipt
		if onGood, err = last(gate.Good); err == nil && onGood.Failed() {
			err = fmt.Errorf("in a scratch tree %s even on code that has passed it; see %s", onGood, onGood.Log)
		}
	}
	if err != nil {
		j.loop.tell("The project has changed outside %s, and whether that broke the check could not be tried: %v", j.Task, err)
		return nil, ctx.Err()
	}
	return onBase, nil
}

// checkElsewhere runs checks on a tree, in a scratch tree that is then removed.
func (j *jobRun) checkElsewhere(ctx context.Context, tree string, checks []roles.Check) ([]roles.Receipt, error) {
	scratch, err := j.scratchOf(ctx, "trial-"+j.Task, tree)
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	checker, err := j.checker(scratch.Root)
	if err != nil {
		return nil, err
	}
	return checker.Run(ctx, checks)
}

func (f facts) readDiff(from, to string) (gate.Diff, error) {
	return gate.ReadDiff(f.Epic.Repo, from, to, f.Epic.BookGlobs())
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
