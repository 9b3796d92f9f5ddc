package host

import "strings"

// Typed returns what a person typed, without the context that an editor or an
// app has added to their prompt. That context quotes files, so where it is
// unclear how far it goes, less is taken for typed and never more.
func Typed(prompt string) string {
	for _, h := range table {
		prompt = h.Hooks.withoutContext(strings.TrimSpace(prompt))
	}
	return strings.TrimSpace(prompt)
}

// withoutClaudeContext drops elements such as <ide_opened_file> from before the
// text, or else from after it.
func withoutClaudeContext(prompt string) string {
	first, end := len(prompt), 0
	for _, name := range []string{"ide_opened_file>", "ide_selection>", "system-reminder>"} {
		if at := strings.Index(prompt, "<"+name); at >= 0 {
			first = min(first, at)
		}
		if at := strings.LastIndex(prompt, "</"+name); at >= 0 {
			end = max(end, at+len("</"+name))
		}
	}
	switch {
	case first == 0 && end > 0:
		return prompt[end:]
	case end == len(prompt):
		return prompt[:first]
	}
	return prompt
}

// withoutCodexContext drops the Markdown sections before that of the request,
// whose heading has two forms.
func withoutCodexContext(prompt string) string {
	if !strings.HasPrefix(prompt, "#") {
		return prompt
	}
	start := 0
	for _, heading := range []string{"\n## My request for Codex:", "\n## My request:"} {
		if at := strings.LastIndex("\n"+prompt, heading); at >= 0 {
			start = max(start, at+len(heading)-1)
		}
	}
	return prompt[start:]
}
