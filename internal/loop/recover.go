package loop

import (
	"cmp"
	"errors"
	"fmt"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// recover completes the decision in the journal. Its prompt never left, so the
// next Stop finds the same turn pending and sends it.
func (s *Step) recover() error {
	journal, err := s.Epic.LoadJournal(s.Record)
	if err != nil || journal == nil && s.Record.Owed == "" {
		return err
	}
	s.recovered = true
	next, spend := roles.Event{Kind: s.Record.Owed}, epicstate.Spend{}
	if journal != nil {
		if next, err = s.replay(journal); next.Kind == roles.Refused {
			spend = journal.Spend
		}
	}
	if err == nil && next.Kind != "" {
		err = s.feed(next, spend)
	}
	s.send = false
	if errors.As(err, new(*git.Error)) && !s.midStep() && s.Record.Owed == "" {
		return nil // nothing is half done, and the event at hand meets the same trouble
	}
	return err
}

// replay applies the journal's decision again, and returns the event that follows.
func (s *Step) replay(journal *epicstate.Journal) (next roles.Event, err error) {
	letter := s.Record.Letter
	s.Record.Driver, s.Record.Checkout = journal.Driver, journal.Checkout
	if journal.Checkout.Repo.Common == s.Epic.Common {
		s.Epic = s.Epic.Follow(s.Record)
	}
	state, decision := roles.Next(s.Record.State, journal.Event)
	if decision.Need != nil || decision.Refusal != "" {
		s.Epic.ClearJournal() // another version of the machine wrote it
		return next, nil
	}
	if s.offTree = journal.OffTree; !s.offTree {
		head, err := s.Epic.Head()
		if err != nil {
			return next, err
		}
		if was := journal.Checkout.Head; s.Record.State.Open && journal.Checkout.Seen != "" && head.Branch != was.Branch {
			return next, fmt.Errorf("it began on %s\nhint: go back with: git checkout %[1]s", cmp.Or(was.Branch, was.Commit))
		}
		if err := s.readTracker(&roles.Event{Kind: journal.Event.Kind, Options: journal.Event.Options}); err != nil {
			return next, err
		}
	}
	s.Record.Letter = journal.Letter
	if next, err = s.apply(journal, state, decision, true); err != nil {
		s.Record.Letter = letter
	}
	return next, err
}

// midStep reports whether a decision is partly applied.
func (s *Step) midStep() bool {
	journal, err := s.Epic.LoadJournal(s.Record)
	return journal != nil || err != nil
}

// abandon closes a run whose last step cannot be completed. It touches neither
// the work tree nor the history, so that nothing can stand in its way.
func (s *Step) abandon() error {
	if err := s.Epic.SetAsideDamaged(); err != nil {
		return err
	}
	*s.Record, s.stuck, s.out = epicstate.Record{Version: epicstate.Version}, nil, Outcome{}
	s.notice("The unfinished step and the run's state were set aside. Look at git status and the tracker: the next start reads both afresh.")
	return nil
}
