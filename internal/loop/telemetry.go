package loop

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// telemetry returns the events that a decision amounts to, in their order. Before
// is the record that it was made on.
func (d *decided) telemetry(before *epicstate.Record, spend epicstate.Spend) []epicstate.Event {
	var events []epicstate.Event
	add := func(event epicstate.Event) {
		event.T, event.Seq = d.Event.At, d.Seq
		events = append(events, event)
	}
	o, state := d.Decision, &d.Record.State
	if d.Event.Start != nil {
		add(epicstate.Event{Event: epicstate.RunStarted, Text: string(state.Mode)})
	}
	if spoke := o.Spoke; spoke != nil {
		event := epicstate.Event{
			Event: epicstate.TurnEnded, Role: spoke.Role, Turn: spoke.Turn, TaskID: spoke.Task, Verdict: spoke.Verdict,
			Seconds: math.Round(spoke.Seconds*1000) / 1000, Spend: spend,
		}
		if reply := d.Event.Reply; reply != nil {
			event.Text = prose.ClipMiddle(reply.Text, 4000)
		} else if lost := d.Event.Lost; lost != nil {
			event.Text = lost.Stall
		}
		add(event)
	}
	if r := d.Event.Result; r != nil && r.Checked != nil && before.State.Job(r.Job) != nil {
		for _, receipt := range r.Checked.Receipts {
			if receipt.Tail = prose.ClipStart(receipt.Tail, 600); !slices.Contains(r.Checked.Reused, receipt.Command) {
				add(epicstate.Event{Event: epicstate.CheckRan, TaskID: before.State.Job(r.Job).Task, Receipt: &receipt})
			}
		}
	}
	for _, g := range o.Guardrails {
		add(epicstate.Event{Event: epicstate.GuardrailHit, TaskID: g.Task, Type: g.Type, Value: g.Value})
	}
	for _, closed := range o.Closed {
		add(taskEndEvent(closed, state.Entry(closed.Attempt.Task).Phase))
		if closed.Status == roles.OnHold {
			add(epicstate.Event{Event: epicstate.QuestionAsked, TaskID: closed.Attempt.Task, Text: closed.Summary})
		}
	}
	for _, logged := range o.Logged {
		add(epicstate.Event{Event: epicstate.Logged, Text: logged.Heading + ". " + logged.Text})
	}
	if s := d.summary; s != nil {
		add(epicstate.Event{
			Event: epicstate.SprintEnded, SprintID: o.PhaseEnded, Seconds: s.used.Seconds, Tokens: s.used.Tokens,
			TasksCompleted: &s.done, TasksFailed: &s.failed, TotalCostUSD: s.used.USD, GuardrailEvents: &s.guardrails,
		})
	}
	if o.Milestone != "" {
		add(epicstate.Event{Event: epicstate.MilestoneEnded, Text: o.Milestone})
	}
	if o.PhaseBegun != "" {
		add(epicstate.Event{Event: epicstate.SprintStarted, SprintID: o.PhaseBegun})
	}
	for _, id := range o.Begun {
		e := state.Entry(id)
		wave, _ := strconv.Atoi(e.Wave)
		model := cmp.Or(d.planned(id).Model, state.Terms.Settings.Roles[roles.Engineer].Model)
		if !d.Record.Driver.Headless {
			model = d.Record.Driver.Model // a session has one model, whatever the plan says
		}
		add(epicstate.Event{Event: epicstate.TaskStarted, TaskID: id, SprintID: e.Phase, Wave: wave, Spend: epicstate.Spend{Model: model}})
	}
	if o.Ended {
		add(epicstate.Event{Event: epicstate.RunEnded, State: state.Status, Type: string(state.Ending.Cause), Text: state.Ending.Reason})
	}
	return events
}

func taskEndEvent(closed roles.Closure, phase string) epicstate.Event {
	a := closed.Attempt
	outcome := map[roles.Status]string{roles.Done: "pass", roles.Failed: "fail"}[closed.Status]
	event := epicstate.Event{
		Event: epicstate.TaskEnded, TaskID: a.Task, SprintID: phase, Outcome: cmp.Or(outcome, "skip"),
		RetryCount: new(max(a.Tries-1, 0)), Tokens: a.Used.Tokens, WallMin: math.Round(a.Used.Seconds/60*1000) / 1000,
		Commit: closed.Work.Commit, Text: closed.Summary,
	}
	if a.Used.USD > 0 {
		event.CostUSD = &a.Used.USD
	}
	return event
}
