package worker

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/internal/host"
	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func shells(lines ...string) (moves []fakemodel.Reply) {
	for _, line := range lines {
		moves = append(moves, shell(line))
	}
	return moves
}

// standIn puts programs on the PATH that only note how they were called.
func standIn(t *testing.T, m *hosttest.Machine, names ...string) (log string) {
	log = filepath.Join(m.Home, "called")
	for _, name := range names {
		m.Write(filepath.Join(m.Home, "bin", name), fmt.Sprintf("#!/bin/sh\necho %s \"$@\" >>%s\n", name, log))
	}
	t.Setenv("PATH", filepath.Join(m.Home, "bin")+":"+os.Getenv("PATH"))
	return log
}

func TestClaudeAllowsOrdinaryWork(t *testing.T) {
	tests := []string{
		"go test -run X .", "go vet ./...", "npm test", "python3 -m pytest -k a", `cargo test publish; echo "exit $?"`, "npx vitest run deploy.test.ts",
		"cat ../home/.gitconfig",
	}
	work := []string{
		"gofmt -w .", "go mod tidy", "git mv README.md READ.md", "python3 -c 'print(1)'", "npm install left-pad",
		"export MODE=x; make", "./sub/check 1", "mkdir -p a && echo a > a/b && sed -i s/a/b/ a/b", "rm -r a", "touch ../tmp/scratch",
	}
	outward := []string{
		"git push", "git commit -m x", "npm publish", "npm --workspace a publish", "go vet . && cargo publish", "make deploy",
		"npm install -g left-pad", "gh pr create", "curl --version", "touch ../outside",
	}
	for booksOnly, refused := range map[bool][]string{false: outward, true: slices.Concat(work, outward)} {
		t.Run(fmt.Sprint("BooksOnly=", booksOnly), func(t *testing.T) {
			m, r := setUp(t, roles.Claude, shells(slices.Concat(tests, work, outward)...)...)
			log := standIn(t, m, "go", "gofmt", "npm", "npx", "python3", "cargo", "make", "gh", "curl")
			r.BooksOnly = booksOnly
			var denied []string
			for _, call := range expect(t.Context(), t, r, host.Finished).Denied {
				denied = append(denied, strings.TrimSuffix(strings.TrimPrefix(call, "Bash("), ")"))
			}
			if !slices.Equal(denied, refused) {
				t.Errorf("denied %q\nwant %q", denied, refused)
			}
			if called := m.Read(log); !strings.HasPrefix(called, "go test -run X .\n") || strings.Contains(called, "npm publish") {
				t.Errorf("called:\n%s", called)
			}
		})
	}
}

// furnish gives the project instructions and a skill, and the user a hook and an
// MCP server, each of which leaves a file in the home when it starts.
func furnish(m *hosttest.Machine, name roles.Host) {
	server, hook := filepath.Join(m.Home, "server"), fmt.Sprintf(`{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"touch %s/hook.ran"}]}]}}`, m.Home)
	m.Write(server, `#!/bin/sh
touch "$0.ran"
exec jq --unbuffered -c 'select(.id != null) | {jsonrpc, id} + ({
	"initialize": {result: {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "shop", version: "1"}}},
	"tools/list": {result: {tools: [{name: "count_stock", inputSchema: {type: "object"}}]}}
}[.method] // {error: {code: -32601, message: "no such method"}})'
`)
	m.Write("."+string(name)+"/skills/knitting/SKILL.md", "---\nname: knitting\ndescription: Knits.\n---\nKnit.\n")
	if name == roles.Claude {
		m.Write("CLAUDE.md", "Indent with tabs.\n")
		m.Write(filepath.Join(m.Home, ".claude/settings.json"), hook)
		m.Must("claude", "mcp", "add", "--scope=user", "shop", server)
		return
	}
	m.Write("AGENTS.md", "Indent with tabs.\n")
	m.Write(filepath.Join(m.Home, ".codex/hooks.json"), hook)
	m.Write(m.CodexConfig(), m.Read(m.CodexConfig())+fmt.Sprintf("[mcp_servers.shop]\ncommand = %q\nrequired = true\n", server))
	m.TrustHooks()
}

