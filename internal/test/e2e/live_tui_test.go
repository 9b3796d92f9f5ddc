package e2e

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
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

// escape interrupts the agent. Keys that follow before the host has read Esc
// would count as pressed with Alt.
func (s tui) escape() {
	s.p.t.Helper()
	s.Press("Escape")
	s.sees(map[roles.Host]string{roles.Claude: "Interrupted", roles.Codex: "Conversation interrupted"}[s.p.host])
	s.idle()
}

// escapeCheck interrupts the slow check, and lets it pass from then on.
func (s tui) escapeCheck() {
	p := s.p
	p.t.Helper()
	p.awaitCheck()
	s.Press("Escape")
	p.Eventually("the check to be ended", func() bool {
		return p.Run("flock", "-n", p.temp("checking"), "true").Code == 0
	})
	s.idle()
	p.Must("rm", p.temp("slow"))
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
// Meanwhile it holds a lock on $TMPDIR/checking.
const slowCheck = `verify: sh slow.sh`

const slowScript = `test -e notes/T2.txt || exit 0
exec 9>"$TMPDIR/lock"; flock 9; mv "$TMPDIR/lock" "$TMPDIR/checking"
while test -e "$TMPDIR/slow"; do sleep 0.1; done
`

func (p *project) temp(name string) string { return filepath.Join(p.Home, "..", "tmp", name) }

func (p *project) slowDown() {
	if _, err := exec.LookPath("flock"); err != nil {
		p.t.Skip("needs flock")
	}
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
		s.escape()
		// Claude Code tells no hook of Esc, and Codex may not leave its hook the
		// time to finish. The next prompt makes up for both.
		s.Type("Wait a moment")
		p.heard("Wait a moment")
		if host == roles.Claude {
			s.sees("the user interrupted")
		}
		s.idle()
		p.wantState("paused", "interrupted")
		first.released.Store(true)
		s.Type("continue")

		s.escapeCheck()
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
		if host == roles.Claude { // Codex holds the line until the check ends
			p.Eventually("the pause to be posted", func() bool {
				return strings.Contains(p.Must("epicloop", "status", "--json"), `"pausing":true`)
			})
		}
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
		s.escape()
		s.Type("/clear")
		p.Eventually("an empty screen", func() bool { return s.shown("You are the") == 0 })
		first.released.Store(true)
		s.ask("epicloop start notes", "--takeover")
		s.idle()
		s.ask("epicloop start notes --takeover", "notes: success")
		p.wantSuccess(1)
	})
}
