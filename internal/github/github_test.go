package github

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/internal/test/fakehub"
)

var (
	app     = Repo{fakehub.Host, "acme", "app"}
	theEpic = Issue{app, 1}
	sha     = strings.Repeat("ab", 20)
)

// A world is a stand-in, and a client that reaches it through the real gh.
type world struct {
	*fakehub.Hub
	*Client
	waits []time.Duration
}

// newWorld has the epic acme/app#1 and a pushed branch feature/login.
func newWorld(t *testing.T, arrange func(*fakehub.State, *fakehub.Repo)) *world {
	t.Helper()
	if _, err := exec.LookPath("gh"); err != nil {
		t.Skip("gh is not on PATH")
	}
	t.Parallel()
	w := &world{Hub: fakehub.New(t)}
	w.Client = &Client{Env: append(w.Hub.Env(), "HOME="+t.TempDir(), "PATH="+os.Getenv("PATH"), "CLICOLOR_FORCE=1", "GH_FORCE_TTY=1")}
	w.Wait = func(_ context.Context, d time.Duration, _ error) error {
		w.waits = append(w.waits, d)
		return nil
	}
	w.With(func(s *fakehub.State) {
		repo := s.Repo("acme/app")
		repo.Issues[1], repo.Branches["feature/login"] = &fakehub.Issue{Title: "Epic: Login"}, sha
		if arrange != nil {
			arrange(s, repo)
		}
	})
	return w
}

func (w *world) repo(f func(*fakehub.Repo)) { w.With(func(s *fakehub.State) { f(s.Repo("acme/app")) }) }

func (w *world) calls() (calls []fakehub.Call) {
	w.With(func(s *fakehub.State) { calls = slices.Clone(s.Calls) })
	return calls
}

func ref(n int) fakehub.Ref { return fakehub.Ref{Repo: "acme/app", Number: n} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func TestParseIssue(t *testing.T) {
	for arg, want := range map[string]string{
		"42":        "https://github.localhost/acme/app/issues/42",
		"#42":       "https://github.localhost/acme/app/issues/42",
		"o/r.js#42": "https://github.localhost/o/r.js/issues/42",
		"https://WWW.GitHub.com/O/r/issues/7/?x=1#issuecomment-3": "https://github.com/O/r/issues/7",
		"https://git.example:8443/o/r/issues/7":                   "https://git.example:8443/o/r/issues/7",

		"": "", "0": "", "-1": "", "tasks.md": "", "o#1": "", "o/..#1": "", "o/r/x#1": "", "o/{repo}#1": "",
		"https://github.com/o/r/pull/7": "", "https://github.com/o/r%3Fx/issues/7": "",
	} {
		issue, err := ParseIssue(arg, app)
		if (err != nil) != (want == "") || (err == nil && issue.URL() != want) {
			t.Errorf("%q: got %s, %v; want %q", arg, issue.URL(), err, want)
		}
	}
	_, err := ParseIssue("42", Repo{})
	wantError(t, err, "owner/repo#42")
}

func TestRepoOf(t *testing.T) {
	for remote, want := range map[string]string{
		"https://github.com/o/r.git\n":           "github.com",
		"https://x:secret@git.example:8443/o/r/": "git.example:8443",
		"git@github.com:o/r.git":                 "github.com",
		"My_Work:o/r.git":                        "github.com",
		"ssh://git@ssh.github.com:443/o/r.git":   "github.com",

		"/srv/o/r.git": "", "../r.git": "", "file:///o/r": "", `C:\o\r`: "", "https://x:secret@git.example/a/o/r": "",
	} {
		repo, err := RepoOf(remote, strings.NewReplacer("My_Work", "ssh.github.com", "github.com", "proxy.example").Replace)
		if want == "" && (err == nil || strings.Contains(err.Error(), "secret")) || want != "" && repo != (Repo{want, "o", "r"}) {
			t.Errorf("%q: got %#v, %v", remote, repo, err)
		}
	}
}

func TestSlug(t *testing.T) {
	for title, want := range map[string]string{
		"Epic: Add Login!": "add-login", "[EPIC] ../$(x) `y`": "x-y", "로그인 2": "issue-7", "Con": "issue-7",
		strings.Repeat("word ", 20): strings.Repeat("word-", 7) + "word", strings.Repeat("a", 99): strings.Repeat("a", 40),
	} {
		if got := Slug(title, 7); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

func TestRetries(t *testing.T) {
	const s = time.Second
	tomorrow := fmt.Sprint(time.Now().Add(24*time.Hour + 58*time.Minute).Unix()) // still 24 hours off when a slow test gets there
	for name, c := range map[string]struct {
		fault fakehub.Fault
		waits []time.Duration
		err   string
	}{
		"retry-after":  {fakehub.Fault{Status: 403, Header: map[string]string{"Retry-After": "7"}}, []time.Duration{7 * s}, ""},
		"secondary":    {fakehub.Fault{Status: 403, Message: "You have exceeded a secondary rate limit"}, []time.Duration{60 * s}, ""},
		"dropped":      {fakehub.Fault{}, []time.Duration{s}, ""},
		"outage":       {fakehub.Fault{Status: 502, Times: 99}, []time.Duration{s, 2 * s, 4 * s, 8 * s}, "unavailable after 5 tries"},
		"a long limit": {fakehub.Fault{Status: 429, Header: map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": tomorrow}}, nil, "try again in 24h"},
		"forbidden":    {fakehub.Fault{Status: 403, Message: "Resource not accessible"}, nil, "Resource not accessible (HTTP 403)"},
		"signed out":   {fakehub.Fault{Status: 401}, nil, "gh auth login --hostname github.localhost"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			w.Fail(c.fault)
			if branch, err := w.DefaultBranch(t.Context(), app); c.err != "" {
				wantError(t, err, c.err)
			} else if branch != "main" {
				t.Errorf("got %q, %v", branch, err)
			}
			if !slices.Equal(w.waits, c.waits) {
				t.Errorf("waited %v, want %v", w.waits, c.waits)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	w := newWorld(t, nil)
	w.Fail(fakehub.Fault{Hang: true, Times: 99})
	w.Timeout = 200 * time.Millisecond
	_, err := w.DefaultBranch(t.Context(), app)
	if wantError(t, err, "no answer within 200ms"); !errors.Is(err, ErrUnavailable) {
		t.Error("a timeout is not ErrUnavailable")
	}
}

func TestCheck(t *testing.T) {
	w := newWorld(t, nil)
	must(t, w.Check(t.Context(), fakehub.Host))
	must(t, w.Check(t.Context(), "enterprise.localhost:8443"))
	if host := w.calls()[1].Host; host != "enterprise.localhost:8443" {
		t.Errorf("the call went to %s", host)
	}
	w.Client.Env = append(w.Client.Env, "GH_TOKEN=", "GH_ENTERPRISE_TOKEN=")
	wantError(t, w.Check(t.Context(), fakehub.Host), "gh auth login")
	wantError(t, w.Check(t.Context(), "enterprise.localhost"), "or set GH_ENTERPRISE_TOKEN")
}

func TestWithoutGH(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	wantError(t, Check(t.Context(), fakehub.Host), "install the GitHub CLI")
}

func TestWorkflows(t *testing.T) {
	if _, err := exec.LookPath("actionlint"); err != nil {
		t.Skip("actionlint is not on PATH")
	}
	if out, err := exec.Command("actionlint", "../../docs/examples/epicloop.yml", "../../.github/workflows/test.yml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
