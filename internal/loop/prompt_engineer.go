package loop

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"epicloop/internal/gate"
	"epicloop/roles"
	"epicloop/templates"
)

// WavePrompt returns the engineer's prompt for a task of a wave. All but the
// task in hand have no brief, and go by their text in the tracker.
func (s *Step) WavePrompt(task string) (string, error) {
	work := s.Record.State.Work
	if work.Task != task {
		work = &roles.Work{Task: task}
	}
	d := s.newDraft()
	d.name += "-" + task
	if _, err := s.fillEngineer(d, work); err != nil {
		return "", err
	}
	return d.render(roles.Engineer)
}

func (s *Step) fillEngineer(d *draft, w *roles.Work) (guides []string, err error) {
	state := &s.Record.State
	e := state.Entry(w.Task)
	task := s.taskData(e)
	task.TestsFirst, task.AfterRed = w.TestsFirst, w.RedTree != "" && w.Attempts == 0
	for _, check := range state.TaskChecks(e) {
		if check.Source != roles.CoverageCheck && !slices.Contains(state.RedVerify, check.Command) {
			task.Checks = append(task.Checks, "`"+check.Command+"`")
		}
	}
	d.Task, d.Brief, d.Objection = &task, w.Brief, ""
	d.flex(&task.Details, "")
	if s.Record.Driver.Headless {
		// A turn that was cut off may have left work, which a fresh agent cannot know.
		c := &s.Record.Checkout
		task.Restored = w.Restored || w.Attempts > 0 || w == state.Work && c.Seen != cmp.Or(w.RedTree, c.Base)
		s.fillContext(d, true)
		s.fillDocs(d, s.planned(w.Task).Docs)
		d.fillChecks(only(w.Checks, roles.Receipt.Failed))
		d.Handoffs = showHandoffs(handoffs(s.Epic, state, func(other *roles.Entry) bool { return slices.Contains(e.Depends, other.ID) }))
		d.flex(&d.Handoffs, "")
	} else {
		// The session has just read all that, as the techlead.
		task.Restored, task.Details = w.Restored && w.Attempts == 0, ""
	}
	if !state.Terms.Options.Feature {
		return nil, nil
	}
	return s.fillGuides(d, w)
}

// fillGuides adds the stack guides that fit the task and that the agent has not
// had yet, and returns their names.
func (s *Step) fillGuides(d *draft, w *roles.Work) (guides []string, err error) {
	state := &s.Record.State
	e, planned := state.Entry(w.Task), s.planned(w.Task)
	paths := planned.Surface
	// Where the plan names no files, the brief and the explorer may.
	if !slices.ContainsFunc(paths, func(p string) bool { return path.Ext(p) != "" }) {
		words := strings.FieldsFunc(w.Brief, func(r rune) bool { return strings.ContainsRune(" \t\n`,;:()\"'", r) })
		paths = slices.Concat(paths, texts(words, func(p string) string { return strings.TrimRight(p, ".") }), state.Spec.Files)
	}
	if w == state.Work {
		paths = slices.Concat(paths, s.Record.Checkout.Touched)
	}
	all, err := s.templates().List(templates.Guides)
	for _, guide := range all {
		if guide.When.Applies(templates.Work{Paths: paths, Text: strings.ToLower(e.Title + w.Brief)}) && !slices.Contains(s.Record.Driver.Guides, guide.Name) {
			text, err := guide.Render(&d.Prompt)
			if err != nil {
				return nil, err
			}
			guides, d.Guides = append(guides, guide.Name), strings.TrimSpace(d.Guides+"\n"+text)
		}
	}
	d.flex(&d.Guides, "")
	return guides, err
}

// fillDocs reads the files that a task names, from the epic's folder or the
// root. The books are not for the engineer.
func (s *Step) fillDocs(d *draft, names []string) {
	for _, name := range names[:min(len(names), 6)] {
		name, _, _ = strings.Cut(name, "#")
		for _, file := range []string{s.Epic.Rel(name), path.Clean(name)} {
			isBook := path.Dir(file) == s.Epic.Rel() || strings.HasPrefix(file, ".git/") || strings.HasPrefix(path.Base(file), ".")
			if text := gate.ReadFile(s.Epic.Root, file, 2*promptBytes); text != nil && !isBook {
				d.Docs = append(d.Docs, templates.Doc{Path: name, Text: string(text)})
				d.docFiles = append(d.docFiles, file)
				break
			}
		}
	}
	for i := range d.Docs {
		d.flex(&d.Docs[i].Text, d.docFiles[i])
	}
}
