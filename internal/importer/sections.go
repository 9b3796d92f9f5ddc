package importer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/tracker"
	"epicloop/roles"
)

// readSections reads what a plan says about its tasks outside them.
func (imp *Import) readSections(doc *outline) error {
	tasks := taskIndex{all: imp.Plan.Tasks, at: map[string]int{}}
	for i, task := range slices.Backward(tasks.all) {
		tasks.at[strings.ToLower(task.ID)] = i
	}
	read := 0 // the line after the last section that was read
	for i, h := range doc.headings {
		if h.line < read {
			continue
		}
		end := h.end
		switch title := strings.ToLower(strings.Trim(h.text, "*: ")); {
		case title == "validation commands" || title == "verification commands":
			// ralphex puts "### Task 1" right under "## Validation Commands".
			later := doc.headings[i+1:]
			if next := slices.IndexFunc(later, func(l *heading) bool { return l.kind != "" || l.line >= end }); next >= 0 {
				end = later[next].line
			}
			imp.Plan.Settings.Verify = append(imp.Plan.Settings.Verify, imp.commands(doc.lines[h.body:end])...)
		case imp.Format == Kiro && title == "task dependency graph":
			tasks.readWaves(doc.section(h))
		case imp.Format == SpecKit && strings.HasPrefix(title, "dependencies"):
			if err := tasks.readOrder(doc.section(h)); err != nil {
				return fmt.Errorf("%s: %w", doc.path, err)
			}
		default:
			continue
		}
		read = end
	}
	if err := limit(len(imp.Plan.Settings.Verify), tracker.MaxTasks, "validation commands"); err != nil {
		return fmt.Errorf("%s: %w", doc.path, err)
	}
	return nil
}

// A taskIndex finds tasks by the source's own ids.
type taskIndex struct {
	all    []roles.Task
	at     map[string]int
	stated int // dependencies that readOrder added
}

// named returns the task with this id, or the tasks of a span.
func (x *taskIndex) named(id string) []roles.Task {
	from, to, isSpan := strings.Cut(strings.ToLower(id), spanMark)
	if !isSpan {
		to = from
	}
	first, hasFirst := x.at[from]
	if last, hasLast := x.at[to]; hasFirst && hasLast && first <= last {
		return x.all[first : last+1]
	}
	return nil
}

// readOrder reads spec-kit's sentences on what comes before what.
func (x *taskIndex) readOrder(section []line) error {
	for _, l := range section {
		if l.code {
			continue
		}
		for before, after := range statedOrder(l.text) {
			for _, id := range after {
				tasks := x.named(id)
				if x.stated += len(before) * len(tasks); x.stated > maxParts {
					return limitParts(x.stated, "dependencies")
				}
				for i := range tasks {
					tasks[i].Depends = append(tasks[i].Depends, before...)
				}
			}
		}
	}
	return nil
}

// readWaves reads Kiro's graph. Waves that name only steps say nothing of tasks.
func (x *taskIndex) readWaves(section []line) {
	for _, block := range codeBlocks(section) {
		var graph struct{ Waves []struct{ Tasks texts } }
		if json.Unmarshal([]byte(block.text), &graph) != nil {
			continue // a drawing
		}
		for n, wave := range graph.Waves {
			for _, id := range wave.Tasks {
				if i, ok := x.at[id]; ok {
					x.all[i].Wave = fmt.Sprint(n + 1)
				}
			}
		}
	}
}
