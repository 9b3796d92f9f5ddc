package importer

import (
	"cmp"
	"fmt"
	"strings"

	"epicloop/internal/prose"
	"epicloop/roles"
)

// readTasks makes a task of each heading and each item, in the source's order.
func (imp *Import) readTasks(doc *outline, steps []*heading, items []*box) error {
	if err := limitTasks(len(steps) + len(items)); err != nil {
		return err
	}
	imp.Plan.Title = doc.title()
	phases := phaser{imp: imp, doc: doc, milestones: map[*heading]string{}}
	var waves waver
	var aside []string // items that lack what marks the others as tasks: an id, or a place in a phase
	mixed := len(items) > 0
	for len(steps)+len(items) > 0 {
		var task roles.Task
		var under *heading
		var body []line
		var end int
		if len(items) == 0 || len(steps) > 0 && steps[0].line < items[0].line {
			h := steps[0]
			task, under, body, end, steps = imp.headingTask(doc, h), h.parent, doc.section(h), h.end, steps[1:]
			if mixed { // it is a phase like those around it
				task.ID, under = "", h
			}
		} else {
			b := items[0]
			task, under, body, end, items = imp.boxTask(b), b.under, doc.body(b), b.end, items[1:]
			task.ID, task.Title = cutID(task.Title, !imp.freeForm())
			if task.ID == "" && (!imp.freeForm() || !under.within(doc.holdsWork)) {
				aside = append(aside, fmt.Sprint(task.Line))
			}
		}
		task.Phase = phases.of(under)
		waves.place(&task, under)
		task.Depends = mentionedDepends(task.Title, task.ID)
		task.Details = readLabels(&task, body)
		imp.Plan.Tasks = append(imp.Plan.Tasks, task)
		for i := task.Line - 1; i < end; i++ {
			doc.lines[i].task = len(imp.Plan.Tasks)
		}
	}
	if len(aside) > 0 && len(aside) < len(imp.Plan.Tasks) {
		imp.Warn("boxes that stand apart from the numbered or listed work were taken as tasks too (line %s)", prose.Few(aside))
	}
	if len(imp.Plan.Phases) == 1 && !phases.named { // it is only a caption, such as "Tasks"
		imp.Plan.Phases = nil
	}
	for i := range imp.Plan.Tasks {
		if !waves.used { // no task had a parallel mark
			imp.Plan.Tasks[i].Wave = ""
		}
		if imp.Plan.Phases == nil {
			imp.Plan.Tasks[i].Phase = ""
		}
	}
	if imp.Format == Kiro {
		awaitSubtasks(imp.Plan.Tasks)
	}
	return nil
}

// holdsWork reports whether a heading is one such as "Phase 1" or "Tasks".
func (o *outline) holdsWork(h *heading) bool { return h != o.top && (h.kind != "" || h.listsTasks()) }

func (imp *Import) headingTask(doc *outline, h *heading) roles.Task {
	task := roles.Task{ID: h.number, Title: h.title, Line: h.line + 1, Status: roles.Todo}
	switch claimed := saysDone(h.text, doc.section(h)); {
	case h.openSteps == 0 && (claimed || h.boxes > 0):
		task.Status = roles.Done
	case claimed:
		imp.Warn("line %d: %q is marked done but has %s, so it is not done", task.Line, clip(h.text), roles.Count(h.openSteps, "open step"))
	}
	return task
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

// Boxes returns the top-level boxes of Markdown that nobody vouches for. Each
// has a title, a status and details; no id, label or command is read from it.
func (imp *Import) Boxes(name, markdown string) (tasks []roles.Task, err error) {
	doc, err := (&source{path: name, text: []byte(plainLines(markdown))}).outline()
	if err != nil {
		return nil, err
	}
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
	if phase = cmp.Or(named, phase, milestone); phase == nil {
		p.current = nil
		return ""
	}
	if phase != p.current {
		var id, title string
		if milestone != nil {
			id, title = cmp.Or(p.milestones[milestone], milestoneID(milestone.number, len(p.milestones)+1)), milestone.title
			p.milestones[milestone] = id
		}
		p.current, p.id = phase, p.imp.addPhase(phase.title, id, title)
	}
	return p.id
}
