package roles

import (
	"cmp"
	"fmt"
	"slices"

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
	Unbound             Cause = "unbound"
)

// An Ending says why a run stopped and how it goes on.
type Ending struct {
	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason,omitempty"`
	WayOn  string `json:"wayOn,omitempty"`
}

func (m *machine) end(standing Standing, ending Ending) {
	m.Standing, m.Ending, m.Pause, m.Sent = standing, ending, "", false
	m.out.Ended, m.out.Send, m.out.Then = true, false, ""
	if standing == Success {
		m.Open, m.Role = false, ""
	}
}

// advance decides what comes next while no task is in hand. It tests the
// endings in the order of their rank.
func (m *machine) advance(choice *Choice) {
	if m.Stage.beforePlan() {
		m.askForPlan()
		return
	}
	if m.Mode == ReviewMode {
		m.reviewOnly()
		return
	}
	if m.Stage == Baseline && !m.baseline() {
		return
	}
	m.Stage = Building
	if len(m.ids((*Entry).settled)) == len(m.Tasks) {
		m.finish()
		return
	}
	if ending, tripped := m.breaker(); tripped {
		m.Role = ""
		m.end(Failure, ending)
		return
	}
	ready := m.Ready()
	switch {
	case m.Review.Due && m.Pause == "":
		m.beginReview()
	case len(ready) == 0:
		m.Role = ""
		m.nothingReady()
	case m.Pause != "":
		m.Role = ""
		m.end(Paused, userPaused())
	default:
		m.pick(ready, choice)
	}
}

func userPaused() Ending {
	return Ending{Cause: UserPaused, Reason: "the user asked for a pause", WayOn: "epicloop resume"}
}

// baseline runs the epic's check before any model turn, so that an old
// failure is not blamed on a task. It reports whether the run may go on.
func (m *machine) baseline() bool {
	receipts, ok := m.check(checkList{}.add(EpicCheck, m.Terms.Settings.Verify...).checks)
	if !ok {
		return false
	}
	m.Checks = receipts
	red := FirstFailed(receipts)
	switch {
	case red == nil:
		m.Checks = nil
	case m.Terms.Options.AllowRed:
		m.Checks = nil
		for _, r := range receipts {
			if r.Failed() {
				m.RedVerify = plus(m.RedVerify, r.Command)
			}
		}
		m.log("Red baseline allowed", red.String()+". It counts against no task until it has passed once, and the epic cannot succeed until it passes.")
	default:
		m.end(Waiting, Ending{
			Cause:  RedBaseline,
			Reason: fmt.Sprintf("the baseline is red before any work: %s; see %s", red, red.Log),
			WayOn: cmp.Or(red.Advice, "fix it, then: epicloop resume. If the epic is meant to fix it, start again with --allow-red. "+
				"If the command is wrong, edit verify: in the tracker, then: epicloop approve"),
		})
		return false
	}
	return true
}

// finalChecks proves the final tree. Nothing is excused any more.
func (m *machine) finalChecks() (red *Receipt, ok bool) {
	settings := m.Terms.Settings
	receipts, ok := m.check(checkList{}.add(EpicCheck, settings.Verify...).add(UntilCheck, settings.Until...).checks)
	if !ok {
		return nil, false
	}
	for i := range receipts {
		receipts[i].Excused = false
	}
	m.Checks = receipts
	return FirstFailed(receipts), true
}

// finish ends an epic whose every task is settled, if its checks agree.
func (m *machine) finish() {
	if m.trackerBroken() {
		return
	}
	red, ok := m.finalChecks()
	switch {
	case !ok:
	case red == nil && m.Terms.Settings.Review && !m.Review.Current:
		m.beginReview()
	case red == nil:
		m.succeed()
	case m.Role == Techlead && !m.Sent:
		m.send() // the turn for adding tasks was paused before it was answered
	case m.FinalRounds < m.Terms.Settings.Limits.Attempts:
		m.FinalRounds++
		m.notice("Every task is closed, but %s.", red)
		m.ask(Techlead)
	default:
		m.Role = ""
		m.end(Partial, Ending{
			Cause:  FinalCheckRed,
			Reason: fmt.Sprintf("every task is closed, but %s; see %s", red, red.Log),
			WayOn:  "fix it, or add tasks to the tracker, then: epicloop resume",
		})
	}
}

