package roles

import (
	"testing"
)

func TestActs(t *testing.T) {
	tell(t, []story{
		{rule: "ask holds one task while the rest go on, and answer restores its work", tasks: "T1; T2", play: func(w *world) {
			w.decideTasks(Ask)
			w.want("engineer T2", "on-hold doing")
			w.decideTasks(Accept)
			w.act(AnswerAct, "t1")
			w.holds(w.UnreadNotes()[0], `Asked "which colour?", the user answered: use blue`)
			w.judge("")
			w.want("engineer T1")
			w.equal(w.main.work, ".0")
		}},
		{rule: "the techlead may ask about a task before it begins", tasks: "T1; T2", play: func(w *world) {
			w.reply("verdict: ask", "next: T1", "question: which?")
			w.want("techlead", "on-hold todo")
		}},
		{rule: "one block may accept a task and ask about the next", tasks: "T1; T2; T3", play: func(w *world) {
			w.build(tree{})
			w.say("```epicloop\nturn: 3\nverdict: accept\nnext: T2\nquestion: which?\n```\n")
			w.want("techlead", "done on-hold todo")
			w.equal(w.turn().Objection, "")
			w.say("```epicloop\nturn: 4\nnext: T3\nquestion: why?\n```")
			w.want("waiting needs_person", "done on-hold on-hold")
		}},
		{rule: "retry starts clean and reopens the dependents", tasks: "T1; T2 needs=T1", play: func(w *world) {
			w.decideTasks(Fail)
			w.refused(Event{Act: &Act{Kind: RetryAct, Task: "T2"}}, "retry or skip that one")
			w.act(RetryAct, "T1")
			w.judge("")
			w.want("engineer T1", "doing todo")
			w.equal(w.main.work, "")
		}},
		{rule: "the task in hand can be retried during a pause", tasks: "T1", play: func(w *world) {
			w.build(tree{})
			w.refused(Event{Act: &Act{Kind: RetryAct, Task: "T1"}}, "still open")
			w.must(Event{Act: &Act{Kind: PauseAct, Now: true, AgentIdle: true}})
			w.act(RetryAct, "T1")
			w.want("paused user_paused", "todo")
			w.equal(w.main.work, "")
		}},
		{rule: "skipping a failed task frees its dependents", tasks: "T1; T2 needs=T1", play: func(w *world) {
			w.decideTasks(Fail)
			w.act(SkipAct, "T1")
			w.decideTasks(Accept)
			w.want("success", "skipped done")
		}},
		{rule: "skip waits for the agent's turn to end, however it ends", tasks: "T1; T2; T3", play: func(w *world) {
			w.judge("")
			w.act(SkipAct, "T1")
			w.want("engineer T1")
			w.build(tree{})
			w.want("techlead", "skipped todo todo")
			w.equal(w.main.work, "")
			w.judge("")
			w.act(SkipAct, "T2")
			w.lose(Lost{Stall: "idle"})
			w.want("techlead", "skipped skipped todo")
		}},
		{rule: "acts that make no sense are refused", tasks: "T1 is=done; T2", play: func(w *world) {
			w.refused(Event{Act: &Act{Kind: SkipAct, Task: "T9"}}, "no task")
			w.refused(Event{Act: &Act{Kind: SkipAct, Task: "T1"}}, "is done")
			w.refused(Event{Act: &Act{Kind: AnswerAct, Task: "T2"}}, "waits for no answer")
			w.act(UnbindAct, "")
			w.refused(Event{Act: &Act{Kind: ResumeAct}}, "no run")
			w.refused(Event{Act: &Act{Kind: ApproveAct}}, "nothing to approve")
		}},
		{rule: "unbind takes the work back and closes the run", tasks: "T1", play: func(w *world) {
			w.build(tree{})
			w.act(UnbindAct, "")
			w.want("idle unbound", "todo")
			w.equal([]any{w.main.work, w.Open}, "[ false]")
		}},
		{rule: "pause waits for the task, rework included", tasks: "T1; T2", play: func(w *world) {
			w.judge("")
			w.act(PauseAct, "")
			w.decideTasks(Rework)
			w.want("engineer T1")
			w.decideTasks(Accept)
			w.want("paused user_paused", "done todo")
		}},
		{rule: "pause now waits for the Stop, and resume sees what was mended", tasks: "T1", play: func(w *world) {
			w.judge("")
			w.must(Event{Act: &Act{Kind: PauseAct, Now: true}})
			w.build(red("test"))
			w.want("paused user_paused")
			w.change(tree{})
			w.act(ResumeAct, "")
			w.want("techlead T1")
			w.equal(w.Attempts[0].Obstacle(), "")
		}},
		{rule: "a pause during a step stops its prompt", tasks: "T1", play: func(w *world) {
			w.judge("")
			w.must(Event{Act: &Act{Kind: PauseAct, AgentIdle: true}})
			w.want("paused user_paused")
		}},
		{rule: "a note is shown once, and one that comes in mid-turn is kept", tasks: "T1; T2", play: func(w *world) {
			w.act(NoteAct, "")
			w.build(tree{})
			w.equal(w.turn().Notes, "[use blue]")
			w.must(Event{Act: &Act{Kind: NoteAct, Text: "late", Agent: true}})
			w.judge(Accept)
			w.equal(w.Mail.Notes, "[late]")
		}},
	})
}

func TestAgentsActs(t *testing.T) {
	tell(t, []story{
		{rule: "a person's acts are refused while a run is open", tasks: "T1 m=M1; T2 m=M2", play: func(w *world) {
			w.decideTasks(Ask)
			for _, kind := range []ActKind{ApproveAct, SkipAct, AnswerAct, RetryAct, UnbindAct, ResumeAct} {
				w.refused(Event{Act: &Act{Kind: kind, Task: "T1", Agent: true}}, "a person's act")
			}
		}},
		{rule: "and allowed while none is", tasks: "T1; T2", unstarted: true, play: func(w *world) {
			w.must(Event{Act: &Act{Kind: SkipAct, Task: "T1", Agent: true}})
			w.equal(w.plan.Tasks[0].Status, "skipped")
		}},
		{rule: "an agent that binds in each turn still meets the limit", tasks: "T1", play: func(w *world) {
			for range w.Terms.Settings.Limits.Turns {
				w.start(Options{})
			}
			w.want("paused limit")
		}},
		{rule: "an agent may ask for a pause, and cannot call it off", tasks: "T1; T2", play: func(w *world) {
			w.judge("")
			w.must(Event{Act: &Act{Kind: PauseAct, Agent: true}})
			w.refused(Event{Act: &Act{Kind: ResumeAct, Agent: true}}, "a person's act")
			w.start(Options{})
			w.decideTasks(Accept)
			w.want("paused user_paused")
		}},
	})
}
