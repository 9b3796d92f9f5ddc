package loop

import (
	"fmt"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// RefPrefix is where a task's saved work goes, as <prefix>/<n>.
func RefPrefix(slug, task string) string { return "refs/epicloop/" + slug + "/" + task }

// NextRef returns a ref for saving a task's work that holds none yet.
func NextRef(epic epicstate.Epic, task string) (string, error) {
	prefix := RefPrefix(epic.Slug, task)
	n, err := epic.LastSaved(prefix)
	return fmt.Sprintf("%s/%d", prefix, n+1), err
}

// park saves what the agent changed under a ref, and then takes it back.
func (a *application) park() error {
	c := &a.Record.Checkout
	ours := a.touched
	if a.Closed == nil {
		ours = func(change git.Change) bool { return a.touched(change) && len(a.strays([]string{change.Path})) > 0 }
	}
	a.work = only(a.work, ours)
	if !a.again || a.Epic.Resolve(a.Ref) == "" {
		tree, err := a.Epic.Build(c.Base, a.work)
		if err != nil {
			return err
		}
		if err := a.Epic.SaveWork(a.Ref, c.Head.Commit, c.Base, tree, "Work on "+a.Ref); err != nil {
			return err
		}
	}
	undo := a.work
	if a.again {
		// What changed since the crash is taken back already, or is the user's.
		since, err := a.look()
		if err != nil {
			return err
		}
		changed := pathSet(since)
		undo = only(undo, func(change git.Change) bool { return !changed[change.Path] })
	}
	if err := a.Epic.Checkout(git.Reversed(undo)); err != nil {
		return err
	}
	committed, err := a.changesBetween(c.BaseHead, c.Head.Commit)
	a.reverts = git.Reversed(only(committed, ours))
	a.dropIndex()
	c.Touched = nil

	told := "The " + a.Record.State.Speaker() + "'s changes were taken back"
	if a.Closed != nil {
		told = fmt.Sprintf("%s is %s: %s", a.Closed.Work.Task, closedAs(a.Closed.Status), strings.TrimSuffix(a.Closed.Summary, "."))
		if !strings.HasSuffix(told, "?") {
			told += "."
		}
		if len(a.work) > 0 {
			told += " Its changes were taken back"
		}
	}
	if len(a.work) > 0 {
		told += fmt.Sprintf(": %s. To restore them: git cherry-pick --no-commit %s", showPaths(git.Paths(a.work)), a.Ref)
	}
	a.notices = append(a.notices, told)
	return err
}

// takenBack lists the files that park has taken back and the agent may have left
// staged. The user's own are staged as they were already.
func (a *application) takenBack() []string {
	return only(git.Paths(a.work), func(path string) bool { _, dirty := a.Record.Checkout.Dirty[path]; return !dirty })
}

func closedAs(status roles.Status) string {
	switch status {
	case roles.OnHold:
		return "held for your answer"
	case roles.Todo:
		return "put back"
	}
	return string(status)
}

// applySaved merges the latest saved work of the task in hand into the tree.
func (s *Step) applySaved(event *roles.Event) error {
	c := &s.Record.Checkout
	prefix := RefPrefix(s.Epic.Slug, s.Record.State.Work.Task)
	n, err := s.Epic.LastSaved(prefix)
	if err != nil {
		return err
	}
	event.Text, event.Failed = fmt.Sprintf("%s/%d", prefix, n), true
	if n == 0 {
		return nil
	}
	merged, clean, err := s.Epic.Merge(c.Seen, event.Text)
	if err != nil || !clean {
		return err
	}
	changes, err := s.changesBetween(c.Seen, merged)
	if err != nil {
		return err
	}
	if err := s.Epic.Checkout(changes); err != nil {
		return err
	}
	if _, err := s.look(); err != nil {
		return err
	}
	// From the base, for a step that crashed may have applied some of it.
	changes, err = s.changesBetween(c.Base, c.Seen)
	s.touch(changes)
	event.Failed = false
	return err
}
