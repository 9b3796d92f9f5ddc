package loop

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/gate"
	"epicloop/roles"
	"epicloop/templates"
)

// PendingPrompt returns the prompt of the pending turn again, as after a
// compaction. It takes no lock and changes no state.
func PendingPrompt(epic epicstate.Epic, record *epicstate.Record) (string, error) {
	forgetful := *record
	forgetful.Driver.Guides = nil
	s := &Step{Epic: epic, Record: &forgetful}
	s.tracker, _ = epic.Tracker()
	prompt, _, err := s.build()
	return prompt, err
}

// Prompt returns the prompt of the pending turn, and keeps a copy of it.
func (s *Step) Prompt() (string, error) {
	if s.tracker == nil {
		s.tracker, _ = s.Epic.Tracker()
	}
	prompt, guides, err := s.build()
	if err != nil {
		return "", err
	}
	if path, err := s.Epic.Runtime("prompts", fmt.Sprintf("%04d-%s.md", s.Record.State.Turn, s.role())); err == nil {
		_ = os.WriteFile(path, []byte(prompt), 0o644) // for people only
	}
	if d := &s.Record.Driver; len(guides) > 0 && !d.Headless {
		d.Guides = slices.Concat(d.Guides, guides)
		err = s.Save()
	}
	return prompt, err
}

func (s *Step) role() roles.Role {
	if s.Record.State.Mode == roles.PlanningMode {
		return roles.Planner
	}
	return s.Record.State.Role
}

func (s *Step) build() (prompt string, guides []string, err error) {
	state, d := &s.Record.State, s.newDraft()
	switch s.role() {
	case roles.Engineer:
		guides, err = s.fillEngineer(d, state.Work)
	case roles.Techlead:
		err = s.fillTechlead(d)
	case roles.Reviewer:
		err = s.fillReviewer(d)
	case roles.Explorer, roles.Planner:
		s.fillSpec(d)
	}
	if err != nil {
		return "", nil, err
	}
	prompt, err = d.render(s.role())
	return prompt, guides, err
}

// WavePrompt returns the engineer's prompt for a task of a wave. All but the
// task in hand have no brief, and go by their text in the tracker.
func (s *Step) WavePrompt(task string) (string, error) {
	work := s.Record.State.Work
	if work.Task != task {
		work = &roles.Work{Task: task}
	}
	d := s.newDraft()
	d.name += "-" + task
	if _, err := s.fillEngineer(d, work); err != nil {
		return "", err
	}
	return d.render(roles.Engineer)
}

// Planned returns a task as the tracker has it, or the zero Task.
func (s *Step) Planned(id string) roles.Task {
	if s.tracker == nil {
		s.tracker, _ = s.Epic.Tracker()
	}
	return s.planned(id)
}

func (s *Step) planned(id string) roles.Task {
	if s.tracker != nil {
		if task := s.tracker.Plan.Task(id); task != nil {
			return *task
		}
	}
	return roles.Task{}
}

func (s *Step) newDraft() *draft {
	state := &s.Record.State
	highest := state.HighestID
	if s.tracker != nil && !state.Frozen() {
		for _, task := range s.tracker.Plan.Tasks {
			highest = max(highest, roles.TaskNumber(task.ID))
		}
	}
	d := &draft{epic: s.Epic, templates: s.templates(), name: fmt.Sprintf("%04d", state.Turn), Prompt: templates.Prompt{
		Title: clipEnd(s.title(), 200), Slug: s.Epic.Slug, Folder: s.Epic.Rel(), Turn: state.Turn,
		NextID: fmt.Sprintf("T%d", highest+1), Objection: state.Objection,
	}}
	d.flex(&d.Objection, "")
	return d
}

// fillContext adds what an agent that has seen nothing of the epic must know.
func (s *Step) fillContext(d *draft, withDecisions bool) {
	d.Goal = clipEnd(s.Epic.Goal(), 600)
	if withDecisions {
		log, _ := s.Epic.Read(epicstate.DecisionsFile)
		d.Decisions = clipStart(strings.Join(books.Decisions(log), "\n"), 2000)
		d.flexEnd(&d.Decisions, s.Epic.Rel(epicstate.DecisionsFile))
	}
}

