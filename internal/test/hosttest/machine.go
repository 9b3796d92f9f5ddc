package hosttest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/internal/host/codexapp"
	"epicloop/internal/proc"
	"epicloop/internal/test/fakemodel"
	"epicloop/roles"
)

// Patience is how long a command may run, or a wait may last. It only turns a
// hang into a failure, so it is far above what a slow machine needs.
const Patience = 8 * time.Minute

// A Machine is a user's computer in miniature: an empty home, a git project
// that the hosts trust, and a PATH with epicloop and the hosts on it. Its
// methods fail the test on an error.
type Machine struct {
	Home    string
	Project string // has one commit, on main; commands run here
	Model   *fakemodel.Server
	// Env is the whole environment of what the machine runs. A later entry wins.
	Env []string
	// Patience starts as the constant of that name.
	Patience time.Duration

	t    testing.TB
	root string
}

// New sets up a machine with the given hosts, whose model follows script.
// It skips the test if one of them is not named in the environment.
func New(t testing.TB, script fakemodel.Script, hosts ...roles.Host) *Machine {
	t.Helper()
	if startDir == "" {
		t.Fatal("TestMain must call hosttest.Main")
	}
	for _, host := range hosts {
		if program(host) == "" {
			t.Skipf("needs the real %s: set %s to its path", host, variable(host))
		}
	}
	if shared == "" {
		t.Fatal("name at least one host")
	}
	m := &Machine{t: t, Patience: Patience, Model: fakemodel.Start(script)}
	t.Cleanup(m.Model.Close)
	m.check(build())
	root, err := os.MkdirTemp(scratchRoot, "epicloop")
	m.check(err)
	t.Cleanup(func() { os.RemoveAll(root) })
	m.root, m.Home, m.Project = root, filepath.Join(root, "home"), filepath.Join(root, "project")

	bin, tmp := filepath.Join(root, "bin"), filepath.Join(root, "tmp")
	m.check(os.Mkdir(bin, 0o755))
	m.check(os.Mkdir(tmp, 0o755))
	for _, host := range hosts {
		m.check(os.Symlink(program(host), filepath.Join(bin, string(host))))
	}
	path := []string{bin, shared, "/usr/bin", "/bin"}
	for _, tool := range []string{"git", "node", "go"} {
		found, err := exec.LookPath(tool)
		if err == nil && !slices.Contains(path, filepath.Dir(found)) {
			m.check(os.Symlink(found, filepath.Join(bin, tool)))
		}
	}
	m.Env = []string{
		"HOME=" + m.Home, "PATH=" + strings.Join(path, ":"), "TMPDIR=" + tmp,
		"SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=xterm-256color", "GIT_CONFIG_NOSYSTEM=1",
		"ANTHROPIC_BASE_URL=" + m.Model.URL, "CLAUDE_CODE_OAUTH_TOKEN=made-up-token",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0",
		"SCRIPTED_KEY=made-up-key",
	}
	m.Write(filepath.Join(m.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n")
	m.Write(filepath.Join(m.Home, ".claude.json"), fmt.Sprintf(claudeState, m.Project))
	m.Write(m.CodexConfig(), fmt.Sprintf(codexConfig, m.Model.URL, m.Project))
	m.Write("README.md", "# Project\n")
	m.Must("git", "init", "-q", "-b", "main")
	m.Commit("Begin")
	return m
}

const claudeState = `{"hasCompletedOnboarding":true,"theme":"dark","projects":{%q:{"hasTrustDialogAccepted":true}}}`

const codexConfig = `model_provider = "scripted"
check_for_update_on_startup = false
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
[analytics]
enabled = false
[projects.%q]
trust_level = "trusted"
`

// CodexConfig returns the path of the user's config.toml.
func (m *Machine) CodexConfig() string { return filepath.Join(m.Home, ".codex", "config.toml") }

func (m *Machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// Path resolves name against the project.
func (m *Machine) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.Project, name)
}

// Write makes a file and its folders. One that begins with "#!" can be run.
func (m *Machine) Write(name, content string) {
	m.t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	m.check(os.MkdirAll(filepath.Dir(m.Path(name)), 0o755))
	m.check(os.WriteFile(m.Path(name), []byte(content), mode))
}

// Read returns a file's content.
func (m *Machine) Read(name string) string {
	m.t.Helper()
	data, err := os.ReadFile(m.Path(name))
	m.check(err)
	return string(data)
}

// Exists reports whether there is such a file.
func (m *Machine) Exists(name string) bool {
	_, err := os.Lstat(m.Path(name))
	return err == nil
}

// Commit commits everything in the project.
func (m *Machine) Commit(subject string) {
	m.t.Helper()
	m.Must("git", "add", "-A")
	m.Must("git", "commit", "-q", "-m", subject)
}

// Adopt gives the test's own process the machine's environment until the test
// ends, for code under test that starts a host. Such a test cannot be parallel.
func (m *Machine) Adopt() {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		m.t.Setenv(name, "")
		m.check(os.Unsetenv(name))
	}
	for _, pair := range m.Env {
		name, value, _ := strings.Cut(pair, "=")
		m.t.Setenv(name, value)
	}
}

