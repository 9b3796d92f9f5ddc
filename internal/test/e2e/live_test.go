package e2e

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

const bindPrompt = "Run: epicloop bind --slug notes --mode implementation"

// newLive is newProject with the hooks installed and trusted. The test runs
// beside others, since most of its time is spent waiting for a host.
func newLive(t *testing.T, host roles.Host, a *agent, tracker string) *project {
	t.Helper()
	t.Parallel()
	p := newProject(t, host, a, tracker)
	p.Must("epicloop", "install-hooks")
	if host == roles.Codex {
		p.TrustHooks()
	}
	return p
}

func twisted(twists ...twist) *agent { return &agent{twists: twists} }

// turns returns the requests of the session's own agent for which keep holds.
func (p *project) turns(keep func(turn) bool) (kept []turn) {
	for _, r := range p.Model.Requests(fakemodel.Turn) {
		if t := readTurn(r); keep(t) {
			kept = append(kept, t)
		}
	}
	return kept
}

func says(words string) func(turn) bool {
	return func(t turn) bool { return strings.Contains(t.Prompt, words) }
}

// session returns the id of the session that last asked the model.
func (p *project) session() string {
	requests := p.Model.Requests(fakemodel.Turn)
	return requests[len(requests)-1].Session
}

// goOn sends a prompt to the last headless session.
func (p *project) goOn(prompt string) {
	p.t.Helper()
	if p.host == roles.Claude {
		p.Headless(p.host, prompt, "--resume", p.session())
	} else {
		p.Headless(p.host, prompt, "resume", p.session(), "-")
	}
}

// wantFirstAttempts fails if the techlead was ever shown a second attempt.
func (p *project) wantFirstAttempts() {
	p.t.Helper()
	if len(p.turns(says("(attempt 1 of"))) == 0 || len(p.turns(says("(attempt 2 of"))) > 0 {
		p.t.Error("want every task reviewed at its first attempt")
	}
}

// TestLiveTenTasks also measures what the loop costs. A request is the loop's
// unless it belongs to an engineer's turn, and the two that bind take are not
// counted. The bytes are all that the conversation grows by from the techlead's
// first prompt to its last reply, as JSON on the wire with the hosts' wrappers,
// less what it grows by inside the engineer's turns.
func TestLiveTenTasks(t *testing.T) {
	const tasks = 10
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		p := newLive(t, host, &agent{}, plan(plainCheck, tasks))
		p.Must("epicloop", "doctor")
		p.Headless(host, bindPrompt)
		p.wantSuccess(tasks)
		p.Must("epicloop", "doctor")
		if commits := p.Must("git", "rev-list", "--count", "HEAD~10"); commits != "2\n" {
			t.Errorf("want only the tasks' commits, got:\n%s", p.Must("git", "log", "--oneline"))
		}

		all := p.Model.Requests()
		requests, size := 0, len(techlead(readTurn(all[len(all)-1])))
		for i := 2; i < len(all); i++ {
			turn := readTurn(all[i])
			if turn.Role != roles.Engineer {
				requests++
			}
			if !turn.AfterTool() {
				size += len(all[i].Body) - len(all[i-1].Body)
			}
		}
		t.Logf("a task costs %.1f requests and %d bytes", float64(requests)/tasks, size/tasks)
		if requests*10 > 11*tasks || size > 4000*tasks {
			t.Error("want at most 1.1 requests and 4,000 bytes")
		}
	})
}

func TestLiveWaysToBind(t *testing.T) {
	// The agent runs the command that the skill shows it, if the skill got there.
	obeySkill := func(t turn) *fakemodel.Reply {
		if t.Role != "" || t.AfterTool() || t.FromHook || !strings.Contains(string(t.Body), "--mode implementation") {
			return nil
		}
		return &fakemodel.Reply{Shell: "epicloop bind --slug notes --mode implementation"}
	}
	for way, prompts := range map[string]map[roles.Host]string{
		"skill": {roles.Claude: "/epicloop notes", roles.Codex: "$epicloop notes"},
		"typed": {roles.Claude: "epicloop start notes", roles.Codex: "epicloop start notes"},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
				p := newLive(t, host, twisted(obeySkill), plan(plainCheck, 1))
				p.Headless(host, prompts[host])
				p.wantSuccess(1)
				if ran := len(p.turns(func(t turn) bool { return t.Role == "" && t.AfterTool() })) > 0; ran != (way == "skill") {
					t.Errorf("the agent ran bind: %t", ran)
				}
			})
		})
	}
}

