package roles

import "testing"

// deny ends the turn with nothing done, in a session of that name.
func (w *world) deny(call string) {
	w.t.Helper()
	e := w.replyTo(w.SentTurn(), "I could not.")
	e.Reply.Denied, e.Reply.Session = []string{call}, Session{Host: Claude, ID: call}
	w.must(e)
}

func TestHeadlessAgents(t *testing.T) {
	tell(t, []story{
		{rule: "a denial costs no try, and its session serves only its own host", tasks: "T1", slots: 1, play: func(w *world) {
			w.judge("")
			w.deny("a")
			w.equal(w.Attempts[0].Tries, "0")
			w.equal([]string{w.Resume(w.turn(), Claude), w.Resume(w.turn(), Codex)}, "[a ]")
		}},
		{rule: "work that is done wipes the denials out", tasks: "T1", slots: 1, play: func(w *world) {
			w.judge("")
			w.deny("a")
			w.build(tree{})
			w.judge(Rework)
			w.deny("b")
			w.want("engineer T1")
			w.equal(w.Denied(w.turn()), "[b]")
		}},
		{rule: "a techlead who is denied twice holds the task, whose work is kept", tasks: "T1; T2", slots: 1, play: func(w *world) {
			w.build(tree{})
			w.deny("a")
			w.equal(w.Resume(w.turn(), Claude), "a")
			w.deny("b")
			w.want("techlead", "on-hold todo")
			w.holds(w.Tasks[0].Question, "a, b")
			w.equal(w.Tasks[0].Saved, "true")
		}},
		{rule: "a start does not answer a question", tasks: "T1", slots: 1, play: func(w *world) {
			w.build(tree{})
			w.judge(Ask, "question: Which colour?")
			w.start(Options{})
			w.want("waiting needs_person", "on-hold")
		}},
		{rule: "an only try does not escalate", tasks: "T1", slots: 1, settings: Settings{Limits: Limits{Attempts: 1}}, play: func(w *world) {
			w.judge("")
			w.equal(w.Escalates(w.turn()), "false")
		}},
	})
}
