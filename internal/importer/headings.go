package importer

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/roles"
)

// readRalphex reads a plan whose tasks are "### Task N:" headings.
func readRalphex(imp *Import, s *source) error {
	doc, err := s.outline()
	if err != nil {
		return err
	}
	return imp.readHeadings(doc, doc.numbered("task", "iteration"))
}

// readSpecKit reads tasks that are boxes or, in some files, headings.
func readSpecKit(imp *Import, s *source) error {
	doc, err := s.outline()
	if err != nil {
		return err
	}
	if !doc.hasSpecKitHeadings() {
		return readList(imp, s)
	}
	return imp.readHeadings(doc, doc.numbered(specKitTask))
}

func (o *outline) hasSpecKitHeadings() bool {
	return len(o.numbered(specKitTask)) > o.countBoxes(specKitID().MatchString)
}

func (o *outline) countBoxes(matches func(title string) bool) (n int) {
	for _, b := range o.boxes {
		if matches(head(b.title)) {
			n++
		}
	}
	return n
}

// readClaudePlan reads a plan of no fixed form. Its tasks are its boxes, unless
// those all stand apart from its steps; else its steps, as headings or a list.
func readClaudePlan(imp *Import, s *source) error {
	doc, err := s.outline()
	if err != nil {
		return err
	}
	switch steps := doc.stepHeadings(); {
	case doc.hasBareSteps() || (len(doc.boxes) == 0 && len(steps) > 0):
		return imp.readHeadings(doc, steps)
	case len(doc.boxes) == 0:
		doc.boxes = doc.numberedSteps()
	}
	return readList(imp, s)
}

// numberedSteps returns the numbered items under a heading such as "Steps", or
// else those under no heading but the title.
func (o *outline) numberedSteps() []*box {
	isStep := func(b *box) bool { return b.under.announcesWork() }
	if !slices.ContainsFunc(o.numberedItems, isStep) {
		isStep = func(b *box) bool { return b.under == nil || b.under == o.top }
	}
	return slices.DeleteFunc(o.numberedItems, func(b *box) bool { return !isStep(b) })
}

// numbered returns the outermost headings that begin with one of these words and a number.
func (o *outline) numbered(kinds ...string) []*heading {
	var found []*heading
	for _, h := range o.headings {
		inside := len(found) > 0 && h.line < found[len(found)-1].end
		if !inside && h != o.top && slices.Contains(kinds, h.kind) {
			found = append(found, h)
		}
	}
	return found
}

// stepHeadings returns the headings that are the plan's work, best sort first.
func (o *outline) stepHeadings() []*heading {
	steps := o.numbered("step", "task", "iteration")
	divided, isStep := map[*heading]bool{}, map[*heading]bool{}
	for _, step := range steps {
		isStep[step] = true
		for h := step; h != nil; h = h.parent {
			divided[h] = true
		}
	}
	// A phase that is not divided into steps is one step.
	for _, phase := range o.numbered("phase", "sprint", "stage") {
		if !divided[phase] && !phase.within(func(h *heading) bool { return isStep[h] }) {
			steps = append(steps, phase)
		}
	}
	if len(steps) > 0 {
		return slices.SortedFunc(slices.Values(steps), func(a, b *heading) int { return a.line - b.line })
	}
	// Bare numbers also count a document's sections, so prefer those under
	// a heading such as "Implementation".
	var all, work []*heading
	for _, h := range o.headings {
		if h.kind != "" || h.number == "" || h == o.top {
			continue
		}
		if len(all) == 0 || h.line >= all[len(all)-1].end {
			all = append(all, h)
		}
		if h.parent != o.top && h.parent.announcesWork() && (len(work) == 0 || h.line >= work[len(work)-1].end) {
			work = append(work, h)
		}
	}
	if len(work) > 0 {
		return work
	}
	return all
}

// mentions reports whether the heading has one of these in its text, in any letter case.
func (h *heading) mentions(words ...string) bool {
	text := strings.ToLower(head(h.text))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func (h *heading) announcesWork() bool {
	return h != nil && h.mentions("step", "implementation", "changes", "task", "plan", "approach")
}

// within reports whether h, or a heading above it, matches.
func (h *heading) within(matches func(*heading) bool) bool {
	return h != nil && (matches(h) || h.parent.within(matches))
}

// hasBareSteps reports whether there are "Step N" headings that hold no box,
// and the only boxes are lists such as "Verification".
func (o *outline) hasBareSteps() bool {
	steps := o.numbered("step", "task", "iteration")
	isProof := func(h *heading) bool {
		return h != o.top && h.mentions("verif", "test", "accept", "success", "criteria", "checklist", "valid", "done", "prerequisite")
	}
	return len(steps) > 0 && boxesIn(steps) == 0 && !slices.ContainsFunc(o.boxes, func(b *box) bool { return !b.under.within(isProof) })
}

func boxesIn(headings []*heading) (n int) {
	for _, h := range headings {
		n += h.boxes
	}
	return n
}

// readHeadings makes a task of each heading, whose boxes are its steps.
func (imp *Import) readHeadings(doc *outline, headings []*heading) error {
	if err := limitTasks(len(headings)); err != nil {
		return fmt.Errorf("%s: %w", doc.path, err)
	}
	imp.Plan.Title = doc.title()
	phases := phaser{imp: imp, doc: doc}
	var waves waver
	for _, h := range headings {
		task := imp.headingTask(doc, h)
		task.Phase = phases.of(h.parent)
		waves.place(&task, h.parent)
		imp.Plan.Tasks = append(imp.Plan.Tasks, task)
	}
	if outside := len(doc.boxes) - boxesIn(headings); outside > 0 {
		imp.Warn("boxes outside the task headings are not tasks (%d); they stay in the copy of the source", outside)
	}
	waves.dropUnmarked(imp.Plan.Tasks)
	phases.dropLone()
	return imp.readSections(doc)
}

func (imp *Import) headingTask(doc *outline, h *heading) roles.Task {
	task := roles.Task{ID: h.number, Title: h.title, Line: h.line + 1, Status: roles.Todo}
	switch claimed := saysDone(h.text, doc.section(h)); {
	case h.openSteps == 0 && (claimed || h.boxes > 0):
		task.Status = roles.Done
	case claimed:
		imp.Warn("line %d: %q is marked done but has %s, so it is not done", task.Line, clip(h.text), roles.Count(h.openSteps, "open step"))
	}
	task.Depends = mentionedDepends(task.Title, task.ID)
	task.Details = readLabels(&task, doc.section(h))
	return task
}

// bareWork returns the phases and steps that have text and no boxes, beside
// others that have boxes. Leaving them out would drop work without a word.
func (o *outline) bareWork() []*heading {
	all := o.numbered("phase", "sprint", "stage", "step", "task")
	boxed := map[*heading]bool{}
	for _, h := range all {
		boxed[h.parent] = boxed[h.parent] || h.boxes > 0
	}
	return slices.DeleteFunc(all, func(h *heading) bool {
		return h.boxes > 0 || !boxed[h.parent] || strings.TrimSpace(joinLines(o.section(h))) == ""
	})
}
