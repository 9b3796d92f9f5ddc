// Package e2e runs whole epics on the real Claude Code and Codex, against a
// scripted model. See hosttest for how to name the two programs.
package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestMain(m *testing.M) { hosttest.Main(m) }

// Every test's epic is called "notes".
const (
	epicFolder  = ".epic-loop/epics/notes/"
	trackerFile = epicFolder + "tracker.md"
)

// plan returns a tracker with the given front matter, whose tasks the scripted
// engineer can do: task T1 is to write notes/T1.txt.
func plan(settings string, tasks int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "---\n%s\n---\n# Tracker\n\nEpic: Notes\n\n", settings)
	for n := 1; n <= tasks; n++ {
		fmt.Fprintf(&b, "- [ ] T%d · Write note %[1]d\n  - Acceptance: notes/T%[1]d.txt holds the note\n  - Verify: `test -s notes/T%[1]d.txt`\n", n)
	}
	return b.String()
}

// plainCheck is front matter with a check that passes from the start.
const plainCheck = "verify: test -f README.md"

// A project is a machine with one host, and an agent for its model.
type project struct {
	*hosttest.Machine
	t    *testing.T
	host roles.Host
}

// newProject commits tracker, unless it is empty. It installs no hooks.
func newProject(t *testing.T, host roles.Host, a *agent, tracker string) *project {
	t.Helper()
	p := &project{hosttest.New(t, a.reply, host), t, host}
	if tracker != "" {
		p.Write(trackerFile, tracker)
		p.Commit("Plan the notes")
	}
	return p
}

// A status is what "epicloop status --json" prints.
type status struct {
	Mode, State, Reason, Role, Task string
	Turn                            int
	Tasks                           []struct {
		ID, Status string
		Verified   bool
	}
}

func (p *project) status() (s status) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.Must("epicloop", "status", "--json")), &s); err != nil {
		p.t.Fatal(err)
	}
	return s
}

// wantState fails unless the epic is in a state, for a reason that holds some words.
func (p *project) wantState(state, reason string) {
	p.t.Helper()
	if s := p.status(); s.State != state || !strings.Contains(s.Reason, reason) {
		p.t.Fatalf("want %s (%s), got:\n%s", state, reason, p.Must("epicloop", "status"))
	}
}

// wantSuccess fails unless tasks T1 to Tn have one commit each, and the tree is clean.
func (p *project) wantSuccess(n int) {
	p.t.Helper()
	p.wantState("success", "")
	commits := map[string]int{}
	ids := strings.Fields(p.Must("git", "log", "--format=%(trailers:key=Task,valueonly)"))
	for _, id := range ids {
		commits[id]++
	}
	for task := 1; task <= n; task++ {
		if id := fmt.Sprint("T", task); commits[id] != 1 || len(ids) != n {
			p.t.Fatalf("want one commit for each of %d tasks, got %q", n, ids)
		}
	}
	if dirt := p.Must("git", "status", "--porcelain"); dirt != "" {
		p.t.Errorf("the tree is not clean:\n%s", dirt)
	}
}
