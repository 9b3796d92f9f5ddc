package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestRunScripts runs the stories of the headless runner.
func TestRunScripts(t *testing.T) { testscript.Run(t, agentParams(t, "run")) }

// agentParams sets up a folder of stories with a stand-in for Claude Code first on the PATH.
func agentParams(t *testing.T, folder string) testscript.Params {
	stories, err := filepath.Abs(filepath.Join("..", "..", "testdata", "script"))
	if err != nil {
		t.Fatal(err)
	}
	params := scriptParams(filepath.Join(stories, folder))
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("PATH", filepath.Join(stories, "run", "bin")+string(os.PathListSeparator)+env.Getenv("PATH"))
		env.Setenv("RESULT", ".epic-loop/epics/e/.runtime/result.json")
		return setup(env)
	}
	// "run CODE FLAG..." runs the epic e, or those that the flags name, and wants that exit code.
	params.Cmds["run"] = func(ts *testscript.TestScript, _ bool, args []string) {
		const line = `want=$1; shift; case "$*" in *--slug*) ;; *) set -- --slug e "$@" ;; esac; epicloop run --host claude "$@"; test $? = "$want"`
		ts.Check(ts.Exec("sh", append([]string{"-c", line, "sh"}, args...)...))
	}
	return params
}
