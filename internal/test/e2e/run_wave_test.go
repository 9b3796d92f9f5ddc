package e2e

import (
	"strings"
	"testing"
	"time"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

// oneWave is plan with every task in the same wave.
func oneWave(tasks int) string {
	return strings.ReplaceAll(plan(plainCheck, tasks), "  - Verify:", "  - Wave: 1\n  - Verify:")
}

func (p *project) wantNoLane() {
	p.t.Helper()
	if list := p.Must("git", "worktree", "list"); strings.Count(list, "\n") != 1 {
		p.t.Errorf("worktrees are left:\n%s", list)
	}
}

func TestRunWaveWithConflictAndFailure(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		clashes := func(task string) twist {
			return once(at(roles.Engineer, task), fakemodel.Reply{Shell: writeNote(task) + " && echo " + task + " >> README.md"})
		}
		p := newProject(t, host, twisted(clashes("T1"), clashes("T2"), givingUp("T3")), oneWave(4))
		p.wantText(p.run(3, "--jobs", "3"), "Wave of 4, 3 at a time", "T2 conflicts")
		for i, c := range p.wantResult("PARTIAL", "partial_implementation").Plan.Components {
			if (c.Status == "SUCCESS") == (i == 2) || c.Retries > 0 {
				t.Errorf("component: %+v", c)
			}
		}
		p.wantTurns(roles.Engineer, "", 5)
		p.wantText(p.Must("git", "show", "refs/epicloop/notes/T2/1:README.md"), "T2")
		if readme := p.Read("README.md"); readme != "# Project\nT1\n" || p.Exists("notes/T3.txt") {
			t.Errorf("parked or failed work is in the tree: %q", readme)
		}
		p.wantNoLane()
	})
}

func TestRunKilledInAWave(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		midTurn := func(t turn) bool { return t.is(roles.Engineer, "T1") && t.AfterTool() }
		p := newProject(t, host, twisted(once(midTurn, fakemodel.Reply{Hang: true}), once(at(roles.Engineer, "T3"), fakemodel.Reply{Hang: true})), oneWave(3))
		run := p.inBackground(p.runCommand("--jobs", "2"))
		p.awaitEngineer("T3") // so T2 is drafted
		p.Eventually("T1's note", func() bool { return len(p.turns(midTurn)) > 0 })
		run.crash()
		p.awaitNoProcess()
		p.wantResult("", "")

		p.wantText(p.run(0, "--jobs", "2"), "Unfinished work on T1 was saved")
		p.wantSuccess(3)
		p.wantTurns(roles.Engineer, "T2", 1)
		p.wantText(p.Must("git", "show", "refs/epicloop/notes/T1/1:notes/T1.txt"), "A note.")
		p.wantNoLane()
	})
}

// BenchmarkRunWave runs 8 independent tasks, on each of which the model spends 10
// seconds, serially and then 4 at a time. Run it with -benchtime 1x.
func BenchmarkRunWave(b *testing.B) {
	slow := func(t turn) *fakemodel.Reply {
		if !at(roles.Engineer, "")(t) {
			return nil
		}
		return &fakemodel.Reply{Shell: writeNote(t.Task), Delay: 10 * time.Second}
	}
	for _, host := range []roles.Host{roles.Claude, roles.Codex} {
		b.Run(string(host), func(b *testing.B) {
			seconds := func(jobs string) float64 {
				m := hosttest.New(b, twisted(slow).reply, host)
				m.Write(trackerFile, oneWave(8))
				began := time.Now()
				if out, err := m.Command("epicloop", "run", "--jobs", jobs).CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				return time.Since(began).Seconds()
			}
			for b.Loop() {
				serial, parallel := seconds("1"), seconds("4")
				b.ReportMetric(serial, "serial-s")
				b.ReportMetric(parallel, "parallel-s")
				b.ReportMetric(serial/parallel, "times-faster")
			}
		})
	}
}
