package report

import (
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"epicloop/epicstate"
)

// A handoffFile is the outcome of reading one task's handoff.
type handoffFile struct {
	task    string
	handoff *epicstate.Handoff
	err     error
}

// readHandoffs starts to read an epic's handoffs on the other processors. The
// function that it returns joins in, and returns them in the order of their names.
func readHandoffs(epic epicstate.Epic) func() []handoffFile {
	entries, _ := os.ReadDir(epic.Path("handoffs"))
	files := make([]handoffFile, len(entries))
	var taken atomic.Int64
	read := func() {
		for i := int(taken.Add(1)) - 1; i < len(files); i = int(taken.Add(1)) - 1 {
			if task, ok := strings.CutSuffix(entries[i].Name(), ".json"); ok {
				handoff, err := epic.Handoff(task)
				files[i] = handoffFile{task, handoff, err}
			}
		}
	}
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(files)/16, 8) {
		readers.Go(read)
	}
	return func() []handoffFile {
		read()
		readers.Wait()
		return files
	}
}

func (v *View) takeHandoffs(files []handoffFile) {
	for _, file := range files {
		if t := v.task(file.task); t != nil {
			t.Handoff = file.handoff
			v.note(file.err)
		}
	}
}
