package terminal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// Detail says how much of a large epic a status lists.
type Detail int

// The levels of detail.
const (
	Brief  Detail = iota // no task list, and three of anything else
	Normal               // the tasks of a small epic, and ten of anything else
	All
)

// Status adds where an epic stands, starting with its state and the way on.
func (s *Screen) Status(v *report.View, detail Detail) {
	most := []int{3, 10, math.MaxInt}[detail]
	s.Standing(v)
	s.Complete = v.Complete
	s.field("Next", v.Next)
	s.change(v.Change)
	some(s, "Cannot be read", v.Problems, most, s.bullet)
	s.gap()
	s.phases(v, most, detail == All || detail == Normal && len(v.Tasks) <= 20)
	s.gap()
	s.field("Proof", v.Proofs())
	s.field("Now", now(v))
	s.field("Driver", driver(v))
	some(s, "Needs you", v.Needs, most, s.need)
	some(s, "Edits that await approve", v.PendingEdits, most, s.difference)
	some(s, "Added during the run", v.Additions, most, s.difference)
	some(s, "Old expectations changed", v.ChangedExpectations(), most, s.bullet)
	some(s, "Waivers", v.Waivers, most, func(w report.Waiver) { s.bullet(w.Task + " " + w.String()) })
	some(s, "Gaps in the proof", v.Doubts(), most, s.bullet)
	some(s, "Reviewers' warnings", v.Warnings, most, func(warning string) { s.bullet(display.Fit(warning, 600)) })
	some(s, "Shelved work", v.Shelved, most, func(work report.Shelved) { s.row(span{plain, "  " + work.Task + ": " + work.Restore}) })
	s.gap()
	s.field("Used", report.SpentInFull(v.Used))
	s.field("Limits", limits(v.Limits))
	if v.SecondsLeft != nil {
		s.field("Left", fmt.Sprintf("about %s for %s", display.Seconds(*v.SecondsLeft), roles.Count(v.Progress.Open, "open task")))
	}
	if s.lines[len(s.lines)-1] == "" {
		s.lines = s.lines[:len(s.lines)-1]
	}
}

// change leaves each command on one line, however long, so that it can be copied.
func (s *Screen) change(c report.Change) {
	for _, line := range [][2]string{{"See", c.See}, {"Merge", c.Merge}, {"Publish", c.Publish}} {
		if line[1] != "" {
			s.row(span{bold, display.Pad(line[0], 8)}, span{plain, line[1]})
		}
	}
	s.field("Base", c.Standing())
}

// Standing adds the state and its reason.
func (s *Screen) Standing(v *report.View) {
	s.hang(span{stateStyle(v.Word()), v.Slug + ": " + v.Word() + " · "}, cmp.Or(v.Reason, v.Progress.String()))
}

func (s *Screen) phases(v *report.View, most int, withTasks bool) {
	phases, hidden := v.Phases, 0
	if !withTasks && len(phases) > most {
		first := slices.IndexFunc(phases, func(p report.Phase) bool { return p.Done+p.Skipped < p.Total })
		phases, hidden = phases[min(max(first, 0), len(phases)-most):][:most], len(phases)-most
	}
	width, length := len("Total"), s.Width/6
	for _, p := range phases {
		width = max(width, display.Width(display.Line(p.Name())))
	}
	width = min(width, max(s.Width-length-len(v.Progress.String())-4, 12))
	bar := func(name string, p report.Progress) {
		s.row(span{bold, display.Pad(display.Fit(name, width), width+2)}, span{green, display.Bar(p.Done, p.Total, length)},
			span{plain, "  " + display.Fit(p.String(), s.Width-width-length-4)})
	}
	byPhase, idWidth := map[string][]*report.Task{}, 0
	for i := 0; withTasks && i < len(v.Tasks); i++ {
		t := &v.Tasks[i]
		byPhase[t.PhaseID], idWidth = append(byPhase[t.PhaseID], t), max(idWidth, len(t.ID))
	}
	for _, p := range phases {
		bar(p.Name(), p.Progress)
		for _, t := range byPhase[p.ID] {
			s.task(t, idWidth)
		}
	}
	if len(v.Phases) > 1 {
		bar("Total", v.Progress)
	}
	if hidden > 0 {
		s.row(span{dim, roles.Count(hidden, "phase") + s.complete(" not shown: epicloop status --all")})
	}
}

func (s *Screen) task(t *report.Task, idWidth int) {
	mark, word := span{yellow, "?"}, "  "+display.Fit(t.Word(), 20)
	switch {
	case t.Unverified():
		mark.text = "✓"
	case t.Status == roles.Done:
		mark, word = span{green, "✓"}, "  "+string(t.Proof)
	case t.Status == roles.Failed:
		mark = span{red, "✗"}
	case t.Status.Begun():
		mark = span{blue, "▸"}
	case t.Status == roles.Todo:
		mark, word = span{dim, "·"}, ""
	case !t.Status.Waiting():
		mark = span{dim, "-"}
	}
	if t.Removed {
		word += "  (not in the tracker)"
	}
	title := display.Fit(t.Title, s.Width-idWidth-display.Width(word)-5)
	s.row(span{plain, "  "}, mark, span{plain, " " + display.Pad(t.ID, idWidth+1) + title}, span{mark.style, word})
}

