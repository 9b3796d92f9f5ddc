package loop

import (
	"context"
	"errors"
	"os/exec"
	"testing"

	"epicloop/epicstate"
	"epicloop/roles"
)

func TestValidationEndsWithItsRunner(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir := t.TempDir()
	for _, args := range [][]string{{"init"}, {"-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "--allow-empty", "-m", "Start"}} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	project, err := epicstate.FindProject(dir)
	if err != nil {
		t.Fatal(err)
	}
	epic, checks := project.Epic("e"), []string{"sleep 60"}
	record := &epicstate.Record{Version: epicstate.Version, Driver: epicstate.Driver{Headless: true}, Validating: []string{"phase-1"}}
	record.State.Terms = roles.Terms{Settings: roles.Settings{Verify: checks}, Approved: checks}
	if err := epic.Save(record); err != nil {
		t.Fatal(err)
	}
	if err := Validate(t.Context(), epic, "phase-1", "HEAD"); !errors.Is(err, context.Canceled) {
		t.Errorf("with no runner, the validation gave %v", err)
	}
}
