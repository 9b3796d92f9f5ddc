package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/internal/proc"
	"epicloop/internal/report"
	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

// onBothHosts runs a test on each host, beside the package's other such tests.
func onBothHosts(t *testing.T, test func(*testing.T, roles.Host)) {
	t.Parallel()
	hosttest.EachHost(t, test)
}

func (p *project) runCommand(flags ...string) *exec.Cmd {
	return p.Command("epicloop", append([]string{"run", "--slug", "notes", "--host", string(p.host)}, flags...)...)
}

// run drives the epic headless, and fails unless that exits with code.
func (p *project) run(code int, flags ...string) (output string) {
	p.t.Helper()
	exit := p.Finish(p.runCommand(flags...))
	if p.t.Log(exit); exit.Code != code {
		p.t.Fatalf("want exit code %d", code)
	}
	return exit.Stdout + exit.Stderr
}

// A background is a command that goes on while the test acts on it.
type background struct {
	p     *project
	cmd   *exec.Cmd
	group *proc.Group
	log   string
}

func (p *project) inBackground(cmd *exec.Cmd) *background {
	p.t.Helper()
	log, err := os.CreateTemp(p.Home, "output")
	if err != nil {
		p.t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	b := &background{p: p, cmd: cmd, log: log.Name()}
	if b.group, err = proc.Start(cmd); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() {
		b.group.Stop(time.Second)
		p.t.Log(b.output())
	})
	return b
}

func (b *background) output() string { return b.p.Read(b.log) }

func (b *background) awaitText(text string) {
	b.p.t.Helper()
	b.p.Eventually(text, func() bool { return strings.Contains(b.output(), text) })
}

func (b *background) signal(sig os.Signal) {
	b.p.t.Helper()
	if err := b.cmd.Process.Signal(sig); err != nil {
		b.p.t.Fatal(err)
	}
}

// awaitExit waits for an exit code, which is -1 for a death by signal.
func (b *background) awaitExit(code int) {
	b.p.t.Helper()
	defer time.AfterFunc(b.p.Patience, func() { b.group.Stop(0) }).Stop()
	if _ = b.group.Wait(); b.cmd.ProcessState.ExitCode() != code {
		b.p.t.Fatalf("want exit code %d, got %s", code, b.cmd.ProcessState)
	}
}

func (b *background) crash() {
	b.p.t.Helper()
	b.signal(os.Kill)
	b.awaitExit(-1)
}

// turnsOf returns the first request of each of a role's turns, on a task or on any.
func (p *project) turnsOf(role roles.Role, task string) []turn { return p.turns(at(role, task)) }

func (p *project) wantTurns(role roles.Role, task string, n int) {
	p.t.Helper()
	if got := len(p.turnsOf(role, task)); got != n {
		p.t.Errorf("the %s had %d turns on %q, want %d", role, got, task, n)
	}
}

func (p *project) awaitEngineer(task string) {
	p.t.Helper()
	p.Eventually("a turn of the engineer", func() bool { return len(p.turnsOf(roles.Engineer, task)) > 0 })
}

// wantResult reads the result file, which must have this status and exit_reason.
func (p *project) wantResult(status, reason report.Text) (r report.Result) {
	p.t.Helper()
	content := p.Read(epicFolder + ".runtime/result.json")
	if err := json.Unmarshal([]byte(content), &r); err != nil || r.Status != status || r.ExitReason != reason {
		p.t.Fatalf("want %q and %q, got %v in:\n%s", status, reason, err, content)
	}
	return r
}

func (p *project) wantText(text string, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// processes lists what is alive with the machine's home in its environment.
func (p *project) processes() (commands []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if env, _ := os.ReadFile(file); slices.Contains(strings.Split(string(env), "\x00"), "HOME="+p.Home) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline"))
			commands = append(commands, string(command))
		}
	}
	return commands
}

func (p *project) awaitNoProcess() {
	p.t.Helper()
	defer func() { p.t.Logf("alive: %q", p.processes()) }()
	p.Eventually("every child to end", func() bool { return len(p.processes()) == 0 })
}

