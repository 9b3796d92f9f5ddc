package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestPortable runs the main stories in a form that needs only git and a shell.
// .ci/wine runs them with the Windows build, where internal/test/winebash is that shell.
func TestPortable(t *testing.T) {
	testscript.Run(t, scriptParams(filepath.Join("..", "..", "testdata", "portable")))
}
