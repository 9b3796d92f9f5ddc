package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"epicloop/internal/prose"
)

// An Entry is the ledger's record of a task.
type Entry struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Status    Status   `json:"status"`
	Phase     string   `json:"phase,omitempty"`
	Milestone string   `json:"milestone,omitempty"`
	Wave      string   `json:"wave,omitempty"`
	Depends   []string `json:"depends,omitempty"`

	// Acceptance and Verify are frozen. The tracker may add to them.
	Acceptance     []string `json:"acceptance,omitempty"`
	Verify         []string `json:"verify,omitempty"`
	MoreAcceptance []string `json:"moreAcceptance,omitempty"`
	MoreVerify     []string `json:"moreVerify,omitempty"`
	TDD            *bool    `json:"tdd,omitempty"`

	// Aside is true if a person set the task aside, or it was so before the run.
	Aside bool `json:"aside,omitempty"`
	// Added is true if it came during the run, and no person has approved since.
	Added bool `json:"added,omitempty"`
	// Removed is true while the task is missing from the tracker.
	Removed  bool   `json:"removed,omitempty"`
	FollowUp bool   `json:"followUp,omitempty"` // a review added it
	Question string `json:"question,omitempty"` // what the run holds it for
	Hold     string `json:"hold,omitempty"`     // what the tracker holds it for
	Answer   string `json:"answer,omitempty"`
	Saved    bool   `json:"saved,omitempty"` // it is to go on from its latest shelved work
	// Hints are the latest of those that were meant for the task.
	Hints []string `json:"hints,omitempty"`
}

// Criteria returns the task's acceptance criteria.
func (e *Entry) Criteria() []string { return plus(e.Acceptance, e.MoreAcceptance...) }

// Commands returns the task's own checks.
func (e *Entry) Commands() []string { return plus(e.Verify, e.MoreVerify...) }

// Dropped reports whether the task was removed or deferred during the run, and
// no person has confirmed that.
func (e *Entry) Dropped() bool { return e.Status == Deferred && !e.Aside }

// settled reports whether the task stands in the way of success no more.
func (e *Entry) settled() bool { return e.Status == Done || e.Aside }

// Settled lists the tasks that stand in the way of success no more.
func (s *State) Settled() []string { return s.ids((*Entry).settled) }

// take copies a task's terms.
func (e *Entry) take(t Task) {
	e.ID, e.Title, e.Phase, e.Milestone, e.Wave, e.Depends = t.ID, t.Title, t.Phase, t.Milestone, t.Wave, t.Depends
	e.Acceptance, e.Verify, e.MoreAcceptance, e.MoreVerify, e.TDD = t.Acceptance, t.Verify, nil, nil, tdd(t)
	e.Hold, e.Added = t.Hold, false
}

// tdd is a task's own word on tests first, which only implementation tasks
// leave to the epic's setting.
func tdd(t Task) *bool {
	if t.TDD == nil && t.Kind != "" && t.Kind != "implementation" {
		return new(false)
	}
	return t.TDD
}

// Entry returns the ledger's record of a task, or nil. The id may be typed
// loosely: "t3" and "T-3" find T3.
func (s *State) Entry(id string) *Entry {
	if e := s.entry(id); e != nil {
		return e
	}
	for i := range s.Tasks {
		if strings.EqualFold(s.Tasks[i].ID, id) || TaskNumber(id) > 0 && TaskNumber(id) == TaskNumber(s.Tasks[i].ID) {
			return &s.Tasks[i]
		}
	}
	return nil
}

func (s *State) entry(id string) *Entry {
	for i := range s.Tasks {
		if s.Tasks[i].ID == id {
			return &s.Tasks[i]
		}
	}
	return nil
}

func (s *State) index() map[string]*Entry {
	byID := make(map[string]*Entry, len(s.Tasks))
	for i := range s.Tasks {
		byID[s.Tasks[i].ID] = &s.Tasks[i]
	}
	return byID
}

// ids lists the tasks that pass a test.
func (s *State) ids(test func(*Entry) bool) []string {
	var ids []string
	for i := range s.Tasks {
		if test(&s.Tasks[i]) {
			ids = append(ids, s.Tasks[i].ID)
		}
	}
	return ids
}

