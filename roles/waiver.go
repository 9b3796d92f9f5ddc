package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Waiver lets work be accepted despite a blocking finding. Nobody waives their
// own work, so one that a live session wrote counts only once someone else backs it.
type Waiver struct {
	ID      string  `json:"id"`
	Reason  string  `json:"reason"`
	Backing Backing `json:"backing,omitempty"` // empty until a second opinion has been sought
}

// Backing says who stands behind a waiver, apart from whoever did the work.
type Backing string

// The backings.
const (
	ByTechlead      Backing = "techlead" // a headless one, which is a fresh agent
	BySecondOpinion Backing = "second-opinion"
	ByPerson        Backing = "person"
	// ByNobody is a waiver on which no second opinion was had. The work lands, and
	// the run cannot succeed until a person approves.
	ByNobody Backing = "nobody"
	// Refused is one that the second opinion disagreed with, for the reason given.
	Refused Backing = "refused"
)

// A SecondOpinion is the result of the job of that name.
type SecondOpinion struct {
	Played
	Asked bool `json:"asked,omitempty"` // a request was paid for
	// Problem is why no opinion could be had.
	Problem string `json:"problem,omitempty"`
	// Refused lists the findings whose waivers it disagrees with, and Reason says why.
	Refused []string `json:"refused,omitempty"`
	Reason  string   `json:"reason,omitempty"`
}

// waive adds waivers, and marks the findings that any waiver so far names. Once a
// second opinion has been sought on one, saying it again changes nothing: only a
// person can overrule that.
func (e *Evidence) waive(more ...Waiver) {
	e.Waivers, e.Findings = slices.Clone(e.Waivers), slices.Clone(e.Findings)
	index := func(id string) int {
		return slices.IndexFunc(e.Waivers, func(w Waiver) bool { return strings.EqualFold(w.ID, id) })
	}
	for _, waiver := range more {
		if i := index(waiver.ID); i < 0 {
			e.Waivers = append(e.Waivers, waiver)
		} else if e.Waivers[i].Backing == "" || waiver.Backing == ByPerson {
			e.Waivers[i] = waiver
		}
	}
	for n := range e.Findings {
		f := &e.Findings[n]
		f.Waived, f.Backing, f.Refusal = "", "", ""
		if i := index(f.ID); i >= 0 && e.Waivers[i].Backing == Refused {
			f.Refusal = e.Waivers[i].Reason
		} else if i >= 0 {
			f.Waived, f.Backing = e.Waivers[i].Reason, e.Waivers[i].Backing
		}
	}
}

// takeWaivers applies a techlead's waivers. One for a finding that it has not been
// shown is dropped.
func (m *machine) takeWaivers(e *Evidence, waivers []Waiver) {
	for _, waiver := range waivers {
		if m.Driver.Headless {
			waiver.Backing = ByTechlead
		}
		if slices.ContainsFunc(e.Findings, func(f Finding) bool { return strings.EqualFold(f.ID, waiver.ID) }) {
			e.waive(waiver)
		}
	}
}

// WaivedBy lists the blocking findings whose waivers have this backing.
func (e *Evidence) WaivedBy(backing Backing) []Finding {
	return except(e.Findings, func(f Finding) bool { return !f.Blocking || f.Waived == "" || f.Backing != backing })
}

// EvidenceOn returns the evidence of an attempt, or for nil that of the whole epic.
func (s *State) EvidenceOn(a *Attempt) *Evidence {
	if a == nil {
		return &s.Gate.Whole
	}
	return &a.Evidence
}

// seekBacking reports whether a second opinion has been sought on each waiver of an
// attempt, or of the whole epic if a is nil. If not, it sees to that.
func (m *machine) seekBacking(a *Attempt) bool {
	job := Job{Kind: SecondOpinionJob, Workspace: Main, USD: m.shareOfBudget(a)}
	if a != nil {
		job.Task = a.Task
	}
	switch held := m.holdsBack(a); {
	case len(m.EvidenceOn(a).WaivedBy("")) == 0:
		return true
	case m.Terms.Settings.SecondOpinion == OpinionOfPerson:
		m.secondOpinion(job.Task, &SecondOpinion{Problem: "second-opinion is person"})
		return true
	case held != nil:
		m.stop(held.Status, held.Ending)
	case !slices.ContainsFunc(m.Jobs, func(other Job) bool { return other.Kind == SecondOpinionJob }):
		m.queue(job)
	}
	return false
}

// secondOpinion takes the result of a SecondOpinion job.
func (m *machine) secondOpinion(task string, r *SecondOpinion) {
	a := m.Attempt(task)
	if used := (Usage{Turns: 1, Tokens: r.Tokens, USD: r.USD}); r.Asked {
		if r.USD == 0 {
			used.Unpriced = 1
		}
		m.charge(a, used)
		m.out.Spoke = &Speech{Role: Reviewer, Turn: m.LastTurn, Task: task, Seconds: m.event.Result.Seconds}
	}
	e := m.EvidenceOn(a)
	var refused []string
	for _, f := range e.WaivedBy("") {
		switch {
		case r.Problem != "":
			e.waive(Waiver{f.ID, f.Waived, ByNobody})
			m.notice("The waiver of %s has no second opinion (%s). The run goes on, and ends waiting for your approval.", f.ID, r.Problem)
		case slices.Contains(r.Refused, f.ID):
			e.waive(Waiver{f.ID, cmp.Or(r.Reason, "it gave no reason"), Refused})
			m.log("Waiver refused", fmt.Sprintf("A second opinion disagrees with waiving %s: %s", f.ID, r.Reason))
			refused = append(refused, f.String())
		default:
			e.waive(Waiver{f.ID, f.Waived, BySecondOpinion})
			m.notice("A second opinion agrees with waiving %s.", f.ID)
		}
	}
	if a != nil && len(refused) > 0 {
		m.sendBack(a, fmt.Sprintf("A reviewer did not allow this: %s. Its reason: %s\nDo the task without that. The brief was:\n\n%s", strings.Join(refused, "; "), r.Reason, a.Brief), "")
	}
}
