package loop

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/proc"
	"epicloop/roles"
)

// Self is the path of the epicloop binary, which validates phases in the
// background. While it is empty, validations wait for the run's ending.
var Self string

// validateInBackground starts a validation that the next phase does not wait
// for. If it cannot start, or dies, the run's ending makes up for it.
func (s *Step) validateInBackground(phase string) {
	if Self != "" {
		cmd := exec.Command(Self, "validate", "--slug", s.Epic.Slug, "--phase", phase, "--commit", s.Record.Checkout.Head.Commit)
		cmd.Dir = s.Epic.Root
		_ = proc.Detach(cmd)
	}
}

// settleValidations completes, at an ending, the validations that are still
// owed, so that they are listed and committed. No phase is waiting by then. An
// ending that a person or the host forced must be quick, and leaves them.
func (a *application) settleValidations() error {
	standing, cause := a.state.Standing, a.state.Ending.Cause
	owed := a.Record.Validating
	if a.Ended && standing == roles.Success && a.spansPhases() {
		owed = append(slices.Clip(owed), epicstate.WholeEpic)
	}
	if !a.Ended || len(owed) == 0 || standing == roles.Idle || standing == roles.Paused && cause != roles.AtBoundary {
		return nil
	}
	unlock, err := a.Epic.Lock(a.ctx, epicstate.ValidationLock)
	if err != nil {
		return err
	}
	defer unlock()
	known := only(a.Event.Facts.Checks, func(roles.Receipt) bool { return a.Ref == "" })
	if a.accepted() {
		known = slices.Concat(a.Closed.Work.Checks, known)
	}
	// What the checks do to the tree from here on is no part of the commit.
	tree := a.Record.Checkout.Seen
	for _, phase := range owed {
		if v, _ := a.Epic.Validation(phase); v != nil && phase != epicstate.WholeEpic {
			continue
		}
		record := a.nextRecord()
		v := validation{epic: a.Epic, record: record, phase: phase, root: a.Epic.Root, tree: tree, known: known, run: a.runChecks}
		result := v.make()
		if err := a.Epic.WriteValidation(result); err != nil {
			return err
		}
		known = slices.Concat(known, result.Checks)
	}
	a.Record.Validating = nil
	return a.ctx.Err()
}

// spansPhases reports whether a task's own check could have been broken by later
// work that its phase's validation does not see.
func (a *application) spansPhases() bool {
	var first *roles.Entry
	for i := range a.state.Tasks {
		switch e := &a.state.Tasks[i]; {
		case !isDone(e):
		case first != nil && (e.Phase == "" || e.Phase != first.Phase):
			return true
		case first == nil && len(e.Commands()) > 0:
			first = e
		}
	}
	return false
}

// A validation is the proof of one phase on one tree.
type validation struct {
	epic       epicstate.Epic
	record     *epicstate.Record
	phase      string
	root, tree string
	known      []roles.Receipt // for that tree, which need not be run again
	run        func([]roles.Check) ([]roles.Receipt, error)
}

func (v validation) make() epicstate.Validation {
	state := &v.record.State
	result := epicstate.Validation{TargetID: v.phase, Checks: []roles.Receipt{}}
	covers := func(e *roles.Entry) bool { return isDone(e) && (e.Phase == v.phase || v.phase == epicstate.WholeEpic) }
	checks := state.DoneChecks(covers)
	receipts, missing := state.Terms.Receipts(checks, v.known, unasked(v.record))
	result.Checks = append(result.Checks, receipts...)
	var runErr error
	if len(missing) > 0 {
		receipts, runErr = v.run(missing)
		result.Checks = append(result.Checks, receipts...)
	}
	done := handoffs(v.epic, state, covers)
	var scanErr error
	if len(done) > 0 && v.phase != epicstate.WholeEpic {
		var diff gate.Diff
		diff, scanErr = gate.ReadDiff(v.epic.Repo, firstBase(done), v.tree, epicstate.BookGlobs())
		result.Findings = findingsIn(done, diff.Scan(v.root, checks).Findings)
	}
	if err := errors.Join(runErr, scanErr); err != nil {
		result.Error = err.Error()
	}
	result.ValidatedAt = time.Now().UTC().Truncate(time.Second)
	return result
}

// findingsIn keeps the findings in files that the tasks changed, and marks those
// that were waived at the time.
func findingsIn(done []*epicstate.Handoff, findings []roles.Finding) []roles.Finding {
	changed, waived := map[string]bool{"": true}, map[[2]string]string{}
	for _, h := range done {
		for _, file := range h.WhatChanged {
			changed[file.Path] = true
		}
		for _, f := range h.Findings {
			if f.Waived != "" {
				waived[[2]string{f.Rule, f.File}] = f.Waived
			}
		}
	}
	findings = only(findings, func(f roles.Finding) bool { return changed[f.File] })
	for i, f := range findings {
		findings[i].Waived = waived[[2]string{f.Rule, f.File}]
	}
	return findings
}

// Validate proves a phase at a commit, in a worktree of its own, if the run
// still wants that.
func Validate(ctx context.Context, epic epicstate.Epic, phase, commit string) error {
	unlock, err := epic.Lock(ctx, epicstate.ValidationLock)
	if err != nil {
		return err
	}
	defer unlock()
	record, err := epic.Load()
	if err != nil || !slices.Contains(record.Validating, phase) {
		return err
	}
	if v, err := epic.Validation(phase); v != nil || err != nil {
		return err
	}
	if record.Driver.Headless {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		go cancelWithRunner(ctx, epic, cancel)
	}
	scratch, err := NewScratch(ctx, epic, record, "validation", commit)
	if err != nil {
		return err
	}
	defer scratch.Remove()
	run := func(checks []roles.Check) ([]roles.Receipt, error) { return scratch.Checker.Run(ctx, checks) }
	result := validation{epic: epic, record: record, phase: phase, root: scratch.Root, tree: commit, run: run}.make()
	result.Commit = commit
	if head, err := epic.Head(); err != nil || head.Branch != record.Checkout.Head.Branch || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	return epic.WriteValidation(result)
}

// cancelWithRunner keeps a validation from outliving its headless run, however
// that ends. The next ending makes up for it.
func cancelWithRunner(ctx context.Context, epic epicstate.Epic, cancel context.CancelFunc) {
	for ctx.Err() == nil && epic.Held(epicstate.RunnerLock) {
		time.Sleep(300 * time.Millisecond)
	}
	cancel()
}
