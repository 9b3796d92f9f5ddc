package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// AttemptPhase is where an attempt stands. The package's comment has the transitions.
type AttemptPhase string

// The phases of an attempt.
const (
	Building AttemptPhase = "building"
	Checking AttemptPhase = "checking"
	Judging  AttemptPhase = "judging"
	Landing  AttemptPhase = "landing"
	Shelving AttemptPhase = "shelving"
)

// An Attempt is a task in hand.
type Attempt struct {
	ID    int          `json:"id"`
	Task  string       `json:"task"`
	Phase AttemptPhase `json:"phase"`
	// Workspace is where its work is. Alone is true if that must be Main, and
	// Restore if it starts from the task's latest shelved work.
	Workspace Workspace `json:"workspace,omitempty"`
	Alone     bool      `json:"alone,omitempty"`
	Restore   bool      `json:"restore,omitempty"`
	// Built is true once an engineer has reported on its code, and not only on its tests.
	// Such a turn may have counted as no try.
	Built bool `json:"built,omitempty"`

	Brief  string `json:"brief,omitempty"`
	Report string `json:"report,omitempty"`
	Evidence
	// Before holds the task's own checks as they were before its work, once Prechecked is
	// true. In a scratch tree it also holds the epic's.
	Before     []Receipt `json:"before,omitempty"`
	Prechecked bool      `json:"prechecked,omitempty"`
	// Merged is true while accepted work that has just come into Main has only to
	// pass the checks there. Its scan and experiments still hold.
	Merged bool `json:"merged,omitempty"`
	// Accepted is the techlead's accept, until it is carried out or refused.
	Accepted *Accepted `json:"accepted,omitempty"`
	// GivenUp is set once the attempt is to be shelved.
	GivenUp *GivenUp `json:"givenUp,omitempty"`

	Tries  int `json:"tries,omitempty"`
	Stalls int `json:"stalls,omitempty"` // reworks in a row that changed nothing
	// Amended is the number of the last turn before a person replaced the task's
	// terms, and Forgiven the tries up to then.
	Amended  int `json:"amended,omitempty"`
	Forgiven int `json:"forgiven,omitempty"`
	// Rounds counts how often the files have moved since the engineer's report.
	Rounds int `json:"rounds,omitempty"`
	// Stuck is true if the attempt waits for the person, and the run with it.
	Stuck   bool  `json:"stuck,omitempty"`
	Used    Usage `json:"used,omitzero"`
	Granted Usage `json:"granted,omitzero"`

	// Session is the headless engineer's, and Denied lists the calls that it was
	// denied since it last changed a file.
	Session Session  `json:"session,omitzero"`
	Denied  []string `json:"denied,omitempty"`

	TestsFirst bool      `json:"testsFirst,omitempty"` // the red step is still owed
	Red        []Receipt `json:"red,omitempty"`        // the checks as they failed in the red step
	// RedTree and RedBase are the workspace as it was then.
	RedTree string `json:"redTree,omitempty"`
	RedBase string `json:"redBase,omitempty"`

	// These go into the task's handoff.
	Hints      []string    `json:"hints,omitempty"`
	Decided    []string    `json:"decided,omitempty"`
	Left       []string    `json:"left,omitempty"`
	Taken      []string    `json:"taken,omitempty"`
	Guardrails []Guardrail `json:"guardrails,omitempty"`
}

// Accepted is the techlead's accept of one state of the work.
type Accepted struct {
	Summary string `json:"summary"`
	// Work is the digest of what the techlead saw, as checks and hooks have rewritten it.
	Work string `json:"work,omitempty"`
	// After is a commit that comes before the task's own.
	After string    `json:"after,omitempty"`
	At    time.Time `json:"at"`
}

// GivenUp is why an attempt is shelved, and what its task is afterwards.
type GivenUp struct {
	Status  Status `json:"status"`
	Summary string `json:"summary"`
	// Resume is true if the task is to go on from the shelved work.
	Resume bool `json:"resume,omitempty"`
}

// Attempt returns the attempt at a task, or nil.
func (s *State) Attempt(task string) *Attempt {
	return find(s.Attempts, func(a *Attempt) bool { return a.Task == task })
}

// TestsFirst reports whether a task must show failing tests before its code.
func (s *State) TestsFirst(e *Entry) bool {
	if e.TDD != nil {
		return *e.TDD && !s.Terms.Options.NoTDD
	}
	return s.Terms.Settings.TDD
}

