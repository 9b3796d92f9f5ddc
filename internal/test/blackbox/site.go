//go:build unix

package blackbox

import (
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
)

// Slug names the one epic of a site, and Folder is where it lies in the repository.
const (
	Slug   = "e"
	Folder = ".epic-loop/epics/" + Slug
)

// Main builds epicloop, stores its path in binary, runs the tests and exits.
func Main(m *testing.M, binary *string) {
	flag.Parse()
	dir, err := os.MkdirTemp("", "blackbox")
	if err != nil {
		panic(err)
	}
	*binary = filepath.Join(dir, "epicloop")
	code := 1
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", *binary, "epicloop/cmd/epicloop").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build epicloop: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// A Site is a folder with an empty repository in "repo", a home in "home", and
// in "bin" the programs that come first on its PATH.
type Site struct {
	testing.TB
	Base, Root string
	binary     string
	// Every process that the site starts inherits alive, as do its descendants. So
	// gone reads its end when the last of them has exited.
	alive, gone *os.File
}

// NewSite makes a site in the folder base, in which "epicloop" is binary.
func NewSite(t testing.TB, base, binary string) *Site {
	s := &Site{TB: t, binary: binary}
	var err error
	s.Base, err = filepath.EvalSymlinks(base)
	s.Must(err)
	s.Root = filepath.Join(s.Base, "repo")
	s.openPipe()
	t.Cleanup(func() {
		s.Settle()
		s.alive.Close()
		s.gone.Close()
	})
	s.Write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n", 0o644)
	s.Must(os.Mkdir(s.Root, 0o755))
	s.Must(os.Mkdir(s.Path("../bin"), 0o755))
	s.Must(os.Symlink(binary, s.Path("../bin/epicloop")))
	s.Git("init", "--quiet", "--template=")
	return s
}

// Must ends the test on an error.
func (s *Site) Must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *Site) openPipe() {
	var err error
	s.gone, s.alive, err = os.Pipe()
	s.Must(err)
}

// Settle waits until no process of the site is left, and fails if one stays.
func (s *Site) Settle() {
	s.Helper()
	s.alive.Close()
	_ = s.gone.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.Copy(io.Discard, s.gone); err != nil {
		s.Errorf("a process was left behind: %v", err)
	}
	s.gone.Close()
	s.openPipe()
}

// Path returns the full path of a name that starts from the repository's root.
func (s *Site) Path(name string) string { return filepath.Join(s.Root, name) }

// Write gives a file its content and its mode, and makes the folders above it.
func (s *Site) Write(name, content string, mode os.FileMode) {
	s.Helper()
	path := s.Path(name)
	s.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	// A fork in another goroutine would hold the file open for writing, and so keep
	// it from being run.
	syscall.ForkLock.RLock()
	err := os.WriteFile(path, []byte(content), mode)
	syscall.ForkLock.RUnlock()
	s.Must(err)
	s.Must(os.Chmod(path, mode))
}

// Read returns a file's content, which is empty if there is no such file.
func (s *Site) Read(name string) string {
	content, _ := os.ReadFile(s.Path(name))
	return string(content)
}

// Command returns a command that runs at the repository's root and leads a process
// group. It has none of the caller's settings or session variables.
func (s *Site) Command(name string, args ...string) *exec.Cmd {
	if name == "epicloop" {
		name = s.binary
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.ExtraFiles = s.Root, []*os.File{s.alive}
	cmd.Env = []string{"HOME=" + s.Path("../home"), "PATH=" + s.Path("../bin") + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// Kill sends SIGKILL to the group of a command that has not been waited for.
func Kill(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

// Output returns the standard output of a command that must succeed.
func (s *Site) Output(cmd *exec.Cmd) string {
	s.Helper()
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s%s", strings.Join(cmd.Args, " "), err, out, &complaint)
	}
	return string(out)
}

// Git returns the output of a git command that must succeed.
func (s *Site) Git(args ...string) string {
	s.Helper()
	return s.Output(s.Command("git", args...))
}

// Epicloop returns the output of an epicloop command that must succeed.
func (s *Site) Epicloop(args ...string) string {
	s.Helper()
	return s.Output(s.Command("epicloop", args...))
}

// A Status is the part of "status --json" that the tests go by.
type Status struct {
	State  string `json:"state"`
	Cause  string `json:"cause,omitempty"`
	Reason string `json:"reason,omitempty"`
	Tasks  []struct {
		ID       string `json:"id"`
		Status   string `json:"status"`
		Attempts int    `json:"attempts"`
	} `json:"tasks"`
}

// Status asks epicloop where the epic stands.
func (s *Site) Status() (status Status) {
	s.Helper()
	s.Must(json.Unmarshal([]byte(s.Epicloop("status", "--json", "--slug", Slug)), &status))
	return status
}

// TaskCommits returns the branch's commits that name each task in a trailer.
func (s *Site) TaskCommits() map[string][]string {
	commits := map[string][]string{}
	for line := range strings.Lines(s.Git("log", "--format=%H %(trailers:key=Task,valueonly,separator=%x20)")) {
		words := strings.Fields(line)
		for _, task := range words[1:] {
			commits[task] = append(commits[task], words[0])
		}
	}
	return commits
}
