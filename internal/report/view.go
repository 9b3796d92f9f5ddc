// Package report is the one view of an epic that every command which looks at
// it shares, and the documents that are written from that view. It takes no
// lock and writes nothing.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/shell"
	"epicloop/roles"
)

// A View is where an epic stands. As JSON it is the output of status, in which
// every field is always present and no list is null.
type View struct {
	Slug   string          `json:"slug"`
	Mode   roles.Mode      `json:"mode"`
	State  roles.RunStatus `json:"state"`
	Reason string          `json:"reason"`
	Role   roles.Role      `json:"role"`
	Turn   int             `json:"turn"`
	Task   string          `json:"task"` // the first of InHand
	InHand []InHand        `json:"inHand"`

	Title   string      `json:"title"`
	Cause   roles.Cause `json:"cause"`
	Next    string      `json:"next"` // the way on
	Pausing bool        `json:"pausing"`
	Stage   roles.Stage `json:"stage"`
	Branch  string      `json:"branch"`
	Driver  Driver      `json:"driver"`

	Progress Progress `json:"progress"`
	// Used is the total of all the epic's runs.
	Used   roles.Usage   `json:"used"`
	Limits []roles.Gauge `json:"limits"`
	// SecondsLeft is the open tasks at the mean pace of the done ones; nil if
	// there are none of either.
	SecondsLeft *float64 `json:"secondsLeft"`

	// PendingEdits and Additions are how the tracker, as it is now, differs from the
	// frozen terms. Each is a sentence, with "-" and "+" lines under it.
	PendingEdits []string `json:"pendingEdits"`
	Additions    []string `json:"additions"`

	Needs    []Need    `json:"needs"`
	Waivers  []Waiver  `json:"waivers"`
	Warnings []string  `json:"warnings"` // the reviewers', of every round
	Shelved  []Shelved `json:"shelved"`
	Change   Change    `json:"change"`   // see FindChange
	Problems []string  `json:"problems"` // files that could not be read
	Phases   []Phase   `json:"phases"`
	Tasks    []Task    `json:"tasks"`

	Epic   epicstate.Epic    `json:"-"`
	Record *epicstate.Record `json:"-"`
	Now    time.Time         `json:"-"`
	// Settings are the frozen ones during a run, and otherwise the tracker's.
	Settings roles.Settings `json:"-"`
	// Away is the branch that has the work, if it is not the one checked out.
	Away string `json:"-"`
	// Complete makes the commands in a text work as they are printed.
	Complete func(string) string `json:"-"`

	warnings []roles.Opinion // as they are stored
	plan     *roles.Plan
	index    map[string]int            // into Tasks
	commits  map[string]git.TaskCommit // nil until they are asked for
}

// InHand is a task that is being worked on.
type InHand struct {
	Task  string             `json:"task"`
	Phase roles.AttemptPhase `json:"phase"`
	Role  roles.Role         `json:"role"` // whose turn is pending or comes next
	Turn  int                `json:"turn"`
}

// A Task is one task with its evidence.
type Task struct {
	ID       string       `json:"id"`
	Title    string       `json:"title"`
	Status   roles.Status `json:"status"`
	Phase    string       `json:"phase"` // its title
	Depends  []string     `json:"depends"`
	Verified bool         `json:"verified"`
	Proof    roles.Proof  `json:"proof"` // empty unless it is done
	Attempts int          `json:"attempts"`
	// Note is the question that holds the task, or why it is not done.
	Note    string `json:"note"`
	Removed bool   `json:"removed"` // from the tracker, during the run

	PhaseID    string   `json:"-"`
	Acceptance []string `json:"-"`
	Verify     []string `json:"-"`
	Issue      string   `json:"-"`
	// Aside is true if the task is not done and does not stand in the way of success.
	Aside bool `json:"-"`
	// Handoff is how the latest work on the task ended, which may be before
	// the task was reopened. Attempt is set for a task in hand.
	Handoff *epicstate.Handoff `json:"-"`
	Attempt *roles.Attempt     `json:"-"`
}

// A Phase is the tasks under one heading. Those under none share a Phase with no ID.
type Phase struct {
	ID        string `json:"id"`
	Title     string `json:"title"`
	Milestone string `json:"milestone"`
	Progress
	// Advisory is what the phase's validation found, if it did not pass.
	Advisory   string                `json:"advisory"`
	Validation *epicstate.Validation `json:"-"`
}

