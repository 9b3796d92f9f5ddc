package tracker

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

const maxFrontMatter = 64 << 10

// front locates a file's front matter. All is zero if it has none.
type front struct {
	start, end int // of the YAML
	body       int
	line       int // of the opening "---"
}

// Split parts a Markdown file into its YAML front matter, which may be absent,
// and its body. A byte-order mark is dropped.
func Split(src []byte) (frontMatter, body []byte, err error) {
	var r report
	src = bytes.TrimPrefix(src, []byte(markdown.BOM))
	f, ok := r.findFrontMatter(string(src))
	if !ok {
		p := r.errors[0]
		return nil, nil, fmt.Errorf("line %d: %s\nhint: %s", p.Line, p.Text, p.Hint)
	}
	return src[f.start:f.end], src[f.body:], nil
}

func (r *report) findFrontMatter(src string) (f front, ok bool) {
	at := len(src) - len(strings.TrimLeft(strings.TrimPrefix(src, markdown.BOM), " \t\r\n"))
	line := 1 + bytes.Count(markdown.Plain(src[:at]), []byte("\n"))
	switch strings.TrimSpace(markdown.FirstLine(src[at:])) {
	case "---":
	case "+++":
		r.fail(line, "the front matter is TOML", `write it as YAML between "---" lines`)
		return f, false
	default:
		return f, true
	}
	head := markdown.Plain(src[at:min(len(src), at+maxFrontMatter)])
	f = front{start: at + bytes.IndexByte(head, '\n') + 1, body: at, line: line}
	for text := range bytes.Lines(head) {
		if f.end, f.body = f.body, f.body+len(text); f.end == at || string(bytes.TrimSpace(text)) != "---" {
			continue
		}
		if indentOf(src[f.end:]) != "" {
			r.fail(line+bytes.Count(head[:f.end-at], []byte("\n")), `an indented "---" ends the front matter`,
				"move it to the left margin or, if it is part of a command, put the command in a script")
			return f, false
		}
		return f, true
	}
	r.fail(line, fmt.Sprintf("the front matter is not closed within %d KB", maxFrontMatter>>10), `end it with a "---" line`)
	return front{}, false
}

// SetSetting sets a top-level key of the front matter to a value written as
// YAML. An empty value removes the key.
func (t *Tracker) SetSetting(key, yamlValue string) error {
	text, err := settingText(key, yamlValue)
	if err != nil {
		return fmt.Errorf("%s: setting %s: %w", t.name, clip(key), err)
	}
	now, err := t.settled()
	if err != nil {
		return err
	}
	next, err := now.with(now.settingEdit(key, text)...)
	if err != nil {
		return err
	}
	t.become(next)
	return nil
}

// settingText returns the lines for a key, which can hold no other key.
func settingText(key, yamlValue string) (string, error) {
	if keys := keysOf(settingKeys(new(roles.Settings))); !slices.Contains(keys, key) {
		return "", fmt.Errorf("there is no such setting\nhint: %s", choose(key, keys))
	}
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(yamlValue), &doc); err != nil {
		return "", fmt.Errorf("%w\nhint: %s", err, quoteHint)
	}
	if strings.HasPrefix(strings.TrimSpace(yamlValue), "!") {
		return "", fmt.Errorf("YAML would drop the \"!\"\nhint: %s", quoteHint)
	}
	if len(doc.Content) == 0 {
		return "", nil
	}
	return encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(key), doc.Content[0]}}), nil
}

func (t *Tracker) settingEdit(key, text string) []markdown.Edit {
	f, _ := new(report).findFrontMatter(t.src)
	if f.body == 0 {
		if text == "" {
			return nil
		}
		at := len(t.src) - len(strings.TrimPrefix(t.src, markdown.BOM))
		return []markdown.Edit{markdown.Insert(t.src, at, "---\n"+text+"---\n")}
	}
	// A key's lines are its own and those after it that are indented further or start a list.
	start, end, margin, first := -1, f.end, "", true
	for at, line := range markdown.Lines(t.src[f.start:f.end]) {
		bare := strings.TrimSpace(line)
		if bare == "" || bare[0] == '#' {
			continue
		}
		if first {
			margin, first = indentOf(line), false
		}
		name, _, _ := strings.Cut(bare, ":")
		startsKey := indentOf(line) == margin && !strings.ContainsAny(bare[:1], "-]}")
		if startsKey && start >= 0 {
			break
		}
		if startsKey && settingName(strings.Trim(name, `"' `)) == key {
			start = f.start + at
		}
		if start >= 0 {
			end = f.start + at + len(line)
		}
	}
	if start < 0 {
		start = end
	}
	if old := t.src[start:end]; text != "" {
		head, rest, _ := strings.Cut(text, "\n")
		text = head + lineComment(old) + "\n" + rest
	}
	edit := markdown.Insert(t.src, start, indented(margin, text))
	edit.End = end
	return []markdown.Edit{edit}
}

// lineComment returns the comment on a setting's first line, with the blanks before it.
func lineComment(setting string) string {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(markdown.Clean(setting)), &doc) != nil || len(doc.Content) == 0 {
		return ""
	}
	line := strings.TrimRight(markdown.FirstLine(setting), " \t")
	for _, node := range doc.Content[0].Content {
		if before, ok := strings.CutSuffix(line, strings.TrimSpace(node.LineComment)); ok && node.LineComment != "" {
			return line[len(strings.TrimRight(before, " \t")):]
		}
	}
	return ""
}
