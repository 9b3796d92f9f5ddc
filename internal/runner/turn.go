package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/internal/report/display"
	"epicloop/internal/runner/worker"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// runTurn gives a turn to an agent, and feeds how it ended.
func (r *Runner) runTurn(ctx context.Context, t *roles.Turn, lane int) error {
	state := &r.loop.Record().State
	label := turnLabel(state, t)
	row := fmt.Sprint("turn ", t.Number)
	defer r.screen.Show(row, "")
	if t.Delayed && !r.waitOut(ctx, row, label, state.Driver.Outage) {
		return nil
	}
	opened, err := r.loop.OpenTurn(ctx, t.Number)
	if opened.Prompt == "" || err != nil {
		return err
	}
	agent, onlyForName := r.agentFor(state, t, opened.Task)
	request := r.request(state, t, opened, agent)
	spend := epicstate.Spend{Host: agent.Host}
	if r.Jobs > 1 {
		spend.Lane = lane
	}
	for {
		name := fmt.Sprintf("%04d-%s-%d.log", t.Number, strings.ReplaceAll(label, " ", "-"), time.Now().UnixMilli())
		if request.Log, err = r.loop.Epic().Runtime("turns", name); err != nil {
			return err
		}
		r.screen.Begin(row, fmt.Sprintf("%s (%s)", label, showAgent(roles.Agent{Host: agent.Host, Model: request.Model})))
		request.OnActivity = func(line string) { r.screen.Show(row, label+": "+secret.Redact(line)) }
		result, err := worker.Run(ctx, request)
		if err != nil {
			return err
		}
		addSpend(&spend, result, request.Model)
		r.noteSandbox(state, t, agent.Host, result)
		kind := result.Failure.Kind
		unavailable := kind == roles.UsageLimit || kind == roles.Overload
		if ctx.Err() != nil || spend.Fallback != "" || agent.Fallback == "" || kind != roles.UnknownModel && (!unavailable || onlyForName) {
			return r.loop.EndTurn(ctx, t, r.eventOf(label, roles.Agent{Host: agent.Host, Model: request.Model}, result), spend)
		}
		r.screen.Println(fmt.Sprintf("%s: %s; falling back to the %s model.", label, kind, agent.Fallback))
		if spend.Fallback, request.Model = agent.Fallback, agent.Fallback; request.Model == hostDefault {
			request.Model = ""
		}
	}
}

func turnLabel(state *roles.State, t *roles.Turn) string {
	switch {
	case t.Role != roles.Reviewer && t.Task == "" && t.Offer != "":
		return "techlead for " + t.Offer
	case t.Role != roles.Reviewer:
		return strings.TrimSpace(t.Task + " " + string(t.Role))
	case len(state.Review.Queue) > 0:
		return state.Review.Queue[0] + " reviewer"
	}
	return roles.PlanReviewer + " reviewer"
}

// waitOut sleeps until the API is to be tried again, with a countdown. It reports
// whether the turn is still wanted.
func (r *Runner) waitOut(ctx context.Context, row, label string, outage roles.Outage) bool {
	// Until has no monotonic reading, which a laptop's sleep would stop.
	left := time.Until(outage.Until)
	if left > 0 {
		r.screen.Println(fmt.Sprintf("%s: waiting out %s until %s (%s).", label, outage.Reason, display.Time(outage.Until, time.Now()), display.Seconds(left.Round(time.Second).Seconds())))
	}
	for ; left > 0 && ctx.Err() == nil; left = time.Until(outage.Until) {
		r.screen.Countdown(row, fmt.Sprintf("%s: %s, trying again in %s", label, outage.Reason, display.Seconds(left.Round(time.Second).Seconds())))
		select {
		case <-ctx.Done():
		case <-time.After(min(left, time.Second)):
		}
	}
	return ctx.Err() == nil
}

// hostDefault stands, as a fallback, for whichever model the host would choose.
const hostDefault = "default"

// agentFor chooses who plays a turn. A plan may name a model that its host does not
// know, so a task's Model, or Escalate, falls back to the usual one, but only for that.
func (r *Runner) agentFor(state *roles.State, t *roles.Turn, task roles.Task) (agent roles.Agent, onlyForName bool) {
	usual := r.Agents.agent(state.Terms.Settings, t.Role, "")
	if t.Role != roles.Engineer {
		return usual, false
	}
	agent = r.Agents.agent(state.Terms.Settings, t.Role, task.Model)
	if state.Escalates(t) {
		agent.Model = cmp.Or(agent.Escalate, agent.Model)
	}
	if agent.Fallback == "" && agent.Host == usual.Host && agent.Model != usual.Model {
		agent.Fallback, onlyForName = cmp.Or(usual.Model, hostDefault), true
	}
	return agent, onlyForName
}

