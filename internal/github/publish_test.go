package github

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/internal/test/fakehub"
)

var login = PullRequest{Repo: app, Head: "feature/login", Title: "Login", Body: "all done"}

// withParts gives the epic n sub-issues, not in the order of their numbers.
func withParts(n int) func(*fakehub.State, *fakehub.Repo) {
	return func(_ *fakehub.State, repo *fakehub.Repo) {
		for i := n + 1; i > 1; i-- {
			repo.Issues[i] = &fakehub.Issue{Title: fmt.Sprint("Part ", i)}
			repo.Issues[1].SubIssues = append(repo.Issues[1].SubIssues, ref(i))
		}
		repo.Issues[2].BlockedBy = []fakehub.Ref{ref(3)}
		repo.Permissions["owner"] = "write"
		repo.Issues[1].Comments = []fakehub.Comment{{Author: "owner", Body: "<!-- REGENT_SPEC:design -->\nx"}}
	}
}

// An errand runs one operation, perhaps more than once.
type errand func(operation func() error)

// publish takes the epic from import to a merged pull request.
func publish(t *testing.T, w *world, parts int, do errand) {
	t.Helper()
	ctx := t.Context()
	var issues []string
	do(func() error {
		imp, err := w.Import(ctx, theEpic, "")
		if issues = nil; err != nil {
			return err
		}
		for i, task := range imp.Plan.Tasks {
			if issues = append(issues, task.Issue); task.ID != fmt.Sprint("GH-", parts+1-i) {
				t.Errorf("task %d is %s", i, task.ID)
			}
		}
		if len(imp.Docs) != 2 || !slices.Equal(imp.Plan.Task("GH-2").Depends, []string{"GH-3"}) {
			t.Errorf("the import lost its spec or its dependency: %+v", imp)
		}
		return nil
	})
	for _, issue := range issues {
		do(func() error { return w.CloseTask(ctx, issue, sha, []string{"go test ./..."}) })
	}
	draft := login
	draft.Draft, draft.Body = true, "partly done"
	var pr PR
	for _, want := range []PullRequest{draft, login} {
		do(func() (err error) { pr, err = w.EnsurePullRequest(ctx, want); return err })
		if pr.Draft != want.Draft {
			t.Errorf("got %+v for %+v", pr, want)
		}
	}
	do(func() error { return w.Merge(ctx, pr, sha) })

	w.repo(func(repo *fakehub.Repo) {
		for n := 2; n < parts+2; n++ {
			issue := repo.Issues[n]
			if !issue.Closed || len(issue.Comments) != 1 || !strings.Contains(issue.Comments[0].Body, "Done in "+sha) || !strings.Contains(issue.Comments[0].Body, "go test ./...") {
				t.Errorf("issue %d is %+v", n, issue)
			}
		}
		want := fakehub.Pull{Number: parts + 2, Head: login.Head, Base: "main", Title: "Login", Body: "all done", Closed: true, MergedAt: sha, MergeMethod: "squash"}
		if len(repo.Pulls) != 1 || *repo.Pulls[0] != want {
			t.Errorf("%d pull requests; the first is %+v", len(repo.Pulls), repo.Pulls[0])
		}
	})
}

const route = " /repos/{owner}/{repo}"

// everyKind lists the calls that publish makes.
var everyKind = []string{
	"GET" + route, "GET" + route + "/issues/{n}", "PATCH" + route + "/issues/{n}", "GET" + route + "/issues/{n}/sub_issues",
	"GET" + route + "/issues/{n}/dependencies/blocked_by", "GET" + route + "/collaborators/{login}/permission",
	"GET" + route + "/issues/{n}/comments", "POST" + route + "/issues/{n}/comments", "GET" + route + "/pulls", "POST" + route + "/pulls",
	"GET" + route + "/pulls/{n}", "PATCH" + route + "/pulls/{n}", "POST /graphql", "PUT" + route + "/pulls/{n}/merge",
}

// failTwice fails each kind of call once before it takes effect, and once after.
func failTwice(w *world) {
	var faults []fakehub.Fault
	for _, kind := range everyKind {
		faults = append(faults, fakehub.Fault{Kind: kind, Status: 503}, fakehub.Fault{Kind: kind, Nth: 2, Status: 502, Applied: true})
	}
	w.Fail(faults...)
}

