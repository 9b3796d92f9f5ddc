package tracker

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/internal/markdown"
	"epicloop/internal/spell"
	"epicloop/roles"
)

// A reader fills in a Tracker from its text.
type reader struct {
	*Tracker
	report
	outline
	epic        string // after "Epic:"
	stopLine    int
	dependsLine []int   // for each task
	fields      []field // of the latest task
}

func (p *reader) read() {
	if p.screen(p.src); len(p.errors) > 0 {
		return
	}
	front, ok := p.findFrontMatter(p.src)
	if !ok {
		return
	}
	p.Plan.Settings, p.stopLine = p.readSettings(p.src, front)

	blocks := markdown.Outline(p.src, front.body)
	count := 0
	for _, b := range blocks {
		if isTask(p.src, b) {
			if count++; count > MaxTasks {
				p.tooManyTasks(b.Line)
				return
			}
		}
	}
	// Parts point into tasks, which therefore must not move.
	p.tasks, p.Plan.Tasks = make([]place, 0, count), slices.Grow(p.Plan.Tasks, count)
	p.sections = []*section{{end: front.body}}
	for i, b := range blocks {
		here := p.sections[len(p.sections)-1]
		if len(p.tasks) == 0 {
			p.noteSetting(p.src, b, i > 0 && blocks[i-1].Kind == markdown.Rule)
		}
		switch {
		case b.Kind == markdown.Heading:
			p.readHeading(b)
			here = p.sections[len(p.sections)-1]
		case isTask(p.src, b):
			p.readTask(b, here)
		default:
			p.readOther(b, here, i > 0 && isTask(p.src, blocks[i-1]))
		}
		if b.Kind != markdown.Rule {
			here.end = b.End
		}
	}
	if p.epic != "" {
		p.Plan.Title = p.epic
	}
	p.namePhases()
	p.nameTasks()
	p.link()
}

func (p *reader) readTask(b *markdown.Block, here *section) {
	it := splitItem(p.src, b, p.fields)
	p.fields = it.fields
	if it.empty() {
		p.warn(b.Line, "a checkbox with no text is not a task", "give it a title, or delete it")
		return
	}
	before := len(p.checks)
	task := it.task(&p.report)
	for i := before; i < len(p.checks); i++ {
		p.checks[i].task = len(p.tasks) + 1
	}
	task.Milestone = p.milestone
	line := b.Line
	if i := slices.IndexFunc(it.fields, func(f field) bool { return f.name == "Depends" }); i >= 0 {
		line = it.fields[i].line
	}
	p.dependsLine = append(p.dependsLine, line)
	p.Plan.Tasks = append(p.Plan.Tasks, task)
	p.tasks = append(p.tasks, place{
		Edit: markdown.Edit{Start: b.Start, End: b.End, Text: p.src[b.Start:b.End]},
		box:  b.Text - b.Start, stamped: task.ID != "", phase: here.phase,
	})
	here.last = &p.tasks[len(p.tasks)-1]
	p.parts = append(p.parts, &here.last.Edit)
	here.phase.count(task.Status, 1)
}

// readOther reads the lines that the program knows outside tasks, and points
// out tasks and labels that would otherwise be lost without a word.
func (p *reader) readOther(b *markdown.Block, here *section, afterTask bool) {
	text := p.src[b.Text:b.End]
	switch b.Kind {
	case markdown.Fence, markdown.Comment:
		if closer := b.Unclosed(p.src); closer != "" && strings.Contains(text, "[ ]") {
			p.fail(b.Line, "this code block or comment is never closed, and hides the tasks after it", "close it with "+clip(closer))
		}
	case markdown.Indented:
		if n := markdown.Bullet([]byte(text[:min(len(text), 16)])); n > 0 && strings.HasPrefix(markdown.TrimIndent(text[n:]), "[ ]") {
			p.warn(b.Line, "a checkbox indented this far is code, not a task", "start it at the left margin")
		}
	case markdown.Item:
		if i := slices.IndexFunc(b.Children, func(c *markdown.Block) bool { return isTask(p.src, c) }); i >= 0 {
			p.warn(b.Children[i].Line, "a checkbox under a plain bullet is not a task", "start it at the left margin, and make the bullet a ### heading")
		}
		p.readLine(b.Text, markdown.FirstLine(text), here)
	case markdown.Paragraph:
		for at, line := range markdown.Lines(text) {
			p.readLine(b.Text+at, markdown.FirstLine(line), here)
		}
	}
	if label, _, _ := markdown.CutLabel(text); afterTask && labelName(label) != "" {
		p.warn(b.Line, fmt.Sprintf("%q is not indented, so it belongs to no task", label), "indent it by two spaces")
	}
}