// trackerBroken ends a run that could not record its result, or might not know
// of all its tasks. It reports whether it did.
func (m *machine) trackerBroken() bool {
	if m.event.Broken == "" {
		return false
	}
	m.Role = ""
	m.end(Waiting, Ending{Cause: NeedsPerson, Reason: "the tracker does not parse: " + prose.FirstLine(m.event.Broken), WayOn: "mend it, then: epicloop resume"})
	return true
}

func (m *machine) succeed() {
	done := len(m.ids(func(e *Entry) bool { return e.Status == Done }))
	reason := Count(done, "task") + " done"
	if aside := len(m.Tasks) - done; aside > 0 {
		reason += fmt.Sprintf(", %d set aside", aside)
	}
	if len(m.Checks) > 0 {
		reason += ", and the epic's checks pass"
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
	ending.WayOn = m.retryOrSkip(failed[0]) + ", or go on without it: epicloop resume"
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
	later := m.runnable()
	waiting, waits := m.waitsForPerson()
	switch {
	case len(later) == 0 && !waits && len(done) == 0:
		m.end(Failure, Ending{Cause: AllFailed, Reason: "no task was done; failed: " + prose.Few(failed), WayOn: m.retryOrSkip(failed[0])})
	case len(later) > 0:
		m.end(Paused, Ending{
			Cause:  AtBoundary,
			Reason: fmt.Sprintf("reached the end of %s; %s is next", m.Terms.Boundary, later[0].ID),
			WayOn:  "look the work over, then: epicloop resume",
		})
	case m.Pause != "":
		m.end(Paused, userPaused())
	case waits:
		m.end(Waiting, waiting)
	default:
		m.end(Partial, Ending{
			Cause:  Unfinished,
			Reason: fmt.Sprintf("%d of %d tasks are done; failed: %s", len(done), len(m.Tasks), prose.Few(failed)),
			WayOn:  m.retryOrSkip(failed[0]),
		})
	}
}

func (m *machine) waitsForPerson() (Ending, bool) {
	ending := Ending{Cause: NeedsPerson}
	held := m.ids(func(e *Entry) bool { return e.Status.Waiting() })
	dropped := m.ids((*Entry).Dropped)
	open := m.ids(func(e *Entry) bool { return e.Status.Open() })
	switch {
	case len(held) > 0:
		e := m.entry(held[0])
		ending.Reason = fmt.Sprintf("waiting for a person on %s: %s", prose.Few(held), prose.ClipWords(e.waitsFor(), 100))
		ending.WayOn = fmt.Sprintf("epicloop answer %s TEXT, or epicloop skip %[1]s", e.ID)
	case len(dropped) > 0:
		ending.Reason = "open tasks were removed or deferred during the run: " + prose.Few(dropped)
		ending.WayOn = "put them back in the tracker and: epicloop resume. Or confirm each: epicloop skip " + dropped[0]
	case len(open) > 0:
		var needed []string
		for _, e := range m.Tasks {
			if e.Status.Open() {
				needed = append(needed, e.Depends...)
			}
		}
		isNeeded := setOf(needed)
		deferred := m.ids(func(e *Entry) bool { return e.Status == Deferred && isNeeded[e.ID] })
		ending.Reason = fmt.Sprintf("%s cannot start, for a dependency is deferred (%s)", prose.Few(open), prose.Few(deferred))
		ending.WayOn = m.retryOrSkip(slices.Concat(deferred, open)[0])
	default:
		return ending, false
	}
	return ending, true
}
