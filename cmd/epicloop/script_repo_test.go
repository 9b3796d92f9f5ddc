package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptRepo commits a tracker and the script's project/ files to a new
// repository at $ROOT. The plan is a file of the script, or a number of tasks:
// Tn is then checked by Tn.txt being there, and the epic by "broken" being absent.
func scriptRepo(ts *testscript.TestScript, _ bool, args []string) {
	work := ts.Getenv("WORK")
	var plan string
	if n, err := strconv.Atoi(args[0]); err != nil {
		plan = ts.ReadFile(filepath.Join(work, args[0]))
	} else {
		settings := strings.Join(args[1:], "\n") + "\n"
		if !strings.Contains(settings, "verify:") {
			settings += "verify: test ! -f broken\n"
		}
		plan = "---\n" + strings.TrimLeft(settings, "\n") + "---\n# Tracker\n\n"
		for i := 1; i <= n; i++ {
			plan += fmt.Sprintf("- [ ] T%d · Part %[1]d\n  - Acceptance: T%[1]d.txt is there\n  - Verify: `test -f T%[1]d.txt`\n", i)
		}
	}
	root, err := os.MkdirTemp(work, "repo")
	ts.Check(err)
	if _, err := os.Stat(filepath.Join(work, "project")); err == nil {
		ts.Check(os.CopyFS(root, os.DirFS(filepath.Join(work, "project"))))
	}
	folder := filepath.Join(root, ts.Getenv("E"))
	ts.Check(os.MkdirAll(folder, 0o755))
	ts.Check(os.WriteFile(filepath.Join(folder, "tracker.md"), []byte(plan), 0o644))
	ts.Check(os.RemoveAll(filepath.Join(ts.Getenv("HOME"), ".local"))) // the last repository's bindings
	clear(playedSessions(ts))
	ts.Check(ts.Chdir(root))
	ts.Setenv("ROOT", root)
	ts.Check(ts.Exec("sh", "-c", "git init -q --template= && git add -A && git commit -qm 'Start the project'"))
}

// scriptIs checks the state, which may be followed by "/" and the cause of the
// ending or the role that has the turn, and then the status of every task.
func scriptIs(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("epicloop", "status", "--json"))
	var status struct {
		State, Cause, Role, Reason string
		Tasks                      []struct{ Status string }
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &status))
	got := []string{status.State}
	if strings.Contains(args[0], "/") {
		got[0] += "/" + cmp.Or(status.Cause, status.Role)
	}
	for _, task := range status.Tasks {
		if len(args) > 1 {
			got = append(got, task.Status)
		}
	}
	if !slices.Equal(got, args) {
		ts.Fatalf("it is %s", strings.Join(got, " "))
	}
	if status.Reason == "" && status.State != "idle" && status.State != "running" {
		ts.Fatalf("the ending has no reason")
	}
}

func scriptCommits(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("git", "log", "--reverse", "--format=%(trailers:key=Task,valueonly)"))
	if got := strings.Fields(ts.ReadFile("stdout")); !slices.Equal(got, args) {
		ts.Fatalf("the commits are for %v", got)
	}
}

func scriptClean(ts *testscript.TestScript, _ bool, args []string) {
	paths := []string{":/"}
	if slices.Contains(args, "work") {
		paths = append(paths, ":/!"+ts.Getenv("E"))
	}
	ts.Check(ts.Exec("git", append([]string{"status", "--porcelain", "--"}, paths...)...))
	if ts.ReadFile("stdout") != "" {
		ts.Fatalf("the tree is not clean")
	}
}

func scriptShell(ts *testscript.TestScript, neg bool, args []string) {
	expectFailure(ts, neg, ts.Exec("sh", "-ec", args[0]))
}

func scriptAgent(ts *testscript.TestScript, neg bool, args []string) {
	expectFailure(ts, neg, execAsAgent(ts, "epicloop", args...))
}

// execAsAgent runs a program with the variable that the host gives its agent's shell.
func execAsAgent(ts *testscript.TestScript, program string, args ...string) error {
	name := map[string]string{"claude": "CLAUDE_CODE_SESSION_ID", "codex": "CODEX_SESSION_ID"}[ts.Getenv("HOST")]
	defer ts.Setenv(name, ts.Getenv(name))
	ts.Setenv(name, ts.Getenv("SESSION"))
	return ts.Exec(program, args...)
}

func expectFailure(ts *testscript.TestScript, fails bool, err error) {
	if fails != (err != nil) {
		ts.Fatalf("the command's error is %v", err)
	}
}
