package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// corpusScript runs a tracker, with the rest of its folder, to its end. No line
// of the folder may be lost but those that give a status.
const corpusScript = `env SOURCE='%s'
exec cp $SOURCE plan.md
repo plan.md
sh 'case $SOURCE in */tracker.md) cp -R "${SOURCE%%/*}"/. $E; chmod -R u+w $E; git add -A; git commit -qm Folder;; esac; git tag before'
is idle
stdout '"total":%d,"done":%d'
clean
start --verify true
%s
is success
stdout '"total":%[2]d,"done":%[2]d'
clean
exec git log --format=%%(trailers:key=Task) before..
%[5]s
sh '! git diff before -- $E :!*/state-of-epic.md | grep -v "^--- " | grep ^- | grep -vi -e status: -e hold: -e "None recorded"'
`

// TestOriginalEpicsRun runs the trackers and folders that the original epic-loop's users wrote.
func TestOriginalEpicsRun(t *testing.T) {
	corpus, _ := filepath.Abs("../../../shared/corpus")
	sources, err := os.ReadFile(filepath.Join(corpus, "SOURCES.tsv"))
	if err != nil {
		t.Skip("needs the corpus in ../shared")
	}
	dir := t.TempDir()
	for line := range strings.Lines(string(sources)) {
		row := strings.Split(line, "\t")
		if len(row) < 6 || row[1] != "epic-loop" {
			continue
		}
		tasks, _ := strconv.Atoi(row[4])
		done, _ := strconv.Atoi(row[5])
		play, commits := "play", fmt.Sprintf("stdout -count=%d ^Task:", tasks-done)
		switch {
		case tasks == done:
			play, commits = "! stdout .", "! stdout Task"
		case strings.Contains(row[0], "visual-review"): // it holds a task for a person
			play += "\nis waiting\nexec epicloop answer T2 go on\nsay OK\nplay"
		}
		script := fmt.Sprintf(corpusScript, filepath.Join(corpus, row[0]), tasks, done, play, commits)
		if err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(row[0], "/", "-")+".txtar"), []byte(script), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	testscript.Run(t, scriptParams(dir))
}
