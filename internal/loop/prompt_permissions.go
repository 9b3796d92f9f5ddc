package loop

import (
	"strings"

	"epicloop/internal/prose"
	"epicloop/roles"
)

// withPermissions tells a headless agent what it may do, and what it was denied.
// That goes under the prompt's first line, so that the reply's form stays last and a
// project's own templates get it too.
func (l *Loop) withPermissions(state *roles.State, t *roles.Turn, opened OpenTurn) string {
	if l.Allowed == nil {
		return opened.Prompt
	}
	text := l.Allowed(state, t, opened.Task)
	if denied := state.Denied(t); len(denied) > 0 {
		text += "\nAn earlier turn achieved nothing, and these calls were denied. They will be again, so find another way, or say what you need:\n" +
			prose.Fence(strings.Join(denied, "\n"))
	}
	if text == "" {
		return opened.Prompt
	}
	first, rest, _ := strings.Cut(opened.Prompt, "\n")
	return first + "\n" + strings.TrimSpace(text) + "\n" + rest
}
