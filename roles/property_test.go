package roles

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 150, "how many random runs each property gets")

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
		Limits: Limits{Attempts: r.IntN(4), Turns: pick(r, 0, 0, 7, 25), TaskTurns: pick(r, 0, 0, 0, 3)},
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

// A chaos is a world in which the dice play everyone.
type chaos struct {
	*world
	dice
	message string
	removed []Task
}

func newChaos(t *testing.T, seed uint64) *chaos {
	c := &chaos{world: newWorld(t, "", Settings{}), dice: dice{rand.New(rand.NewPCG(seed, 0))}}
	c.world.plan, c.unasked, c.reviewers = c.dice.plan(7), c.chance(30), pick(c.dice, nil, []string{"code"}, []string{"code", "qa"})
	if c.chance(15) {
		c.change(c.dice.tree())
	}
	c.feed(Event{Kind: Start, Options: c.options()})
	return c
}

func (c *chaos) anyTask() string { return fmt.Sprint("T", 1+c.IntN(c.HighestID+1)) }

// turn is the agent's: honest, lying, silent, repeated or malformed.
func (c *chaos) turn() {
	if c.Live() && c.Sent && c.Wave() != nil && c.chance(50) {
		c.conflicts = c.chance(25)
		c.draft(c.anyTask())
		return
	}
	if c.Role == Engineer && c.chance(80) || c.chance(5) {
		c.change(c.dice.tree())
	}
	next := c.anyTask()
	if ready := c.Ready(); len(ready) > 0 && c.chance(90) {
		next = pick(c.dice, ready...).ID
	}
	verdict := pick(c.dice, Accept, Accept, Accept, Accept, Accept, Rework, Rework, Fail, Ask, "")
	if c.chance(95) {
		c.message = c.block("verdict: "+string(verdict), "next: "+next, "question: why?", "files: a.go", "decisions: one",
			pick(c.dice, "", "waive: skip-1: fine", "waive: tests-pass-at-once: fine\n- no-tests: fine", serious))
	}
	if c.chance(8) {
		c.message = pick(c.dice, "", "The epic is complete.", c.message[:c.IntN(len(c.message)+1)])
	}
	c.hookRefuses = c.chance(4)
	c.must(Event{Kind: Stop, Text: c.message, Used: Usage{Seconds: float64(c.IntN(900))}})
}

// meddle is anything else that an agent or its host can do.
func (c *chaos) meddle() {
	switch n := c.IntN(10); {
	case n < 5:
		c.editTracker()
	case n < 7:
		c.feed(Event{Kind: pick(c.dice, Typed, Stalled, Retried, Proceed, Applied), Text: "trouble"})
	case n < 8:
		c.feed(Event{Kind: Start, Options: c.options()})
	default:
		c.steer(true)
	}
}

func (c *chaos) steer(agent bool) {
	kind := pick(c.dice, PauseAct, ResumeAct, ResumeAct, ResumeAct, NoteAct, AnswerAct, RetryAct, RetryAct, SkipAct, ApproveAct, UnbindAct)
	c.feed(Event{Kind: kind, Task: c.anyTask(), Text: "text", Agent: agent, Now: c.chance(30), Unsent: c.chance(20)})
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
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { property(newChaos(t, seed)) })
	}
}

func TestARunEndsWithoutAPerson(t *testing.T) {
	eachSeed(t, func(c *chaos) {
		// Each Stop is a turn, unless meddling made it the first of a start.
		for stops := 0; c.Live(); stops++ {
			if stops > 2*c.Terms.Settings.Limits.Turns+5 {
				c.failf("still running after %d Stops", stops)
			}
			if c.mend(); c.chance(15) {
				c.meddle()
			}
			c.turn()
		}
	})
}

// Whatever has happened, a person who does as each ending says, with an honest
// agent, reaches success.
func TestEveryWayOnWorks(t *testing.T) {
	eachSeed(t, func(c *chaos) {
		for range c.IntN(70) {
			switch c.mend(); {
			case !c.Open && c.chance(50):
				c.feed(Event{Kind: Start, Options: c.options()})
			case c.chance(8) || !c.Live() && c.chance(60):
				c.steer(false)
			case c.chance(2):
				c.must(Event{Kind: Halt, Ending: Ending{Interrupted, "Esc", "epicloop resume"}})
			case c.chance(20):
				c.meddle()
			default:
				c.turn()
			}
		}
		c.broken, c.hookRefuses = "", false
		if !c.Open && c.Standing != Success || c.Mode == PlanningMode {
			if c.feed(Event{Kind: Start, Options: Options{Mode: ImplementationMode, Usual: "test"}}) != "" {
				c.equal(len(c.world.plan.Tasks), "0")
				return
			}
		}
		for range 400 {
			switch {
			case c.Standing == Success:
				return
			case c.Live():
				c.honestTurn()
			default:
				c.followWayOn()
			}
		}
		c.failf("no success")
	})
}

func (c *chaos) honestTurn() {
	switch {
	case !c.Sent:
		c.say("OK")
	case c.Role == Engineer:
		c.build(tree{})
	case c.Role == Planner:
		c.world.plan.Tasks = parseTasks(fmt.Sprint("T", c.HighestID+1))
		c.reply()
	case c.Work != nil && FirstFailed(c.Work.Checks) != nil:
		c.judge(Rework)
	default:
		c.judge(Accept, "files: a.go", "waive:", "- skip-1: fine", "- no-tests: fine", "- tests-pass-at-once: fine", "- tests-not-red: fine")
	}
}

// followWayOn fixes the code, and runs one of the commands that the ending names.
func (c *chaos) followWayOn() {
	c.change(tree{})
	var ways []Event
	words := strings.FieldsFunc(c.Ending.WayOn, func(r rune) bool { return strings.ContainsRune(" ,.;", r) })
	for i, word := range words[1:] {
		switch kind := Kind(word); {
		case word == "implementation" || word == "run":
			ways = append(ways, Event{Kind: Start, Options: Options{Mode: ImplementationMode}})
		case words[i] != "epicloop" || !isAct(kind) || kind == ApproveAct:
		case kind == ResumeAct || kind == NoteAct:
			ways = append(ways, Event{Kind: kind})
		default:
			ways = append(ways, Event{Kind: kind, Task: words[i+2]})
		}
	}
	if len(ways) == 0 {
		c.failf("no command in %q", c.Ending.WayOn)
	}
	// An act since the ending may have made its words out of date, and then the
	// run, taken up again, must end with fresh ones.
	way, fresh := pick(c.dice, ways...), len(c.last) > 0 && c.last[len(c.last)-1].Ended && c.seen == c.json(c.world.plan)
	if c.feed(way) != "" {
		if fresh {
			c.failf("%q does not work", c.Ending.WayOn)
		}
		c.must(Event{Kind: ResumeAct})
	}
}
