package tracker

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

// labelName returns the usual spelling of a label that the program reads, or "".
func labelName(label string) string {
	for _, name := range []string{"Acceptance", "Verify", "Depends", "Surface", "Docs", "Wave", "Model", "Issue", "TDD", "Hold"} {
		if len(label) == len(name) && strings.EqualFold(label, name) {
			return name
		}
	}
	switch {
	case strings.EqualFold(label, "depends on"), strings.EqualFold(label, "depends-on"):
		return "Depends"
	case strings.EqualFold(label, "acceptance criteria"):
		return "Acceptance"
	case strings.EqualFold(label, "on hold"), strings.EqualFold(label, "on-hold"):
		return "Hold"
	}
	return ""
}

// A value is one paragraph or code block of a field.
type value struct {
	text string
	code bool
	info string // after a code block's opening fence
}

func appendValues(values []value, src string, blocks []*markdown.Block) []value {
	for _, b := range blocks {
		text := src[b.Text:b.End]
		switch b.Kind {
		case markdown.Paragraph:
			if box, ok := cutBox(text); ok {
				text = text[box.size:]
			}
			values = append(values, value{text: markdown.Flatten(text)})
		case markdown.Indented:
			values = append(values, value{text: dedent(src[b.Start:b.End]), code: true})
		case markdown.Fence:
			opening := markdown.FirstLine(text)
			body := strings.TrimRight(text[len(opening):], " \t\r\n")
			if b.Unclosed(src) == "" {
				body = body[:strings.LastIndexAny(body, "\r\n")]
			}
			values = append(values, value{dedent(body), true, strings.TrimSpace(strings.TrimLeft(opening, "`~"))})
		default:
			values = appendValues(values, src, b.Children)
		}
	}
	return values
}

// read adds the field's values to the task.
func (f field) read(src string, task *roles.Task, r *report) {
	var texts []string
	for i, v := range appendValues([]value{{text: markdown.Flatten(f.text)}}, src, f.nested) {
		switch text := markdown.Flatten(v.text); {
		case text == "":
		case f.name == "Verify":
			if i > 0 || len(f.nested) == 0 || !strings.HasSuffix(text, ":") || strings.Contains(text, "`") {
				commands, prose := v.commands()
				task.Verify = append(task.Verify, commands...)
				r.noteChecks(f.line, commands)
				if prose != "" {
					r.warn(f.line, fmt.Sprintf("%q reads as part of a sentence, so it is not run", clip(prose)), "if it is a command, give it its own Verify line")
				}
			}
		case f.name == "Acceptance":
			task.Acceptance = append(task.Acceptance, text)
		case f.name == "Depends":
			task.Depends = append(task.Depends, references(text)...)
		case f.name == "Surface":
			task.Surface = append(task.Surface, paths(text)...)
		case f.name == "Docs":
			task.Docs = append(task.Docs, paths(text)...)
		default:
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		if f.name == "Hold" {
			r.warn(f.line, "an empty Hold holds nothing", "say why the task waits, or delete the line")
		}
		return
	}
	switch text := strings.Join(texts, "; "); f.name {
	case "Wave":
		task.Wave = unquote(text)
	case "Model":
		task.Model = unquote(text)
	case "Issue":
		task.Issue = unquote(text)
	case "Hold":
		task.Hold = text
	case "TDD":
		if on, ok := yesOrNo(strings.Trim(text, "`.")); ok {
			task.TDD = &on
		} else {
			r.warn(f.line, fmt.Sprintf("\"TDD: %s\" is ignored", clip(text)), "write yes or no")
		}
	}
}

func yesOrNo(s string) (on, ok bool) {
	s = strings.ToLower(s)
	on = s == "yes" || s == "true" || s == "on"
	return on, on || s == "no" || s == "false" || s == "off"
}

// isNone reports whether text says that there is nothing, perhaps with a remark.
func isNone(text string) bool {
	word, remark, _ := strings.Cut(text, " ")
	if remark != "" && remark[0] != '(' && !startsApart(remark) && !strings.ContainsAny(word, ".,;:") {
		return false
	}
	return slices.Contains([]string{"none", "n/a", "-", "–", "—"}, strings.ToLower(strings.Trim(word, "*_.,;:()")))
}

// cutSpan cuts text around its first code span.
func cutSpan(text string) (before, code, after string, ok bool) {
	start := strings.IndexByte(text, '`')
	if start < 0 {
		return text, "", "", false
	}
	body := strings.TrimLeft(text[start:], "`")
	size := len(text) - start - len(body)
	for rest := body; ; {
		i := strings.IndexByte(rest, '`')
		if i < 0 {
			return text, "", "", false
		}
		after = strings.TrimLeft(rest[i:], "`")
		if len(rest)-i-len(after) == size {
			return text[:start], strings.TrimSpace(body[:len(body)-len(after)-size]), after, true
		}
		rest = after
	}
}

// spansOrText returns the code spans of text or, if it has none, the text.
func spansOrText(text string) []string {
	var spans []string
	for {
		_, code, after, ok := cutSpan(text)
		if !ok {
			break
		}
		spans, text = append(spans, code), after
	}
	if spans == nil {
		spans = []string{text}
	}
	return slices.DeleteFunc(spans, func(s string) bool { return s == "" })
}

func unquote(text string) string {
	if before, code, after, ok := cutSpan(text); ok && before == "" && after == "" {
		return code
	}
	return text
}

// references returns the ids in a Depends value, less remarks in brackets.
func references(text string) []string {
	if isNone(unquote(text)) {
		return nil
	}
	depth := 0
	words := strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth = max(0, depth-1)
		case depth == 0 && !strings.ContainsRune(",;&+`*[]", r):
			return r
		}
		return ' '
	}, text))
	for i, word := range words {
		words[i] = strings.TrimSuffix(word, ".")
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" || word == "and" })
}

// paths returns the entries of a Surface or Docs value.
func paths(text string) []string {
	if isNone(text) {
		return nil
	}
	var entries []string
	add := func(entry string) {
		if entry = strings.TrimSpace(entry); !strings.HasSuffix(entry, "..") && !strings.HasSuffix(entry, "/.") && entry != "." {
			entry = strings.TrimSpace(strings.TrimSuffix(entry, "."))
		}
		entries = append(entries, spansOrText(entry)...)
	}
	start, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '`':
			_, _, after, _ := cutSpan(text[i:])
			i = len(text) - len(after) - 1
		case '(', '{':
			depth++
		case ')', '}':
			depth--
		case ',', ';':
			if depth <= 0 {
				add(text[start:i])
				start = i + 1
			}
		}
	}
	add(text[start:])
	return entries
}
