package loop

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"epicloop/internal/gate"
	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/internal/host"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// A comparison holds a job's checks against what they did before the work.
type comparison struct {
	*jobRun
	lab *Lab
	// before has a receipt for each command whose earlier results are known.
	before map[string]roles.Receipt
	// retaken holds those that this job has had to take anew.
	retaken []roles.Receipt
	untried []string
}

func (j *jobRun) compare() *comparison {
	c := &comparison{jobRun: j, before: map[string]roles.Receipt{}}
	c.lab = &Lab{Epic: j.Epic, Record: j.Record, Name: "trial", OnStart: j.announce}
	if j.Workspace == roles.Scratch {
		c.lab.Name += "-" + j.Task
	}
	for _, r := range j.Record.State.Before(j.attempt) {
		// The results are in a folder that git ignores, and that an agent may have cleaned.
		if r.Tests.File == "" || gate.ModTime(gate.Under(j.Epic.Root, r.Tests.File)) != 0 {
			c.before[r.Command] = r
		}
	}
	return c
}

func (c *comparison) observed(r roles.Receipt) experiment.Observation {
	seen, _ := gate.Observed(c.Epic.Root, r) // without its results, only the exit code speaks
	return seen
}

// past returns what may excuse a red check in the job's workspace.
func (c *comparison) past() gate.Past {
	w, tree := c.space, c.space.Tree
	edited := sync.OnceValue(func() func(results.Test) bool {
		base, err := w.GateBase()
		if err == nil {
			var edited func(results.Test) bool
			if edited, err = experiment.Edited(c.Epic.Repo, base, tree); err == nil {
				return edited
			}
		}
		return func(results.Test) bool { return true }
	})
	past := gate.Past{Baseline: c.Baseline, Before: func(command string) results.Run { return c.observed(c.before[command]).Run }}
	if past.Flaky = c.Record.State.Gate.Flaky; !c.RedStep && !c.Untouched {
		past.Edited = func(test results.Test) bool { return edited()(test) }
	}
	return past
}

// epicChecks lists the job's checks that every task must pass.
func (c *comparison) epicChecks() []roles.Check {
	checks := only(c.Checks, func(check roles.Check) bool {
		return slices.Contains(c.Record.State.Terms.Settings.Verify, check.Command)
	})
	for i := range checks {
		checks[i].Source = roles.EpicCheck
	}
	return checks
}

// lacksPast reports whether an epic's check has no results to be compared with, as
// after a person has changed the command.
func (c *comparison) lacksPast() bool {
	return slices.ContainsFunc(c.epicChecks(), func(check roles.Check) bool { return c.before[check.Command].Command == "" })
}

// retake runs the epic's checks in a scratch tree, on the tree without the task's
// work, unless their results are of that very tree. It reports whether it has new ones.
func (c *comparison) retake(ctx context.Context) (bool, error) {
	base, err := c.space.GateBase()
	checks := c.epicChecks()
	if err != nil || c.retaken != nil || c.untried != nil || !slices.ContainsFunc(checks, func(check roles.Check) bool { return c.before[check.Command].Tree != base }) {
		return false, err
	}
	c.lendOutput()
	past := c.past()
	past.Baseline = c.lacksPast()
	receipts, err := c.lab.run(ctx, base, checks, past)
	if red := roles.FirstFailed(receipts); red != nil {
		// A scratch tree may lack something, so its failure counts only if it can pass.
		err = fmt.Errorf("in a scratch tree %s; see %s", red, red.Log)
		if good := c.Record.State.Gate.Good; good != "" && good != base {
			if onGood, failure := c.lab.run(ctx, good, checks, past); failure == nil && roles.FirstFailed(onGood) == nil {
				err = nil
			}
		}
	}
	if err != nil {
		c.untried = append(c.untried, "the project has changed outside the task, and the checks could not be tried without its work: "+prose.FirstLine(err.Error()))
		return false, ctx.Err()
	}
	for _, r := range receipts {
		c.before[r.Command] = r
	}
	c.retaken = receipts
	return true, nil
}

