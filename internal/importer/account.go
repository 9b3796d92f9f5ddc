package importer

import (
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
)

var (
	// workMark finds a box outside code spans, or a table's column of statuses.
	workMark  = pattern("^(?:[^`]|`[^`]*`)*?(?:\\[[ xX]\\](?:[^(\\[`]|$)|[☐☑☒])|^\\s*[-*+] +\\[[^P]\\] |\\| *Status *\\|")
	orderWord = pattern(`(?i)(?:\b|_)(?:depend\w*|prerequisites?|deps|blocks|blocked|requires|after|before)\b|→|->`)
	// A line that matches statesOrder and not noOrder has a dependency, whether or not it names an id.
	statesOrder = pattern(`(?i)^[-*+_\s]*(?:depends(?: on)?|dependenc(?:y|ies)|blocked by|blocks)[*_]*[:：]|(?:depends on|blocked by) (?:task|step|phase)`)
	noOrder     = pattern(`(?i)[:：][*_\s(]*(?:(?:none|no|nothing|n/a)(?:\b|_)|[-—–]_?$)`)
	// In other text a number is a quantity, unless it is called a step or fills a table's cell.
	calledID = pattern(`(?i)(?:phase|stage|\|) *(\d)`)
)

// account holds the tasks against the source by one rule, whatever the format: a line that marks
// work is part of a task, and a line that states an order is a dependency, or a warning names it.
func (imp *Import) account(doc *outline) {
	for _, h := range doc.numbered("phase", "sprint", "stage", "step", "task", "iteration") {
		if size(doc.section(h)) > 0 && imp.Format != SpecKit { // whose closing notes go over its phases again
			doc.lines[h.line].workEnd = h.end
		}
	}
	var work, order []string
	at, taken := indexTasks(imp.Plan.Tasks), func(l line) bool { return l.task > 0 }
	inSection, inTable := false, false // about order, by its heading or by a row above
	for i, l := range doc.lines {
		l.text = prose.ClipEnd(l.text, 500)
		if !taken(l) && (l.workEnd > i && !slices.ContainsFunc(doc.lines[i:l.workEnd], taken) || !l.example && strings.ContainsAny(l.text, "[|☐☑☒") && workMark().MatchString(l.text)) {
			work = append(work, fmt.Sprint(i+1))
		}
		says := !l.code && orderWord().MatchString(l.text)
		if inTable = strings.HasPrefix(l.text, "|") && (inTable || says); !l.code && strings.HasPrefix(l.text, "#") {
			inSection = strings.Contains(strings.ToLower(l.text), "dependenc") && !taken(l)
		} else if (says || inSection || inTable) && !imp.ordered(l, at) {
			order = append(order, fmt.Sprint(i+1))
		}
	}
	if len(work) > 0 {
		imp.Warn("boxes, steps or statuses outside the tasks were left out (line %s); they stay in the copy of the source", prose.Few(work))
	}
	if len(order) > 0 {
		imp.Warn("what the source says about order is not all in the tasks' dependencies (line %s)", prose.Few(order))
	}
	if all, held := size(doc.lines), size(filter(doc.lines, taken)); imp.freeForm() && all > max(20, 3*held) && !slices.ContainsFunc(doc.headings, (*heading).listsTasks) {
		imp.Warn("the tasks hold only %d of the source's %d lines; if the rest describes the work, use \"run --spec\"", held, all)
	}
}

// freeForm reports whether the format leaves the plan's shape to its writer.
func (imp *Import) freeForm() bool { return imp.Format == Checklist || imp.Format == ClaudePlan }

// ordered reports whether the dependencies hold what a line says about order:
// each task that it names is linked to another that it names or is part of.
func (imp *Import) ordered(l line, at taskIndex) bool {
	tasks, text := imp.Plan.Tasks, calledID().ReplaceAllString(l.text, " task $1")
	stated := statesOrder().MatchString(l.text) && !noOrder().MatchString(l.text)
	var named []int
	for word := range wordStarts(&text) {
		ids, rest := cutIDs(word)
		for _, id := range ids {
			text = rest
			first, _, _ := strings.Cut(strings.ToLower(id), spanMark)
			if i, ok := at[first]; ok && i != l.task-1 && (stated || !isDigit(word[0])) && !slices.Contains(named, i) {
				named = append(named, i)
			}
		}
	}
	if l.task > 0 {
		named = append(named, l.task-1)
	}
	if len(named) < 2 {
		return !stated || l.task == 0 || len(tasks[l.task-1].Depends) > 0
	}
	return !slices.ContainsFunc(named, func(a int) bool {
		return !slices.ContainsFunc(named, func(b int) bool {
			return slices.Contains(tasks[a].Depends, tasks[b].ID) || slices.Contains(tasks[b].Depends, tasks[a].ID)
		})
	})
}

var orderKey = pattern(`(?i)"(\w*(?:depend|deps|block|prereq|requires|needs)\w*)"\s*:\s*\[\s*[^\]\s]`)

// accountJSON names the lists that state an order under a key that no record has.
func (imp *Import) accountJSON(s *source) {
	known := []string{"dependencies", "dependson", "depends_on", "blockedby"}
	for _, m := range orderKey().FindAllSubmatch(s.text, -1) {
		if key := strings.ToLower(string(m[1])); !slices.Contains(known, key) && len(known) < maxWarnings {
			imp.Warn("the lists under %q were not read as dependencies", clip(string(m[1])))
			known = append(known, key)
		}
	}
}
