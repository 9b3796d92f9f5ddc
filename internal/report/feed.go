package report

import (
	"bytes"
	"encoding/json"
	"io"
	"os"

	"epicloop/epicstate"
)

// feedBytes is how much of the telemetry's end a Feed starts with.
const feedBytes = 64 << 10

// A Feed follows an epic's telemetry, and costs the same however long that is.
// The zero Feed is ready to use.
type Feed struct {
	narrator
	path   string
	offset int64
}

// More returns the entries since the last call; at first, the latest ones.
func (f *Feed) More(epic epicstate.Epic) []Entry {
	file, err := os.Open(epic.Path(".runtime", "telemetry.jsonl"))
	if err != nil {
		*f = Feed{}
		return nil
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	if file.Name() != f.path || size < f.offset {
		*f = Feed{path: file.Name(), offset: max(size-feedBytes, 0)}
	}
	content, _ := io.ReadAll(io.NewSectionReader(file, f.offset, size-f.offset))
	// A line that is still being written is left for the next call.
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	f.offset += int64(len(content))
	var entries []Entry
	for line := range bytes.Lines(content) {
		var event epicstate.Event
		if json.Unmarshal(line, &event) == nil {
			entries = append(entries, f.tell(event)...)
		}
	}
	return entries
}
