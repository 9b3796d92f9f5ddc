package hook

import (
	"context"
	"strings"
	"time"

	"epicloop/internal/report"
	"epicloop/internal/report/terminal"
)

// status answers a typed "epicloop status". Looking changes nothing, so it waits for
// no lock, and is neither a word to the agent nor a sign that a turn was cut off.
func (c *call) status(ctx context.Context) (reply, error) {
	record, err := c.peek()
	if c.binding.Request != nil {
		record, err = c.begin(ctx, false)
	}
	if err != nil {
		return reply{}, err
	}
	view, err := report.Open(c.binding.Epic(), time.Now())
	if err != nil {
		return reply{}, err
	}
	var text strings.Builder
	screen := terminal.For(&text)
	screen.Status(view, terminal.Normal)
	if err := screen.Flush(&text); err != nil {
		return reply{}, err
	}
	status := strings.TrimSpace(text.String())
	if c.steers(record) {
		return addContext(c.Name, carriedOut+carryOn).telling(status), nil
	}
	return swallow(c.host, status), nil
}
