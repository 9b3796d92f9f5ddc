package roles

import (
	"testing"
)

func TestGate(t *testing.T) {
	tell(t, []story{
		{rule: "accept is refused on a red check, which insisting does not run again", tasks: "T1 verify=unit", play: func(w *world) {
			w.build(red("unit"))
			w.judge(Accept)
			w.holds(w.turn().Objection, "`unit` failed")
			w.equal(w.ran, "[]")
			w.judge(Accept)
			w.judge(Accept)
			w.want("paused no_valid_reply", "need-review")
		}},
		{rule: "a check that timed out has not passed", tasks: "T1", play: func(w *world) {
			w.build(tree{hangs: []string{"test"}})
			w.judge(Accept)
			w.holds(w.turn().Objection, "timed out")
		}},
		{rule: "work that has moved is checked again, and shown again", tasks: "T1", play: func(w *world) {
			w.build(tree{})
			w.change(red("test"))
			w.judge(Accept)
			w.want("techlead T1")
			w.change(tree{})
			w.judge(Accept)
			w.holds(w.turn().Objection, "have changed since")
			w.judge(Accept)
			w.want("success")
		}},
		{rule: "a blocking finding needs a waiver with a reason, which outlives a rework", tasks: "T1", play: func(w *world) {
			suspect := tree{findings: []Finding{{ID: "skip-1", Blocking: true}, {ID: "todo-1"}}}
			w.build(suspect)
			w.judge(Accept, "waive:", "- skip-1:")
			w.holds(w.turn().Objection, "skip-1")
			w.judge(Rework, "waive:", "- SKIP-1: asked for")
			w.build(suspect)
			w.judge(Accept)
			w.want("success")
			w.equal(w.landed[0].Attempt.Findings[0].Waived, "asked for")
		}},
		{rule: "a commit hook's refusal keeps the task under review", tasks: "T1", play: func(w *world) {
			w.build(tree{})
			w.hookRefuses = true
			w.judge(Accept)
			w.want("techlead T1", "need-review")
			w.holds(w.turn().Objection, "lint failed")
		}},
		{rule: "an unapproved check is listed as not run, until a person approves", tasks: "T1", play: func(w *world) {
			w.plan.Task("T1").Verify = []string{"curl"}
			w.build(red("curl"))
			w.equal(w.Attempts[0].Checks[1].Result, "not run")
			w.equal(w.Attempts[0].Obstacle(), "")
			w.act(ApproveAct, "")
			w.judge(Accept)
			w.holds(w.turn().Objection, "`curl` failed")
		}},
		{rule: "a session that runs everything unasked needs no approval", tasks: "T1", play: func(w *world) {
			w.unasked, w.plan.Task("T1").Verify = true, []string{"new"}
			w.build(tree{})
			w.equal(w.ran, "[test new]")
		}},
		{rule: "with verify none, a task is done and unverified", tasks: "T1", settings: Settings{NoVerify: true}, play: func(w *world) {
			w.decideTasks(Accept)
			w.want("success")
			w.equal(Verified(w.landed[0].Attempt.Checks), "false")
		}},
		{rule: "too little coverage is a red check", tasks: "T1", settings: Settings{Coverage: Coverage{File: "cover.out", Lines: 70}}, play: func(w *world) {
			w.build(red("cover.out"))
			w.judge(Accept)
			w.holds(w.turn().Objection, "coverage in `cover.out` failed")
		}},
	})
}

