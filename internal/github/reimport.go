package github

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/tracker"
	"epicloop/internal/importer"
	"epicloop/roles"
)

// Merge brings a later import of the same epic into its tracker, and returns
// the ids of the tasks it added at the end. A task is known by its issue, or
// failing that by its title. Of the tasks already there, it changes only those
// that nobody has begun: they follow GitHub in being closed or unblocked, and
// gain dependencies on new tasks. After an error, do not save the tracker.
// Ids up to T<highestID> have been used, and are not given again.
func Merge(t *tracker.Tracker, imp *importer.Import, highestID int) (added []string, err error) {
	if have, want := t.Plan.Settings.Issue, imp.Plan.Settings.Issue; !strings.EqualFold(have, want) {
		return nil, fmt.Errorf("the epic came from %s, not from %s\nhint: choose another name with --slug", cmp.Or(have, "a file"), want)
	}
	// Stamp first: the ids of tasks without one would not outlast an addition.
	if _, err := t.StampIDs(highestID); err != nil {
		return nil, err
	}
	known := map[string][]roles.Task{}
	for _, task := range t.Plan.Tasks {
		known[identity(task)] = append(known[identity(task)], task)
	}
	local := map[string]roles.Task{} // by the id in imp
	var fresh []roles.Task
	var freshIDs []string
	for _, task := range imp.Plan.Tasks {
		if twins := known[identity(task)]; len(twins) > 0 {
			local[task.ID], known[identity(task)] = twins[0], twins[1:]
			continue
		}
		freshIDs = append(freshIDs, task.ID)
		if _, taken := t.Resolve(task.ID); taken || task.Issue == "" {
			task.ID = ""
		}
		task.Depends = nil // until every id is known
		fresh = append(fresh, task)
	}
	if added, err = t.AddTasks("Added from GitHub", fresh, highestID); err != nil {
		return nil, err
	}
	isNew := map[string]bool{}
	for i, id := range freshIDs {
		fresh[i].ID = added[i]
		local[id], isNew[id] = fresh[i], true
	}
	for _, theirs := range imp.Plan.Tasks {
		ours := local[theirs.ID]
		if !isNew[theirs.ID] && ours.Status != roles.Todo && !heldOutside(ours) {
			continue
		}
		depends := slices.Clone(ours.Depends)
		for _, id := range theirs.Depends {
			if isNew[id] || isNew[theirs.ID] {
				depends = append(depends, local[id].ID)
			}
		}
		if err := follow(t, ours, theirs, depends); err != nil {
			return nil, err
		}
	}
	return added, nil
}

func identity(task roles.Task) string { return strings.ToLower(cmp.Or(task.Issue, task.Title)) }

func heldOutside(task roles.Task) bool {
	return task.Status == roles.Blocked && strings.HasPrefix(task.Hold, holdPrefix)
}

// follow updates a task that nobody has begun. It never blocks one again, since
// a person may have released it.
func follow(t *tracker.Tracker, ours, theirs roles.Task, depends []string) error {
	if len(depends) > len(ours.Depends) {
		if err := t.SetLabel(ours.ID, "Depends", strings.Join(depends, ", ")); err != nil {
			return err
		}
	}
	released := heldOutside(ours) && theirs.Status != roles.Blocked
	if released {
		if err := t.SetLabel(ours.ID, "Hold", ""); err != nil {
			return err
		}
	}
	if released || theirs.Status == roles.Done {
		return t.SetStatus(ours.ID, theirs.Status)
	}
	return nil
}
