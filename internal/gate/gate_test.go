//go:build unix

package gate

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"epicloop/roles"
)

func newChecker(t *testing.T) Checker {
	dir := t.TempDir()
	return Checker{Dir: dir, Timeout: time.Minute, Log: func() (*os.File, error) { return os.CreateTemp(dir, "*.log") }}
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

// last runs a command and the other checks, and returns the last receipt.
func last(t *testing.T, c Checker, command string, more ...roles.Check) roles.Receipt {
	t.Helper()
	receipts, err := c.Run(t.Context(), append([]roles.Check{{Command: command}}, more...))
	if err != nil {
		t.Fatal(err)
	}
	return receipts[len(receipts)-1]
}

func TestResults(t *testing.T) {
	for command, want := range map[string]roles.Receipt{
		"echo fine":                      {Result: roles.Passed},
		`test "$EPICLOOP_WORKER" = 1`:    {Result: roles.Passed},
		"cat":                            {Result: roles.Passed},
		"echo out; echo err >&2; exit 3": {Result: roles.Red, ExitCode: 3, Tail: "out\nerr"},
		`printf 'a\377b'; exit 1`:        {Result: roles.Red, ExitCode: 1, Tail: "ab"},
		"kill -9 $$":                     {Result: roles.Red, ExitCode: -1},
	} {
		if got := last(t, newChecker(t), command); got.Result != want.Result || got.ExitCode != want.ExitCode || got.Tail != want.Tail {
			t.Errorf("%s: got %+v", command, got)
		}
	}
}

// A child holds a pipe, whose reader sees the end only once the child has gone.
func TestChildrenAreEnded(t *testing.T) {
	const child = `exec 3>pipe; (trap '' TERM; exec sleep 600) & echo started >&3; `
	for name, c := range map[string]struct {
		command string
		timeout time.Duration
		cancel  bool
		want    roles.Receipt
	}{
		"after a pass":         {command: "true", timeout: time.Minute, want: roles.Receipt{Result: roles.Passed}},
		"at the time limit":    {command: "wait", timeout: time.Second, want: roles.Receipt{Result: roles.TimedOut}},
		"though it exits 0":    {command: "trap 'exit 0' TERM; wait", timeout: time.Second, want: roles.Receipt{Result: roles.TimedOut}},
		"when the caller ends": {command: "wait", timeout: time.Minute, cancel: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checker := newChecker(t)
			checker.Timeout = c.timeout
			path := filepath.Join(checker.Dir, "pipe")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			gone := make(chan struct{})
			go func() {
				if pipe, err := os.Open(path); err == nil {
					defer pipe.Close()
					if _, _ = pipe.Read(make([]byte, 1)); c.cancel {
						cancel()
					}
					_, _ = io.ReadAll(pipe)
					close(gone)
				}
			}()
			receipts, err := checker.Run(ctx, []roles.Check{{Command: child + c.command}})
			if c.cancel != errors.Is(err, context.Canceled) || !c.cancel && (err != nil || receipts[0].Result != c.want.Result) {
				t.Errorf("got %+v, %v", receipts, err)
			}
			// A shell that was ended before it opened the pipe would leave the reader waiting.
			if pipe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
				pipe.Close()
			}
			select {
			case <-gone:
			case <-time.After(5 * time.Minute):
				t.Error("the child lives on")
			}
		})
	}
}

func TestLogIsBoundedAndRedacted(t *testing.T) {
	c := newChecker(t)
	secret := "ghp_" + "k3J9x0QmZ7vB2nL5cT8wR1yH4dF6gS0aPeUi"
	write(t, c.Dir, "token", secret+"\n")
	r := last(t, c, "cat token; yes 0123456789 | head -c 17000000; echo; cat token; echo the end; exit 1")
	log := string(ReadFile(c.Dir, r.Log, 1<<30))
	start, end, _ := strings.Cut(log, "the end follows]\n")
	if len(start)>>10 != 16<<10 || (len(end)+512)>>10 != 64 || !strings.HasPrefix(log, "[redacted]\n") || !strings.HasSuffix(log, "the end\n") {
		t.Errorf("the log has %d bytes, and starts %.40q", len(log), log)
	}
	if len(r.Tail) > tailBytes || !strings.HasSuffix(r.Tail, "[redacted]\nthe end") || strings.Contains(log, secret) {
		t.Errorf("the tail is %q", r.Tail)
	}
}

