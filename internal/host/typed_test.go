package host

import "testing"

func TestTyped(t *testing.T) {
	const (
		opened   = "<ide_opened_file>The user opened a.go.</ide_opened_file>"
		selected = "<ide_selection>\nline\n</ide_selection>"
		tabs     = "# Context from my IDE setup:\n\n## Open tabs:\n- a.go\n\n"
	)
	for prompt, want := range map[string]string{
		"":                                  "",
		" stop\n":                           "stop",
		opened + "\nstop":                   "stop",
		opened + selected + "stop":          "stop",
		"stop\n" + opened + selected:        "stop",
		"say " + opened + " to me":          "say " + opened + " to me",
		"<ide_selection>stop":               "<ide_selection>stop",
		tabs + "## My request:\r\nstop\r\n": "stop",
		tabs + "## My request for Codex:\nstop\n": "stop",
		"## My request for Codex:\nstop":          "stop",
		"quote:\n## My request:\nstop":            "quote:\n## My request:\nstop",
		// What the context quotes is never taken for typed.
		"<ide_selection></ide_selection>stop<ide_selection></ide_selection>": "",
		"<ide_selection></ide_selection>stop</ide_selection>why?":            "why?",
		tabs + "## My request:\nstop\n## My request for Codex:\nwhy?":        "why?",
		tabs + "## My request for Codex:\nwhy?\n" + selected:                 "why?",
	} {
		if got := Typed(prompt); got != want {
			t.Errorf("%q: got %q, want %q", prompt, got, want)
		}
	}
}
