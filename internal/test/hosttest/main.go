// Package hosttest runs the real Claude Code and Codex in tests, against a
// scripted model and cut off from the user's account, settings and network.
//
// EPICLOOP_TEST_CLAUDE and EPICLOOP_TEST_CODEX name the programs; a test that
// needs one that is not named is skipped. A package that uses hosttest has
//
//	func TestMain(m *testing.M) { hosttest.Main(m) }
package hosttest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"epicloop/internal/host"
	"epicloop/roles"
)

// scratchRoot holds the machines. Codex's sandbox may write anywhere in /tmp,
// which would hide what it forbids.
const scratchRoot = "/var/tmp"

var (
	// shared is the folder of what all machines use; Main makes it.
	shared string
	// The environment and directory that the test binary began with.
	startEnv []string
	startDir string
)

func variable(host roles.Host) string { return "EPICLOOP_TEST_" + strings.ToUpper(string(host)) }

func program(host roles.Host) string { return startValue(variable(host)) }

func startValue(name string) string {
	for _, pair := range startEnv {
		if path, ok := strings.CutPrefix(pair, name+"="); ok {
			return path
		}
	}
	return ""
}

// Main runs a package's tests and exits. If a real CLI is named, it first
// moves them to a network namespace that has only loopback, or fails.
func Main(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "hosttest:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	startEnv = os.Environ()
	if startDir, err = os.Getwd(); err != nil {
		return 0, err
	}
	if program(roles.Claude) == "" && program(roles.Codex) == "" {
		return m.Run(), nil
	}
	if !offline() {
		return isolate()
	}
	if shared, err = os.MkdirTemp(scratchRoot, "epicloop-bin"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(shared)
	return m.Run(), nil
}

// offline reports whether loopback is up and no other interface is.
func offline() bool {
	interfaces, _ := net.Interfaces()
	loopback := false
	for _, i := range interfaces {
		if i.Flags&net.FlagUp == 0 {
			continue
		}
		if loopback = i.Flags&net.FlagLoopback != 0; !loopback {
			return false
		}
	}
	return loopback
}

// build compiles epicloop, once for all of a package's tests.
var build = sync.OnceValue(func() error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(shared, "epicloop"), "epicloop/cmd/epicloop")
	cmd.Dir, cmd.Env = startDir, startEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build epicloop: %w\n%s", err, out)
	}
	return nil
})

// EachHost runs test once for each host, as a subtest.
func EachHost(t *testing.T, test func(*testing.T, roles.Host)) {
	for _, name := range host.Names() {
		t.Run(string(name), func(t *testing.T) { test(t, name) })
	}
}
