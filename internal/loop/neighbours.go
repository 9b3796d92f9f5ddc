package loop

import (
	"fmt"

	"epicloop/epicstate"
	"epicloop/roles"
)

// neighbour returns another epic whose run is in this work tree and passes a test, or "".
func (f facts) neighbour(test func(epicstate.Epic, *epicstate.Record) bool) string {
	for _, slug := range f.Epic.Slugs() {
		if slug == f.Epic.Slug {
			continue
		}
		other := f.Epic.Epic(slug)
		if record, err := other.Load(); err == nil && record.Checkout.Repo.Root == f.Epic.Root && test(other, record) {
			return slug
		}
	}
	return ""
}

// refuseSecondRun keeps a start or an act from setting a run going beside another, for
// a look cannot tell whose engineer has changed a file.
func (s *Step) refuseSecondRun(event roles.Event, after *roles.State) error {
	act := event.Act
	goes := after.Live() && (event.Start != nil || act != nil && !s.Record.State.Live())
	if !goes && (act == nil || act.Kind != roles.ResumeAct) {
		return nil
	}
	slug := s.neighbour(func(other epicstate.Epic, record *epicstate.Record) bool {
		return record.State.Live() && (!record.Driver.Headless || other.Held(epicstate.RunnerLock))
	})
	if slug == "" {
		return nil
	}
	return Refusal(fmt.Sprintf("%s is running in this work tree, and either epic would take the other's changes for its own\n"+
		"hint: pause it with \"epicloop pause --now --slug %[1]s\", or close it with \"epicloop unbind --slug %[1]s\" if its session is gone. "+
		"To run both, give each its own work tree: git worktree add", slug))
}

// warnOfNeighbours tells of another epic's unfinished task, whose files are still here.
func (s *Step) warnOfNeighbours() {
	if slug := s.neighbour(func(_ epicstate.Epic, record *epicstate.Record) bool { return len(record.State.Attempts) > 0 }); slug != "" {
		s.notice("Warning: %s has unfinished work in this work tree. It counts as yours here: the checks see it, and a task that changes one of its files commits that whole.", slug)
	}
}