// begin puts a task in hand.
func (m *machine) begin(e *Entry, brief string, alone bool) {
	untouched := func(other *Entry) bool { return other.Phase != e.Phase || other.Status == Todo || other.Aside }
	if e.Phase != "" && len(m.ids(untouched)) == len(m.Tasks) {
		m.out.PhaseBegun = e.Phase
	}
	alone = alone || e.Saved && len(m.Gate.Stayed) > 0 // some of its work may have stayed in Main
	e.Hints, m.Mail.Hints = m.HintsFor(e), nil
	m.LastID++
	a := &Attempt{ID: m.LastID, Task: e.ID, Phase: Building, Alone: alone, Restore: e.Saved, Brief: brief, TestsFirst: m.TestsFirst(e)}
	m.Attempts, m.out.Begun, e.Status = append(m.Attempts, a), append(m.out.Begun, e.ID), Doing
	m.advanceAttempt(a)
}

// busy reports whether an agent or a job is at work on an attempt, or in its workspace.
func (s *State) busy(a *Attempt) bool {
	return s.inTurn(a) || slices.ContainsFunc(s.Jobs, func(job Job) bool {
		return job.Task == a.Task || job.Workspace == Main && a.Workspace == Main
	})
}

// mainIsFree reports whether no attempt, job or agent has the person's work tree.
func (s *State) mainIsFree() bool {
	return find(s.Attempts, func(a *Attempt) bool { return a.Workspace == Main }) == nil &&
		find(s.Turns, func(t *Turn) bool { return t.IsSent() && t.Workspace == Main }) == nil &&
		!slices.ContainsFunc(s.Jobs, func(job Job) bool { return job.Workspace == Main })
}

// place returns the workspace that an attempt needs for its present phase.
func (s *State) place(a *Attempt) Workspace {
	if a.Alone || a.Workspace == Main || a.Phase == Landing || s.Driver.Slots <= 1 || s.Gate.ScratchLacks {
		return Main
	}
	return Scratch
}

// awaits reports whether an attempt is ready for a role's turn.
func (s *State) awaits(a *Attempt, role Role) bool {
	phase := map[Role]AttemptPhase{Engineer: Building, Techlead: Judging}[role]
	return a.Phase == phase && !a.Stuck && a.Workspace == s.place(a) && !s.busy(a)
}

// advanceAttempt starts the job or the turn that an attempt's phase waits for.
func (m *machine) advanceAttempt(a *Attempt) {
	if m.busy(a) || a.Stuck || a.Phase == Shelving || !m.arrive(a) {
		return
	}
	if a.Phase == Landing && m.acceptIsOutdated(a) {
		m.judgeAnew(a)
	}
	if (a.Phase == Judging || a.Phase == Landing) && m.termsChanged(a) {
		a.Phase = Checking
	}
	if own := m.runnable(checkList{}.add(TaskCheck, m.entry(a.Task).Commands()...).checks); a.Phase == Building && !a.Prechecked && !a.Restore && len(own) > 0 && m.TurnOn(a.Task) == nil {
		m.queue(Job{Kind: CheckJob, Task: a.Task, Workspace: a.Workspace, Checks: own, Known: m.Gate.Receipts, Untouched: true})
		return
	}
	switch a.Prechecked = true; a.Phase {
	case Building, Judging:
		if m.TurnOn(a.Task) == nil {
			t := m.ask(map[AttemptPhase]Role{Building: Engineer, Judging: Techlead}[a.Phase], a.Task, a.Workspace)
			if a.Phase == Judging && m.parallel() {
				t.Offer = m.nextToBrief()
			}
		}
	case Checking:
		m.queue(m.checkJob(a))
	case Landing:
		if m.seekBacking(a) && m.checkAhead(a) {
			m.queue(Job{Kind: LandJob, Task: a.Task, Workspace: Main})
		}
	}
}

// arrive reports whether an attempt's work is in the workspace that it needs, and
// otherwise has it moved there as soon as that can be done.
func (m *machine) arrive(a *Attempt) bool {
	switch to := m.place(a); {
	case a.Workspace == to:
		return true
	case to == Main && (!m.mainIsFree() || m.Gate.Recheck):
	case to == Main && a.Workspace == "" && !a.Restore:
		a.Workspace = Main
		return true
	case to == Scratch && m.Gate.Files.Base == "":
		if m.mainIsFree() {
			m.check(nil, false) // only to learn what the scratch tree starts from
		}
	default:
		m.queue(Job{Kind: MoveJob, Task: a.Task, Workspace: to})
	}
	return false
}

