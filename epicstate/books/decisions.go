package books

import (
	"slices"
	"strings"
	"time"

	"epicloop/epicstate/internal/markdown"
)

const activeDecisions = "Active Decisions"

// AddDecisions files a task's decisions in decision-log.md, each as
// "text (T3, 2027-01-02)". One that is already active is left out, whichever
// task or day it came from.
func AddDecisions(src []byte, task string, at time.Time, decisions []string) []byte {
	b := open(src, "Decision Log")
	heading, body := b.section(activeDecisions)
	known := map[string]bool{"": true}
	var last *markdown.Block
	for _, block := range body {
		if block.Kind == markdown.Item {
			known[b.text(block)], known[withoutOrigin(b.text(block))] = true, true
		}
		if block.Kind == markdown.Item || block.Kind == markdown.Paragraph && isPlaceholder(b.text(block)) {
			last = block
		}
	}
	bullet := "- "
	if last != nil && last.Kind == markdown.Item {
		if own := b.src[last.Start:last.Text]; own == "* " || own == "+ " {
			bullet = own
		}
	}
	origin := at.UTC().Format(time.DateOnly)
	if task = inline(task); task != "" {
		origin = task + ", " + origin
	}
	var lines strings.Builder
	for _, decision := range decisions {
		text := leading(decision)
		if full := text + " (" + origin + ")"; !known[text] && !known[full] {
			known[text] = true
			lines.WriteString(bullet + full + "\n")
		}
	}
	switch added := lines.String(); {
	case added == "":
		return src
	case heading == nil:
		return []byte(b.append("## " + activeDecisions + "\n\n" + added))
	case last == nil:
		return []byte(b.insert(slices.Concat([]*markdown.Block{heading}, body)[len(body)].End, added))
	case isPlaceholder(b.text(last)):
		return []byte(b.put(last.Start, last.End, added+b.gapAt(last.End)))
	default:
		return []byte(b.put(last.End, last.End, added+b.gapAt(last.End)))
	}
}

// withoutOrigin removes the task and date that AddDecisions appends.
func withoutOrigin(text string) string {
	i := strings.LastIndex(text, " (")
	if i < 0 {
		return text
	}
	if _, err := time.Parse(time.DateOnly+")", text[max(i, len(text)-len(time.DateOnly+")")):]); err != nil {
		return text
	}
	return text[:i]
}

// Decisions returns the active decisions of decision-log.md, one line each.
func Decisions(src []byte) []string {
	b := read(string(src))
	_, body := b.section(activeDecisions)
	var decisions []string
	for _, block := range body {
		if text := b.text(block); block.Kind == markdown.Item && !isPlaceholder(text) {
			decisions = append(decisions, unescape(text))
		}
	}
	return decisions
}
