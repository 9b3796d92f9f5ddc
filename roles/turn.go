package roles

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"epicloop/internal/prose"
)

// patience is how many misses, stalls or rounds in a row stop a run.
const patience = 3

// A Turn is a prompt that is due, or has been sent and awaits its reply.
type Turn struct {
	Number int    `json:"number"`
	Role   Role   `json:"role"`
	Task   string `json:"task,omitempty"` // the attempt that it builds or judges
	// Offer is the one task that a techlead is asked to brief while others are in
	// hand. If it is empty the techlead chooses among the ready tasks.
	Offer string `json:"offer,omitempty"`
	// Mends is set for a techlead who is to deal with Gate.Whole. It is the phase that
	// has ended, or WholeEpic.
	Mends string `json:"mends,omitempty"`
	// Workspace is where the agent works. It is empty for a turn that only reads
	// Main while other work goes on there.
	Workspace Workspace `json:"workspace,omitempty"`

	// Sent is when the agent got the prompt. It is zero while the turn is only due.
	Sent time.Time `json:"sent,omitzero"`
	// Sends counts how often that has happened.
	Sends int `json:"sends,omitempty"`
	// Delayed is true while the turn waits for the API to recover.
	Delayed bool    `json:"delayed,omitempty"`
	USD     float64 `json:"usd,omitempty"` // its share of the budget; 0 is no limit

	Objection string `json:"objection,omitempty"` // why it is asked again
	Misses    int    `json:"misses,omitempty"`
	Stalls    int    `json:"stalls,omitempty"`
	// Session and Denied are as in an Attempt, for the roles other than the engineer.
	Session Session  `json:"session,omitzero"`
	Denied  []string `json:"denied,omitempty"`
	// Notes and PhaseEnded are the mail that a techlead's prompt holds.
	Notes      []string `json:"notes,omitempty"`
	PhaseEnded string   `json:"phaseEnded,omitempty"`
	// Proposes is true if frozen terms were edited while the techlead had those notes.
	Proposes bool `json:"proposes,omitempty"`
}

// IsSent reports whether an agent has the turn's prompt.
func (t *Turn) IsSent() bool { return !t.Sent.IsZero() }

// Turn returns the pending turn of this number, or nil.
func (s *State) Turn(number int) *Turn {
	return find(s.Turns, func(t *Turn) bool { return t.Number == number })
}

// SentTurn returns the oldest turn that an agent is working on, or nil. In a live
// session it is the only one.
func (s *State) SentTurn() *Turn { return find(s.Turns, (*Turn).IsSent) }

// TurnOn returns the pending turn of an attempt, or for "" one of the run's own.
func (s *State) TurnOn(task string) *Turn {
	return find(s.Turns, func(t *Turn) bool { return t.Task == task })
}

// ask makes a turn due.
func (m *machine) ask(role Role, task string, where Workspace) *Turn {
	m.LastTurn++
	t := &Turn{Number: m.LastTurn, Role: role, Task: task, Workspace: where}
	m.Turns = append(m.Turns, t)
	return t
}

// dropTurns removes turns. The mail of one that was not answered goes to the next.
func (m *machine) dropTurns(test func(*Turn) bool) {
	for _, t := range m.Turns {
		if test(t) {
			m.Mail.Notes = slices.Concat(t.Notes, m.Mail.Notes)
			if t.PhaseEnded != "" {
				m.Mail.PhaseEnded = t.PhaseEnded
			}
		}
	}
	m.Turns = except(m.Turns, test)
}

func (m *machine) endTurn(t *Turn) { m.dropTurns(func(other *Turn) bool { return other == t }) }

// recallTurns notes that no agent is at work any more.
func (m *machine) recallTurns() {
	for _, t := range m.Turns {
		t.Sent, t.Delayed = time.Time{}, false
	}
}