// Name is the phase's title after its milestone's id.
func (p Phase) Name() string { return strings.TrimSpace(p.Milestone + " " + cmp.Or(p.Title, "Tasks")) }

// Progress counts tasks. The other counts add up to Total.
type Progress struct {
	Total   int `json:"total"`
	Done    int `json:"done"`
	Open    int `json:"open"`
	Waiting int `json:"waiting"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"` // or deferred
}

func (p *Progress) count(status roles.Status) {
	p.Total++
	switch {
	case status == roles.Done:
		p.Done++
	case status == roles.Failed:
		p.Failed++
	case status.Open():
		p.Open++
	case status.Waiting():
		p.Waiting++
	default:
		p.Skipped++
	}
}

// String gives the counts that are not zero: "3 of 5 done, 1 failed".
func (p Progress) String() string {
	text := fmt.Sprintf("%d of %d done", p.Done, p.Total)
	for i, n := range []int{p.Failed, p.Waiting, p.Skipped} {
		if n > 0 {
			text += fmt.Sprintf(", %d %s", n, []string{"failed", "waiting", "skipped"}[i])
		}
	}
	return text
}

// Locate returns the epic as a person means it: in the worktree where its run
// is, or where a headless one ended.
func Locate(epic epicstate.Epic, record *epicstate.Record) epicstate.Epic {
	if record.State.Open || !epic.Exists() || record.Driver.Headless {
		return epic.Follow(record)
	}
	return epic
}

// Open is Load with the record that is stored, in the worktree where the run is.
// If its work is on another branch, the records are read from there.
func Open(epic epicstate.Epic, now time.Time) (*View, error) {
	record, err := epic.Load()
	if err != nil {
		return nil, err
	}
	// The tracker has yet to show a success whose records a crash has kept from the disk.
	if state := &record.State; !state.Open && state.Status == roles.Success && epic.Unfinished(record) != nil {
		state.Open, state.Status, state.Ending = true, roles.Running, roles.Ending{}
	}
	epic = Locate(epic, record)
	away := epic.Away(record)
	if away == "" {
		return Load(epic, record, now)
	}
	v, err := Load(epic.OnBranch(away), record, now)
	if err != nil {
		return nil, err
	}
	if v.Away = away; v.Cause != roles.GitTrouble {
		v.Next = "git switch " + shell.Quote(away) + ", then: " + v.Next
	}
	return v, nil
}

// Load reads the tracker, the handoffs and the validations; telemetry and git
// are read only by the methods that need them. A tracker that cannot be read is
// an error unless a run or a planner is at work, and then one of Problems.
func Load(epic epicstate.Epic, record *epicstate.Record, now time.Time) (*View, error) {
	v := &View{
		Slug: epic.Slug, Epic: epic, Record: record, Now: now,
		InHand: []InHand{}, Limits: []roles.Gauge{}, Needs: []Need{}, Waivers: []Waiver{}, Problems: []string{}, Phases: []Phase{},
		Warnings: []string{}, Shelved: []Shelved{}, Change: Change{Conflicts: []string{}}, Complete: epic.Completer(record),
	}
	state := &record.State
	plan := &roles.Plan{}
	if state.Frozen() {
		v.PendingEdits = state.Drift // all that is known if the tracker cannot be read
	}
	switch parsed, err := epic.Tracker(); {
	case err == nil:
		if plan = &parsed.Plan; state.Frozen() {
			runnable := parsed.Runnable()
			v.PendingEdits, v.Additions = state.PendingEdits(runnable), state.Additions(runnable)
		}
	case !state.Open && state.Mode != roles.PlanningMode:
		return nil, err
	case errors.Is(err, fs.ErrNotExist):
		v.Problems = append(v.Problems, epic.Rel(epicstate.TrackerFile)+" is missing")
	default:
		v.Problems = append(v.Problems, "the tracker does not parse: "+err.Error())
	}
	v.PendingEdits, v.Additions = orEmpty(v.PendingEdits), orEmpty(v.Additions)
	v.plan, v.Title, v.Settings = plan, plan.Title, plan.Settings
	if v.Title == "" || strings.EqualFold(v.Title, "tracker") {
		v.Title = epic.Slug
	}
	if state.Frozen() {
		v.Settings = state.Terms.Settings
		v.takeLedger(plan)
	} else {
		v.takePlan(plan)
	}
	for _, task := range epic.HandedOff() {
		if t := v.task(task); t != nil {
			handoff, err := epic.Handoff(task)
			t.Handoff = handoff
			v.note(err)
		}
	}
	v.groupPhases(plan)
	v.weighEvidence()
	v.takeStatus()
	v.takeWarnings()
	v.findShelved()
	v.Next = v.Complete(v.Next)
	for i := range v.Needs {
		v.Needs[i].Next = v.Complete(v.Needs[i].Next)
	}
	return v, nil
}

