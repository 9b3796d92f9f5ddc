package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"epicloop/roles"
)

// TestCorpus imports real files, which are not part of the repository.
func TestCorpus(t *testing.T) {
	const dir = "../../../shared/corpus"
	index, err := os.ReadFile(filepath.Join(dir, "SOURCES.tsv"))
	if err != nil {
		t.Skip("the corpus is not beside the repository")
	}
	// For these, SOURCES.tsv counts boxes at every level, and its note gives
	// the tasks. One of Kiro's 4 ticked parents has open steps.
	nested := map[string]string{
		"kiro/user-authentication.tasks.md":      "7 3",
		"openspec/delta-changes.tasks.md":        "23 17",
		"ralphex/plan-draft-preview.md":          "9 7",
		"checklist/claude-plan-no-checkboxes.md": "5 0",
	}
	step := regexp.MustCompile(`(?m)^\s*- \[([ x])\]`)
	for _, row := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		file, format, want := cells[0], strings.Replace(cells[1], "epic-loop", Tracker, 1), cells[4]+" "+cells[5]
		if cells[4] == "-" {
			continue // a companion
		} else if cells[4] == "0" {
			format = ClaudePlan
		}
		t.Run(file, func(t *testing.T) {
			imp := read(t, filepath.Join(dir, file), "")
			if imp.Format != format {
				t.Errorf("read as %s, want %s", imp.Format, format)
			}
			var done, steps, ticked int
			for _, task := range imp.Plan.Tasks {
				if task.Status == roles.Done {
					done++
				}
				for _, m := range step.FindAllStringSubmatch(task.Details, -1) {
					steps, ticked = steps+1, ticked+strings.Count(m[1], "x")
				}
			}
			if nested[file] != "" {
				if format == Kiro || format == OpenSpec {
					steps += len(imp.Plan.Tasks)
					ticked += done + strings.Count(strings.Join(imp.Warnings, ""), "is ticked but")
				}
				if got := fmt.Sprint(steps, ticked); got != want {
					t.Errorf("boxes and ticks: got %s, want %s", got, want)
				}
				want = nested[file]
			}
			if got := fmt.Sprint(len(imp.Plan.Tasks), done); got != want {
				t.Errorf("tasks and done: got %s, want %s", got, want)
			}
		})
	}
}
