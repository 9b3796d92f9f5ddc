//go:build unix

package faulttest

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"epicloop/epicstate"
)

// binary is the epicloop under test.
var binary string

func TestMain(m *testing.M) {
	flag.Parse()
	if code, ran := inMountNamespace(); ran {
		os.Exit(code)
	}
	dir, err := os.MkdirTemp("", "faulttest")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "epicloop")
	code := 1
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "epicloop/cmd/epicloop").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build epicloop: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

const slug = "work"

// A site is a repository with one epic, and a home of its own.
type site struct {
	testing.TB
	root, home string
	epic       epicstate.Epic
	// Every process that is started, and all its descendants, inherit alive. So
	// gone reads its end when the last of them has exited.
	alive, gone *os.File
	promptID    int
}

// newSite commits files in a new repository at root.
func newSite(t testing.TB, root string, files map[string]string) *site {
	s := &site{TB: t, root: root, home: t.TempDir()}
	s.openPipe()
	t.Cleanup(func() {
		s.settle()
		s.alive.Close()
		s.gone.Close()
	})
	config := "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
	s.must(os.WriteFile(filepath.Join(s.home, ".gitconfig"), []byte(config), 0o644))
	for name, content := range files {
		s.write(name, content)
	}
	s.git("init", "--quiet", "--template=")
	s.git("add", "--all")
	s.git("commit", "--quiet", "--message", "Start")
	project, err := epicstate.FindProject(root)
	s.must(err)
	s.epic = project.Epic(slug)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) openPipe() {
	var err error
	s.gone, s.alive, err = os.Pipe()
	s.must(err)
}

// settle waits until no process of the site is left, and fails if one stays.
func (s *site) settle() {
	s.Helper()
	s.alive.Close()
	_ = s.gone.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(s.gone); err != nil {
		s.Errorf("a process was left behind: %v", err)
	}
	s.gone.Close()
	s.openPipe()
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

func (s *site) write(name, content string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o755))
}

func (s *site) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return string(content)
}

// command leads a process group of its own, and has none of the caller's
// settings or session variables.
func (s *site) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.ExtraFiles = s.root, []*os.File{s.alive}
	cmd.Env = []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (s *site) run(name string, args ...string) string {
	s.Helper()
	out, err := s.command(name, args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (s *site) git(args ...string) string {
	s.Helper()
	return s.run("git", args...)
}

// An event is what Claude Code sends to a hook.
type event struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Dir        string `json:"cwd"`
	Permission string `json:"permission_mode"`
	PromptID   string `json:"prompt_id"`
	Prompt     string `json:"prompt,omitempty"`
	Message    string `json:"last_assistant_message,omitempty"`
}

func (s *site) stop(message string) event {
	return event{Name: "Stop", Session: "s1", Dir: s.root, Permission: "default", PromptID: fmt.Sprint("p", s.promptID), Message: message}
}

func (s *site) typed(prompt string) event {
	s.promptID++
	e := s.stop("")
	e.Name, e.Prompt = "UserPromptSubmit", prompt
	return e
}

// A reply is what came of a hook call.
type reply struct {
	prompt string // for the model
	told   string // for the user
	lost   bool   // the hook was killed
}

// A hookCall is a hook that is running.
type hookCall struct {
	*exec.Cmd
	site *site
	stop bool
	out  bytes.Buffer
}

// launch starts the hook, through a wrapper's command line if one is given.
func (s *site) launch(e event, wrapper ...string) *hookCall {
	wrapper = append(wrapper, binary, "hook", "--host", "claude")
	h := &hookCall{Cmd: s.command(wrapper[0], wrapper[1:]...), site: s, stop: e.Name == "Stop"}
	in, err := json.Marshal(e)
	s.must(err)
	h.Stdin, h.Stdout, h.Stderr = bytes.NewReader(in), &h.out, &h.out
	s.must(h.Start())
	return h
}

// kill must come before reply, while the group's id is still the hook's.
func (h *hookCall) kill() { _ = syscall.Kill(-h.Process.Pid, syscall.SIGKILL) }

func (h *hookCall) reply() reply {
	h.site.Helper()
	err := h.Wait()
	if h.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return reply{lost: true}
	}
	var out struct {
		Reason, SystemMessage string
		HookSpecificOutput    struct{ AdditionalContext string }
	}
	if err == nil && h.out.Len() > 0 {
		err = json.Unmarshal(h.out.Bytes(), &out)
	}
	if err != nil || strings.Contains(out.SystemMessage, "internal error") {
		h.site.Fatalf("the hook failed: %v\n%s", err, &h.out)
	}
	if h.stop {
		return reply{prompt: out.Reason + out.HookSpecificOutput.AdditionalContext, told: out.SystemMessage}
	}
	return reply{prompt: out.HookSpecificOutput.AdditionalContext, told: out.Reason + out.SystemMessage}
}

func (s *site) send(e event) reply {
	s.Helper()
	return s.launch(e).reply()
}
