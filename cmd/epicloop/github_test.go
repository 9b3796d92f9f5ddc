package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"epicloop/internal/test/fakehub"
)

// TestGitHub runs the stories in testdata/github with the real gh, a stand-in
// for the API, a local bare remote and a stand-in for claude. They have three more
// commands: hub, whose verbs are the methods of scriptHub; "result FILE", which
// checks a result file against its schema; and "step NAME", which runs a step of
// the example workflow.
func TestGitHub(t *testing.T) {
	if _, err := exec.LookPath("gh"); err != nil {
		t.Skip("gh is not on PATH")
	}
	dir := filepath.Join("..", "..", "testdata", "github")
	params := scriptParams(dir)
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		hub, err := fakehub.Start()
		if err != nil {
			return err
		}
		env.Defer(hub.Close)
		env.Values[fakehub.Host] = hub
		env.Vars = append(env.Vars, hub.Env()...)
		env.Setenv("GIT_ALLOW_PROTOCOL", "file")
		env.Setenv("PATH", env.WorkDir+string(filepath.ListSeparator)+env.Getenv("PATH"))
		claude, err := os.ReadFile(filepath.Join(dir, "claude.sh"))
		if err == nil {
			err = os.WriteFile(filepath.Join(env.WorkDir, "claude"), claude, 0o755)
		}
		if err != nil {
			return err
		}
		return setup(env)
	}
	params.Cmds["hub"] = func(ts *testscript.TestScript, _ bool, args []string) {
		h := scriptHub{ts.Value(fakehub.Host).(*fakehub.Hub), ts}
		map[string]func([]string){
			"epic": h.epic, "clone": h.clone, "fork": h.fork, "issue": h.issue, "protect": h.protect, "fail": h.fail,
			"flaky": h.flaky, "sweep": h.sweep, "show": h.show, "is": h.is,
		}[args[0]](args[1:])
	}
	params.Cmds["result"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(conforms("result", []byte(ts.ReadFile(args[0]))))
	}
	params.Cmds["step"] = workflowStep
	testscript.Run(t, params)
}

func workflowStep(ts *testscript.TestScript, fails bool, args []string) {
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", "examples", "epicloop.yml"))
	ts.Check(err)
	ts.Check(yaml.Unmarshal(text, &workflow))
	for _, step := range workflow.Jobs["epic"].Steps {
		if step.Name == args[0] {
			expectFailure(ts, fails, ts.Exec("bash", "-ec", step.Run))
			return
		}
	}
	ts.Fatalf("the workflow has no step named %q", args[0])
}

const hubRepo = "acme/app"

type scriptHub struct {
	*fakehub.Hub
	ts *testscript.TestScript
}

func (h scriptHub) repo(f func(*fakehub.Repo)) { h.With(func(s *fakehub.State) { f(s.Repo(hubRepo)) }) }

func (h scriptHub) number(arg string) int {
	n, err := strconv.Atoi(arg)
	h.ts.Check(err)
	return n
}

// epic N makes the remote $REMOTE and the issue 1, "Epic: E", with the sub-issues
// 2 to N+1, then enters a clone.
func (h scriptHub) epic(args []string) {
	h.ts.Setenv("REMOTE", h.ts.MkAbs("remote.git"))
	h.ts.Setenv("URL", "https://"+fakehub.Host+"/"+hubRepo)
	h.ts.Check(h.ts.Exec("sh", "-ec", `git config --global "url.$REMOTE.insteadOf" "$URL"
		git init -q seed && cd seed && echo App >README.md && git add -A && git commit -qm Start && git clone -q --bare . "$REMOTE"`))
	h.repo(func(r *fakehub.Repo) { r.GitDir, r.Issues[1] = h.ts.Getenv("REMOTE"), &fakehub.Issue{Title: "Epic: E"} })
	for n := range h.number(args[0]) {
		h.issue([]string{strconv.Itoa(n + 2)})
	}
	h.clone([]string{"app"})
}

// clone DIR enters a new clone.
func (h scriptHub) clone(args []string) {
	root := filepath.Join(h.ts.Getenv("WORK"), args[0])
	h.ts.Check(h.ts.Exec("git", "clone", "-q", h.ts.Getenv("URL"), root))
	h.ts.Check(h.ts.Chdir(root))
	h.ts.Setenv("ROOT", root)
}

// fork makes the fork me/app, whose remote is $FORK and address $FORK_URL, then
// enters a clone of it.
func (h scriptHub) fork([]string) {
	dir, url := filepath.Join(h.ts.Getenv("WORK"), "fork.git"), "https://"+fakehub.Host+"/me/app"
	h.ts.Setenv("FORK", dir)
	h.ts.Setenv("FORK_URL", url)
	h.ts.Check(h.ts.Exec("git", "clone", "-q", "--bare", h.ts.Getenv("REMOTE"), dir))
	h.ts.Check(h.ts.Exec("git", "config", "--global", "url."+dir+".insteadOf", url))
	h.With(func(s *fakehub.State) { s.Repo("me/app").GitDir, s.Repo("me/app").Parent = dir, hubRepo })
	h.clone([]string{"mine"})
	h.ts.Check(h.ts.Exec("git", "remote", "set-url", "origin", url))
}

