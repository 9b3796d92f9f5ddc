package epicstate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"epicloop/internal/secret"
	"epicloop/roles"
)

// This file turns what format 1 stored of a run into today's record. The fields
// that kept their names need nothing, and are decoded as they are. Format 1 had one
// task and one turn in hand, as fields of the state.

type record1 struct {
	SentAt     time.Time
	Validating []string
	Owed       string
	Driver     struct {
		Told  bool
		Wakes int
		Wait  roles.Outage
	}
	Checkout struct {
		Dirty map[string]json.RawMessage
	}
	State struct {
		Role                             roles.Role
		Turn, Misses, Stalls             int
		FinalRounds, NotesShown          int
		Sent, Typed                      bool
		Objection, Heard, Pause, Refresh string
		Used, Granted                    roles.Usage
		RedVerify, Notes                 []string
		Checks                           []roles.Receipt
		Choice                           *roles.Choice
		Work                             *work1
		Tasks                            []entry1
	}
}

type work1 struct {
	roles.Attempt
	Attempts       int
	Restored, Skip bool
}

// entry1 holds what a wave had left on a task.
type entry1 struct {
	Draft *struct {
		Finished bool
		Report   string
	}
	Alone bool
	Early struct {
		Used       roles.Usage
		Guardrails []roles.Guardrail
	}
}

// event1 is an event as a journal or a letter held it.
type event1 struct {
	Kind       string
	Task, Text string
	Agent, Now bool
	Ending     roles.Ending
	Used       roles.Usage
}

// journal1 is a decision that was cut off before its record was saved.
type journal1 struct {
	Version, Seq int
	At           time.Time
	Event        event1
	Checkout     Checkout
	Ref          string
	Books        map[string][]byte
}

func (e Epic) upgrade(r *Record, content []byte) error {
	var old record1
	if err := json.Unmarshal(content, &old); err != nil {
		return err
	}
	s, was := &r.State, &old.State
	r.Recorded, r.Checkout.Uncommitted = 0, len(old.Checkout.Dirty) > 0
	s.Driver = roles.Driver{Headless: r.Driver.Headless, Typed: was.Typed, Heard: was.Heard}
	if wait := old.Driver.Wait; !wait.Until.IsZero() {
		wait.Tries = old.Driver.Wakes
		s.Driver.Outage = wait
	}
	s.Mail = roles.Mail{Notes: was.Notes, PhaseEnded: was.Refresh}
	s.Spent = roles.Spent{Used: was.Used, Granted: was.Granted, Until: r.At}
	s.Gate = roles.Gate{RedVerify: was.RedVerify, Whole: roles.Evidence{Checks: was.Checks}, FinalRounds: was.FinalRounds}
	if s.Mode == roles.PlanningMode {
		s.Driver.Conversation = &roles.Conversation{Prompted: was.Sent, Objection: was.Objection, Misses: was.Misses}
		was.Sent = false
	}
	if old.Owed != "" && s.Status == roles.Success { // a commit hook had changed the final tree
		s.Open, s.Status, s.Ending = true, roles.Running, roles.Ending{}
	}
	if !s.Open {
		return nil
	}
	if was.Pause != "" {
		ending := roles.Ending{Cause: roles.UserPaused, Reason: "the user asked for a pause", NextStep: "epicloop resume"}
		s.Stopping = &roles.Stopping{Status: roles.Paused, Ending: ending, AfterTasks: was.Pause != "now"}
	}
	if was.Choice != nil {
		s.Mail.Choices = []roles.Choice{*was.Choice}
	}
	for _, phase := range old.Validating {
		if v, _ := e.Validation(phase); v == nil {
			s.Gate.Unvalidated = append(s.Gate.Unvalidated, phase)
		}
	}
	old.upgradeAttempts(s)
	old.upgradeTurn(r)
	e.Follow(r).upgradeKeptTurn(r)
	journal, _ := loadEither(e, journalName, func(content []byte) (*journal1, error) {
		j := &journal1{}
		return j, decode(content, j, &j.Version)
	})
	if journal != nil && journal.Version == 1 && journal.Seq == r.Seq {
		journal.upgrade(r)
		e.Follow(r).upgradeStatuses(s)
	}
	// Format 1 looked at the tree before it sent a turn, and at some later events.
	if r.Checkout.SeenAt = r.At.UnixNano(); was.Sent && !old.SentAt.IsZero() {
		r.Checkout.SeenAt = old.SentAt.UnixNano()
	}
	return nil
}

