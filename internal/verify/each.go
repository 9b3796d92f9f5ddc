package verify

import (
	"context"
	"slices"

	"epicloop/internal/gate"
	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// atEachCommit checks each task at its own commit, and repeats the experiments of
// one that is on record as proved.
func (p *Proof) atEachCommit(ctx context.Context, mayRun map[string]bool, started func(task, command string)) error {
	name, unlock, err := claimScratch(p.epic)
	if err != nil {
		return err
	}
	defer unlock()
	for i := range p.Tasks {
		t := &p.Tasks[i]
		if t.Commit == "" || !slices.ContainsFunc(t.Checks, func(r roles.Receipt) bool { return mayRun[r.Command] }) {
			continue
		}
		lab := &loop.Lab{Epic: p.epic, Record: p.record, Name: name, OnStart: func(command string) { started(t.ID, command) }}
		err := p.atCommit(ctx, lab, t, mayRun)
		if lab.Close(); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			t.Problem = err.Error()
		}
	}
	return nil
}

func (p *Proof) atCommit(ctx context.Context, lab *loop.Lab, t *Task, mayRun map[string]bool) error {
	checker, err := lab.Checker(ctx, t.Commit+"^{tree}")
	if err != nil {
		return err
	}
	// Which tests failed at the time is not on record, but how many did is.
	checker.Past = gate.Past{Baseline: len(t.oldFailures) > 0, Accepted: true, Before: func(string) results.Run { return results.Run{} }}
	known, err := runOnce(ctx, checker, t.Checks, mayRun)
	fill(t.Checks, known)
	for i, r := range t.Checks {
		t.Checks[i].OldFailures = r.OldFailures && r.Tests.Failed <= t.oldFailures[r.Command]
	}
	if err != nil || t.Proof != roles.Proved || resultOf(t.Checks) != roles.Passed {
		return err
	}
	task := experiment.Task{Repo: p.epic.Repo, Before: p.epic.Resolve(t.parent + "^{tree}"), After: p.epic.Resolve(t.Commit + "^{tree}"), Skip: p.epic.BookGlobs(), Scratch: lab.Observe}
	if t.parent == "" || task.Before == "" {
		return nil // a first commit, or a shallow clone, has nothing to compare with
	}
	if task.Changes, err = p.epic.Changes(task.Before, task.After, task.Skip); err != nil {
		return err
	}
	for _, r := range t.Checks {
		if r.Source == roles.CoverageCheck {
			continue
		}
		var c experiment.Check
		c.After, _ = gate.Observed(p.epic.Root, r)
		if c.Before, err = lab.Observe(ctx, task.Before, r.Check, nil); err != nil {
			return err
		}
		task.Checks = append(task.Checks, c)
	}
	out, err := experiment.Try(ctx, task)
	if err == nil {
		t.Proof, t.Repeated = out.Proof, true
	}
	return err
}
