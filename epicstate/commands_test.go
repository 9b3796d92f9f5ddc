package epicstate

import (
	"testing"

	"epicloop/internal/git"
)

func TestCommandsAreCompleted(t *testing.T) {
	record := &Record{Driver: Driver{Flags: " --jobs 2"}}
	record.State.Terms.Options.Verify = []string{"make test"}
	complete := Project{git.Repo{Root: t.TempDir()}}.Epic("e").Completer(record)
	for text, want := range map[string]string{
		"epicloop answer T1 TEXT, or epicloop skip T1": "epicloop answer --slug e T1 TEXT, or epicloop skip --slug e T1",
		"epicloop run --slug e, or wait":               "epicloop run --slug e --jobs 2 --verify 'make test', or wait",
		"epicloop run --slug e2":                       "epicloop run --slug e2",
		"epicloop restore T1/1 --slug e":               "epicloop restore T1/1 --slug e",
		"epicloop could not run `epicloop lint`":       "epicloop could not run `epicloop lint`",
	} {
		if got := complete(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
