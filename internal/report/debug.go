package report

import (
	"time"

	"epicloop/epicstate"
)

// Debug is an epic's machinery as it is stored.
type Debug struct {
	Folder string `json:"folder"`
	// Locks are those that some process holds.
	Locks []epicstate.Lock `json:"locks"`
	Inbox []string         `json:"inbox"`
	// Unfinished is the event whose records are being written, or were cut off.
	Unfinished string            `json:"unfinished"`
	Bound      bool              `json:"bound"` // the driving session's binding leads here
	Problems   []string          `json:"problems"`
	Record     *epicstate.Record `json:"record"`
}

// Inspect returns what can be read of an epic, however broken it is.
func Inspect(epic epicstate.Epic, now time.Time) *Debug {
	d := &Debug{Folder: epic.Path(), Locks: []epicstate.Lock{}, Inbox: []string{}, Problems: []string{}}
	var err error
	if d.Record, err = epic.Load(); err != nil {
		d.Record, d.Problems = &epicstate.Record{}, append(d.Problems, err.Error())
	}
	if v, err := Load(epic, d.Record, now); err != nil {
		d.Problems = append(d.Problems, err.Error())
	} else {
		d.Problems = append(d.Problems, v.Problems...)
	}
	for _, lock := range []epicstate.Lock{epicstate.StepLock, epicstate.StopLock(d.Record.Driver.ID), epicstate.RunnerLock, epicstate.JobsLock} {
		if epic.Held(lock) {
			d.Locks = append(d.Locks, lock)
		}
	}
	for _, letter := range epic.Inbox() {
		d.Inbox = append(d.Inbox, letter.Event.Name())
	}
	if epic.Common != "" {
		if journal := epic.Unfinished(d.Record); journal != nil {
			d.Unfinished = journal.Event.Name()
		}
	}
	binding, found := epicstate.FindBinding(d.Record.Driver.ID, epic.Root)
	d.Bound = found && binding.Slug == epic.Slug && binding.Repo.Common == epic.Common
	return d
}