func (v *View) takePlan(plan *roles.Plan) {
	v.makeRoom(len(plan.Tasks))
	for _, t := range plan.Tasks {
		if t.Hold != "" && t.Status.Open() {
			t.Status = roles.OnHold
		}
		v.add(Task{
			ID: t.ID, Title: t.Title, Status: t.Status, PhaseID: t.Phase, Depends: t.Depends, Note: t.Hold,
			Acceptance: t.Acceptance, Verify: t.Verify, Issue: t.Issue,
			Aside: t.Status == roles.Deferred || t.Status == roles.Skipped,
		})
	}
}

// takeLedger takes from the tracker only what the ledger does not keep.
func (v *View) takeLedger(plan *roles.Plan) {
	state := &v.Record.State
	v.makeRoom(len(state.Tasks))
	for i := range state.Tasks {
		e := &state.Tasks[i]
		v.add(Task{
			ID: e.ID, Title: e.Title, Status: e.Status, PhaseID: e.Phase, Depends: e.Depends, Note: cmp.Or(e.Question, e.Hold),
			Acceptance: e.Criteria(), Verify: e.Commands(), Removed: e.Removed, Aside: e.Aside,
		})
	}
	for _, written := range plan.Tasks {
		if t := v.task(written.ID); t != nil {
			t.Issue = written.Issue
		}
	}
	for _, a := range state.Attempts {
		v.task(a.Task).Attempt = a
		hand := InHand{Task: a.Task, Phase: a.Phase, Role: roles.Techlead, Turn: state.LastTurn}
		if t := state.TurnOn(a.Task); t != nil {
			hand.Turn = t.Number
		}
		if a.Phase == roles.Building {
			hand.Role = roles.Engineer
		}
		v.InHand = append(v.InHand, hand)
	}
}

func (v *View) makeRoom(tasks int) {
	v.Tasks, v.index = make([]Task, 0, tasks), make(map[string]int, tasks)
}

func (v *View) add(t Task) {
	t.Depends = orEmpty(t.Depends)
	v.index[t.ID] = len(v.Tasks)
	v.Tasks = append(v.Tasks, t)
	v.Progress.count(t.Status)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func (v *View) task(id string) *Task {
	if i, ok := v.index[id]; ok {
		return &v.Tasks[i]
	}
	return nil
}

// Find returns the task that a person means by an id such as "t3" or "T-3", or nil.
func (v *View) Find(typed string) *Task {
	if t := v.task(typed); t != nil {
		return t
	}
	ledger := roles.State{Tasks: make([]roles.Entry, len(v.Tasks))}
	for i := range v.Tasks {
		ledger.Tasks[i].ID = v.Tasks[i].ID
	}
	if e := ledger.Entry(typed); e != nil {
		return v.task(e.ID)
	}
	return nil
}

func (v *View) note(problem error) {
	if problem != nil {
		v.Problems = append(v.Problems, strings.ReplaceAll(problem.Error(), v.Epic.Root+string(os.PathSeparator), ""))
	}
}

func (v *View) groupPhases(plan *roles.Plan) {
	headings := make(map[string]roles.Phase, len(plan.Phases))
	for _, heading := range plan.Phases {
		headings[heading.ID] = heading
	}
	at := map[string]int{}
	for i := range v.Tasks {
		t := &v.Tasks[i]
		if _, seen := at[t.PhaseID]; !seen {
			at[t.PhaseID] = len(v.Phases)
			heading := headings[t.PhaseID]
			v.Phases = append(v.Phases, Phase{ID: t.PhaseID, Title: cmp.Or(heading.Title, t.PhaseID), Milestone: heading.Milestone})
		}
		phase := &v.Phases[at[t.PhaseID]]
		t.Phase = phase.Title
		phase.count(t.Status)
	}
	for i := range v.Phases {
		if phase := &v.Phases[i]; phase.ID != "" {
			validation, err := v.Epic.Validation(phase.ID)
			if v.note(err); validation != nil {
				phase.Validation, phase.Advisory = validation, validation.Advisory()
			}
		}
	}
}
