package loop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/internal/workspace"
	"epicloop/roles"
	"epicloop/templates"
)

// plannerPrompt returns the prompt of the planning conversation.
func (f facts) plannerPrompt() (string, error) {
	state := &f.Record.State
	t := &roles.Turn{Number: state.LastTurn, Role: roles.Planner, Objection: state.Driver.Conversation.Objection}
	return f.newPrompt(t).render(t.Role)
}

// keepPrompt stores a copy of a prompt, for people to read.
func (f facts) keepPrompt(turn int, role roles.Role, text string) {
	if path, err := f.Epic.Runtime("prompts", fmt.Sprintf("%04d-%s.md", turn, role)); err == nil {
		_ = os.WriteFile(path, []byte(text), 0o644)
	}
}

// prompt returns a turn's prompt, and the keys of what a live session need not be told
// again. The workspace is nil for a turn that has none.
func (f facts) prompt(t *roles.Turn, w *workspace.Workspace) (text string, told []string, err error) {
	p := f.newPrompt(t)
	switch t.Role {
	case roles.Engineer:
		err = f.fillEngineer(p, f.Record.State.Attempt(t.Task), w)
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
	if text, err = p.render(t.Role); !f.Record.Driver.Headless {
		told = p.told
	}
	return text, told, err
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
	p := &prompt{epic: f.Epic, templates: f.templates(), name: fmt.Sprintf("%04d", t.Number), most: hookBytes, Prompt: templates.Prompt{
		Title: prose.ClipEnd(f.title(), 200), Slug: f.Epic.Slug, Folder: f.Epic.Rel(), Turn: t.Number,
		NextID: fmt.Sprintf("T%d", highest+1), Objection: t.Objection,
	}}
	if f.Record.Driver.Headless {
		p.most = freshBytes
	}
	if t.Workspace == roles.Scratch {
		p.Folder = f.Epic.Path() // a scratch tree has no tracker
	}
	if t.Role != roles.Reviewer { // who must weigh all of the plan against the work
		p.known = f.Record.Driver.Told
	}
	if f.Record.Driver.Asks && t.Role != roles.Planner { // who works with the user
		p.Caution = p.news("The user may be away, and a permission dialog would stop all work. From now on keep shell commands plain, " +
			"with no loop, function, braces, $(…) or here-document, and write files with your edit tools.")
	}
	p.flex(&p.Objection, "")
	return p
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
