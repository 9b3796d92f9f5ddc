package importer

import (
	"encoding/json"
	"fmt"
	"slices"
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
	imp.Plan.Title = doc.title()
	phases := phaser{imp: imp, doc: doc}
	var unnumbered []string
	bare := doc.bareWork()
	// Where parallel marks are used, a task without one is a wave by itself.
	marks := slices.ContainsFunc(doc.boxes, func(b *box) bool { return strings.Contains(strings.ToUpper(b.title), "[P]") })
	waves, parallel, group := 0, false, (*heading)(nil)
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
		if n := len(imp.Plan.Tasks); n > 0 && imp.Plan.Tasks[n-1].Phase != task.Phase {
			waves, parallel = 0, false
		}
		var marked bool
		if task.Title, marked = cutParallel(task.Title); !marked || !parallel || box.under != group {
			waves++
		}
		if marks {
			task.Wave = fmt.Sprint(waves)
		}
		parallel, group = marked, box.under
		task.Depends = mentionedDepends(task.Title, task.ID)
		task.Details = readLabels(&task, doc.body(box))
		imp.Plan.Tasks = append(imp.Plan.Tasks, task)
	}
	takeBare(len(doc.lines))
	if len(unnumbered) > 0 {
		imp.Warn("boxes without a task id were taken as tasks too (line %s)", prose.Few(unnumbered))
	}
	phases.dropLone()
	imp.readSections(doc)
	return nil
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
		switch kind, _, _ := cutNumbering(h.text); {
		case kind == "milestone":
			milestone = h
		case kind == "phase" || kind == "sprint":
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
			_, id, title = cutNumbering(milestone.text)
			if p.milestones == nil {
				p.milestones = map[*heading]string{}
			}
			if p.milestones[milestone] == "" {
				p.milestones[milestone] = milestoneID(id, len(p.milestones)+1)
			}
			id = p.milestones[milestone]
		}
		_, _, phaseTitle := cutNumbering(phase.text)
		p.current, p.id = phase, p.imp.addPhase(phaseTitle, id, title)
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

// readSections reads what a plan says about its tasks outside them.
func (imp *Import) readSections(doc *outline) {
	index := map[string]*roles.Task{}
	for i := range slices.Backward(imp.Plan.Tasks) {
		index[strings.ToLower(imp.Plan.Tasks[i].ID)] = &imp.Plan.Tasks[i]
	}
	read := 0 // the line after the last section that was read
	for _, h := range doc.headings {
		if h.line < read {
			continue
		}
		switch title := strings.ToLower(strings.Trim(h.text, "*: ")); {
		case title == "validation commands" || title == "verification commands":
			imp.Plan.Settings.Verify = append(imp.Plan.Settings.Verify, imp.commands(doc.section(h))...)
		case imp.Format == Kiro && title == "task dependency graph":
			readWaves(doc.section(h), index)
		case imp.Format == SpecKit && strings.HasPrefix(title, "dependencies"):
			for _, line := range doc.section(h) {
				for before, after := range statedOrder(line) {
					if task := index[strings.ToLower(after)]; task != nil {
						task.Depends = append(task.Depends, before)
					}
				}
			}
		default:
			continue
		}
		read = h.end
	}
}

// readWaves reads Kiro's graph. Waves that name only steps say nothing of tasks.
func readWaves(section []line, index map[string]*roles.Task) {
	for _, block := range codeBlocks(section) {
		var graph struct{ Waves []struct{ Tasks texts } }
		if json.Unmarshal([]byte(block.text), &graph) != nil {
			continue // a drawing
		}
		for n, wave := range graph.Waves {
			for _, id := range wave.Tasks {
				if task := index[id]; task != nil {
					task.Wave = fmt.Sprint(n + 1)
				}
			}
		}
	}
}