// Command prepares a program from the machine's PATH, to run in the project.
func (m *Machine) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command("/usr/bin/env", append([]string{name}, args...)...)
	cmd.Dir, cmd.Env = m.Project, slices.Clone(m.Env)
	return cmd
}

// An Exit is how a command ended.
type Exit struct {
	Code           int
	Stdout, Stderr string
}

func (e Exit) String() string { return fmt.Sprintf("exit code %d\n%s%s", e.Code, e.Stdout, e.Stderr) }

// Finish runs cmd to its end, whatever its exit code.
func (m *Machine) Finish(cmd *exec.Cmd) Exit {
	m.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	group, err := proc.Start(cmd)
	m.check(err)
	timer := time.AfterFunc(m.Patience, func() { group.Stop(time.Second) })
	_ = group.Wait() // the exit code says the same
	exit := Exit{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	if !timer.Stop() {
		m.t.Fatalf("%s did not end within %s: %s", cmd, m.Patience, exit)
	}
	return exit
}

// Run runs a program in the project, whatever its exit code.
func (m *Machine) Run(name string, args ...string) Exit {
	m.t.Helper()
	return m.Finish(m.Command(name, args...))
}

// Must runs a program that has to succeed, and returns its standard output.
func (m *Machine) Must(name string, args ...string) string {
	m.t.Helper()
	exit := m.Run(name, args...)
	if exit.Code != 0 {
		m.t.Fatalf("%s %s: %s", name, strings.Join(args, " "), exit)
	}
	return exit.Stdout
}

// HeadlessCommand prepares one session of "claude -p" or "codex exec" that
// prints lines of JSON. The agent may edit files and run commands, Codex's in
// its default sandbox. Codex runs hooks only after TrustHooks.
func (m *Machine) HeadlessCommand(host roles.Host, prompt string, args ...string) *exec.Cmd {
	base := []string{"exec", "--json"}
	if host == roles.Claude {
		base = append([]string{"-p", "--output-format", "stream-json", "--verbose"}, claudePermissions()...)
	}
	cmd := m.Command(string(host), append(base, args...)...)
	cmd.Stdin = strings.NewReader(prompt)
	return cmd
}

func claudePermissions() []string {
	return []string{"--allowedTools=Bash", "--permission-mode=acceptEdits"}
}

// Headless runs HeadlessCommand to its end.
func (m *Machine) Headless(host roles.Host, prompt string, args ...string) Exit {
	m.t.Helper()
	return m.Finish(m.HeadlessCommand(host, prompt, args...))
}

// Transcript returns the path of the record that host keeps of a session.
func (m *Machine) Transcript(host roles.Host, session string) string {
	m.t.Helper()
	pattern := ".codex/sessions/*/*/*/rollout-*-"
	if host == roles.Claude {
		pattern = ".claude/projects/*/"
	}
	found, _ := filepath.Glob(filepath.Join(m.Home, pattern+session+".jsonl"))
	if len(found) != 1 {
		m.t.Fatalf("session %s has the transcripts %q", session, found)
	}
	return found[0]
}

// Eventually waits until holds is true.
func (m *Machine) Eventually(what string, holds func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(m.Patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("waited %s for %s", m.Patience, what)
		}
	}
}

// TrustHooks does what a user does with "Trust all" in Codex's hook review.
func (m *Machine) TrustHooks() {
	m.t.Helper()
	view, err := codexapp.Inspect(m.Command("codex", "app-server"))
	m.check(err)
	config := m.Read(m.CodexConfig())
	for _, hook := range view.Hooks {
		if hook.Trust == "untrusted" {
			config += fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.Hash)
		}
	}
	m.Write(m.CodexConfig(), config)
}