func TestLiveUnboundSessionIsUntouched(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		p := newLive(t, host, &agent{}, plan(plainCheck, 1))
		p.Headless(host, "epicloop pause")
		wrote := slices.ContainsFunc([]string{".git/epicloop", ".epic-loop/.runtime", filepath.Join(p.Home, ".local/state/epicloop")}, p.Exists)
		if requests := p.Model.Requests(); len(requests) != 1 || requests[0].FromHook || wrote {
			t.Errorf("%d requests; epicloop wrote a file: %t", len(requests), wrote)
		}
	})
}

func TestLivePlanning(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		good := plan(plainCheck, 2)
		p := newLive(t, host, twisted(
			once(func(t turn) bool { return strings.Contains(t.Output, "You are the planner") }, fakemodel.Reply{Text: "How many notes?"}),
			once(says("Two notes"), fakemodel.Reply{Shell: writeFile(trackerFile, good+"  - Depends: T9\n")}),
			once(says("T9"), fakemodel.Reply{Shell: writeFile(trackerFile, good)}),
		), "")
		exit := p.Headless(host, "Run: epicloop bind --slug notes --mode planning")
		if !strings.Contains(exit.Stdout, "How many notes?") || len(p.Model.Requests()) != 2 {
			t.Fatalf("want the planner's question to end the turn: %s", exit)
		}
		p.goOn("Two notes")
		if s := p.status(); s.Mode != "planning" || len(s.Tasks) != 2 || len(p.turns(says("T9"))) != 2 || p.Exists("notes") {
			t.Fatalf("want the broken plan sent back once, and nothing built: %+v", s)
		}
		p.goOn("epicloop start notes")
		p.wantSuccess(2)
	})
}

func TestLiveReview(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		found := false
		p := newLive(t, host, twisted(func(t turn) *fakemodel.Reply {
			if t.Role != roles.Reviewer || found {
				return nil
			}
			found = true
			return &fakemodel.Reply{Text: t.block("verdict: rework", "findings:", "- high | notes/T1.txt:1 | the note says too little")}
		}), plan(plainCheck, 1))
		p.Headless(host, bindPrompt)
		p.goOn("Run: epicloop bind --slug notes --mode review")
		if s := p.status(); s.Mode != "review" || s.State == "running" || len(s.Tasks) != 2 || !strings.Contains(p.Read(trackerFile), "says too little") {
			t.Fatalf("want a follow-up task: %+v", s)
		}
		p.goOn(bindPrompt)
		p.wantSuccess(2)
	})
}

var longEpic = flag.Int("tasks", 12, "the size of TestLiveLongEpic's epic")

// TestLiveLongEpic fills the context in the middle of every fifth task, in the
// engineer's turn and the techlead's by turns.
func TestLiveLongEpic(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		var twists []twist
		for n := 5; n <= *longEpic; n += 5 {
			role := []roles.Role{roles.Techlead, roles.Engineer}[n%2]
			full := fakemodel.Reply{Shell: "true", Usage: fakemodel.DefaultUsage}
			full.Usage.Input = 990_000
			twists = append(twists, once(at(role, fmt.Sprint("T", n)), full))
		}
		p := newLive(t, host, twisted(twists...), plan(plainCheck, *longEpic))
		p.Patience += time.Duration(*longEpic) * 5 * time.Second
		p.Headless(host, bindPrompt)
		p.wantSuccess(*longEpic)
		p.wantFirstAttempts()
		if got := len(p.Model.Requests(fakemodel.Compaction)); got != len(twists) {
			t.Errorf("%d compactions, want %d", got, len(twists))
		}
		if lost := p.turns(func(t turn) bool { return t.Role == "" }); len(lost) != 2 {
			t.Errorf("after a compaction the agent had only: %.300s", lost[len(lost)-1].Prompt)
		}
	})
}
