package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// ErrMergeRefused marks a merge that GitHub's rules, or a moved branch, forbid.
var ErrMergeRefused = errors.New("not merged")

// GitHub's limits, in characters.
const (
	maxBody  = 65536
	maxTitle = 256
)

// A PullRequest says what an epic's pull request should be.
type PullRequest struct {
	Repo        Repo
	From        Repo   // has the branch Head, if Repo does not: a fork
	Head, Base  string // an empty Base is Repo's default branch
	Title, Body string
	Draft       bool
	// OnlyCreate leaves a pull request that exists as it is.
	OnlyCreate bool
}

// A PR is a pull request as GitHub has it.
type PR struct {
	Repo    Repo
	Number  int
	URL     string
	Commit  string // its head; if it is merged, later pushes are not in it
	Draft   bool
	Merged  bool
	Warning string // why it is not the draft that was asked for
}

type pull struct {
	Number      int
	NodeID      string `json:"node_id"`
	URL         string `json:"html_url"`
	State, Body string
	Draft       bool
	MergedAt    string `json:"merged_at"`
	Head, Base  struct{ Ref, SHA string }
}

func pullPath(repo Repo, number int) string { return fmt.Sprintf("%s/pulls/%d", repo.path(), number) }

// DefaultBranch returns the name of the repository's default branch.
func (c *Client) DefaultBranch(ctx context.Context, repo Repo) (string, error) {
	var reply struct {
		Branch string `json:"default_branch"`
	}
	err := c.get(ctx, repo.Host, repo.path(), &reply)
	return reply.Branch, err
}

// Ancestors returns what a fork was made from: its parent, and the first of its
// line. A repository that is no fork has none.
func (c *Client) Ancestors(ctx context.Context, repo Repo) (ancestors []Repo, err error) {
	type named struct {
		Name string `json:"full_name"`
	}
	var reply struct{ Parent, Source named }
	err = c.get(ctx, repo.Host, repo.path(), &reply)
	for _, ancestor := range []named{reply.Parent, reply.Source} {
		if owner, name, ok := strings.Cut(ancestor.Name, "/"); ok {
			ancestors = append(ancestors, Repo{repo.Host, owner, name})
		}
	}
	return ancestors, err
}

// EnsurePullRequest returns the branch's one pull request: the open one, with
// its body and draft state brought in line; else the merged one, untouched;
// else a new one. A title or base that a person changed stays.
func (c *Client) EnsurePullRequest(ctx context.Context, want PullRequest) (PR, error) {
	pr, err := c.ensure(ctx, want)
	if err != nil {
		err = fmt.Errorf("pull request for %s: %w", want.Head, err)
	}
	return pr, err
}

func (c *Client) ensure(ctx context.Context, want PullRequest) (pr PR, err error) {
	if want.Head == "" { // GitHub would answer with every branch's pull requests
		return pr, errors.New("no branch was named")
	}
	if want.Base == "" {
		if want.Base, err = c.DefaultBranch(ctx, want.Repo); err != nil {
			return pr, err
		}
	}
	want.From, want.Body = cmp.Or(want.From, want.Repo), fit(want.Body)
	var found *pull
	err = c.retry(ctx, func() (err error) {
		if found, err = c.findPull(ctx, want); err != nil || found != nil {
			return err
		}
		found, err = c.createPull(ctx, want)
		if want.Draft && says(err, "draft pull requests are not supported") {
			want.Draft, pr.Warning = false, "this repository has no draft pull requests, so the pull request is an ordinary one"
			found, err = c.createPull(ctx, want)
		}
		if says(err, "already exists") { // someone was faster
			if other, _ := c.findPull(ctx, want); other != nil {
				found, err = other, nil
			}
		}
		return err
	})
	if err != nil {
		return PR{}, err
	}
	pr.Repo, pr.Number, pr.URL, pr.Commit = want.Repo, found.Number, found.URL, found.Head.SHA
	pr.Draft, pr.Merged = found.Draft, found.MergedAt != ""
	if pr.Merged || want.OnlyCreate {
		return pr, nil
	}
	if found.Body != want.Body {
		if err := c.patch(ctx, pr.Repo.Host, pullPath(pr.Repo, pr.Number), map[string]string{"body": want.Body}); err != nil {
			return pr, err
		}
	}
	if pr.Draft == want.Draft {
		return pr, nil
	}
	switch err = c.setDraft(ctx, pr, want.Draft); {
	case err == nil:
		pr.Draft = want.Draft
	case want.Draft && refused(err, 200):
		pr.Warning, err = "the pull request could not be made a draft: "+err.Error(), nil
	}
	return pr, err
}

