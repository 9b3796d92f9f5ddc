package loop

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/report"
	"epicloop/roles"
)

// followUps heads the tasks that a review adds to a plan without phases.
const followUps = "Follow-Up Tasks"

// writeBooks brings the epic's folder up to date with the decision.
func (a *application) writeBooks() error {
	if err := a.writeTracker(); err != nil || !a.hasEffects() {
		return err
	}
	var entries []books.Entry
	if a.Closed != nil {
		handoff := a.handoff()
		if err := a.Epic.WriteHandoff(handoff); err != nil {
			return err
		}
		entries = append(entries, a.logEntry(handoff))
	}
	for _, logged := range a.Logged {
		entries = append(entries, a.plainEntry(logged.Heading, logged.Text))
	}
	if a.PhaseEnded != "" {
		a.endPhase()
		entries = append(entries, a.plainEntry("Phase ended", a.summary.String()))
	}
	if a.Ended {
		entries = append(entries, a.plainEntry("Run "+string(a.state.Standing), a.state.Ending.Reason))
	}
	if err := a.Epic.AppendLog(entries...); err != nil {
		return err
	}
	for _, write := range []func() error{a.writeFiling, a.writeReview, a.settleValidations, a.writeStanding} {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

// writeTracker gives the tracker the ledger's statuses.
func (a *application) writeTracker() error {
	t := a.tracker
	if t == nil || a.state.Mode == roles.PlanningMode && a.Event.Plan == nil && !a.hasEffects() {
		return nil
	}
	for _, task := range a.Added {
		if t.Plan.Task(task.ID) != nil {
			continue
		}
		if _, err := t.AddTasks(cmp.Or(task.Phase, followUps), []roles.Task{task}, a.state.HighestID); err != nil {
			return err
		}
	}
	ledger := make(map[string]*roles.Entry, len(a.state.Tasks))
	for i := range a.state.Tasks {
		ledger[a.state.Tasks[i].ID] = &a.state.Tasks[i]
	}
	inRun := a.state.Open || a.Record.State.Open
	for i := range t.Plan.Tasks {
		task := t.Plan.Tasks[i]
		e := ledger[task.ID]
		if e == nil {
			continue
		}
		var err error
		switch {
		case e.Question != "" && task.Hold == "":
			err = t.SetLabel(e.ID, "Hold", e.Question)
		case task.Hold != "" && !e.Status.Waiting() && (task.Status.Open() || task.Status.Waiting()):
			err = t.SetLabel(e.ID, "Hold", "")
		}
		heldByLabel := task.Hold != "" && task.Status.Open() && e.Status == roles.OnHold
		status := e.Status
		if status.Begun() && status != task.Status && !t.HasStatus(e.ID) {
			// A plain checklist does not gain a field for a status that will pass.
			if status = roles.Todo; task.Status.Begun() {
				status = task.Status
			}
		}
		if err == nil && !heldByLabel && (task.Status != status || inRun && task.Ticked != (status == roles.Done)) {
			err = t.SetStatus(e.ID, status)
		}
		if err != nil {
			return err
		}
	}
	if !t.Changed() {
		return nil
	}
	a.trackerSrc = t.Bytes()
	return a.Epic.Edit(epicstate.TrackerFile, func([]byte) []byte { return a.trackerSrc })
}

func (a *application) handoff() epicstate.Handoff {
	c, w := &a.Checkout, a.Closed.Work
	h := epicstate.Handoff{
		TaskID: w.Task, Title: a.state.Entry(w.Task).Title, Status: a.Closed.Status, CompletedAt: a.At.Truncate(1e9),
		Summary: a.Closed.Summary, Verified: a.accepted() && roles.Verified(w.Checks), Attempts: w.Attempts,
		Base: c.BaseHead, SavedRef: a.Ref, WhatChanged: []epicstate.FileChange{},
		Decisions: w.Decided, Hints: w.Hints, Findings: w.Findings, Checks: append([]roles.Receipt{}, w.Checks...), Red: w.Red,
		Guardrails: w.Guardrails, Brief: clipMiddle(strings.TrimSpace(w.Brief), 4000), Report: clipMiddle(w.Report, 4000), Used: w.Used,
	}
	h.Used.Seconds = math.Round(h.Used.Seconds*10) / 10
	for _, change := range a.work {
		_, mixed := c.Dirty[change.Path]
		file := epicstate.FileChange{Path: change.Path, Change: "modified", Mixed: mixed}
		if !change.Old.Exists() {
			file.Change = "created"
		} else if !change.New.Exists() {
			file.Change = "deleted"
		}
		h.WhatChanged = append(h.WhatChanged, file)
	}
	if a.accepted() {
		h.TestsAdded = w.TestsAdded
	}
	return h
}

func (a *application) plainEntry(heading, text string) books.Entry {
	return books.Entry{At: a.At, Heading: heading, Fields: []books.Field{{Label: "Note", Text: text}}}
}

func (a *application) logEntry(h epicstate.Handoff) books.Entry {
	var checks, waivers, paths []string
	for _, r := range h.Checks {
		checks = append(checks, r.String())
	}
	if h.Status == roles.Done && !h.Verified {
		checks = append(checks, "unverified")
	}
	for _, f := range h.Findings {
		if f.Waived != "" {
			waivers = append(waivers, fmt.Sprintf("%s (%s)", f.ID, f.Waived))
		}
	}
	for _, file := range h.WhatChanged {
		paths = append(paths, file.Path)
	}
	return books.Entry{At: a.At, Heading: fmt.Sprintf("%s %s", h.TaskID, h.Status), Fields: []books.Field{
		{Label: "Task", Text: h.Title},
		{Label: "Summary", Text: h.Summary},
		{Label: "Changed", Text: showPaths(paths)},
		{Label: "Verification", Text: strings.Join(checks, "; ")},
		{Label: "Waived", Text: strings.Join(waivers, "; ")},
		{Label: "Saved", Text: h.SavedRef},
	}}
}

func (a *application) writeFiling() error {
	decide := func(src []byte, task string, lines []string) []byte {
		return books.AddDecisions(src, task, a.At, lines)
	}
	if err := a.file(epicstate.DecisionsFile, a.Filed.Decisions, decide); err != nil {
		return err
	}
	return a.file(epicstate.RisksFile, a.Filed.Risks, books.AddRisks)
}

// file adds lines to a book, each under the task whose id it begins with, or
// else under the task in hand.
func (a *application) file(name string, lines []string, add func(src []byte, task string, lines []string) []byte) error {
	if len(lines) == 0 {
		return nil
	}
	var tasks []string
	byTask := map[string][]string{}
	for _, line := range lines {
		task, word := a.Filed.Task, line[:strings.IndexAny(line+" ", " :,'")]
		if e := a.state.Entry(word); e != nil && e.ID == word && strings.Trim(word, "0123456789.") != "" { // a bare number is seldom an id
			task = word
		}
		if byTask[task] == nil {
			tasks = append(tasks, task)
		}
		byTask[task] = append(byTask[task], line)
	}
	return a.Epic.Edit(name, func(src []byte) []byte {
		for _, task := range tasks {
			src = add(src, task, byTask[task])
		}
		return src
	})
}

// writeStanding writes state-of-epic.md and, at the end of a run from a spec,
// the feature document.
func (a *application) writeStanding() error {
	state := &a.state
	if !state.Open && !a.Ended {
		return nil
	}
	done := 0
	for _, e := range state.Tasks {
		if e.Status == roles.Done {
			done++
		}
	}
	standing := books.Standing{
		Title: a.title(), Slug: a.Epic.Slug, State: string(state.Standing), Reason: state.Ending.Reason, Next: state.Ending.WayOn,
		Lines: []string{fmt.Sprintf("%d of %d tasks are done.", done, len(state.Tasks))},
	}
	if state.Work != nil {
		e := state.Entry(state.Work.Task)
		standing.Task, standing.Phase = e.ID+" - "+e.Title, a.phaseTitle(e.Phase)
	}
	// An ending must be recorded even if a handoff is damaged and there is no view.
	if view, err := a.viewAtEnding(); err != nil {
		standing.Lines = append(standing.Lines, err.Error())
	} else if view != nil {
		a.caveats = view.Caveats()
		standing.Lines = append(standing.Lines, a.caveats...)
		if state.Terms.Options.Feature && done > 0 && state.Standing != roles.Paused {
			if err := a.Epic.Write(epicstate.FeatureFile, view.Feature()); err != nil {
				return err
			}
		}
	}
	return a.Epic.Edit(epicstate.StandingFile, func(src []byte) []byte { return books.SetStanding(src, standing) })
}

func (a *application) viewAtEnding() (*report.View, error) {
	if !a.Ended || a.offTree {
		return nil, nil
	}
	return report.Load(a.Epic, a.nextRecord(), a.At)
}

// writeStandingOffTree records an ending where that cannot get in the way of
// going back to the run's branch.
func (a *application) writeStandingOffTree() error {
	head, _ := a.Epic.Head()
	if _, err := os.Stat(a.Epic.Path()); !a.Ended || err != nil || head.Commit != a.Record.Checkout.Head.Commit {
		return nil //nolint:nilerr // Without the folder there is nowhere to write.
	}
	return a.writeStanding()
}

func (s *Step) title() string {
	if s.tracker == nil {
		return s.Epic.Slug
	}
	return cmp.Or(s.tracker.Plan.Title, s.Epic.Slug)
}

func (s *Step) phaseTitle(id string) string {
	if s.tracker == nil {
		return id
	}
	return cmp.Or(s.tracker.Plan.Phase(id).Title, id)
}

// endingNotice tells the user how the run ended, what to doubt, and how to go on.
func (s *Step) endingNotice() string {
	const most = 12
	state := &s.Record.State
	lines := []string{fmt.Sprintf("%s: %s: %s.", s.Epic.Slug, state.Standing, strings.TrimSuffix(state.Ending.Reason, "."))}
	if red := roles.FirstFailed(state.Checks); red != nil && red.Tail != "" && state.Ending.Cause == roles.RedBaseline {
		lines = append(lines, clipStart(red.Tail, 600))
	}
	for _, caveat := range s.caveats[:min(len(s.caveats), most)] {
		lines = append(lines, "- "+caveat)
	}
	if len(s.caveats) > most {
		lines = append(lines, fmt.Sprintf("- and %d more in %s", len(s.caveats)-most, s.Epic.Rel(epicstate.StandingFile)))
	}
	if state.Ending.WayOn != "" {
		lines = append(lines, "To go on: "+state.Ending.WayOn)
	}
	return strings.Join(lines, "\n")
}
