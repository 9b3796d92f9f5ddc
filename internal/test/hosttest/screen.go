package hosttest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"epicloop/internal/proc"
	"epicloop/roles"
)

// A Screen is a program on a terminal of its own, under a private tmux server.
// It is closed when the test ends, and printed if the test failed.
type Screen struct {
	m            *Machine
	tmux, socket string
}

// Terminal starts a program on a Screen. It skips the test if there is no tmux.
func (m *Machine) Terminal(name string, args ...string) *Screen {
	m.t.Helper()
	tmux, err := exec.LookPath("tmux")
	if err != nil {
		m.t.Skip("needs tmux")
	}
	dir, err := os.MkdirTemp(m.root, "tmux")
	m.check(err)
	s := &Screen{m: m, tmux: tmux, socket: filepath.Join(dir, "socket")}
	// In the foreground the server stays in our group, and so dies with the test.
	server, err := proc.Start(m.Command(tmux, "-S", s.socket, "-f", os.DevNull, "-D"))
	m.check(err)
	m.t.Cleanup(func() { server.Stop(time.Second) })
	m.Eventually("tmux to start", func() bool { return m.Run(tmux, "-N", "-S", s.socket, "set", "-g", "remain-on-exit", "on").Code == 0 })
	s.run(append([]string{"new-session", "-d", "-x", "140", "-y", "50", "-c", m.Project, "env", name}, args...)...)
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Logf("the screen of %s:\n%s", name, s.Text())
		}
	})
	return s
}

// TUI starts a host's interactive interface, with the permissions of
// HeadlessCommand, and waits for its prompt. If there are Codex hooks, call
// TrustHooks first, or use Terminal and answer its dialog.
func (m *Machine) TUI(host roles.Host, args ...string) *Screen {
	m.t.Helper()
	base, prompt := []string{"--no-daemon"}, "›"
	if host == roles.Claude {
		base, prompt = claudePermissions(), "❯"
	}
	s := m.Terminal(string(host), append(base, args...)...)
	s.WaitFor(prompt)
	return s
}

func (s *Screen) run(args ...string) string {
	s.m.t.Helper()
	return s.m.Must(s.tmux, append([]string{"-N", "-u", "-S", s.socket}, args...)...)
}

// Text returns what is on the screen and what has scrolled off it.
func (s *Screen) Text() string {
	s.m.t.Helper()
	return strings.TrimSpace(s.run("capture-pane", "-p", "-J", "-S", "-"))
}

// WaitFor waits until the screen shows text.
func (s *Screen) WaitFor(text string) {
	s.m.t.Helper()
	s.m.Eventually(fmt.Sprintf("%q on the screen", text), func() bool { return strings.Contains(s.Text(), text) })
}

// Type enters a line into a host's input box.
func (s *Screen) Type(line string) {
	s.m.t.Helper()
	s.run("send-keys", "-l", "--", line)
	inBox := func() bool { // the box is the last line that starts with a prompt sign
		lines := regexp.MustCompile(`(?m)^[›❯].*`).FindAllString(s.Text(), -1)
		return len(lines) > 0 && strings.Contains(lines[len(lines)-1], line[:min(len(line), 60)])
	}
	s.m.Eventually(fmt.Sprintf("%q in the input box", line), inBox)
	s.pressUntil("Enter", 3*time.Second, fmt.Sprintf("%q to be sent", line), func() bool { return !inBox() })
}

// pressUntil presses a key, and again at each interval until it has had its
// effect. A host that is starting ignores keys, as does a new dialog, and an
// Enter that follows text at once is taken for part of a paste.
func (s *Screen) pressUntil(key string, interval time.Duration, what string, done func() bool) {
	s.m.t.Helper()
	due := time.Now().Add(500 * time.Millisecond)
	s.m.Eventually(what, func() bool {
		if done() {
			return true
		}
		if time.Now().After(due) {
			s.Press(key)
			due = time.Now().Add(interval)
		}
		return false
	})
}

// Press sends keys by their tmux names, such as "Escape" or "C-c".
func (s *Screen) Press(keys ...string) {
	s.m.t.Helper()
	s.run(append([]string{"send-keys"}, keys...)...)
}

// Kill ends the program and its process group as a crash would. The screen stays readable.
func (s *Screen) Kill() {
	s.m.t.Helper()
	s.m.Must("bash", "-c", `kill -KILL -- "-$0"`, s.pane("#{pane_pid}"))
	s.Wait()
}

// Wait waits for the program to end. It returns the exit code as tmux prints it,
// which is empty after a signal.
func (s *Screen) Wait() string {
	s.m.t.Helper()
	s.m.Eventually("the program to end", func() bool {
		// A tmux built with libutempter can miss the SIGCHLD of a pane. The end of
		// any other child makes it reap that one too.
		s.run("run-shell", "-b", "true")
		return s.pane("#{pane_dead_status}#{pane_dead_signal}") != ""
	})
	return s.pane("#{pane_dead_status}")
}

func (s *Screen) pane(format string) string {
	s.m.t.Helper()
	return strings.TrimSpace(s.run("display-message", "-p", format))
}

// Choose answers a dialog with the numbered option that begins with label.
func (s *Screen) Choose(label string) {
	s.m.t.Helper()
	s.WaitFor(". " + label)
	selected := regexp.MustCompile(`[›❯] \d+\. ` + regexp.QuoteMeta(label))
	// A key too many would choose something else, so one is repeated only when it is surely lost.
	const lost = 20 * time.Second
	s.pressUntil("Down", lost, fmt.Sprintf("%q to be selected", label), func() bool { return selected.MatchString(s.Text()) })
	s.pressUntil("Enter", lost, fmt.Sprintf("%q to be chosen", label), func() bool { return !selected.MatchString(s.Text()) })
}
