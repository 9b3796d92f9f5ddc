package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"epicloop/internal/test/runnertest"
)

// TestGateScripts runs the stories in which the gate watches a real test runner.
func TestGateScripts(t *testing.T) { testscript.Run(t, gateParams(t, "gate")) }

// TestRunnerScripts runs the same stories on each runner's project, whose parts they
// have as variables.
func TestRunnerScripts(t *testing.T) {
	for _, p := range runnertest.Projects() {
		t.Run(p.Runner, func(t *testing.T) {
			t.Parallel()
			installed := runnertest.Folder(t, p.Runner)
			params := gateParams(t, "runners")
			setup := params.Setup
			params.Setup = func(env *testscript.Env) error {
				project := filepath.Join(env.WorkDir, "project")
				runnertest.Write(t, project, p.Files)
				stub := strings.NewReplacer("sub", "stub", "Sub", "Stub")
				local := strings.NewReplacer("sub", "less", "Sub", "Less")
				for name, value := range map[string]string{
					"CHECK": p.Command, "CODE": p.Code, "TESTS": p.Tests, "MOVED": p.Moved, "EXIT": p.Exit,
					"SUM": p.Sum, "SUM_WRONG": p.SumWrong, "SUM_WEAK": p.SumWeak, "ROW": p.Row, "NEW_ROW": p.NewRow, "ZERO": p.Zero,
					"SUB": p.Sub, "SUB_TEST": p.SubTest, "STUB": stub.Replace(p.Sub), "STUB_TEST": stub.Replace(p.StubTest), "LOOSE_TEST": p.Loose,
					"LOCAL": p.Local, "LOCAL_CODE": p.LocalHead + local.Replace(p.Sub), "REEXPORT": local.Replace(p.Reexport), "LOCAL_TEST": local.Replace(p.SubTest),
					"UNSKIPPED": p.Skipping[0], "SKIPPED": p.Skipping[1], "SHAKY_TEST": p.Shaky, "FLAKE": filepath.Join(env.WorkDir, "flake"),
				} {
					env.Setenv(name, value)
				}
				return cmp.Or(os.CopyFS(project, os.DirFS(installed)), setup(env))
			}
			params.Condition = func(runner string) (bool, error) { return runner == "on:"+p.Runner, nil }
			testscript.Run(t, params)
		})
	}
}

// gateParams lets a folder's stories use the toolchains and Go's build cache of the real
// home, and gives them two more commands:
//
//	replace FILE FROM TO  replace every FROM, of which there must be one
//	append FILE TEXT      add to a file, which may be new
func gateParams(t *testing.T, folder string) testscript.Params {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	home, _ := os.UserHomeDir()
	params := agentParams(t, folder)
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("GOCACHE", strings.TrimSpace(string(cache)))
		env.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
		env.Setenv("PYTHONDONTWRITEBYTECODE", "1") // Python would take a file of the same size and second for unchanged
		return setup(env)
	}
	params.Cmds["replace"] = func(ts *testscript.TestScript, _ bool, args []string) {
		content := ts.ReadFile(args[0])
		if !strings.Contains(content, args[1]) {
			ts.Fatalf("%s has no %q", args[0], args[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, args[1], args[2])), 0o644))
	}
	params.Cmds["append"] = func(ts *testscript.TestScript, _ bool, args []string) {
		content, _ := os.ReadFile(ts.MkAbs(args[0]))
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), append(content, args[1]...), 0o644))
	}
	return params
}
