package epicstate

import (
	"math"
	"slices"

	"epicloop/roles"
)

// These files hold what adds up over an epic's runs, so that a clone knows it too.
const (
	usedFile     = "used.json"
	WarningsFile = "reviews/warnings.json"
)

type usedTotal struct {
	Version int `json:"version"`
	roles.Usage
}

// Used returns what all the epic's runs have used: the record's total, or the
// committed one if that has come further, as in a clone.
func (e Epic) Used(record *Record) roles.Usage {
	var stored usedTotal
	if err := readJSON(e.readFile, usedFile, &stored, &stored.Version); err != nil || stored.Turns <= record.Used.Turns {
		return record.Used
	}
	return stored.Usage
}

// WriteUsed stores the total in the epic's folder, once a turn has been taken.
func (e Epic) WriteUsed(used roles.Usage) error {
	if used.Turns == 0 {
		return nil
	}
	used.Seconds, used.USD = math.Round(used.Seconds), math.Round(used.USD*1e9)/1e9
	return writePretty(e, usedFile, usedTotal{Version, used})
}

type warnings struct {
	Version  int             `json:"version"`
	Opinions []roles.Opinion `json:"opinions"`
}

// Warnings returns, by reviewer, the remarks of every round that became no task.
// Each verdict is that of the last round in which the reviewer gave one.
func (e Epic) Warnings() ([]roles.Opinion, error) {
	stored := &warnings{}
	stored, err := optional(stored, readJSON(e.readFile, WarningsFile, stored, &stored.Version))
	if stored == nil {
		return nil, err
	}
	return stored.Opinions, nil
}

// AddWarnings keeps a round's warnings, each at most once.
func (e Epic) AddWarnings(round []roles.Opinion) error {
	all, _ := e.Warnings() // a damaged list starts afresh, and each round's report still has its own
	for _, o := range round {
		i := slices.IndexFunc(all, func(old roles.Opinion) bool { return old.Reviewer == o.Reviewer })
		if i < 0 {
			i, all = len(all), append(all, roles.Opinion{Reviewer: o.Reviewer})
		}
		if o.Verdict != "" {
			all[i].Verdict = o.Verdict
		}
		for _, remark := range o.Remarks {
			if !remark.Serious() && !slices.Contains(all[i].Remarks, remark) {
				all[i].Remarks = append(all[i].Remarks, remark)
			}
		}
	}
	if all = slices.DeleteFunc(all, func(o roles.Opinion) bool { return len(o.Remarks) == 0 }); len(all) == 0 {
		return nil
	}
	return writePretty(e, WarningsFile, warnings{Version, all})
}
