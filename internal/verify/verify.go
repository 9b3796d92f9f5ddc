// Package verify proves an epic again without a model, by running the checks of
// its done tasks. It writes only their logs, which git ignores.
package verify

import (
	"context"
	"slices"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/loop"
	"epicloop/internal/report"
	"epicloop/internal/shell"
	"epicloop/roles"
)

// Options say how an epic is proved.
type Options struct {
	// Each proves each task at its own commit, and not on the work tree.
	Each bool
	// Agent is true in an agent's shell, where nobody can approve a command.
	Agent bool
	// AllowNoReceipt lets a task without a receipt stand unless a check of it fails.
	AllowNoReceipt bool
}

// A Proof is an epic's checks and, after Run, what came of them. As JSON it is
// the output of verify, in which no list is null.
type Proof struct {
	Slug   string `json:"slug"`
	Each   bool   `json:"each"`
	Proved bool   `json:"proved"`
	// Commands may run, and Unapproved may not.
	Commands   []string `json:"commands"`
	Unapproved []string `json:"unapproved"`
	Sandboxed  bool     `json:"sandboxed"`
	Tasks      []Task   `json:"tasks"`
	// Until holds the epic's final checks, if no task is left to do.
	Until []roles.Receipt `json:"until"`

	options Options
	epic    epicstate.Epic
	record  *epicstate.Record // whose terms the checks run under
	past    gate.Past
}

// A Task is a done task's part of a proof.
type Task struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Commit is empty if the branch has none for the task.
	Commit string `json:"commit"`
	// Receipt is true if the task's handoff records a check that passed.
	Receipt bool `json:"receipt"`
	// Result is passed, failed or not run.
	Result roles.Result    `json:"result"`
	Checks []roles.Receipt `json:"checks"`
	// Problem is why the checks could not be run at the task's commit.
	Problem string `json:"problem"`
	// Proof is as it is on record, unless Repeated says that the experiments were run again.
	Proof    roles.Proof `json:"proof"`
	Repeated bool        `json:"repeated"`

	parent      string         // the commit before its work
	oldFailures map[string]int // by command, as it was accepted
}

// Plan lists the checks, all of them not run. While a run is open, and for an
// agent, only the commands that a person approved for the latest run may run.
// Otherwise the caller must show Commands, as the opening of a run does.
func Plan(v *report.View, options Options) *Proof {
	p := &Proof{
		Slug: v.Slug, Each: options.Each, Commands: []string{}, Unapproved: []string{}, Tasks: []Task{}, Until: []roles.Receipt{},
		options: options, epic: v.Epic, record: v.Record, past: loop.KnownFailures(v.Epic, &v.Record.State),
	}
	person := !v.Record.State.Open && !options.Agent
	if person {
		p.record = &epicstate.Record{State: roles.State{Terms: roles.Terms{Settings: v.Settings}}}
	}
	p.Sandboxed = loop.Sandboxed(p.record)
	terms := &p.record.State.Terms
	for task := range v.With(roles.Done) {
		p.Tasks = append(p.Tasks, p.planTask(v, task))
	}
	if len(p.Tasks) == 0 {
		return p
	}
	var checks []roles.Receipt
	if options.Each {
		checks = pending(checks, "", terms.Settings.Setup)
	} else if !slices.ContainsFunc(v.Tasks, func(t report.Task) bool { return t.Status != roles.Done && !t.Aside }) {
		p.Until = pending(p.Until, roles.UntilCheck, v.Settings.Until)
	}
	seen, approved := map[string]bool{}, map[string]bool{}
	for _, command := range terms.Approved {
		approved[command] = true
	}
	for _, check := range append(checks, p.all()...) {
		switch command := check.Command; {
		case seen[command] || check.Source == roles.CoverageCheck:
		case person || approved[command]:
			p.Commands = append(p.Commands, command)
		default:
			p.Unapproved = append(p.Unapproved, command)
		}
		seen[check.Command] = true
	}
	return p
}

func (p *Proof) planTask(v *report.View, task *report.Task) Task {
	t := Task{ID: task.ID, Title: task.Title, Commit: v.Commit(task), Result: roles.NotRun, Checks: []roles.Receipt{}, Proof: task.Proof, oldFailures: map[string]int{}}
	var receipts []roles.Receipt
	if h := task.Handoff; h != nil && h.Status == roles.Done {
		// An earlier version may have recorded the pass of a check that cannot fail.
		receipts = slices.DeleteFunc(slices.Clone(h.Checks), func(r roles.Receipt) bool { return gate.Unfit([]roles.Check{r.Check}) != nil })
	}
	t.Receipt, t.parent = roles.Verified(receipts), task.Evidence().Base
	// The receipts say what the epic's check was at the task's commit.
	if !p.Each || len(receipts) == 0 {
		t.Checks = pending(t.Checks, roles.EpicCheck, v.Settings.Verify)
	}
	for _, r := range receipts {
		if r.OldFailures {
			t.oldFailures[r.Command] = r.Tests.Failed
		}
		// A check that was red before the run is no proof of that commit, and
		// coverage is judged only against today's setting.
		if p.Each && r.Excused || r.Source == roles.CoverageCheck && r.Command != p.record.State.Terms.Settings.Coverage.File {
			continue
		}
		t.Checks = pending(t.Checks, r.Source, []string{r.Command})
	}
	t.Checks = pending(t.Checks, roles.TaskCheck, task.Verify)
	slices.SortStableFunc(t.Checks, func(a, b roles.Receipt) int { return rank(a) - rank(b) })
	if p.Each && t.Commit == "" {
		if t.Problem = "this branch has no commit for it"; task.Handoff != nil {
			t.Problem += "; in a shallow clone, fetch the whole history"
		}
	}
	return t
}