func TestBaseline(t *testing.T) {
	tell(t, []story{
		{rule: "a red baseline waits before any turn", tasks: "T1", unstarted: true, play: func(w *world) {
			w.change(red("test"))
			w.start(Options{})
			w.want("waiting red_baseline")
			w.equal(w.LastTurn, "0")
			w.holds(w.Ending.Reason, "check.log")
			w.change(tree{})
			w.act(ResumeAct, "")
			w.want("techlead")
		}},
		{rule: "allow-red excuses the check for tasks, and not for success", tasks: "T1", unstarted: true, play: func(w *world) {
			w.change(red("test"))
			w.start(Options{})
			w.start(Options{AllowRed: true})
			w.build(red("test"))
			w.judge(Accept)
			w.want("techlead", "done")
			w.told("Every task is closed")
		}},
		{rule: "once green, the check counts", tasks: "T1; T2", unstarted: true, play: func(w *world) {
			w.change(red("test"))
			w.start(Options{AllowRed: true})
			w.decideTasks(Accept)
			w.build(red("test"))
			w.judge(Accept)
			w.want("techlead T2")
		}},
		{rule: "green on work that was taken back does not count", tasks: "T1; T2; T3", unstarted: true, play: func(w *world) {
			w.change(red("test"))
			w.start(Options{AllowRed: true})
			w.decideTasks(Fail)
			w.build(red("test"))
			w.judge(Accept)
			w.want("engineer T3")
		}},
		{rule: "a task's own check is never excused", tasks: "T1 verify=test", unstarted: true, play: func(w *world) {
			w.change(red("test"))
			w.start(Options{AllowRed: true})
			w.build(red("test"))
			w.judge(Accept)
			w.want("techlead T1")
		}},
		{rule: "a run needs tasks, a tracker that parses and a check", unstarted: true, play: func(w *world) {
			start := w.starting(Options{Mode: ImplementationMode})
			w.refused(start, "no tasks")
			w.add("T1")
			w.broken = "tracker.md:2: bad"
			w.refused(start, "tracker.md:2")
			w.broken, w.plan.Settings.Verify = "", nil
			w.refused(start, "no check")
			start.Start.Options.Usual = "make test"
			w.must(start)
			w.told("make test")
			w.equal(w.Terms.Approved, "[make test]")
		}},
		{rule: "a task with nothing to go on is skipped before the start, unless all are", tasks: "T1", unstarted: true, play: func(w *world) {
			w.plan.Tasks[0].Title = ""
			w.refused(w.starting(Options{Mode: ImplementationMode}), "no tasks")
			w.add("T2")
			w.must(w.starting(Options{Mode: ImplementationMode}))
			w.told("Skipped before the start. T1")
			w.say("Bound.")
			w.decideTasks(Accept)
			w.want("success", "skipped done")
		}},
		{rule: "the flag that opened a run may be given again, and no other", tasks: "T1", unstarted: true, play: func(w *world) {
			none := Options{Verify: []string{"none"}}
			w.start(none)
			w.start(none)
			w.refused(w.starting(Options{Mode: ImplementationMode, Verify: []string{"true"}}), "frozen")
		}},
	})
}

func TestRedBeforeGreen(t *testing.T) {
	tell(t, []story{
		{rule: "the receipt holds red and green, at one attempt", tasks: "T1", settings: Settings{TDD: true}, play: func(w *world) {
			w.judge("")
			w.change(tree{tests: true, red: []string{"test"}})
			w.say("Done.")
			w.want("engineer T1")
			w.change(tree{tests: true})
			w.say("Done.")
			w.judge(Accept)
			w.want("success")
			work := w.landed[0].Attempt
			w.equal([]any{work.Red[0].Result, work.Checks[0].Result, work.Tries}, "[failed passed 1]")
		}},
		{rule: "anything but red tests is a finding", tasks: "T1 tdd=yes", settings: Settings{Limits: Limits{Attempts: 9}, Coverage: Coverage{File: "cover.out"}}, play: func(w *world) {
			for _, c := range []struct {
				tree    tree
				finding string
			}{
				{tree{tests: true}, "tests-pass-at-once"},
				{tree{tests: true, red: []string{"cover.out"}}, "tests-pass-at-once"},
				{red("test"), "no-tests"},
				{tree{tests: true, hangs: []string{"test"}}, "tests-not-red"},
			} {
				w.build(c.tree)
				w.equal(w.Attempts[0].Findings[0].ID, c.finding)
				w.judge(Accept)
				w.want("techlead T1")
				w.judge(Rework)
			}
		}},
		{rule: "a task may opt out, and other kinds of task are out", tasks: "T1 tdd=no; T2 kind=documentation", settings: Settings{TDD: true}, play: func(w *world) {
			w.decideTasks(Accept, Accept)
			w.want("success")
		}},
		{rule: "no-tdd overrides the tracker", tasks: "T1 tdd=yes; T2", settings: Settings{TDD: true}, unstarted: true, play: func(w *world) {
			w.start(Options{NoTDD: true})
			w.decideTasks(Accept, Accept)
			w.want("success")
		}},
	})
}