// relocated takes the result of a Move job.
func (m *machine) relocated(a *Attempt, to Workspace, r *Moved, files Files) {
	switch {
	case r.Problem != "" && r.Saved == "":
		m.guard(a, "stall", r.Problem)
		m.notice("%s has no scratch tree, and runs alone: %s", a.Task, r.Problem)
		a.Alone = true
		return
	case r.Problem != "":
		m.guard(a, "conflict", r.Saved)
		m.log(a.Task+" conflicts", fmt.Sprintf("Its work stays in %s, because %s. It runs again alone, which uses up no attempt.", r.Saved, r.Problem))
		m.dropTurns(func(t *Turn) bool { return t.Task == a.Task })
		m.entry(a.Task).Saved = false
		a.Alone, a.Restore, a.Built, a.Tries = true, false, false, max(a.Tries-1, 0)
		a.Before, a.Prechecked = nil, false
		a.Brief = strings.TrimSuffix(a.Brief, installNote) +
			"\n\nAn earlier try conflicted with other work, and is not in these files. Reuse what fits of it: git show " + r.Saved
		a.Evidence, a.Red, a.RedTree, a.TestsFirst = Evidence{}, nil, "", m.TestsFirst(m.entry(a.Task))
		if a.GivenUp == nil {
			m.rebuild(a)
		}
	case a.Phase == Building || a.Phase == Landing && files.Tree == a.Files.Tree: // in the second case the checks have passed on this very tree
		a.Files = files
	default:
		a.Phase, a.Merged = Checking, a.Accepted != nil
	}
	if to == Scratch {
		a.Before = m.Gate.GoodChecks
	}
	if a.Accepted != nil && r.Unseen {
		m.showAgain(a)
	} else if a.Accepted != nil {
		a.Accepted = a.Accepted.of(files)
		a.Accepted.After = m.event.Head
	}
	a.Workspace = to
}

// of returns an accept that holds for the work as it is in files.
func (accepted Accepted) of(files Files) *Accepted {
	accepted.Work = files.Work
	return &accepted
}

// rebuild sends an attempt back to its engineer.
func (m *machine) rebuild(a *Attempt) {
	a.Phase, a.Accepted, a.Rounds, a.Merged = Building, nil, 0, false
	m.entry(a.Task).Status = Doing
}

// installNote ends the brief of work that has come to Main for its dependencies.
const installNote = "\n\nYour work so far was done in another checkout. Install here the dependencies that it adds or changes, and finish it."

// reported takes an engineer's report to the gate.
func (m *machine) reported(a *Attempt, report string, files Files) {
	changed := files.Work != a.Files.Work
	a.Report, a.Files, a.Built = report, files, !a.TestsFirst
	switch {
	case files.Immovable && a.Workspace == Scratch:
		m.notice("%s changes what is installed, so it is finished in your work tree, which uses up no attempt.", a.Task)
		a.Alone, a.Checks = true, nil
		a.Brief += installNote
		return
	case objects(report, changed):
		a.Stalls++
		m.stalled(a.Stalls, a.Task, fmt.Sprintf("the engineer holds that a test contradicts %s", a.Task))
		a.Phase, a.Rounds, m.entry(a.Task).Status = Checking, 0, NeedReview
		return
	case a.TestsFirst: // whether this was a try depends on the checks
	case changed || a.Tries == 0:
		a.Tries, a.Stalls = a.Tries+1, 0
	default:
		a.Stalls++
		m.stalled(a.Stalls, a.Task, fmt.Sprintf("the engineer changed nothing when %s was sent back", a.Task))
	}
	if a.Phase, a.Rounds, a.RedStepOwed = Checking, 0, a.TestsFirst; !a.TestsFirst {
		m.entry(a.Task).Status = NeedReview
	}
}

// objects reports whether an engineer has stopped over a test that looks wrong. That
// costs no try, so that it is never cheaper to bend the test. The prompt asks for a
// line that starts "Conflict:"; one who changed nothing may use words of their own.
func objects(report string, changed bool) bool {
	report = strings.ToLower(report)
	says := func(words string) bool { return strings.Contains(report, words) }
	marked := strings.Contains("\n"+strings.NewReplacer("*", "", "# ", "").Replace(report), "\nconflict:") && !says("conflict: none")
	return marked || !changed && says("test") && slices.ContainsFunc([]string{"contradict", "conflict", "wrong"}, says)
}

