package roles

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// A world feeds events to Next, and makes up the tracker, the work trees and the
// results of jobs. It decides nothing, and holds every decision to the machine's promises.
type world struct {
	State
	t   *testing.T
	now time.Time

	plan   Plan
	seen   string // the tracker as the ledger last had it
	broken string

	main    space
	scratch map[string]*space // by task
	shelf   map[string]string // the latest shelved work of each task
	trees   map[string]tree   // what is true of each work and each base
	commits int

	slots                           int // 0 is a live session
	unasked, hookRefuses, conflicts bool
	doubtsWaivers                   bool // some second opinions disagree, and some cannot be had
	reviewers                       []string
	noPrompt                        string
	survey                          Survey

	last   []Decision // of the last event and the jobs that followed it
	ran    []string   // the checks that those ran
	landed []Closure
	said   int
	trace  []string
}

// A space is a work tree: a base, and perhaps one task's work on top.
type space struct {
	base, work string
	commit     int
}

func (s *space) files() Files {
	return Files{Tree: s.base + s.work, Base: s.base, Work: s.work, Commit: fmt.Sprint(s.commit)}
}

// A tree is what the checks and the scan would say of some content.
type tree struct {
	red, hangs []string
	findings   []Finding
	tests      bool
}

func (tr tree) result(command string) Result {
	switch {
	case slices.Contains(tr.red, command):
		return Red
	case slices.Contains(tr.hangs, command):
		return TimedOut
	}
	return Passed
}

func red(commands ...string) tree { return tree{red: commands} }

// treeOf prefers what is known of the very tree, as after a merge that went wrong.
func (w *world) treeOf(s *space) tree {
	if tr, known := w.trees[s.base+s.work]; known {
		return tr
	}
	return w.trees[s.work]
}