// rank puts the epic's checks first, for they may build what a task's use.
func rank(r roles.Receipt) int {
	return slices.Index([]roles.Source{roles.EpicCheck, roles.TaskCheck, roles.UntilCheck, roles.CoverageCheck}, r.Source)
}

// pending adds the commands that checks lacks, as not run.
func pending(checks []roles.Receipt, source roles.Source, commands []string) []roles.Receipt {
	for _, command := range commands {
		if !slices.ContainsFunc(checks, func(r roles.Receipt) bool { return r.Command == command }) {
			checks = append(checks, roles.Receipt{Check: roles.Check{Command: command, Source: source}, Result: roles.NotRun})
		}
	}
	return checks
}

func (p *Proof) all() []roles.Receipt {
	var all []roles.Receipt
	for _, t := range p.Tasks {
		all = append(all, t.Checks...)
	}
	return append(all, p.Until...)
}

// Run runs the checks that may run, and tells started of each. It fails only if
// ctx ends, or if no check can be started on the work tree.
func (p *Proof) Run(ctx context.Context, started func(task, command string)) error {
	if err := loop.Barred(p.record); err != nil && len(p.Commands) > 0 {
		return err
	}
	mayRun := map[string]bool{}
	for _, command := range p.Commands {
		mayRun[command] = true
	}
	sweep(ctx, p.epic)
	run := p.onWorkTree
	if p.Each {
		run = p.atEachCommit
	}
	if err := run(ctx, mayRun, started); err != nil {
		return err
	}
	p.Proved = len(p.Until) == 0 || resultOf(p.Until) == roles.Passed
	for i := range p.Tasks {
		t := &p.Tasks[i]
		t.Result = resultOf(t.Checks)
		// A task that was done elsewhere may have no commit, and no check.
		excused := !t.Receipt && p.options.AllowNoReceipt
		nothingToRun := len(t.Checks) == 0 || p.Each && t.Commit == ""
		p.Proved = p.Proved && (t.Result == roles.Passed && (t.Receipt || excused) || excused && nothingToRun)
	}
	return nil
}

func (p *Proof) onWorkTree(ctx context.Context, mayRun map[string]bool, started func(task, command string)) error {
	checker, err := loop.Checker(p.epic, p.record, p.epic.Root, "verify")
	if err != nil {
		return err
	}
	checker.Past, checker.OnStart = p.past, func(command string) { started("", command) }
	known, err := runOnce(ctx, checker, p.all(), mayRun)
	for _, t := range p.Tasks {
		fill(t.Checks, known)
	}
	fill(p.Until, known)
	return err
}

// runOnce runs each command that may run once, and returns the receipts by
// command. Coverage is read last, and only if no command was left out.
func runOnce(ctx context.Context, checker gate.Checker, wanted []roles.Receipt, mayRun map[string]bool) (map[string]roles.Receipt, error) {
	var checks, coverage []roles.Check
	seen, whole, known := map[string]bool{}, true, map[string]roles.Receipt{}
	for _, r := range wanted {
		switch {
		case seen[r.Command]:
		case r.Source == roles.CoverageCheck:
			coverage = append(coverage, r.Check)
		case mayRun[r.Command]:
			if err := shell.Fault(r.Command); err != nil {
				known[r.Command] = roles.Receipt{Result: roles.Red, ExitCode: -1, Tail: err.Error()}
			} else {
				checks = append(checks, r.Check)
			}
		default:
			whole = false
		}
		seen[r.Command] = true
	}
	if whole {
		checks = append(checks, coverage...)
	}
	receipts, err := checker.Run(ctx, checks)
	for _, r := range receipts {
		known[r.Command] = r
	}
	return known, err
}

func fill(checks []roles.Receipt, known map[string]roles.Receipt) {
	for i, check := range checks {
		if r, ok := known[check.Command]; ok {
			r.Check, r.OldFailures = check.Check, r.OldFailures && check.Source == roles.EpicCheck
			checks[i] = r
		}
	}
}

// resultOf is passed only if there are checks, and all of them ran and passed.
func resultOf(checks []roles.Receipt) roles.Result {
	switch {
	case roles.FirstFailed(checks) != nil:
		return roles.Red
	case len(checks) == 0 || slices.ContainsFunc(checks, func(r roles.Receipt) bool { return r.Result == roles.NotRun }):
		return roles.NotRun
	}
	return roles.Passed
}