// whenever makes a twist that gives reply each time that when holds.
func whenever(when func(turn) bool, reply fakemodel.Reply) twist {
	return func(t turn) *fakemodel.Reply {
		if !when(t) {
			return nil
		}
		return &reply
	}
}

// givingUp has the techlead fail these tasks.
func givingUp(tasks ...string) twist {
	return func(t turn) *fakemodel.Reply {
		if t.Role != roles.Techlead || !slices.Contains(tasks, t.Task) {
			return nil
		}
		return &fakemodel.Reply{Text: strings.Replace(techlead(t), "verdict: accept", "verdict: fail", 1)}
	}
}

func TestRunToSuccess(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		meddling := once(at(roles.Techlead, "T1"), fakemodel.Reply{Write: &fakemodel.File{Path: "meddled.txt", Content: "x\n"}})
		p := newProject(t, host, twisted(meddling), plan(plainCheck, 2)+"  - Depends: T1\n  - Docs: README.md\n  - Model: for-this-task\n")
		settings := filepath.Join(p.Home, ".claude", "settings.json")
		p.Write(settings, "{}\n")
		config := p.Read(p.CodexConfig())

		out := p.run(0, "--model", "usual", "--role", "techlead=wise")
		p.wantSuccess(2)
		p.wantText(p.Must("git", "branch", "--show-current"), "feature/notes")
		r := p.wantResult("SUCCESS", "")
		if r.Metrics.FilesCreated != 2 || r.Metrics.Turns != 5 || *r.Metrics.Tokens != 8*fakemodel.DefaultUsage.Total() || (r.Metrics.CostUSD != nil) != (host == roles.Claude) {
			t.Errorf("metrics: %+v", r.Metrics)
		}
		second := p.turnsOf(roles.Engineer, "T2")[0]
		p.wantText(second.Prompt, "Write the note for T1", "# Project")
		if models := []string{p.turnsOf(roles.Techlead, "")[0].Model, p.turnsOf(roles.Engineer, "T1")[0].Model, second.Model}; !slices.Equal(models, []string{"wise", "usual", "for-this-task"}) {
			t.Errorf("models: %q", models)
		}
		if logs, _ := filepath.Glob(p.Path(epicFolder + ".runtime/turns/*.log")); len(logs) != 5 {
			t.Errorf("logs: %q", logs)
		}
		if p.Exists("meddled.txt") || p.Exists(".claude") || p.Read(settings) != "{}\n" || p.Read(p.CodexConfig()) != config {
			t.Error("the techlead wrote code, or settings changed")
		}
		if strings.ContainsAny(out, "\x1b\r") {
			t.Error("a pipe got a terminal's codes")
		}
		p.awaitNoProcess()
	})
}

func TestRunOnMixedHosts(t *testing.T) {
	t.Parallel()
	p := &project{hosttest.New(t, (&agent{}).reply, roles.Claude, roles.Codex), t, roles.Codex}
	p.Write(trackerFile, plan(plainCheck, 2)+"  - Model: claude\n")
	p.run(0, "--role", "techlead=claude")
	p.wantSuccess(2)
	var hosts []roles.Host
	for _, turn := range p.turnsOf(roles.Techlead, "") {
		hosts = append(hosts, turn.Host)
	}
	for _, turn := range p.turnsOf(roles.Engineer, "") {
		hosts = append(hosts, turn.Host)
	}
	if !slices.Equal(hosts, []roles.Host{roles.Claude, roles.Claude, roles.Claude, roles.Codex, roles.Claude}) {
		t.Errorf("the techlead's hosts, then the engineer's: %q", hosts)
	}
}

func TestRunFailureEndings(t *testing.T) {
	for cause, story := range map[roles.Cause]struct {
		settings string
		tasks    int
		failing  []string
	}{
		roles.ConsecutiveFailures: {"", 4, []string{"T1", "T2", "T3"}},
		roles.FailureRate:         {"", 5, []string{"T1", "T2", "T4"}},
		roles.StoppedOnFailure:    {"\non-failure: stop", 2, []string{"T1"}},
	} {
		t.Run(string(cause), func(t *testing.T) {
			onBothHosts(t, func(t *testing.T, host roles.Host) {
				p := newProject(t, host, twisted(givingUp(story.failing...)), plan(plainCheck+story.settings, story.tasks))
				p.run(4)
				p.wantResult("FAILED", report.Text(cause))
				p.wantTurns(roles.Engineer, "", story.tasks-1)
				if p.Exists("notes/T1.txt") {
					t.Error("failed work stayed in the tree")
				}
				p.wantText(p.Must("git", "show", "refs/epicloop/notes/T1/1:notes/T1.txt"), "A note.")
			})
		})
	}
}

