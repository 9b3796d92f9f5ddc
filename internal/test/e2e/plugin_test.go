package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"epicloop/hook"
	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

// installPlugin installs an unpacked release archive, takes epicloop off the PATH,
// and returns the archive's binary. EPICLOOP_TEST_ARCHIVE may name a real archive's
// folder; otherwise its like is made here.
func (p *project) installPlugin() string {
	folder := filepath.Join(p.Home, "my downloads", "epicloop")
	binary, onPath := filepath.Join(folder, "bin", "epicloop"), strings.TrimSpace(p.Must("sh", "-c", "command -v epicloop"))
	p.Must("mkdir", "-p", filepath.Dir(binary))
	if archive := os.Getenv("EPICLOOP_TEST_ARCHIVE"); archive != "" {
		p.Must("cp", "-R", archive+"/.", folder)
	} else {
		p.Must("cp", onPath, binary)
		for name, content := range hook.PluginFiles("1.0.0", runtime.GOOS) {
			p.Write(filepath.Join(folder, name), string(content))
		}
	}
	p.Env = append(p.Env, "PATH="+strings.ReplaceAll(strings.TrimSpace(p.Must("printenv", "PATH")), filepath.Dir(onPath)+":", ""))
	if p.host == roles.Claude {
		p.Must("claude", "plugin", "validate", folder)
		p.Must("claude", "plugin", "install", "epicloop", "--marketplace", folder)
	} else {
		p.Must("codex", "plugin", "marketplace", "add", folder)
		p.Must("codex", "plugin", "add", "epicloop@epicloop")
	}
	return binary
}

// obeyPluginSkill binds as the plugin's skill says, if the skill got there.
func obeyPluginSkill(t turn) *fakemodel.Reply {
	if t.Role != "" || t.AfterTool() || t.FromHook || !strings.Contains(string(t.Body), "../../bin/epicloop") {
		return nil
	}
	program := "epicloop"
	if found := regexp.MustCompile(`(/[^"\\<> ]+/\.codex/plugins/[^"\\<> ]+)/skills/epicloop/SKILL\.md`).FindSubmatch(t.Body); found != nil {
		program = string(found[1]) + "/bin/epicloop"
	}
	return &fakemodel.Reply{Shell: program + " bind --slug notes --mode implementation"}
}

func TestPlugin(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		t.Parallel()
		p := newProject(t, host, twisted(obeyPluginSkill), plan(plainCheck, 2))
		p.Must("epicloop", "install-hooks", "--user")
		usual := p.Env
		binary := p.installPlugin()
		says := func(want string, args ...string) string {
			t.Helper()
			exit := p.Run(binary, args...)
			found := regexp.MustCompile(want).FindStringSubmatch(exit.Stdout)
			if found == nil {
				t.Fatalf("%s: want %s, got %s", args, want, exit)
			}
			return found[len(found)-1]
		}
		says(`Stop would run twice.*\n.*uninstall-hooks --host \w+ --user`, "doctor")
		remove := says(`still has the hooks: run "(.*)"`, "uninstall-hooks", "--user", "--host", string(host))
		says(`already installed in .*plugins`, "install-hooks")

		prompt := "/epicloop notes"
		if host == roles.Codex {
			says(`fail +codex hook trust +the Stop hook is untrusted`, "doctor")
			// Codex stores a plugin's trust in another form than TrustHooks writes.
			screen := p.Terminal("codex", "--no-daemon")
			screen.WaitFor("Hooks need review")
			screen.Choose("Trust all and continue")
			p.Eventually("Codex to save its trust", func() bool { return strings.Count(p.Read(p.CodexConfig()), "trusted_hash") == 4 })
			screen.Kill()
			prompt = "$epicloop:epicloop notes"
		}
		if report := says(`(?s)^.*ok +\w+ hooks +in \S*plugins.*ok +\w+ self-test.*\nReady`, "doctor"); strings.Contains(report, "PATH") {
			t.Errorf("a plugin needs no PATH:\n%s", report)
		}
		p.Headless(host, prompt)

		p.Env = usual
		p.wantSuccess(2)
		p.Must("sh", "-c", remove)
		says(`fail +\w+ hooks +not installed`, "doctor")
	})
}
