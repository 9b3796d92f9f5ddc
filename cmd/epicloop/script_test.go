package main

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the golden files inside the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"epicloop": main})
}

// TestScripts runs each story in testdata/script. A script starts with an
// empty environment, so it never sees the variables of a host's session.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("..", "..", "testdata", "script"),
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("HOME", home)
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			if err := os.Mkdir(home, 0o755); err != nil {
				return err
			}
			config := "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
			return os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o644)
		},
	})
}
