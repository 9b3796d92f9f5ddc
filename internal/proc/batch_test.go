package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestNoBatchFileReadsAnArgument(t *testing.T) {
	dir := t.TempDir()
	batch, node := filepath.Join(dir, "host.cmd"), filepath.Join(dir, "node.exe")
	const text = "a\" & echo %PATH%\nb"
	for _, test := range []struct {
		lastLine, arg string
		want          []string // nil if it is refused
	}{
		// The first two end as npm ends them.
		{`title %COMSPEC% & "%_prog%"  "%dp0%\lib\host.js" %*`, text, []string{node, filepath.Join(dir, "lib", "host.js"), text}},
		{`"%dp0%\lib\host.exe"   %*`, text, []string{filepath.Join(dir, "lib", "host.exe"), text}},
		{`other %*`, text, nil},
		{`other %*`, "--version", []string{batch, "--version"}},
	} {
		for _, file := range []string{batch, node} {
			if err := os.WriteFile(file, []byte("@ECHO off\r\n"+test.lastLine+"\r\n"), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		cmd := exec.Command(batch, test.arg)
		err := bypassBatch(cmd)
		if (err != nil) != (test.want == nil) || err == nil && (!slices.Equal(cmd.Args, test.want) || cmd.Path != test.want[0]) {
			t.Errorf("%s: got %q, %v", test.lastLine, cmd.Args, err)
		}
	}
}
