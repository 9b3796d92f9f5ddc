package roles

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
)

// Cause names the reason for an ending. It is the result file's exit_reason.
type Cause string

// The causes of endings.
const (
	ConsecutiveFailures Cause = "circuit_breaker_consecutive"
	FailureRate         Cause = "circuit_breaker_rate"
	StoppedOnFailure    Cause = "stopped_on_failure"
	AllFailed           Cause = "all_components_failed"
	Unfinished          Cause = "partial_implementation"
	FinalCheckRed       Cause = "final_check_failed"
	ExploreEmpty        Cause = "explore_empty_results"
	ExploreWrong        Cause = "explore_sanity_check_failed"
	ReviewFindings      Cause = "review_findings"
	AtBoundary          Cause = "boundary"
	AtLimit             Cause = "limit"
	UserPaused          Cause = "user_paused"
	Interrupted         Cause = "interrupted"
	NoProgress          Cause = "stalled"
	NoValidReply        Cause = "no_valid_reply"
	RedBaseline         Cause = "red_baseline"
	NeedsPerson         Cause = "needs_person"
	GitTrouble          Cause = "git_error"
	HostTrouble         Cause = "host_error"
	PermissionDenied    Cause = "permission_denied"
	SandboxOn           Cause = "sandbox_on"
	OpenFindings        Cause = "open_findings"
	Unbound             Cause = "unbound"
)

// An Ending says why a run stopped, and what the person can do next.
type Ending struct {
	Cause    Cause  `json:"cause,omitempty"`
	Reason   string `json:"reason,omitempty"`
	NextStep string `json:"wayOn,omitempty"`
}

// NeedsRunAfter reports whether the way on is a person's act, which does not set a
// headless run going by itself.
func (s *State) NeedsRunAfter() bool {
	next := s.Ending.NextStep
	return s.Open && strings.Contains(next, "epicloop ") && !strings.Contains(next, "epicloop run")
}

// Stopping is an ending that waits for the turns and jobs in progress. Until
// then no task starts and no prompt is sent, though jobs go on.
type Stopping struct {
	Status RunStatus `json:"status"`
	Ending Ending    `json:"ending"`
	// AfterTasks lets the tasks in hand have the turns that they need.
	AfterTasks bool `json:"afterTasks,omitempty"`
}

// stop has the run end as soon as nothing is in progress. The first reason stands.
func (m *machine) stop(status RunStatus, ending Ending) {
	if m.Stopping == nil || m.Stopping.AfterTasks {
		m.Stopping = &Stopping{Status: status, Ending: ending}
	}
}

// end ends the run now. Its attempts, turns and jobs stay, to be taken up again.
func (m *machine) end(status RunStatus, ending Ending) {
	m.recallTurns()
	m.Status, m.Ending, m.Stopping, m.Driver.Outage = status, ending, nil, Outage{}
	m.Mail.Choices = nil // the person may change the plan before the run goes on
	m.out.Ended, m.out.Send = true, false
	if status == Success || status == Idle {
		m.dropTurns(func(*Turn) bool { return true })
		m.Open, m.Jobs, m.Gate.Receipts = false, nil, nil
	}
}

// halt pauses the run for something outside the machine.
func (m *machine) halt(h Halt) {
	if m.Live() {
		m.end(Paused, m.halted(h))
	}
}

func (m *machine) halted(h Halt) Ending {
	next := `type "continue" in the session`
	if m.Driver.Headless {
		next = "epicloop run"
	}
	if h.Remedy != "" {
		next = h.Remedy + ", then: " + next
	}
	return Ending{Cause: h.Cause, Reason: h.Reason, NextStep: next}
}

func userPaused() Ending {
	return Ending{Cause: UserPaused, Reason: "the user asked for a pause", NextStep: "epicloop resume"}
}

func (m *machine) succeed() {
	done := len(m.ids(func(e *Entry) bool { return e.Status == Done }))
	reason := Count(done, "task") + " done"
	if aside := len(m.Tasks) - done; aside > 0 {
		reason += fmt.Sprintf(", %d set aside", aside)
	}
	if len(m.Gate.Whole.Checks) > 0 {
		reason += ", and the epic's checks pass"
	}
	if slices.ContainsFunc(m.Gate.Whole.Checks, func(r Receipt) bool { return r.OldFailures }) {
		reason += " but for tests that failed before the run"
	}
	m.end(Success, Ending{Reason: reason})
}

