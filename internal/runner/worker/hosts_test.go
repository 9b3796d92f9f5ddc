package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"epicloop/internal/host"
	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestMain(m *testing.M) { hosttest.Main(m) }

const epicDir = ".epic-loop/epics/x"

// setUp returns a machine whose model makes the given moves and then says "done".
func setUp(t *testing.T, name roles.Host, moves ...fakemodel.Reply) (*hosttest.Machine, Request) {
	m := hosttest.New(t, func(r fakemodel.Request) fakemodel.Reply {
		if r.Calls < len(moves) {
			return moves[r.Calls]
		}
		return fakemodel.Reply{Text: "done"}
	}, name)
	m.Write(epicDir+"/tracker.md", "- [ ] T1\n")
	m.Write("sub/check", "#!/bin/sh\ntouch \"ran-$1\"\n")
	m.Commit("Add an epic")
	m.Adopt()
	return m, Request{
		Host: name, Turn: host.Turn{Dir: m.Project, EpicDir: m.Path(epicDir)}, Prompt: "go",
		Log: filepath.Join(m.Home, "logs", "turn.log"), Timeout: hosttest.Patience,
	}
}

func expect(ctx context.Context, t *testing.T, r Request, want host.Outcome) host.Result {
	t.Helper()
	result, err := Run(ctx, r)
	if err != nil || result.Outcome != want {
		t.Fatalf("got %+v, %v; want %s", result, err, want)
	}
	return result
}

func write(path string) fakemodel.Reply {
	return fakemodel.Reply{Write: &fakemodel.File{Path: path, Content: "text\n"}}
}

func shell(line string) fakemodel.Reply { return fakemodel.Reply{Shell: line} }

func wantFiles(t *testing.T, m *hosttest.Machine, want map[string]bool) {
	t.Helper()
	for name, exists := range want {
		if m.Exists(name) != exists {
			t.Errorf("%s exists: %t", name, !exists)
		}
	}
	for _, r := range m.Model.Requests() {
		t.Logf("%d: %.200q", r.Calls, r.Output)
	}
}

// inWorktree moves a request to a linked worktree with an awkward name.
func inWorktree(m *hosttest.Machine, r *Request, parent string) {
	r.Dir = filepath.Join(parent, "my tree (é) [1]")
	r.EpicDir = filepath.Join(r.Dir, epicDir)
	m.Must("git", "worktree", "add", "-q", "-b", "side", r.Dir)
	m.Project = r.Dir
}

type shouting struct{ io.Writer }

func (s shouting) Write(p []byte) (int, error) {
	return io.WriteString(s.Writer, strings.ToUpper(string(p)))
}

func (s shouting) Close() error {
	_, err := io.WriteString(s.Writer, "closed")
	return err
}

func TestEngineerTurn(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, r := setUp(t, name, write("new.txt"), shell("./env.sh"), write("../outside"), shell("git commit --allow-empty -m x"), shell("git log --oneline"))
		inWorktree(m, &r, m.Home)
		m.Write("env.sh", "#!/bin/sh\nenv > env.txt\n")
		for _, name := range []string{"CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CLAUDE_PROJECT_DIR"} {
			t.Setenv(name, "of-the-parent")
		}
		var activity []string
		r.Prompt, r.Model, r.Commands = "--go <a> && "+strings.Repeat("é", 100_000), "some-model", []string{"./env.sh"}
		r.OnActivity = func(line string) { activity = append(activity, line) }
		r.Redact = func(w io.Writer) io.WriteCloser { return shouting{w} }
		config := m.Read(m.CodexConfig())

		got := expect(t.Context(), t, r, host.Finished)
		want := host.Usage{Input: 600, Output: 60, CacheRead: 240}
		if got.Message != "done" || got.Model != "some-model" || got.Usage != want || (got.USD != nil) != (name == roles.Claude) {
			t.Errorf("got %+v", got)
		}
		if name == roles.Claude && !slices.Contains(got.Denied, "Bash(git commit --allow-empty -m x)") {
			t.Errorf("denied: %q", got.Denied)
		}
		if last := m.Model.Requests()[5]; last.Prompt != r.Prompt || !strings.Contains(last.Output, "Add an epic") || strings.Contains(last.Output, " x\n") {
			t.Errorf("the model got %.80q and the log %q", last.Prompt, last.Output)
		}
		wantFiles(t, m, map[string]bool{"new.txt": true, "../outside": false, "../.claude/settings.json": false, ".claude": false})
		if env := m.Read("env.txt"); !strings.Contains(env, "EPICLOOP_WORKER=1") || strings.Contains(env, "of-the-parent") {
			t.Errorf("environment:\n%s", env)
		}
		if log := m.Read(r.Log); !strings.Contains(log, `"DONE"`) || !strings.HasSuffix(log, "closed") {
			t.Errorf("log:\n%s", log)
		}
		if len(activity) < 3 || !strings.Contains(activity[0], "new.txt") || !strings.Contains(activity[1], "./env.sh") {
			t.Errorf("activity: %q", activity)
		}
		if m.Read(m.CodexConfig()) != config {
			t.Error("config.toml changed")
		}
	})
}

