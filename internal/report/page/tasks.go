package page

import (
	"bytes"
	"cmp"
	"html/template"
	"slices"

	"epicloop/epicstate"
	"epicloop/internal/report"
	"epicloop/roles"
)

// These bound the list of tasks. Those that need a person come first for a place.
const (
	mostRows      = 1000
	mostDetailed  = 200
	evidenceBytes = 4 << 20
	mostAttempts  = 10
	mostSteps     = 30
	// A phase of a larger epic is open only if something in it is amiss or under way.
	mostOpen = 60
)

// A row is a task in the list. Body is empty if the page had no room for its evidence.
type row struct {
	*report.Task
	Look look
	Body template.HTML
}

// A group is the rows of a phase.
type group struct {
	Phase report.Phase
	Open  bool
	Rows  []*row
}

// A dossier is what task.html is filled in from.
type dossier struct {
	*report.Task
	Evidence epicstate.Handoff
	Diffs    []*report.Diff
	Attempts []attempt
	// Earlier counts the attempts that were cut, and Unrecorded those of which there is no record here.
	Earlier, Unrecorded int
	// Elsewhere holds the task's files that none of its diffs shows.
	Elsewhere []roles.FileChange
}

type attempt struct {
	report.Attempt
	Task         string
	Last         bool
	EarlierSteps int
}

func urgency(t *report.Task) int {
	return slices.Index([]string{"waiting", "failed", "active", "unverified", "done", "skipped", "todo"}, lookOf(t).Class)
}

// listTasks chooses the tasks that get a row, and writes their evidence while there is room.
func (p *page) listTasks(templates *template.Template, events []epicstate.Event) error {
	byUrgency := make([][]*report.Task, len(looks()))
	for i := range p.Tasks {
		t := &p.Tasks[i]
		rank := urgency(t)
		byUrgency[rank] = append(byUrgency[rank], t)
	}
	listed := slices.Concat(byUrgency...)[:min(len(p.Tasks), mostRows)]
	p.rows, p.Unlisted = make(map[string]*row, len(listed)), len(p.Tasks)-len(listed)
	for _, t := range listed {
		p.rows[t.ID] = &row{Task: t, Look: lookOf(t)}
	}
	detailed := listed[:min(len(listed), mostDetailed)]
	attempts, diffs, room := p.Attempts(events), p.Diffs(detailed, p.Kept), evidenceBytes
	for _, t := range detailed {
		var body bytes.Buffer
		if err := templates.ExecuteTemplate(&body, "evidence", newDossier(t, attempts[t.ID], diffs[t.ID])); err != nil {
			return err
		}
		if body.Len() <= room {
			p.rows[t.ID].Body, room = template.HTML(body.String()), room-body.Len()
		}
	}
	p.group()
	return nil
}

func (p *page) group() {
	byPhase := map[string][]*row{}
	for i := range p.Tasks {
		if r := p.rows[p.Tasks[i].ID]; r != nil {
			byPhase[r.PhaseID] = append(byPhase[r.PhaseID], r)
		}
	}
	for _, phase := range p.Phases {
		untouched, finished := phase.Open == phase.Total, phase.Done == phase.Total
		if rows := byPhase[phase.ID]; len(rows) > 0 {
			p.Groups = append(p.Groups, group{phase, len(p.Tasks) <= mostOpen || len(p.Phases) == 1 || !untouched && !finished, rows})
		}
	}
}

func newDossier(t *report.Task, attempts []report.Attempt, diffs []*report.Diff) dossier {
	d := dossier{Task: t, Evidence: t.Evidence(), Diffs: diffs, Earlier: max(len(attempts)-mostAttempts, 0)}
	if len(attempts) > 0 {
		d.Unrecorded = attempts[0].Number - 1
	}
	for i, a := range attempts[d.Earlier:] {
		cut := max(len(a.Steps)-mostSteps, 0)
		a.Steps = a.Steps[cut:]
		d.Attempts = append(d.Attempts, attempt{a, t.ID, d.Earlier+i == len(attempts)-1, cut})
	}
	shown, whole := map[string]bool{}, true
	for _, diff := range diffs {
		whole = whole && diff.MoreFiles == 0
		for _, f := range diff.Files {
			shown[f.Path], shown[cmp.Or(f.From, f.Path)] = true, true
		}
	}
	for _, change := range d.Evidence.WhatChanged {
		if whole && !shown[change.Path] {
			d.Elsewhere = append(d.Elsewhere, change)
		}
	}
	return d
}