func (s *Step) taskData(e *roles.Entry) templates.Task {
	planned := s.planned(e.ID)
	task := templates.Task{ID: e.ID, Title: clipEnd(e.Title, 600), Details: planned.Details, Acceptance: e.Criteria(), Answer: e.Answer}
	for label, values := range [][]string{planned.Surface, planned.Docs} {
		if len(values) > 0 {
			task.Details = strings.TrimSpace(fmt.Sprintf("%s\n- %s: %s", task.Details, []string{"Surface", "Docs"}[label], strings.Join(values, ", ")))
		}
	}
	return task
}

// fillChecks shows results, with the output of those that failed.
func (d *draft) fillChecks(receipts []roles.Receipt) {
	const most = 8
	if len(receipts) > most {
		failed := only(receipts, roles.Receipt.Failed)
		defer func(rest int) { d.Checks[len(d.Checks)-1].Result = fmt.Sprintf("%d more did not fail", rest) }(len(receipts) - len(failed))
		receipts = append(failed[:min(len(failed), most)], roles.Receipt{})
	}
	d.Checks = make([]templates.Check, len(receipts))
	for i, r := range receipts {
		d.Checks[i].Result = clipMiddle(r.String(), 400)
		if r.Failed() {
			d.Checks[i].Output = r.Tail
			d.flexEnd(&d.Checks[i].Output, r.Log)
		}
	}
}

func showFinding(f roles.Finding) string {
	place := showPath(f.File)
	if f.Line > 0 {
		place += fmt.Sprintf(":%d", f.Line)
	}
	text := strings.TrimSpace(place + " " + clipEnd(f.Text, 240))
	switch {
	case f.Waived != "":
		return fmt.Sprintf("%s (waived: %s) %s", f.ID, f.Waived, text)
	case f.Blocking:
		return fmt.Sprintf("%s (blocking) %s", f.ID, text)
	}
	return "(warning) " + text
}

