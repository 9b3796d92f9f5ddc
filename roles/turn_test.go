package roles

import (
	"slices"
	"testing"
)

func TestTurns(t *testing.T) {
	tell(t, []story{
		{rule: "the roles alternate, and each task is checked once and closed once", tasks: "T1 verify=unit; T2", play: func(w *world) {
			w.want("techlead")
			w.equal(w.ran, "[test]")
			w.reply("next: T1")
			w.want("engineer T1", "doing todo")
			w.equal(w.Attempts[0].Brief, "Brief 1.")
			w.build(tree{})
			w.want("techlead T1", "need-review todo")
			w.equal(w.ran, "[test unit]")
			w.judge(Accept, "summary: feat: one")
			w.want("engineer T2", "done doing")
			w.decideTasks(Accept)
			w.want("success", "done done")
			w.equal(slices.Contains(w.ran, "test"), "false")
			w.equal([]string{w.landed[0].Summary, w.landed[1].Summary}, "[feat: one Build T2]")
		}},
		{rule: "next may be any ready task, loosely spelt", tasks: "T1; T2", play: func(w *world) {
			w.reply("next: t-2")
			w.want("engineer T2")
		}},
		{rule: "next is ignored on rework", tasks: "T1; T2", play: func(w *world) {
			w.build(tree{})
			w.reply("verdict: rework", "next: T2")
			w.want("engineer T1", "doing todo")
		}},
		{rule: "the verdict stands though next is not ready", tasks: "T1; T2; T3 needs=T2", play: func(w *world) {
			w.build(tree{})
			w.reply("verdict: accept", "next: T3")
			w.want("techlead", "done todo todo")
			w.holds(w.turn().Objection, "T3 is not ready")
		}},
		{rule: "a reply that cannot be used is asked for again, with the reason", tasks: "T1; T2", play: func(w *world) {
			w.say("Looks good.")
			w.holds(w.turn().Objection, "no epicloop block")
			w.say("```epicloop\nturn: 1\nnext: T1\n```")
			w.holds(w.turn().Objection, "no brief")
			w.build(tree{})
			w.say("```epicloop\nturn: 1\nverdict: accept\n```\nGo.")
			w.holds(w.turn().Objection, "not for turn 3")
			w.reply("verdict:")
			w.holds(w.turn().Objection, "must be one of")
			w.want("techlead T1")
			w.equal(w.last[0].Again, "true")
			w.reply("verdict: ask")
			w.want("paused no_valid_reply")
			w.holds(w.Ending.Reason, "question")
			w.act(ResumeAct, "")
			w.say("```epicloop\nturn: 3\nverdict: rework\n```")
			w.holds(w.turn().Objection, "needs a brief")
			w.judge(Accept)
			w.want("engineer T2")
		}},
		{rule: "a brief may quote a block of a later turn", tasks: "T1", play: func(w *world) {
			w.say("```epicloop\nturn: 1\nnext: T1\n```\nDocument this:\n```epicloop\nturn: 7\n```\n")
			w.want("engineer T1")
		}},
		{rule: "an empty Stop, a repeated one and an answer to the user cost no attempt", tasks: "T1", play: func(w *world) {
			brief := w.block("next: T1")
			w.say(brief)
			w.say(" \n")
			w.say(brief)
			w.want("engineer T1")
			w.must(Event{Typed: &Typed{}})
			w.say("It is half past nine.")
			w.want("paused no_valid_reply")
			w.equal(w.Attempts[0].Tries, "0")
		}},
		{rule: "a twin of the Stop that set the run going is no report", tasks: "T1", play: func(w *world) {
			w.judge("")
			w.start(Options{})
			w.say("Bound.")
			w.want("engineer T1")
			w.change(tree{})
			w.say("Bound.")
			w.want("techlead T1")
		}},
		{rule: "typed text is steering if the turn was done", tasks: "T1", play: func(w *world) {
			w.must(Event{Typed: &Typed{}})
			w.reply("next: T1")
			w.must(Event{Typed: &Typed{}})
			w.build(tree{})
			w.want("techlead T1")
		}},
		{rule: "a broken tracker is sent back, and the same reply then counts", tasks: "T1", play: func(w *world) {
			w.build(tree{})
			w.broken = "tracker.md:4: unknown dependency"
			accept := w.block("verdict: accept")
			w.say(accept)
			w.want("techlead T1")
			w.holds(w.turn().Objection, "tracker.md:4")
			w.broken = ""
			w.say(accept)
			w.want("success")
		}},
		{rule: "decisions and risks are filed, and hints go to the handoff", tasks: "T1", play: func(w *world) {
			w.build(tree{})
			w.judge(Accept, "decisions:", "- a", "risks:", "- b", "hints:", "- c")
			w.equal(w.last[0].Filed, "{T1 [a] [b]}")
			w.equal(w.landed[0].Attempt.Hints, "[c]")
		}},
		{rule: "a phase's end is announced, and the techlead is asked to refresh the plan", tasks: "T1 p=a m=M1; T2 p=a m=M1; T3 p=b m=M2", settings: Settings{Stop: StopAtEpic}, play: func(w *world) {
			w.judge("")
			w.told(`"phaseBegun":"a"`)
			w.decideTasks(Accept)
			w.decideTasks(Accept)
			w.told(`"phaseEnded":"a","milestone":"M1"`)
			w.told(`"phaseBegun":"b"`)
			w.build(tree{})
			w.equal(w.turn().PhaseEnded, "a")
		}},
		{rule: "three hung turns in a row pause", tasks: "T1", play: func(w *world) {
			for range 3 {
				w.want("techlead")
				w.lose(Lost{Stall: "idle"})
			}
			w.want("paused stalled")
		}},
		{rule: "a halt pauses, and a Stop then changes nothing", tasks: "T1", play: func(w *world) {
			w.judge("")
			w.must(Event{Halt: &Halt{Cause: Interrupted, Reason: "Esc"}})
			w.build(tree{})
			w.want("paused interrupted", "doing")
			w.act(ResumeAct, "")
			w.want("engineer T1")
		}},
		{rule: "a driver's reason to stop lets the verdict count, and sends no prompt", tasks: "T1; T2", play: func(w *world) {
			w.build(tree{})
			w.noPrompt = "the cap"
			w.say(w.block("verdict: accept", "next: T2"))
			w.want("paused host_error", "done doing")
		}},
	})
}

