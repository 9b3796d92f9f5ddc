package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestLiveForkAndResume(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		p := newLive(t, host, &agent{}, plan(plainCheck+"\nstop: T1", 2))
		p.Headless(host, bindPrompt)
		p.wantState("paused", "T1")
		bound := p.session()
		fork, resume := []string{"--resume", bound, "--fork-session"}, []string{"--resume", bound}
		if host == roles.Codex {
			fork, resume = []string{"fork", bound, "-"}, []string{"resume", bound, "-"}
		}
		if exit := p.Headless(host, "continue", fork...); p.session() == bound {
			t.Fatalf("no fork: %s", exit)
		}
		p.wantState("paused", "T1")
		p.Headless(host, "continue", resume...)
		p.wantSuccess(2)
	})
}

func TestLiveBackgroundWork(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		// The subagent writes T1's note, and only Claude Code's Stop says that it is still at work.
		work := writeNote("T1")
		if host == roles.Claude {
			work = "until epicloop status | grep -q subagent; do sleep 0.1; done; " + work
		}
		subagent := func(t turn) *fakemodel.Reply {
			switch {
			case t.Kind == fakemodel.Subagent && !t.AfterTool():
				return &fakemodel.Reply{Shell: work}
			case t.Kind == fakemodel.Subagent:
				return &fakemodel.Reply{Text: "Written."}
			case host == roles.Codex && t.is(roles.Engineer, "T1") && t.AfterTool() && !strings.Contains(t.Output, "A note."):
				return &fakemodel.Reply{Shell: "until test -s notes/T1.txt; do sleep 0.1; done; cat notes/T1.txt"}
			}
			return nil
		}
		// The shell outlives T2, for it waits for T3's note.
		server := fakemodel.Reply{Shell: writeNote("T2") + "; until test -s notes/T3.txt; do sleep 0.1; done", Background: true}
		p := newLive(t, host, twisted(subagent,
			once(at(roles.Engineer, "T1"), fakemodel.Reply{Spawn: "Write the first note"}),
			once(at(roles.Engineer, "T2"), server),
			once(func(t turn) bool { return t.is(roles.Engineer, "T2") }, fakemodel.Reply{Shell: "until test -s notes/T2.txt; do sleep 0.1; done"}),
		), plan(plainCheck, 3))
		p.Headless(host, bindPrompt)
		p.wantSuccess(3)
		p.wantFirstAttempts()
		if refused := p.turns(says("Accept will be refused")); len(refused) > 0 {
			t.Errorf("work was judged before it was done:\n%s", refused[0].Prompt)
		}
	})
}

// Only Claude Code's hooks follow the agent's cd.
func TestLiveChangedDirectory(t *testing.T) {
	const home = `cd "$(dirname "$HOME")/project" && `
	p := newLive(t, roles.Claude, twisted(
		once(at(roles.Engineer, "T1"), fakemodel.Reply{Shell: writeNote("T1") + " && cd notes"}),
		once(at(roles.Engineer, "T2"), fakemodel.Reply{Shell: "echo note > T2.txt && mkdir gone && cd gone"}),
		once(func(t turn) bool { return t.is(roles.Engineer, "T2") }, fakemodel.Reply{Shell: "rmdir ../gone"}),
		once(at(roles.Engineer, "T3"), fakemodel.Reply{Shell: home + writeNote("T3")}),
	), plan(plainCheck, 3))
	p.Headless(roles.Claude, bindPrompt)
	p.wantSuccess(3)
}

func TestLiveStartedInASubdirectory(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		p := newLive(t, host, twisted(once(at(roles.Engineer, "T1"), fakemodel.Reply{Shell: "echo note > T1.txt"})), plan(plainCheck, 1))
		p.Write("notes/README.md", "Notes\n")
		p.Commit("Make room for notes")
		start := func(prompt string) {
			cmd := p.HeadlessCommand(host, prompt)
			cmd.Dir = p.Path("notes")
			p.Finish(cmd)
		}
		start(bindPrompt)
		if host == roles.Codex { // its agent can write only below where it started
			if len(p.turns(func(t turn) bool { return strings.Contains(t.Output, "epicloop start notes") })) == 0 {
				t.Fatalf("bind named no way on: %s", p.turns(turn.AfterTool)[0].Output)
			}
			start("epicloop start notes")
		}
		p.wantSuccess(1)
	})
}

