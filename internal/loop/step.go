package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// A Step is an epic held under its lock. A driver may change Record.Driver, and
// then Feed an event or Save.
type Step struct {
	facts
	loop *Loop
	// spend is the agent's side of the turn whose end is being fed.
	spend epicstate.Spend
	// stuck is why the records of an earlier decision cannot be written. Until they
	// are, no event but a person's unbind is taken.
	stuck error
}

// Step locks the epic, loads its record, finishes what a crash left unfinished,
// reads the inbox, and calls do.
func (l *Loop) Step(ctx context.Context, do func(*Step) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := &Step{facts: l.latest, loop: l}
	if err := s.Epic.RequireGit(); err != nil {
		return err
	}
	unlock, err := s.Epic.Lock(ctx, epicstate.StepLock)
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.load(); err != nil {
		return err
	}
	defer func() { l.latest = s.facts }()
	defer s.pinTrees(neededTrees(s.Record))
	s.Epic.Sweep()
	if s.stuck = s.recover(); s.stuck != nil && !errors.Is(s.stuck, epicstate.ErrDamaged) {
		s.stuck = fmt.Errorf("the epic's records could not be brought up to date: %w\nhint: if that cannot be put right, %s", s.stuck, s.Epic.StartOver())
	}
	if l.Driver != nil {
		if err := l.Driver(s.Record); err != nil {
			return err
		}
	}
	if s.stuck == nil {
		if err := s.readInbox(); err != nil {
			return err
		}
	}
	return do(s)
}

// Save stores the record after a change that concerns only the driver.
func (s *Step) Save() error { return s.Epic.Save(s.Record) }

