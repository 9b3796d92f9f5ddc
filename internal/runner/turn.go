package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate/scan"
	"epicloop/internal/loop"
	"epicloop/internal/report/display"
	"epicloop/internal/runner/worker"
	"epicloop/roles"
)

// A turn is one job for a fresh agent.
type turn struct {
	label    string // on the screen
	name     string // of its log
	task     string
	agent    roles.Agent
	implicit bool // nobody named the fallback
	request  worker.Request
}

// newTurn prepares the pending role's turn, on a task if one is given.
func (r *Runner) newTurn(task roles.Task, prompt string) turn {
	state := &r.record.State
	settings := state.Terms.Settings
	t := turn{label: strings.TrimSpace(task.ID + " " + string(state.Role)), task: task.ID}
	if state.Role == roles.Reviewer {
		t.label = roles.PlanReviewer + " reviewer"
		if len(state.Review.Queue) > 0 {
			t.label = state.Review.Queue[0] + " reviewer"
		}
	}
	t.name = fmt.Sprintf("%04d-%s", state.Turn, strings.ReplaceAll(t.label, " ", "-"))
	t.agent = r.Cast.agent(settings, state.Role, "")
	if state.Role == roles.Engineer && task.Model != "" {
		usual := t.agent
		t.agent = r.Cast.agent(settings, state.Role, task.Model)
		// A plan may name a model of the other host's.
		if t.agent.Fallback == "" && t.agent.Host == usual.Host && t.agent.Model != usual.Model {
			t.agent.Fallback, t.implicit = cmp.Or(usual.Model, hostDefault), true
		}
	}
	t.request = worker.Request{
		Run: r.id, Host: t.agent.Host, Model: t.agent.Model, Dir: r.epic.Root, Prompt: prompt,
		EpicDir: r.epic.Path(), BooksOnly: state.Role != roles.Engineer,
		AllowTools: r.AllowTools, SkipPermissions: r.SkipPermissions, Redact: scan.NewRedactor,
		Timeout: loop.Minutes(settings.Limits.TaskMinutes), Idle: cmp.Or(r.Idle, loop.Minutes(settings.Limits.IdleMinutes)),
	}
	if state.Work == nil {
		// A short allowance for tasks must not cut a plan or a review short.
		t.request.Timeout = max(t.request.Timeout, loop.Minutes(roles.Settings{}.WithDefaults(0).Limits.TaskMinutes))
	}
	if e := state.Entry(task.ID); e != nil && state.Role == roles.Engineer {
		for _, check := range state.TaskChecks(e) {
			if check.Source != roles.CoverageCheck && state.Terms.MayRun(check.Command, false) {
				t.request.Commands = append(t.request.Commands, check.Command)
			}
		}
	}
	// A turn gets what is left of each allowance, so that none is overrun by much.
	for _, g := range state.Gauges() {
		switch left := max(g.Limit-g.Used, 0.0001); g.Name {
		case "hours":
			t.request.Timeout = min(t.request.Timeout, loop.Minutes(left*60))
		case "task-minutes":
			t.request.Timeout = min(t.request.Timeout, loop.Minutes(left))
		case "usd", "task-usd":
			t.request.MaxUSD = min(cmp.Or(t.request.MaxUSD, left), left)
		}
	}
	t.request.Timeout = min(t.request.Timeout, cmp.Or(r.Timeout, t.request.Timeout))
	return t
}

// hostDefault stands, as a fallback, for whichever model the host would choose.
const hostDefault = "default"

// planned returns the tracker's tasks by id; none if it does not parse.
func (r *Runner) planned() map[string]roles.Task {
	tasks := map[string]roles.Task{}
	if t, err := r.epic.Tracker(); err == nil {
		for _, task := range t.Plan.Tasks {
			tasks[task.ID] = task
		}
	}
	return tasks
}

