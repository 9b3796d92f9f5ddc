package hook

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"epicloop/internal/host"
	"epicloop/internal/report/display"
	"epicloop/internal/secret"
)

// A reply is what the hook writes to standard output. Codex voids a reply that
// has any field it does not know, so empty ones are left out.
type reply struct {
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Continue *bool  `json:"continue,omitempty"`
	Stopped  string `json:"stopReason,omitempty"`
	Specific *added `json:"hookSpecificOutput,omitempty"`
	Message  string `json:"systemMessage,omitempty"` // for the user, never the model
	SelfTest string `json:"epicloop,omitempty"`
	wake     string // for standard error, with the exit code that wakes Claude Code
}

type added struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

// block continues a Stop with text.
func block(text string) reply { return reply{Decision: "block", Reason: text} }

func addContext(event, text string) reply { return reply{Specific: &added{event, text}} }

// swallow answers a user's prompt in the model's place. It is only for an idle
// session: in mid-turn it would end Codex's turn with no Stop, and Claude Code
// would show the answer only when the whole loop is over.
func swallow(h *host.Host, notices ...string) reply {
	text := cmp.Or(message(notices), "epicloop: done.")
	if h.Hooks.SwallowByStopping {
		return reply{Continue: new(bool), Stopped: text}
	}
	return block(text)
}

// telling adds a message for the user.
func (r reply) telling(notices ...string) reply {
	r.Message = message(notices)
	return r
}

// message joins notices, which may quote a model or a check, into harmless text.
func message(notices []string) string {
	text := strings.Join(notices, "\n")
	if text == "" {
		return ""
	}
	const most = 9000
	text = "epicloop: " + secret.Redact(text)
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most/2]+"\n…\n"+text[len(text)-most/2:], "")
	}
	return display.Clean(text)
}

// write returns the hook's exit code.
func (r reply) write(out, errOut io.Writer) int {
	if r.wake != "" {
		_, _ = io.WriteString(errOut, r.wake)
		return 2
	}
	if r != (reply{}) {
		enc := json.NewEncoder(out)
		enc.SetEscapeHTML(false)
		_ = enc.Encode(r)
	}
	return 0
}
