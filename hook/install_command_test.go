package hook

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"epicloop/roles"
)

// TestPowerShellRunsWhatIsInstalled gives the real PowerShell each line that a host
// would give it on Windows. The program copies its input, so both must get through.
func TestPowerShellRunsWhatIsInstalled(t *testing.T) {
	if _, err := exec.LookPath("pwsh"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs pwsh, and a system that can run a shell script")
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
	t.Setenv("POWERSHELL_UPDATECHECK", "Off")
	program := func(folder, name string) string {
		path := filepath.Join(t.TempDir(), folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("#!/bin/sh\necho \"$*\"\ncat\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		return path
	}
	var plugin struct {
		Hooks map[string][]struct{ Hooks []hookEntry }
	}
	if err := json.Unmarshal(PluginFiles("1.0.0", "windows")["hooks/codex.json"], &plugin); err != nil {
		t.Fatal(err)
	}
	root := filepath.Dir(filepath.Dir(program("O'Neil Jr/bin", "epicloop.exe")))
	for _, line := range []string{
		invoke(roles.Codex, program("plain", "epicloop"), "windows").Command,
		invoke(roles.Codex, program("Program Files (x86)/it's ‘my’ $bin, `a` & 100%", "epicloop"), "windows").Windows,
		plugin.Hooks["Stop"][0].Hooks[0].inPlugin(roles.Codex, root).Windows,
	} {
		cmd := powerShell(line)
		cmd.Stdin = strings.NewReader(`{"é":1}` + "\n")
		if out, err := cmd.CombinedOutput(); string(out) != "hook --host codex\n"+`{"é":1}`+"\n" {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
	}
}

func TestClaudeNeedsNoShellForAnAwkwardPath(t *testing.T) {
	got, _ := json.Marshal(invoke(roles.Claude, "C:/Program Files/epicloop.exe", "windows"))
	if want := `{"command":"C:/Program Files/epicloop.exe","args":["hook","--host","claude"]}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
