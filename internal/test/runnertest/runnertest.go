// Package runnertest makes small projects on which to run the real test runners.
package runnertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"epicloop/internal/gate"
)

// Folder returns a new folder, in any child of which a project finds the runner's
// packages. It skips the test if the runner's program is not installed.
func Folder(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	dir := t.TempDir()
	path, _ = filepath.EvalSymlinks(path)
	if modules, _, ok := strings.Cut(filepath.ToSlash(path), "/node_modules/"); ok {
		link := filepath.Join(dir, "node_modules", program)
		must(t, os.Mkdir(filepath.Dir(link), 0o755))
		must(t, os.Symlink(filepath.Join(modules, "node_modules", program), link))
	}
	return dir
}

// Write gives dir the files of a txtar archive. One that begins with "#!" can be run.
func Write(t testing.TB, dir, archive string) {
	t.Helper()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		name, mode := filepath.Join(dir, file.Name), os.FileMode(0o644)
		if strings.HasPrefix(string(file.Data), "#!") {
			mode = 0o755
		}
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, file.Data, mode))
	}
}

// Checker returns a checker for dir whose logs are elsewhere. The test's TestMain
// must call results.ServeShim.
func Checker(t testing.TB, dir string) gate.Checker {
	logs := t.TempDir()
	return gate.Checker{
		Dir: dir, Timeout: 5 * time.Minute,
		// Python would take a file of the same size and second for unchanged.
		Env: []string{"CI=true", "NO_COLOR=1", "PYTHONDONTWRITEBYTECODE=1", "npm_config_update_notifier=false"},
		Log: func() (*os.File, error) { return os.CreateTemp(logs, "*.log") },
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
