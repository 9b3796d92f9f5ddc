package importer

import "slices"

// findBoxes finds the top-level boxes, and the phases and steps that have text and
// no boxes beside others that have boxes. Leaving those out would drop work.
func findBoxes(imp *Import, doc *outline) ([]*heading, []*box) {
	all := doc.numbered("phase", "sprint", "stage", "step", "task")
	boxed := map[*heading]bool{}
	for _, h := range all {
		boxed[h.parent] = boxed[h.parent] || h.boxes > 0
	}
	bare := slices.DeleteFunc(all, func(h *heading) bool { return h.boxes > 0 || !boxed[h.parent] || size(doc.section(h)) == 0 })
	for _, h := range bare {
		imp.Warn("line %d: %q has no checkboxes, so it is one task", h.line+1, clip(h.text))
	}
	return bare, doc.boxes
}

func findRalphex(_ *Import, doc *outline) ([]*heading, []*box) {
	return doc.numbered("task", "iteration"), nil
}

// findSpecKit finds tasks that are boxes or, in some files, headings.
func findSpecKit(imp *Import, doc *outline) ([]*heading, []*box) {
	if doc.hasSpecKitHeadings() {
		return doc.numbered(specKitTask), nil
	}
	return findBoxes(imp, doc)
}

func (o *outline) hasSpecKitHeadings() bool {
	return len(o.numbered(specKitTask)) > o.countBoxes(specKitID().MatchString)
}

func (o *outline) countBoxes(matches func(title string) bool) int {
	return len(filter(o.boxes, func(b *box) bool { return matches(head(b.title)) }))
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

// findAny finds the tasks of a plan of no fixed form: its steps, else its boxes that are not
// criteria, else the numbered items under a heading such as "Steps" or under none but the title.
func findAny(imp *Import, doc *outline) ([]*heading, []*box) {
	if doc.stepsAreTasks() {
		return doc.stepHeadings(), nil
	}
	if items := filter(doc.boxes, func(b *box) bool { return !b.criterion }); len(items) > 0 {
		bare, _ := findBoxes(imp, doc)
		return bare, items
	}
	items := filter(doc.numberedItems, func(b *box) bool { return b.under.announcesWork() })
	if len(items) == 0 {
		items = filter(doc.numberedItems, func(b *box) bool { return b.under == nil || b.under == doc.top })
	}
	if len(items) > 0 {
		imp.Warn("nothing is marked as a task, so the numbered items from line %d on were taken as the tasks", items[0].line+1)
	}
	return nil, items
}

// stepsAreTasks reports whether the steps say more than their boxes do, as they do if
// they have criteria or are mostly other text, and more than the boxes outside them.
func (o *outline) stepsAreTasks() bool {
	steps := o.stepHeadings()
	inBoxes := make([]int, len(steps)) // in lines, as are the next two
	inside, outside, described := 0, 0, 0
	for _, b := range o.boxes {
		i, _ := slices.BinarySearchFunc(steps, b.line, func(h *heading, line int) int { return h.end - 1 - line })
		switch n, inStep := size(o.lines[b.line:b.end]), i < len(steps) && steps[i].line < b.line; {
		case inStep && b.criterion:
			described = len(steps)
		case inStep:
			inBoxes[i] += n
		case !b.criterion:
			outside += n
		}
	}
	for i, h := range steps {
		n := size(o.section(h))
		if inside += n; n > 2*inBoxes[i] || len(o.boxes) == 0 {
			described++
		}
	}
	return 2*described > len(steps) && inside >= outside
}

// outermost returns the headings that match and are under no other that does.
func (o *outline) outermost(matches func(*heading) bool) []*heading {
	return filter(o.headings, func(h *heading) bool {
		return h != o.top && matches(h) && !h.parent.within(func(h *heading) bool { return h != o.top && matches(h) })
	})
}

// numbered returns the outermost headings that begin with one of these words and a number.
func (o *outline) numbered(kinds ...string) []*heading {
	return o.outermost(func(h *heading) bool { return slices.Contains(kinds, h.kind) })
}

func (h *heading) isStep() bool { return h.kind == "step" || h.kind == "task" || h.kind == "iteration" }

// stepHeadings returns the plan's steps, of which a phase that has none is one. Bare numbers
// also count a document's sections, so they are steps only under a heading such as "Implementation".
func (o *outline) stepHeadings() []*heading {
	if steps := o.outermost(func(h *heading) bool {
		return h.isStep() || !h.hasSteps && (h.kind == "phase" || h.kind == "sprint" || h.kind == "stage")
	}); len(steps) > 0 {
		return steps
	}
	return o.outermost(func(h *heading) bool {
		return h.kind == "" && h.number != "" && h.parent != o.top && h.parent.announcesWork()
	})
}

var (
	workCaption  = pattern(`(?i)step|implementation|changes|task|plan|approach`)
	tasksCaption = pattern(`(?i)^\W*tasks\W*(?:subtasks\W*)?$`)
)

func (h *heading) announcesWork() bool { return h != nil && workCaption().MatchString(head(h.text)) }

func (h *heading) listsTasks() bool { return tasksCaption().MatchString(h.text) }

// within reports whether h, or a heading above it, matches.
func (h *heading) within(matches func(*heading) bool) bool {
	return h != nil && (matches(h) || h.parent.within(matches))
}