func TestFrozenTerms(t *testing.T) {
	tell(t, []story{
		{rule: "an edited check is drift, and the frozen one holds until approve", tasks: "T1 verify=unit accept=fast", settings: Settings{Until: []string{"smoke"}}, play: func(w *world) {
			w.plan.Tasks, w.plan.Settings = parseTasks("T1 verify=true accept=any tdd=no"), Settings{Verify: []string{"true"}}
			w.judge("")
			w.told("Frozen terms edited")
			w.build(red("unit", "test", "smoke"))
			w.equal(len(w.Drift), "4")
			w.equal(w.entry("T1").Criteria(), "[fast]")
			w.judge(Accept)
			w.want("techlead T1")
			w.act(ApproveAct, "")
			w.equal(w.Drift, "[]")
			w.judge(Accept) // its prompt had the old acceptance
			w.want("techlead T1")
			w.judge(Accept)
			w.want("success")
		}},
		{rule: "an approve that comes before a proposal's wait calls the wait off", tasks: "T1 verify=unit; T2 verify=unit; T3 needs=T1", slots: 2, play: func(w *world) {
			w.act(NoteAct, "")
			w.judge("")
			w.judge("")
			w.build(tree{})
			w.plan.Task("T1").Verify = []string{"other"}
			noted := find(w.Turns, func(t *Turn) bool { return len(t.Notes) > 0 })
			w.must(w.replyTo(noted, w.blockFor(noted, "verdict: rework")))
			w.equal(w.Stopping.Ending.Cause, "needs_person")
			w.act(ApproveAct, "")
			w.equal([]any{w.Status, w.Stopping == nil, w.MostTries(w.Attempt("T1"))}, "[running true 4]")
		}},
		{rule: "approving verify none overrides the flag", tasks: "T1 verify=unit", unstarted: true, play: func(w *world) {
			w.plan.Settings.Verify = nil
			w.start(Options{Verify: []string{"test"}})
			w.plan.Settings.NoVerify = true
			w.act(ApproveAct, "")
			w.equal(w.Terms.Settings.Verify, "[]")
		}},
		{rule: "lifting the sandbox approves nothing else", tasks: "T1 verify=unit", play: func(w *world) {
			w.plan.Task("T1").Verify = nil
			w.must(Event{Act: &Act{Kind: ApproveAct, Options: Options{Unsandboxed: true}}})
			w.equal([]any{w.Terms.Options.Unsandboxed, w.entry("T1").Verify}, "[true [unit]]")
		}},
		{rule: "a ticked box is a claim, which approve does not believe either", tasks: "T1; T2", play: func(w *world) {
			w.plan.Tasks = parseTasks("T1 is=done; T2 is=done; T3 is=done")
			w.act(ApproveAct, "")
			w.told("Ticked without proof")
			w.want("techlead", "todo todo todo")
		}},
		{rule: "a done task that is unticked is open again", tasks: "T1 is=done; T2", play: func(w *world) {
			w.plan.Tasks = parseTasks("T1; T2")
			w.reply("next: T1")
			w.want("engineer T1")
		}},
		{rule: "a removed or deferred task keeps the epic from success until skip", tasks: "T1; T2; T3", play: func(w *world) {
			w.remove("T2")
			w.plan.Task("T3").Status = Skipped
			w.decideTasks(Accept)
			w.want("waiting needs_person", "done deferred deferred")
			w.refused(Event{Act: &Act{Kind: RetryAct, Task: "T2"}}, "no longer in the tracker")
			w.act(SkipAct, "T2")
			w.want("waiting needs_person")
			w.act(SkipAct, "T3")
			w.want("success")
		}},
		{rule: "emptying the tracker takes the work back, and restoring it goes on", tasks: "T1; T2", play: func(w *world) {
			w.judge("")
			w.plan.Tasks = nil
			w.build(tree{})
			w.want("waiting needs_person")
			w.equal(w.main.work, "")
			w.add("T1; T2")
			w.act(ResumeAct, "")
			w.want("techlead", "todo todo")
		}},
		{rule: "no edit undoes a failure or a question", tasks: "T1; T2; T3", play: func(w *world) {
			w.decideTasks(Fail, Ask)
			w.remove("T1")
			w.remove("T2")
			w.build(tree{})
			w.plan.Tasks = parseTasks("T1; T2; T3")
			w.judge(Accept)
			w.want("waiting needs_person", "failed on-hold done")
		}},
		{rule: "a new run believes the tracker, so open tasks reopen the epic", tasks: "T1", play: func(w *world) {
			w.decideTasks(Accept)
			w.add("T2")
			w.start(Options{})
			w.want("techlead", "done todo")
		}},
	})
}
