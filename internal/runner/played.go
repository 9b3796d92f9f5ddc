package runner

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/report/display"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// played is how a turn went, over all its tries.
type played struct {
	Outcome  host.Outcome
	Failure  roles.FailureKind // if it Failed
	Message  string
	Detail   string
	Denied   []string
	Fallback string // the model that stood in
	Spend    epicstate.Spend
}

func (p *played) add(result host.Result, model string) {
	p.Outcome, p.Message, p.Detail, p.Denied = result.Outcome, secret.Redact(result.Message), secret.Redact(result.Detail), result.Denied
	p.Failure = result.Failure.Kind
	if p.Spend.Model = result.Model; p.Spend.Model == "" {
		p.Spend.Model = model
	}
	if result.Usage != (host.Usage{}) {
		if p.Spend.Usage == nil {
			p.Spend.Usage = &host.Usage{}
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
	name := t.agent.Host
	trouble := func(reason, wayOn string) {
		event.Kind = roles.Retried
		event.Ending = roles.Ending{Cause: roles.HostTrouble, Reason: strings.TrimSuffix(reason+": "+p.Detail, ": "), WayOn: wayOn}
	}
	switch {
	case p.Outcome == host.Finished:
	case p.Failure == roles.SignIn:
		trouble(fmt.Sprintf("%s is not signed in", name), fmt.Sprintf("sign in to %s, then: epicloop run", name))
	case p.Failure == roles.Billing:
		trouble(fmt.Sprintf("%s reported a billing error", name), "settle that, then: epicloop run")
	case p.Failure == roles.UnknownModel:
		trouble(fmt.Sprintf("%s does not know the model", showAgent(t.agent)), "name another with --model, --role or the task's Model, then: epicloop run")
	case p.Failure == roles.UsageLimit, p.Failure == roles.Overload:
		trouble(fmt.Sprintf("%s's API stayed unavailable", name), "epicloop run")
	case p.Outcome == host.Cancelled:
		event.Kind = roles.Retried
	default:
		event.Kind, event.Text = roles.Stalled, fmt.Sprintf("the %s agent %s", name, map[host.Outcome]string{
			host.Idle: "hung", host.TimedOut: "ran out of time", host.OverBudget: "ran out of budget", host.Crashed: "died", host.Failed: "died",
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
