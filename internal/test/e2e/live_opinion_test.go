package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

// TestLiveSecondOpinion has the host's Stop hook start the same host again, to judge a waiver.
func TestLiveSecondOpinion(t *testing.T) {
	const asks = "You give a second opinion"
	blocking := regexp.MustCompile(`(?m)^Finding: (\S+) \(blocking`)
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		p := newLive(t, host, twisted(
			once(at(roles.Engineer, "T1"), fakemodel.Reply{Shell: writeNote("T1") + " && rm test_notes.py"}),
			func(t turn) *fakemodel.Reply {
				switch found := blocking.FindStringSubmatch(t.Prompt); {
				case strings.Contains(t.Prompt, asks):
					return &fakemodel.Reply{Text: t.block("verdict: accept", "summary: the task asks for it")}
				case t.is(roles.Techlead, "T1") && found != nil:
					return &fakemodel.Reply{Text: t.block("verdict: accept", "summary: Write the note", "waive:", "- "+found[1]+": my own reason")}
				}
				return nil
			},
		), plan(plainCheck, 1))
		// Claude Code keeps a token of its environment from hooks, so sign in as "claude /login" does.
		p.Env = slices.DeleteFunc(p.Env, func(v string) bool { return strings.HasPrefix(v, "CLAUDE_CODE_OAUTH_TOKEN=") })
		p.Write(filepath.Join(p.Home, ".claude", ".credentials.json"), `{"claudeAiOauth": {"accessToken": "made-up-token", "scopes": ["user:inference"]}}`)
		p.Write("test_notes.py", "def test_notes():\n    assert len('note') == 4\n")
		p.Commit("Test the notes")
		p.Headless(host, bindPrompt)
		p.wantSuccess(1)
		if handoff := p.Read(epicFolder + "handoffs/T1.json"); !strings.Contains(handoff, `"backing":"second-opinion"`) {
			t.Errorf("want the waiver backed by a second opinion:\n%s", handoff)
		}

		var opinions []fakemodel.Request
		all := p.Model.Requests()
		for _, r := range all {
			if strings.Contains(r.Prompt, asks) {
				opinions = append(opinions, r)
			}
		}
		if len(opinions) != 1 {
			t.Fatalf("%d requests for a second opinion, want 1", len(opinions))
		}
		if r := opinions[0]; r.Session == all[0].Session || strings.Contains(string(r.Body), "my own reason") || !strings.Contains(r.Prompt, "test_notes.py") {
			t.Errorf("want a fresh session that sees the finding, and not the reason:\n%s", r.Prompt)
		}
	})
}