// upgradeAttempts makes an attempt of the task in hand, and of each that an
// engineer of a wave had worked on.
func (old *record1) upgradeAttempts(s *roles.State) {
	add := func(a *roles.Attempt) {
		s.LastID++
		a.ID, s.Attempts = s.LastID, append(s.Attempts, a)
	}
	if w := old.State.Work; w != nil {
		a := &w.Attempt
		a.Tries, a.Stalls, a.Restore, a.Workspace, a.Phase = w.Attempts, old.State.Stalls, w.Restored, roles.Main, roles.Building
		if old.State.Role == roles.Techlead {
			a.Phase = roles.Judging
		}
		if w.Skip {
			a.GivenUp = &roles.GivenUp{Status: roles.Skipped, Summary: "a person set it aside"}
		}
		add(a)
	}
	for i, was := range old.State.Tasks {
		e := &s.Tasks[i]
		e.Saved = e.Saved || was.Draft != nil
		a, finished := s.Attempt(e.ID), was.Draft != nil && was.Draft.Finished
		if a == nil && e.Status.Open() && (finished || was.Early.Used != roles.Usage{}) {
			a = &roles.Attempt{Task: e.ID, Phase: roles.Building}
			add(a)
		}
		if a == nil {
			continue
		}
		a.Alone, a.Used, a.Guardrails = was.Alone, a.Used.Plus(was.Early.Used), append(was.Early.Guardrails, a.Guardrails...)
		if was.Draft != nil { // the work is still only under its ref
			a.Workspace, a.Restore = "", true
		}
		if finished {
			a.Phase, a.Report, a.Tries, e.Status = roles.Checking, was.Draft.Report, 1, roles.NeedReview
		}
	}
}

func (old *record1) upgradeTurn(r *Record) {
	s, was := &r.State, &old.State
	if old.Driver.Told && s.Live() {
		r.Checkout.TurnOf = "anyone"
	}
	t := &roles.Turn{Number: was.Turn, Role: was.Role, Workspace: roles.Main, Objection: was.Objection, Misses: was.Misses}
	if was.Work != nil {
		t.Task = was.Work.Task
	}
	if a := s.Attempt(t.Task); was.Role == "" || a != nil && a.Workspace == "" || a == nil && was.Role == roles.Techlead && !was.Sent {
		return
	}
	if was.Role == roles.Techlead {
		shown := min(was.NotesShown, len(was.Notes))
		t.Notes, s.Mail.Notes, t.PhaseEnded, s.Mail.PhaseEnded = was.Notes[:shown], was.Notes[shown:], was.Refresh, ""
	}
	if was.Sent && s.Live() {
		t.Sent, t.Sends, r.Checkout.TurnOf = old.SentAt, 1, "role"
		if was.Role == roles.Engineer {
			r.Checkout.TurnOf = "engineer"
		}
	}
	s.Turns = []*roles.Turn{t}
}

// upgradeKeptTurn takes in the report of a headless engineer, which format 1 kept
// in a file while the checks ran, so that the turn is not paid for twice.
func (e Epic) upgradeKeptTurn(r *Record) {
	var kept struct {
		Name    string
		Started time.Time
		Played  struct {
			Message string
			Spend   Spend
		}
	}
	s := &r.State
	t := s.SentTurn()
	content, _ := e.Read(".runtime/turns/unfed.json")
	if t == nil || json.Unmarshal(content, &kept) != nil || kept.Name != fmt.Sprintf("%04d-%s-engineer", t.Number, t.Task) || !kept.Started.Equal(r.Started) {
		return
	}
	used := roles.Usage{Turns: 1, Unpriced: 1}
	if usage := kept.Played.Spend.Usage; usage != nil {
		used.Tokens = usage.Total()
	}
	if usd := kept.Played.Spend.CostUSD; usd != nil {
		used.USD, used.Unpriced = *usd, 0
	}
	a := s.Attempt(t.Task)
	s.Turns, s.Spent.Used, a.Used = nil, s.Spent.Used.Plus(used), a.Used.Plus(used)
	if a.Phase, a.Report, a.RedStepOwed = roles.Checking, secret.Redact(kept.Played.Message), a.TestsFirst; !a.TestsFirst {
		a.Tries, s.Entry(a.Task).Status = a.Tries+1, roles.NeedReview
	}
}

