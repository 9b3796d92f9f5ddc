package report

import (
	"cmp"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// An Attempt is one try at a task, from its brief to the verdict on it.
type Attempt struct {
	Number int
	// Brief is what the engineer was told. If Rework is true, it is the note that sent
	// the attempt before this one back.
	Brief  Message
	Rework bool
	Steps  []Step
	// Verdict is the last one that was applied, and Ending says how the work on the
	// task ended, if it did here.
	Verdict roles.Verdict
	Ending  string
}

// A Message is a model's Markdown.
type Message struct {
	Text string
	// Clipped is true if it is from a reply of which the telemetry kept only the ends.
	Clipped bool
}

// A Step is a check, or else a turn: the engineer's report, the techlead's verdict
// with its reason, or a second opinion on a waiver.
type Step struct {
	Check *roles.Receipt
	// Early is true for a check that ran before the engineer's first report.
	Early bool

	Role roles.Role
	Message
	Verdict roles.Verdict
	Refused bool // the verdict was not applied
}

// Attempts tells the attempts at each task, oldest first, from the events of the
// telemetry. Where they hold none of a task, as in a fresh clone, it has only the
// last one, from the handoff.
func (v *View) Attempts(events []epicstate.Event) map[string][]Attempt {
	c := chronicle{view: v, attempts: map[string][]Attempt{}, briefs: map[string]Message{}}
	for i := range events {
		c.take(&events[i])
	}
	for i := range v.Tasks {
		t := &v.Tasks[i]
		if t.Handoff == nil && t.Attempt == nil {
			continue
		}
		if last := c.current(t.ID); last != nil {
			last.complete(t.Evidence())
		} else if h := t.Evidence(); h.Attempts > 0 || h.Brief != "" || len(h.Checks) > 0 {
			c.attempts[t.ID] = []Attempt{lastAttempt(h)}
		}
	}
	return c.attempts
}

// A chronicle sorts events into attempts.
type chronicle struct {
	view     *View
	attempts map[string][]Attempt
	// briefs wait for their attempt to begin. The one under "" named no task.
	briefs map[string]Message
	// opinion is the latest second opinion, whose reason is logged in the same decision.
	opinion *epicstate.Event
}

func (c *chronicle) current(task string) *Attempt {
	if list := c.attempts[task]; len(list) > 0 {
		return &list[len(list)-1]
	}
	return nil
}

func (c *chronicle) begin(task string, rework bool) {
	key := task
	if _, named := c.briefs[task]; !named && !rework {
		key = ""
	}
	c.attempts[task] = append(c.attempts[task], Attempt{Number: len(c.attempts[task]) + 1, Brief: c.briefs[key], Rework: rework})
	delete(c.briefs, key)
}

func (c *chronicle) take(e *epicstate.Event) {
	switch a := c.current(e.TaskID); {
	case e.Event == epicstate.TaskStarted:
		c.begin(e.TaskID, false)
	case e.Event == epicstate.TurnEnded && e.Role == roles.Techlead:
		c.techlead(e, a)
	case e.Event == epicstate.Logged && c.opinion != nil && e.Seq == c.opinion.Seq:
		if a = c.current(c.opinion.TaskID); a.Rework && len(a.Steps) == 0 {
			a.Brief.Text = strings.TrimSpace(a.Brief.Text + "\n\n" + e.Text)
		}
	case a == nil:
	case e.Event == epicstate.GuardrailHit && e.Type == "retry":
		c.begin(e.TaskID, true)
	case e.Event == epicstate.TurnEnded:
		if a.Steps = append(a.Steps, Step{Role: e.Role, Message: Message{e.Text, clipped(e.Text)}}); e.Role == roles.Reviewer {
			c.opinion = e
		}
	case e.Event == epicstate.CheckRan && e.Receipt != nil:
		a.Steps = append(a.Steps, Step{Check: e.Receipt, Early: a.report() == nil})
	case e.Event == epicstate.TaskEnded:
		// A rework with no try left has a note that no attempt will show.
		if note := c.briefs[e.TaskID]; a.Verdict == roles.Rework && note.Text != "" {
			a.Steps = append(a.Steps, Step{Role: roles.Techlead, Message: note})
		}
		delete(c.briefs, e.TaskID)
		a.Ending = e.Text
	}
}

// techlead splits a reply into the verdict on a, which may be nil, and the brief
// for a later attempt.
func (c *chronicle) techlead(e *epicstate.Event, a *Attempt) {
	control, _ := roles.ControlFor(e.Text, e.Turn)
	// The cut is in the middle of the reply, so only the part that holds that point lost anything.
	briefIsCut := clipped(e.Text) && len(control.Brief) >= len(e.Text)/2-len("…")
	if brief := (Message{strings.TrimSpace(control.Brief), briefIsCut}); brief.Text != "" && (a == nil || e.Verdict != "") {
		task := ""
		if e.Verdict == roles.Rework {
			task = e.TaskID
		} else if next := c.view.Find(control.Next); next != nil {
			task = next.ID
		}
		c.briefs[task] = brief
	}
	if a == nil {
		return
	}
	words, _, _ := strings.Cut(strings.TrimSuffix(e.Text, control.Brief), "```epicloop")
	reason := strings.TrimSpace(cmp.Or(control.Question, control.Summary) + "\n\n" + words)
	if reason == "" && e.Verdict == roles.Rework {
		reason = prose.FirstLine(control.Brief)
	}
	a.Verdict = cmp.Or(e.Verdict, a.Verdict)
	a.Steps = append(a.Steps, Step{
		Role: roles.Techlead, Message: Message{reason, clipped(e.Text) && !briefIsCut},
		Verdict: cmp.Or(e.Verdict, control.Verdict), Refused: e.Verdict == "" && control.Verdict != "",
	})
}

// clipped reports whether prose.ClipMiddle has cut a long text.
func clipped(text string) bool {
	middle := len(text) / 2
	return middle > 500 && strings.Contains(text[middle-8:middle+8], "…")
}

// report returns the engineer's latest report, or nil.
func (a *Attempt) report() *Step {
	for i := len(a.Steps) - 1; i >= 0; i-- {
		if a.Steps[i].Role == roles.Engineer {
			return &a.Steps[i]
		}
	}
	return nil
}

// complete adds to a task's last attempt what only its evidence holds: a message in
// full, and the checks whose earlier pass was reused.
func (a *Attempt) complete(h epicstate.Handoff) {
	if a.Brief.Text == "" || a.Brief.Clipped && len(h.Brief) > len(a.Brief.Text) {
		a.Brief = Message{h.Brief, clipped(h.Brief)}
	}
	report := a.report()
	if report == nil {
		return
	}
	if report.Clipped && len(h.Report) > len(report.Text) {
		report.Message = Message{h.Report, clipped(h.Report)}
	}
	for i, r := range h.Checks {
		if !slices.ContainsFunc(a.Steps, func(s Step) bool { return s.Check != nil && !s.Early && s.Check.Command == r.Command }) {
			at := len(a.Steps)
			for a.Steps[at-1].Check == nil && a.Steps[at-1].Role != roles.Engineer {
				at--
			}
			a.Steps = slices.Insert(a.Steps, at, Step{Check: &h.Checks[i]})
		}
	}
}

func lastAttempt(h epicstate.Handoff) Attempt {
	a := Attempt{Number: max(h.Attempts, 1), Brief: Message{h.Brief, clipped(h.Brief)}, Rework: h.Attempts > 1, Ending: h.Summary}
	if h.Report != "" {
		a.Steps = append(a.Steps, Step{Role: roles.Engineer, Message: Message{h.Report, clipped(h.Report)}})
	}
	for i := range h.Checks {
		a.Steps = append(a.Steps, Step{Check: &h.Checks[i]})
	}
	if h.Status == roles.Done {
		a.Verdict = roles.Accept
		a.Steps = append(a.Steps, Step{Role: roles.Techlead, Verdict: roles.Accept, Message: Message{Text: h.Summary}})
	}
	return a
}
