package loop

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// An open run has refs of its own. They keep git from pruning what it needs, and they
// outlast the loss of its state.

func pinPrefix(epic epicstate.Epic) string { return "refs/epicloop-pins/" + epic.Slug + "/" }

// settledPin holds a line with the head, and then the ids of the tasks that were done
// or set aside at that time.
const settledPin = "settled"

// neededTrees lists the trees that a run has yet to read.
func neededTrees(record *epicstate.Record) []string {
	c, state := &record.Checkout, &record.State
	if !state.Open {
		return nil
	}
	trees := []string{c.Base, c.Seen, c.Earlier, c.Records, state.Gate.Good}
	for _, a := range state.Attempts {
		trees = append(trees, a.RedTree, a.RedBase, a.Files.Base, a.Files.Tree)
	}
	slices.Sort(trees)
	return only(slices.Compact(trees), func(tree string) bool { return tree != "" })
}

// pinTrees pins the needed trees, unless all of them were needed before.
func (s *Step) pinTrees(before []string) {
	trees, refs := neededTrees(s.Record), map[string]string{}
	if !slices.ContainsFunc(trees, func(tree string) bool { return !slices.Contains(before, tree) }) {
		return
	}
	for i, tree := range trees {
		refs[pinPrefix(s.Epic)+strconv.Itoa(i)] = tree
	}
	_ = s.Epic.SetRefs(refs) // unless it is told otherwise, git keeps objects for two weeks all the same
}

// unpin deletes the refs of a run that is over.
func (s *Step) unpin() {
	refs := map[string]string{}
	names, _ := s.Epic.Refs(pinPrefix(s.Epic))
	for _, name := range names {
		refs[pinPrefix(s.Epic)+name] = ""
	}
	if len(refs) > 0 {
		_ = s.Epic.SetRefs(refs) // what is left only takes up room
	}
}

// pinLook saves the latest snapshot of the person's work tree in the record, which pins
// it. Call it before slow work, during which git might otherwise prune the snapshot.
func (l *Loop) pinLook(ctx context.Context, w *workspace.Workspace) error {
	if f := l.facts(); w.Root != f.Epic.Root || w.Tree == f.Record.Checkout.Seen {
		return nil
	}
	return l.Step(ctx, func(s *Step) error {
		s.remember(w)
		return s.Save()
	})
}

// pinSettled writes settledPin when a run opens, and when its settled tasks change
// other than by a task's commit. lostRun finds those commits in the history.
func (s *Step) pinSettled(d *decided) {
	was, now := s.Record.State.Settled(), d.Record.State.Settled()
	landed := func(id string) bool {
		return slices.ContainsFunc(d.Decision.Closed, func(c roles.Closure) bool { return c.Attempt.Task == id && c.Status == roles.Done })
	}
	if !d.Record.State.Open || s.Record.State.Open && slices.Equal(slices.DeleteFunc(was, landed), slices.DeleteFunc(slices.Clone(now), landed)) {
		return
	}
	if blob, err := s.Epic.StoreBlob(d.Record.Checkout.Head.Commit + "\n" + strings.Join(now, "\n")); err == nil {
		_ = s.Epic.SetRefs(map[string]string{pinPrefix(s.Epic) + settledPin: blob}) // a failure matters only if the state is lost too
	}
}

// lostRun returns what git knows of a run that never closed, or nil if there was
// none. The state must have no open run.
func (f facts) lostRun() *roles.LostRun {
	var pinned strings.Builder
	if f.Epic.WriteBlob(&pinned, pinPrefix(f.Epic)+settledPin) != nil {
		return nil
	}
	head, ids, _ := strings.Cut(pinned.String(), "\n")
	lost, since := &roles.LostRun{Settled: strings.Fields(ids)}, "HEAD"
	if head != "" && f.Epic.Resolve(head+"^{commit}") != "" {
		since = head + "..HEAD"
	}
	commits, _ := f.Epic.TaskCommits(f.Epic.Slug, since) // it fails on a branch with no commit
	for _, c := range commits {
		lost.Settled = append(lost.Settled, c.Task)
	}
	return lost
}
