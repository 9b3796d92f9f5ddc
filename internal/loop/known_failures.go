package loop

import (
	"encoding/json"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/gate/results"
	"epicloop/roles"
)

// knownFailuresFile, in the epic's folder, names by command the tests that still
// failed at its success, with a person's leave. A clone needs it to verify the epic.
const knownFailuresFile = "known-failures.json"

// failuresOf returns the old failures in some receipts of the work tree at root.
func failuresOf(root string, receipts []roles.Receipt) map[string][]results.Test {
	failures := map[string][]results.Test{}
	for _, r := range only(receipts, func(r roles.Receipt) bool { return r.OldFailures }) {
		seen, _ := gate.Observed(root, r) // if they are gone, none is excused
		for _, test := range seen.Run.Failures() {
			test.Message = ""
			failures[r.Command] = append(failures[r.Command], test)
		}
	}
	return failures
}

func (d *decided) writeKnownFailures() error {
	state := &d.Record.State
	if !d.Decision.Ended || state.Status != roles.Success {
		return nil
	}
	failures := failuresOf(d.Epic.Root, state.Gate.Whole.Checks)
	if old, _ := d.Epic.Read(knownFailuresFile); old == nil && len(failures) == 0 {
		return nil
	}
	content, err := json.Marshal(failures)
	if err != nil {
		return err
	}
	return d.Epic.Write(knownFailuresFile, append(content, '\n'))
}

// KnownFailures returns the past that excuses an epic's old failures: those of its
// open run, or else those that were accepted at its success.
func KnownFailures(epic epicstate.Epic, state *roles.State) gate.Past {
	failures := failuresOf(epic.Root, state.Gate.GoodChecks)
	if content, _ := epic.Read(knownFailuresFile); !state.Open {
		clear(failures)
		_ = json.Unmarshal(content, &failures) // a damaged list excuses nothing
	}
	return gate.Past{Accepted: true, Before: func(command string) results.Run {
		return results.Run{Reports: []results.Report{{Ended: true, Tests: failures[command]}}}
	}}
}
