package roles

import (
	"cmp"
	"slices"
)

// JobKind says what a job does.
type JobKind string

// The kinds of job. Each can be run again after a crash.
const (
	CheckJob  JobKind = "check"  // run checks, and scan what has changed
	MoveJob   JobKind = "move"   // bring an attempt's work into a workspace
	LandJob   JobKind = "land"   // run the commit hooks, and commit
	ShelveJob JobKind = "shelve" // save an attempt's work, and take it out
	PanelJob  JobKind = "panel"  // choose the reviewers of the finished work

	CommitCheckJob   JobKind = "commit check"   // run checks on the committed files alone
	SecondOpinionJob JobKind = "second opinion" // ask a fresh agent about a session's waivers
)

// Workspace names a work tree.
type Workspace string

// The workspaces. An attempt whose work is in none yet has "".
const (
	Main    Workspace = "main"    // the person's own
	Scratch Workspace = "scratch" // a temporary one, of one attempt's own
)

// A Job is slow work for the driver, which does it while the state is unlocked.
type Job struct {
	ID   int     `json:"id"`
	Kind JobKind `json:"kind"`
	Task string  `json:"task,omitempty"` // empty for a job of the run as a whole
	// Workspace is where the job runs, or where a Move goes.
	Workspace Workspace `json:"workspace"`

	// Checks are to be run in order, but for those that Known has a receipt of on
	// the tree as the job finds it.
	Checks []Check   `json:"checks,omitempty"`
	Known  []Receipt `json:"known,omitempty"`
	Scan   bool      `json:"scan,omitempty"`
	// Baseline is true before any work, when tests that fail twice become old failures.
	Baseline bool `json:"baseline,omitempty"`
	// Untouched is true for a task's own checks before its engineer starts.
	Untouched bool `json:"untouched,omitempty"`
	// RedStep is true if the checks are expected to fail on new tests.
	RedStep bool `json:"redStep,omitempty"`
	// Boundary is true if a person's resume waits for these checks.
	Boundary bool `json:"boundary,omitempty"`
	// USD is the most that a second opinion may cost; 0 is no limit.
	USD float64 `json:"usd,omitempty"`
}

// Files describes a workspace at one moment.
type Files struct {
	// Tree is all its content, the epics' own files apart. Base is Tree without
	// the work of the task in hand.
	Tree string `json:"tree,omitempty"`
	Base string `json:"base,omitempty"`
	// Work is a digest of that work, and is empty if there is none.
	Work string `json:"work,omitempty"`
	// Commit is the head, as of its last change to more than the epics' files.
	Commit string `json:"commit,omitempty"`
	// Unjudged is true if it holds changes from agents' turns that no landed
	// task has answered for.
	Unjudged bool `json:"unjudged,omitempty"`
	// Immovable is true if the work changes installed dependencies or a submodule,
	// and so cannot be finished in a scratch tree.
	Immovable bool `json:"immovable,omitempty"`
}

// A JobDone is the result of a job. The payload that fits the job's kind is set,
// unless there is an Error.
type JobDone struct {
	Job     int     `json:"job"`
	Seconds float64 `json:"seconds,omitempty"`
	// Files is the job's workspace afterwards.
	Files Files `json:"files,omitzero"`
	// Error is git's word on why the job could not be done.
	Error string `json:"error,omitempty"`

	Checked *Checked `json:"checked,omitempty"`
	Moved   *Moved   `json:"moved,omitempty"`
	Landed  *Landed  `json:"landed,omitempty"`
	Shelved *Work    `json:"shelved,omitempty"`
	Panel   *Panel   `json:"panel,omitempty"`

	Commit  *CommitCheck   `json:"commit,omitempty"`
	Opinion *SecondOpinion `json:"opinion,omitempty"`
}

// Checked is the result of a Check job.
type Checked struct {
	// Before is the workspace as the job found it.
	Before   Files     `json:"before"`
	Receipts []Receipt `json:"receipts,omitempty"`
	// Unsettled lists the task's files that changed during the job, if it went on
	// regardless: see Attempt.GoesOnUnsettled.
	Unsettled []string `json:"unsettled,omitempty"`
	// Reused lists the commands among them that did not have to run.
	Reused []string `json:"reused,omitempty"`
	Scan   Scan     `json:"scan,omitzero"`
	// Base holds the epic's checks on the tree without the task's work, if they had to
	// be run there anew, as when the person has changed it, and could be.
	Base []Receipt `json:"base,omitempty"`
	// Deficient is why a scratch tree lacks something that the epic's checks need.
	Deficient string `json:"deficient,omitempty"`
}

// A Scan is what a diff shows, and the experiments on it.
type Scan struct {
	Findings     []Finding   `json:"findings,omitempty"`
	TestsAdded   int         `json:"testsAdded,omitempty"`
	ChangesTests bool        `json:"changesTests,omitempty"`
	Experiments  Experiments `json:"experiments,omitzero"`
}

