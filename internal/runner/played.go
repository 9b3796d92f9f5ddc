package runner

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/hook/transcript"
	"epicloop/internal/report/display"
	"epicloop/internal/runner/worker"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// played is how a turn went, over all its tries.
type played struct {
	Outcome  worker.Outcome
	Message  string
	Detail   string
	Denied   []string
	Fallback string // the model that stood in
	Spend    epicstate.Spend
}

func (p *played) add(result worker.Result, model string) {
	p.Outcome, p.Message, p.Detail, p.Denied = result.Outcome, secret.Redact(result.Message), secret.Redact(result.Detail), result.Denied
	if p.Spend.Model = result.Model; p.Spend.Model == "" {
		p.Spend.Model = model
	}
	if result.Usage != (transcript.Usage{}) {
		if p.Spend.Usage == nil {
			p.Spend.Usage = &transcript.Usage{}
		}
		*p.Spend.Usage = p.Spend.Usage.Plus(result.Usage)
	}
	if result.USD != nil {
		if p.Spend.CostUSD == nil {
			p.Spend.CostUSD = new(float64)
		}
		*p.Spend.CostUSD += *result.USD
	}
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
	tree, err := r.epic.Snapshot(epicstate.BookGlobs(), r.record.Checkout.NotWork())
	if err != nil {
		return false // the step meets the same trouble, and says so
	}
	changes, _ := r.epic.Changes(state.TurnTree, tree, epicstate.BookGlobs())
	return len(changes) == 0
}

func showDenied(denied []string) string {
	var calls []string
	for _, call := range slices.Compact(slices.Sorted(slices.Values(denied))) {
		calls = append(calls, display.Fit(secret.Redact(call), 120))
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
