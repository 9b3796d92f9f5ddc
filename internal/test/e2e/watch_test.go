package e2e

import (
	"strings"
	"testing"
	"time"

	"epicloop/hook"
	"epicloop/internal/test/fakemodel"
	"epicloop/roles"
)

// Codex goes idle on an API error and tells no hook. Two watchers wake it once
// for each error, and not before a usage limit's reset.
func TestWatchWakesCodex(t *testing.T) {
	var last fakemodel.Request
	var reset time.Time
	a := &agent{}
	a.twists = []twist{
		// A model that is told to carry on still has its last instructions.
		func(asked turn) *fakemodel.Reply {
			if !strings.HasPrefix(asked.Prompt, hook.WakeText) {
				last = asked.Request
				return nil
			}
			if time.Now().Before(reset) {
				t.Errorf("woken %v before the reset", time.Until(reset))
			}
			last.Calls = asked.Calls
			return new(a.play(readTurn(last)))
		},
		once(at(roles.Engineer, "T1"), fakemodel.Reply{Fault: fakemodel.Overload}),
		func(asked turn) *fakemodel.Reply {
			if !reset.IsZero() || !asked.is(roles.Techlead, "T2") {
				return nil
			}
			reset = time.Now().Add(12 * time.Second).Truncate(time.Second) // later than a back-off; all holds too if it has passed
			return &fakemodel.Reply{Fault: fakemodel.UsageLimit, ResetAt: reset}
		},
	}
	p := newLive(t, roles.Codex, a, plan(plainCheck, 3))
	first, second := p.Terminal("epicloop", "watch"), p.Terminal("epicloop", "watch")
	first.WaitFor("notes: idle")
	p.TUI(roles.Codex).Type(bindPrompt)
	first.WaitFor("notes: success")
	second.WaitFor("notes: success")
	p.wantSuccess(3)

	requests := p.Model.Requests(fakemodel.Turn)
	if wakes := strings.Count(string(requests[len(requests)-1].Body), hook.WakeText); wakes != 2 {
		t.Errorf("two errors were answered with %d wakes", wakes)
	}
	p.Must("epicloop", "debug", "--replay")
}
