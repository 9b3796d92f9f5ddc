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
	"epicloop/internal/workspace"
	"epicloop/roles"
	"epicloop/templates"
)

// PendingPrompt returns a live session's prompt again, as after a compaction. It
// takes no lock and changes no state.
func PendingPrompt(epic epicstate.Epic, record *epicstate.Record) (string, error) {
	forgetful := *record
	forgetful.Driver.Guides = nil
	f := facts{Epic: epic.Follow(record), Record: &forgetful}
	f.tracker, _ = f.Epic.Tracker()
	if record.State.Mode == roles.PlanningMode {
		forgetful.State.Driver.Conversation = &roles.Conversation{} // an objection would stand in for the instructions
		return f.plannerPrompt()
	}
	w, err := f.openMain()
	if err != nil {
		return "", err
	}
	text, _, err := f.prompt(record.State.SentTurn(), w)
	return text, err
}

// plannerPrompt returns the prompt of the planning conversation.
func (f facts) plannerPrompt() (string, error) {
	state := &f.Record.State
	t := &roles.Turn{Number: state.LastTurn, Role: roles.Planner, Objection: state.Driver.Conversation.Objection}
	return f.newPrompt(t).render(t.Role)
}

// keepPrompt stores a copy of a prompt, for people to read.
func (f facts) keepPrompt(t *roles.Turn, text string) {
	if path, err := f.Epic.Runtime("prompts", fmt.Sprintf("%04d-%s.md", t.Number, t.Role)); err == nil {
		_ = os.WriteFile(path, []byte(text), 0o644)
	}
}

// prompt returns a turn's prompt, and the stack guides that it holds. The workspace
// is nil for a turn that has none.
func (f facts) prompt(t *roles.Turn, w *workspace.Workspace) (text string, guides []string, err error) {
	p := f.newPrompt(t)
	switch t.Role {
	case roles.Engineer:
		guides, err = f.fillEngineer(p, f.Record.State.Attempt(t.Task), w)
	case roles.Techlead:
		err = f.fillTechlead(p, t, w)
	case roles.Reviewer:
		err = f.fillReviewer(p)
	case roles.Explorer, roles.Planner:
		f.fillSpec(p)
	}
	if err != nil {
		return "", nil, err
	}
	text, err = p.render(t.Role)
	return text, guides, err
}

// planned returns a task as the tracker has it, or the zero Task.
func (f facts) planned(id string) roles.Task {
	if f.tracker != nil {
		if task := f.tracker.Plan.Task(id); task != nil {
			return *task
		}
	}
	return roles.Task{}
}

func (f facts) newPrompt(t *roles.Turn) *prompt {
	state := &f.Record.State
	highest := state.HighestID
	if f.tracker != nil && !state.Frozen() {
		for _, task := range f.tracker.Plan.Tasks {
			highest = max(highest, roles.TaskNumber(task.ID))
		}
	}
	p := &prompt{epic: f.Epic, templates: f.templates(), name: fmt.Sprintf("%04d", t.Number), Prompt: templates.Prompt{
		Title: prose.ClipEnd(f.title(), 200), Slug: f.Epic.Slug, Folder: f.Epic.Rel(), Turn: t.Number,
		NextID: fmt.Sprintf("T%d", highest+1), Objection: t.Objection,
	}}
	if t.Workspace == roles.Scratch {
		p.Folder = f.Epic.Path() // a scratch tree has no tracker
	}
	p.flex(&p.Objection, "")
	return p
}

// fillContext adds what an agent that has seen nothing of the epic must know.
func (f facts) fillContext(p *prompt, withDecisions bool) {
	p.Goal = prose.ClipEnd(secret.Redact(f.Epic.Goal()), 600) // whole, for half a secret would not be recognised
	if f.Record.State.Terms.Options.FromSpec {
		p.SpecFile = f.Epic.Rel(epicstate.SpecFile)
	}
	if withDecisions {
		spec := &f.Record.State.Spec
		remarks := texts(spec.Validation.Remarks, func(r roles.Remark) string { return "The plan's reviewer noted: " + r.Text })
		p.Hints = strings.Join(slices.Concat(remarks, spec.Notes), "\n")
		p.flex(&p.Hints, "")
		log, _ := f.Epic.Read(epicstate.DecisionsFile)
		p.Decisions = prose.ClipStart(secret.Redact(strings.Join(books.Decisions(log), "\n")), 2000)
		p.flexEnd(&p.Decisions, f.Epic.Rel(epicstate.DecisionsFile))
	}
}

func (f facts) taskData(e *roles.Entry) templates.Task {
	planned := f.planned(e.ID)
	task := templates.Task{ID: e.ID, Title: prose.ClipEnd(e.Title, 600), Details: planned.Details, Acceptance: e.Criteria(), Answer: e.Answer}
	for label, values := range [][]string{planned.Surface, planned.Docs} {
		if len(values) > 0 {
			task.Details = strings.TrimSpace(fmt.Sprintf("%s\n- %s: %s", task.Details, []string{"Surface", "Docs"}[label], strings.Join(values, ", ")))
		}
	}
	return task
}

func (f facts) templates() templates.Set { return Templates(f.Epic.Project) }

// Templates returns a project's templates.
func Templates(project epicstate.Project) templates.Set {
	return templates.Set{Dir: filepath.Join(project.Root, epicstate.Folder, "templates")}
}