// landed takes the result of a Land job.
func (m *machine) landed(a *Attempt, r *Landed, files Files) {
	switch {
	case r.Work != nil:
		m.markGood(files.Tree, a.Checks)
		m.Gate.RedVerify = without(m.Gate.RedVerify, a.Greened)
		for _, f := range a.WaivedBy(ByNobody) {
			f.Task = a.Task
			m.Gate.Unbacked = plus(m.Gate.Unbacked, f)
		}
		m.close(a, Done, a.Accepted.Summary, *r.Work)
	case r.Refusal != "":
		m.refuseAccept(a, "The repository's commit hook refused the commit. Mend the summary, or send the task back for rework. It said:\n"+r.Refusal)
	default:
		if r.Rewritten {
			a.Accepted = a.Accepted.of(files)
		}
		m.checkAgain(a)
	}
}

// giveUp has an attempt shelved as soon as no agent is at work on it.
func (m *machine) giveUp(a *Attempt, status Status, summary string, resume bool) {
	a.GivenUp = &GivenUp{status, summary, resume}
	m.dropJobs(func(job Job) bool { return job.Task == a.Task && job.Kind != MoveJob && job.Kind != ShelveJob })
}

// shelveIfUnwanted shelves an attempt that was given up, or whose task the tracker
// no longer has open. Taking files from under a working agent would lose some, so
// it waits for the end of a turn.
func (m *machine) shelveIfUnwanted(a *Attempt) {
	if e := m.entry(a.Task); a.GivenUp == nil && !e.Status.Open() {
		m.giveUp(a, e.Status, cmp.Or(e.Hold, "it was removed or put off in the tracker"), true)
	}
	if a.GivenUp == nil {
		return
	}
	if !m.Live() {
		m.dropJobs(func(job Job) bool { return job.Task == "" && !job.Boundary }) // nobody is there to run them
	}
	if m.busy(a) {
		return
	}
	m.dropTurns(func(t *Turn) bool { return t.Task == a.Task })
	if a.Phase = Shelving; a.Workspace == "" {
		m.close(a, a.GivenUp.Status, a.GivenUp.Summary, Work{})
	} else {
		m.queue(Job{Kind: ShelveJob, Task: a.Task, Workspace: a.Workspace})
	}
}

// shelved takes the result of a Shelve job.
func (m *machine) shelved(a *Attempt, work Work) {
	if a.Workspace == Main {
		m.Gate.Receipts = nil
	}
	if work.Stayed != "" {
		m.Gate.Stayed, m.Gate.Recheck = plus(m.Gate.Stayed, fmt.Sprintf("When %s was given up, %s", a.Task, work.Stayed)), true
	}
	m.entry(a.Task).Saved = a.GivenUp.Resume && work.Saved != ""
	m.close(a, a.GivenUp.Status, a.GivenUp.Summary, work)
}

// close ends an attempt.
func (m *machine) close(a *Attempt, status Status, summary string, work Work) {
	e := m.entry(a.Task)
	m.out.Closed = append(m.out.Closed, Closure{Attempt: *a, Status: status, Summary: summary, Work: work})
	m.Attempts = except(m.Attempts, func(other *Attempt) bool { return other == a })
	m.dropTurns(func(t *Turn) bool { return t.Task == a.Task })
	m.dropJobs(func(job Job) bool { return job.Task == a.Task })
	switch e.Status = status; status {
	case Done:
		m.Tally.Attempted++
		m.Tally.Streak, m.Review.Current = 0, false
		e.Answer, e.Hints, e.Saved = "", nil, false
	case Failed:
		m.Tally = Tally{m.Tally.Attempted + 1, m.Tally.Failed + 1, m.Tally.Streak + 1}
	case Skipped:
		e.Aside, e.Question = true, ""
	}
	m.spreadFailure()
	if e.Phase != "" && m.closes(e, func(other *Entry) bool { return other.Phase == e.Phase }) && status.Closed() {
		m.out.PhaseEnded, m.Mail.PhaseEnded, m.Gate.Unvalidated = e.Phase, e.Phase, union(m.Gate.Unvalidated, []string{e.Phase})
	}
	if e.Milestone != "" && m.closes(e, func(other *Entry) bool { return other.Milestone == e.Milestone }) && status.Closed() {
		m.out.Milestone = e.Milestone
		m.Review.Due = m.Terms.Settings.Review && !m.Review.Current
	}
}

// closes reports whether a task is the last of a group that is not closed.
func (s *State) closes(e *Entry, inGroup func(*Entry) bool) bool {
	for i := range s.Tasks {
		if other := &s.Tasks[i]; other != e && inGroup(other) && !other.Status.Closed() {
			return false
		}
	}
	return true
}
