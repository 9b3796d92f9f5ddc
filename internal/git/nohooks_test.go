package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Git 2.54 turns a configured hook off only by name, and later ones by event too.
func TestConfiguredHooksAreOff(t *testing.T) {
	for variable, byEvent := range map[string]bool{"EPICLOOP_TEST_GIT_2_54": false, "EPICLOOP_TEST_GIT_NEWEST": true} {
		t.Run(variable, func(t *testing.T) {
			path, usual := os.Getenv(variable), program
			if path == "" {
				t.Skipf("needs that git: set %s to its path", variable)
			}
			program = func() string { return path }
			t.Cleanup(func() { program = usual })
			f := newFixture(t, files{"a": "one\n"})
			lastSettings.Clear()
			log := filepath.Join(t.TempDir(), "ran")
			configure := func(name string) {
				f.git("config", "hook."+name+".command", "echo ran >>'"+log+"'; true")
				for event := range strings.FieldsSeq(hookEvents) {
					f.git("config", "--add", "hook."+name+".event", event)
				}
			}
			work := func(name string) {
				f.write(files{name: "text\n"})
				f.git("add", "--all")
				f.git("commit", "--quiet", "--message", name)
				f.git("update-ref", "refs/epicloop/"+name, "HEAD")
				f.git("worktree", "add", "--quiet", "--detach", filepath.Join(t.TempDir(), name))
			}
			configure("lint = a.b")
			work("b")
			if byEvent {
				configure("later")
				work("c")
			}
			if _, err := os.Stat(log); err == nil {
				t.Fatal("a hook ran")
			}
			_, err := f.RunHooked(t.Context(), "commit", "--allow-empty", "--message", "Hooked")
			f.must(err)
			_, err = os.Stat(log)
			f.must(err)
		})
	}
}
