package e2e

import (
	"strings"
	"testing"
	"time"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

// independent is plan with tasks that may all run at once.
func independent(tasks int) string {
	return strings.ReplaceAll(plan(plainCheck, tasks), "  - Verify:", "  - Wave: 1\n  - Verify:")
}

func (p *project) wantNoScratchTree() {
	p.t.Helper()
	if list := p.Must("git", "worktree", "list"); strings.Count(list, "\n") != 1 {
		p.t.Errorf("worktrees are left:\n%s", list)
	}
}

func TestRunJobsWithConflictAndFailure(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		clashes := func(task string) twist {
			return once(at(roles.Engineer, task), fakemodel.Reply{Shell: writeNote(task) + " && echo " + task + " >> README.md"})
		}
		p := newProject(t, host, twisted(clashes("T1"), clashes("T2"), givingUp("T3")), independent(4))
		first, second := "T1", "T2" // in the order of landing
		out := p.run(3, "--jobs", "3")
		if strings.Contains(out, "T1 conflicts") {
			first, second = second, first
		}
		p.wantText(out, second+" conflicts")
		for i, c := range p.wantResult("PARTIAL", "partial_implementation").Plan.Components {
			if (c.Status == "SUCCESS") == (i == 2) || c.Retries > 0 {
				t.Errorf("component: %+v", c)
			}
		}
		p.wantTurns(roles.Engineer, "", 5)
		p.wantText(p.Must("git", "show", "refs/epicloop/notes/"+second+"/1:README.md"), second)
		if readme := p.Read("README.md"); readme != "# Project\n"+first+"\n" || p.Exists("notes/T3.txt") {
			t.Errorf("conflicting or failed work is in the tree: %q", readme)
		}
		p.wantNoScratchTree()
	})
}

func TestRunKilledAmongJobs(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		midTurn := func(t turn) bool { return t.is(roles.Engineer, "T1") && t.AfterTool() }
		p := newProject(t, host, twisted(once(midTurn, fakemodel.Reply{Hang: true}), once(at(roles.Engineer, "T3"), fakemodel.Reply{Hang: true})), independent(3))
		run := p.inBackground(p.runCommand("--jobs", "2"))
		p.awaitEngineer("T3") // so T2 is built
		p.Eventually("T1's note", func() bool { return len(p.turns(midTurn)) > 0 })
		run.crash()
		p.awaitNoProcess()
		p.wantResult("", "")

		p.wantText(p.run(0, "--jobs", "2"), "T1, with the engineer's turn")
		p.wantSuccess(3)
		p.wantTurns(roles.Engineer, "T2", 1)
		p.wantText(p.Must("git", "show", "HEAD:notes/T1.txt"), "A note.\nA note.") // the second engineer had the work of the first
		p.wantNoScratchTree()
	})
}

// BenchmarkRunJobs runs 8 independent tasks, on each of which the model spends 10
// seconds, serially and then 4 at a time. Run it with -benchtime 1x.
func BenchmarkRunJobs(b *testing.B) {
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
				m.Write(trackerFile, independent(8))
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
