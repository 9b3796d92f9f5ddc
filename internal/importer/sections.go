package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate/tracker"
	"epicloop/roles"
)

// readSections reads what a plan says about its tasks outside them.
func (imp *Import) readSections(doc *outline) error {
	tasks := indexTasks(imp.Plan.Tasks)
	read := 0 // the line after the last section that was read
	for i, h := range doc.headings {
		end := h.end
		switch title := strings.ToLower(strings.Trim(h.text, "*: ")); {
		case h.line < read:
			continue
		case title == "validation commands" || title == "verification commands":
			// ralphex puts "### Task 1" right under "## Validation Commands".
			later := doc.headings[i+1:]
			if next := slices.IndexFunc(later, func(l *heading) bool { return l.kind != "" || l.line >= end }); next >= 0 {
				end = later[next].line
			}
			imp.Plan.Settings.Verify = append(imp.Plan.Settings.Verify, imp.commands(doc.lines[h.body:end])...)
		case imp.Format == Kiro && title == "task dependency graph":
			tasks.readWaves(imp.Plan.Tasks, doc.section(h))
		case imp.Format == SpecKit && strings.HasPrefix(title, "dependencies"):
			if err := tasks.readOrder(imp.Plan.Tasks, doc.section(h)); err != nil {
				return err
			}
		default:
			continue
		}
		read = end
	}
	return limit(len(imp.Plan.Settings.Verify), tracker.MaxTasks, "validation commands")
}

// A taskIndex gives the tasks' positions by their ids in lower case.
type taskIndex map[string]int

func indexTasks(tasks []roles.Task) taskIndex {
	at := taskIndex{}
	for i, task := range slices.Backward(tasks) {
		at[strings.ToLower(task.ID)] = i
	}
	return at
}

// readOrder reads spec-kit's sentences on what comes before what.
func (at taskIndex) readOrder(tasks []roles.Task, section []line) error {
	stated := 0
	for _, l := range filter(section, func(l line) bool { return !l.code }) {
		for before, after := range statedOrder(l.text) {
			for _, id := range after {
				from, to, _ := strings.Cut(strings.ToLower(id), spanMark)
				first, hasFirst := at[from]
				last, hasLast := at[cmp.Or(to, from)]
				for i := first; hasFirst && hasLast && i <= last; i++ {
					if stated += len(before); stated > maxParts {
						return limitParts(stated, "dependencies")
					}
					tasks[i].Depends = append(tasks[i].Depends, before...)
				}
			}
		}
	}
	return nil
}

// readWaves reads Kiro's graph. Waves that name only steps say nothing of tasks.
func (at taskIndex) readWaves(tasks []roles.Task, section []line) {
	for _, l := range section {
		var graph struct{ Waves []struct{ Tasks texts } }
		if l.fence == nil || json.Unmarshal([]byte(l.fence.text), &graph) != nil {
			continue // prose, or a drawing
		}
		for n, wave := range graph.Waves {
			for _, id := range wave.Tasks {
				if i, ok := at[id]; ok {
					tasks[i].Wave = fmt.Sprint(n + 1)
				}
			}
		}
	}
}
