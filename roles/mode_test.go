package roles

import (
	"fmt"
	"strings"
	"testing"
)

const serious = "findings:\n- high | a.go:3 | the error is dropped"

func TestPlanning(t *testing.T) {
	tell(t, []story{
		{rule: "Stops pass through, but for a tracker that does not parse", unstarted: true, play: func(w *world) {
			w.start(Options{Mode: PlanningMode})
			w.equal(w.last[0].Send, "true")
			w.add("T1")
			w.say("Here is the plan.")
			w.equal([]bool{w.last[0].Send, w.Open}, "[false false]")
			w.broken = "tracker.md:9: a cycle"
			for i := range 4 {
				w.say("Mended.")
				w.equal(w.last[0].Send, fmt.Sprint(i < 3))
			}
			w.told("still does not parse")
			w.must(Event{Typed: &Typed{}})
			w.say("Mended.")
			w.holds(w.Driver.Conversation.Objection, "tracker.md:9")
		}},
		{rule: "an open run stays frozen beneath it", tasks: "T1 verify=unit", play: func(w *world) {
			w.judge("")
			w.start(Options{Mode: PlanningMode, Prompted: true})
			w.equal(w.last[0].Send, "false")
			w.plan.Tasks = parseTasks("T1 is=done")
			w.say("Done.")
			w.start(Options{})
			w.want("engineer T1")
			w.equal(w.entry("T1").Verify, "[unit]")
		}},
	})
}

func TestReviewMode(t *testing.T) {
	tell(t, []story{
		{rule: "the checks run again, each reviewer speaks, and warnings pass", tasks: "T1 is=done verify=unit", unstarted: true, play: func(w *world) {
			w.reviewers = []string{"code", "qa"}
			w.start(Options{Mode: ReviewMode})
			w.equal(w.ran, "[test unit]")
			w.judge(Accept, "findings:", "- low | a.go | a name")
			w.want("reviewer")
			w.judge(Accept)
			w.want("success")
			w.told("0 follow-up tasks, 1 warning")
		}},
		{rule: "serious findings and red checks become tasks, once, and nothing is built", tasks: "T1 is=done verify=unit", unstarted: true, play: func(w *world) {
			w.change(red("unit"))
			w.start(Options{Mode: ReviewMode})
			w.judge(Rework, serious)
			w.want("partial review_findings", "done todo todo")
			w.equal(w.entry("T2").Verify, "[unit]")
			w.start(Options{Mode: ReviewMode})
			w.judge(Rework, serious)
			w.want("partial partial_implementation", "done todo todo")
			w.start(Options{})
			w.decideTasks(Accept, Accept)
			w.want("success")
		}},
		{rule: "the same words at two places are two faults, and from two reviewers one", tasks: "T1 is=done", unstarted: true, play: func(w *world) {
			w.reviewers = []string{"code", "qa"}
			w.start(Options{Mode: ReviewMode})
			w.judge(Rework, serious, "- high | b.go:7 | the error is dropped")
			w.judge(Rework, serious)
			w.equal(w.Review.Round.FollowUps, "[T2 T3]")
		}},
		{rule: "a reviewer must give a verdict, and findings with rework", tasks: "T1 is=done", unstarted: true, play: func(w *world) {
			w.start(Options{Mode: ReviewMode})
			w.judge(Fail)
			w.holds(w.turn().Objection, "accept or rework")
			w.judge(Rework)
			w.holds(w.turn().Objection, "at least one")
		}},
		{rule: "unfinished work is not reviewed", tasks: "T1", play: func(w *world) {
			w.judge("")
			w.refused(w.starting(Options{Mode: ReviewMode}), "unfinished")
		}},
	})
}

func TestReviewSetting(t *testing.T) {
	tell(t, []story{
		{rule: "each milestone is reviewed, and its follow-ups are worked off first", tasks: "T1 m=M1; T2 m=M2", settings: Settings{Review: true}, play: func(w *world) {
			w.decideTasks(Accept)
			w.judge(Rework, serious)
			w.equal(idsOf(w.Ready()), "[T3]")
			w.decideTasks(Accept)
			w.want("reviewer")
			w.judge(Accept)
			w.want("paused boundary")
			w.act(ResumeAct, "")
			w.decideTasks(Accept)
			w.want("reviewer")
			w.judge(Accept)
			w.want("success")
		}},
		{rule: "what the third round finds waits for a person", tasks: "T1", settings: Settings{Review: true}, play: func(w *world) {
			for range 3 {
				w.decideTasks(Accept)
				w.judge(Rework, serious)
			}
			w.want("waiting needs_person", "done done done on-hold")
			w.act(SkipAct, "T4")
			w.want("success")
		}},
	})
}

// explore starts a run from a spec, and has the explorer name files.
func (w *world) explore(files string, skip ...string) {
	w.t.Helper()
	w.start(Options{FromSpec: true, Feature: true, Skip: skip})
	w.want("explorer")
	w.reply("files: " + files)
}

