package tracker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"epicloop/epicstate/internal/markdown"
	"epicloop/internal/prose"
	"epicloop/roles"
)

// Render writes a new tracker, which Parse reads as the same plan. Text that
// must be one line is flattened, and a task without a valid id gets a T<n>.
func Render(plan roles.Plan) []byte {
	w := writer{milestones: map[string]string{}}
	w.WriteString(renderSettings(plan.Settings) + "# Tracker\n")
	if title := markdown.Flatten(plan.Title); title != "" {
		w.WriteString("\nEpic: " + title + "\n")
	}
	position := map[string]int{}
	for i, ph := range plan.Phases {
		position[ph.ID] = i
		w.milestones[ph.Milestone] = ph.MilestoneTitle
		// A phase that is taken up again must name itself in each heading.
		w.named = w.named || !isPlainPhaseID(ph.ID)
	}
	tasks, _ := withIDs(plan.Tasks, 0)
	w.named = w.named || interleaved(tasks, position)
	written := 0
	for _, task := range tasks {
		ph := roles.Phase{ID: task.Phase, Milestone: task.Milestone}
		if i, ok := position[task.Phase]; ok {
			for ; written <= i; written++ {
				w.enter(plan.Phases[written])
			}
			ph = plan.Phases[i]
		}
		w.enter(ph)
		if !w.inList {
			w.WriteString("\n")
		}
		w.WriteString(renderTask(task, styleOf("- ")))
		w.inList = true
	}
	for _, ph := range plan.Phases[written:] {
		w.enter(ph)
	}
	return []byte(w.String())
}

// interleaved reports whether the tasks leave a phase and come back to it.
func interleaved(tasks []roles.Task, position map[string]int) bool {
	furthest := -1
	for i, task := range tasks {
		if task.Phase == "" || i > 0 && task.Phase == tasks[i-1].Phase {
			continue
		}
		at, listed := position[task.Phase]
		if !listed || at <= furthest {
			return true
		}
		furthest = at
	}
	return false
}

func isPlainPhaseID(id string) bool {
	number, ok := strings.CutPrefix(id, "phase-")
	return ok && number != "" && strings.Trim(number, "0123456789") == ""
}

type writer struct {
	strings.Builder
	milestones       map[string]string // titles, by id
	named            bool              // headings give their phases' ids in comments
	phase, milestone string
	inList           bool
}

// enter writes the headings that lead to a phase, or out of one if its ID is empty.
func (w *writer) enter(ph roles.Phase) {
	heading := func(marks, text string) {
		w.WriteString("\n" + headingLine(marks, text))
		w.inList = false
	}
	if ph.Milestone != w.milestone || ph.ID == "" && w.phase != "" {
		if ph.Milestone == "" {
			heading("##", "Other Tasks")
		} else {
			heading("##", "Milestone "+idPrefix(ph.Milestone)+": "+noComment(cmp.Or(ph.MilestoneTitle, w.milestones[ph.Milestone])))
		}
		w.phase = ""
	}
	switch title := noComment(ph.Title); {
	case ph.ID == "" || ph.ID == w.phase:
	case !w.named:
		heading("###", "Phase "+strings.TrimPrefix(ph.ID, "phase-")+": "+title)
	case ValidID(ph.ID):
		heading("###", "Phase: "+title+" "+idOpen+ph.ID+idClose)
	default:
		heading("###", "Phase: "+title)
	}
	w.phase, w.milestone = ph.ID, ph.Milestone
}

// noComment keeps a title from naming a phase's id.
func noComment(title string) string {
	return strings.ReplaceAll(markdown.Flatten(title), idOpen, "&lt;"+idOpen[1:])
}

func headingLine(marks, text string) string {
	if text = markdown.Flatten(text); strings.HasSuffix(text, "#") {
		text += " #" // a heading's last run of # is not part of it
	}
	return marks + " " + text + "\n"
}

// A style is how a list writes its bullets.
type style struct {
	indent string
	number int    // of the item, in a numbered list
	mark   string // one of - * + or, after a number, . )
}