func TestRunHaltsAtMilestone(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		tracker := strings.NewReplacer(
			"- [ ] T1", "## Milestone M1: First\n### Phase 1: One\n- [ ] T1",
			"- [ ] T2", "### Phase 2: Two\n- [ ] T2",
			"- [ ] T3", "## Milestone M2: Second\n### Phase 3: Three\n- [ ] T3").Replace(plan(plainCheck, 3))
		p := newProject(t, host, &agent{}, tracker)
		p.wantText(p.run(5), "Phase ended", "M1", "epicloop resume", "epicloop run")
		p.wantResult("", "boundary")
		p.wantText(p.turnsOf(roles.Techlead, "T2")[0].Prompt, `Phase "One" has ended`)
		if found, _ := filepath.Glob(p.Path(epicFolder + "validations/*.json")); len(found) != 2 {
			t.Errorf("validations: %q", found)
		}
		p.wantText(p.Read(epicFolder+".runtime/telemetry.jsonl"), "sprint_start", "task_start", "task_end", "sprint_complete")

		p.run(5) // only resume passes a milestone
		p.wantTurns(roles.Engineer, "T3", 0)
		p.Write("notes/T1.txt", "")
		p.wantText(p.Run("epicloop", "resume").Stderr, "does not hold")
		p.Must("git", "checkout", "notes/T1.txt")
		p.wantText(p.Must("epicloop", "resume"), "epicloop run")
		p.run(0)
		p.wantSuccess(3)
	})
}

func TestRunChecksInCodexSandbox(t *testing.T) {
	t.Parallel()
	p := newProject(t, roles.Codex, &agent{}, plan("verify: touch ../outside", 1))
	p.wantText(p.run(5), "sandbox", "approve --unsandboxed")
	if p.wantResult("", "red_baseline"); p.Exists("../outside") || len(p.Model.Requests()) > 0 {
		t.Fatal("the check left the sandbox, or a model was called")
	}
	p.Must("epicloop", "approve", "--unsandboxed")
	p.run(0)
}

// A commit hook could run the engineer's code, and would do so outside the sandbox.
func TestRunOnCodexRunsNoCommitHookUntilApproved(t *testing.T) {
	t.Parallel()
	p := newProject(t, roles.Codex, &agent{}, plan(plainCheck+"\nstop: T1", 2))
	p.Write(".git/hooks/pre-commit", "#!/bin/sh\ntouch .git/hooked\n")
	if p.run(5); p.Exists(".git/hooked") || !strings.Contains(p.Must("git", "log"), "Task: T1") {
		t.Fatal("want T1 committed, and no hook run")
	}
	p.Must("epicloop", "approve", "--unsandboxed")
	p.Must("epicloop", "resume")
	if p.run(0); !p.Exists(".git/hooked") {
		t.Error("the hook did not run after the approval")
	}
}

func TestRunOnTerminal(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		p := newProject(t, host, twisted(whenever(at(roles.Engineer, "T2"), fakemodel.Reply{Hang: true})), plan(plainCheck, 3))
		screen := p.Terminal("epicloop", "run")
		p.awaitEngineer("T2")
		screen.WaitFor("T2 engineer")
		screen.WaitFor("1 of 3")
		t.Log(screen.Text())
		screen.Press("C-c")
		screen.WaitFor("Press Ctrl+C again")
		screen.Press("C-c")
		if code := screen.Wait(); code != "5" {
			t.Errorf("exit code %q, want 5", code)
		}
		text := screen.Text()
		if t.Log(text); strings.Contains(text, "T2 engineer") || strings.Count(text, "1 of 3") != 1 {
			t.Error("a live line was left behind")
		}
		p.wantResult("", "interrupted")
	})
}
