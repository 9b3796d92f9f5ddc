package roles

import (
	"cmp"
	"fmt"
	"strings"
)

// act applies what a person, or an agent on a person's behalf, asked for.
func (m *machine) act() {
	kind := m.event.Kind
	switch kind {
	case PauseAct:
		m.pause()
	case NoteAct:
		m.Notes = plus(m.Notes, m.event.Text)
		m.notice("Noted. The techlead reads it at its next turn.")
	case ResumeAct:
		m.resume()
	case UnbindAct:
		if m.byPerson(string(kind)) {
			m.unbind()
		}
	default:
		switch {
		case !m.byPerson(string(kind)):
		case m.event.Broken != "":
			m.refuse("%s", m.event.Broken)
		case kind == ApproveAct:
			m.approve()
		default:
			m.actOnTask()
		}
	}
}

// byPerson refuses, while a run is open, an act that comes from an agent's shell.
func (m *machine) byPerson(what string) bool {
	if m.event.Agent && m.Open {
		m.refuse("%s is a person's act, and this is an agent's shell\nhint: run \"epicloop %s\" in a terminal of your own, or type it as a prompt",
			what, strings.TrimSpace(string(m.event.Kind)+" "+m.event.Task))
	}
	return m.out.Refusal == ""
}

func (m *machine) pause() {
	unsent := !m.Sent || m.event.Unsent
	switch {
	case !m.Live():
		m.notice("The epic is not running, so there is nothing to pause.")
	case unsent && (m.event.Now || m.Work == nil || m.Work.Used.Turns == 0 || !m.Sent):
		m.end(Paused, userPaused())
	case m.event.Now || m.Work == nil:
		m.Pause = AtOnce
		m.notice("The epic pauses when the agent's turn ends.")
	default:
		if m.Pause == "" {
			m.Pause = AfterTask
		}
		m.notice("The epic pauses after %s.", m.Work.Task)
	}
}

// resume lifts whatever ended the run.
func (m *machine) resume() {
	if !m.Open || m.Mode == PlanningMode {
		m.refuse("no run is under way\nhint: start one with \"epicloop bind --mode implementation\" or \"epicloop run\"")
		return
	}
	switch cause := m.Ending.Cause; {
	case m.Standing == Running:
		if m.Pause != "" && !m.byPerson("lifting a requested pause") {
			return
		}
		m.Pause, m.Sent = "", m.Sent && !m.event.Unsent
		m.notice("The epic is running.")
		return
	case cause == AtBoundary && len(m.Ready()) == 0:
		// With work reopened before it, the boundary has not been reached yet.
		if !m.byPerson("passing a boundary") || !m.passBoundary() {
			return
		}
	case cause == AtLimit || cause == FinalCheckRed || m.Standing == Failure:
		if !m.byPerson("passing a limit") {
			return
		}
		m.renew()
		if cause != AtLimit {
			m.Tally, m.FinalRounds = Tally{}, 0
		}
	}
	m.notice("Resumed.")
	m.wake()
}

// passBoundary moves the boundary on, once the work up to it holds on the
// present tree.
func (m *machine) passBoundary() bool {
	receipts, ok := m.check(m.DoneChecks(m.scope()))
	if !ok {
		return false
	}
	if red := FirstFailed(receipts); red != nil {
		m.refuse("%s does not hold on the present tree: %s; see %s\nhint: fix it, then run \"epicloop resume\" again", m.Terms.Boundary, red, red.Log)
		return false
	}
	m.Terms.Boundary = m.nextBoundary()
	return true
}

func (m *machine) unbind() {
	if !m.Open {
		m.Mode, m.Sent = "", false
		return
	}
	if !m.dropWork() && m.Work != nil {
		m.close(Todo, "the run was closed")
	}
	m.Open, m.Role, m.Choice, m.Mode = false, "", nil, ""
	m.end(Idle, Ending{Cause: Unbound, Reason: "a person closed the run", WayOn: "epicloop bind, or epicloop run, opens a new one"})
}

func (m *machine) actOnTask() {
	e := m.Entry(m.event.Task)
	if e == nil {
		m.refuse("the epic has no task %q\nhint: \"epicloop status\" lists them", m.event.Task)
		return
	}
	switch kind := m.event.Kind; {
	case e.Status == Done:
		m.refuse("%s is done\nhint: to have it done again, untick it in the tracker", e.ID)
	case kind == SkipAct:
		m.skip(e)
	case e.Removed:
		m.refuse("%s is no longer in the tracker\nhint: put it back there, or run \"epicloop skip %[1]s\"", e.ID)
	case kind == AnswerAct:
		m.answer(e)
	default:
		m.retry(e)
	}
	m.spreadFailure()
	m.reopen()
}

func (m *machine) skip(e *Entry) {
	if m.Work != nil && m.Work.Task == e.ID && m.Sent {
		m.Work.Skip = true // taking files from under a working agent would lose some
		m.notice("%s is set aside when the agent's turn ends.", e.ID)
		return
	}
	m.setAside(e)
}

func (m *machine) setAside(e *Entry) {
	e.Aside, e.Question, e.Draft = true, "", nil
	if m.Work != nil && m.Work.Task == e.ID {
		m.close(Skipped, "a person set it aside")
		return
	}
	e.Status = Skipped
	m.log(e.ID+" set aside", "A person skipped it.")
}

func (m *machine) answer(e *Entry) {
	if !e.Status.Waiting() {
		m.refuse("%s is %s, and waits for no answer\nhint: \"epicloop note TEXT\" tells the techlead something", e.ID, e.Status)
		return
	}
	answer := "The user answered: " + m.event.Text
	if question := cmp.Or(e.Question, e.Hold); question != "" {
		answer = fmt.Sprintf("Asked %q, the user answered: %s", question, m.event.Text)
	}
	if e.Saved {
		e.Draft = &Draft{}
	}
	e.Status, e.Question, e.Hold, e.Answer, e.Saved = Todo, "", "", answer, false
	m.Notes = plus(m.Notes, e.ID+": "+answer)
	m.out.Filed = Filing{Task: e.ID, Decisions: []string{answer}}
	m.log(e.ID+" answered", "It is open again.")
}

func (m *machine) retry(e *Entry) {
	switch {
	case m.Work != nil && m.Work.Task == e.ID && !m.Sent:
		m.close(Todo, "a person had it start again")
	case e.Status.Open():
		m.refuse("%s is still open\nhint: to start the task in hand again, run \"epicloop pause --now\" first", e.ID)
	case e.Status == Skipped && !e.Aside:
		m.refuse("%s was skipped because a task that it depends on failed\nhint: retry or skip that one", e.ID)
	default:
		e.Status, e.Aside, e.Question, e.Hold, e.Saved, e.Draft = Todo, false, "", "", false, nil
		m.log(e.ID+" reopened", "It starts clean.")
	}
}

// reopen sets going a run that only waited for what a person has now done. A
// pause stays until resume.
func (m *machine) reopen() {
	if m.Open && m.Mode == ImplementationMode && m.Standing != Running && m.Standing != Paused {
		m.Tally = Tally{}
		m.wake()
	}
}
