package loop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/prose"
	"epicloop/internal/secret"
	"epicloop/roles"
	"epicloop/templates"
)

// PendingPrompt returns the prompt of the pending turn again, as after a
// compaction. It takes no lock and changes no state.
func PendingPrompt(epic epicstate.Epic, record *epicstate.Record) (string, error) {
	forgetful := *record
	forgetful.Driver.Guides = nil
	if record.State.Mode == roles.PlanningMode {
		forgetful.State.Objection = "" // which would stand in for the instructions
	}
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

// planned returns a task as the tracker has it, or the zero Task.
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
		Title: prose.ClipEnd(s.title(), 200), Slug: s.Epic.Slug, Folder: s.Epic.Rel(), Turn: state.Turn,
		NextID: fmt.Sprintf("T%d", highest+1), Objection: state.Objection,
	}}
	d.flex(&d.Objection, "")
	return d
}

// fillContext adds what an agent that has seen nothing of the epic must know.
func (s *Step) fillContext(d *draft, withDecisions bool) {
	d.Goal = prose.ClipEnd(secret.Redact(s.Epic.Goal()), 600) // whole, for half a secret would not be recognised
	if s.Record.State.Terms.Options.FromSpec {
		d.SpecFile = s.Epic.Rel(epicstate.SpecFile)
	}
	if withDecisions {
		spec := &s.Record.State.Spec
		remarks := texts(spec.Validation.Remarks, func(r roles.Remark) string { return "The plan's reviewer noted: " + r.Text })
		d.Hints = strings.Join(slices.Concat(remarks, spec.Notes), "\n")
		d.flex(&d.Hints, "")
		log, _ := s.Epic.Read(epicstate.DecisionsFile)
		d.Decisions = prose.ClipStart(secret.Redact(strings.Join(books.Decisions(log), "\n")), 2000)
		d.flexEnd(&d.Decisions, s.Epic.Rel(epicstate.DecisionsFile))
	}
}

func (s *Step) taskData(e *roles.Entry) templates.Task {
	planned := s.planned(e.ID)
	task := templates.Task{ID: e.ID, Title: prose.ClipEnd(e.Title, 600), Details: planned.Details, Acceptance: e.Criteria(), Answer: e.Answer}
	for label, values := range [][]string{planned.Surface, planned.Docs} {
		if len(values) > 0 {
			task.Details = strings.TrimSpace(fmt.Sprintf("%s\n- %s: %s", task.Details, []string{"Surface", "Docs"}[label], strings.Join(values, ", ")))
		}
	}
	return task
}

func (s *Step) templates() templates.Set { return Templates(s.Epic.Project) }

// Templates returns a project's templates.
func Templates(project epicstate.Project) templates.Set {
	return templates.Set{Dir: filepath.Join(project.Root, epicstate.Folder, "templates")}
}
