package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestShells loads each completion script into its real shell.
func TestShells(t *testing.T) {
	for _, shell := range shells() {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(shell + " is not on PATH")
			}
			params := scriptParams("")
			params.Files = []string{filepath.Join("..", "..", "testdata", "shells.txtar")}
			setup := params.Setup
			params.Setup = func(env *testscript.Env) error {
				env.Setenv("SH", shell)
				return setup(env)
			}
			testscript.Run(t, params)
		})
	}
}
