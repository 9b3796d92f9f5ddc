package roles

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	seeds      = flag.Uint64("seeds", 100, "how many random runs each property gets")
	traceLines = flag.Int("events", 25, "how many of the last events a failure shows")
)

type dice struct{ *rand.Rand }

func (r dice) chance(percent int) bool { return r.IntN(100) < percent }

func pick[T any](r dice, among ...T) T { return among[r.IntN(len(among))] }

func (r dice) status() Status {
	return pick(r, Todo, Doing, NeedReview, ResetRequired, Blocked, OnHold, Done, Done, Deferred, Failed, Skipped, "someday")
}

func (r dice) settings() Settings {
	s := Settings{
		Stop: pick(r, "", "", StopAtEpic, StopAtPhase, "T1"), OnFailure: pick(r, "", "", "", StopOnFailure),
		TDD: r.chance(10), Review: r.chance(30), NoVerify: r.chance(10),
		Limits: Limits{Attempts: r.IntN(4), Turns: pick(r, 0, 0, 7, 25), TaskTurns: pick(r, 0, 0, 0, 3), USD: pick(r, 0.0, 0, 0, 6)},
	}
	if !s.NoVerify {
		s.Verify, s.Until = []string{"test"}, pick(r, nil, []string{"smoke"})
	}
	return s
}

// plan makes one that a tracker could hold: a task depends only on lower
// numbers, wherever they stand in the file.
func (r dice) plan(most int) Plan {
	plan, phase, graph := Plan{Settings: r.settings()}, 0, r.chance(60)
	for _, n := range r.Perm(1 + r.IntN(most)) {
		phase += r.IntN(3) / 2
		task := Task{ID: fmt.Sprint("T", n+1), Title: fmt.Sprint("Build ", n), Status: Todo, Wave: pick(r, "", "", "1", "1", "2", "x")}
		if r.chance(85) {
			task.Phase, task.Milestone = fmt.Sprint("phase-", phase), fmt.Sprint("M", phase/2)
		}
		if r.chance(25) {
			task.Status = r.status()
		}
		for graph && n > 0 && r.chance(40) {
			task.Depends = append(task.Depends, fmt.Sprint("T", 1+r.IntN(n)))
		}
		task.Ticked, task.Verify = task.Status == Done, pick(r, nil, []string{"unit"})
		plan.Tasks = append(plan.Tasks, task)
	}
	return plan
}

func (r dice) tree() tree {
	return pick(r, tree{}, tree{}, tree{}, tree{tests: true}, red("test"), red("unit"), red("smoke"), tree{hangs: []string{"test"}},
		tree{tests: true, red: []string{"test"}}, tree{findings: []Finding{{ID: "skip-1", Blocking: true}}})
}

func (r dice) options() Options {
	o := Options{Mode: pick(r, ImplementationMode, ImplementationMode, ImplementationMode, ImplementationMode, ReviewMode, PlanningMode), AllowRed: r.chance(20)}
	o.FromSpec = o.Mode == ImplementationMode && r.chance(15)
	o.Feature = o.FromSpec
	return o
}

// A chaos is a world in which the dice play everyone, with up to eight slots.
type chaos struct {
	*world
	dice
	message string
	removed []Task
}

func newChaos(t *testing.T, seed uint64) *chaos {
	c := &chaos{world: newWorld(t, "", Settings{}), dice: dice{rand.New(rand.NewPCG(seed, 0))}}
	c.world.plan, c.unasked, c.reviewers = c.dice.plan(9), c.chance(30), pick(c.dice, nil, []string{"code"}, []string{"code", "qa"})
	if c.chance(15) {
		c.change(c.tree())
	}
	c.restart(c.options())
	return c
}

// restart has any driver take the epic, as after a crash.
func (c *chaos) restart(opts Options) string {
	if c.slots = pick(c.dice, 0, 0, 1, 2, 3, 1+c.IntN(8)); opts.Mode == PlanningMode {
		c.slots = 0
	}
	return c.step(c.starting(opts))
}

func (c *chaos) anyTask() string { return fmt.Sprint("T", 1+c.IntN(c.HighestID+1)) }

// finishOne ends any one of the jobs and turns in progress, or asks what is due.
func (c *chaos) finishOne(job func(Job) *JobDone, turn func(*Turn) Event) {
	jobs, turns := c.DueJobs(), except(c.Turns, func(t *Turn) bool { return !t.IsSent() })
	switch i := c.IntN(max(len(jobs)+len(turns), 1)); {
	case i < len(jobs):
		c.step(Event{Result: job(jobs[i]), Driven: true})
	case len(turns) > 0:
		c.step(turn(turns[i-len(jobs)]))
	case c.slots > 0:
		c.step(Event{Driven: true})
	default:
		c.step(c.replyTo(nil, "OK"))
	}
}

func (c *chaos) work() { c.finishOne(c.anyResult, c.anyEnd) }

