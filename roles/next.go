package roles

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"epicloop/internal/prose"
)

// patience is how many misses, or stalls, in a row pause a run.
const patience = 3

// Next decides what follows an event. It changes neither argument. If the
// Decision has a Need or a Refusal, the State returned is the one given.
func Next(s State, e Event) (State, Decision) {
	return s.decide(s.clone(), e)
}

// NextInPlace is Next for a caller that has no more use for s, whose ledger it
// changes instead of a copy. After a Need or a Refusal no State is of use.
func NextInPlace(s State, e Event) (State, Decision) { return s.decide(s, e) }

func (s State) decide(draft State, e Event) (State, Decision) {
	m := machine{State: draft, event: e}
	m.run()
	switch {
	case m.out.Need != nil:
		return s, Decision{Need: m.out.Need}
	case m.out.Refusal != "":
		return s, Decision{Refusal: m.out.Refusal}
	}
	return m.State, m.out
}

// A machine is one call of Next.
type machine struct {
	State
	event Event
	out   Decision
	// proven holds receipts that are known to describe event.Tree.
	proven []Receipt
}

func (m *machine) run() {
	if m.event.Kind == Moved && m.Standing == Success {
		// First, so that the tracker is read under the run's terms.
		m.Open, m.Standing, m.Ending = true, Running, Ending{}
	}
	m.readPlan()
	m.spend()
	switch m.event.Kind {
	case Start:
		m.start()
	case Stop:
		m.stop()
	case Typed:
		m.Typed = true
		if m.Mode == PlanningMode {
			m.Misses = 0
		}
	case Halt:
		if m.Live() {
			m.end(Paused, m.event.Ending)
		}
	case Moved:
		m.moved()
	case Proceed, Stalled, Retried, Refused, Claimed, Drafted, Applied:
		m.carryOn()
	default:
		m.act()
	}
}

// carryOn handles the events that a driver or the step raises in mid-run. A
// pause may have come first, and then only a finished draft is worth noting.
func (m *machine) carryOn() {
	switch kind := m.event.Kind; {
	case kind == Drafted:
		m.drafted()
	case !m.Live():
	case kind == Proceed:
		m.proceed()
	case kind == Claimed:
		m.claimed()
	case kind == Applied:
		m.applied()
	case !m.Sent && kind != Refused:
		m.proceed() // the turn that failed was given up meanwhile
	case kind == Retried:
		m.speak()
		if !m.dropWork() {
			m.send()
		}
	case kind == Stalled:
		m.speak()
		m.guard("stall", m.event.Text)
		if !m.dropWork() && !m.stall(m.event.Text) {
			m.send()
		}
	case kind == Refused:
		m.speak()
		m.Heard = digest(Techlead, m.event.Text)
		m.askAgain("The repository's commit hook refused the commit. Mend the summary, or send the task back for rework. It said:\n" + m.event.Output)
	}
}

func (m *machine) spend() {
	if !m.Open || m.Mode == PlanningMode {
		return
	}
	m.Used = m.Used.Plus(m.event.Used)
	if m.Work != nil && m.event.Kind != Drafted {
		m.Work.Used = m.Work.Used.Plus(m.event.Used)
	}
	if g := m.event.Guardrail; g != nil {
		m.guard(g.Type, g.Value)
	}
}

// stop sorts a Stop into one that ends the pending turn and one that does not.
func (m *machine) stop() {
	if m.Mode == PlanningMode {
		m.planningStop()
		return
	}
	if !m.Live() {
		return
	}
	text, typed := m.event.Text, m.Typed
	m.Typed = false
	control, found := controlFor(text, m.Turn)
	current := found && m.Role != Engineer && m.Role != "" && control.Turn == m.Turn
	repeated := m.Heard != "" && m.Heard[1:] == digest(m.Role, text)[1:]
	if !m.Sent && (!current || repeated) {
		m.Heard = digest(Engineer, text) // so that a twin of this Stop is no report
		if m.event.Strayed && m.Work == nil {
			m.takeBack() // it would pass no gate
			m.out.Then = Proceed
			return
		}
		m.proceed()
		return
	}
	m.speak()
	changed := m.event.Tree != m.TurnTree
	// A role that was asked again may mend the tracker and give the same reply.
	// Tests first gives the engineer two turns in a row, and both may end "Done."
	if current || changed && m.Role == Engineer && m.Heard == digest(Engineer, text) {
		repeated = false
	}
	switch {
	case m.dropWork():
	case m.event.Strayed && m.Work == nil && m.Role != Techlead:
		m.takeBack()
		m.object("You changed code, which this role must not do. The change was taken back and your reply was dropped. Read only, and reply again.")
	case strings.TrimSpace(text) == "":
		m.miss("the agent's reply was empty")
	case repeated:
		m.miss("the agent repeated its last reply")
	case typed && !changed && !current:
		m.miss("the agent answered the user, not its prompt")
	case m.Role == Engineer:
		m.Heard = digest(m.Role, text)
		m.engineer(text, changed)
	default:
		m.Heard = digest(m.Role, text)
		m.reply(control, found)
	}
}

// reply hands a control block to the rules of the role that wrote it.
func (m *machine) reply(control Control, found bool) {
	switch {
	case !found:
		m.askAgain("Your reply had no epicloop block.")
	case control.Turn != m.Turn:
		m.askAgain(fmt.Sprintf("Your block was not for turn %d.", m.Turn))
	case m.Role == Techlead:
		m.techlead(control)
	case m.Role == Explorer:
		m.explorer(control)
	case m.Role == Planner:
		m.planner(control)
	case m.Stage == Validating:
		m.validator(control)
	default:
		m.reviewer(control)
	}
}

