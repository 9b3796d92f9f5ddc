package report

import (
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// A Briefing is what a role needs to take an epic up. Its size does not grow
// with the epic's.
type Briefing struct {
	Slug     string          `json:"slug"`
	Title    string          `json:"title"`
	Goal     string          `json:"goal"`
	State    roles.RunStatus `json:"state"`
	Reason   string          `json:"reason"`
	Role     roles.Role      `json:"role"`
	Turn     int             `json:"turn"`
	Progress Progress        `json:"progress"`
	Verify   []string        `json:"verify"`
	Task     *Assignment     `json:"task"`  // the one in hand
	Ready    []Assignment    `json:"ready"` // the first few that may start next
	Needs    []Need          `json:"needs"`
	Notes    []string        `json:"notes"` // from the user, not yet read by the techlead
	// The rest are the latest few of each.
	Done      []string `json:"done"`
	Hints     []string `json:"hints"`
	Decisions []string `json:"decisions"`
	Risks     []string `json:"risks"`
	Problems  []string `json:"problems"`
}

// An Assignment is a task with its terms.
type Assignment struct {
	ID         string   `json:"id"`
	Title      string   `json:"title"`
	Acceptance []string `json:"acceptance"`
	Verify     []string `json:"verify"`
	Obstacle   string   `json:"obstacle"` // why it cannot be accepted as it stands
}

func (t *Task) assignment() Assignment {
	a := Assignment{ID: t.ID, Title: t.Title, Acceptance: orEmpty(t.Acceptance), Verify: orEmpty(t.Verify)}
	if t.Attempt != nil {
		a.Obstacle = t.Attempt.Obstacle()
	}
	return a
}

// Briefing returns the output of the summary command.
func (v *View) Briefing() Briefing {
	const most = 5
	latest := func(lines []string) []string {
		short := []string{}
		for _, line := range lines[max(len(lines)-most, 0):] {
			short = append(short, display.Fit(line, 240))
		}
		return short
	}
	var done, hints []string
	for _, h := range v.closed() {
		done, hints = append(done, h.TaskID+" "+h.Summary), append(hints, h.Hints...)
	}
	b := Briefing{
		Slug: v.Slug, Title: v.Title, Goal: display.Fit(v.Epic.Goal(), 600), State: v.State, Reason: v.Reason, Role: v.Role, Turn: v.Turn,
		Progress: v.Progress, Verify: orEmpty(v.Settings.Verify), Ready: []Assignment{}, Needs: v.Needs[:min(len(v.Needs), most)],
		Notes: latest(v.Record.State.UnreadNotes()), Done: latest(done), Hints: latest(hints), Decisions: latest(v.Decisions()), Risks: latest(v.Risks()),
	}
	b.Problems = latest(v.Problems)
	if t := v.task(v.Task); t != nil {
		b.Task = new(t.assignment())
	}
	ready := v.Record.State.Ready()
	if !v.Record.State.Frozen() {
		ready = roles.ReadyIn(v.plan)
	}
	for _, e := range ready[:min(len(ready), most)] {
		b.Ready = append(b.Ready, v.task(e.ID).assignment())
	}
	return b
}
