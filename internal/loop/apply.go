package loop

import (
	"bytes"
	"errors"
	"os"
	"slices"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// An application is one decision on its way to the disk.
type application struct {
	*Step
	*epicstate.Journal
	roles.Decision
	state roles.State // after the decision; Record.State is the one before
	again bool        // a crash cut the first try short

	work    []git.Change // of the task that closed
	reverts []git.Change // commits of the engineer's to take back
	commit  string       // the accepted task's
	summary *phaseSummary
	owed    roles.Kind
	notices []string
}

// apply carries a decision out and saves the record. It returns the event that
// must follow, if any.
//
// The journal is stored before the first effect and the record after the last.
// An error in between leaves the journal, and the next step completes it. The
// exception is a task's commit that did not happen: then all is undone.
func (s *Step) apply(journal *epicstate.Journal, state roles.State, decision roles.Decision, again bool) (roles.Event, error) {
	a := &application{Step: s, Journal: journal, Decision: decision, state: state, again: again}
	if a.accepted() && s.index != nil {
		s.index.Prepare(s.Record.Checkout.Head.Commit)
	}
	if err := s.Epic.DropUnsaved(s.Record); err != nil {
		return roles.Event{}, err
	}
	if !again && a.hasEffects() {
		if err := a.writeJournal(); err != nil {
			return roles.Event{}, err
		}
	}
	next := roles.Event{Kind: decision.Then, Ending: journal.Event.Ending}
	moved, err := a.effects()
	var undone *undoneError
	var refused *git.HookError
	switch {
	case errors.As(err, &undone) && errors.As(err, &refused):
		next = journal.Event
		next.Kind, next.Facts, next.Output = roles.Refused, roles.Facts{}, prose.ClipMiddle(secret.Redact(refused.Words), 3000)
		return next, nil
	case err != nil:
		return next, err
	case moved:
		next.Kind, a.owed = roles.Moved, roles.Moved
	}
	return next, a.save(decision)
}

func (a *application) accepted() bool { return a.Closed != nil && a.Closed.Status == roles.Done }

func (a *application) parks() bool {
	return !a.offTree && (a.TakeBack || a.Closed != nil && !a.accepted())
}

// hasEffects reports whether the decision does anything that a repeat of the
// event could not simply do again.
func (a *application) hasEffects() bool {
	return a.Closed != nil || a.TakeBack || a.Ended || a.Opened ||
		len(a.Logged)+len(a.Added)+len(a.Filed.Decisions)+len(a.Filed.Risks) > 0
}

func (a *application) writeJournal() error {
	if a.parks() {
		// A task that is held before it starts must keep the work that its latest ref holds.
		name := a.Record.State.Speaker()
		if a.Closed != nil && (a.Record.State.Work != nil || a.state.Entry(a.Closed.Work.Task).Draft == nil) {
			name = a.Closed.Work.Task
		}
		ref, err := NextRef(a.Epic, name)
		if err != nil {
			return err
		}
		a.Ref = ref
	}
	if !a.offTree {
		if err := a.Epic.LayerLog(); err != nil {
			return err
		}
	}
	if a.accepted() {
		a.Books = map[string][]byte{}
		names := []string{epicstate.LogFile, epicstate.DecisionsFile, epicstate.RisksFile, epicstate.StandingFile, epicstate.HandoffFile(a.Closed.Work.Task)}
		if a.Ended {
			names = append(names, epicstate.FeatureFile, epicstate.ValidationFile(epicstate.WholeEpic))
		}
		if a.PhaseEnded != "" {
			names = append(names, epicstate.ValidationFile(a.PhaseEnded))
		}
		for _, name := range names {
			content, err := a.Epic.Read(name)
			if err != nil {
				return err
			}
			a.Books[name] = content
		}
	}
	return a.Epic.SaveJournal(a.Journal)
}

// effects changes the work tree, the books and the history. It reports whether
// a commit hook changed the work.
func (a *application) effects() (moved bool, err error) {
	if a.offTree {
		return false, a.writeStandingOffTree()
	}
	c := &a.Record.Checkout
	if a.Closed != nil || a.TakeBack {
		if a.work, err = a.changesBetween(c.Base, c.Seen); err != nil {
			return false, err
		}
	}
	if a.Ref != "" {
		if err := a.park(); err != nil {
			return false, err
		}
	}
	trackerSrc, validating := a.trackerSrc, a.Record.Validating
	if err := a.writeBooks(); err != nil {
		return false, err
	}
	committed := false
	switch {
	case a.accepted():
		moved, err = a.commitTask()
		if errors.As(err, new(*undoneError)) {
			a.Record.Checkout, a.Record.Validating = a.Checkout, validating
			if undoErr := a.undo(trackerSrc); undoErr != nil {
				return false, undoErr // the journal stays, and the commit is tried again
			}
		}
		committed = true
	case a.Closed != nil || a.Ended || len(a.reverts) > 0:
		committed, err = a.commitBooks()
	case a.TakeBack:
		err = a.Epic.SyncIndex(a.takenBack())
	}
	if err == nil && a.state.Open && (a.hasEffects() || a.Event.Plan != nil) {
		a.keepBooks(committed)
	}
	return moved, err
}

// undo puts the books back as they were before a commit that did not happen.
func (a *application) undo(trackerSrc []byte) error {
	var errs []error
	if a.again {
		// The tracker may have been edited since, so only its statuses go back.
		before := &application{Step: a.Step, Journal: a.Journal, state: a.Record.State}
		errs = append(errs, before.writeTracker())
	} else {
		a.Books[epicstate.TrackerFile] = trackerSrc
	}
	for name, content := range a.Books {
		if a.again && a.editedSince(name, content) {
			a.notice("%s was edited after the crash, so it keeps what the refused step added to it.", a.Epic.Rel(name))
		} else if content != nil {
			errs = append(errs, a.Epic.Edit(name, func([]byte) []byte { return content }))
		} else if err := os.Remove(a.Epic.Path(name)); !os.IsNotExist(err) {
			errs = append(errs, err)
		}
	}
	a.dropIndex()
	a.tracker = nil
	if err := errors.Join(errs...); err != nil {
		return err
	}
	a.Epic.ClearJournal()
	return nil
}

// editedSince reports whether a book that people write in is neither as it was
// before the decision nor as the decision leaves it.
func (a *application) editedSince(name string, before []byte) bool {
	own := before
	switch f := a.Filed; {
	case name == epicstate.DecisionsFile && len(f.Decisions) > 0:
		own = books.AddDecisions(before, f.Task, a.At, f.Decisions)
	case name == epicstate.RisksFile && len(f.Risks) > 0:
		own = books.AddRisks(before, f.Task, f.Risks)
	case name != epicstate.DecisionsFile && name != epicstate.RisksFile:
		return false
	}
	now, err := a.Epic.Read(name)
	return err == nil && !bytes.Equal(now, own) && !bytes.Equal(now, before)
}

// save makes the decision final. It is recorded as the machine made it, without
// what its effects have added.
func (a *application) save(decided roles.Decision) error {
	events := a.telemetry()
	if err := a.Epic.AppendTelemetry(events); err != nil {
		return err
	}
	recorded, err := a.Epic.RecordDecision(a.Record, a.Event, a.state, decided)
	if err != nil {
		return err
	}
	record := a.nextRecord()
	record.Recorded = recorded
	if err := a.Epic.Save(record); err != nil {
		return err
	}
	*a.Record = *record
	if a.hasEffects() {
		a.Epic.ClearJournal()
	}
	if a.Ended && a.owed == "" {
		a.pin(a.state.Open)
	}
	if a.PhaseEnded != "" && slices.Contains(record.Validating, a.PhaseEnded) {
		a.validateInBackground(a.PhaseEnded)
	}

	out := &a.out
	out.Notices = slices.Concat(out.Notices, a.notices, a.Notices)
	if a.Opened {
		out.Notices = append(out.Notices, a.state.Terms.Describe()...)
	}
	out.Events, out.Ended = append(out.Events, events...), out.Ended || a.Ended
	out.Again, a.send = out.Again || a.Again, a.send || a.Send
	return nil
}

// nextRecord returns the record as it is after the decision.
func (a *application) nextRecord() *epicstate.Record {
	record := *a.Record
	record.Seq, record.At, record.State, record.Owed = a.Seq+1, a.At, a.state, a.owed
	if a.Send {
		record.SentAt = a.At
	}
	if a.Event.Kind == roles.Start && !a.Record.State.Open {
		record.Started = a.At
	}
	switch {
	case a.again:
		record.Tracker = "" // it may have been edited since the crash
	case a.tracker != nil && (a.Event.Plan != nil || a.state.Mode != roles.PlanningMode):
		record.Tracker = epicstate.Digest(a.trackerSrc)
	}
	// A driver that has not heard of the success yet stays until Finish tells it.
	stays := a.state.Standing == roles.Success && a.Ended && (a.owed != "" || a.recovered)
	if !a.state.Open && (a.Ended || a.Event.Kind == roles.UnbindAct) && !stays {
		record.Driver.ID = ""
	}
	if !a.state.Live() {
		record.Driver.Wait = epicstate.Wait{}
	}
	if !a.state.Live() || a.Event.Kind == roles.Stop {
		record.Driver.Told = false
	}
	return &record
}