// judge runs the experiments on work whose checks hold, and adds what they find to
// its scan. Nothing is charged to the task that the person's changes may have caused.
func (c *comparison) judge(ctx context.Context, checked *roles.Checked) error {
	receipts := slices.Clone(checked.Receipts)
	for i, r := range receipts {
		r.Check = c.Checks[slices.IndexFunc(c.Checks, func(check roles.Check) bool { return check.Command == r.Command })]
		receipts[i] = c.Record.State.Weigh(r, c.attempt)
	}
	var out experiment.Outcome
	var err error
	switch red := roles.FirstFailed(receipts); {
	case red != nil && slices.Contains(c.Record.State.Terms.Settings.Verify, red.Command) && !slices.Contains(c.Record.State.Gate.RedVerify, red.Command):
		if checked.Deficient = c.deficient(ctx); checked.Deficient == "" {
			_, err = c.retake(ctx)
		}
	case red == nil:
		scan, again := checked.Scan.Findings, false
		out, err = c.try(ctx, receipts, scan)
		if err == nil && slices.ContainsFunc(out.Findings, func(f roles.Finding) bool { return f.Rule == "lost-test" }) {
			again, err = c.retake(ctx)
		}
		if again && roles.FirstFailed(c.retaken) == nil {
			out, err = c.try(ctx, receipts, scan)
		}
		checked.Scan.Findings = out.Findings
	}
	out.Untried = append(out.Untried, c.untried...)
	checked.Scan.Experiments, checked.Base = out.Experiments, c.retaken
	return cmp.Or(ctx.Err(), err)
}

// deficient says why a failure in the job's scratch tree cannot count, if the epic's
// checks fail in one even on code that has passed them.
func (c *comparison) deficient(ctx context.Context) string {
	gate := &c.Record.State.Gate
	if c.Workspace != roles.Scratch || gate.ScratchWorks || gate.Good == "" {
		return ""
	}
	receipts, err := c.lab.run(ctx, gate.Good, c.epicChecks(), c.past())
	if red := roles.FirstFailed(receipts); red != nil && err == nil {
		return fmt.Sprintf("%s there even on code that has passed it; see %s", red, red.Log)
	}
	return ""
}

func (c *comparison) try(ctx context.Context, receipts []roles.Receipt, scan []roles.Finding) (experiment.Outcome, error) {
	base, err := c.space.GateBase()
	if err != nil {
		return experiment.Outcome{}, err
	}
	c.lendOutput()
	task := experiment.Task{Repo: c.Epic.Repo, Before: base, After: c.space.Tree, Skip: c.Epic.BookGlobs(), Changes: c.space.GateChanges(), Scan: scan, Scratch: c.lab.Observe}
	for _, r := range receipts {
		task.Checks = append(task.Checks, experiment.Check{Before: c.observed(c.before[r.Command]), After: c.observed(r)})
	}
	out, err := experiment.Try(ctx, task)
	if !roles.Verified(receipts) {
		out.Proof = roles.Unverified
	}
	return out, err
}

// lendOutput gives the lab the workspace's ignored files from now on, since checks often
// need a build that they do not make. A sandbox's own profile may deny such a file by
// its path, and would not know a copy.
func (c *comparison) lendOutput() {
	if !Sandboxed(c.Record) || host.IsStockProfile(c.Record.Driver.Profile) {
		c.lab.OutputOf = &c.space.Repo
	}
}

// pruneResults deletes the stored test results that nothing will be compared with
// again, for those of a big suite take megabytes. No other job may be writing any.
func (f facts) pruneResults() {
	state, needed := &f.Record.State, map[string]bool{}
	receipts := slices.Concat(state.Gate.GoodChecks, state.Gate.Receipts, state.Gate.Whole.Checks)
	for _, a := range state.Attempts {
		receipts = slices.Concat(receipts, a.Before, a.Checks)
	}
	for _, r := range receipts {
		needed[filepath.Base(r.Tests.File)] = true
	}
	if !slices.ContainsFunc(receipts, func(r roles.Receipt) bool { return r.Tests.File != "" }) {
		return
	}
	dir := f.Epic.Path(".runtime", "checks")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" && !needed[entry.Name()] {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