func TestCoverageMustBeFresh(t *testing.T) {
	c := newChecker(t)
	c.Coverage = roles.Coverage{File: "cover.out", Lines: 80}
	write(t, c.Dir, "full", "mode: set\nm/a.go:1.1,2.1 1 1\n")
	write(t, c.Dir, "half", "mode: set\nm/a.go:1.1,2.1 1 1\nm/a.go:3.1,4.1 1 0\n")
	for _, step := range []struct {
		command, tail string
		passes        bool
	}{
		{"true", "no check wrote", false},
		{"cp full cover.out; touch -t 200001010000 cover.out", "100", true},
		{"true", "no check wrote", false},
		{"cp half cover.out", "50", false},
		{"rm cover.out; ln -s ../elsewhere cover.out; touch -h -t 200101010000 cover.out", "escapes", false},
	} {
		r := last(t, c, step.command, roles.Check{Command: "cover.out", Source: roles.CoverageCheck})
		if r.Failed() == step.passes || !strings.Contains(r.Tail, step.tail) {
			t.Errorf("after %s: %+v", step.command, r)
		}
	}
}

func TestSandboxAdvice(t *testing.T) {
	c := newChecker(t)
	if r := last(t, c, "echo Read-only file system; false"); r.Advice != "" || r.Sandboxed {
		t.Errorf("outside a sandbox: %+v", r)
	}
	c.Profile = "mine"
	c.Sandbox = write(t, c.Dir, "codex", "#!/bin/sh\n[ \"$1 $4\" = 'sandbox --' ] || exit 0\nshift 4\nexec \"$@\"\n")
	for output, want := range map[string]string{
		"mkdir /cache: Read-only file system": "writable_roots",
		"listen EPERM 127.0.0.1":              "network_access",
		"want 2, got 3":                       "",
		"FAIL TestFilePermissions":            "",
		"FAIL TestZeroFSize":                  "",
	} {
		r := last(t, c, "echo "+output+"; false")
		if !r.Sandboxed || !r.Failed() || !strings.Contains(r.Advice, want) || want == "" && r.Advice != "" {
			t.Errorf("%s: %+v", output, r)
		}
	}
}

// The experiments call Observe, and not Run.
func TestObserveIsConfined(t *testing.T) {
	c := newChecker(t)
	c.Profile, c.Env = "mine", []string{"PATH=" + c.Dir + ":" + os.Getenv("PATH")}
	c.Sandbox = write(t, c.Dir, "codex", "#!/bin/sh\necho \"$PATH\"\necho \"$5\"\nexit 1\n")
	seen, err := c.Observe(t.Context(), roles.Check{Command: "true"}, nil)
	outside, inside, _ := strings.Cut(seen.Receipt.Tail, "\n")
	if err != nil || outside != os.Getenv("PATH") || !strings.HasPrefix(inside, `shell_environment_policy.set.PATH="`+c.Dir+":") {
		t.Errorf("got %+v, %v", seen.Receipt, err)
	}
}

func TestUsualCommand(t *testing.T) {
	const pkg = `{"scripts": {"test": "vitest"}}`
	for _, c := range []struct {
		want  string
		files map[string]string
	}{
		{"", nil},
		{"go test ./...", map[string]string{"go.mod": "", "package.json": pkg}},
		{"npm test", map[string]string{"package.json": "\ufeff" + pkg}},
		{"pnpm test", map[string]string{"package.json": pkg, "pnpm-lock.yaml": ""}},
		{"", map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}},
		{"pytest", map[string]string{"pyproject.toml": "[tool.pytest.ini_options]"}},
		{"yarn test", map[string]string{"package.json": `{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}`}},
		{"bun run test", map[string]string{"package.json": pkg, "bun.lock": ""}},
		{".venv/bin/python -m pytest", map[string]string{"pytest.ini": "", ".venv/bin/python": ""}},
		{".venv/Scripts/python.exe -m pytest", map[string]string{"requirements.txt": "pytest", ".venv/Scripts/python.exe": ""}},
		{"venv/bin/python manage.py test", map[string]string{"manage.py": "", "venv/bin/python": ""}},
		{"uv run pytest", map[string]string{"pytest.ini": "", "uv.lock": ""}},
		{"poetry run pytest", map[string]string{"pytest.ini": "", "poetry.lock": ""}},
		{"./mvnw test", map[string]string{"pom.xml": "", "mvnw": ""}},
		{"make test", map[string]string{"Makefile": "test: build\r\n"}},
		{"", map[string]string{"Makefile": "latest: build\n"}},
	} {
		dir := t.TempDir()
		for name, content := range c.files {
			write(t, dir, name, content)
		}
		if got := UsualCommand(dir); got != c.want {
			t.Errorf("%v: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestReadFileStaysInside(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Dir(write(t, dir, "root/inside", "12345"))
	if err := os.Symlink(write(t, dir, "outside", "private"), filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"inside": "123", "../outside": "", "link": "", ".": ""} {
		if got := string(ReadFile(root, path, 3)); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestDiffTooLargeToScanBlocks(t *testing.T) {
	if found := (Diff{whole: false}).Scan(t.TempDir(), nil).Findings; len(found) != 1 || !found[0].Blocking {
		t.Errorf("got %+v", found)
	}
}
