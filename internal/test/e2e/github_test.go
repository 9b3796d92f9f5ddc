package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"epicloop/internal/test/fakehub"
	"epicloop/internal/test/fakemodel"
	"epicloop/internal/test/hosttest"
	"epicloop/roles"
)

func TestIssueToPullRequest(t *testing.T) {
	gh, err := exec.LookPath("gh")
	if err != nil {
		t.Skip("gh is not on PATH")
	}
	issueTask := regexp.MustCompile(`(?:engineer\. Task|Under review:) (GH-\d+)`)
	hosttest.EachHost(t, func(t *testing.T, host roles.Host) {
		a := &agent{}
		a.twists = []twist{func(turn turn) *fakemodel.Reply {
			if found := issueTask.FindStringSubmatch(turn.Prompt); found != nil {
				turn.Task = found[1]
			}
			return new(a.play(turn))
		}}
		p, hub := newProject(t, host, a, ""), fakehub.New(t)
		if err := os.Symlink(gh, filepath.Join(filepath.Dir(p.Home), "bin", "gh")); err != nil {
			t.Fatal(err)
		}
		p.Env = append(append(p.Env, hub.Env()...), "GIT_ALLOW_PROTOCOL=file")
		remote, url := filepath.Join(p.Home, "remote.git"), "https://"+fakehub.Host+"/acme/app"
		p.Must("git", "clone", "-q", "--bare", ".", remote)
		p.Must("git", "remote", "add", "origin", url)
		p.Must("git", "config", "url."+remote+".insteadOf", url)
		hub.With(func(s *fakehub.State) {
			s.Repo("acme/app").GitDir = remote
			s.Repo("acme/app").Issues = map[int]*fakehub.Issue{
				1: {Title: "Notes", SubIssues: []fakehub.Ref{{Repo: "acme/app", Number: 2}, {Repo: "acme/app", Number: 3}}},
				2: {Title: "Write a note"}, 3: {Title: "Write another"},
			}
		})

		out := p.Must("epicloop", "run", "--issue", "1", "--host", string(host), "--verify", "test -f README.md", "--auto-merge")
		p.wantState("success", "")
		p.Must("git", "-C", remote, "cat-file", "-e", "feature/notes:notes/GH-3.txt")
		head := strings.TrimSpace(p.Must("git", "rev-parse", "HEAD"))
		hub.With(func(s *fakehub.State) {
			if r := s.Repo("acme/app"); !r.Issues[2].Closed || !r.Issues[3].Closed || len(r.Pulls) != 1 || r.Pulls[0].MergedAt != head {
				t.Errorf("want both issues closed and one pull request merged at %s, after:\n%s", head, out)
			}
		})
	})
}