// Addressee returns the task whose id begins a hint, decision or risk, or nil.
func (s *State) Addressee(line string) *Entry {
	word := line[:strings.IndexAny(line+" ", " :,'")]
	if e := s.entry(word); e != nil && strings.Trim(word, "0123456789.") != "" { // a bare number is seldom an id
		return e
	}
	return nil
}

// TaskNumber returns the n of an id T<n>, or 0.
func TaskNumber(id string) int {
	if id == "" || id[0] != 'T' && id[0] != 't' {
		return 0
	}
	n, _ := strconv.Atoi(strings.TrimPrefix(id[1:], "-"))
	return max(n, 0)
}

// readPlan brings the ledger up to date with the tracker.
func (m *machine) readPlan() {
	plan := m.event.Tracker.Plan
	if plan == nil {
		return
	}
	// Between runs no id is stamped, so the plan's may be provisional.
	if m.Open || m.event.Start != nil {
		m.HighestID = max(m.HighestID, m.event.Tracker.HighestID)
		for _, task := range plan.Tasks {
			m.HighestID = max(m.HighestID, TaskNumber(task.ID))
		}
	}
	if m.Frozen() {
		m.reconcile(plan)
	} else {
		m.copyPlan(plan)
	}
}

// written is the status that a tracker gives a task, where a Hold label holds
// one that would be open.
func written(t Task) Status {
	if t.Hold != "" && t.Status.Open() {
		return OnHold
	}
	return t.Status
}

// copyPlan believes the tracker, which is right while no terms are frozen. A
// failure, and what it made skip, is not something that anyone set aside.
func (m *machine) copyPlan(plan *Plan) {
	m.Tasks = make([]Entry, len(plan.Tasks))
	for i, task := range plan.Tasks {
		e := &m.Tasks[i]
		e.take(task)
		e.Status, e.Aside = written(task), task.Status == Deferred || task.Status == Skipped
	}
	for e := range m.doomed(func(e *Entry) bool { return e.Status == Skipped }) {
		e.Aside = false
	}
	if lost := m.event.Tracker.Lost; lost != nil {
		m.reopenClaims(lost)
	}
	if m.event.Start != nil || m.Open {
		m.spreadFailure()
	}
}

// reopenClaims opens the tasks that the tracker has settled and a lost run had not,
// for that run's agent may have written the statuses.
func (m *machine) reopenClaims(lost *LostRun) {
	claimed := without(m.Settled(), lost.Settled)
	if len(claimed) == 0 {
		return
	}
	byID := m.index()
	for _, id := range claimed {
		byID[id].Status, byID[id].Aside = Todo, false
	}
	m.log("The last run's state was lost", prose.Few(claimed)+": open again, because that run had neither finished nor set aside any of these. To set one aside: epicloop skip "+claimed[0])
}

// reconcile takes from an edited tracker what cannot weaken the terms.
func (m *machine) reconcile(plan *Plan) {
	known, depends := m.index(), m.dependencies(plan)
	tasks := make([]Entry, 0, len(plan.Tasks))
	var added, claimed, dropped, kept, retitled []string
	for _, task := range m.ordered(plan) {
		e, ok := known[task.ID]
		delete(known, task.ID)
		if !ok {
			e = &Entry{Status: Todo}
			e.take(task)
			e.Added, added = true, append(added, task.ID)
		}
		moreAcceptance, moreVerify := e.MoreAcceptance, e.MoreVerify
		if !e.replacedBy(task) {
			moreAcceptance, moreVerify = without(task.Acceptance, e.Acceptance), without(task.Verify, e.Verify)
		}
		if e.Title != task.Title || !slices.Equal(e.Depends, depends[e.ID]) ||
			!slices.Equal(e.MoreAcceptance, moreAcceptance) || !slices.Equal(e.MoreVerify, moreVerify) {
			retitled = append(retitled, e.ID)
		}
		stays := m.keepBack(e, written(task))
		e.Title, e.Depends, e.Wave, e.Hold = task.Title, depends[e.ID], task.Wave, task.Hold
		e.MoreAcceptance, e.MoreVerify = moreAcceptance, moreVerify
		switch wasDropped := e.Dropped(); {
		case stays:
			e.Removed = false
			kept = append(kept, e.ID)
		case e.follow(task):
			claimed = append(claimed, e.ID)
		case e.Dropped() && !wasDropped:
			dropped = append(dropped, e.ID)
		}
		tasks = append(tasks, *e)
	}
	for i := range m.Tasks {
		e := &m.Tasks[i]
		if e.Removed = known[e.ID] != nil; e.Removed && !e.Status.Closed() {
			m.keepBack(e, Deferred) // for when it is put back
			e.Status = Deferred
			dropped = append(dropped, e.ID)
		}
	}
	m.arrange(tasks)
	m.spreadFailure()

	if len(added) > 0 {
		m.log("Tasks added", prose.Few(added)+".")
	}
	if len(retitled) > 0 {
		m.notice("The plan changed for %s.", prose.Few(retitled))
	}
	if len(claimed) > 0 {
		m.log("Ticked without proof", prose.Few(claimed)+": unticked, to go through the gate like any other task.")
	}
	if len(kept) > 0 {
		m.log("Held or set aside, and edited", prose.Few(kept)+": the status stands. A person reopens a task with: epicloop retry "+kept[0])
	}
	if len(dropped) > 0 {
		m.log("Open tasks removed or deferred", prose.Few(dropped)+": the epic cannot succeed until they are back, or a person confirms with: epicloop skip "+dropped[0])
	}
	m.noteEdits(plan)
}

