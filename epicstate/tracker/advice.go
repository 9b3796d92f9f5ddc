package tracker

import (
	"fmt"
	"path"
	"slices"

	"epicloop/roles"
)

// Advice returns what makes the open tasks hard to judge or to run side by side,
// and the checks of closed tasks that prove nothing.
func (t *Tracker) Advice() []Problem {
	advice := t.faults(true)
	type spot struct{ wave, path string }
	owners := map[spot]*roles.Task{}
	settings := t.Plan.Settings
	for i := range t.Plan.Tasks {
		task := &t.Plan.Tasks[i]
		if !task.Status.Open() {
			continue
		}
		advise := func(text, hint string) {
			advice = append(advice, Problem{t.name, task.Line, "task " + task.ID + " " + text, hint})
		}
		if len(task.Acceptance) == 0 {
			advise("has no acceptance", `say what must be true when it is done, in "- Acceptance: ..." under it`)
		}
		if len(task.Verify) == 0 && len(settings.Verify) == 0 && !settings.NoVerify {
			advise("has no check", "add \"- Verify: `command`\" under it, or \"verify: command\" to the front matter")
		}
		if task.Wave == "" {
			continue
		}
		told := false
		for _, surface := range task.Surface {
			at := spot{task.Wave, path.Clean(surface)}
			if owner := owners[at]; owner == nil {
				owners[at] = task
			} else if !told && owner != task && !slices.Contains(task.Depends, owner.ID) && !slices.Contains(owner.Depends, task.ID) {
				told = true
				advise(fmt.Sprintf("and task %s both change %s in wave %s", owner.ID, clip(surface), clip(task.Wave)),
					"move one to another wave, or make it depend on the other")
			}
		}
	}
	return advice
}