// Moved is the result of a Move job.
type Moved struct {
	// Problem is why the scratch tree could not be made, or why the work could not
	// be applied. In the second case Saved is the ref that holds it.
	Problem string `json:"problem,omitempty"`
	Saved   string `json:"saved,omitempty"`
	// Unseen is true if the work had changed in its scratch tree since it was checked.
	Unseen bool `json:"unseen,omitempty"`
}

// Landed is the result of a Land job. With neither Work nor Refusal, the files or
// the head have moved, and nothing was committed.
type Landed struct {
	Work *Work `json:"work,omitempty"`
	// Refusal is what a commit hook said as it refused.
	Refusal string `json:"refusal,omitempty"`
	// Rewritten is true if the files moved while a commit hook ran, and not before.
	Rewritten bool `json:"rewritten,omitempty"`
}

// Work is what an attempt has changed, and where that has gone.
type Work struct {
	Changes []FileChange `json:"changes,omitempty"`
	Base    string       `json:"base,omitempty"`   // the head that it built on
	Commit  string       `json:"commit,omitempty"` // if it landed
	Saved   string       `json:"saved,omitempty"`  // its ref, if it was shelved
	// Stayed says what could not be shelved, if anything.
	Stayed string `json:"stayed,omitempty"`
}

// A FileChange is one path of a task's work.
type FileChange struct {
	Path   string `json:"path"`
	Change string `json:"change"` // "created", "modified" or "deleted"
	// Mixed is true if the file also held uncommitted changes of the user's.
	Mixed bool `json:"mixed,omitempty"`
}

// Job returns a pending job, or nil.
func (s *State) Job(id int) *Job {
	if i := slices.IndexFunc(s.Jobs, func(job Job) bool { return job.ID == id }); i >= 0 {
		return &s.Jobs[i]
	}
	return nil
}

// Errands lists the jobs that a person's command waits for: the checks at a boundary,
// and any job of an attempt that was given up. They run even while
// the run stands still, in whichever process can take the driver's lock.
func (s *State) Errands() []Job {
	return except(s.Jobs, func(job Job) bool {
		a := s.Attempt(job.Task)
		return !job.Boundary && (a == nil || a.GivenUp == nil)
	})
}

// DueJobs lists the jobs that the driver should run now.
func (s *State) DueJobs() []Job {
	if s.Live() {
		return s.Jobs
	}
	return s.Errands()
}

func (m *machine) queue(job Job) {
	m.LastID++
	job.ID = m.LastID
	m.Jobs = plus(m.Jobs, job)
}

func (m *machine) dropJobs(test func(Job) bool) { m.Jobs = except(m.Jobs, test) }

// jobDone takes a job's result. One whose job has been dropped is stale, and ignored.
func (m *machine) jobDone(r *JobDone) {
	pending := m.Job(r.Job)
	if pending == nil {
		return
	}
	job, a := *pending, m.Attempt(pending.Task)
	m.charge(a, Usage{Seconds: r.Seconds})
	if r.Error != "" {
		m.jobFailed(job, a, r.Error)
		return
	}
	m.dropJobs(func(other Job) bool { return other.ID == job.ID })
	if r.Checked != nil && job.Workspace == Main {
		m.noteReceipts(job, r)
	} else if job.Workspace == Main && r.Files.Tree != "" {
		m.Gate.Files = r.Files
	}
	if r.Checked != nil {
		m.noteFlakes(r.Checked)
	}
	switch {
	case job.Kind == CommitCheckJob:
		m.Gate.CommitCheck = *cmp.Or(r.Commit, &CommitCheck{})
		m.Gate.CommitCheck.Tree = m.Gate.Files.Tree
	case job.Kind == SecondOpinionJob:
		m.secondOpinion(job.Task, cmp.Or(r.Opinion, &SecondOpinion{Problem: "it gave no answer"}))
	case job.Kind == PanelJob:
		m.beginRound(r.Panel, job.Known)
	case job.Boundary:
		m.passBoundary(m.receipts(job.Checks, r.Checked.Receipts, nil))
	case a == nil: // a check of the run's, which advance reads from the gate
	case job.Kind == CheckJob:
		m.checked(a, job, r.Checked, r.Files)
	case job.Kind == MoveJob:
		m.relocated(a, job.Workspace, r.Moved, r.Files)
	case job.Kind == LandJob:
		m.landed(a, r.Landed, r.Files)
	case job.Kind == ShelveJob:
		m.shelved(a, *r.Shelved)
	}
}

// jobFailed pauses the run, and leaves the job to run again once that is put
// right. Nothing stands in the way of an unbind, which then leaves the work in place.
func (m *machine) jobFailed(job Job, a *Attempt, words string) {
	switch {
	case m.unbinding() && a != nil:
		m.notice("The work on %s could not be shelved, and stays as it is: %s", a.Task, words)
		m.close(a, Todo, a.GivenUp.Summary, Work{})
	case job.Boundary:
		m.dropJobs(func(other Job) bool { return other.ID == job.ID })
		m.out.Unmet = words
	case m.Live():
		m.halt(Halt{Cause: GitTrouble, Reason: words, Remedy: "put that right"})
	default:
		m.out.Unmet = words
	}
}