// waitsFor says why a waiting task waits.
func (e *Entry) waitsFor() string {
	return cmp.Or(e.Question, e.Hold, fmt.Sprintf("%s is %s", e.ID, e.Status))
}

// keepBack reports whether a task stays held or set aside, though the tracker now
// gives it another status. While a run goes on, any edit may be an agent's. The
// run then holds the task itself, as it does for a question.
func (m *machine) keepBack(e *Entry, status Status) bool {
	// After trouble with git, the last turn's edits have not been read yet.
	agents := (m.Live() || m.Ending.Cause == GitTrouble) && (m.event.Act == nil || m.event.Act.Kind != ApproveAct)
	if !e.Status.Waiting() || status.Waiting() {
		return agents && e.Aside && !status.Closed()
	}
	if agents {
		e.Question = e.waitsFor()
	}
	return e.Question != ""
}

// follow takes the status that someone wrote in the tracker, where that needs
// no proof and no person. It reports a claim: a box ticked without a receipt.
func (e *Entry) follow(t Task) (claim bool) {
	if e.Removed && e.Dropped() {
		if e.Status = Todo; e.Question != "" {
			e.Status = OnHold
		}
	}
	e.Removed = false
	switch status := written(t); {
	case e.Status == Done:
		if status.Open() && !t.Ticked {
			e.Status = status
		}
	case status == Done || t.Ticked:
		return true
	case status == e.Status:
	case e.Status == Failed, e.Status == Skipped && !e.Aside, e.Question != "":
		// Undoing these is for retry and answer.
	case status.Closed():
		if !e.Aside {
			e.Status = Deferred
		}
	case !status.Open() || !e.Status.Begun():
		e.Status, e.Aside = status, false
	}
	return false
}

// doomed finds the tasks that pass a test and depend on a failed task, directly
// or through others that pass it.
func (s *State) doomed(test func(*Entry) bool) map[*Entry]bool {
	queue := s.ids(func(e *Entry) bool { return e.Status == Failed })
	if len(queue) == 0 {
		return nil
	}
	dependents := map[string][]*Entry{}
	for i := range s.Tasks {
		for _, id := range s.Tasks[i].Depends {
			dependents[id] = append(dependents[id], &s.Tasks[i])
		}
	}
	doomed := map[*Entry]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, e := range dependents[queue[0]] {
			if !doomed[e] && test(e) {
				doomed[e] = true
				queue = append(queue, e.ID)
			}
		}
	}
	return doomed
}

// spreadFailure skips what depends on a failed task, and reopens what no
// longer does.
func (m *machine) spreadFailure() {
	forced := func(e *Entry) bool { return e.Status == Skipped && !e.Aside }
	doomed := m.doomed(func(e *Entry) bool {
		return (e.Status.Open() || forced(e)) && m.Attempt(e.ID) == nil
	})
	var skipped []string
	for i := range m.Tasks {
		switch e := &m.Tasks[i]; {
		case doomed[e] && !forced(e):
			e.Status = Skipped
			skipped = append(skipped, e.ID)
		case !doomed[e] && forced(e) && e.Removed:
			e.Status = Deferred
		case !doomed[e] && forced(e):
			e.Status = Todo
		}
	}
	if len(skipped) > 0 {
		m.log("Skipped after a failure", prose.Few(skipped)+": a task that they depend on failed.")
	}
}
