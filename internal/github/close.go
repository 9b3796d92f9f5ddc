package github

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
)

type comment struct {
	Body string
	User struct{ Login string }
}

func (c *Client) comments(ctx context.Context, issue Issue) ([]comment, error) {
	return list[comment](ctx, c, issue.Repo.Host, issue.path()+"/comments", nil)
}

// CloseTask leaves one comment on the issue, naming the commit and the checks
// that passed, closes it, and reads the close back.
func (c *Client) CloseTask(ctx context.Context, issueURL, commit string, checks []string) error {
	issue, err := ParseIssue(issueURL, Repo{})
	if err != nil {
		return err
	}
	if err := c.close(ctx, issue, commit, checks); err != nil {
		return fmt.Errorf("close %s: %w", issue, err)
	}
	return nil
}

func (c *Client) close(ctx context.Context, issue Issue, commit string, checks []string) error {
	if err := checkCommit(commit); err != nil {
		return err
	}
	found, err := c.issue(ctx, issue)
	if err != nil {
		return err
	}
	issue = found.address(issue.Repo.Host) // it may have been transferred
	marker := "<!-- epicloop:done " + commit + " -->"
	err = c.retry(ctx, func() error {
		comments, err := c.comments(ctx, issue)
		if err != nil || slices.ContainsFunc(comments, func(c comment) bool { return strings.HasPrefix(c.Body, marker) }) {
			return err
		}
		body := map[string]string{"body": fit(marker + "\n" + doneComment(commit, checks))}
		_, err = c.send(ctx, issue.Repo.Host, "POST", issue.path()+"/comments", body, nil)
		return err
	})
	if err != nil || found.closed() {
		return err
	}
	if err := c.patch(ctx, issue.Repo.Host, issue.path(), map[string]string{"state": "closed", "state_reason": "completed"}); err != nil {
		return err
	}
	if found, err = c.issue(ctx, issue); err != nil || found.closed() {
		return err
	}
	return fmt.Errorf("GitHub took the request, but the issue is still open\nhint: check that your account may close issues in %s", issue.Repo)
}

func doneComment(commit string, checks []string) string {
	text := "Done in " + commit + ".\n\n"
	if len(checks) == 0 {
		return text + "No check ran, so the work is unverified.\n"
	}
	return text + "Checks that passed:\n\n" + prose.Fence(strings.Join(checks, "\n")) + "\n"
}

func checkCommit(commit string) error {
	if len(commit) < 7 || strings.Trim(commit, "0123456789abcdef") != "" {
		return fmt.Errorf("%q is not a commit's hash", commit)
	}
	return nil
}
