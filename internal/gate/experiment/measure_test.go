//go:build measure

package experiment_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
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
	replayed = flag.String("replay", "", "the git repository whose commits are replayed")
	command  = flag.String("check", "go test ./...", "its check")
	commits  = flag.String("commits", "-50 HEAD", "which, as git rev-list takes them")
	folder   = flag.String("folder", "", "where to work; build caches serve a second replay only if it is the same")
)

// A replay is what the gate made of one commit.
type replay struct {
	Commit string
	// Red says why the commit could not be a task: its check fails here.
	Red      string          `json:",omitempty"`
	Blocking []roles.Finding `json:",omitempty"`
	roles.Experiments
	// The whole suite has Tests and takes SuiteSeconds. The experiments ran TestsTried.
	Tests, TestsTried int
	SuiteSeconds      float64
}

// TestMeasureReplay takes each of a project's commits for a task, and prints a line of
// JSON with what blocks it and what its experiments cost. A reader must judge the findings.
func TestMeasureReplay(t *testing.T) {
	if *replayed == "" {
		t.Skip("name a repository with -replay")
	}
	if *folder == "" {
		*folder = t.TempDir()
	}
	clone := func(name string) git.Repo {
		if gate.ModTime(filepath.Join(*folder, name)) == 0 {
			must(git.Repo{Root: *folder}.Run("clone", "--quiet", "--shared", *replayed, name))
		}
		return must(git.Open(filepath.Join(*folder, name)))
	}
	repo := clone("project")
	scratch := git.Repo{Root: filepath.Join(*folder, "scratch")}
	if gate.ModTime(scratch.Root) == 0 {
		scratch = must(repo.AddWorktree(scratch.Root, "HEAD"))
	}
	check := roles.Check{Command: *command, Source: roles.EpicCheck}
	observe := func(ctx context.Context, in git.Repo, tree string, only results.Selection) (experiment.Observation, error) {
		must(in.Run("read-tree", "--reset", "-u", tree))
		return runnertest.Checker(t, in.Root).Observe(ctx, check, only)
	}
	count := func(seen experiment.Observation) int { return len(slices.Collect(seen.Run.Tests())) }
	read := func(file string) []byte { return gate.ReadFile(repo.Root, file, 1<<20) }

	history := must(repo.Run(append([]string{"rev-list", "--first-parent", "--reverse", "--parents"}, strings.Fields(*commits)...)...))
	var last string
	var before, after experiment.Observation
	for line := range strings.Lines(history) {
		commit, parent := strings.Fields(line)[0], strings.Fields(line)[1]
		if before = after; parent != last {
			before = must(observe(t.Context(), repo, parent, nil))
		}
		last, after = commit, must(observe(t.Context(), repo, commit, nil))
		r := replay{Commit: commit[:8], Tests: count(after), SuiteSeconds: after.Receipt.Seconds}
		if err := experiment.FailedBefore(before.Run, after, read); after.Receipt.Result != roles.Passed && err != nil {
			r.Red = err.Error()
		} else {
			out := must(experiment.Try(t.Context(), experiment.Task{
				Repo: repo, Before: parent, After: commit, Changes: must(repo.Changes(parent, commit, nil)), Checks: []experiment.Check{{Before: before, After: after}},
				Scan: must(gate.ReadDiff(repo, parent, commit, nil)).Scan(repo.Root, []roles.Check{check}).Findings,
				Scratch: func(ctx context.Context, tree string, _ roles.Check, only results.Selection) (experiment.Observation, error) {
					seen, err := observe(ctx, scratch, tree, only)
					r.TestsTried += count(seen)
					return seen, err
				},
			}))
			r.Experiments, r.Blocking = out.Experiments, slices.DeleteFunc(out.Findings, func(f roles.Finding) bool { return !f.Blocking })
		}
		fmt.Printf("%s\n", must(json.Marshal(r)))
	}
}