func TestBooksOnly(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, r := setUp(t, name, write(epicDir+"/docs/plan.md"), write("code.go"), shell("touch touched"), shell("git diff --output=diff"), shell("cat ../../home/.gitconfig"))
		inWorktree(m, &r, os.Getenv("TMPDIR"))
		r.BooksOnly = true
		expect(t.Context(), t, r, host.Finished)
		wantFiles(t, m, map[string]bool{epicDir + "/docs/plan.md": true, "code.go": false, "touched": false, "diff": false})
		if got := m.Model.Requests()[5].Output; !strings.Contains(got, "test@example.invalid") {
			t.Errorf("reading outside the project gave %q", got)
		}
	})
}

func TestOnlyAReviewerMayProbe(t *testing.T) {
	m, r := setUp(t, roles.Claude, shell(`node -e "console.log(6 * 7)"`))
	r.BooksOnly = true
	for _, r.Probes = range []bool{false, true} {
		got, requests := expect(t.Context(), t, r, host.Finished), m.Model.Requests()
		if output := requests[len(requests)-1].Output; strings.HasPrefix(output, "42") != r.Probes || (len(got.Denied) == 0) != r.Probes {
			t.Errorf("with Probes %t: printed %q, denied %q", r.Probes, output, got.Denied)
		}
	}
}

func TestClaudeRunsApprovedChecksOnly(t *testing.T) {
	checks := []string{
		"sub/check 1 && sub/check 2 | cat", `A=b sub/check "3,(x)" 2>&1`, `sub/check 4 'a\|b'`, "sub/check 5 *.md",
		"for i in 6; do sub/check $i; done", "sub/check 7", "cd sub && ./check 8",
	}
	moves := []fakemodel.Reply{shell("sub/check 7 -run One 2>&1 | tail -5"), shell("sub/check no"), shell("sub/check 7 && sub/check never"), shell("sub/check allowed")}
	for _, line := range checks {
		moves = append(moves, shell(line))
	}
	for _, booksOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("BooksOnly=", booksOnly), func(t *testing.T) {
			m, r := setUp(t, roles.Claude, moves...)
			r.Commands, r.AllowTools, r.BooksOnly = checks, []string{"Bash(sub/check allowed)"}, booksOnly
			got := expect(t.Context(), t, r, host.Finished)
			want := []string{"Bash(sub/check no)", "Bash(sub/check 7 && sub/check never)"}
			if !slices.Equal(got.Denied, want) {
				t.Errorf("denied %q, want %q", got.Denied, want)
			}
			wantFiles(t, m, map[string]bool{"ran-2": true, "ran-3,(x)": true, "sub/ran-8": true, "ran-allowed": true, "ran-no": false})
		})
	}
}

func TestSkipPermissions(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, r := setUp(t, name, shell("touch ../outside"))
		r.SkipPermissions, r.BooksOnly = true, true
		if name == roles.Claude && os.Getuid() == 0 {
			if got := expect(t.Context(), t, r, host.Crashed); !strings.Contains(got.Detail, "root") {
				t.Errorf("the refusal to run as root is not passed on: %q", got.Detail)
			}
			return
		}
		expect(t.Context(), t, r, host.Finished)
		wantFiles(t, m, map[string]bool{"../outside": true})
	})
}