func TestAttempts(t *testing.T) {
	tell(t, []story{
		{rule: "rework with no attempt left is fail, and dependents are skipped", tasks: "T1; T2 needs=T1; T3 needs=T2; T4", play: func(w *world) {
			for range 3 {
				w.build(red("test"))
				w.judge(Rework)
			}
			w.want("techlead", "failed skipped skipped todo")
			w.equal(w.main.work, "")
			w.told("after 3 attempts")
		}},
		{rule: "a rework that changes nothing is a stall, not an attempt", tasks: "T1", play: func(w *world) {
			w.build(red("test"))
			for range 3 {
				w.judge(Rework)
				w.report()
			}
			w.want("paused stalled")
			w.equal(w.Attempts[0].Tries, "1")
			w.act(ResumeAct, "")
			w.want("techlead T1")
		}},
		{rule: "an empty diff needs a waiver", tasks: "T1", play: func(w *world) {
			w.judge("")
			w.report()
			w.judge(Accept)
			w.want("techlead T1")
			w.judge(Accept, "waive: no-change: it was there already")
			w.want("success")
		}},
		{rule: "a split parks the task behind its new dependencies", tasks: "T1", play: func(w *world) {
			w.build(red("test"))
			w.add("T2; T3")
			w.plan.Task("T1").Depends = []string{"T2", "T3"}
			w.reply("verdict: rework", "next: T2")
			w.want("engineer T2", "todo doing todo")
			w.equal(w.main.work, "")
			w.decideTasks(Accept, Accept)
			w.want("engineer T1")
			w.equal(w.Tally.Failed, "0")
		}},
		{rule: "a split onto a failed task skips it", tasks: "T1; T2", play: func(w *world) {
			w.decideTasks(Fail)
			w.build(tree{})
			w.plan.Task("T2").Depends = []string{"T1"}
			w.judge(Rework)
			w.want("failed all_components_failed", "failed skipped")
		}},
	})
}
