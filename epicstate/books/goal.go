package books

import (
	"regexp"
	"strings"

	"epicloop/epicstate/internal/markdown"
)

// A Framing is what docs/problem-framing.md, or a spec, says of all the tasks.
type Framing struct {
	// Goal is the Desired Outcome section, or else the Problem section, or else the
	// first paragraph that is not part of the other two.
	Goal, Constraints, NonScope string
}

// ReadFraming reads a framing, without its HTML comments.
func ReadFraming(src []byte) Framing {
	// A comment that is alone on its lines takes them with it.
	comment := regexp.MustCompile(`(?m)^<!--(?:[^-]|-[^-]|--+[^->])*--+>[ \t]*\n|(?s:<!--.*?-->)`)
	b := read(comment.ReplaceAllString(markdown.Clean(string(src)), ""))
	f := Framing{
		Goal:        b.firstSection("Desired Outcome", "Problem"),
		Constraints: b.firstSection("Constraints"),
		NonScope:    b.firstSection("Non-Scope", "Out of Scope", "Non-Goals"),
	}
	for _, block := range b.blocks {
		isLimit := strings.Contains(f.Constraints+"\n"+f.NonScope, strings.TrimSpace(b.src[block.Start:block.End]))
		if f.Goal == "" && block.Kind == markdown.Paragraph && !isPlaceholder(b.text(block)) && !isLimit {
			f.Goal = b.text(block)
		}
	}
	return f
}

// firstSection returns the text of the first of these sections that says anything.
func (b book) firstSection(titles ...string) string {
	for _, title := range titles {
		if _, body := b.section(title); len(body) > 0 {
			text := strings.TrimSpace(b.src[body[0].Start:body[len(body)-1].End])
			if !isPlaceholder(strings.TrimPrefix(text, "- ")) {
				return text
			}
		}
	}
	return ""
}

// Goal returns the goal of a framing.
func Goal(src []byte) string { return ReadFraming(src).Goal }
