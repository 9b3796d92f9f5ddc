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
	broken     string           // why not
	trackerSrc []byte
	digest     string // of trackerSrc
	standIn    []byte // in a preview, what to read in place of the file
}

// renewed reads the tracker, and parses it unless it is as it was.
func (p parse) renewed(epic epicstate.Epic) (parse, error) {
	src, err := p.standIn, error(nil)
	if src == nil {
		src, err = epic.ReadTracker()
	}
	switch name := epic.Rel(epicstate.TrackerFile); {
	case errors.Is(err, fs.ErrNotExist):
		return parse{broken: name + " is missing"}, nil
	case err != nil:
		return p, err
	case p.tracker == nil || !bytes.Equal(src, p.trackerSrc):
		p = parse{trackerSrc: src, digest: epicstate.Digest(src), standIn: p.standIn}
		if p.tracker, err = tracker.Parse(name, src); err != nil {
			p.broken = err.Error()
		}
	}
	return p, nil
}

// readTracker gives an event the tracker, which it first puts back if it is gone.
func (s *Step) readTracker(event *roles.Event) error {
	if event.Typed != nil || event.Act != nil && event.Act.Kind == roles.NoteAct {
		s.tracker = nil // text that is only passed on needs no tracker
		return nil
	}
	if !s.Epic.Exists() {
		if err := s.rescueRecords(false); err != nil {
			return err
		}
	}
	return s.parseTracker(event)
}

// parseTracker gives an event the plan, unless the ledger has it already.
func (s *Step) parseTracker(event *roles.Event) (err error) {
	state := &s.Record.State
	if s.parse, err = s.renewed(s.Epic); err != nil {
		return err
	}
	approves := event.Act != nil && event.Act.Kind == roles.ApproveAct
	known := state.Frozen() && !approves && s.digest == s.Record.Tracker
	if s.tracker != nil && !known {
		if err := s.tracker.Faults(); err != nil {
			s.tracker, s.broken = nil, err.Error()
		}
	}
	// The planning conversation changes no ledger, and has no id written for it.
	planning := event.Start != nil && event.Start.Options.Mode == roles.PlanningMode || event.Reply != nil && state.Mode == roles.PlanningMode
	if event.Tracker = (roles.Tracker{Broken: s.broken}); s.tracker == nil || known || planning {
		return nil
	}
	if state.Open || event.Start != nil {
		if event.Tracker.HighestID = state.HighestID; !state.Open {
			event.Tracker.HighestID = max(state.HighestID, s.Epic.HighestHandoff())
		}
		if _, err := s.tracker.StampIDs(event.Tracker.HighestID); err != nil {
			return err
		}
	}
	if event.Tracker.Plan = s.tracker.Runnable(); !state.Open {
		event.Tracker.Lost = s.lostRun()
	}
	return nil
}

// followUps heads the tasks that a review adds to a plan without phases.
const followUps = "Follow-Up Tasks"

// writeTracker gives the tracker the ledger's statuses, and the record its digest.
func (d *decided) writeTracker() error {
	t, state := d.tracker, &d.Record.State
	if t == nil || state.Mode == roles.PlanningMode && d.Event.Tracker.Plan == nil && !d.hasRecords() {
		return nil
	}
	for _, task := range d.Decision.Added {
		if t.Plan.Task(task.ID) != nil {
			continue
		}
		if _, err := t.AddTasks(cmp.Or(task.Phase, followUps), []roles.Task{task}, state.HighestID); err != nil {
			return err
		}
	}
	ledger := make(map[string]*roles.Entry, len(state.Tasks))
	for i := range state.Tasks {
		ledger[state.Tasks[i].ID] = &state.Tasks[i]
	}
	inRun := state.Open || d.Decision.Ended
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
	var err error
	if src := t.Bytes(); !bytes.Equal(src, d.trackerSrc) {
		d.trackerSrc, d.digest, err = src, epicstate.Digest(src), d.Epic.Write(epicstate.TrackerFile, src)
	}
	d.Record.Tracker = d.digest
	return err
}

func (f facts) title() string {
	if f.tracker == nil {
		return f.Epic.Slug
	}
	return cmp.Or(f.tracker.Plan.Title, f.Epic.Slug)
}

func (f facts) phaseTitle(id string) string {
	if f.tracker == nil {
		return id
	}
	return cmp.Or(f.tracker.Plan.Phase(id).Title, id)
}