// proceed sends whatever is due when no reply is being consumed: after a start,
// a resume, or a change that the step made to the work tree.
func (m *machine) proceed() {
	switch {
	case m.dropWork():
	case m.Work != nil && m.entry(m.Work.Task).Draft != nil:
		m.applyDraft()
	case m.Work != nil && m.Role == Techlead:
		// A person may have mended the code, or the machine, during a pause.
		if (m.stale() || m.redCheck() != nil) && !m.inspect() {
			return
		}
		m.send()
	case m.Role == "" || m.Work == nil && m.Role == Techlead:
		choice := m.Choice
		m.Choice = nil
		m.advance(choice)
	default:
		m.send()
	}
}

// ask begins a new turn.
func (m *machine) ask(role Role) {
	m.Role, m.TurnTree = role, m.event.Tree
	m.Turn++
	m.Objection = ""
	m.send()
}

// send lets the pending turn's prompt go. Every prompt passes through here, so
// no path escapes a pause or a limit.
func (m *machine) send() {
	if ending, halted := m.halted(); halted {
		m.end(Paused, ending)
		return
	}
	if m.Role == Techlead {
		m.NotesShown = len(m.Notes)
		if m.event.Broken != "" {
			m.Objection = brokenTracker + m.event.Broken
		} else if strings.HasPrefix(m.Objection, brokenTracker) {
			m.Objection = ""
		}
	}
	m.Sent, m.out.Send = true, true
}

const brokenTracker = "The tracker no longer parses. Mend it, then reply.\n"

// askAgain repeats the turn, and tells the role why.
func (m *machine) askAgain(objection string) {
	m.Objection = objection
	why, quoted, _ := strings.Cut(objection, "\n")
	m.miss(strings.TrimSpace(why + " " + prose.ClipWords(prose.FirstLine(quoted), 200)))
}

// object is askAgain for when the step must first change the work tree.
func (m *machine) object(objection string) {
	m.askAgain(objection)
	if m.out.Send {
		m.Sent, m.out.Send, m.out.Then = false, false, Proceed
	}
}

// miss repeats the turn at no attempt.
func (m *machine) miss(why string) {
	m.out.Again = true
	if m.Misses++; m.Misses < patience {
		m.send()
		return
	}
	m.end(Paused, Ending{
		Cause:  NoValidReply,
		Reason: fmt.Sprintf("the %s gave no usable reply %d times in a row: %s", m.Role, patience, why),
		WayOn:  "look at the last replies (epicloop log), then: epicloop resume",
	})
}

// stall counts a turn that moved nothing, and reports whether that ended the run.
func (m *machine) stall(why string) bool {
	if m.Stalls++; m.Stalls < patience {
		return false
	}
	wayOn := "epicloop resume"
	if m.Work != nil {
		wayOn = fmt.Sprintf("epicloop note TEXT, or epicloop skip %s; then: epicloop resume", m.Work.Task)
	}
	m.end(Paused, Ending{Cause: NoProgress, Reason: fmt.Sprintf("%d stalls in a row: %s", patience, why), WayOn: wayOn})
	return true
}

// speak records that the pending turn was paid for.
func (m *machine) speak() {
	m.out.Spoke = &Speech{Role: m.Role, Turn: m.Turn}
	turn := m.event.Used.oneTurn()
	if m.event.Kind == Retried {
		turn = Usage{}
	}
	m.Used = m.Used.Plus(turn)
	if m.Work != nil {
		m.out.Spoke.Task = m.Work.Task
		m.Work.Used = m.Work.Used.Plus(turn)
	}
}

// takeBack has the step undo code that was changed while no task was in hand.
func (m *machine) takeBack() {
	m.out.TakeBack = true
	m.log(fmt.Sprintf("The %s changed code", m.Speaker()), "The change was saved and taken back.")
}

// yield hands over to the step, which changes the work tree and then proceeds.
func (m *machine) yield() {
	m.Role, m.Sent, m.out.Then = "", false, Proceed
}

func (m *machine) notice(format string, args ...any) {
	m.out.Notices = append(m.out.Notices, fmt.Sprintf(format, args...))
}

// log writes to the implementation log, and tells the user the same.
func (m *machine) log(heading, text string) {
	m.out.Logged = append(m.out.Logged, LogEntry{heading, text})
	m.notice("%s. %s", heading, text)
}

func (m *machine) guard(kind, value string) {
	g := Guardrail{Type: kind, Task: m.event.Task, Value: value}
	if m.Work != nil && m.event.Kind != Drafted {
		g.Task = m.Work.Task
		m.Work.Guardrails = append(m.Work.Guardrails, g)
	}
	m.out.Guardrails = append(m.out.Guardrails, g)
}

func (m *machine) refuse(format string, args ...any) {
	m.out.Refusal = fmt.Sprintf(format, args...)
}

// digest stands for a message. Its first byte says whether an engineer wrote it.
func digest(role Role, message string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(message)))
	mark := "-"
	if role == Engineer {
		mark = "e"
	}
	return mark + hex.EncodeToString(sum[:8])
}

// Count gives a number with its noun: "1 task", "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
