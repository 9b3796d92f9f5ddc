package loop

import (
	"context"
	"fmt"
	"slices"

	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// checkCommit runs checks that hold in the work tree on its committed files alone,
// with the work of a task that is about to land. If there are no other files, that
// has been done already.
func (j *jobRun) checkCommit(ctx context.Context) error {
	w, result := j.space, &roles.CommitCheck{}
	j.result.Commit = result
	committed, err := w.HeadWithWork(j.Epic.Rel())
	if err != nil {
		return err
	}
	ignored, err := w.IgnoredPaths()
	if err != nil || committed == w.Tree && len(ignored) == 0 {
		return err
	}
	c := j.compare()
	defer c.lab.Close()
	receipts, err := c.lab.run(ctx, committed, j.Checks, c.past())
	if red := roles.FirstFailed(receipts); red != nil {
		var lacking []string
		if lacking, err = c.explain(ctx, *red, committed, ignored); err == nil {
			finding := roles.Finding{
				ID: "not-in-commit", Rule: "not-in-commit", Blocking: true, Evidence: prose.ClipStart(red.Output(), 1000),
				Text: fmt.Sprintf("on the committed files alone, %s. Not committed: %s", red, prose.Paths(lacking)),
			}
			result.Findings = append(result.Findings, finding)
		}
	}
	if err != nil {
		result.Untried = []string{"the checks could not be tried on the committed files alone: " + prose.FirstLine(err.Error())}
	}
	return ctx.Err()
}

// explain returns the uncommitted paths that a check may have failed for. It fails
// unless that check can pass in the scratch tree: on the baseline, or with those
// files, of which the ignored ones must have been written during the run.
func (c *comparison) explain(ctx context.Context, red roles.Receipt, committed string, ignored []string) ([]string, error) {
	w, gate := c.space, &c.Record.State.Gate
	// The checks before it may build what it uses.
	checks := c.Checks[:slices.IndexFunc(c.Checks, func(check roles.Check) bool { return check.Command == red.Command })+1]
	holdsOn := func(tree string) bool {
		receipts, err := c.lab.run(ctx, tree, checks, c.past())
		return err == nil && receipts[len(receipts)-1].Holds()
	}
	fuller, err := w.WithIgnored(ignored, c.Record.Started)
	if err != nil {
		return nil, err
	}
	loose, err := w.Changes(committed, fuller, nil)
	switch {
	case err != nil:
		return nil, err
	case len(loose) > 0 && holdsOn(fuller):
		return git.Paths(loose), nil
	case gate.First != "" && gate.First != committed && red.Source == roles.EpicCheck && holdsOn(gate.First):
		return append(git.Paths(loose), ignored...), nil
	}
	return nil, fmt.Errorf("in a scratch tree %s, with your other files too; see %s", red, red.Log)
}