// parseTasks reads tasks such as "T1; T2 needs=T1 m=M1 is=on-hold".
func parseTasks(text string) []Task {
	var tasks []Task
	for line := range strings.SplitSeq(text, ";") {
		fields := strings.Fields(line)
		task := Task{ID: fields[0], Title: "Build " + fields[0], Status: Todo}
		for _, field := range fields[1:] {
			key, value, _ := strings.Cut(field, "=")
			list := strings.Split(value, ",")
			map[string]func(){
				"needs":  func() { task.Depends = list },
				"verify": func() { task.Verify = list },
				"accept": func() { task.Acceptance = list },
				"m":      func() { task.Milestone = value },
				"p":      func() { task.Phase = value },
				"wave":   func() { task.Wave = value },
				"hold":   func() { task.Hold = value },
				"kind":   func() { task.Kind = value },
				"tdd":    func() { task.TDD = new(value == "yes") },
				"is":     func() { task.Status, task.Ticked = Status(value), value == "done" },
			}[key]()
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// newWorld has the check "test", unless the settings say otherwise.
func newWorld(t *testing.T, tasks string, settings Settings) *world {
	if settings.Verify == nil && !settings.NoVerify {
		settings.Verify = []string{"test"}
	}
	w := &world{
		t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), plan: Plan{Settings: settings}, reviewers: []string{"code"},
		main: space{base: "b"}, scratch: map[string]*space{}, shelf: map[string]string{}, trees: map[string]tree{},
	}
	if tasks != "" {
		w.add(tasks)
	}
	return w
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n\n%s", fmt.Sprintf(format, args...), strings.Join(w.trace[max(len(w.trace)-*traceLines, 0):], "\n"))
}

func (w *world) json(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		w.t.Fatal(err)
	}
	return string(data)
}

// step gives the machine one event, and returns its refusal, if any. The state then
// goes through JSON, as it does between any two steps.
func (w *world) step(e Event) string {
	w.t.Helper()
	w.observe(&e)
	before, state, event := w.State, w.json(w.State), w.json(e)
	next, d := Next(before, e)
	if w.json(before) != state || w.json(e) != event {
		w.failf("Next changed its arguments on %s", e.Name())
	}
	if d.Refusal != "" {
		w.trace = append(w.trace, fmt.Sprintf("%s refused: %s", e.Name(), d.Refusal))
		return d.Refusal
	}
	w.State = State{}
	stored := w.json(next)
	if err := json.Unmarshal([]byte(stored), &w.State); err != nil || w.json(w.State) != stored {
		w.failf("the state does not survive being stored: %v", err)
	}
	w.last = append(w.last, d)
	w.trace = append(w.trace, w.describe(before, e))
	w.holdToPromises(before, e, d)
	w.writeTracker(e, d)
	return ""
}

func (w *world) describe(before State, e Event) string {
	line := e.Name()
	switch {
	case e.Reply != nil:
		line += fmt.Sprintf(" %d %.90q", e.Reply.Turn, e.Reply.Text)
	case e.Act != nil:
		line += fmt.Sprintf(" %s agent=%v", e.Act.Task, e.Act.Agent)
	case e.Start != nil:
		line += fmt.Sprintf(" %s slots=%d", e.Start.Options.Mode, e.Start.Slots)
	case e.Result != nil:
		line += fmt.Sprint(" ", e.Result.Job, " ", cmp.Or(before.Job(e.Result.Job), &Job{}).Kind, " ", e.Result.Error)
	}
	line += fmt.Sprintf(" → %s %s; %s;", w.Status, w.Ending.Reason, w.statuses())
	for _, a := range w.Attempts {
		line += fmt.Sprintf(" (%s %s %s)", a.Task, a.Phase, a.Workspace)
	}
	for _, t := range w.Turns {
		line += fmt.Sprintf(" <%d %s %s+%s sent=%v>", t.Number, t.Role, t.Task, t.Offer, t.IsSent())
	}
	for _, job := range w.Jobs {
		line += fmt.Sprintf(" [%d %s %s %s]", job.ID, job.Kind, job.Task, job.Workspace)
	}
	return line
}

// observe adds to an event what a step reads from its surroundings.
func (w *world) observe(e *Event) {
	e.At, e.Unasked, e.NoPrompt, e.Head = w.now, w.unasked, w.noPrompt, fmt.Sprint(w.main.commit)
	if e.Typed != nil || e.Name() == string(NoteAct) {
		return
	}
	planning := e.Start != nil && e.Start.Options.Mode == PlanningMode || e.Reply != nil && w.Mode == PlanningMode
	known := w.Frozen() && e.Name() != string(ApproveAct) && w.seen == w.json(w.plan)
	if e.Tracker.Broken = w.broken; w.broken == "" && !known && !planning {
		plan := w.plan
		plan.Tasks = slices.Clone(plan.Tasks)
		e.Tracker.Plan = &plan
	}
}

func (w *world) writeTracker(e Event, d Decision) {
	for _, c := range d.Closed {
		if delete(w.scratch, c.Attempt.Task); c.Status == Done {
			w.landed = append(w.landed, c)
		} else if c.Attempt.Workspace == Main {
			w.main.work = ""
		}
	}
	if e.Typed != nil || e.Name() == string(NoteAct) || w.broken != "" || e.Tracker.Plan == nil && w.seen != w.json(w.plan) {
		return
	}
	w.plan.Tasks = append(w.plan.Tasks, d.Added...)
	for i := range w.plan.Tasks {
		task := &w.plan.Tasks[i]
		entry := w.entry(task.ID)
		switch {
		case entry == nil:
			continue
		case entry.Question != "" && task.Hold == "":
			task.Hold = entry.Question
		case !entry.Status.Waiting() && !task.Status.Closed():
			task.Hold = ""
		}
		if written(*task) != entry.Status || task.Ticked != (entry.Status == Done) {
			task.Status, task.Ticked = entry.Status, entry.Status == Done
		}
	}
	w.seen = w.json(w.plan)
}

func (w *world) spaceOf(where Workspace, task string) *space {
	if where == Scratch {
		return w.scratch[task]
	}
	return &w.main
}

// answer does a job. One of a kind that it does not know has an empty result.
func (w *world) answer(job Job) *JobDone {
	r, s, a := &JobDone{Job: job.ID}, w.spaceOf(job.Workspace, job.Task), w.Attempt(job.Task)
	switch job.Kind {
	case CheckJob:
		r.Checked = w.check(job, s)
	case MoveJob:
		r.Moved = &Moved{}
		work := w.shelf[job.Task]
		if a.Workspace == Scratch {
			work = w.scratch[job.Task].work
			r.Moved.Unseen = work != a.Files.Work
		} else if !a.Restore {
			work = ""
		}
		if job.Workspace == Scratch {
			s = new(w.main)
			w.scratch[job.Task] = s
		}
		if s.work = work; work != "" && w.conflicts {
			s.work, r.Moved.Problem, r.Moved.Saved = "", "it conflicts", "refs/saved"
		}
	case LandJob:
		r.Landed = &Landed{}
		switch now := s.files(); {
		case now.Work != a.Accepted.Work || now.Work != a.Files.Work || now.Commit != a.Files.Commit:
		case w.hookRefuses:
			r.Landed.Refusal = "lint failed"
		default:
			w.commits++
			w.trees[now.Tree], *s = w.treeOf(s), space{base: now.Tree, commit: w.commits}
			r.Landed.Work = &Work{Commit: fmt.Sprint(w.commits)}
		}
	case ShelveJob:
		if r.Shelved = (&Work{}); s.work != "" {
			w.shelf[job.Task], s.work, r.Shelved.Saved = s.work, "", "refs/saved"
		}
	case SecondOpinionJob:
		r.Opinion = &SecondOpinion{}
		if w.LastID%3 == 0 && w.doubtsWaivers {
			r.Opinion.Problem = "no host"
		} else if w.LastID%3 == 1 && w.doubtsWaivers {
			r.Opinion.Refused = []string{w.EvidenceOn(a).WaivedBy("")[0].ID}
		}
	case PanelJob:
		r.Panel = &Panel{Reviewers: w.reviewers}
	}
	if s != nil {
		r.Files = s.files()
	}
	return r
}

func (w *world) check(job Job, s *space) *Checked {
	tr, checked := w.treeOf(s), &Checked{Before: s.files()}
	for _, c := range job.Checks {
		if c.Source != CoverageCheck && !w.Terms.MayRun(c.Command, w.unasked) {
			w.failf("%s was run, and nobody approved it", c.Command)
		}
		known := func(r Receipt) bool { return r.Command == c.Command && r.Tree == checked.Before.Tree }
		if !slices.ContainsFunc(job.Known, known) {
			w.ran = append(w.ran, c.Command)
		}
		checked.Receipts = append(checked.Receipts, Receipt{Check: c, Tree: checked.Before.Tree, Result: tr.result(c.Command), Log: "check.log"})
	}
	if job.Scan && s.work != "" {
		checked.Scan = Scan{Findings: tr.findings, ChangesTests: tr.tests}
	}
	return checked
}

// feed gives the machine an event, and then the result of each job that falls to
// whoever fed it: all that are due to the driver, and the errands to a person.
func (w *world) feed(e Event) string {
	w.t.Helper()
	w.last, w.ran = nil, nil
	refusal := w.step(e)
	for refusal == "" {
		jobs := w.Errands()
		if e.Driven {
			jobs = w.DueJobs()
		}
		if len(jobs) == 0 {
			break
		} else if len(w.last) > 20*len(w.Tasks)+20 {
			w.failf("jobs follow each other without end")
		}
		w.step(Event{Result: w.answer(jobs[0]), Driven: e.Driven})
		refusal = w.last[len(w.last)-1].Unmet
	}
	return refusal
}