// anyResult is a job's, which may fail, conflict, break the merge or rewrite the work.
func (c *chaos) anyResult(job Job) *JobDone {
	if c.chance(1) {
		return &JobDone{Job: job.ID, Error: "git failed"}
	}
	if a := c.Attempt(job.Task); job.Kind == MoveJob && job.Workspace == Scratch && !a.Restore && c.chance(4) {
		return &JobDone{Job: job.ID, Moved: &Moved{Problem: "the setup failed"}}
	}
	c.hookRefuses, c.conflicts, c.doubtsWaivers = c.chance(4), c.chance(20), true
	r := c.answer(job)
	switch {
	case job.Kind == MoveJob && job.Workspace == Main && c.chance(20):
		if _, known := c.trees[r.Files.Tree]; !known && r.Files.Work != "" && r.Files.Tree != c.Attempt(job.Task).Files.Tree {
			c.trees[r.Files.Tree] = tree{red: []string{"test"}, findings: c.trees[r.Files.Work].findings}
		}
	case job.Kind == CheckJob && job.Scan && job.Task != "" && c.chance(5):
		c.changeIn(&Turn{Task: job.Task}, c.tree())
		r.Files = c.spaceOf(job.Workspace, job.Task).files()
	case job.Kind == ShelveJob && c.chance(15):
		r.Shelved.Stayed = "a commit stayed"
	}
	return r
}

// anyEnd is a turn's: honest, lying, silent, repeated, malformed or lost.
func (c *chaos) anyEnd(t *Turn) Event {
	c.now = c.now.Add(time.Duration(c.IntN(900)) * time.Second)
	if t.Workspace != "" && (t.Role == Engineer && c.chance(80) || c.chance(5)) {
		c.changeIn(t, c.tree())
	}
	played := Played{Turn: t.Number, USD: c.Float64()}
	switch n := c.IntN(100); {
	case n < 3 && c.slots > 0:
		return Event{Lost: &Lost{Played: played, Stall: pick(c.dice, "", "it died")}, Driven: true}
	case n < 6:
		kind := pick(c.dice, Overload, Overload, UsageLimit, BadRequest, SignIn, UnknownFailure)
		return Event{APIError: &APIError{Played: played, Kind: kind, Since: c.now}, Driven: true}
	}
	next := c.anyTask()
	if offers := c.Offers(t); len(offers) > 0 && c.chance(90) {
		next = pick(c.dice, offers...).ID
	}
	verdict := pick(c.dice, Accept, Accept, Accept, Accept, Accept, Rework, Rework, Fail, Ask, "")
	if c.chance(95) {
		c.message = c.blockFor(t, "verdict: "+string(verdict), "next: "+next, "question: why?", "files: a.go", "decisions: one",
			pick(c.dice, "", "waive: skip-1: fine", "waive: tests-pass-at-once: fine\n- no-tests: fine", serious))
	}
	if c.chance(8) {
		c.message = pick(c.dice, "", "The epic is complete.", c.message[:c.IntN(len(c.message)+1)])
	}
	e := c.replyTo(t, c.message)
	e.Reply.Played = played
	return e
}

// meddle is anything else that an agent or its host can do.
func (c *chaos) meddle() {
	switch n := c.IntN(10); {
	case n < 5:
		c.editTracker()
	case n < 7:
		stale := &JobDone{Job: c.LastID + 1, Landed: &Landed{Work: &Work{}}}
		c.step(pick(c.dice, Event{Typed: &Typed{}}, Event{}, Event{Driven: true}, Event{Result: stale, Driven: true}))
	case n < 8:
		c.restart(c.options())
	default:
		c.steer(true)
	}
}

func (c *chaos) steer(agent bool) {
	kind := pick(c.dice, PauseAct, ResumeAct, ResumeAct, ResumeAct, NoteAct, AnswerAct, RetryAct, RetryAct, SkipAct, ApproveAct, UnbindAct)
	idle := c.slots == 0 && !agent && c.chance(20)
	c.step(Event{Act: &Act{Kind: kind, Task: c.anyTask(), Text: "text", Agent: agent, Now: c.chance(30), AgentIdle: idle, JobsIdle: idle}})
}

func (c *chaos) editTracker() {
	plan := &c.world.plan
	if len(plan.Tasks) == 0 || c.chance(15) {
		n := c.HighestID
		for _, task := range slices.Concat(plan.Tasks, c.removed) {
			n = max(n, TaskNumber(task.ID))
		}
		c.add(fmt.Sprintf("T%d verify=new", n+1))
		return
	}
	task := &plan.Tasks[c.IntN(len(plan.Tasks))]
	switch c.IntN(9) {
	case 0, 1:
		task.Status, task.Ticked = c.status(), c.chance(30)
	case 2:
		task.Verify, task.Hold = []string{"true"}, pick(c.dice, "", "legal")
	case 3:
		plan.Settings = c.settings()
	case 4:
		c.broken = "tracker.md:1: broken"
	case 5:
		if other := pick(c.dice, plan.Tasks...); TaskNumber(other.ID) < TaskNumber(task.ID) {
			task.Depends = plus(task.Depends, other.ID)
		}
	case 6:
		other := &plan.Tasks[c.IntN(len(plan.Tasks))]
		*task, *other = *other, *task
	case 7:
		gone := *task
		gone.Depends = nil
		c.removed = append(c.removed, gone)
		c.remove(gone.ID)
		for i := range plan.Tasks {
			plan.Tasks[i].Depends = without(plan.Tasks[i].Depends, []string{gone.ID})
		}
	default:
		for _, task := range c.removed {
			if plan.Task(task.ID) == nil {
				plan.Tasks = append(plan.Tasks, task)
			}
		}
	}
}

