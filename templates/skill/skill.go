// Package skill holds the instructions behind /epicloop in Claude Code and
// $epicloop in Codex.
package skill

import _ "embed" // for Text

// Text is the content of SKILL.md. It grants no permission.
//
//go:embed SKILL.md
var Text string

// Mark is in every copy of Text that epicloop may replace or remove.
const Mark = `Written by "epicloop install-hooks"`
