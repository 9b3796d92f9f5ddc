// Package publish takes an epic's commits to GitHub: it pushes the branch, closes
// each done task's issue, and keeps one pull request. All of it can be repeated
// after any failure, and none of it changes what the run has achieved.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/github"
	"epicloop/internal/loop"
	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// A Publisher publishes one epic.
type Publisher struct {
	AutoMerge bool
	// Tell gets a line for each thing that is done, or waited for.
	Tell func(string)

	closed map[string]bool // tasks whose issues are known to be closed
	// refused holds the tasks whose issues GitHub would not close, which
	// Progress leaves to Finish.
	refused map[string]bool
	// After a failure that was slow, these say when Progress may try again.
	pushAfter, closeAfter time.Time
	remoteHead            string // the remote's default branch, once it is known
	target                Target // zero until it is known
}

// rest is how long Progress leaves an outage alone, so that the work is not slowed.
const rest = 10 * time.Minute

// NewClient returns a client that says when it waits for GitHub.
func NewClient(tell func(string)) *github.Client {
	return &github.Client{Wait: func(ctx context.Context, d time.Duration, cause error) error {
		tell(fmt.Sprintf("Waiting %s for GitHub: %s", display.Seconds(d.Seconds()), display.Line(cause.Error())))
		return github.Sleep(ctx, d)
	}}
}

// findTarget asks once where the epic is published.
func (p *Publisher) findTarget(ctx context.Context, v *report.View) (Target, error) {
	if p.target == (Target{}) {
		target, err := FindTarget(ctx, NewClient(p.Tell), v.Epic.Repo, v.Settings)
		if err != nil {
			return target, err
		}
		p.target = target
	}
	return p.target, nil
}

// Progress pushes and closes what is done so far. A failure is only told: the
// work goes on, and Finish makes up for it.
func (p *Publisher) Progress(ctx context.Context, v *report.View) {
	began := time.Now()
	if began.Before(p.pushAfter) {
		return
	}
	_, commit, err := p.push(ctx, v)
	switch {
	case err != nil && time.Since(began) > time.Minute:
		p.pushAfter = time.Now().Add(rest)
	case err == nil && began.After(p.closeAfter):
		if err = p.closeIssues(ctx, v, commit); errors.Is(err, github.ErrUnavailable) {
			p.closeAfter = time.Now().Add(rest)
		}
	}
	if err != nil {
		p.Tell("Not published yet, and the work goes on: " + secret.Redact(err.Error()))
	}
}

// Finish brings GitHub in line with the epic. Anything short of success gives a
// draft. The error joins every failure, which the result also records.
func (p *Publisher) Finish(ctx context.Context, v *report.View) (report.Publish, error) {
	result := report.Publish{AutoMergeEnabled: p.AutoMerge}
	fail := func(field *report.Text, err error) error {
		if err != nil {
			*field = report.Text(secret.Redact(err.Error()))
		}
		return err
	}
	clear(p.refused)
	// A clone must know which tasks have failed or wait for an answer. A pause tells it nothing.
	if v.Record.State.Open && v.Progress.Open+v.Progress.Done < v.Progress.Total {
		if err := loop.HandOn(ctx, v.Epic); err != nil {
			p.Tell("The epic's files could not be committed: " + secret.Redact(err.Error()))
		}
	}
	branch, commit, err := p.push(ctx, v)
	if err != nil {
		return result, fail(&result.PushError, err)
	}
	result.Pushed = true
	target, err := p.findTarget(ctx, v)
	if err != nil {
		return result, fail(&result.PRError, err)
	}
	closeErr := fail(&result.PRError, p.closeIssues(ctx, v, commit))
	client := NewClient(p.Tell)
	pr, err := client.EnsurePullRequest(ctx, github.PullRequest{
		Repo: target.Base, From: target.Head, Head: branch,
		Title: display.Line(cmp.Or(v.Title, v.Slug)), Body: closingLines(v, target) + v.Markdown(), Draft: v.State != roles.Success,
		OnlyCreate: v.Record.Started.IsZero(), // a clone where it never ran does not know how it ended
	})
	if err != nil {
		return result, errors.Join(closeErr, fail(&result.PRError, err))
	}
	result.PRURL, result.PRDraft, result.Merged = report.Text(pr.URL), pr.Draft, pr.Merged
	p.Tell(describe(pr))
	switch {
	case pr.Merged && pr.Commit != commit:
		err = fail(&result.PRError, fmt.Errorf("%s was merged at %.7s, so the commits after that are pushed but in no pull request", pr.URL, pr.Commit))
	case !p.AutoMerge || pr.Merged:
	case v.State != roles.Success:
		result.MergeError = "skipped_partial_status"
		p.Tell(fmt.Sprintf("Not merged, because the epic is %s.", v.State))
	default:
		if err = verified(ctx, v, commit); err == nil {
			err = client.Merge(ctx, pr, commit)
		}
		if result.Merged = fail(&result.MergeError, err) == nil; result.Merged {
			p.Tell(fmt.Sprintf("Squash-merged at %.7s.", commit))
		}
	}
	return result, errors.Join(closeErr, err)
}

func describe(pr github.PR) string {
	kind := "Pull request"
	switch {
	case pr.Merged:
		kind = "Merged pull request"
	case pr.Draft:
		kind = "Draft pull request"
	}
	if pr.Warning != "" {
		return fmt.Sprintf("%s: %s (%s)", kind, pr.URL, pr.Warning)
	}
	return kind + ": " + pr.URL
}