func (d *draft) fillFindings(findings []roles.Finding) {
	const most = 12
	findings = slices.Clone(findings)
	open := func(f roles.Finding) int {
		if f.Blocking && f.Waived == "" {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(findings, func(a, b roles.Finding) int { return open(a) - open(b) })
	d.Findings = texts(findings[:min(len(findings), most)], showFinding)
	if len(findings) > most {
		d.Findings = append(d.Findings, fmt.Sprintf("and %d more", len(findings)-most))
	}
	d.Waivable = len(findings) > 0 && open(findings[0]) == 0
}

// fillDiff shows a diff without the lines that tell a reader nothing.
func (s *Step) fillDiff(d *draft, from, to, command string) error {
	diff, err := s.readDiff(from, to)
	patch := diff.Patch[:min(len(diff.Patch), 2*promptBytes)]
	var text strings.Builder
	header := false
	for line := range strings.Lines(string(patch)) {
		header = strings.HasPrefix(line, "diff --git ") || header && !strings.HasPrefix(line, "@@")
		if !header || !strings.HasPrefix(line, "index ") && !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") {
			text.WriteString(line)
		}
	}
	d.Diff = text.String()
	d.flex(&d.Diff, command)
	return err
}

func (s *Step) fillTechlead(d *draft) error {
	state, c := &s.Record.State, &s.Record.Checkout
	fresh := s.Record.Driver.Headless
	s.fillContext(d, fresh)
	d.Notes, d.Drift = state.Notes[:state.NotesShown], state.Drift[:min(len(state.Drift), 5)]
	if state.Refresh != "" {
		d.Phase, d.Handoffs = s.phaseTitle(state.Refresh), showHandoffs(handoffs(s.Epic, state, inPhase(state.Refresh)))
		d.flexEnd(&d.Handoffs, s.Epic.Rel("handoffs"))
	}
	ready := state.Ready()
	d.Ready = make([]templates.Task, min(len(ready), 3))
	for i := range d.Ready {
		d.Ready[i] = templates.Task{ID: ready[i].ID, Title: clipEnd(ready[i].Title, 100)}
	}
	if len(ready) > 0 {
		d.Drafted, d.MoreReady = ready[0].Draft != nil && ready[0].Draft.Finished, len(ready)-len(d.Ready)
		if !d.Drafted {
			d.Ready[0] = s.taskData(ready[0])
			d.flex(&d.Ready[0].Details, s.Epic.Rel(epicstate.TrackerFile))
		}
	}
	w := state.Work
	if w == nil {
		if len(ready) == 0 {
			d.fillChecks(only(state.Checks, roles.Receipt.Failed))
		}
		return nil
	}
	d.Task = new(s.taskData(state.Entry(w.Task)))
	d.Task.Attempt, d.Task.Attempts = w.Attempts, state.Terms.Settings.Limits.Attempts
	d.Report, d.Obstacle, d.Subjects = w.Report, clipMiddle(w.Obstacle(), 300), c.Subjects
	d.flex(&d.Report, "")
	if fresh {
		d.Brief = cmp.Or(w.Brief, d.Task.Details)
		d.flex(&d.Brief, "")
	}
	d.fillChecks(w.Checks)
	d.fillFindings(w.Findings)
	return s.fillDiff(d, c.Base, w.Tree, fmt.Sprintf("git diff %.12s %.12s", c.Base, w.Tree))
}

func showHandoffs(list []*epicstate.Handoff) string {
	var text strings.Builder
	for _, h := range list {
		fmt.Fprintf(&text, "%s %s: %s", h.TaskID, h.Status, h.Summary)
		if paths := texts(h.WhatChanged, func(f epicstate.FileChange) string { return f.Path }); len(paths) > 0 && h.Status == roles.Done {
			fmt.Fprintf(&text, " (%s)", showPaths(paths))
		}
		for _, line := range slices.Concat(h.Decisions, h.Hints) {
			text.WriteString("\n  " + line)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (s *Step) fillEngineer(d *draft, w *roles.Work) (guides []string, err error) {
	state := &s.Record.State
	e, planned := state.Entry(w.Task), s.planned(w.Task)
	task := s.taskData(e)
	task.TestsFirst, task.AfterRed = w.TestsFirst, w.RedTree != "" && w.Attempts == 0
	for _, check := range state.TaskChecks(e) {
		if check.Source != roles.CoverageCheck && !slices.Contains(state.RedVerify, check.Command) {
			task.Checks = append(task.Checks, "`"+check.Command+"`")
		}
	}
	d.Task, d.Brief, d.Objection = &task, w.Brief, ""
	d.flex(&task.Details, "")
	if s.Record.Driver.Headless {
		task.Restored = w.Restored || w.Attempts > 0
		s.fillContext(d, true)
		s.fillDocs(d, planned.Docs)
		d.fillChecks(only(w.Checks, roles.Receipt.Failed))
		d.Handoffs = showHandoffs(handoffs(s.Epic, state, func(other *roles.Entry) bool { return slices.Contains(e.Depends, other.ID) }))
		d.flex(&d.Handoffs, "")
	} else {
		// The session has just read all that, as the techlead.
		task.Restored, task.Details = w.Restored && w.Attempts == 0, ""
	}
	if !state.Terms.Options.Feature {
		return nil, nil
	}
	paths := slices.Concat(planned.Surface, strings.FieldsFunc(w.Brief, func(r rune) bool { return strings.ContainsRune(" \t\n`,;:()\"'", r) }))
	paths = texts(paths, func(p string) string { return strings.TrimRight(p, ".") })
	if len(planned.Surface) == 0 {
		paths = append(paths, state.Spec.Files...)
	}
	all, err := s.templates().List(templates.Guides)
	for _, guide := range all {
		if guide.When.Applies(templates.Work{Paths: paths, Text: strings.ToLower(e.Title + w.Brief)}) && !slices.Contains(s.Record.Driver.Guides, guide.Name) {
			text, err := guide.Render(&d.Prompt)
			if err != nil {
				return nil, err
			}
			guides, d.Guides = append(guides, guide.Name), strings.TrimSpace(d.Guides+"\n"+text)
		}
	}
	d.flex(&d.Guides, "")
	return guides, err
}

// fillDocs reads the files that a task names, from the epic's folder or the
// root. The books are not for the engineer.
func (s *Step) fillDocs(d *draft, names []string) {
	for _, name := range names[:min(len(names), 6)] {
		name, _, _ = strings.Cut(name, "#")
		for _, file := range []string{s.Epic.Rel(name), path.Clean(name)} {
			isBook := path.Dir(file) == s.Epic.Rel() || strings.HasPrefix(file, ".git/") || strings.HasPrefix(path.Base(file), ".")
			if text := gate.ReadFile(s.Epic.Root, file, 2*promptBytes); text != nil && !isBook {
				d.Docs = append(d.Docs, templates.Doc{Path: name, Text: string(text)})
				d.docFiles = append(d.docFiles, file)
				break
			}
		}
	}
	for i := range d.Docs {
		d.flex(&d.Docs[i].Text, d.docFiles[i])
	}
}

func (s *Step) fillSpec(d *draft) {
	state := &s.Record.State
	if state.Mode == roles.PlanningMode {
		return
	}
	d.Spec = cmp.Or(string(gate.ReadFile(s.Epic.Root, s.Epic.Rel(epicstate.SpecFile), 2*promptBytes)), "(missing)")
	d.flex(&d.Spec, s.Epic.Rel(epicstate.SpecFile))
	d.Files = strings.Join(slices.Concat(state.Spec.Files, state.Spec.Notes), "\n")
	d.flex(&d.Files, "")
	d.Findings = texts(state.Spec.Validation.Remarks, roles.Remark.String)
}

func (s *Step) fillReviewer(d *draft) error {
	state := &s.Record.State
	name := "plan-reviewer"
	d.Reviewer = roles.PlanReviewer
	if state.Stage == roles.Validating {
		s.fillSpec(d)
		plan, _ := s.Epic.ReadTracker()
		d.Handoffs = string(plan)
	} else {
		d.Reviewer = state.Review.Queue[0]
		name = templates.Reviewers + "/" + d.Reviewer
		if err := s.fillFinishedWork(d); err != nil {
			return err
		}
	}
	d.flex(&d.Handoffs, s.Epic.Rel(epicstate.TrackerFile))
	focus, err := s.templates().Load(name)
	if err == nil {
		d.Focus, err = focus.Render(&d.Prompt)
	}
	return err
}

func (s *Step) fillFinishedWork(d *draft) error {
	state := &s.Record.State
	round, done := &state.Review.Round, handoffs(s.Epic, state, isDone)
	byTask := map[string]*epicstate.Handoff{}
	for _, h := range done {
		byTask[h.TaskID] = h
	}
	// What is in doubt goes first, where trimming does not reach it.
	var doubts, tasks strings.Builder
	for i := range state.Tasks {
		e := &state.Tasks[i]
		if !isDone(e) {
			continue
		}
		fmt.Fprintf(&tasks, "%s %s\n", e.ID, e.Title)
		for _, criterion := range e.Criteria() {
			fmt.Fprintf(&tasks, "  Acceptance: %s\n", criterion)
		}
		h := cmp.Or(byTask[e.ID], &epicstate.Handoff{})
		if !h.Verified {
			fmt.Fprintf(&doubts, "%s is unverified: no check passed for it\n", e.ID)
		}
		for _, f := range only(h.Findings, func(f roles.Finding) bool { return f.Waived != "" }) {
			fmt.Fprintf(&doubts, "%s: %s\n", e.ID, showFinding(f))
		}
	}
	s.fillContext(d, true)
	d.Range, d.Handoffs = round.Range, doubts.String()+tasks.String()
	d.fillChecks(round.Checks)
	findings := round.Findings
	if len(done) > 0 {
		findings = findingsIn(done, findings)
	}
	d.fillFindings(only(findings, func(f roles.Finding) bool { return f.Waived == "" }))
	head := s.Record.Checkout.Head.Commit
	if head == "" {
		return nil
	}
	return s.fillDiff(d, round.Base, head, "git log -p "+round.Range)
}
