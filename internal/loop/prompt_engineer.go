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

func (f facts) fillEngineer(p *prompt, a *roles.Attempt, w *workspace.Workspace) error {
	state := &f.Record.State
	e := state.Entry(a.Task)
	task := f.taskData(e)
	task.TestsFirst, task.AfterRed, task.Amended = a.TestsFirst, a.RedTree != "" && a.Tries == 0 && !a.Built, a.Amended > 0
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
	p.Flaky = p.news(prose.ClipEnd(prose.Few(state.Gate.Flaky), 400))
	task.Details = p.news(task.Details)
	p.flex(&task.Details, "")
	task.Hints = only(e.Hints, func(hint string) bool { return p.news(e.ID+" "+hint) != "" })
	if task.AfterRed {
		p.Report = prose.ClipMiddle(p.news(a.Report), 1500)
		p.flex(&p.Report, "")
	}
	f.fillPlan(p, e)
	if task.Restored = a.Restore && a.Tries == 0; f.Record.Driver.Headless {
		// A turn that was cut off may have left work, which a fresh agent cannot know.
		task.Restored = w.Files().Work != "" && (w.Tree != a.RedTree || a.Tries > 0)
		f.fillDocs(p, f.planned(a.Task).Docs)
		p.fillChecks(only(a.Checks, roles.Receipt.Failed))
		p.Handoffs = showHandoffs(handoffs(f.Epic, state, func(other *roles.Entry) bool { return slices.Contains(e.Depends, other.ID) }), false)
		p.flex(&p.Handoffs, "")
	}
	return f.fillGuides(p, a, w)
}

// fillGuides adds the stack guides that fit the task and that the agent has not had.
func (f facts) fillGuides(p *prompt, a *roles.Attempt, w *workspace.Workspace) error {
	state := &f.Record.State
	e, planned := state.Entry(a.Task), f.planned(a.Task)
	text := strings.Join(slices.Concat(planned.Surface, e.Commands(), []string{e.Title, planned.Details, a.Brief}), " ")
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n`,;:()\"'", r) })
	work := templates.Work{
		Paths: slices.Concat(texts(words, func(word string) string { return strings.TrimRight(word, ".") }), git.Paths(w.Work())),
		Text:  strings.ToLower(e.Title + a.Brief),
	}
	all, err := f.templates().List(templates.Guides)
	if !slices.ContainsFunc(planned.Surface, func(name string) bool { return path.Ext(name) != "" }) {
		work.Paths = slices.Concat(work.Paths, state.Spec.Files) // where the plan names no file, the explorer may
	}
	for _, guide := range only(all, func(guide *templates.Template) bool { return guide.When.Applies(work) }) {
		text, err := guide.Render(&p.Prompt)
		if err != nil {
			return err
		}
		p.Guides = strings.TrimSpace(p.Guides + "\n" + p.news(text))
	}
	p.flex(&p.Guides, "")
	return err
}

// fillDocs reads the files that a task names, from the epic's folder or the
// root. The books are not for the engineer.
func (f facts) fillDocs(p *prompt, names []string) {
	for _, name := range names[:min(len(names), 6)] {
		name, _, _ = strings.Cut(name, "#")
		for _, file := range []string{f.Epic.Rel(name), path.Clean(name)} {
			isBook := path.Dir(file) == f.Epic.Rel() || strings.HasPrefix(file, ".git/") || strings.HasPrefix(path.Base(file), ".")
			if text := gate.ReadFile(f.Epic.Root, file, 2*int64(p.most)); text != nil && !isBook {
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