func TestLiveContinuationCap(t *testing.T) {
	// The script writes each note itself, so that an agent that calls no tool gets its tasks accepted.
	for name, toolsOn := range map[string]string{"no tools": "", "a tool every eighth turn": "T4 T8"} {
		t.Run(name, func(t *testing.T) {
			var notes atomic.Pointer[string]
			p := newLive(t, roles.Claude, twisted(func(t turn) *fakemodel.Reply {
				switch {
				case t.Role != roles.Engineer:
					return nil
				case strings.Contains(toolsOn, t.Task) && !t.AfterTool():
					// The command waits for its own row, since the TUI writes the transcript late.
					return &fakemodel.Reply{Shell: "until grep -rq call-in-" + t.Task + ` "$HOME/.claude/projects"; do sleep 0.1; done`}
				}
				_ = os.WriteFile(filepath.Join(*notes.Load(), t.Task+".txt"), []byte("note\n"), 0o644) // the task's check shows a failure
				return &fakemodel.Reply{Text: t.Task + " is done."}
			}), plan(plainCheck, 9))
			p.Must("mkdir", "notes")
			notes.Store(new(p.Path("notes")))
			s := p.tui()
			s.Type("epicloop start notes")
			for pauses := 1; toolsOn == "" && pauses <= 2; pauses++ {
				p.Eventually("a pause", func() bool {
					return s.shown("used no tool") > 0 && p.status().State == "paused" && len(p.turns(says("You are the"))) >= 8*pauses
				})
				s.idle()
				s.Type("continue")
			}
			s.sees("notes: success")
			p.wantSuccess(9)
		})
	}
}

func TestLiveWakesAfterAnAPIError(t *testing.T) {
	overload := func(t turn) *fakemodel.Reply {
		// Claude Code tries a few times by itself before it gives up.
		if t.is(roles.Engineer, "T1") && !strings.Contains(string(t.Body), "API error has passed") {
			return &fakemodel.Reply{Fault: fakemodel.Overload}
		}
		return nil
	}
	limit := once(at(roles.Techlead, "T2"), fakemodel.Reply{Fault: fakemodel.UsageLimit, ResetAt: time.Now()})
	p := newLive(t, roles.Claude, twisted(overload, limit), plan(plainCheck, 2))
	s := p.tui()
	s.ask("epicloop start notes", "notes: success")
	p.wantSuccess(2)
	p.wantFirstAttempts()
	if n := len(p.turns(at(roles.Techlead, "T2"))); n != 2 {
		t.Errorf("the limited turn was tried %d times, want twice", n)
	}
}

func TestLiveErrorsThatNeedAPerson(t *testing.T) {
	for fault, reason := range map[fakemodel.Fault]string{fakemodel.SignIn: "not signed in", fakemodel.Billing: "billing error"} {
		t.Run(string(fault), func(t *testing.T) {
			var mended atomic.Bool
			p := newLive(t, roles.Claude, twisted(func(t turn) *fakemodel.Reply {
				if t.Role == roles.Engineer && !mended.Load() {
					return &fakemodel.Reply{Fault: fault}
				}
				return nil
			}), plan(plainCheck, 1))
			s := p.tui()
			s.Type("epicloop start notes")
			p.Eventually("a pause", func() bool { return p.status().State == "paused" })
			p.wantState("paused", reason)
			s.sees(map[fakemodel.Fault]string{fakemodel.SignIn: "/login", fakemodel.Billing: "Credit balance"}[fault]) // in Claude Code's words
			mended.Store(true)
			s.ask("That is mended", reason)
			p.heard("That is mended")
			s.idle()
			s.ask("continue", "notes: success")
			p.wantFirstAttempts()
		})
	}
}

// Codex tells no hook of an API error, so status reads it from the rollout.
func TestLiveCodexAPIError(t *testing.T) {
	p := newLive(t, roles.Codex, twisted(once(at(roles.Engineer, "T1"), fakemodel.Reply{Fault: fakemodel.UsageLimit})), plan(plainCheck, 1))
	p.Headless(roles.Codex, bindPrompt)
	if status := p.Must("epicloop", "status"); !strings.Contains(status, "usage-limit") || !strings.Contains(status, "continue") {
		t.Errorf("status does not say why nothing moves:\n%s", status)
	}
	p.goOn("continue")
	p.wantSuccess(1)
	p.wantFirstAttempts()
}

func TestLiveTokenLimit(t *testing.T) {
	// Each request uses 150 tokens and a task takes three, so the limit falls in T2,
	// or a turn to either side if the host writes its transcript late.
	tracker := plan(plainCheck+"\nlimits: {tokens: 700}", 3)
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		t.Run("counted", func(t *testing.T) {
			p := newLive(t, host, &agent{}, tracker)
			p.Headless(host, bindPrompt)
			p.wantState("paused", "tokens")
			if s := p.status(); s.Task == "" || s.Tasks[2].Status == "done" {
				t.Errorf("paused at %+v", s)
			}
			for range 2 {
				if p.status().State == "paused" {
					p.goOn("continue")
				}
			}
			p.wantSuccess(3)
		})
		t.Run("no transcript", func(t *testing.T) {
			p := newLive(t, host, &agent{}, tracker)
			p.Headless(host, bindPrompt, map[roles.Host]string{roles.Claude: "--no-session-persistence", roles.Codex: "--ephemeral"}[host])
			p.wantSuccess(3)
		})
	})
}
