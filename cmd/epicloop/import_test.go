package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/internal/importer"
	"epicloop/roles"
)

// TestImportCorpus takes real files through the command. The importer's own
// test holds their counts; this one, that the epic on disk has lost nothing.
func TestImportCorpus(t *testing.T) {
	dir, _ := filepath.Abs(filepath.Join("..", "..", "..", "shared", "corpus"))
	index, err := os.ReadFile(filepath.Join(dir, "SOURCES.tsv"))
	if err != nil {
		t.Skip("the corpus is not beside the repository")
	}
	t.Chdir(t.TempDir())
	for i, row := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		if cells[4] == "-" {
			continue // a companion
		}
		file, slug := filepath.Join(dir, cells[0]), fmt.Sprint("e", i)
		var out strings.Builder
		for _, args := range [][]string{{"import", file}, {"status", "--json"}} {
			if code := execute(&console{out: &out, err: &out}, append(args, "--slug", slug)); code != 0 {
				t.Fatalf("%s: %s exits %d:\n%s", cells[0], args[0], code, &out)
			}
		}
		project, _ := epicstate.FindProject(".")
		epic := project.Epic(slug)
		written, err := epic.Tracker()
		imp, readErr := importer.Read(file, "")
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		if got, want := taskLines(written.Plan), taskLines(imp.Plan); got != want {
			t.Errorf("%s: the tracker has\n%s\nwant\n%s", cells[0], got, want)
		}
		for _, doc := range imp.Docs {
			if kept, _ := epic.Read("docs/" + doc.Name); string(kept) != string(doc.Content) {
				t.Errorf("%s: %s was not kept", cells[0], doc.Name)
			}
		}
	}
}

func taskLines(plan roles.Plan) (lines string) {
	for _, task := range plan.Tasks {
		lines += fmt.Sprintln(task.ID, task.Status, task.Title, task.Depends, task.Verify)
	}
	return lines
}
