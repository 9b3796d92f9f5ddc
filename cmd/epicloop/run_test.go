package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestRunScripts runs the stories of the headless runner, with the stand-in for
// Claude Code that lies beside them first on the PATH.
func TestRunScripts(t *testing.T) {
	dir, err := filepath.Abs(filepath.Join("..", "..", "testdata", "script", "run"))
	if err != nil {
		t.Fatal(err)
	}
	params := scriptParams(dir)
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("PATH", filepath.Join(dir, "bin")+string(os.PathListSeparator)+env.Getenv("PATH"))
		env.Setenv("RESULT", ".epic-loop/epics/e/.runtime/result.json")
		return setup(env)
	}
	// "run CODE FLAG..." runs the epic e, and wants that exit code.
	params.Cmds["run"] = func(ts *testscript.TestScript, _ bool, args []string) {
		const line = `want=$1; shift; epicloop run --slug e --host claude "$@"; test $? = "$want"`
		ts.Check(ts.Exec("sh", append([]string{"-c", line, "sh"}, args...)...))
	}
	testscript.Run(t, params)
}
