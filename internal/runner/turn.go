package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/internal/runner/worker"
	"epicloop/internal/secret"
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
		Turn: host.Turn{
			Model: t.agent.Model, Dir: r.epic.Root, EpicDir: r.epic.Path(), BooksOnly: state.Role != roles.Engineer,
			AllowTools: r.AllowTools, SkipPermissions: r.SkipPermissions,
		},
		Run: r.id, Host: t.agent.Host, Prompt: prompt, Redact: secret.NewRedactor,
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
		if content, err := json.Marshal(kept); err == nil && kept.Played.Outcome == host.Finished {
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

// A keptTurn is a finished turn on disk. Name and Started tell it from another run's.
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
