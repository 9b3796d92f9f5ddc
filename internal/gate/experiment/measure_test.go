//go:build measure

package experiment_test

import (
	"context"
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"epicloop/internal/gate"
	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/internal/git"
	"epicloop/internal/test/runnertest"
	"epicloop/roles"
)

var (
	replayed = flag.String("replay", "", "the git repository whose last commits are replayed")
	command  = flag.String("check", "go test -count=1 ./...", "its check")
	commits  = flag.String("commits", "50", "how many")
)

// TestMeasureReplay takes each of a project's commits for a task, and prints what
// blocks it and what its experiments cost. A person must judge the findings.
func TestMeasureReplay(t *testing.T) {
	if *replayed == "" {
		t.Skip("name a repository with -replay")
	}
	folder := t.TempDir()
	must(git.Repo{Root: folder}.Run("clone", "--quiet", "--shared", *replayed, "project"))
	repo := must(git.Open(filepath.Join(folder, "project")))
	scratch := must(repo.AddWorktree(filepath.Join(folder, "scratch"), "HEAD"))
	check := roles.Check{Command: *command, Source: roles.EpicCheck}
	observe := func(ctx context.Context, in git.Repo, tree string, only results.Selection) (experiment.Observation, error) {
		must(in.Run("read-tree", "--reset", "-u", tree))
		return runnertest.Checker(t, in.Root).Observe(ctx, check, only)
	}
	history := strings.Fields(must(repo.Run("rev-list", "--first-parent", "--reverse", "--max-count="+*commits, "HEAD")))
	before := must(observe(t.Context(), repo, history[0], nil))
	var tasks, blocked, runs int
	var seconds, tests float64
	proofs := map[experiment.Proof]int{}
	for i, commit := range history[1:] {
		after := must(observe(t.Context(), repo, commit, nil))
		task := experiment.Task{Repo: repo, Before: history[i], After: commit, Checks: []experiment.Check{{Before: before, After: after}}}
		before = after
		read := func(file string) []byte { return gate.ReadFile(repo.Root, file, 1<<20) }
		if err := experiment.FailedBefore(task.Checks[0].Before.Run, after, read); after.Receipt.Result != roles.Passed && err != nil {
			t.Logf("%.8s is red: %v", commit, err)
			continue
		}
		ran := 0
		task.Scan = must(gate.ReadDiff(repo, task.Before, commit, nil)).Scan(repo.Root, []roles.Check{check}).Findings
		task.Scratch = func(ctx context.Context, tree string, _ roles.Check, only results.Selection) (experiment.Observation, error) {
			seen, err := observe(ctx, scratch, tree, only)
			ran += len(slices.Collect(seen.Run.Tests()))
			return seen, err
		}
		out := must(experiment.Try(t.Context(), task))
		findings := slices.DeleteFunc(out.Findings, func(f roles.Finding) bool { return !f.Blocking })
		t.Logf("%.8s %s (by a compile error: %t), %d runs, %d tests %q", commit, out.Proof, out.ByCompileError, out.Runs, ran, out.Untried)
		if len(findings) > 0 {
			blocked++
			t.Logf("    %+v\n    %+v", findings, out.Changed)
		}
		tasks, runs, seconds = tasks+1, runs+out.Runs, seconds+out.Seconds/after.Receipt.Seconds
		tests += float64(ran) / float64(len(slices.Collect(after.Run.Tests())))
		proofs[out.Proof]++
	}
	n := float64(tasks)
	t.Logf("%d tasks, %d blocked, %v; for each, %.2f runs, which came to %.2f suites by time and %.2f by tests", tasks, blocked, proofs, float64(runs)/n, seconds/n, tests/n)
}