// styleOf reads the style from what stands before an item's text.
func styleOf(prefix string) style {
	bullet := strings.TrimSpace(prefix)
	number, _ := strconv.Atoi(bullet[:len(bullet)-1])
	return style{indentOf(prefix), number, bullet[len(bullet)-1:]}
}

func (s style) numbered() bool { return s.mark == "." || s.mark == ")" }

func (s style) bullet() string {
	if s.numbered() {
		return s.indent + strconv.Itoa(min(s.number, 999_999_999)) + s.mark + " "
	}
	return s.indent + s.mark + " "
}

// inner returns the indent of what stands under an item.
func (s style) inner() string { return s.indent + blanks(s.bullet()[len(s.indent):]) }

func (s style) innerBullet() string {
	if s.numbered() {
		return "- "
	}
	return s.mark + " "
}

func blanks(s string) string { return strings.Repeat(" ", utf8.RuneCountInString(s)) }

// renderTask writes a task. The id always comes before the title, and all else
// is indented under it, so no text can be read as anything but what it is.
func renderTask(task roles.Task, s style) string {
	status := cmp.Or(statusWord(string(task.Status)), roles.Todo)
	ticked := status == roles.Done || task.Ticked
	head := s.bullet() + "[ ] "
	if ticked {
		head = s.bullet() + "[x] "
	}
	kind := markdown.Flatten(strings.ReplaceAll(task.Kind, "|", "/"))
	if kind != "" {
		head += "Kind: " + kind + " | "
	}
	if kind != "" || status != roles.Done && (status != roles.Todo || ticked) {
		head += "Status: " + string(status) + " | "
	}
	var out strings.Builder
	out.WriteString(strings.TrimRight(head+task.ID+" "+idMark+" "+markdown.Flatten(task.Title), " ") + "\n")
	label := func(name string, values ...string) {
		for _, value := range values {
			out.WriteString(labelLines(s.inner()+s.innerBullet(), name, value))
		}
	}
	label("Hold", task.Hold)
	label("Depends", strings.Join(task.Depends, ", "))
	label("Acceptance", task.Acceptance...)
	label("Verify", task.Verify...)
	label("Surface", spans(task.Surface))
	label("Docs", spans(task.Docs))
	label("Wave", task.Wave)
	label("Model", task.Model)
	label("Issue", task.Issue)
	if task.TDD != nil {
		label("TDD", map[bool]string{true: "yes", false: "no"}[*task.TDD])
	}
	details := dedent(task.Details)
	if details == "" {
		return out.String()
	}
	if !strings.HasPrefix(details, "- ") {
		out.WriteString("\n")
	}
	// Labels in a code block need no escape, and would show it.
	text := out.String() + indented(s.inner(), details+"\n")
	if escaped := escapeLabels(details); escaped != details {
		if it, ok := readItem(text); !ok || it.task(new(report)).Details != details {
			return out.String() + indented(s.inner(), escaped+"\n")
		}
	}
	return text
}

func spans(entries []string) string {
	var written []string
	for _, entry := range entries {
		written = append(written, markdown.Flatten(entry))
	}
	written = slices.DeleteFunc(written, func(s string) bool { return s == "" })
	for i := range written {
		written[i] = prose.Span(written[i])
	}
	return strings.Join(written, ", ")
}

// labelLines writes one value of a label, or nothing if it is empty.
func labelLines(bullet, label, value string) string {
	text := markdown.Flatten(value)
	switch {
	case text == "":
		return ""
	case label == "Verify":
		if script := dedent(value); strings.Contains(script, "\n") {
			ticks, indent := prose.Ticks(script, 3), indentOf(bullet)
			return bullet + "Verify:\n" + indented(indent+blanks(bullet[len(indent):]), ticks+scriptInfo+"\n"+script+"\n"+ticks+"\n")
		}
		text = prose.Span(text)
	case (label == "Wave" || label == "Model" || label == "Issue") && unquote(text) != text:
		text = prose.Span(text)
	}
	return bullet + label + ": " + text + "\n"
}

func indented(indent, lines string) string {
	var out strings.Builder
	for line := range strings.Lines(lines) {
		if line != "\n" {
			out.WriteString(indent)
		}
		out.WriteString(line)
	}
	return out.String()
}
