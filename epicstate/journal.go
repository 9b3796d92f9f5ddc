package epicstate

import (
	"os"
	"time"

	"epicloop/roles"
)

const journalName = "journal"

// A Journal is a decision that is being applied. It is stored before the first
// effect. The machine is pure, so after a crash the same event on the same state
// gives the same effects, and each of those can be repeated without doubling.
type Journal struct {
	Version  int         `json:"version"`
	Seq      int         `json:"seq"` // of the record that the event was fed to
	At       time.Time   `json:"at"`
	Event    roles.Event `json:"event"`
	Spend    Spend       `json:"spend,omitzero"`
	Driver   Driver      `json:"driver,omitzero"`
	Checkout Checkout    `json:"checkout,omitzero"`
	OffTree  bool        `json:"offTree,omitempty"` // the work tree was not the run's to change
	Letter   string      `json:"letter,omitempty"`  // the event's name in the inbox
	Ref      string      `json:"ref,omitempty"`     // where work that is taken back is saved
	// Books holds files of the epic's folder as they were, nil for one that was
	// absent, to put back if the task's commit is refused.
	Books map[string][]byte `json:"books,omitempty"`
}

// SaveJournal stores the journal.
func (e Epic) SaveJournal(j *Journal) error {
	j.Version = Version
	err := saveTwice(e, journalName, j)
	if err != nil {
		e.ClearJournal() // no effect has begun, so the copy must not stand
	}
	return err
}

// Unfinished is LoadJournal for those who only look: one that cannot be read is nil.
func (e Epic) Unfinished(record *Record) *Journal {
	j, _ := e.LoadJournal(record)
	return j
}

// LoadJournal returns the journal that a crash left for this record, or nil.
func (e Epic) LoadJournal(record *Record) (*Journal, error) {
	j, err := loadEither(e, journalName, func(j *Journal) *int { return &j.Version })
	if j != nil && j.Seq != record.Seq {
		return nil, nil
	}
	return j, err
}

// ClearJournal forgets the journal.
func (e Epic) ClearJournal() {
	for _, path := range e.bothCopies(journalName) {
		_ = os.Remove(path)
	}
}