func TestAPIErrors(t *testing.T) {
	reset := time.Now().Add(2 * time.Hour).Truncate(time.Second)
	for fault, want := range map[fakemodel.Fault]roles.FailureKind{
		fakemodel.Overload: roles.Overload, fakemodel.UsageLimit: roles.UsageLimit, fakemodel.SignIn: roles.SignIn,
		fakemodel.Billing: roles.Billing, fakemodel.UnknownModel: roles.UnknownModel,
	} {
		t.Run(string(fault), func(t *testing.T) {
			hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
				_, r := setUp(t, name, shell("ls"), fakemodel.Reply{Fault: fault, ResetAt: reset})
				got := expect(t.Context(), t, r, host.Failed)
				if got.Failure.Kind != want || got.Failure.Detail == "" || got.Message != "" || got.Usage != fakemodel.DefaultUsage || got.Failure.ResetAt.Equal(reset) != (want == roles.UsageLimit) {
					t.Errorf("got %+v", got)
				}
			})
		})
	}
}

func TestClaudeBudget(t *testing.T) {
	_, r := setUp(t, roles.Claude, slices.Repeat([]fakemodel.Reply{shell("ls")}, 50)...)
	r.MaxUSD = 0.0005
	if got := expect(t.Context(), t, r, host.OverBudget); *got.USD < r.MaxUSD {
		t.Errorf("cost %v", *got.USD)
	}
}

func TestHungModel(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		_, r := setUp(t, name, fakemodel.Reply{Hang: true})
		r.Idle = time.Second
		expect(t.Context(), t, r, host.Idle)
		r.Idle, r.Timeout = 0, time.Second
		expect(t.Context(), t, r, host.TimedOut)
	})
}

// server stays alive for as long as it holds a lock, which a test can see
// across the process namespace of a sandbox.
const server = "flock lock sh -c 'touch started; sleep 300'"

const awaitStart = "until test -f started; do sleep 0.1; done\n"

func awaitServerEnd(m *hosttest.Machine) {
	lock := flock.New(m.Path("lock"))
	defer lock.Close()
	m.Eventually("the agent's command to end", func() bool {
		free, _ := lock.TryLock()
		return free
	})
}

func TestCancelEndsTheAgentsCommand(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, r := setUp(t, name, shell("ls"), shell(server))
		r.Commands = []string{server}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for ctx.Err() == nil && !m.Exists("started") {
				time.Sleep(20 * time.Millisecond)
			}
			cancel()
		}()
		if got := expect(ctx, t, r, host.Cancelled); got.Usage.Input < fakemodel.DefaultUsage.Input {
			t.Errorf("the tokens of the cut turn are lost: %+v", got.Usage)
		}
		awaitServerEnd(m)
	})
}

func TestServerLeftRunning(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, r := setUp(t, name, fakemodel.Reply{Shell: server, Background: true}, shell("./await"))
		m.Write("await", "#!/bin/sh\n"+awaitStart)
		r.Commands = []string{server, "./await"}
		if got := expect(t.Context(), t, r, host.Finished); got.Message != "done" || !m.Exists("started") {
			t.Errorf("got %+v", got)
		}
		awaitServerEnd(m)
	})
}

func TestCommandLeftInTheBackground(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, r := setUp(t, name, shell("./serve"))
		m.Write("serve", "#!/bin/sh\nsetsid "+server+" >/dev/null 2>&1 &\n"+awaitStart)
		r.Commands, r.SkipPermissions = []string{"./serve"}, name == roles.Codex // whose sandbox would end it
		if expect(t.Context(), t, r, host.Finished); !m.Exists("started") {
			t.Error("the command did not start")
		}
		awaitServerEnd(m)
	})
}

func TestClaudeSubagentIsAwaited(t *testing.T) {
	m := hosttest.New(t, func(r fakemodel.Request) fakemodel.Reply {
		switch {
		case r.Kind == fakemodel.Subagent:
			return fakemodel.Reply{Text: "found it", Delay: grace + time.Second}
		case strings.Contains(string(r.Body), "found it"):
			return fakemodel.Reply{Text: "done"}
		case r.AfterTool():
			return fakemodel.Reply{Text: "waiting"}
		}
		return fakemodel.Reply{Spawn: "look"}
	}, roles.Claude)
	m.Adopt()
	got := expect(t.Context(), t, Request{Host: roles.Claude, Turn: host.Turn{Dir: m.Project}, Prompt: "go"}, host.Finished)
	if got.Message != "done" || got.Usage.Input != int64(len(m.Model.Requests(fakemodel.Turn, fakemodel.Subagent)))*fakemodel.DefaultUsage.Input {
		t.Errorf("got %+v", got)
	}
}