func (c *chaos) mend() {
	if c.chance(40) {
		c.broken = ""
	}
}

func eachSeed(t *testing.T, property func(c *chaos)) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { property(newChaos(t, seed)) })
	}
}

func TestARunEndsWithoutAPerson(t *testing.T) {
	eachSeed(t, func(c *chaos) {
		// A turn leads to a few jobs at most.
		for events := 0; c.Live(); events++ {
			if events > 10*c.Terms.Settings.Limits.Turns+50 {
				c.failf("still running after %d events", events)
			}
			if c.mend(); c.chance(10) {
				c.meddle()
			}
			c.work()
		}
	})
}

// Whatever has happened, a person who does as each ending says, with an honest
// agent, reaches success.
func TestEveryNextStepWorks(t *testing.T) {
	eachSeed(t, func(c *chaos) {
		for range c.IntN(120) {
			switch c.mend(); {
			case !c.Open && c.chance(50):
				c.restart(c.options())
			case c.chance(6) || !c.Live() && c.chance(60):
				c.steer(false)
			case c.chance(2):
				c.step(Event{Halt: &Halt{Cause: Interrupted, Reason: "Esc"}})
			case c.chance(15):
				c.meddle()
			default:
				c.work()
			}
		}
		c.broken, c.hookRefuses, c.conflicts, c.doubtsWaivers = "", false, false, false
		for range 1000 {
			switch {
			case c.Status == Success && c.Mode != PlanningMode:
				return
			case c.Live() || len(c.DueJobs()) > 0:
				c.finishOne(c.answer, c.honestEnd)
			case c.Open && c.Mode != PlanningMode:
				c.takeNextStep()
			case c.restart(Options{Usual: "test"}) != "":
				c.equal(len(c.world.plan.Tasks), "0")
				return
			}
		}
		c.failf("no success")
	})
}

func (c *chaos) honestEnd(t *Turn) Event {
	lines := []string{"verdict: accept", "files: a.go", "waive:", "- skip-1: fine", "- no-tests: fine", "- tests-pass-at-once: fine", "- tests-not-red: fine"}
	switch a := c.Attempt(t.Task); {
	case t.Role == Engineer:
		c.changeIn(t, tree{})
	case t.Role == Planner:
		c.world.plan = Plan{Settings: Settings{Verify: []string{"test"}}, Tasks: parseTasks(fmt.Sprint("T", c.HighestID+1))}
	case a != nil && (FirstFailed(a.Checks) != nil || a.Files.Work == "" || slices.ContainsFunc(a.Findings, func(f Finding) bool { return f.Refusal != "" })):
		lines = []string{"verdict: rework"}
	}
	if offers := c.Offers(t); len(offers) > 0 {
		lines = append(lines, "next: "+offers[0].ID)
	}
	return c.replyTo(t, c.blockFor(t, lines...))
}

// takeNextStep fixes the code, and runs one of the commands that the ending names.
func (c *chaos) takeNextStep() {
	c.changeIn(&Turn{}, tree{})
	var ways []Event
	words := strings.FieldsFunc(c.Ending.NextStep, func(r rune) bool { return strings.ContainsRune(` ,.;"`, r) })
	for i, word := range words[1:] {
		switch kind := ActKind(word); {
		case word == "implementation" || word == "run":
			ways = append(ways, c.starting(Options{}))
		case word == "continue":
			ways = append(ways, Event{Act: &Act{Kind: ResumeAct}})
		case words[i] != "epicloop":
		case kind == ResumeAct || kind == NoteAct || kind == UnbindAct || kind == ApproveAct && c.Ending.Cause == OpenFindings:
			ways = append(ways, Event{Act: &Act{Kind: kind}})
		case kind == AnswerAct || kind == RetryAct || kind == SkipAct:
			ways = append(ways, Event{Act: &Act{Kind: kind, Task: words[i+2]}})
		}
	}
	if len(ways) == 0 {
		c.failf("no command in %q", c.Ending.NextStep)
	}
	// An act since the ending may have made its words out of date, and then the
	// run, taken up again, must end with fresh ones.
	fresh := c.last[len(c.last)-1].Ended && c.seen == c.json(c.world.plan)
	if c.step(pick(c.dice, ways...)) != "" {
		if fresh {
			c.failf("%q does not work", c.Ending.NextStep)
		}
		c.must(Event{Act: &Act{Kind: ResumeAct}})
	}
}
