package e2e

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"epicloop/internal/host"
	"epicloop/internal/test/fakemodel"
	"epicloop/roles"
)

// holding is a script that waits for as long as there is a file "hold" in the
// home, and shows that it does with the file "held", which git ignores.
const holding = "#!/bin/sh\nwhile test -f ~/hold; do touch held; sleep 0.1; done\necho released\n"

func (p *project) hold() {
	p.Write("wait", holding)
	p.Write(".gitignore", "held\n")
	p.Commit("Add a script that waits")
	p.Write(p.Home+"/hold", "")
}

func (p *project) awaitHeld() {
	p.t.Helper()
	p.Eventually("the script to wait", func() bool { return p.Exists("held") })
}

func (p *project) release() { p.Must("rm", p.Home+"/hold") }

// waitsIn has the first engineer of a task write its note and run that script,
// again and again if the host tires of waiting for it.
func waitsIn(task string) twist {
	session := ""
	return func(t turn) *fakemodel.Reply {
		switch {
		case session == "" && t.is(roles.Engineer, task):
			session = t.Session
			return &fakemodel.Reply{Shell: writeNote(task) + " && ./wait"}
		case t.Session == session && t.is(roles.Engineer, task) && !strings.Contains(t.Output, "released"):
			return &fakemodel.Reply{Shell: "./wait"}
		}
		return nil
	}
}

const mayWait = "--allow-tool=Bash(./wait)"

func TestRunEndedInATurn(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // so that children do not inherit nohup
	}
	for sig, code := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGTERM: 5, syscall.SIGHUP: 5} {
		t.Run(sig.String(), func(t *testing.T) {
			onBothHosts(t, func(t *testing.T, host roles.Host) {
				p := newProject(t, host, twisted(waitsIn("T1")), plan(plainCheck, 1))
				p.hold()
				run := p.inBackground(p.runCommand(mayWait))
				p.awaitHeld()
				run.signal(sig)
				run.awaitExit(code)
				if sig != syscall.SIGKILL {
					p.awaitNoProcess()
					if used := *p.wantResult("", "interrupted").Metrics.Tokens; used <= fakemodel.DefaultUsage.Total() && host == roles.Claude {
						t.Errorf("the cut turn's tokens are not among %d", used)
					}
					return
				}
				// An agent that is slow to end its command leaves that to the next run.
				p.Eventually("the agent to end", func() bool {
					return !slices.ContainsFunc(p.processes(), func(command string) bool {
						return strings.Contains(command, string(host)) && !strings.Contains(command, "./wait")
					})
				})
				if r := p.wantResult("", ""); r.Phases.Current != "code" {
					t.Errorf("phases: %+v", r.Phases)
				}
				p.wantText(p.run(0), "Resuming at T1, with the engineer's turn")
				p.wantSuccess(1)
				p.wantTurns(roles.Techlead, "", 2)
				p.awaitNoProcess()
			})
		})
	}
}

func TestRunKilledInTheChecks(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		p := newProject(t, host, &agent{}, plan("verify: test ! -d notes || ./wait", 1))
		p.hold()
		run := p.inBackground(p.runCommand())
		p.awaitHeld()
		run.crash()
		p.awaitNoProcess()
		p.wantResult("", "")
		p.release()
		p.run(0)
		p.wantSuccess(1)
		p.wantTurns(roles.Engineer, "", 1) // the finished turn is not paid for twice
	})
}

func TestRunSteeredAndInterruptedOnce(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		p := newProject(t, host, twisted(waitsIn("T1")), plan(plainCheck, 3))
		p.hold()
		run := p.inBackground(p.runCommand(mayWait))
		p.awaitHeld()
		p.wantState("running", "")
		p.wantText(p.run(1), "--takeover")
		p.Must("epicloop", "note", "Mind the commas.")
		p.Must("epicloop", "skip", "T3")
		run.signal(os.Interrupt)
		run.awaitText("Pausing after")
		p.release()
		run.awaitExit(5)
		if r := p.wantResult("", "user_paused"); fmt.Sprint(r.Plan.Components[0].Status, r.Plan.Components[1].Status, r.Plan.Components[2].Status) != "SUCCESSpendingSKIPPED" {
			t.Errorf("components: %+v", r.Plan.Components)
		}
		p.wantText(p.turnsOf(roles.Techlead, "T1")[0].Prompt, "Mind the commas.")
		p.wantTurns(roles.Engineer, "T2", 0)
	})
}

func TestRunTakesOverFromHookAndBack(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		p := newLive(t, host, twisted(waitsIn("T1"), once(at(roles.Engineer, "T2"), fakemodel.Reply{Hang: true})), plan(plainCheck, 2))
		p.hold()
		first := p.inBackground(p.HeadlessCommand(host, bindPrompt))
		p.awaitHeld()
		p.wantText(p.run(1), "--takeover")

		run := p.inBackground(p.runCommand("--takeover"))
		p.awaitEngineer("T2")
		run.awaitText("may still be at work")
		p.release()
		first.awaitExit(0) // its Stop moves nothing
		p.wantTurns(roles.Techlead, "", 2)

		p.Headless(host, bindPrompt+" --takeover")
		run.awaitExit(5)
		run.awaitText("taken over")
		p.wantSuccess(2)
	})
}

