package e2e

import (
	"testing"

	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestRunBytesOfATask(t *testing.T) {
	const tasks, most = 10, 83_000
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		p := newProject(t, host, &agent{}, plan(plainCheck, tasks))
		p.run(0)
		p.wantSuccess(tasks)
		all, total, sent := p.Model.Requests(), 0, map[roles.Role]int{}
		for _, r := range all {
			total += len(r.Body)
			sent[readTurn(r).Role] += len(r.Body)
		}
		t.Logf("a task sends %d bytes in %.1f requests: the techlead %d, the engineer %d",
			total/tasks, float64(len(all))/tasks, sent[roles.Techlead]/tasks, sent[roles.Engineer]/tasks)
		if total > most*tasks {
			t.Errorf("want at most %d bytes", most)
		}
	})
}

func TestChecksKeepCodexProfile(t *testing.T) {
	t.Parallel()
	p := newProject(t, roles.Codex, &agent{}, plan("verify: test -f README.md && ! cat private.txt", 1))
	p.Write("private.txt", "the password\n")
	p.Commit("Add a private file")
	p.KeepFromCodex("private.txt")
	p.run(0)
	p.wantSuccess(1)
}
