package e2e

import (
	"testing"

	"epicloop/internal/hosttest"
	"epicloop/roles"
)

const bindPrompt = "Run: epicloop bind --slug notes --mode implementation"

// newLive is newProject with the hooks installed and trusted.
func newLive(t *testing.T, host roles.Host, a *agent, tracker string) *project {
	t.Helper()
	p := newProject(t, host, a, tracker)
	p.Must("epicloop", "install-hooks")
	if host == roles.Codex {
		p.TrustHooks()
	}
	return p
}

func TestLiveTenTasks(t *testing.T) {
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		p := newLive(t, host, &agent{}, plan(plainCheck, 10))
		p.Must("epicloop", "doctor")
		p.Headless(host, bindPrompt)
		p.wantSuccess(10)
	})
}
