package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"epicloop/internal/host"
	"epicloop/internal/test/fakemodel"
	"epicloop/roles"
)

func TestCodexKeepsTheUsersProfile(t *testing.T) {
	m, r := setUp(t, roles.Codex, shell("cat private.txt README.md; touch code "+epicDir+"/books"))
	m.Write("private.txt", "the password\n")
	m.KeepFromCodex("private.txt")
	for _, r.BooksOnly = range []bool{true, false} {
		got := expect(t.Context(), t, r, host.Finished)
		wantFiles(t, m, map[string]bool{epicDir + "/books": true, "code": !r.BooksOnly})
		if body := lastBody(m); strings.Contains(body, "the password") || !strings.Contains(body, "# Project") {
			t.Errorf("with BooksOnly %t, the agent read the wrong files", r.BooksOnly)
		}
		r.Resume = got.Session
	}
	for _, session := range []host.Session{{Dir: m.Project}, {ID: r.Resume, Transcript: m.Transcript(roles.Codex, r.Resume)}} {
		if got, err := host.Named(roles.Codex).Confinement(session); got != (host.Confinement{On: true, Profile: "mine"}) || err != nil {
			t.Errorf("%+v: got %+v, %v", session, got, err)
		}
	}
}

func TestOnlyCodexsCommandsGetTheProjectsPath(t *testing.T) {
	m, r := setUp(t, roles.Codex, shell("own-command"), write("new.txt"))
	m.Write(".venv/bin/own-command", "#!/bin/sh\ntouch ran\n")
	m.Write(".venv/bin/node", "#!/bin/sh\nexit 1\n") // npm's codex is a script for node
	r.Env = []string{"PATH=" + m.Path(".venv/bin") + string(os.PathListSeparator) + os.Getenv("PATH")}
	expect(t.Context(), t, r, host.Finished)
	wantFiles(t, m, map[string]bool{"ran": true, "new.txt": true})
}

func TestCodexJudgeHasWhatTheUserOpened(t *testing.T) {
	const listen = `node -e 'require("net").createServer().listen(0, "127.0.0.1", function () { this.close(); require("fs").writeFileSync("` + epicDir + `/port", "") })'`
	m, r := setUp(t, roles.Codex, shell("touch ../home/cache/built ../home/other code; "+listen))
	m.Write("../home/cache/keep", "")
	r.BooksOnly = true
	for _, opened := range []bool{false, true} {
		if opened {
			roots := fmt.Sprintf("[%q, %q]", m.Path("../home/cache"), m.Project)
			m.Write(m.CodexConfig(), m.Read(m.CodexConfig())+"[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = "+roots+"\n")
		}
		expect(t.Context(), t, r, host.Finished)
		wantFiles(t, m, map[string]bool{"../home/cache/built": opened, epicDir + "/port": opened, "../home/other": false, "code": false})
	}
}

func TestClaudeStaysInTheUsersSandbox(t *testing.T) {
	m, r := setUp(t, roles.Claude,
		fakemodel.Reply{Shell: "./leave", Unsandboxed: true}, fakemodel.Reply{Shell: "./serve", Background: true}, shell("./await"))
	m.LendSandboxTools()
	m.Adopt()
	m.Write("leave", "#!/bin/sh\nenv > env.txt\ntouch ../outside\n")
	m.Write("serve", "#!/bin/sh\n"+server+"\n")
	m.Write("await", "#!/bin/sh\n"+awaitStart)
	m.Commit("Add scripts")
	settings := filepath.Join(m.Home, ".claude/settings.json")
	m.Write(settings, `{"sandbox":{"enabled":true}}`)
	claude, placeholders := host.Named(roles.Claude), 0
	r.OnActivity = func(line string) {
		if info, err := os.Lstat(m.Path(".bashrc")); line == "done" && err == nil && host.IsPlaceholder(info) {
			placeholders++
		}
	}

	got := expect(t.Context(), t, r, host.Finished)
	wantFiles(t, m, map[string]bool{"../outside": false, ".bashrc": false})
	if !got.Confined || placeholders != 1 || !strings.Contains(m.Read("env.txt"), claude.Variables.Sandbox+"=") {
		t.Errorf("got %+v, and saw %d placeholders", got, placeholders)
	}

	// With the setting gone from the files, the transcript alone shows it.
	m.Write(settings, "{}")
	for session, want := range map[host.Session]bool{
		{Dir: m.Project}: false,
		{Dir: m.Project, ID: got.Session, Transcript: m.Transcript(roles.Claude, got.Session)}: true,
	} {
		if found, err := claude.Confinement(session); found.On != want || err != nil {
			t.Errorf("%+v: got %+v, %v", session, found, err)
		}
	}
}