// sendTurns lets the prompts go that are due. Every prompt passes through here,
// so no path escapes a pause or a limit. If one is held back and nothing else is
// in progress, the run ends.
func (m *machine) sendTurns() {
	var held *Stopping
	for _, t := range m.Turns {
		a := m.Attempt(t.Task)
		if t.IsSent() || a != nil && !m.awaits(a, t.Role) {
			continue
		}
		if why := m.holdsBack(a); why != nil {
			held = why
		} else if m.hasRoom(t) {
			m.send(t, a)
		}
	}
	if held == nil {
		held = m.Stopping
	}
	if held != nil && m.SentTurn() == nil && len(m.Jobs) == 0 {
		m.end(held.Status, held.Ending)
	}
}

// hasRoom reports whether an agent is free for a turn. Only engineers need a slot,
// except that one slot means one agent at a time.
func (m *machine) hasRoom(t *Turn) bool {
	if m.Driver.Slots <= 1 {
		return m.SentTurn() == nil && len(m.Jobs) == 0
	}
	return t.Role != Engineer || count(m.Turns, func(t *Turn) bool { return t.IsSent() && t.Role == Engineer }) < m.Driver.Slots
}

const brokenTracker = "The tracker no longer parses. Mend it, then reply.\n"

func (m *machine) send(t *Turn, a *Attempt) {
	if a != nil {
		t.Workspace = a.Workspace
	}
	if t.Role == Techlead {
		t.Notes, m.Mail.Notes = plus(t.Notes, m.Mail.Notes...), nil
		if m.Mail.PhaseEnded != "" {
			t.PhaseEnded, m.Mail.PhaseEnded = m.Mail.PhaseEnded, ""
		}
		if broken := m.event.Tracker.Broken; broken != "" {
			t.Objection = brokenTracker + broken
		} else if strings.HasPrefix(t.Objection, brokenTracker) {
			t.Objection = ""
		}
	}
	if t.Role == Engineer && t.Workspace == Main {
		m.Gate.Receipts = nil // the engineer may change what no tree shows, such as ignored files
	}
	t.USD = m.shareOfBudget(a)
	t.Sent, t.Sends, m.out.Send = m.event.At, t.Sends+1, true
	if until := m.Driver.Outage.Until; until.After(t.Sent) && m.Driver.Headless {
		t.Sent, t.Delayed = until, true
	}
}

// played charges a turn that has come to an end, and makes it due again. Counted
// is false if it was cut short through no fault of the agent's.
func (m *machine) played(t *Turn, p Played, counted bool) {
	a, used := m.Attempt(t.Task), Usage{Tokens: p.Tokens, USD: p.USD}
	if t.IsSent() {
		end := m.event.At
		if e := m.event.APIError; e != nil {
			end = e.Since // a watcher may notice it much later
		}
		used.Seconds = max(end.Sub(t.Sent).Seconds(), 0)
	}
	if counted {
		if used.Turns = 1; p.USD == 0 {
			used.Unpriced = 1
		}
	}
	t.Sent, t.Delayed = time.Time{}, false
	m.charge(a, used)
	m.keepSession(t)
	if counted || p.Tokens > 0 || p.USD > 0 {
		m.out.Spoke = &Speech{Role: t.Role, Turn: t.Number, Task: t.Task, Seconds: used.Seconds}
	}
	if p.Fallback != "" {
		m.guard(a, "fallback", p.Fallback)
	}
}

