package tracker

import (
	"fmt"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

// maxBox is the most bytes that a checkbox takes, brackets included.
const maxBox = 8

// A box is a task's checkbox.
type box struct {
	mark  string // between the brackets, without blanks
	size  int
	means roles.Status
}

func cutBox(text string) (box, bool) {
	end := strings.IndexByte(text[:min(len(text), maxBox)], ']')
	if end < 0 || text[0] != '[' {
		return box{}, false
	}
	if rest := text[end+1:]; rest != "" && strings.IndexByte("([:", rest[0]) >= 0 {
		return box{}, false // a link
	}
	b := box{mark: strings.TrimSpace(text[1:end]), size: end + 1}
	switch b.mark {
	case "":
		b.means = roles.Todo
	case "x", "X", "✓", "✔", "✅":
		b.means = roles.Done
	case "~", "/", ">":
		b.means = roles.Doing
	case "-", "?", "!":
		b.means = roles.OnHold
	}
	return b, b.means != ""
}

// A head is a task's first line, from its box on. Offsets count from the box.
type head struct {
	box
	kind, id, title string
	word            roles.Status   // after "Status:"
	wordAt          *markdown.Edit // nil if there is no such field
	textAt          int            // of the id, or else of the title
}

func parseHead(line string) head {
	var h head
	h.box, _ = cutBox(line)
	rest, hasKind := markdown.TrimIndent(line[h.size:]), false
	for {
		label, after, _ := markdown.CutLabel(rest)
		value, next, ok := strings.Cut(after, "|")
		isKind := strings.EqualFold(label, "Kind") && !hasKind
		isStatus := strings.EqualFold(label, "Status") && h.wordAt == nil
		if !ok || !isKind && !isStatus {
			break
		}
		value = strings.TrimRight(value, " \t\u00a0")
		if isKind {
			h.kind, hasKind = markdown.Flatten(value), true
		} else {
			at := len(line) - len(after)
			h.word, h.wordAt = statusWord(value), &markdown.Edit{Start: at, End: at + len(value)}
		}
		rest = markdown.TrimIndent(next)
	}
	h.textAt = len(line) - len(rest)
	h.id, h.title = cutID(markdown.Flatten(rest))
	return h
}

// statusWord reads "**Need review**" as need-review.
func statusWord(s string) roles.Status {
	if roles.Status(s).Known() {
		return roles.Status(s)
	}
	words := strings.FieldsFunc(strings.ToLower(markdown.Flatten(s)), func(r rune) bool {
		return strings.ContainsRune(" \t_*`|", r)
	})
	return roles.Status(strings.TrimSpace(strings.Join(words, "-")))
}

// status is what the box and the word say together. Both must agree on done.
func (h head) status() roles.Status {
	switch {
	case h.word == "":
		return h.means
	case h.word == roles.Done && h.means != roles.Done:
		return roles.NeedReview
	}
	return h.word
}

func (h head) warn(r *report, line int) {
	switch {
	case len(r.warnings) >= maxProblems:
	case h.word == "" && h.means == roles.OnHold:
		r.warn(line, fmt.Sprintf("[%s] has no agreed meaning, so the task waits for a person", h.mark),
			`write "[ ]" to have it done, or "[ ] Status: deferred |" to set it aside`)
	case h.word == "":
	case (h.word == roles.Done) != (h.means == roles.Done):
		r.warn(line, fmt.Sprintf("the box and \"Status: %s\" disagree, so the task counts as %s", clip(string(h.word)), clip(string(h.status()))),
			`a finished task has both "[x]" and "Status: done"`)
	case !h.word.Known():
		r.warn(line, fmt.Sprintf("unknown status %q, so the task waits for a person", clip(string(h.word))),
			choose(string(h.word), []string{"todo", "doing", "need-review", "partially-satisfied", "reset-required",
				"blocked", "on-hold", "done", "deferred", "failed", "skipped"}))
	}
}

// withStatus returns a task's first line, from its box on, saying s.
func withStatus(line string, s roles.Status) string {
	h := parseHead(line)
	var edits []markdown.Edit
	if s == roles.Done && h.means != roles.Done {
		edits = append(edits, markdown.Edit{End: h.size, Text: "[x]"})
	} else if s != roles.Done && h.means != roles.Todo {
		edits = append(edits, markdown.Edit{End: h.size, Text: "[ ]"})
	}
	if h.wordAt != nil && h.word != s {
		h.wordAt.Text = string(s)
		edits = append(edits, *h.wordAt)
	} else if h.wordAt == nil && s != roles.Done && s != roles.Todo {
		edits = append(edits, h.before(line, "Status: "+string(s)+" | "))
	}
	return markdown.Apply(line, edits...)
}

// before returns the edit that puts text in front of the id or title.
func (h head) before(line, text string) markdown.Edit {
	if c := line[h.textAt-1]; c == ']' || c == '|' {
		text = " " + text
	}
	return markdown.Edit{Start: h.textAt, End: h.textAt, Text: text}
}
