package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// An Entry is one thing that happened.
type Entry struct {
	At   time.Time `json:"at"`
	Task string    `json:"task"`
	// Kind is "brief", "report", "verdict", "reply", "commit", or the name of a telemetry event.
	Kind     string `json:"kind"`
	Headline string `json:"headline"`
	Text     string `json:"text"` // the words or the output behind the headline
	Bad      bool   `json:"bad"`  // something failed, or was sent back
}

// Story returns what has happened, oldest first: to one task, or with a nil
// task to the whole epic. A task with no telemetry is told from its handoff.
func (v *View) Story(task *Task) ([]Entry, error) {
	var n narrator
	story, told := []Entry{}, map[string]bool{}
	err := v.Epic.ReadTelemetry(func(e epicstate.Event) {
		told[e.TaskID] = true
		for _, entry := range n.tell(e) {
			if task == nil || entry.Task == task.ID {
				story = append(story, entry)
			}
		}
	})
	for i := range v.Tasks {
		if t := &v.Tasks[i]; !told[t.ID] && t.Handoff != nil && (task == nil || task == t) {
			story = append(story, retell(t.Handoff, v.Commit(t))...)
		}
	}
	slices.SortStableFunc(story, func(a, b Entry) int { return a.At.Compare(b.At) })
	return story, err
}

func retell(h *epicstate.Handoff, commit string) []Entry {
	entries := []Entry{{Kind: "brief", Headline: "brief", Text: h.Brief}, {Kind: "report", Headline: "engineer reported", Text: h.Report}}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Text == "" })
	for _, r := range h.Checks {
		entries = append(entries, checkEntry(r))
	}
	entries = append(entries, endEntry(h.Status == roles.Done, h.Status == roles.Failed, commit, h.Summary))
	for i := range entries {
		entries[i].At, entries[i].Task = h.CompletedAt, h.TaskID
	}
	return entries
}

func checkEntry(r roles.Receipt) Entry {
	entry := Entry{Kind: epicstate.CheckRan, Headline: fmt.Sprintf("%s (%s)", r, display.Seconds(r.Seconds)), Text: r.Tail, Bad: r.Failed()}
	if entry.Bad && r.Log != "" {
		entry.Text = strings.TrimRight(entry.Text, "\n") + "\n(all of it: " + r.Log + ")"
	}
	return entry
}

func endEntry(done, failed bool, commit, summary string) Entry {
	switch {
	case done && commit != "":
		return Entry{Kind: "commit", Headline: fmt.Sprintf("committed %.7s %s", commit, summary)}
	case done:
		return Entry{Kind: epicstate.TaskEnded, Headline: "done: " + summary}
	case failed:
		return Entry{Kind: epicstate.TaskEnded, Headline: "failed: " + summary, Bad: true}
	}
	return Entry{Kind: epicstate.TaskEnded, Headline: "left unfinished: " + summary}
}

// A narrator turns events into entries. It keeps the techlead's latest brief,
// which is spoken in a turn about the task before the one that it is for.
type narrator struct{ choice roles.Choice }

func (n *narrator) tell(e epicstate.Event) []Entry {
	entry := Entry{Kind: e.Event}
	var more []Entry
	switch e.Event {
	case epicstate.RunStarted:
		entry.Headline = "started in " + e.Text + " mode"
	case epicstate.TurnEnded:
		entry, more = n.turn(e)
	case epicstate.CheckRan:
		entry = checkEntry(*cmp.Or(e.Receipt, &roles.Receipt{}))
	case epicstate.TaskStarted:
		entry.Headline = "begun"
		if strings.EqualFold(n.choice.Task, e.TaskID) {
			entry = Entry{Kind: "brief", Headline: "begun with a brief", Text: n.choice.Brief}
			n.choice = roles.Choice{}
		}
	case epicstate.TaskEnded:
		entry = endEntry(e.Outcome == "pass", e.Outcome == "fail", e.Commit, e.Text)
	case epicstate.GuardrailHit:
		entry.Headline = e.Type + ": " + e.Value
	case epicstate.SprintStarted:
		entry.Headline = e.SprintID + " begun"
	case epicstate.SprintEnded:
		entry.Headline = e.SprintID + " ended"
	case epicstate.QuestionAsked:
		entry.Headline, entry.Bad = "question: "+e.Text, true
	case epicstate.MilestoneEnded:
		entry.Headline = "milestone " + e.Text + " reached"
	case epicstate.RunEnded:
		entry.Headline, entry.Bad = fmt.Sprintf("%s: %s", e.State, e.Text), e.State == roles.Failure || e.State == roles.Partial
	default:
		entry.Headline = cmp.Or(e.Text, e.Event)
	}
	entries := append([]Entry{entry}, more...)
	for i := range entries {
		entries[i].At, entries[i].Task = e.T, e.TaskID
	}
	return entries
}

func (n *narrator) turn(e epicstate.Event) (entry Entry, more []Entry) {
	entry = Entry{Kind: "reply", Headline: string(e.Role) + " replied", Text: e.Text}
	if e.Role == roles.Engineer {
		entry.Kind, entry.Headline = "report", "engineer reported"
	} else if e.Verdict != "" {
		entry.Kind, entry.Headline, entry.Bad = "verdict", fmt.Sprintf("%s: %s", e.Role, e.Verdict), e.Verdict != roles.Accept
	}
	if e.Role == roles.Techlead {
		// The brief is told where it applies, unless the reply was refused.
		if c, found := roles.ParseControl(e.Text); found && (e.Verdict != "" || e.TaskID == "") {
			entry.Text = strings.TrimSuffix(e.Text, c.Brief)
			if n.choice = (roles.Choice{Task: c.Next, Brief: c.Brief}); e.Verdict == roles.Rework {
				more, n.choice = []Entry{{Kind: "brief", Headline: "brief for the rework", Text: c.Brief}}, roles.Choice{}
			}
		} else if c.Verdict != "" {
			entry.Headline, entry.Bad = fmt.Sprintf("techlead: %s, which was refused", c.Verdict), true
		}
	}
	used := roles.Usage{Seconds: e.Seconds}
	if e.Usage != nil {
		used.Tokens = e.Usage.Total()
	}
	if spent := Spent(used); spent != "" {
		entry.Headline += " (" + spent + ")"
	}
	return entry, more
}