// reply sorts an agent's message into one that answers its turn and one that does not.
func (m *machine) reply(r *Reply) {
	t, d := m.Turn(r.Turn), &m.Driver
	typed := d.Typed
	d.Typed, d.Outage = false, Outage{}
	if t == nil {
		d.Heard = digest(Engineer, r.Text) // so that a twin of this Stop is no report
		return
	}
	m.played(t, r.Played, true)
	if t.Workspace == Main && r.Files.Tree != "" {
		m.Gate.Files = r.Files
	}
	a := m.Attempt(t.Task)
	control, found := ControlFor(r.Text, t.Number)
	answers := found && t.Role != Engineer && control.Turn == t.Number
	changed := a != nil && r.Files.Work != a.Files.Work
	// A role that was asked again may mend the tracker and give the same reply.
	// Tests first gives the engineer two turns in a row, and both may end "Done."
	repeated := !d.Headless && d.Heard != "" && d.Heard[1:] == digest(t.Role, r.Text)[1:] &&
		!answers && (!changed || t.Role != Engineer || d.Heard != digest(Engineer, r.Text))
	switch {
	case a != nil && (a.GivenUp != nil || !m.entry(a.Task).Status.Open()): // the attempt is about to be shelved
	case m.thwarted(t, r, t.Role == Engineer && changed || t.Role != Engineer && found):
		m.denied(t, r.Denied)
	case strings.TrimSpace(r.Text) == "":
		m.miss(t, "the agent's reply was empty")
	case repeated:
		m.miss(t, "the agent repeated its last reply")
	case typed && !changed && !answers:
		m.miss(t, "the agent answered the user, not its prompt")
	case t.Role == Engineer:
		d.Heard = digest(t.Role, r.Text)
		m.endTurn(t)
		m.reported(a, r.Text, r.Files)
	default:
		d.Heard = digest(t.Role, r.Text)
		m.answer(t, r, control, found)
	}
}

// answer hands a control block to the rules of the role that wrote it.
func (m *machine) answer(t *Turn, r *Reply, control Control, found bool) {
	switch {
	case !found:
		m.askAgain(t, "Your reply had no epicloop block.")
	case control.Turn != t.Number:
		m.askAgain(t, fmt.Sprintf("Your block was not for turn %d.", t.Number))
	case t.Role == Explorer:
		m.explorer(t, control, r.Survey)
	case t.Role == Planner:
		m.planner(t, control)
	case m.Stage == Validating:
		m.validator(t, control)
	case m.event.Tracker.Broken != "":
		m.askAgain(t, brokenTracker+m.event.Tracker.Broken)
	case t.Proposes && len(m.Drift) > 0:
		m.propose(t)
	case t.Role == Techlead:
		m.techlead(t, control, r)
	default:
		m.reviewer(t, control)
	}
}

// lost repeats, at no try, a turn that had no reply.
func (m *machine) lost(l *Lost) {
	t := m.Turn(l.Turn)
	if t == nil {
		return
	}
	if m.played(t, l.Played, !l.Cancelled); l.Stall != "" {
		m.guard(m.Attempt(t.Task), "stall", l.Stall)
		t.Stalls++
		m.stalled(t.Stalls, t.Task, l.Stall)
	}
}

// askAgain repeats a turn, and tells the role why.
func (m *machine) askAgain(t *Turn, objection string) {
	t.Objection = objection
	why, quoted, _ := strings.Cut(objection, "\n")
	m.miss(t, strings.TrimSpace(why+" "+prose.ClipWords(prose.FirstLine(quoted), 200)))
}

// miss repeats a turn at no try.
func (m *machine) miss(t *Turn, why string) {
	m.out.Again = true
	if t.Misses++; t.Misses >= patience {
		m.stop(Paused, Ending{
			Cause:    NoValidReply,
			Reason:   fmt.Sprintf("the %s gave no usable reply %d times in a row: %s", t.Role, patience, why),
			NextStep: "look at the last replies (epicloop log), then: epicloop resume",
		})
	}
}

// stalled pauses the run if this many turns in a row have moved nothing.
func (m *machine) stalled(stalls int, task, why string) {
	if stalls < patience {
		return
	}
	next := "epicloop resume"
	if task != "" {
		next = fmt.Sprintf("epicloop note TEXT, or epicloop skip %s; then: epicloop resume", task)
	}
	m.stop(Paused, Ending{Cause: NoProgress, Reason: fmt.Sprintf("%d stalls in a row: %s", patience, why), NextStep: next})
}

func (m *machine) typed() {
	m.Driver.Typed = true
	if c := m.Driver.Conversation; c != nil {
		c.Misses = 0
	}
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

// UnreadNotes lists the user's notes that no techlead has answered yet.
func (s *State) UnreadNotes() []string {
	var notes []string
	for _, t := range s.Turns {
		notes = append(notes, t.Notes...)
	}
	return append(notes, s.Mail.Notes...)
}
