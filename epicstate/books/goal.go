package books

import (
	"regexp"
	"strings"

	"epicloop/epicstate/internal/markdown"
)

// Goal returns the Desired Outcome section of docs/problem-framing.md, or else
// its Problem section, or else its first paragraph, without HTML comments.
func Goal(problemFraming []byte) string {
	// A comment that is alone on its lines takes them with it.
	comment := regexp.MustCompile(`(?m)^<!--(?:[^-]|-[^-]|--+[^->])*--+>[ \t]*\n|(?s:<!--.*?-->)`)
	b := read(comment.ReplaceAllString(markdown.Clean(string(problemFraming)), ""))
	for _, title := range []string{"Desired Outcome", "Problem"} {
		if _, body := b.section(title); len(body) > 0 {
			text := strings.TrimSpace(b.src[body[0].Start:body[len(body)-1].End])
			if !isPlaceholder(strings.TrimPrefix(text, "- ")) {
				return text
			}
		}
	}
	for _, block := range b.blocks {
		if text := b.text(block); block.Kind == markdown.Paragraph && !isPlaceholder(text) {
			return text
		}
	}
	return ""
}
