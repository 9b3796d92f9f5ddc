package loop

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"

	"epicloop/epicstate"
	"epicloop/epicstate/tracker"
	"epicloop/roles"
)

// A parse is the tracker as it was read at one time.
type parse struct {
	tracker    *tracker.Tracker // nil if it does not parse
	trackerSrc []byte
	broken     string // why not
	draft      []byte // in a preview, what to read in place of the file
}

// renewed reads the tracker, and parses it unless it is as it was.
func (p parse) renewed(epic epicstate.Epic) (parse, error) {
	src, err := p.draft, error(nil)
	if src == nil {
		src, err = epic.ReadTracker()
	}
	switch name := epic.Rel(epicstate.TrackerFile); {
	case errors.Is(err, fs.ErrNotExist):
		return parse{broken: name + " is missing"}, nil
	case err != nil:
		return p, err
	case p.tracker == nil || !bytes.Equal(src, p.trackerSrc):
		p = parse{trackerSrc: src, draft: p.draft}
		if p.tracker, err = tracker.Parse(name, src); err != nil {
			p.broken = err.Error()
		}
	}
	return p, nil
}

// readTracker gives the event the plan, unless the ledger has it already.
func (s *Step) readTracker(event *roles.Event) (err error) {
	state := &s.Record.State
	if s.parsing != nil {
		s.parse, _ = s.parsing() // a failure shows below
		s.parsing = nil
	}
	if s.parse, err = s.renewed(s.Epic); err != nil {
		return err
	}
	event.Plan, event.Broken = nil, s.broken
	known := state.Frozen() && event.Kind != roles.ApproveAct && epicstate.Digest(s.trackerSrc) == s.Record.Tracker
	if s.tracker != nil && !known {
		if err := s.tracker.Faults(); err != nil {
			s.tracker, s.broken, event.Broken = nil, err.Error(), err.Error()
		}
	}
	if s.tracker == nil || known || s.planning(event) {
		return nil
	}
	if state.Open || event.Kind == roles.Start {
		event.HighestID = state.HighestID
		if !state.Open {
			event.HighestID = max(state.HighestID, s.Epic.HighestHandoff())
		}
		if _, err := s.tracker.StampIDs(event.HighestID); err != nil {
			return err
		}
	}
	event.Plan = s.tracker.Runnable()
	return nil
}

// followUps heads the tasks that a review adds to a plan without phases.
const followUps = "Follow-Up Tasks"

// writeTracker gives the tracker the ledger's statuses.
func (a *application) writeTracker() error {
	t := a.tracker
	if t == nil || a.state.Mode == roles.PlanningMode && a.Event.Plan == nil && !a.hasEffects() {
		return nil
	}
	for _, task := range a.Added {
		if t.Plan.Task(task.ID) != nil {
			continue
		}
		if _, err := t.AddTasks(cmp.Or(task.Phase, followUps), []roles.Task{task}, a.state.HighestID); err != nil {
			return err
		}
	}
	ledger := make(map[string]*roles.Entry, len(a.state.Tasks))
	for i := range a.state.Tasks {
		ledger[a.state.Tasks[i].ID] = &a.state.Tasks[i]
	}
	inRun := a.state.Open || a.Record.State.Open
	for i := range t.Plan.Tasks {
		task := t.Plan.Tasks[i]
		e := ledger[task.ID]
		if e == nil {
			continue
		}
		var err error
		switch {
		case e.Question != "" && task.Hold == "":
			err = t.SetLabel(e.ID, "Hold", e.Question)
		case task.Hold != "" && !e.Status.Waiting() && (task.Status.Open() || task.Status.Waiting()):
			err = t.SetLabel(e.ID, "Hold", "")
		}
		heldByLabel := task.Hold != "" && task.Status.Open() && e.Status == roles.OnHold
		status := e.Status
		if status.Begun() && status != task.Status && !t.HasStatus(e.ID) {
			// A plain checklist does not gain a field for a status that will pass.
			if status = roles.Todo; task.Status.Begun() {
				status = task.Status
			}
		}
		if err == nil && !heldByLabel && (task.Status != status || inRun && task.Ticked != (status == roles.Done)) {
			err = t.SetStatus(e.ID, status)
		}
		if err != nil {
			return err
		}
	}
	if !t.Changed() {
		return nil
	}
	a.trackerSrc = t.Bytes()
	return a.Epic.Write(epicstate.TrackerFile, a.trackerSrc)
}

func (s *Step) title() string {
	if s.tracker == nil {
		return s.Epic.Slug
	}
	return cmp.Or(s.tracker.Plan.Title, s.Epic.Slug)
}

func (s *Step) phaseTitle(id string) string {
	if s.tracker == nil {
		return id
	}
	return cmp.Or(s.tracker.Plan.Phase(id).Title, id)
}
