package importer

import (
	"fmt"
	"strings"

	"epicloop/internal/prose"
	"epicloop/roles"
)

// readList reads the formats whose tasks are top-level boxes.
func readList(imp *Import, s *source) error {
	doc, err := s.outline()
	if err != nil {
		return err
	}
	if len(doc.boxes) == 0 && len(doc.stepHeadings()) > 0 {
		return fmt.Errorf("%s: no tasks: it has no checkboxes\nhint: --format claude-plan takes its headings as the tasks", s.path)
	}
	bare := doc.bareWork()
	if err := limitTasks(len(doc.boxes) + len(bare)); err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	imp.Plan.Title = doc.title()
	phases := phaser{imp: imp, doc: doc}
	var unnumbered []string
	var waves waver
	takeBare := func(before int) {
		for ; len(bare) > 0 && bare[0].line < before; bare = bare[1:] {
			imp.Warn("line %d: %q has no checkboxes, so it is one task", bare[0].line+1, clip(bare[0].text))
			task := imp.headingTask(doc, bare[0])
			task.ID, task.Phase = "", phases.of(bare[0])
			imp.Plan.Tasks = append(imp.Plan.Tasks, task)
		}
	}
	for _, box := range doc.boxes {
		takeBare(box.line)
		task := imp.boxTask(box)
		task.Phase = phases.of(box.under)
		task.ID, task.Title = cutID(task.Title, imp.Format != Checklist && imp.Format != ClaudePlan)
		if task.ID == "" && imp.Format == SpecKit {
			unnumbered = append(unnumbered, fmt.Sprint(task.Line))
		}
		waves.place(&task, box.under)
		task.Depends = mentionedDepends(task.Title, task.ID)
		task.Details = readLabels(&task, doc.body(box))
		imp.Plan.Tasks = append(imp.Plan.Tasks, task)
	}
	takeBare(len(doc.lines))
	if len(unnumbered) > 0 {
		imp.Warn("boxes without a task id were taken as tasks too (line %s)", prose.Few(unnumbered))
	}
	waves.dropUnmarked(imp.Plan.Tasks)
	phases.dropLone()
	if imp.Format == Kiro {
		awaitSubtasks(imp.Plan.Tasks)
	}
	return imp.readSections(doc)
}

// awaitSubtasks makes task 2 wait for 2.1 and 2.2, which Kiro often writes
// beside it and not under it. Run first, it would be a title with no plan.
func awaitSubtasks(tasks []roles.Task) {
	parent := &roles.Task{}
	for i, task := range tasks {
		if !strings.HasPrefix(task.ID, parent.ID+".") {
			parent = &tasks[i]
		} else if parent.Status.Open() && task.Status.Open() {
			parent.Depends = append(parent.Depends, task.ID)
		}
	}
}

// A waver turns parallel marks into waves. A task without one is a wave by itself.
type waver struct {
	wave           int
	phase          string
	group          *heading
	parallel, used bool
}

// place takes the mark off the next task, which stands under a heading.
func (w *waver) place(task *roles.Task, under *heading) {
	if task.Phase != w.phase {
		w.wave, w.parallel = 0, false
	}
	var marked bool
	if task.Title, marked = cutParallel(task.Title); !marked || !w.parallel || under != w.group {
		w.wave++
	}
	task.Wave = fmt.Sprint(w.wave)
	w.phase, w.group, w.parallel, w.used = task.Phase, under, marked, w.used || marked
}

// dropUnmarked takes the waves back if no task had a mark.
func (w *waver) dropUnmarked(tasks []roles.Task) {
	for i := 0; i < len(tasks) && !w.used; i++ {
		tasks[i].Wave = ""
	}
}

// Boxes returns the top-level boxes of Markdown that nobody vouches for. Each
// has a title, a status and details; no id, label or command is read from it.
func (imp *Import) Boxes(name, markdown string) ([]roles.Task, error) {
	doc, err := (&source{path: name, text: []byte(plainLines(markdown))}).outline()
	if err != nil {
		return nil, err
	}
	var tasks []roles.Task
	for _, box := range doc.boxes {
		task := imp.boxTask(box)
		task.Details = joinLines(doc.body(box))
		tasks = append(tasks, task)
	}
	return tasks, nil
}

func (imp *Import) boxTask(box *box) roles.Task {
	task := roles.Task{Title: box.title, Line: box.line + 1, Status: roles.Todo}
	switch {
	case box.ticked() && box.openSteps > 0:
		imp.Warn("line %d: %q is ticked but has %s, so it is not done", task.Line, clip(box.title), roles.Count(box.openSteps, "open step"))
	case box.ticked():
		task.Status = roles.Done
	case box.optional:
		task.Status = roles.Deferred
		imp.Warn("line %d: %q is optional, so it is deferred", task.Line, clip(box.title))
	case box.mark == '-' && imp.Format == Kiro:
		task.Status = roles.Doing
	case box.mark != ' ':
		imp.Warn("line %d: the mark [%c] was read as not done", task.Line, box.mark)
	}
	return task
}

// A phaser turns the headings above tasks into phases and milestones.
type phaser struct {
	imp        *Import
	doc        *outline
	current    *heading
	id         string
	named      bool // some heading called itself a phase or a milestone
	milestones map[*heading]string
}

// of returns the phase of a task under this heading: the outermost heading
// that says "Phase", else the nearest, or the outermost where the format
// keeps inner headings for groups.
func (p *phaser) of(under *heading) string {
	var phase, named, milestone *heading
	for h := under; h != nil; h = h.parent {
		switch {
		case h.kind == "milestone":
			milestone = h
		case h.kind == "phase" || h.kind == "sprint":
			named = h
		case h == p.doc.top || milestone != nil:
		case phase == nil || p.imp.Format == SpecKit:
			phase = h
		}
	}
	p.named = p.named || named != nil || milestone != nil
	switch {
	case named != nil:
		phase = named
	case phase == nil:
		phase = milestone
	}
	if phase == nil {
		p.current = nil
		return ""
	}
	if phase != p.current {
		var id, title string
		if milestone != nil {
			id, title = milestone.number, milestone.title
			if p.milestones == nil {
				p.milestones = map[*heading]string{}
			}
			if p.milestones[milestone] == "" {
				p.milestones[milestone] = milestoneID(id, len(p.milestones)+1)
			}
			id = p.milestones[milestone]
		}
		p.current, p.id = phase, p.imp.addPhase(phase.title, id, title)
	}
	return p.id
}

// dropLone removes a sole phase that is only the list's caption, such as "Tasks".
func (p *phaser) dropLone() {
	if plan := &p.imp.Plan; len(plan.Phases) == 1 && !p.named {
		plan.Phases = nil
		for i := range plan.Tasks {
			plan.Tasks[i].Phase = ""
		}
	}
}