// upgradeStatuses takes over what a shelving that was cut off had written to the
// tracker, which would otherwise be read as someone's edit. The machine reopens a
// task that is skipped here, unless it depends on a failed one.
func (e Epic) upgradeStatuses(s *roles.State) {
	parsed, err := e.Tracker()
	if err != nil || len(s.Attempts) == 0 || s.Attempts[0].GivenUp == nil {
		return
	}
	a := s.Attempts[0]
	for _, task := range parsed.Plan.Tasks {
		entry := s.Entry(task.ID)
		givenUp := task.ID == a.Task && task.Status == a.GivenUp.Status
		skippedForIt := task.Status == roles.Skipped && a.GivenUp.Status == roles.Failed
		if entry != nil && entry.Status.Open() && (givenUp || skippedForIt) {
			entry.Status = task.Status
		}
	}
}

// upgrade carries over a verdict whose commit or shelving was cut off, as the
// attempt's phase. Any other decision had no effect outside the epic's folder, and
// is made again when its turn or command is repeated.
func (j *journal1) upgrade(r *Record) {
	s := &r.State
	if len(s.Attempts) == 0 || j.Books == nil && j.Ref == "" {
		return
	}
	a := s.Attempts[0]
	c, _ := roles.ControlFor(j.Event.Text, s.LastTurn)
	r.Checkout, s.Turns = j.Checkout, nil
	if j.Event.Kind == "stop" {
		used := j.Event.Used.Plus(roles.Usage{Turns: 1})
		a.Used, s.Spent.Used = a.Used.Plus(used), s.Spent.Used.Plus(used)
		a.Decided, a.Hints = append(a.Decided, c.Decisions...), append(a.Hints, c.Hints...)
		a.Waivers = append(a.Waivers, c.Waivers...)
	}
	switch e := s.Entry(a.Task); {
	case j.Books != nil:
		a.Phase, a.Accepted = roles.Landing, &roles.Accepted{Summary: cmp.Or(c.Summary, e.Title), After: j.Checkout.Head.Commit, At: j.At}
		s.LastID++
		s.Jobs = []roles.Job{{ID: s.LastID, Kind: roles.LandJob, Task: a.Task, Workspace: roles.Main}}
	case a.GivenUp != nil:
	case c.Verdict == roles.Ask:
		e.Question, a.GivenUp = c.Question, &roles.GivenUp{Status: roles.OnHold, Summary: c.Question, Resume: true}
	case c.Verdict == roles.Fail || c.Verdict == roles.Rework && a.Tries >= s.Terms.Settings.Limits.Attempts:
		a.GivenUp = &roles.GivenUp{Status: roles.Failed, Summary: cmp.Or(c.Summary, a.Obstacle(), "the techlead gave it up")}
	case j.Event.Kind == string(roles.SkipAct):
		a.GivenUp = &roles.GivenUp{Status: roles.Skipped, Summary: "a person set it aside"}
	default:
		a.GivenUp = &roles.GivenUp{Status: roles.Todo, Summary: "it was put back"}
	}
}

// upgradeLetter reads a letter of format 1: a pause, a note or a halt.
func upgradeLetter(content []byte) (roles.Event, error) {
	var letter struct{ Event event1 }
	err := json.Unmarshal(content, &letter)
	e := letter.Event
	if e.Kind == "halt" {
		return roles.Event{Halt: &roles.Halt{Cause: e.Ending.Cause, Reason: e.Ending.Reason}}, err
	}
	return roles.Event{Act: &roles.Act{Kind: roles.ActKind(e.Kind), Text: e.Text, Now: e.Now, Agent: e.Agent}}, err
}
