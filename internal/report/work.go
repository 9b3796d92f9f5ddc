package report

import (
	"cmp"
	"iter"
	"maps"
	"os"
	"slices"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/git"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// With yields the tasks that have a status.
func (v *View) With(status roles.Status) iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for i := range v.Tasks {
			if v.Tasks[i].Status == status && !yield(&v.Tasks[i]) {
				return
			}
		}
	}
}

// closed returns the handoffs of the done tasks, oldest first.
func (v *View) closed() []*epicstate.Handoff {
	var done []*epicstate.Handoff
	for t := range v.With(roles.Done) {
		if t.Handoff != nil && t.Handoff.Status == roles.Done {
			done = append(done, t.Handoff)
		}
	}
	slices.SortStableFunc(done, func(a, b *epicstate.Handoff) int { return a.CompletedAt.Compare(b.CompletedAt) })
	return done
}

func (v *View) left() []*Task {
	var left []*Task
	for i := range v.Tasks {
		if v.Tasks[i].Status != roles.Done {
			left = append(left, &v.Tasks[i])
		}
	}
	return left
}

// Decisions returns the active decisions of the decision log.
func (v *View) Decisions() []string {
	content, err := v.Epic.Read(epicstate.DecisionsFile)
	v.note(err)
	return books.Decisions(content)
}

// Risks returns the open risks of the risk register.
func (v *View) Risks() []string {
	content, err := v.Epic.Read(epicstate.RisksFile)
	v.note(err)
	return books.Risks(content)
}

// Changes returns the paths that the done tasks changed, each once, in order.
// A path keeps "created" until it is deleted, and then drops out.
func (v *View) Changes() []roles.FileChange {
	net := map[string]string{}
	for _, h := range v.closed() {
		for _, c := range h.WhatChanged {
			switch before := net[c.Path]; {
			case before == "created" && c.Change == "deleted":
				delete(net, c.Path)
			case before == "deleted":
				net[c.Path] = "modified"
			case before != "created":
				net[c.Path] = c.Change
			}
		}
	}
	changes := make([]roles.FileChange, 0, len(net))
	for _, path := range slices.Sorted(maps.Keys(net)) {
		changes = append(changes, roles.FileChange{Path: path, Change: net[path]})
	}
	return changes
}

// TestsAdded counts the tests that the done tasks added, less those that they removed, down to none.
func (v *View) TestsAdded() int {
	n := 0
	for t := range v.With(roles.Done) {
		n += t.Evidence().TestsAdded
	}
	return max(n, 0)
}

// Summary says in one line what the epic is about.
func (v *View) Summary() string {
	return display.Line(cmp.Or(v.Record.State.Spec.Summary, v.Epic.Goal()))
}

// Commit returns the commit that accepted a done task, or "" if the branch has
// none. The first call asks git.
func (v *View) Commit(t *Task) string {
	if v.commits == nil {
		v.commits = map[string]git.TaskCommit{}
		if v.Epic.Common != "" {
			// A branch with no commit yet is an error to git, and no commits to us.
			commits, _ := v.Epic.TaskCommits(v.Slug, cmp.Or(v.Away, "HEAD"))
			for i := len(commits) - 1; i >= 0; i-- {
				v.commits[commits[i].Task] = commits[i]
			}
		}
	}
	if t.Status != roles.Done {
		return ""
	}
	return v.commits[t.ID].Commit
}

// File returns the path from the root of a file of the epic's folder, or "" if there is none.
func (v *View) File(name string) string {
	if _, err := os.Stat(v.Epic.Path(name)); err != nil {
		return ""
	}
	return v.Epic.Rel(name)
}
