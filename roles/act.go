package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// act applies what a person, or an agent on a person's behalf, asked for.
func (m *machine) act(act *Act) {
	switch act.Kind {
	case PauseAct:
		m.pause(act)
	case NoteAct:
		m.note(act.Text)
	case ResumeAct:
		m.resume(act)
	case UnbindAct:
		if m.byPerson(string(act.Kind)) {
			m.unbind()
		}
	default:
		switch {
		case !m.byPerson(string(act.Kind)):
		case m.event.Tracker.Broken != "":
			m.refuse("%s", m.event.Tracker.Broken)
		case act.Kind == ApproveAct:
			m.approve(act.Options)
		default:
			m.actOnTask(act)
		}
	}
}

// byPerson refuses, while a run is open, an act that comes from an agent's shell.
func (m *machine) byPerson(what string) bool {
	if act := m.event.Act; act.Agent && m.Open {
		m.refuse("%s is a person's act, and this is an agent's shell\nhint: run \"epicloop %s\" in a terminal of your own, or type it as a prompt",
			what, strings.TrimSpace(string(act.Kind)+" "+act.Task))
	}
	return m.out.Refusal == ""
}

func (m *machine) pause(act *Act) {
	working := func(t *Turn) bool { return t.IsSent() && (!t.Delayed || !t.Sent.After(m.event.At)) }
	switch {
	case !m.Live():
		m.notice("The epic is not running, so there is nothing to pause.")
	case (act.AgentIdle || !slices.ContainsFunc(m.Turns, working)) && (act.JobsIdle || len(m.Jobs) == 0):
		m.end(Paused, userPaused())
	case act.Now || len(m.Attempts) == 0:
		m.stop(Paused, userPaused())
		if m.SentTurn() == nil {
			m.notice("The epic pauses when the checks in progress have ended.")
		} else {
			m.notice("The epic pauses when the agent's turn ends.")
		}
	default:
		if m.Stopping == nil {
			m.Stopping = &Stopping{Status: Paused, Ending: userPaused(), AfterTasks: true}
		}
		m.notice("The epic pauses after %s.", strings.Join(m.InHand(), ", "))
	}
}

// InHand lists the tasks that have an attempt.
func (s *State) InHand() []string {
	var ids []string
	for _, a := range s.Attempts {
		ids = append(ids, a.Task)
	}
	return ids
}

// Pausing reports whether a person has asked for a pause that has yet to take effect.
func (s *State) Pausing() bool { return s.Stopping != nil && s.Stopping.Ending.Cause == UserPaused }

// resume lifts whatever ended the run.
func (m *machine) resume(act *Act) {
	if !m.Open || m.Mode == PlanningMode {
		m.refuse("no run is under way\nhint: start one with \"epicloop bind --mode implementation\" or \"epicloop run\"")
		return
	}
	switch cause := m.Ending.Cause; {
	case m.Status == Running:
		if m.Pausing() && m.byPerson("lifting a requested pause") {
			m.Stopping = nil
			for _, a := range m.Attempts { // the pause may have hidden why one waits
				a.Stuck, a.Rounds = false, 0
			}
		}
		if act.AgentIdle { // its turn was cut off, and is sent again
			m.wake()
		}
		m.notice("The epic is running.")
		return
	case cause == AtBoundary && len(m.Ready()) == 0:
		// With work reopened before it, the boundary has not been reached yet.
		if m.byPerson("passing a boundary") {
			m.dropJobs(func(job Job) bool { return job.Boundary })
			m.queue(Job{Kind: CheckJob, Workspace: Main, Checks: m.runnable(m.DoneChecks(m.scope())), Boundary: true})
		}
		return
	case cause == AtLimit || cause == FinalCheckRed || m.Status == Failure:
		if !m.byPerson("passing a limit") {
			return
		}
		m.renew()
		if cause != AtLimit {
			m.Tally, m.Gate.FinalRounds = Tally{}, 0
		}
	}
	m.notice("Resumed.")
	m.wake()
}

// passBoundary moves the boundary on, if the work up to it holds on the present tree.
func (m *machine) passBoundary(receipts []Receipt) {
	if red := FirstFailed(receipts); red != nil {
		m.out.Unmet = fmt.Sprintf("%s does not hold on the present tree: %s; see %s\nhint: fix it, then run \"epicloop resume\" again", m.Terms.Boundary, red, red.Log)
		return
	}
	m.Terms.Boundary = m.nextBoundary()
	m.notice("Resumed.")
	m.wake()
}