func TestRunWaitsOutTheAPI(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		var reset, repeated time.Time
		limited := func(t turn) *fakemodel.Reply {
			if !at(roles.Engineer, "")(t) {
				return nil
			}
			if repeated = time.Now(); !reset.IsZero() {
				return nil
			}
			reset = time.Now().Add(8 * time.Second).Truncate(time.Second) // later than a first back-off; all holds too if it has passed
			return &fakemodel.Reply{Fault: fakemodel.UsageLimit, ResetAt: reset}
		}
		p := newProject(t, host, twisted(limited, once(at(roles.Techlead, "T1"), fakemodel.Reply{Fault: fakemodel.Overload})), plan(plainCheck, 1))
		p.wantText(p.run(0), "trying again in", "an overloaded API")
		if r := p.wantResult("SUCCESS", ""); r.Plan.Components[0].Retries != 0 || r.Metrics.Turns != 3 || repeated.Before(reset) {
			t.Errorf("repeated at %s after a reset at %s: %+v", repeated, reset, r)
		}
	})
}

func TestRunPausedWhileItWaits(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		p := newProject(t, host, twisted(once(at(roles.Engineer, ""), fakemodel.Reply{Fault: fakemodel.UsageLimit})), plan(plainCheck, 1))
		run := p.inBackground(p.runCommand())
		run.awaitText("a usage limit, trying again in")
		p.wantText(p.Must("epicloop", "status"), "usage limit")
		p.Must("epicloop", "pause")
		run.awaitExit(5)
		p.wantResult("", "user_paused")
	})
}

func TestRunSignInFailureAndFallback(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		busy := func(t turn) bool { return t.Role == roles.Engineer && t.Model == "first" }
		p := newProject(t, host, twisted(
			whenever(func(t turn) bool { return t.Model == "locked" }, fakemodel.Reply{Fault: fakemodel.SignIn}),
			whenever(busy, fakemodel.Reply{Fault: fakemodel.Overload})), plan(plainCheck, 1))
		p.wantText(p.run(5, "--model", "locked"), "is not signed in")
		p.wantResult("", "host_error")

		p.wantText(p.run(0, "--model", "first", "--fallback-model", "second"), "falling back to the second model")
		p.wantText(p.Read(epicFolder+".runtime/telemetry.jsonl"), "guardrail_triggered", "fallback")
	})
}

func TestRunTaskModelOfTheOtherHost(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		unknown := whenever(func(t turn) bool { return t.Model == "foreign" }, fakemodel.Reply{Fault: fakemodel.UnknownModel})
		p := newProject(t, host, twisted(unknown), plan(plainCheck, 1)+"  - Model: foreign\n")
		p.wantText(p.run(0), "falling back to the default model")
	})
}

func TestRunHungWorker(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		p := newProject(t, host, twisted(whenever(func(t turn) bool { return t.Model == "silent" }, fakemodel.Reply{Hang: true})), plan(plainCheck, 1))
		// Only turns that are meant to hang are given little time.
		run := p.inBackground(p.runCommand("--role", "engineer=silent"))
		p.awaitEngineer("")
		run.crash()
		p.wantText(p.run(5, "--role", "engineer=silent", "--idle-timeout", "2s"), "hung")
		p.wantResult("", "stalled")
		p.awaitNoProcess()
		p.run(0)
		if p.wantResult("SUCCESS", "").Plan.Components[0].Retries != 0 {
			t.Error("the hang cost an attempt")
		}
	})
}

func TestRunLimits(t *testing.T) {
	wordy := host.Usage{Input: 100, Output: 30_000}
	for _, limit := range []string{"tokens: 20000", "usd: 0.2", "task-usd: 0.2", "task-turns: 1", "task-minutes: 0.02"} {
		t.Run(limit, func(t *testing.T) {
			onBothHosts(t, func(t *testing.T, host roles.Host) {
				reply := fakemodel.Reply{Text: "Nothing yet.", Usage: wordy, Hang: strings.Contains(limit, "minutes")}
				p := newProject(t, host, twisted(whenever(at(roles.Engineer, ""), reply)), plan(plainCheck+"\nlimits: {"+limit+"}", 1))
				if host == roles.Codex && strings.Contains(limit, "usd") {
					p.wantText(p.run(0, "--dry-run"), "Codex reports no cost")
					return
				}
				p.wantText(p.run(5), "the limit "+limit+" is used up")
				p.wantResult("", "limit")
				p.wantTurns(roles.Techlead, "", 1)
			})
		})
	}
}