// push pushes the epic's commits, never by force and never to the default branch.
func (p *Publisher) push(ctx context.Context, v *report.View) (branch, commit string, err error) {
	repo := v.Epic.Repo
	head, err := repo.Head()
	if err != nil {
		return "", "", err
	}
	if ran := v.Record.Checkout.Head.Branch; ran != "" && ran != head.Branch && repo.Resolve("refs/heads/"+ran) != "" {
		return "", "", fmt.Errorf("%s ran on the branch %s\nhint: run \"git switch %[2]s\" first", v.Slug, ran)
	}
	if commits, _ := repo.TaskCommits(v.Slug, "HEAD"); len(commits) == 0 {
		return "", "", fmt.Errorf("this branch has no commit of a task of %s, so there is nothing to publish", v.Slug)
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	// A checkout in CI does not know the default branch, so ask the remote.
	if p.remoteHead == "" {
		if _, err := repo.Run("config", "remote."+remote+".url"); err != nil {
			return "", "", errNoRemote
		}
		out, err := repo.RunHooked(ctx, "ls-remote", "--symref", remote, "HEAD")
		if err != nil {
			return "", "", err
		}
		p.remoteHead, _, _ = strings.Cut(strings.TrimPrefix(out, "ref: refs/heads/"), "\t")
	}
	if branch = head.Branch; repo.IsDefault(branch) || branch == p.remoteHead {
		branch = v.Epic.FeatureBranch()
	}
	return branch, head.Commit, send(ctx, repo, head.Commit, branch, loop.Sandboxed(v.Record))
}

// closeIssues closes the issue of each done task whose commit is in pushed.
func (p *Publisher) closeIssues(ctx context.Context, v *report.View, pushed string) error {
	if p.closed == nil {
		p.closed, p.refused = map[string]bool{}, map[string]bool{}
	}
	target, err := p.findTarget(ctx, v)
	if err != nil || target.fromFork() {
		return err
	}
	commits, err := v.Epic.TaskCommits(v.Slug, pushed)
	if err != nil {
		return err
	}
	commitOf := map[string]string{}
	for _, c := range commits {
		commitOf[c.Task] = cmp.Or(commitOf[c.Task], c.Commit)
	}
	client := NewClient(p.Tell)
	var errs []error
	for task := range v.With(roles.Done) {
		commit := commitOf[task.ID]
		if task.Issue == "" || commit == "" || p.closed[task.ID] || p.refused[task.ID] {
			continue
		}
		issue, err := issueOf(task, target.Base)
		if err == nil {
			err = client.CloseTask(ctx, issue.URL(), commit, passed(task.Handoff))
		}
		if errors.Is(err, github.ErrUnavailable) || ctx.Err() != nil {
			return errors.Join(append(errs, err)...)
		}
		p.closed[task.ID], p.refused[task.ID] = err == nil, err != nil
		if errs = append(errs, err); err == nil {
			p.Tell(fmt.Sprintf("%s is pushed, and %s is closed.", task.ID, issue))
		}
	}
	return errors.Join(errs...)
}

// closingLines has GitHub close the done tasks' issues when a fork's pull request
// is merged. Until then the work is not in their project, and whoever works in a
// fork can seldom close them.
func closingLines(v *report.View, target Target) (lines string) {
	for task := range v.With(roles.Done) {
		if issue, err := issueOf(task, target.Base); err == nil && target.fromFork() {
			lines += fmt.Sprintf("Closes %s\n\n", issue)
		}
	}
	return lines
}

// issueOf reads a task's Issue label. An agent can edit that, so it may not lead
// to another host than the epic's.
func issueOf(task *report.Task, home github.Repo) (github.Issue, error) {
	issue, err := github.ParseIssue(task.Issue, home)
	if err == nil && issue.Repo.Host != home.Host {
		err = fmt.Errorf("the issue of %s is not on %s, so it was not closed", task.ID, home.Host)
	}
	return issue, err
}

func passed(h *epicstate.Handoff) []string {
	var commands []string
	if h != nil {
		for _, r := range h.Checks {
			if r.Result == roles.Passed && r.Source != roles.CoverageCheck {
				commands = append(commands, r.Command)
			}
		}
	}
	return commands
}

// verified fails unless the epic's checks passed on exactly this commit. They
// ran on the work tree, so if that held more, they are run again without it.
func verified(ctx context.Context, v *report.View, commit string) error {
	record := v.Record
	if ended := record.Checkout.Head.Commit; ended != commit {
		return fmt.Errorf("not merged: the epic succeeded at %.7s, and the branch is at %.7s now\nhint: run it again to check that commit", ended, commit)
	}
	if !record.Checkout.Uncommitted {
		return nil
	}
	scratch, err := loop.NewScratch(ctx, v.Epic, record, "merge", commit)
	if err != nil {
		return err
	}
	defer scratch.Remove()
	var checks []roles.Check
	for _, r := range record.State.Gate.Whole.Checks {
		checks = append(checks, r.Check)
	}
	scratch.Checker.Past = loop.KnownFailures(v.Epic, &record.State)
	receipts, err := scratch.Checker.Run(ctx, checks)
	if red := roles.FirstFailed(receipts); red != nil {
		return fmt.Errorf("not merged: without your uncommitted files, %s; see %s", red, red.Log)
	}
	return err
}
