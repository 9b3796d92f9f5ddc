package books

import (
	"strings"
	"time"

	"epicloop/epicstate/internal/markdown"
)

// An Entry is one section of implementation-log.md.
type Entry struct {
	At      time.Time
	Heading string
	Fields  []Field
}

// A Field is one bullet of an Entry. One without Text is left out.
type Field struct{ Label, Text string }

// AppendLog adds an entry to implementation-log.md, unless the same one, time
// included, is already there.
func AppendLog(src []byte, e Entry) []byte {
	entry := "## " + e.At.UTC().Format("2006-01-02T15:04:05-07:00")
	if heading := inline(e.Heading); heading != "" {
		entry += " - " + heading
	}
	entry += "\n"
	gap := "\n"
	for _, f := range e.Fields {
		text := leading(f.Text)
		if text == "" {
			continue
		}
		if label := leading(f.Label); label != "" {
			text = label + ": " + inline(f.Text)
		}
		entry, gap = entry+gap+"- "+text+"\n", ""
	}
	// The blank line tells this entry from a longer one that starts the same.
	if strings.Contains(markdown.Clean(string(src))+"\n\n", entry+"\n") {
		return src
	}
	return []byte(open(src, "Implementation Log").append(entry))
}
