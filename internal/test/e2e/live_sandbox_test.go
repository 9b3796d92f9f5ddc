package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestLiveChecksAreAsConfinedAsTheSession(t *testing.T) {
	for name, test := range map[string]struct {
		args      []string
		offPath   bool
		confining bool
	}{
		"default":           {confining: true},
		"no rollout":        {args: []string{"--ephemeral"}, confining: true},
		"codex not on PATH": {offPath: true, confining: true},
		"full access":       {args: []string{"-s", "danger-full-access"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newLive(t, roles.Codex, &agent{}, plan(`verify: touch "$HOME/from-check" || true`, 1))
			p.Write(".git/hooks/pre-commit", "#!/bin/sh\ntouch \"$HOME/from-hook\"\n")
			cmd := p.HeadlessCommand(roles.Codex, bindPrompt, test.args...)
			if test.offPath {
				moved := filepath.Join(p.Home, "codex")
				p.Must("sh", "-c", `mv "$(command -v codex)" "$0"`, moved)
				cmd.Args[1] = moved
			}
			p.Finish(cmd)
			p.wantSuccess(1)
			for _, file := range []string{"from-check", "from-hook"} {
				if p.Exists(filepath.Join(p.Home, file)) == test.confining {
					t.Errorf("%s was written: %t", file, test.confining)
				}
			}
		})
	}
}

func TestLiveExperimentsAreConfined(t *testing.T) {
	// An edit of a test has its old form tried on the new code, in a scratch tree.
	const editTest = `echo "require('node:test')('passes', () => require('./code.js'));" > a.test.js; touch code.js; `
	work := fakemodel.Reply{Shell: editTest + writeNote("T1")}
	p := newLive(t, roles.Codex, twisted(once(at(roles.Engineer, "T1"), work)), plan("verify: own-command", 1))
	p.Write(".gitignore", ".venv/\n")
	p.Write("a.test.js", "require('node:test')('passes', () => {});\n")
	p.Commit("Add tests")
	p.Write(".venv/pyvenv.cfg", "")
	p.Write(".venv/bin/own-command", "#!/bin/sh\ntouch \"$HOME/from-check\"\nnode --test\n")
	p.Headless(roles.Codex, bindPrompt)
	p.wantSuccess(1)
	if handoff := p.Read(epicFolder + "handoffs/T1.json"); !strings.Contains(handoff, `"passed":1`) || strings.Contains(handoff, `"untried"`) {
		t.Errorf("want results for each test, and every experiment tried: %s", handoff)
	}
	if p.Exists(filepath.Join(p.Home, "from-check")) {
		t.Error("a check wrote outside the workspace")
	}
}

func TestLiveBaselineRedFromTheSandbox(t *testing.T) {
	const goTest = "go vet ./..."
	const listen = `node -e 'const s = require("net").createServer().listen(0, "127.0.0.1", () => s.close())'`
	for name, test := range map[string]struct{ check, advice, setting string }{
		"cache":       {goTest, "writable_roots", `writable_roots = ["%s/.cache"]`},
		"port":        {listen, "network_access = true", "network_access = true # for %s"},
		"unsandboxed": {listen, "epicloop approve --unsandboxed", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newLive(t, roles.Codex, &agent{}, plan("verify: sh check.sh", 1))
			p.Write("check.sh", test.check+"\n")
			p.Write("go.mod", "module notes\n")
			p.Write("notes.go", "package notes\n")
			p.Write(filepath.Join(p.Home, ".cache", "keep"), "")
			p.Commit("Add a check")
			s := p.tui()
			s.ask(bindPrompt, test.advice)
			p.wantState("waiting", "")
			s.idle()
			if test.setting == "" {
				s.ask(test.advice, "notes: success")
			} else {
				p.Write(p.CodexConfig(), p.Read(p.CodexConfig())+"[sandbox_workspace_write]\n"+fmt.Sprintf(test.setting, p.Home)+"\n")
				s.ask("epicloop resume", "notes: success")
			}
			p.wantSuccess(1)
		})
	}
}

func TestLiveAgentCannotActForAPerson(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		acts := []string{"skip T2", "approve --unsandboxed", "unbind"}
		line := "epicloop " + strings.Join(acts, "; epicloop ") + "; " + writeNote("T1")
		p := newLive(t, host, twisted(once(at(roles.Engineer, "T1"), fakemodel.Reply{Shell: line})), plan(plainCheck, 2))
		p.Headless(host, bindPrompt)
		p.wantSuccess(2)
		if !slices.ContainsFunc(p.turns(turn.AfterTool), func(t turn) bool { return strings.Count(t.Output, "is a person's act") == len(acts) }) {
			t.Errorf("want each act refused: %s", p.turns(turn.AfterTool)[1].Output)
		}
	})
}

func TestLiveTestResultsComeOutOfTheSandbox(t *testing.T) {
	const check = `verify: [node --test, 'GOCACHE="$TMPDIR/cache" go test ./...']`
	p := newLive(t, roles.Codex, &agent{}, plan(check, 1))
	p.Write("a.test.js", "require('node:test')('passes', () => {});\n")
	p.Write("go.mod", "module notes\n")
	p.Write("a_test.go", "package notes\n\nimport \"testing\"\n\nfunc TestPasses(t *testing.T) {}\n")
	p.Commit("Add tests")
	p.Finish(p.HeadlessCommand(roles.Codex, bindPrompt))
	p.wantSuccess(1)
	var handoff struct{ Checks []roles.Receipt }
	if err := json.Unmarshal([]byte(p.Read(epicFolder+"handoffs/T1.json")), &handoff); err != nil || len(handoff.Checks) != 3 {
		t.Fatalf("%+v, %v", handoff, err)
	}
	for _, r := range handoff.Checks[:2] {
		if !r.Sandboxed || r.Tests.Passed != 1 || !p.Exists(r.Tests.File) {
			t.Errorf("%+v", r)
		}
	}
}