func now(v *report.View) string {
	if v.Role == "" {
		return ""
	}
	text := string(v.Role)
	if queue := v.Record.State.Review.Queue; v.Stage == roles.Reviewing && v.Role == roles.Reviewer && len(queue) > 0 {
		text = queue[0] + " reviewer"
	}
	if v.Mode != roles.PlanningMode {
		text += fmt.Sprintf(", turn %d", v.Turn)
	}
	var lines []string
	for _, hand := range v.InHand {
		t, doing := v.Find(hand.Task), fmt.Sprintf("%s, turn %d", hand.Role, hand.Turn)
		try := t.Attempts
		if hand.Phase == roles.Building {
			try++
		} else if hand.Phase != roles.Judging {
			doing = string(hand.Phase)
		}
		line := fmt.Sprintf("%s %s\n%s, attempt %d of %d", t.ID, display.Fit(t.Title, 120), doing, max(try, 1), v.Record.State.MostTries(t.Attempt))
		if obstacle := t.Attempt.Obstacle(); obstacle != "" {
			line += "; " + obstacle
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), text)
}

func driver(v *report.View) string {
	var parts []string
	if d := v.Driver; d.Kind != "" && v.State == roles.Running {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s %.8s", d.Host, d.Kind, d.Session)))
	}
	if v.Branch != "" {
		parts = append(parts, "on branch "+v.Branch)
	}
	if last := v.Driver.LastEvent; last != nil {
		parts = append(parts, "last event "+display.Seconds(v.Now.Sub(*last).Seconds())+" ago")
	}
	return strings.Join(parts, ", ")
}

func (s *Screen) need(n report.Need) {
	lead := span{yellow, "  " + strings.TrimSpace(n.Task+" "+string(n.Kind)) + ": "}
	if n.Kind == report.Failed {
		lead.style = red
	}
	s.hang(lead, display.Fit(n.Text, 600))
	s.quote(display.Fit(n.Line, 2*s.Width-12))
	for _, detail := range [][2]string{{"log:  ", n.Log}, {"next: ", n.Next}} {
		if detail[1] != "" {
			s.hang(span{dim, "    " + detail[0]}, detail[1])
		}
	}
}

func (s *Screen) difference(text string) {
	sentence, lines, _ := strings.Cut(text, "\n")
	s.hang(span{plain, "  "}, sentence)
	if lines != "" {
		s.hang(span{plain, "    "}, lines)
	}
}

func limits(gauges []roles.Gauge) string {
	number := func(n float64) string { return strconv.FormatFloat(math.Round(n*100)/100, 'f', -1, 64) }
	var parts []string
	for _, g := range gauges {
		parts = append(parts, fmt.Sprintf("%s %s/%s", g.Name, number(g.Used), number(g.Limit)))
	}
	return strings.Join(parts, ", ")
}

// Short returns an epic on one plain line, for a prompt or a status line.
func Short(v *report.View) string {
	line := fmt.Sprintf("%s %s %d/%d", v.Slug, v.Word(), v.Progress.Done, v.Progress.Total)
	if v.State == roles.Running {
		line += " " + v.Task + " " + string(v.Role)
		for _, hand := range v.InHand[min(len(v.InHand), 1):] {
			line += ", " + hand.Task + " " + string(hand.Role)
		}
	}
	if until := v.Driver.Until; until != nil && until.After(v.Now) {
		line += ", waits until " + display.Time(*until, v.Now)
	}
	if n := len(v.Needs) + len(v.Problems); n > 0 {
		line += fmt.Sprintf(", %d for you", n)
	}
	return strings.ReplaceAll(display.Line(line), " ,", ",")
}

// List adds a line for each epic.
func (s *Screen) List(listings []report.Listing) {
	width := 0
	for _, l := range listings {
		width = max(width, len(l.Slug)+2)
	}
	for _, l := range listings {
		slug := span{bold, display.Pad(l.Slug, width)}
		if l.View == nil {
			s.row(slug, span{red, "broken"})
			s.hang(span{plain, "    "}, strings.SplitN(l.Error, "\n", 2)[0])
			continue
		}
		p, word := l.Progress, l.View.Word()
		about := l.Title
		if about == l.Slug {
			about = l.Summary
		}
		s.row(slug, span{stateStyle(word), display.Pad(word, 10)}, span{green, display.Bar(p.Done, p.Total, 10)},
			span{plain, fmt.Sprintf(" %-11s %s", fmt.Sprintf("%d/%d", p.Done, p.Total), display.Fit(about, max(s.Width-width-33, 1)))})
	}
}