func (m *machine) breaker() (Ending, bool) {
	t := m.Tally
	failed := m.ids(func(e *Entry) bool { return e.Status == Failed })
	var ending Ending
	switch {
	case len(failed) == 0:
		return ending, false
	case t.Streak >= 3:
		ending = Ending{Cause: ConsecutiveFailures, Reason: fmt.Sprintf("%d tasks failed in a row", t.Streak)}
	case t.Attempted >= 4 && 2*t.Failed > t.Attempted:
		ending = Ending{Cause: FailureRate, Reason: fmt.Sprintf("%d of %d tasks failed", t.Failed, t.Attempted)}
	case t.Failed > 0 && m.Terms.Settings.OnFailure == StopOnFailure:
		ending = Ending{Cause: StoppedOnFailure, Reason: "a task failed, and on-failure is stop"}
	default:
		return ending, false
	}
	ending.Reason += " (" + prose.Few(failed) + ")"
	ending.NextStep = m.retryOrSkip(failed[0]) + ", or go on without it: epicloop resume"
	return ending, true
}

func (s *State) retryOrSkip(id string) string {
	if s.entry(id).Removed {
		return fmt.Sprintf("epicloop skip %s, or put it back in the tracker and retry it", id)
	}
	return fmt.Sprintf("epicloop retry %s, or epicloop skip %[1]s", id)
}

// nothingReady ends a run that has unsettled tasks and none that may start.
func (m *machine) nothingReady() {
	failed := m.ids(func(e *Entry) bool { return e.Status == Failed })
	done := m.ids(func(e *Entry) bool { return e.Status == Done })
	unbounded := m.State
	unbounded.Terms.Boundary = ""
	later := unbounded.Ready()
	waiting, waits := m.waitsForPerson()
	switch {
	case len(later) == 0 && !waits && len(done) == 0:
		m.end(Failure, Ending{Cause: AllFailed, Reason: "no task was done; failed: " + prose.Few(failed), NextStep: m.retryOrSkip(failed[0])})
	case len(later) > 0:
		m.end(Paused, Ending{
			Cause:    AtBoundary,
			Reason:   fmt.Sprintf("reached the end of %s; %s is next", m.Terms.Boundary, later[0].ID),
			NextStep: "look the work over, then: epicloop resume",
		})
	case m.Stopping != nil:
		m.end(m.Stopping.Status, m.Stopping.Ending)
	case waits:
		m.end(Waiting, waiting)
	default:
		m.end(Partial, Ending{
			Cause:    Unfinished,
			Reason:   fmt.Sprintf("%d of %d tasks are done; failed: %s", len(done), len(m.Tasks), prose.Few(failed)),
			NextStep: m.retryOrSkip(failed[0]),
		})
	}
}

func (m *machine) waitsForPerson() (Ending, bool) {
	ending := Ending{Cause: NeedsPerson}
	held := m.ids(func(e *Entry) bool { return e.Status.Waiting() })
	dropped := m.ids((*Entry).Dropped)
	open := m.ids(func(e *Entry) bool { return e.Status.Open() })
	switch {
	case len(held) > 0 && m.entry(held[0]).heldForDenial():
		ending = Ending{PermissionDenied, held[0] + " is held: " + m.entry(held[0]).Question, AfterDenial(held[0])}
	case len(held) > 0:
		e := m.entry(held[0])
		ending.Reason = fmt.Sprintf("waiting for a person on %s: %s", prose.Few(held), prose.ClipWords(e.waitsFor(), 100))
		ending.NextStep = fmt.Sprintf("epicloop answer %s TEXT, or epicloop skip %[1]s", e.ID)
	case len(dropped) > 0:
		ending.Reason = "open tasks were removed or deferred during the run: " + prose.Few(dropped)
		ending.NextStep = "put them back in the tracker and: epicloop resume. Or confirm each: epicloop skip " + dropped[0]
	case len(open) > 0:
		var needed []string
		for _, e := range m.Tasks {
			if e.Status.Open() {
				needed = append(needed, e.Depends...)
			}
		}
		isNeeded := setOf(needed)
		deferred := m.ids(func(e *Entry) bool { return e.Status == Deferred && isNeeded[e.ID] })
		ending.Reason = fmt.Sprintf("%s cannot start, because a dependency is deferred (%s)", prose.Few(open), prose.Few(deferred))
		ending.NextStep = m.retryOrSkip(slices.Concat(deferred, open)[0])
	default:
		return ending, false
	}
	return ending, true
}