// playTurn has the pending turn played in the epic's own work tree.
func (r *Runner) playTurn(ctx context.Context) error {
	state := &r.record.State
	var task roles.Task
	if state.Work != nil {
		if state.Role == roles.Engineer {
			task = r.planned()[state.Work.Task]
		}
		task.ID = state.Work.Task
	}
	t := r.newTurn(task, r.prompt)
	file, err := r.epic.Runtime("turns", "unfed.json")
	if err != nil {
		return err
	}
	// A turn that ended is kept until its step has, so that a run that is killed
	// during the checks does not pay for the turn twice.
	kept := keptTurn{Name: t.name, Started: r.record.Started}
	if !kept.load(file) {
		if kept.Played, err = r.play(ctx, t); err != nil {
			return err
		}
		if content, err := json.Marshal(kept); err == nil && kept.Played.Outcome == worker.Finished {
			_ = epicstate.WriteFile(file, content)
		}
	}
	event := kept.Played.event(t)
	if event.Kind == roles.Stop && r.stalledByDenial(kept.Played) {
		event.Kind, event.Ending = roles.Retried, denial(kept.Played.Denied)
	}
	if event.Kind == roles.Stalled {
		r.screen.Println(fmt.Sprintf("%s: %s.", t.label, event.Text))
	}
	if err := r.feed(ctx, event, kept.Played.Spend); err != nil {
		return err
	}
	_ = os.Remove(file)
	return nil
}

type keptTurn struct {
	Name    string
	Started time.Time
	Played  played
}

func (k *keptTurn) load(file string) bool {
	var stored keptTurn
	content, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(content, &stored) != nil || stored.Name != k.Name || !stored.Started.Equal(k.Started) {
		return false
	}
	*k = stored
	return true
}

// played is how a turn went, over all its tries.
type played struct {
	Outcome  worker.Outcome
	Message  string
	Detail   string
	Denied   []string
	Fallback string // the model that stood in
	Spend    epicstate.Spend
}

// event says what the turn means to the machine.
func (p played) event(t turn) roles.Event {
	event := roles.Event{Kind: roles.Stop, Text: p.Message}
	if p.Fallback != "" {
		event.Guardrail = &roles.Guardrail{Type: "fallback", Value: p.Fallback}
	}
	host := t.agent.Host
	trouble := func(reason, wayOn string) {
		event.Kind = roles.Retried
		event.Ending = roles.Ending{Cause: roles.HostTrouble, Reason: strings.TrimSuffix(reason+": "+p.Detail, ": "), WayOn: wayOn}
	}
	switch p.Outcome {
	case worker.Finished:
	case worker.SignIn:
		trouble(fmt.Sprintf("%s is not signed in", host), fmt.Sprintf("sign in to %s, then: epicloop run", host))
	case worker.Billing:
		trouble(fmt.Sprintf("%s reported a billing error", host), "settle that, then: epicloop run")
	case worker.UnknownModel:
		trouble(fmt.Sprintf("%s does not know the model", showAgent(t.agent)), "name another with --model, --role or the task's Model, then: epicloop run")
	case worker.UsageLimit, worker.Overload:
		trouble(fmt.Sprintf("%s's API stayed unavailable", host), "epicloop run")
	case worker.Cancelled:
		event.Kind = roles.Retried
	default:
		event.Kind, event.Text = roles.Stalled, fmt.Sprintf("the %s agent %s", host, map[worker.Outcome]string{
			worker.Idle: "hung", worker.TimedOut: "ran out of time", worker.OverBudget: "ran out of budget", worker.Crashed: "died",
		}[p.Outcome])
		if p.Detail != "" {
			event.Text += ": " + p.Detail
		}
	}
	return event
}

// stalledByDenial reports whether a turn lacked permissions and achieved nothing.
func (r *Runner) stalledByDenial(p played) bool {
	state := &r.record.State
	if len(p.Denied) == 0 {
		return false
	}
	if state.Role != roles.Engineer {
		_, found := roles.ParseControl(p.Message)
		return !found
	}
	tree, err := r.epic.Snapshot(epicstate.BookGlobs(), nil)
	if err != nil {
		return false // the step meets the same trouble, and says so
	}
	changes, _ := r.epic.Changes(state.TurnTree, tree, epicstate.BookGlobs())
	for _, change := range changes {
		if _, made := r.record.Checkout.Made[change.Path]; !made {
			return false
		}
	}
	return true
}

func showDenied(denied []string) string {
	var calls []string
	for _, call := range slices.Compact(slices.Sorted(slices.Values(denied))) {
		calls = append(calls, display.Fit(scan.Redact(call), 120))
	}
	return strings.Join(calls[:min(len(calls), 5)], ", ")
}

func denial(denied []string) roles.Ending {
	return roles.Ending{
		Cause:  roles.PermissionDenied,
		Reason: "the agent achieved nothing, and was denied: " + showDenied(denied),
		WayOn:  "run again with --allow-tool RULE for what it needs, or with --dangerously-skip-permissions",
	}
}
