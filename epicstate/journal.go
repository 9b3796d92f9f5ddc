package epicstate

import (
	"os"

	"epicloop/roles"
)

const journalName = "journal"

// A Journal is a decision whose records have yet to be written to the epic's
// folder. It is stored just before the record that the decision leads to, and
// removed once the folder is up to date. Writing the records twice doubles nothing.
type Journal struct {
	Version  int            `json:"version"`
	Seq      int            `json:"seq"` // of that record
	Event    roles.Event    `json:"event"`
	Decision roles.Decision `json:"decision"`
}

// SaveJournal stores the journal.
func (e Epic) SaveJournal(j *Journal) error {
	j.Version = StateVersion
	_, err := saveTwice(e, journalName, j)
	return err
}

// Unfinished is LoadJournal for those who only look: one that cannot be read is nil.
func (e Epic) Unfinished(record *Record) *Journal {
	j, _ := e.LoadJournal(record)
	return j
}

// LoadJournal returns the journal that a crash left for this record, or nil. One
// whose record was never saved is of a decision that did not happen.
func (e Epic) LoadJournal(record *Record) (*Journal, error) {
	if e.Common == "" {
		return nil, nil
	}
	j, err := loadEither(e, journalName, func(content []byte) (*Journal, error) {
		j := &Journal{}
		return j, decode(content, j, &j.Version)
	})
	if j != nil && (j.Seq != record.Seq || j.Version != StateVersion) {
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