// findPull prefers an open pull request to a merged one, and passes over
// those that were closed unmerged.
func (c *Client) findPull(ctx context.Context, want PullRequest) (*pull, error) {
	query := url.Values{"head": {want.From.Owner + ":" + want.Head}, "state": {"all"}}
	pulls, err := list[*pull](ctx, c, want.Repo.Host, want.Repo.path()+"/pulls", query)
	var best *pull
	most := 0
	for _, p := range pulls {
		score := 0
		switch {
		case p.Head.Ref != want.Head:
		case p.State == "open" && p.Base.Ref == want.Base:
			score = 3
		case p.State == "open":
			score = 2
		case p.MergedAt != "":
			score = 1
		}
		if score > most {
			best, most = p, score
		}
	}
	return best, err
}

func (c *Client) createPull(ctx context.Context, want PullRequest) (*pull, error) {
	title := []rune(strings.Join(strings.Fields(want.Title), " "))
	request := struct {
		Title string `json:"title"`
		Head  string `json:"head"`
		Base  string `json:"base"`
		Body  string `json:"body"`
		Draft bool   `json:"draft"`
		// HeadRepo tells a fork from its parent where one organisation owns both.
		HeadRepo string `json:"head_repo,omitempty"`
	}{string(title[:min(len(title), maxTitle)]), want.Head, want.Base, want.Body, want.Draft, ""}
	if !want.From.Is(want.Repo) {
		request.Head = want.From.Owner + ":" + want.Head
		if strings.EqualFold(want.From.Owner, want.Repo.Owner) {
			request.HeadRepo = want.From.String()
		}
	}
	var created pull
	_, err := c.send(ctx, want.Repo.Host, "POST", want.Repo.path()+"/pulls", request, &created)
	return &created, err
}

// setDraft uses GraphQL, since REST cannot change a pull request's draft state.
func (c *Client) setDraft(ctx context.Context, pr PR, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	return c.retry(ctx, func() error {
		var now pull
		if err := c.get(ctx, pr.Repo.Host, pullPath(pr.Repo, pr.Number), &now); err != nil || now.Draft == draft {
			return err
		}
		request := struct {
			Query     string            `json:"query"`
			Variables map[string]string `json:"variables"`
		}{
			"mutation($id: ID!) { " + mutation + "(input: {pullRequestId: $id}) { pullRequest { isDraft } } }",
			map[string]string{"id": now.NodeID},
		}
		_, err := c.send(ctx, pr.Repo.Host, "POST", "graphql", request, nil)
		return err
	})
}

// Merge squashes the pull request if its head is the commit with this full
// hash. One that is already merged at that commit is a success.
func (c *Client) Merge(ctx context.Context, pr PR, sha string) error {
	if err := checkCommit(sha); err != nil {
		return err
	}
	path := pullPath(pr.Repo, pr.Number)
	err := c.retry(ctx, func() error {
		var now pull
		switch err := c.get(ctx, pr.Repo.Host, path, &now); {
		case err != nil:
			return err
		case now.MergedAt == "":
			_, err = c.send(ctx, pr.Repo.Host, "PUT", path+"/merge", map[string]string{"merge_method": "squash", "sha": sha}, nil)
			return err
		case now.Head.SHA != sha:
			return fmt.Errorf("%w: %s was merged earlier at %.12s, not at the verified commit %.12s\nhint: later commits need a new branch and pull request",
				ErrMergeRefused, pr.URL, now.Head.SHA, sha)
		}
		return nil
	})
	switch {
	case refused(err, 409):
		return fmt.Errorf("%w: the branch of %s is no longer at the verified commit %.12s\nhint: pull it, run the epic's checks again, then publish", ErrMergeRefused, pr.URL, sha)
	case refused(err, 403, 405, 422):
		return fmt.Errorf("%w: %w\nhint: the work is in %s; merge it there once the branch's rules (reviews, checks, a merge queue) are met", ErrMergeRefused, err, pr.URL)
	}
	return err
}

// fit cuts a body to GitHub's limit, and says so. Counting bytes keeps it
// within the limit however characters are counted.
func fit(body string) string {
	if len(body) <= maxBody {
		return body
	}
	const notice = "\n\n… (cut to fit GitHub's limit)"
	return strings.ToValidUTF8(body[:maxBody-len(notice)], "") + notice
}
