package results

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// self is the path of this binary, once it is known to serve as a shim.
var self string

// shims names the programs that a collector puts itself in front of.
func shims() []string { return []string{"go", "cargo", "node", "npm", "npx", "pytest"} }

// ServeShim must come first in main. If this binary was started under the name
// of a runner, it runs that runner and exits as that did. Collectors place no
// shims for a binary that never called it.
func ServeShim() {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe")
	if !slices.Contains(shims(), name) {
		self, _ = os.Executable()
		return
	}
	// The shim leaves PATH, or a version manager that searches it would come back here.
	s := shim{env: withoutCollectors(os.Environ())}
	for _, entry := range slices.Backward(filepath.SplitList(os.Getenv("PATH"))) {
		if folder := collectorOf(entry); folder != "" {
			s.folder = folder
		}
	}
	args := os.Args[1:]
	if s.program = lookPath(name, getenv(s.env, "PATH")); getenv(s.env, "_") != "" {
		s.env = setenv(s.env, "_", s.program) // bash gave it the shim's path
	}
	switch {
	case s.program == "":
		fmt.Fprintf(os.Stderr, "%s: command not found\n", name)
		os.Exit(127)
	case s.folder == "":
		os.Exit(s.become(args))
	case name == "go":
		os.Exit(s.goCommand(args))
	case name == "cargo":
		os.Exit(s.cargo(args))
	case name == "node":
		os.Exit(s.node(args))
	case name == "pytest":
		os.Exit(s.pytest(args))
	}
	os.Exit(s.preloaded(args))
}

// placeShims gives a shim to each runner on path. One that is not installed
// must not seem to be.
func placeShims(bin, path string) {
	for _, name := range shims() {
		// Only cmd.exe can run a batch file, and it would read the arguments anew.
		program := strings.ToLower(lookPath(name, path))
		if self == "" || program == "" || runtime.GOOS == "windows" && !strings.HasSuffix(program, ".exe") {
			continue
		}
		if runtime.GOOS != "windows" {
			_ = os.Symlink(self, filepath.Join(bin, name))
		} else if file := filepath.Join(bin, name+".exe"); os.Link(self, file) != nil {
			// Windows keeps symbolic links from most users, and hard links to one disk.
			if content, err := os.ReadFile(self); err == nil && os.WriteFile(file, content, 0o700) != nil {
				_ = os.Remove(file)
			}
		}
	}
}

// lookPath finds a program as a shell with this PATH would, or returns "".
func lookPath(name, path string) string {
	for _, dir := range filepath.SplitList(path) {
		file, _ := filepath.Abs(filepath.Join(dir, name))
		if found, err := exec.LookPath(file); err == nil {
			return found
		}
	}
	return ""
}

// A shim stands between a command and one start of a runner.
type shim struct {
	folder  string   // the collector's
	program string   // the real runner
	env     []string // without the collector
}

func (s shim) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Env = s.env
	return cmd
}

// become gives this process to the runner, where the system can do that.
func (s shim) become(args []string) int {
	if runtime.GOOS != "windows" {
		_ = syscall.Exec(s.program, append([]string{s.program}, args...), s.env) // if it returns, relay says why
	}
	return s.relay(args, os.Stdout, os.Stderr)
}

// relay runs the runner as a child, passes signals on, and returns its exit
// status as a shell would give it.
func (s shim) relay(args []string, stdout, stderr io.Writer) int {
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, stdout, stderr
	cmd.WaitDelay = 2 * time.Second // a server that a test left running may hold the pipe
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	// A reader that leaves early, such as "grep -q", must not cut the report short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 126
	}
	go func() {
		for received := range signals {
			_ = cmd.Process.Signal(received)
		}
	}()
	_ = cmd.Wait() // the state says the rest
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

// A reportWriter writes the report of one start. It keeps its errors to itself.
type reportWriter struct {
	file *os.File
	out  *bufio.Writer
}

// begin starts a report, or returns nil if a sandbox lets none be written.
func (s shim) begin(runner Runner, dir string) *reportWriter {
	name := fmt.Sprintf("%d-%d", time.Now().UnixMilli(), os.Getpid())
	file, err := os.Create(filepath.Join(s.folder, "reports", name))
	if err != nil {
		return nil
	}
	_ = json.NewEncoder(file).Encode(Report{Runner: runner, Dir: dir})
	return &reportWriter{file, bufio.NewWriter(file)}
}

func (w *reportWriter) add(t Test) { _ = json.NewEncoder(w.out).Encode(t) }

// end closes the report of a runner that exited with this status. One that
// stops at its first failure has not reached its end if it failed.
func (w *reportWriter) end(status int, failsFast bool) {
	if status == 0 || status < 128 && !failsFast {
		_, _ = w.out.WriteString("end\n")
	}
	_ = w.out.Flush()
	_ = w.file.Close()
}

// A lineWriter hands on each line of a stream, with its end.
type lineWriter struct {
	line func([]byte)
	echo io.Writer // if set, it gets the stream as it comes
	held []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	if w.echo != nil {
		_, _ = w.echo.Write(p)
	}
	for rest := p; len(rest) > 0; {
		n := slices.Index(rest, '\n') + 1
		if n == 0 {
			w.held = append(w.held, rest...)
			break
		}
		w.line(append(w.held, rest[:n]...))
		w.held, rest = w.held[:0], rest[n:]
	}
	return len(p), nil
}

// flush hands on a last line that has no end.
func (w *lineWriter) flush() {
	if len(w.held) > 0 {
		w.line(w.held)
	}
}
