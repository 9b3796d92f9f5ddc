// Package skill holds the instructions behind /epicloop in Claude Code and
// $epicloop in Codex.
package skill

import (
	_ "embed" // for Text
	"strings"
)

// Text is the content of SKILL.md. It grants no permission.
//
//go:embed SKILL.md
var Text string

// Mark is in every copy of Text that epicloop may replace or remove.
const Mark = `Written by "epicloop install-hooks"`

// InPlugin returns Text for a plugin, whose binary Codex does not put on PATH.
func InPlugin() string {
	head, rest, _ := strings.Cut(Text, "<!-- "+Mark)
	_, body, _ := strings.Cut(rest, "\n")
	return head + body + "\nIf `epicloop` is not found, use the full path of `../../bin/epicloop`, counted from this file's folder.\n"
}
