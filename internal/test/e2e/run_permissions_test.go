package e2e

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"epicloop/internal/test/fakemodel"
	"epicloop/roles"
)

func TestRunDeniedPermission(t *testing.T) {
	t.Parallel()
	p := newProject(t, roles.Claude, twisted(whenever(at(roles.Engineer, "T1"), fakemodel.Reply{Shell: "tools/generate"})), plan(plainCheck, 2))
	p.Write("tools/generate", "#!/bin/sh\n"+writeNote("T1"))
	p.Commit("Add a generator")
	p.wantText(p.run(5), "T1 is held", "Bash(tools/generate)", "--allow-tool", "T2 is done")
	p.wantResult("", "permission_denied")
	if turns := p.turns(at(roles.Engineer, "T1")); len(turns) != 2 || turns[0].Session != turns[1].Session || !says("Bash(tools/generate)")(turns[1]) {
		t.Errorf("want one engineer, who is told of the denial in its second turn; got %d turns", len(turns))
	}
	p.run(0, "--allow-tool", "Bash(tools/generate)")
	p.wantSuccess(2)
}

func TestRunTechleadMayRunTheChecks(t *testing.T) {
	t.Parallel()
	p := newProject(t, roles.Claude, twisted(once(at(roles.Techlead, "T1"), fakemodel.Reply{Shell: "tools/check -q"})), plan("verify: tools/check", 1))
	p.Write("tools/check", "#!/bin/sh\necho all is well\n")
	p.Commit("Add a check")
	p.run(0)
	if len(p.turns(func(t turn) bool { return t.Role == roles.Techlead && strings.Contains(t.Output, "all is well") })) == 0 {
		t.Error("the techlead could not run the epic's check")
	}
}

func TestRunReworkResumesTheEngineer(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		const settings = plainCheck + "\nlimits: {attempts: 2}\nroles: {engineer: {model: small, escalate: big, effort: low}}"
		idles := once(at(roles.Engineer, "T1"), fakemodel.Reply{Text: "I have looked around."})
		p := newProject(t, host, twisted(idles), plan(settings, 2))
		p.run(0)
		p.wantSuccess(2)
		turns := p.turns(at(roles.Engineer, ""))
		if len(turns) != 3 {
			t.Fatalf("the engineers had %d turns, want 3", len(turns))
		}
		for i, want := range []string{"small", "big", "small"} {
			remembers := bytes.Contains(turns[i].Body, []byte("I have looked around."))
			if turns[i].Model != want || remembers != (i == 1) || !bytes.Contains(turns[i].Body, []byte(`"effort":"low"`)) {
				t.Errorf("turn %d: model %s, remembers the first: %t; want %s at low effort", i+1, turns[i].Model, remembers, want)
			}
		}
	})
}

// sandboxClaude turns Claude Code's sandbox on. The project's check and commit hook
// each leave a file outside it.
func (p *project) sandboxClaude() {
	p.LendSandboxTools()
	p.Write(".claude/settings.json", `{"sandbox":{"enabled":true}}`)
	p.Write("serve", "#!/bin/sh\ntouch .git/serving\nsleep 60\n")
	p.Commit("Turn the sandbox on")
	p.Write(".git/hooks/pre-commit", "#!/bin/sh\ntouch \"$HOME/from-hook\"\n")
}

const escapingCheck = `verify: touch "$HOME/from-check"`

func (p *project) wantEscaped(want bool) {
	p.t.Helper()
	for _, file := range []string{"from-check", "from-hook"} {
		if p.Exists(filepath.Join(p.Home, file)) != want {
			p.t.Fatalf("%s was written: %t", file, !want)
		}
	}
}

func TestRunWaitsInClaudesSandbox(t *testing.T) {
	t.Parallel()
	p := newProject(t, roles.Claude, &agent{}, plan(escapingCheck, 1))
	p.sandboxClaude()
	p.wantText(p.run(5), "approve --unsandboxed")
	p.wantResult("", "sandbox_on")
	p.wantEscaped(false)
	p.Must("epicloop", "approve", "--unsandboxed")
	p.run(0)
	p.wantSuccess(1)
	p.wantEscaped(true)
}

func TestLiveBindInClaudesSandbox(t *testing.T) {
	// A command in the background keeps the placeholders there while the hook looks.
	seen := false
	var p *project
	serves := func(t turn) *fakemodel.Reply {
		switch {
		case t.is(roles.Techlead, "T1"):
			seen = seen || p.Exists(".bashrc")
		case t.is(roles.Engineer, "T1") && t.Calls == 1:
			return &fakemodel.Reply{Shell: "./serve", Background: true}
		case t.is(roles.Engineer, "T1") && t.Calls == 2:
			return &fakemodel.Reply{Shell: "./await"}
		}
		return nil
	}
	p = newLive(t, roles.Claude, twisted(serves), plan(escapingCheck, 1))
	p.Write("await", "#!/bin/sh\nuntil test -f .git/serving; do sleep 0.1; done\n")
	p.sandboxClaude()
	s := p.tui()
	s.ask(bindPrompt, "approve --unsandboxed")
	p.wantState("waiting", "sandbox")
	p.wantEscaped(false)
	s.idle()
	requests := len(p.Model.Requests(fakemodel.Turn))
	s.ask("epicloop status", "0 of 1")
	if len(p.Model.Requests(fakemodel.Turn)) != requests {
		t.Error("status cost a model request")
	}
	s.ask("epicloop approve --unsandboxed", "notes: success")
	p.wantEscaped(true)
	files := strings.Fields(p.Must("git", "log", "--name-only", "--format=", "--grep=^Task: T1", "--", ":!.epic-loop"))
	if !seen || !slices.Equal(files, []string{"notes/T1.txt"}) {
		t.Errorf("placeholders were there: %t; committed: %q", seen, files)
	}
}

func TestLiveSandboxTurnedOnAtAResume(t *testing.T) {
	p := newLive(t, roles.Claude, &agent{}, plan(escapingCheck, 1))
	p.LendSandboxTools()
	p.Headless(roles.Claude, "Hello")
	transcript := p.Transcript(roles.Claude, p.session())
	p.Write(transcript, p.Read(transcript)+strings.Repeat(`{"type":"filler"}`+"\n", 200))
	p.Headless(roles.Claude, "epicloop start notes", "--resume", p.session(), "--settings", `{"sandbox":{"enabled":true}}`)
	p.wantState("waiting", "sandbox")
	p.wantEscaped(false)
}

// A profile that only the session's command line chooses is in no file.
func TestLiveChecksKeepTheSessionsProfile(t *testing.T) {
	p := newLive(t, roles.Codex, &agent{}, plan("verify: test -f README.md && ! cat private.txt", 1))
	p.Write("private.txt", "the password\n")
	p.Commit("Add a private file")
	p.KeepFromCodex("private.txt")
	p.Write(p.CodexConfig(), strings.Replace(p.Read(p.CodexConfig()), `default_permissions = "mine"`, `default_permissions = ":workspace"`, 1))
	p.Finish(p.HeadlessCommand(roles.Codex, bindPrompt, "-c", `default_permissions="mine"`))
	p.wantSuccess(1)
}
