package experiment_test

import (
	"context"
	"fmt"
	"os"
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

func TestMain(m *testing.M) {
	results.ServeShim()
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}

// A world is a repository and a scratch tree, in which one task after another
// starts from the same tree.
type world struct {
	*testing.T
	runnertest.Project
	repo, scratch git.Repo
	base          string
	before        []experiment.Observation
	checks        []roles.Check

	inScratch  string                            // the tree that it holds
	scratchEnv []string                          // what differs there
	seen       map[string]experiment.Observation // runs on the base, which every task would repeat
	ran        int                               // the tests that ran there for this task
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorld(t *testing.T, l runnertest.Project, own ...string) *world {
	t.Parallel()
	folder := runnertest.Folder(t, l.Runner)
	w := &world{T: t, Project: l, seen: map[string]experiment.Observation{}, checks: []roles.Check{{Command: l.Command, Source: roles.EpicCheck}}}
	for _, command := range own {
		w.checks = append(w.checks, roles.Check{Command: command, Source: roles.TaskCheck})
	}
	root := filepath.Join(folder, "project")
	runnertest.Write(t, root, l.Files)
	must(git.Repo{Root: root}.Run("init", "--quiet"))
	w.repo = must(git.Open(root))
	must(w.repo.Run("add", "--all"))
	must(w.repo.Run("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "--quiet", "--message=Begin"))
	w.scratch = must(w.repo.AddWorktree(filepath.Join(folder, "scratch"), "HEAD"))
	w.base = w.snapshot()
	w.inScratch, w.before = w.base, w.observe()
	return w
}

// story runs one task as a subtest, on a work tree that is as it began.
func (w *world) story(name string, tell func()) {
	outer := w.T
	outer.Run(name, func(t *testing.T) {
		w.T = t
		defer func() { w.T = outer }()
		must(w.repo.Run("checkout", "--quiet", "."))
		must(w.repo.Run("clean", "-dfq"))
		tell()
	})
}

func (w *world) observe() (seen []experiment.Observation) {
	for _, check := range w.checks {
		seen = append(seen, must(runnertest.Checker(w.T, w.repo.Root).Observe(w.Context(), check, nil)))
	}
	return seen
}

func (w *world) snapshot() string {
	must(w.repo.Run("add", "--all"))
	defer func() { must(w.repo.Run("reset", "--quiet")) }()
	return must(w.repo.Run("write-tree"))
}

func (w *world) read(file string) []byte { return gate.ReadFile(w.repo.Root, file, 1<<20) }

func (w *world) write(file, content string) {
	runnertest.Write(w.T, w.repo.Root, "-- "+file+" --\n"+content)
}

func (w *world) add(file, text string) { w.write(file, string(w.read(file))+text) }

func (w *world) replace(file, from, to string) {
	w.Helper()
	if !strings.Contains(string(w.read(file)), from) {
		w.Fatalf("%s has no %q", file, from)
	}
	w.write(file, strings.ReplaceAll(string(w.read(file)), from, to))
}

func (w *world) runInScratch(ctx context.Context, tree string, check roles.Check, only results.Selection) (experiment.Observation, error) {
	key := fmt.Sprint(tree, check, only, w.scratchEnv)
	seen, ok := w.seen[key]
	if !ok {
		if _, err := w.scratch.Run("read-tree", "--reset", "-u", tree); err != nil {
			return seen, err
		}
		w.inScratch = tree
		checker := runnertest.Checker(w.T, w.scratch.Root)
		checker.Env = append(checker.Env, w.scratchEnv...)
		seen = must(checker.Observe(ctx, check, only))
	}
	if tree == w.base {
		w.seen[key] = seen
	}
	w.ran += len(slices.Collect(seen.Run.Tests()))
	return seen, nil
}

// task returns the work so far as a task, whose checks must be green.
func (w *world) task() experiment.Task {
	w.Helper()
	task := experiment.Task{Repo: w.repo, Before: w.base, After: w.snapshot(), Scratch: w.runInScratch}
	task.Changes = must(w.repo.Changes(task.Before, task.After, nil))
	for i, after := range w.observe() {
		if after.Receipt.Result != roles.Passed {
			if err := experiment.FailedBefore(w.before[i].Run, after, w.read); err != nil {
				w.Fatalf("%s: %v\n%s", after.Receipt, err, after.Receipt.Tail)
			}
		}
		task.Checks = append(task.Checks, experiment.Check{Before: w.before[i], After: after})
	}
	task.Scan = must(gate.ReadDiff(w.repo, task.Before, task.After, nil)).Scan(w.repo.Root, w.checks).Findings
	w.ran = 0
	return task
}

// want tries the task, and compares its proof and the rules of all that blocks it.
func (w *world) want(proof string, blocking ...string) experiment.Outcome {
	w.Helper()
	out := must(experiment.Try(w.Context(), w.task()))
	var rules []string
	for _, f := range out.Findings {
		if f.Blocking {
			rules = append(rules, f.Rule)
		}
	}
	got := string(out.Proof)
	if out.ByCompileError {
		got += " by a compile error"
	}
	if len(out.Untried) > 0 {
		got += ", untried"
	}
	if got != proof || !slices.Equal(rules, blocking) {
		w.Errorf("%s with %v, want %s with %v:\n%+v", got, rules, proof, blocking, out)
	}
	return out
}

// wantEvidence checks that one old expectation changed, from and to text with these parts.
func (w *world) wantEvidence(out experiment.Outcome, file, before, after string) {
	w.Helper()
	if out.Expectations != 1 || out.Changed[0].File != file || out.Changed[0].Message == "" ||
		!strings.Contains(out.Changed[0].Before, strings.TrimSpace(before)) || !strings.Contains(out.Changed[0].After, after) {
		w.Errorf("want %q to become %q in %s: %+v", before, after, file, out.Changed)
	}
}

func (w *world) wantRuns(out experiment.Outcome, most int) {
	w.Helper()
	if out.Runs > most {
		w.Errorf("%d runs in the scratch tree, want at most %d", out.Runs, most)
	}
}
