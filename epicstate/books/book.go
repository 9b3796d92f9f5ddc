// Package books keeps the Markdown files of an epic that people read: the two
// logs, the risk register and state-of-epic.md.
//
// Each writer takes a file's bytes, which may be nil, and returns its new bytes.
// It keeps what it does not own, follows the file's line ends, and does nothing
// the second time, so a step that is repeated after a crash doubles no entry.
package books

import (
	"slices"
	"strings"

	"epicloop/epicstate/internal/markdown"
)

// A book is a file and its top-level blocks.
type book struct {
	src    string
	blocks []*markdown.Block
}

func read(src string) book { return book{src, markdown.Outline(src, 0)} }

// open reads a file for writing. An empty one gets its title, and a code block
// or comment left open at the end is closed, lest it hide what is added.
func open(src []byte, title string) book {
	b := read(string(src))
	if len(b.blocks) == 0 {
		return read(b.append("# " + title + "\n"))
	}
	if closer := b.blocks[len(b.blocks)-1].Unclosed(b.src); closer != "" {
		return read(markdown.Apply(b.src, markdown.Insert(b.src, len(b.src), closer+"\n")))
	}
	return b
}

// put returns the file with lines in place of the bytes from start to end.
func (b book) put(start, end int, lines string) string {
	edit := markdown.Insert(b.src, start, lines)
	edit.End = end
	return markdown.Apply(b.src, edit)
}

// insert returns the file with lines added at an offset, set off by blank lines.
func (b book) insert(at int, lines string) string {
	return b.put(at, at, markdown.Gap(b.src[:at])+lines+b.gapAt(at))
}

// gapAt returns "\n" if the line at an offset is not blank.
func (b book) gapAt(at int) string {
	if strings.TrimSpace(markdown.FirstLine(b.src[at:])) != "" {
		return "\n"
	}
	return ""
}

func (b book) append(lines string) string { return b.insert(len(b.src), lines) }

func (b book) text(block *markdown.Block) string {
	return markdown.Flatten(b.src[block.Text:block.End])
}

// section returns the first heading with this title, or nil, and the blocks under it.
func (b book) section(title string) (heading *markdown.Block, body []*markdown.Block) {
	i := slices.IndexFunc(b.blocks, func(block *markdown.Block) bool {
		return block.Kind == markdown.Heading && strings.EqualFold(strings.Trim(block.Title(b.src), "*:"), title)
	})
	if i < 0 {
		return nil, nil
	}
	heading, body = b.blocks[i], b.blocks[i+1:]
	if end := slices.IndexFunc(body, func(block *markdown.Block) bool {
		return block.Kind == markdown.Heading && block.Level <= heading.Level
	}); end >= 0 {
		body = body[:end]
	}
	return heading, body
}

// inline returns text as one line that opens no comment or tag. Code spans,
// where neither can open, are kept as they are.
func inline(text string) string {
	text = markdown.Flatten(text)
	if strings.Contains(text, "``") || strings.Contains(text, "\\`") || strings.Count(text, "`")%2 == 1 {
		return escapeTags(text)
	}
	pieces := strings.Split(text, "`")
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = escapeTags(pieces[i])
	}
	return strings.Join(pieces, "`")
}

func escapeTags(text string) string {
	var out strings.Builder
	for i := range len(text) {
		if text[i] == '<' && i+1 < len(text) && (strings.IndexByte("!/?", text[i+1]) >= 0 || 'a' <= text[i+1]|0x20 && text[i+1]|0x20 <= 'z') {
			out.WriteString("&lt;")
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// unescape gives back the text that inline was given.
func unescape(text string) string { return strings.ReplaceAll(text, "&lt;", "<") }

// leading returns text as one line that also starts no block after a bullet.
func leading(text string) string {
	text = inline(text)
	if n := markdown.Bullet([]byte(text)); n > 0 {
		return text[:n-1] + `\` + text[n-1:]
	}
	for _, start := range []string{"#", ">", "[ ]", "[x]", "[X]", "```", "~~~", "--", "***", "___"} {
		if strings.HasPrefix(text, start) {
			return `\` + text
		}
	}
	return text
}

// isPlaceholder reports whether text only says that there is nothing yet.
func isPlaceholder(text string) bool {
	return slices.Contains([]string{"", "-", "none", "none yet", "none recorded", "none recorded yet", "no risks recorded yet", "tbd", "n/a"},
		strings.ToLower(strings.Trim(text, "*_.() ")))
}