func (p *reader) readLine(at int, line string, here *section) {
	label, value, ok := markdown.CutLabel(line)
	if !ok {
		return
	}
	bare := strings.TrimLeft(value, "*`")
	word := markdown.Edit{Start: at + len(line) - len(bare), Text: strings.TrimRight(idPrefix(bare), ".")}
	word.End = word.Start + len(word.Text)
	switch strings.ToLower(label) {
	case "epic":
		if p.epic == "" && len(p.tasks) == 0 {
			p.epic = markdown.Flatten(value)
		}
	case "next task id":
		if n, ok := IDNumber("T" + strings.TrimLeft(word.Text, "Tt")); ok && p.nextID == nil {
			p.nextID, p.highest = new(word), max(0, n-1)
		}
	case "phase status":
		if here.phase != nil && here.phase.status == nil && word.Text != "" {
			for _, words := range []string{"in progress", "not started", "on hold"} {
				if strings.EqualFold(bare[:min(len(bare), len(words))], words) {
					word.End, word.Text = word.Start+len(words), bare[:len(words)]
				}
			}
			here.phase.status = new(word)
			p.parts = append(p.parts, here.phase.status)
		}
	}
}

// nameTasks indexes the ids, and gives one to each task that has none.
func (p *reader) nameTasks() {
	tasks := p.Plan.Tasks
	for i := range tasks {
		if n, ok := IDNumber(tasks[i].ID); ok {
			p.highest = max(p.highest, n)
		}
	}
	p.index = make(map[string]int, len(tasks))
	n := p.highest
	for i := range tasks {
		task := &tasks[i]
		if task.ID == "" {
			n++
			task.ID = numberedID(n)
		}
		if !ValidID(task.ID) {
			p.fail(task.Line, fmt.Sprintf("the id %q is not safe as a file name or git ref", clip(task.ID)), idHint)
		}
		key := IDKey(task.ID)
		if first, taken := p.index[key]; taken {
			p.fail(task.Line, fmt.Sprintf("task %s is already defined on line %d", clip(task.ID), tasks[first].Line), "renumber one of them")
			continue
		}
		p.index[key] = i
	}
}

// link resolves the references to tasks, and refuses cycles.
func (p *reader) link() {
	tasks := p.Plan.Tasks
	edges := make([][]int, len(tasks))
	seenBy := make([]int, len(tasks))
	for i := range tasks {
		typed := tasks[i].Depends
		tasks[i].Depends = nil
		for _, word := range typed {
			switch j, ok := p.index[IDKey(word)]; {
			case p.full():
				return
			case !ok:
				p.fail(p.dependsLine[i], fmt.Sprintf("task %s depends on %q, which is no task", clip(tasks[i].ID), clip(word)), p.idHint(word))
			case seenBy[j] != i+1:
				seenBy[j] = i + 1
				edges[i], tasks[i].Depends = append(edges[i], j), append(tasks[i].Depends, tasks[j].ID)
			}
		}
	}
	p.refuseCycles(edges)

	switch stop := &p.Plan.Settings.Stop; strings.ToLower(*stop) {
	case "", roles.StopAtMilestone, roles.StopAtPhase, roles.StopAtEpic:
		*stop = strings.ToLower(*stop)
	default:
		id, ok := p.Resolve(*stop)
		if !ok {
			p.fail(p.stopLine, fmt.Sprintf("\"stop: %s\" names no task", clip(*stop)), "use milestone, phase, epic or a task's id")
		}
		*stop = id
	}
}

func (p *reader) refuseCycles(edges [][]int) {
	const finished = -1
	depth := make([]int, len(edges)) // in path, from 1
	var path []string
	var visit func(i int)
	visit = func(i int) {
		path = append(path, p.Plan.Tasks[i].ID)
		depth[i] = len(path)
		for _, j := range edges[i] {
			if depth[j] == 0 {
				visit(j)
			} else if depth[j] != finished && !p.full() {
				cycle := path[depth[j]-1:]
				if len(cycle) > 8 {
					cycle = slices.Concat(cycle[:6], []string{"…"}, cycle[len(cycle)-1:])
				}
				p.fail(p.dependsLine[i], fmt.Sprintf("the dependencies form a cycle: %s → %s", strings.Join(cycle, " → "), cycle[0]),
					"remove one of these Depends entries")
			}
		}
		depth[i], path = finished, path[:len(path)-1]
	}
	for i := range edges {
		if depth[i] == 0 {
			visit(i)
		}
	}
}

// idHint lists some of the ids, for a word that is none of them.
func (t *Tracker) idHint(word string) string {
	tasks := t.Plan.Tasks
	if len(tasks) == 0 {
		return "the tracker has no tasks"
	}
	if _, numbered := IDNumber(word); !numbered { // any T<n> is near many others
		var ids []string
		for i := range min(len(tasks), 500) {
			ids = append(ids, clip(tasks[i].ID))
		}
		if near := spell.Nearest(clip(word), ids); near != "" {
			return fmt.Sprintf("did you mean %q?", near)
		}
	}
	return fmt.Sprintf("use a task's id; they run from %s to %s", clip(tasks[0].ID), clip(tasks[len(tasks)-1].ID))
}