func TestSpec(t *testing.T) {
	tell(t, []story{
		{rule: "explore, plan, validate, build tests first, review", settings: Settings{Coverage: Coverage{File: "cover.out"}}, unstarted: true, play: func(w *world) {
			w.explore("a.go")
			w.want("planner")
			w.refused(w.starting(Options{Mode: ReviewMode}), "no plan yet")
			w.add("T1 m=M1 verify=unit")
			w.reply()
			w.want("reviewer")
			w.judge(Accept)
			w.want("techlead")
			w.equal([]any{w.Terms.Approved, w.Terms.Settings.Coverage, w.Terms.Boundary == ""}, "[[test unit] {cover.out 70 60} true]")
			w.build(tree{tests: true, red: []string{"unit"}})
			w.decideTasks(Accept)
			w.want("reviewer")
			w.judge(Accept)
			w.want("success")
		}},
		{rule: "no files stop the run, unless the repository is new", unstarted: true, play: func(w *world) {
			w.explore("")
			w.want("failed explore_empty_results")
			w.survey.New = true
			w.explore("")
			w.want("planner")
		}},
		{rule: "over 30% missing stops the run, and fewer are dropped", unstarted: true, play: func(w *world) {
			w.survey.Missing = []string{"x", "y", "z"}
			w.explore("a, b, c, d, e, f, x, y, z")
			w.want("failed explore_sanity_check_failed")
			w.explore("a, b, c, d, e, f, g, x, y, z")
			w.told("Files dropped")
			w.equal(w.Spec.Files, "[a b c d e f g]")
		}},
		{rule: "a plan that cannot be run is sent back", unstarted: true, play: func(w *world) {
			w.explore("a.go", PlanReviewer)
			w.reply()
			w.holds(w.turn().Objection, "no tasks")
			w.add("T1 is=done")
			w.reply()
			w.holds(w.turn().Objection, "must be open")
			w.plan.Tasks = parseTasks("T1")
			w.reply()
			w.want("techlead")
			w.equal(w.Spec.Validation.Skipped, "--skip-plan-validation")
		}},
		{rule: "the planner cannot switch the checks off", tasks: "T1", unstarted: true, play: func(w *world) {
			w.explore("a.go", PlanReviewer)
			w.plan.Settings = Settings{NoVerify: true}
			w.reply()
			w.want("planner")
			w.holds(w.turn().Objection, "needs a command in verify:")
		}},
		{rule: "a plan that breaks during its validation goes back to the planner", tasks: "T1", unstarted: true, play: func(w *world) {
			w.explore("a.go")
			w.reply()
			w.broken = "tracker.md:3: bad"
			w.judge(Accept)
			w.want("planner")
			w.holds(w.turn().Objection, "tracker.md:3")
		}},
		{rule: "the planner gets one revision", tasks: "T1", unstarted: true, play: func(w *world) {
			w.explore("a.go")
			for range 2 {
				w.want("planner")
				w.reply()
				w.judge(Rework, serious)
			}
			w.told("Plan not approved")
			w.want("techlead")
		}},
		{rule: "a lesser finding reaches the planner while it can change the checks", tasks: "T1 verify=true", unstarted: true, play: func(w *world) {
			w.explore("a.go")
			w.reply()
			w.judge(Accept, "findings:\n- medium | T1 | its check cannot fail")
			w.want("planner")
			w.plan.Tasks = parseTasks("T1 verify=unit")
			w.reply()
			w.want("techlead")
			w.equal(w.entry("T1").Verify, "[unit]")
		}},
		{rule: "a large epic needs more coverage", settings: Settings{Coverage: Coverage{File: "cover.out"}}, unstarted: true, play: func(w *world) {
			w.explore("a, b, c, d, e, f, g, h, i, j, k", PlanReviewer)
			w.add("T1")
			for i := range 20 {
				w.add(fmt.Sprintf("T%d needs=T1 accept=works", i+2))
			}
			w.reply()
			w.equal(w.Terms.Settings.Coverage, "{cover.out 80 70}")
		}},
	})
}

func TestRate(t *testing.T) {
	for _, c := range []struct {
		tasks, files string
		lines        int
		want         Complexity
	}{
		{"T1", "a", 10, Tiny},
		{"T1", "a b", 100, Tiny},
		{"auth", "a b", 100, Small},
		{"T1; T2 needs=T1", "a b", 0, Small},
		{"T1 accept=a,b,c; T2 needs=T1", "a b c d e f g", 600, Standard},
		{"payment accept=a,b,c,d,e,f; T2 needs=a,b,c,d", "a b c d e f g h i j k", 1001, Large},
	} {
		if got := Rate(&Plan{Tasks: parseTasks(c.tasks)}, strings.Fields(c.files), c.lines); got != c.want {
			t.Errorf("%+v is rated %s", c, got)
		}
	}
}
