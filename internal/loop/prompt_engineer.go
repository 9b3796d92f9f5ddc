package loop

import (
	"path"
	"slices"
	"strings"

	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/workspace"
	"epicloop/roles"
	"epicloop/templates"
)

func (f facts) fillEngineer(p *prompt, a *roles.Attempt, w *workspace.Workspace) (guides []string, err error) {
	state := &f.Record.State
	e := state.Entry(a.Task)
	task := f.taskData(e)
	task.TestsFirst, task.AfterRed = a.TestsFirst, a.RedTree != "" && a.Tries == 0
	for _, check := range state.TaskChecks(e) {
		if check.Source != roles.CoverageCheck && !slices.Contains(state.Gate.RedVerify, check.Command) {
			text := "`" + check.Command + "`"
			if i := slices.IndexFunc(state.Gate.GoodChecks, func(r roles.Receipt) bool { return r.Check == check && r.OldFailures }); i >= 0 {
				text += ", but for what failed before: " + prose.ClipEnd(state.Gate.GoodChecks[i].Tests.Names(), 300)
			}
			task.Checks = append(task.Checks, text)
		}
	}
	p.Task, p.Brief, p.Objection = &task, a.Brief, ""
	p.flex(&task.Details, "")
	if f.Record.Driver.Headless {
		// A turn that was cut off may have left work, which a fresh agent cannot know.
		task.Restored = w.Files().Work != "" && (w.Tree != a.RedTree || a.Tries > 0)
		f.fillContext(p, true)
		f.fillDocs(p, f.planned(a.Task).Docs)
		p.fillChecks(only(a.Checks, roles.Receipt.Failed))
		p.Handoffs = showHandoffs(handoffs(f.Epic, state, func(other *roles.Entry) bool { return slices.Contains(e.Depends, other.ID) }))
		p.flex(&p.Handoffs, "")
	} else {
		// The session has just read all that, as the techlead who wrote the brief.
		if task.Restored = a.Restore && a.Tries == 0; a.Brief != "" {
			task.Details = ""
		}
	}
	if !state.Terms.Options.Feature {
		return nil, nil
	}
	return f.fillGuides(p, a, w)
}

// fillGuides adds the stack guides that fit the task and that the agent has not
// had yet, and returns their names.
func (f facts) fillGuides(p *prompt, a *roles.Attempt, w *workspace.Workspace) (guides []string, err error) {
	state := &f.Record.State
	e, planned := state.Entry(a.Task), f.planned(a.Task)
	paths := planned.Surface
	// Where the plan names no files, the brief and the explorer may.
	if !slices.ContainsFunc(paths, func(name string) bool { return path.Ext(name) != "" }) {
		words := strings.FieldsFunc(a.Brief, func(r rune) bool { return strings.ContainsRune(" \t\n`,;:()\"'", r) })
		paths = slices.Concat(paths, texts(words, func(word string) string { return strings.TrimRight(word, ".") }), state.Spec.Files)
	}
	paths = slices.Concat(paths, git.Paths(w.Work()))
	all, err := f.templates().List(templates.Guides)
	for _, guide := range all {
		if guide.When.Applies(templates.Work{Paths: paths, Text: strings.ToLower(e.Title + a.Brief)}) && !slices.Contains(f.Record.Driver.Guides, guide.Name) {
			text, err := guide.Render(&p.Prompt)
			if err != nil {
				return nil, err
			}
			guides, p.Guides = append(guides, guide.Name), strings.TrimSpace(p.Guides+"\n"+text)
		}
	}
	p.flex(&p.Guides, "")
	return guides, err
}

// fillDocs reads the files that a task names, from the epic's folder or the
// root. The books are not for the engineer.
func (f facts) fillDocs(p *prompt, names []string) {
	for _, name := range names[:min(len(names), 6)] {
		name, _, _ = strings.Cut(name, "#")
		for _, file := range []string{f.Epic.Rel(name), path.Clean(name)} {
			isBook := path.Dir(file) == f.Epic.Rel() || strings.HasPrefix(file, ".git/") || strings.HasPrefix(path.Base(file), ".")
			if text := gate.ReadFile(f.Epic.Root, file, 2*promptBytes); text != nil && !isBook {
				p.Docs = append(p.Docs, templates.Doc{Path: name, Text: string(text)})
				p.docFiles = append(p.docFiles, file)
				break
			}
		}
	}
	for i := range p.Docs {
		p.flex(&p.Docs[i].Text, p.docFiles[i])
	}
}