// unbind shelves every attempt. The run closes when the last has gone.
func (m *machine) unbind() {
	if m.Driver.Conversation = nil; !m.Open {
		m.Mode = ""
		return
	}
	m.recallTurns()
	m.Mode, m.Status, m.Stopping = ImplementationMode, Paused, nil
	m.Ending = Ending{Cause: Unbound, Reason: "the run is being closed", NextStep: "epicloop unbind"}
	for _, a := range m.Attempts {
		if a.GivenUp == nil && m.entry(a.Task).Status.Open() {
			m.giveUp(a, Todo, "the run was closed", false)
		}
	}
}

func (s *State) unbinding() bool { return s.Open && s.Ending.Cause == Unbound }

func (m *machine) closeRun() {
	m.end(Idle, Ending{Cause: Unbound, Reason: "a person closed the run", NextStep: "epicloop bind, or epicloop run, opens a new one"})
	m.Mode = ""
}

func (m *machine) actOnTask(act *Act) {
	e := m.Entry(act.Task)
	switch {
	case e == nil:
		m.refuse("the epic has no task %q\nhint: \"epicloop status\" lists them", act.Task)
	case act.Kind == ReopenAct:
		m.sendBackDone(e, act.Text)
	case e.Status == Done:
		m.refuse("%s is done\nhint: to have it changed: epicloop reopen %[1]s TEXT", e.ID)
	case act.Kind == SkipAct:
		m.skip(e)
	case e.Removed:
		m.refuse("%s is no longer in the tracker\nhint: put it back there, or run \"epicloop skip %[1]s\"", e.ID)
	case act.Kind == AnswerAct:
		m.answerQuestion(e, act.Text)
	default:
		m.retry(e)
	}
	m.spreadFailure()
	m.reopen()
}

// inTurn reports whether an agent is at work on an attempt.
func (s *State) inTurn(a *Attempt) bool {
	t := s.TurnOn(a.Task)
	return t != nil && t.IsSent()
}

func (m *machine) skip(e *Entry) {
	if a := m.Attempt(e.ID); a != nil {
		if m.giveUp(a, Skipped, "a person set it aside", false); m.inTurn(a) {
			m.notice("%s is set aside when the agent's turn ends.", e.ID)
		} else if !m.event.Act.JobsIdle {
			m.notice("%s is set aside as soon as the run has shelved its work.", e.ID)
		}
		return
	}
	e.Status, e.Aside, e.Question, e.Saved = Skipped, true, "", false
	m.log(e.ID+" set aside", "A person skipped it.")
}

func (m *machine) answerQuestion(e *Entry, text string) {
	if !e.Status.Waiting() || m.Attempt(e.ID) != nil {
		m.refuse("%s is %s, and waits for no answer\nhint: \"epicloop note TEXT\" tells the techlead something", e.ID, e.Status)
		return
	}
	answer := "The user answered: " + text
	if question := cmp.Or(e.Question, e.Hold); question != "" {
		answer = fmt.Sprintf("Asked %q, the user answered: %s", question, text)
	}
	e.Status, e.Question, e.Hold, e.Answer = Todo, "", "", answer
	m.Mail.Notes = plus(m.Mail.Notes, e.ID+": "+answer)
	m.out.Filed = Filing{Task: e.ID, Decisions: []string{answer}}
	m.log(e.ID+" answered", "It is open again.")
}

func (m *machine) retry(e *Entry) {
	switch a := m.Attempt(e.ID); {
	case a != nil && !m.inTurn(a):
		e.Question, e.Saved = "", false
		m.giveUp(a, Todo, "a person had it start again", false)
	case a != nil || e.Status.Open():
		m.refuse("%s is still open\nhint: to start the task in hand again, run \"epicloop pause --now\" first", e.ID)
	case e.Status == Skipped && !e.Aside:
		m.refuse("%s was skipped because a task that it depends on failed\nhint: retry or skip that one", e.ID)
	default:
		e.Status, e.Aside, e.Question, e.Hold, e.Saved = Todo, false, "", "", false
		m.log(e.ID+" reopened", "It starts clean.")
	}
}

// reopen sets going a run that only waited for what a person has now done. A
// pause stays until resume.
func (m *machine) reopen() {
	if m.Open && m.Mode == ImplementationMode && m.Status != Running && m.Status != Paused {
		m.Tally = Tally{}
		m.wake()
	}
}