// readInbox feeds the events that others have left.
func (s *Step) readInbox() error {
	for _, letter := range s.Epic.Inbox() {
		if last := s.Record.Letter; last != letter.Name() { // a crash may have come between a decision and its Discard
			s.Record.Letter = letter.Name()
			if act := letter.Event.Act; act != nil {
				act.JobsIdle = s.jobsIdle()
			}
			if err := s.Feed(letter.Event); IsRefusal(err) {
				s.notice("%v", err)
			} else if err != nil {
				s.Record.Letter = last
				return err
			}
		}
		if err := letter.Discard(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Step) jobsIdle() bool { return !s.Epic.Held(epicstate.JobsLock) }

// Feed gives the machine an event, and stores what it decides.
func (s *Step) Feed(event roles.Event) error {
	if act := event.Act; s.stuck != nil && act != nil && act.Kind == roles.UnbindAct && !act.Agent {
		s.Epic.ClearJournal()
		s.stuck = nil
	}
	d, err := s.decide(event)
	if err != nil {
		return err
	}
	return s.store(d)
}

// decide completes an event, asks the machine, and drafts the records that follow.
// It changes nothing on disk.
func (s *Step) decide(event roles.Event) (*decided, error) {
	if s.stuck != nil {
		return nil, s.stuck
	}
	event.At, event.Unasked, event.Head, event.NoPrompt = time.Now().UTC(), unasked(s.Record), s.Record.Checkout.Head.Commit, s.loop.NoPrompt
	event.Confined, event.NoSandbox = s.Record.Driver.Confined, s.Record.Driver.Sandboxed && s.Record.Driver.Sandbox == ""
	// On another branch the epic's folder is not the run's, to read or to write.
	away := s.checkBranch()
	switch {
	case away == nil:
		if err := s.readTracker(&event); err != nil {
			return nil, err
		}
	case !worksAnywhere(event):
		return nil, away
	default:
		s.tracker, event.Driven = nil, false
	}
	state, decision := roles.Next(s.Record.State, event)
	if decision.Refusal != "" {
		return nil, Refusal(s.complete(decision.Refusal))
	}
	if err := s.refuseSecondRun(event, &state); err != nil {
		return nil, err
	}
	after := *s.Record
	after.Seq, after.At, after.State = after.Seq+1, event.At, state
	after.Used = s.usedAfter(event, &state, decision)
	if event.Reply != nil && !after.Driver.Headless {
		after.Driver.Told = withTold(after.Driver.Told, ownWords(&state, decision))
	}
	if !s.Record.State.Open && state.Open {
		after.Started = event.At
	}
	d := &decided{facts: s.facts, Journal: epicstate.Journal{Seq: after.Seq, Event: event, Decision: decision}, away: away != nil}
	d.Record = &after
	s.tracker = nil // drafting edits it, so it serves again only once the decision is stored
	return d, d.draft()
}

// worksAnywhere reports whether an event can be taken while another branch is
// checked out: it only stops the run, or notes something.
func worksAnywhere(e roles.Event) bool {
	if act := e.Act; act != nil {
		return act.Kind == roles.PauseAct || act.Kind == roles.NoteAct || act.Kind == roles.UnbindAct
	}
	return e.Halt != nil || e.Lost != nil || e.Typed != nil || e.APIError != nil || e.Result != nil && e.Result.Error != ""
}

// checkBranch fails unless the branch of an open run is checked out.
func (f facts) checkBranch() error {
	if !f.Record.State.Open || f.Record.State.Mode == roles.PlanningMode && f.Record.Checkout.Head == (git.Head{}) {
		return nil
	}
	branch, err := f.Epic.Branch()
	if was := f.Record.Checkout.Head; err == nil && branch != was.Branch {
		return &git.Error{Command: "status", Words: fmt.Sprintf("on %s, but this run is on %s; go back with: git checkout %[2]s",
			cmp.Or(branch, "a detached HEAD"), cmp.Or(was.Branch, was.Commit))}
	}
	return err
}

// store makes a decision final, by saving its record, and then writes the epic's
// folder. The journal that is saved first lets the next step do that after a crash.
func (s *Step) store(d *decided) (err error) {
	if err := s.Epic.DropUnsaved(s.Record); err != nil {
		return err
	}
	events := d.telemetry(s.Record, s.spend)
	if err := s.Epic.AppendTelemetry(events); err != nil {
		return err
	}
	if d.Record.Recorded, err = s.Epic.RecordDecision(s.Record, d.Event, d.Record.State, d.Decision); err != nil {
		return err
	}
	if d.hasRecords() {
		journal := d.Journal
		journal.Event.Tracker.Plan = nil
		if err := s.Epic.SaveJournal(&journal); err != nil {
			return err
		}
	}
	s.pinSettled(d)
	if err := s.Epic.Save(d.Record); err != nil {
		return err
	}
	s.Record, s.parse, s.spend = d.Record, d.parse, epicstate.Spend{}
	out := &s.loop.out
	out.Events, out.Unmet = append(out.Events, events...), cmp.Or(s.complete(d.Decision.Unmet), out.Unmet)
	out.Again, out.send = out.Again || d.Decision.Again, out.send || d.Decision.Send
	return s.writeRecords(d)
}

// recover writes the records of the last decision, if a crash kept it from that.
func (s *Step) recover() error {
	journal, err := s.Epic.LoadJournal(s.Record)
	if journal == nil {
		return err
	}
	if err := s.checkBranch(); err != nil {
		return err
	}
	d, err := s.redraft(*journal)
	if err != nil {
		return err
	}
	return s.writeRecords(d)
}

// redraft drafts the records of the last decision again, from the files as they are now.
func (s *Step) redraft(journal epicstate.Journal) (*decided, error) {
	var err error
	if s.parse, err = s.renewed(s.Epic); err != nil {
		return nil, err
	}
	if s.tracker != nil && journal.Event.Tracker.HighestID > 0 || s.tracker != nil && journal.Decision.Opened {
		if _, err := s.tracker.StampIDs(journal.Event.Tracker.HighestID); err != nil {
			return nil, err
		}
	}
	d := &decided{facts: s.facts, Journal: journal}
	err = d.draft()
	s.parse, s.Record.Tracker = d.parse, "" // someone may have edited it, so the next event reads it afresh
	return d, err
}

// remember copies into the record what a look at the person's tree has found, and
// passes on what any workspace has to tell.
func (s *Step) remember(w *workspace.Workspace) {
	if w == nil {
		return
	}
	s.loop.out.Notices, w.Notices = append(s.loop.out.Notices, w.Notices...), nil
	if c := &s.Record.Checkout; w.Root == s.Epic.Root && w.Known() {
		c.Head.Commit, c.Seen, c.SeenAt, c.Base = w.Commit, w.Tree, w.At, w.Base
		c.Uncommitted, c.Touched, c.TurnOf = !w.Clean(), nil, ""
		c.Earlier, _ = w.Earlier() // it is only pinned
	}
}

// complete makes the commands in the program's own words work as they are printed.
func (f facts) complete(text string) string { return f.Epic.Completer(f.Record)(text) }

func (s *Step) notice(format string, args ...any) {
	s.loop.out.Notices = append(s.loop.out.Notices, fmt.Sprintf(format, args...))
}
