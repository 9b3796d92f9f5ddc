package epicstate

import (
	"encoding/json"
	"os"

	"epicloop/roles"
)

const decisionsFile = "decisions.jsonl"

// A Decided is one call of the machine, kept so that it can be made again.
type Decided struct {
	Version int `json:"version"`
	Seq     int `json:"seq"`
	// State is given only where the line before does not lead to it.
	State *roles.State `json:"state,omitempty"`
	Event roles.Event  `json:"event"`
	// Outcome is a digest of the State and the Decision that came out.
	Outcome string `json:"outcome"`
}

// OutcomeDigest stands for what the machine returned. It leaves out the titles
// and terms in the ledger, which are only ever copied and are most of its size.
func OutcomeDigest(state roles.State, decision roles.Decision) string {
	statuses := make([]byte, 0, 16*len(state.Tasks))
	for _, e := range state.Tasks {
		statuses = append(append(statuses, e.ID...), e.Status...)
	}
	state.Tasks, state.Terms.Approved = nil, nil
	content, _ := json.Marshal(struct {
		State    roles.State
		Decision roles.Decision
	}{state, decision})
	return Digest(append(content, statuses...))
}

// RecordDecision appends the decision that leads on from record, and returns
// the next value of Record.Recorded.
func (e Epic) RecordDecision(record *Record, event roles.Event, state roles.State, decision roles.Decision) (int64, error) {
	line := Decided{Version: StateVersion, Seq: record.Seq + 1, Event: event, Outcome: OutcomeDigest(state, decision)}
	if info, err := os.Stat(e.Path(".runtime", decisionsFile)); err != nil || record.Recorded == 0 || info.Size() != record.Recorded {
		line.State = &record.State
	}
	return appendLines(e, decisionsFile, []Decided{line})
}

// ReadDecisions calls visit with each recorded decision, oldest first. Those of an
// earlier format were made by another machine, and are passed over.
func (e Epic) ReadDecisions(visit func(Decided)) error {
	return readLines(e, decisionsFile, func(d Decided) {
		if d.Version == StateVersion {
			visit(d)
		}
	})
}
