package tracker

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"epicloop/roles"
)

func TestCorpus(t *testing.T) {
	const corpus = "../../../shared/corpus"
	sources, err := os.ReadFile(filepath.Join(corpus, "SOURCES.tsv"))
	if err != nil {
		t.Skip("needs the corpus in ../shared")
	}
	seen := 0
	for line := range strings.Lines(string(sources)) {
		row := strings.Split(line, "\t")
		if len(row) < 6 || row[1] != "epic-loop" {
			continue
		}
		seen++
		t.Run(row[0], func(t *testing.T) {
			src, err := os.ReadFile(filepath.Join(corpus, row[0]))
			if err != nil {
				t.Fatal(err)
			}
			tr := mustParse(t, string(src))
			done := 0
			for _, task := range tr.Plan.Tasks {
				if task.Status == roles.Done {
					done++
				}
			}
			if strconv.Itoa(len(tr.Plan.Tasks)) != row[4] || strconv.Itoa(done) != row[5] || len(tr.Warnings) > 0 {
				t.Errorf("%d tasks, %d done, warnings %v; want %s, %s and none", len(tr.Plan.Tasks), done, tr.Warnings, row[4], row[5])
			}
			checkRoundTrip(t, tr.Plan)
			for _, task := range tr.Plan.Tasks {
				checkSetStatus(t, tr, task.ID, roles.Blocked)
			}
		})
	}
	if seen == 0 {
		t.Error("SOURCES.tsv lists no tracker")
	}
}