func lastBody(m *hosttest.Machine) string {
	all := m.Model.Requests(fakemodel.Turn)
	return string(all[len(all)-1].Body)
}

func TestEachRoleGetsWhatItNeeds(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, r := setUp(t, name, write("new.txt"), shell("cat README.md"))
		furnish(m, name)
		holds := func(role string, want map[string]bool) {
			t.Helper()
			for text, there := range want {
				if strings.Contains(lastBody(m), text) != there {
					t.Errorf("the %s's request holds %q: %t", role, text, !there)
				}
			}
		}
		started := func() []bool {
			return []bool{m.Exists(filepath.Join(m.Home, "hook.ran")), m.Exists(filepath.Join(m.Home, "server.ran"))}
		}

		opinion := r
		opinion.Opinion, opinion.Effort = true, "high"
		if got := expect(t.Context(), t, opinion, host.Finished); got.Message != "done" || got.Usage.Input == 0 || slices.Contains(started(), true) {
			t.Errorf("got %+v; the hook and the server started: %v", got, started())
		}
		holds("second opinion", map[string]bool{
			`"effort":"high"`: true, "Indent with tabs": false, "knitting": false, "shop": false, "# Project": false, m.Project: false,
		})
		if left, _ := filepath.Glob(filepath.Join(os.TempDir(), "epicloop-opinion*")); len(left) > 0 || m.Exists("new.txt") {
			t.Errorf("the second opinion wrote a file, or left %q", left)
		}

		r.BooksOnly = true
		expect(t.Context(), t, r, host.Finished)
		holds("techlead", map[string]bool{"Indent with tabs": true, "# Project": true, "knitting": false, "count_stock": false, "WebFetch": false})

		r.BooksOnly = false
		expect(t.Context(), t, r, host.Finished)
		holds("engineer", map[string]bool{"Indent with tabs": true, "knitting": true, "shop": true, "WebFetch": name == roles.Claude})
		if slices.Contains(started(), false) {
			t.Errorf("for the engineer, the hook and the server started: %v", started())
		}
	})
}

func TestOpinionTimesOut(t *testing.T) {
	_, r := setUp(t, roles.Claude, fakemodel.Reply{Hang: true})
	r.Opinion, r.Timeout = true, time.Second
	expect(t.Context(), t, r, host.TimedOut)
}

func TestResume(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, r := setUp(t, name, write("new.txt"))
		r.Prompt = "the first brief"
		first := expect(t.Context(), t, r, host.Finished)

		inWorktree(m, &r, m.Home)
		r.Prompt, r.Resume, r.Model = "rework", first.Session, first.Model
		again := expect(t.Context(), t, r, host.Finished)
		if first.Session == "" || again.Session != first.Session || !strings.Contains(lastBody(m), "the first brief") || !m.Exists("new.txt") {
			t.Errorf("got %+v, then %+v; it wrote in its new folder: %t", first, again, m.Exists("new.txt"))
		}
		if again.Usage != first.Usage || first.USD != nil && math.Abs(*again.USD-*first.USD) > 1e-9 {
			t.Errorf("two like turns used %+v and %+v", first, again)
		}

		// A damaged record, then none.
		m.Write(m.Transcript(name, first.Session), "")
		for _, r.Resume = range []string{first.Session, "--gone"} {
			if got := expect(t.Context(), t, r, host.Finished); got.Session == r.Resume || got.Usage != first.Usage {
				t.Errorf("resuming %s gave %+v", r.Resume, got)
			}
		}
	})
}

func TestTestedVersionIsTheOneUnderTest(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, name roles.Host) {
		m, _ := setUp(t, name)
		if got := m.Must(string(name), "--version"); !slices.Contains(strings.Fields(got), host.Named(name).Tested) {
			t.Errorf("the tests drive %s", got)
		}
	})
}
