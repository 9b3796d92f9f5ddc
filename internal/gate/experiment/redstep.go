package experiment

import (
	"path"
	"strings"

	"epicloop/internal/gate/results"
	"epicloop/internal/git"
)

// NewTests returns the selection that runs the files of tests which some work adds
// or edits. It is empty, and so runs all, if one of them may not be a suite of its own.
func NewTests(work []git.Change) (only results.Selection) {
	for _, file := range work {
		add := func(suite string, runners ...results.Runner) {
			for _, runner := range runners {
				only = append(only, results.ID{Runner: runner, Suite: suite})
			}
		}
		switch base := path.Base(file.Path); {
		case hasInlineTests(file.Path):
			return nil
		case !isTest(file.Path) || !file.New.Exists():
		case strings.HasSuffix(base, "_test.go"):
			add(path.Dir(file.Path), results.Go)
		case strings.HasSuffix(base, "_test.py") || strings.HasPrefix(base, "test_") && path.Ext(base) == ".py":
			add(file.Path, results.Pytest)
		case (strings.Contains(base, ".test.") || strings.Contains(base, ".spec.")) && path.Ext(base) != ".snap":
			add(file.Path, results.Vitest, results.Jest, results.Node)
		default:
			return nil
		}
	}
	return only
}
