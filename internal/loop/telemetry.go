package loop

import (
	"cmp"
	"math"
	"strconv"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// telemetry returns the events that a decision amounts to, in their order.
func (a *application) telemetry() []epicstate.Event {
	var events []epicstate.Event
	add := func(event epicstate.Event) {
		event.T, event.Seq = a.At, a.Seq+1
		events = append(events, event)
	}
	task := ""
	if work := a.Record.State.Work; work != nil {
		task = work.Task
	}
	if a.Event.Kind == roles.Start {
		add(epicstate.Event{Event: epicstate.RunStarted, Text: string(a.state.Mode)})
	}
	if a.Spoke != nil {
		add(a.turnEvent())
	}
	for _, receipt := range a.Event.Facts.Checks {
		receipt.Tail = prose.ClipStart(receipt.Tail, 600)
		add(epicstate.Event{Event: epicstate.CheckRan, TaskID: task, Receipt: &receipt})
	}
	for _, g := range a.Guardrails {
		add(epicstate.Event{Event: epicstate.GuardrailHit, TaskID: g.Task, Type: g.Type, Value: g.Value})
	}
	if closed := a.Closed; closed != nil {
		add(a.taskEndEvent())
		if closed.Status == roles.OnHold {
			add(epicstate.Event{Event: epicstate.QuestionAsked, TaskID: closed.Work.Task, Text: closed.Summary})
		}
	}
	for _, logged := range a.Logged {
		add(epicstate.Event{Event: epicstate.Logged, Text: logged.Heading + ". " + logged.Text})
	}
	if s := a.summary; s != nil {
		add(epicstate.Event{
			Event: epicstate.SprintEnded, SprintID: a.PhaseEnded, Seconds: s.used.Seconds, Tokens: s.used.Tokens,
			TasksCompleted: &s.done, TasksFailed: &s.failed, TotalCostUSD: s.used.USD, GuardrailEvents: &s.guardrails,
		})
	}
	if a.Milestone != "" {
		add(epicstate.Event{Event: epicstate.MilestoneEnded, Text: a.Milestone})
	}
	if a.PhaseBegun != "" {
		add(epicstate.Event{Event: epicstate.SprintStarted, SprintID: a.PhaseBegun})
	}
	for _, id := range a.Begun {
		e := a.state.Entry(id)
		wave, _ := strconv.Atoi(e.Wave)
		model := cmp.Or(a.planned(id).Model, a.state.Terms.Settings.Roles[roles.Engineer].Model)
		if !a.Record.Driver.Headless {
			model = a.Spend.Model // a session has one model, whatever the plan says
		}
		add(epicstate.Event{Event: epicstate.TaskStarted, TaskID: id, SprintID: e.Phase, Wave: wave, Spend: epicstate.Spend{Model: model}})
	}
	if a.Ended {
		add(epicstate.Event{Event: epicstate.RunEnded, State: a.state.Standing, Type: string(a.state.Ending.Cause), Text: a.state.Ending.Reason})
	}
	return events
}

func (a *application) turnEvent() epicstate.Event {
	seconds := a.Spend.LaneSeconds
	if seconds == 0 && !a.Record.SentAt.IsZero() {
		seconds = a.At.Sub(a.Record.SentAt).Seconds()
		for _, receipt := range a.Event.Facts.Checks {
			seconds -= receipt.Seconds
		}
	}
	return epicstate.Event{
		Event: epicstate.TurnEnded, Role: a.Spoke.Role, Turn: a.Spoke.Turn, TaskID: a.Spoke.Task, Verdict: a.Spoke.Verdict,
		Seconds: math.Round(max(seconds, 0)*1000) / 1000, Text: prose.ClipMiddle(a.Event.Text, 4000), Spend: a.Spend,
	}
}

func (a *application) taskEndEvent() epicstate.Event {
	w := a.Closed.Work
	outcome := map[roles.Status]string{roles.Done: "pass", roles.Failed: "fail"}[a.Closed.Status]
	event := epicstate.Event{
		Event: epicstate.TaskEnded, TaskID: w.Task, SprintID: a.state.Entry(w.Task).Phase, Outcome: cmp.Or(outcome, "skip"),
		RetryCount: new(max(w.Attempts-1, 0)), Tokens: w.Used.Tokens, WallMin: math.Round(w.Used.Seconds/60*1000) / 1000,
		Commit: a.commit, Text: a.Closed.Summary,
	}
	if w.Used.USD > 0 {
		event.CostUSD = &w.Used.USD
	}
	return event
}