func TestEpicOf35(t *testing.T) {
	w := newWorld(t, withParts(35))
	failTwice(w)
	publish(t, w, 35, func(operation func() error) { must(t, operation()) })
	if len(w.waits) != 2*len(everyKind) {
		t.Errorf("%d calls failed, want %d", len(w.waits), 2*len(everyKind))
	}
	for _, call := range w.calls() {
		if !slices.Contains(everyKind, call.Kind) {
			t.Errorf("%s was never made to fail", call.Kind)
		}
	}
}

// Here every failure ends its operation, as if the program had died, and every
// operation is run once more after it has succeeded.
func TestRepeatAfterEachFailure(t *testing.T) {
	w := newWorld(t, withParts(2))
	failTwice(w)
	died, deaths := errors.New("died"), 0
	w.Wait = func(context.Context, time.Duration, error) error { deaths++; return died }
	publish(t, w, 2, func(operation func() error) {
		err := operation()
		for errors.Is(err, died) {
			err = operation()
		}
		must(t, err)
		must(t, operation())
	})
	if deaths != 2*len(everyKind) {
		t.Errorf("%d calls failed, want %d", deaths, 2*len(everyKind))
	}
}

func TestCloseIsReadBack(t *testing.T) {
	w := newWorld(t, func(_ *fakehub.State, repo *fakehub.Repo) {
		repo.Issues[1].StaysOpen, repo.Issues[2] = true, &fakehub.Issue{PullRequest: true}
		repo.Issues[1].Comments = make([]fakehub.Comment, fakehub.PageSize) // so that the marker is on page 2
	})
	for range 2 {
		wantError(t, w.CloseTask(t.Context(), theEpic.URL(), sha, nil), "still open")
	}
	wantError(t, w.CloseTask(t.Context(), Issue{app, 2}.URL(), sha, nil), "is a pull request")
	wantError(t, w.CloseTask(t.Context(), theEpic.URL(), "--> x", nil), "not a commit")
	w.repo(func(repo *fakehub.Repo) {
		if ours := repo.Issues[1].Comments[fakehub.PageSize:]; len(ours) != 1 || !strings.Contains(ours[0].Body, "unverified") || repo.Issues[2].Closed {
			t.Errorf("comments: %v", ours)
		}
	})
}

func TestPlanWithoutDrafts(t *testing.T) {
	w := newWorld(t, func(_ *fakehub.State, repo *fakehub.Repo) {
		repo.NoDrafts = true
		repo.Pulls = []*fakehub.Pull{{Number: 2, Head: "other", Base: "main"}, {Number: 3, Head: login.Head, Base: "main", Closed: true}}
	})
	want := login
	want.Draft, want.Title, want.Body = true, strings.Repeat("é", 300), strings.Repeat("한", 70_000)
	for range 2 {
		pr, err := w.EnsurePullRequest(t.Context(), want)
		if err != nil || pr.Number != 4 || pr.Draft || pr.Warning == "" {
			t.Errorf("got %+v, %v", pr, err)
		}
	}
	want.Head = "never-pushed"
	_, err := w.EnsurePullRequest(t.Context(), want)
	wantError(t, err, "Validation Failed: head")
}

func TestMergeRefusals(t *testing.T) {
	w := newWorld(t, func(_ *fakehub.State, repo *fakehub.Repo) {
		repo.Protection = "At least 1 approving review is required."
	})
	pr, err := w.EnsurePullRequest(t.Context(), login)
	must(t, err)
	refusal := func(commit, words string) {
		t.Helper()
		err := w.Merge(t.Context(), pr, commit)
		if wantError(t, err, words); !errors.Is(err, ErrMergeRefused) {
			t.Errorf("%v is not ErrMergeRefused", err)
		}
	}
	other := strings.Repeat("cd", 20)
	refusal(sha, "approving review")
	w.repo(func(repo *fakehub.Repo) { repo.Protection = "" })
	refusal(other, "no longer at the verified commit")
	wantError(t, w.Merge(t.Context(), pr, ""), "not a commit")
	w.Fail(fakehub.Fault{Kind: "PUT" + route + "/pulls/{n}/merge", Status: 405, Message: "Base branch was modified. Review and try the merge again."})
	must(t, w.Merge(t.Context(), pr, sha))
	refusal(other, "merged earlier")
	if again, err := w.EnsurePullRequest(t.Context(), login); err != nil || !again.Merged || again.Number != pr.Number || again.Commit != sha {
		t.Errorf("got %+v, %v", again, err)
	}
}
