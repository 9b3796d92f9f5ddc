package hosttest_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func sayDone(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "done"} }

// TestHostsLoadWhatIsInstalled installs from an awkward path, and then swaps
// the binary there for a script that records its calls.
func TestHostsLoadWhatIsInstalled(t *testing.T) {
	for _, where := range []string{"project", "worktree", "user"} {
		t.Run(where, func(t *testing.T) {
			hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
				m := hosttest.New(t, sayDone, host)
				binary := filepath.Join(m.Home, "it's my $bin", "epicloop")
				m.Must("sh", "-c", `install -D "$(command -v epicloop)" "$0"`, binary)
				if where == "worktree" {
					m.Must("git", "worktree", "add", "-q", "../side")
					m.Project = m.Path("../side")
				}
				if where == "user" {
					m.Must(binary, "install-hooks", "--user")
				} else {
					m.Must(binary, "install-hooks")
				}
				m.Write(binary, "#!/bin/sh\ngrep -o '\"hook_event_name\":\"[A-Za-z]*' | cut -d '\"' -f 4 >> \"$HOME/events\"\n")
				prompt := "/epicloop login"
				if host == roles.Codex {
					prompt = "$epicloop login"
					m.TrustHooks()
				}
				exit := m.Headless(host, prompt)
				if got := m.Read(filepath.Join(m.Home, "events")); got != "SessionStart\nUserPromptSubmit\nStop\n" {
					t.Errorf("events:\n%s%s", got, exit)
				}
				if body := string(m.Model.Requests()[0].Body); !strings.Contains(body, "epicloop bind --slug") || !strings.Contains(body, "login") {
					t.Error("the skill did not reach the model")
				}
				if status := m.Must("git", "status", "--porcelain"); status != "" {
					t.Errorf("git status:\n%s", status)
				}
			})
		})
	}
}

func TestDoctorFollowsCodexTrust(t *testing.T) {
	m := hosttest.New(t, sayDone, roles.Codex)
	diagnose := func(config, want string) {
		t.Helper()
		m.Write(m.CodexConfig(), config)
		exit := m.Run("epicloop", "doctor")
		if !regexp.MustCompile(want).MatchString(exit.Stdout) || m.Read(m.CodexConfig()) != config {
			t.Errorf("want %s, got %s", want, exit)
		}
	}
	m.Must("epicloop", "install-hooks")
	untrusted, _, _ := strings.Cut(m.Read(m.CodexConfig()), "[projects")
	diagnose(m.Read(m.CodexConfig()), `fail +codex hook trust +the Stop hook is untrusted`)
	diagnose(untrusted, `fail +codex project trust`)

	// The steps that install-hooks prints are the ones that Codex asks for.
	screen := m.Terminal("codex", "--no-daemon")
	screen.WaitFor("Trust this folder?")
	screen.Choose("Trust")
	screen.WaitFor("Hooks need review")
	screen.Choose("Trust all and continue")
	m.Eventually("Codex to save its trust", func() bool { return strings.Count(m.Read(m.CodexConfig()), "trusted_hash") == 4 })
	screen.Kill() // it goes on writing to config.toml

	trusted := m.Read(m.CodexConfig())
	diagnose(trusted, `(?s)ok +codex self-test.*ok +codex project trust.*ok +codex hook trust.*\nReady`)
	diagnose(trusted+"[features]\nhooks = false\n", `fail +codex hooks enabled`)
	diagnose(strings.ReplaceAll(trusted, "trusted_hash", "enabled = false\ntrusted_hash"), `fail +codex hook trust +the Stop hook is turned off`)
	diagnose(trusted+"[[hooks.Stop]]\nhooks = [{type = \"command\", command = \"epicloop hook --host codex\"}]\n", `loads the Stop hook twice`)
	hooks := m.Read(".codex/hooks.json")
	m.Write(".codex/hooks.json", strings.Replace(hooks, "86400", "90000", 1))
	diagnose(trusted, `the Stop hook is modified`)
	m.Write(".codex/hooks.json", strings.Replace(hooks, "{", `{"version":1,`, 1))
	diagnose(trusted, `(?s)warn +codex settings .*version.*does not load the Stop hook`)

	m.Write(".codex/hooks.json", hooks)
	m.Must("git", "worktree", "add", "-q", "../side")
	m.Project = m.Path("../side")
	diagnose(trusted, `does not load the Stop hook`)
	m.Must("epicloop", "install-hooks")
	diagnose(trusted, `ok +codex hook trust`)
}
