package e2e

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"epicloop/internal/fakemodel"
	"epicloop/internal/hosttest"
	"epicloop/roles"
)

// A hold keeps the engineer busy with a task, changing nothing, until the test lets go.
type hold struct {
	task          string
	polls         atomic.Int32
	released      atomic.Bool
	noteIsWritten bool
}

func (h *hold) twist(t turn) *fakemodel.Reply {
	steered := h.polls.Load() > 0 && strings.Contains(t.Prompt, "Finish whatever you were doing")
	switch {
	case !t.is(roles.Engineer, h.task) && !steered || h.noteIsWritten:
		return nil
	case h.released.Load():
		h.noteIsWritten = true
		return &fakemodel.Reply{Shell: writeNote(h.task)}
	}
	h.polls.Add(1)
	return &fakemodel.Reply{Shell: "sleep 1"}
}

// busy waits for fresh proof that the engineer is at work.
func (p *project) busy(h *hold) {
	p.t.Helper()
	before := h.polls.Load()
	p.Eventually("the engineer to be busy with "+h.task, func() bool { return h.polls.Load() > before })
}

// heard waits until words have reached the model.
func (p *project) heard(words string) {
	p.t.Helper()
	p.Eventually(fmt.Sprintf("%q to reach the model", words), func() bool {
		return len(p.turns(func(t turn) bool { return strings.Contains(string(t.Body), words) })) > 0
	})
}

var screens = flag.Bool("screens", false, "log what the user sees after each wait")

// A tui is a user at a host's interactive interface.
type tui struct {
	*hosttest.Screen
	p *project
}

func (p *project) tui() tui {
	p.t.Helper()
	return tui{p.TUI(p.host), p}
}

// shown counts words on the screen, wherever the host has wrapped them.
func (s tui) shown(words string) int {
	return strings.Count(strings.Join(strings.Fields(s.Text()), " "), words)
}

func (s tui) sees(words string) {
	s.p.t.Helper()
	s.p.Eventually(fmt.Sprintf("%q on the screen", words), func() bool { return s.shown(words) > 0 })
	if *screens {
		s.p.t.Log(s.Text())
	}
}

// ask types a line and waits for an answer.
func (s tui) ask(line, answer string) {
	s.p.t.Helper()
	s.Type(line)
	s.sees(answer)
}

// idle waits until the host has no turn in progress.
func (s tui) idle() {
	s.p.t.Helper()
	s.p.Eventually("the turn to end", func() bool { return s.shown("esc to interrupt") == 0 })
}

func TestLiveSteering(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		first, second := &hold{task: "T1"}, &hold{task: "T2"}
		p := newLive(t, host, twisted(first.twist, second.twist), plan(plainCheck, 4))
		s := p.tui()
		s.Type(bindPrompt)

		// In mid-turn, neither a command nor a question ends the loop.
		p.busy(first)
		s.ask("epicloop note keep it short", "Noted.")
		p.busy(first)
		s.ask("epicloop skip T9", `no task "T9"`)
		p.busy(first)
		s.Type("What time is it?")
		p.heard("What time is it?")
		p.busy(first)
		first.released.Store(true)

		p.busy(second)
		s.ask("stop", "pauses after T2")
		second.released.Store(true)
		s.sees("notes: paused")
		s.idle()
		if tasks := p.status().Tasks; tasks[1].Status != "done" || tasks[2].Status == "done" {
			t.Fatalf("want a pause after T2: %+v", tasks)
		}

		s.ask("epicloop skip T4", "T4 set aside")
		s.idle()
		p.wantState("paused", "")
		s.ask("continue", "notes: success")
		p.wantSuccess(3)
		p.wantFirstAttempts()
		if n := len(p.turns(says("Note from the user: keep it short"))); n != 1 {
			t.Errorf("the techlead had the note %d times", n)
		}
	})
}

// slowCheck waits, once T2's note is there, for as long as the file $TMPDIR/slow is.
const slowCheck = `verify: sh slow.sh`

const slowScript = `test -e notes/T2.txt || exit 0
touch "$TMPDIR/checking"
while test -e "$TMPDIR/slow"; do sleep 0.1; done
`

func (p *project) temp(name string) string { return filepath.Join(p.Home, "..", "tmp", name) }

func (p *project) slowDown() {
	p.Write("slow.sh", slowScript)
	p.Write(p.temp("slow"), "")
	p.Commit("Add a check")
}

func (p *project) awaitCheck() {
	p.t.Helper()
	p.Eventually("the check to start", func() bool { return p.Exists(p.temp("checking")) })
}

func TestLiveEscape(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		first := &hold{task: "T1"}
		p := newLive(t, host, twisted(first.twist), plan(slowCheck, 3))
		p.slowDown()
		s := p.tui()
		s.Type("epicloop start notes")

		p.busy(first)
		s.Press("Escape")
		s.idle()
		// Claude Code tells no hook of Esc: the next prompt does.
		s.ask("Wait a moment", "the user interrupted")
		p.heard("Wait a moment")
		s.idle()
		p.wantState("paused", "interrupted")
		first.released.Store(true)
		s.Type("continue")

		p.awaitCheck()
		s.Press("Escape")
		s.idle()
		p.Must("rm", p.temp("slow"))
		s.ask("continue", "notes: success")
		p.wantSuccess(3)
	})
}

func TestLiveTypingDuringACheck(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		p := newLive(t, host, &agent{}, plan(slowCheck, 3))
		p.slowDown()
		s := p.tui()
		s.Type("epicloop start notes")
		p.awaitCheck()
		s.ask("epicloop pause --now", "epicloop pause --now")
		p.Must("rm", p.temp("slow"))
		s.sees("notes: paused")
		s.idle()
		s.ask("continue", "notes: success")
		p.wantSuccess(3)
	})
}

// After /clear the session has a new id, and is bound to nothing.
func TestLiveClear(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		first := &hold{task: "T1"}
		p := newLive(t, host, twisted(first.twist), plan(plainCheck, 1))
		s := p.tui()
		s.Type("epicloop start notes")
		p.busy(first)
		s.Press("Escape")
		s.idle()
		s.Type("/clear")
		p.Eventually("an empty screen", func() bool { return s.shown("You are the") == 0 })
		first.released.Store(true)
		s.ask("epicloop start notes", "--takeover")
		s.idle()
		s.ask("epicloop start notes --takeover", "notes: success")
		p.wantSuccess(1)
	})
}