// issue N [title TEXT | body FILE | label NAME | after N | state closed]... edits
// an issue. One that is new becomes a sub-issue of the epic.
func (h scriptHub) issue(args []string) {
	n := h.number(args[0])
	h.repo(func(r *fakehub.Repo) {
		if r.Issues[n] == nil {
			r.Issues[n] = &fakehub.Issue{Title: fmt.Sprint("Part ", n)}
			r.Issues[1].SubIssues = append(r.Issues[1].SubIssues, fakehub.Ref{Repo: hubRepo, Number: n})
		}
		for pair := range slices.Chunk(args[1:], 2) {
			switch issue, value := r.Issues[n], pair[1]; pair[0] {
			case "title":
				issue.Title = value
			case "body":
				issue.Body = h.ts.ReadFile(value)
			case "label":
				issue.Labels = append(issue.Labels, value)
			case "after":
				issue.BlockedBy = append(issue.BlockedBy, fakehub.Ref{Repo: hubRepo, Number: h.number(value)})
			case "state":
				issue.Closed = value == "closed"
			}
		}
	})
}

// protect [REASON] has every merge refused, or none.
func (h scriptHub) protect(args []string) {
	h.repo(func(r *fakehub.Repo) { r.Protection = strings.Join(args, " ") })
}

func retryAfter(seconds string) map[string]string { return map[string]string{"Retry-After": seconds} }

// fail [ROUTE] begins an outage of one route or, with "all", of each. With no
// argument it ends the outage.
func (h scriptHub) fail(args []string) {
	var faults []fakehub.Fault
	for _, route := range args {
		faults = append(faults, fakehub.Fault{Kind: strings.TrimPrefix(route, "all"), Times: 1e6, Status: 503, Header: retryAfter("0")})
	}
	h.Fail(faults...)
}

// flaky loses the reply to every other call, after the call has taken effect.
func (h scriptHub) flaky([]string) {
	var faults []fakehub.Fault
	for n := 1; n < 2000; n += 2 {
		faults = append(faults, fakehub.Fault{Nth: n, Applied: true, Status: 502, Header: retryAfter("0")})
	}
	h.Fail(faults...)
}

// sweep WANT ARG... takes each call of an epicloop command in turn. From a GitHub
// where nothing is published, it has that call stop the command, repeats the
// command, and compares as "is" does.
func (h scriptHub) sweep(args []string) {
	for n := 1; ; n++ {
		h.With(func(s *fakehub.State) {
			s.Calls, s.Repo(hubRepo).Pulls = nil, nil
			for _, issue := range s.Repo(hubRepo).Issues {
				issue.Closed, issue.Comments = false, nil
			}
		})
		h.Fail(fakehub.Fault{Nth: n, Applied: true, Status: 502, Header: retryAfter("3600")})
		err := h.ts.Exec("epicloop", args[1:]...)
		calls := 0
		h.With(func(s *fakehub.State) { calls = len(s.Calls) })
		if h.Fail(); (err == nil) != (calls < n) {
			h.ts.Fatalf("with call %d of %d failing, the error is %v", n, calls, err)
		} else if err == nil {
			fmt.Fprintln(h.ts.Stdout(), calls, "calls")
			return
		}
		h.ts.Check(h.ts.Exec("epicloop", args[1:]...))
		h.is(args[:1])
	}
}

// show prints every comment and pull request.
func (h scriptHub) show([]string) {
	h.repo(func(r *fakehub.Repo) {
		for _, n := range slices.Sorted(maps.Keys(r.Issues)) {
			for _, c := range r.Issues[n].Comments {
				fmt.Fprintf(h.ts.Stdout(), "comment on %d: %s\n", n, c.Body)
			}
		}
		for _, p := range r.Pulls {
			fmt.Fprintf(h.ts.Stdout(), "pull %s into %s: %s\n%s\n", p.Head, p.Base, p.Title, p.Body)
		}
	})
}

// is WANT compares with a summary such as "2 closed, 2 comments, draft", which
// ends with the state of each pull request.
func (h scriptHub) is(args []string) {
	closed, comments, pulls := 0, 0, ""
	h.repo(func(r *fakehub.Repo) {
		for _, issue := range r.Issues {
			if comments += len(issue.Comments); issue.Closed {
				closed++
			}
		}
		for _, p := range r.Pulls {
			switch {
			case p.MergedAt != "":
				pulls += ", " + p.MergeMethod
			case p.Draft:
				pulls += ", draft"
			default:
				pulls += ", ready"
			}
		}
	})
	if got := fmt.Sprintf("%d closed, %d comments%s", closed, comments, pulls); got != args[0] {
		h.ts.Fatalf("GitHub has %s", got)
	}
}
