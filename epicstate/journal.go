package epicstate

import (
	"encoding/json"
	"os"
	"time"

	"epicloop/roles"
)

const journalFile = "journal.json"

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
	Ref      string      `json:"ref,omitempty"` // where work that is taken back is saved
	// Books holds files of the epic's folder as they were, nil for one that was
	// absent, to put back if the task's commit is refused.
	Books map[string][]byte `json:"books,omitempty"`
}

// SaveJournal stores the journal.
func (e Epic) SaveJournal(j *Journal) error {
	j.Version = Version
	content, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return WriteFile(e.private(journalFile), content)
}

// Unfinished returns the journal that a crash left for this record, or nil.
func (e Epic) Unfinished(record *Record) *Journal {
	j := &Journal{}
	if err := readJSON(e.private(journalFile), j, &j.Version); err != nil || j.Seq != record.Seq || j.Version == 0 {
		return nil
	}
	return j
}

// ClearJournal forgets the journal.
func (e Epic) ClearJournal() { _ = os.Remove(e.private(journalFile)) }