// permissions returns what the agent of a turn may do.
func (r *Runner) permissions(state *roles.State, t *roles.Turn) host.Turn {
	return host.Turn{
		BooksOnly: t.Role != roles.Engineer, Probes: t.Role == roles.Reviewer,
		Commands: state.CommandsFor(t), Profile: r.loop.Record().Driver.Profile,
		AllowTools: r.AllowTools, SkipPermissions: r.SkipPermissions,
	}
}

// allowed says that in a sentence.
func (r *Runner) allowed(state *roles.State, t *roles.Turn, task roles.Task) string {
	agent, _ := r.agentFor(state, t, task)
	return host.Named(agent.Host).Allowed(r.permissions(state, t))
}

func (r *Runner) request(state *roles.State, t *roles.Turn, opened loop.OpenTurn, agent roles.Agent) worker.Request {
	turn, timeout := r.permissions(state, t), loop.Minutes(state.MinutesLeft(t))
	turn.Model, turn.Effort, turn.Resume = agent.Model, agent.Effort, state.Resume(t, agent.Host)
	turn.Dir, turn.EpicDir, turn.MaxUSD = opened.Dir, r.loop.Epic().Path(), t.USD
	return worker.Request{
		Turn: turn, Run: r.id, Host: agent.Host, Prompt: opened.Prompt, Env: opened.Env, Redact: secret.NewRedactor,
		Timeout: min(timeout, cmp.Or(r.Timeout, timeout)), Idle: cmp.Or(r.Idle, loop.Minutes(state.Terms.Settings.Limits.IdleMinutes)),
	}
}

func addSpend(spend *epicstate.Spend, result host.Result, model string) {
	spend.Model = cmp.Or(result.Model, model)
	if result.Usage != (host.Usage{}) {
		spend.Usage = new(cmp.Or(spend.Usage, &host.Usage{}).Plus(result.Usage))
	}
	if result.USD != nil {
		spend.CostUSD = new(*cmp.Or(spend.CostUSD, new(0.0)) + *result.USD)
	}
}

// eventOf says what the end of an agent means to the machine.
func (r *Runner) eventOf(label string, agent roles.Agent, result host.Result) roles.Event {
	denied, detail := r.showDenied(result.Denied), secret.Redact(result.Detail)
	if len(denied) > 0 {
		r.screen.Println(fmt.Sprintf("%s was denied: %s", label, strings.Join(denied, ", ")))
	}
	switch result.Outcome {
	case host.Finished:
		return roles.Event{Reply: &roles.Reply{Text: result.Message, Denied: denied, Session: roles.Session{Host: agent.Host, ID: result.Session}}}
	case host.Failed:
		f := result.Failure
		return roles.Event{APIError: &roles.APIError{Kind: f.Kind, Host: showAgent(agent), Detail: detail, Since: time.Now().UTC(), ResetAt: f.ResetAt}}
	case host.Cancelled:
		return roles.Event{Lost: &roles.Lost{Cancelled: true}}
	case host.OverBudget:
		r.screen.Println(label + " has used up its share of the budget.")
		return roles.Event{Lost: &roles.Lost{}}
	}
	how := map[host.Outcome]string{host.Idle: "hung", host.TimedOut: "ran out of time", host.Crashed: "died"}[result.Outcome]
	stall := strings.TrimSuffix(fmt.Sprintf("the %s agent %s: %s", agent.Host, how, detail), ": ")
	r.screen.Println(fmt.Sprintf("%s: %s.", label, stall))
	return roles.Event{Lost: &roles.Lost{Stall: stall}}
}

// showDenied gives each denied call once, as a line that may go into the epic's records.
func (r *Runner) showDenied(denied []string) (calls []string) {
	for _, call := range denied {
		if call = display.Fit(r.loop.Epic().Portable(secret.Redact(call)), 120); !slices.Contains(calls, call) {
			calls = append(calls, call)
		}
	}
	return calls
}
