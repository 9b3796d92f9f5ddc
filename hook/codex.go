package hook

import (
	"epicloop/epicstate"
	"epicloop/hook/transcript"
	"epicloop/internal/gate"
)

// readCodexSandbox finds out whether the session is sandboxed. The event does
// not say: its permission mode follows only the approval policy. If the rollout
// does not say either, checks are confined whenever there is a Codex to do it.
func (c *call) readCodexSandbox(d *epicstate.Driver) {
	d.Sandbox = gate.FindSandbox()
	if policy, err := transcript.Sandbox(c.Transcript); err == nil && policy != "" {
		d.Sandboxed = policy != transcript.FullAccess && policy != "external-sandbox"
		d.Unasked = d.Unasked && !d.Sandboxed
		return
	}
	d.Sandboxed, d.Unasked = d.Sandboxed || d.Sandbox != "", false
}

// interrupt pauses the epic when the user presses Esc. Codex allows this hook
// three seconds at most.
func (c *call) interrupt() (reply, error) { return c.halt(c.interrupted()) }
