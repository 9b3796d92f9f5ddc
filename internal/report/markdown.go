package report

import (
	"cmp"
	"fmt"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/report/display"
	"epicloop/internal/report/markup"
	"epicloop/roles"
)

// GitHub takes a body of 65,536 characters. Each of the eight sections of a
// pull request stops at its share, and a value is cut to fit in one.
const (
	sectionBytes = 3500
	tasksBytes   = 16000
	valueWidth   = 240
)

// A sheet is a Markdown document whose sections may be bounded.
type sheet struct {
	*markup.Doc
	bounded bool
}

func (p sheet) short(text string) string {
	if !p.bounded {
		return text
	}
	// Marks that take no room could make a line of any length.
	return display.Fit(strings.ToValidUTF8(text[:min(len(text), 4*valueWidth)], ""), valueWidth)
}

// section writes a heading and the items, unless there are none.
func section[T any](p sheet, heading string, items []T, put func(T)) {
	if len(items) > 0 {
		p.Put("\n## %s\n\n", heading)
		list(p, items, sectionBytes, put)
	}
}

func list[T any](p sheet, items []T, most int, put func(T)) {
	start := p.Len()
	for i, item := range items {
		if p.bounded && p.Len()-start > most {
			p.Put("\nAnd %d more; `epicloop report` has them all.\n", len(items)-i)
			return
		}
		put(item)
	}
}

func (p sheet) bullet(text string) { p.Put("- %s\n", p.short(text)) }

// Markdown returns the body of the epic's pull request, in under 60,000 bytes.
// Text from people and models holds no markup, link, mention or issue reference.
func (v *View) Markdown() string {
	p := sheet{markup.Markdown(), true}
	p.Put("**%s**: %s.", p.short(v.Title), v.Progress)
	if v.State != roles.Idle {
		p.Put(" State: **%s**", v.Word())
		if v.Reason != "" {
			p.Put(" (%s)", p.short(v.Reason))
		}
		p.Put(".")
	}
	p.Put("\n")
	if goal := v.Epic.Goal(); goal != "" {
		p.Put("\n> %s\n", p.short(goal))
	}
	section(p, "What is left", v.left(), func(t *Task) {
		p.Put("- **%s** %s (%s)", t.ID, p.short(t.Title), display.Fit(t.Word(), 30))
		if t.Note != "" {
			p.Put(": %s", p.short(t.Note))
		}
		p.Put("\n")
	})
	v.putProof(p)
	if len(v.Tasks) > 0 {
		p.Put("\n## Tasks\n\n| Task | Title | Status | Commit | Attempts |\n| --- | --- | --- | --- | --- |\n")
	}
	list(p, v.Tasks, tasksBytes, func(t Task) {
		p.Put("| %s | %s | %s | %.7s | %s |\n", t.ID, p.short(t.Title), display.Fit(t.Word(), 30), v.Commit(&t), strings.TrimPrefix(fmt.Sprint(t.Attempts), "0"))
	})
	v.putRecord(p)
	if spent := v.Spent(); spent != "" {
		p.Put("\nWritten by epicloop from the epic's records. Used: %s\n", spent)
	}
	return string(p.Bytes())
}

// Word is the task's status, which says so if the task is done without proof.
func (t *Task) Word() string {
	if t.Unverified() {
		return "done, unverified"
	}
	return string(t.Status)
}

func (v *View) left() []*Task {
	var left []*Task
	for i := range v.Tasks {
		if v.Tasks[i].Status != roles.Done {
			left = append(left, &v.Tasks[i])
		}
	}
	return left
}

func (v *View) putProof(p sheet) {
	section(p, "Waivers", v.Waivers, func(w Waiver) {
		p.Put("- **%s** %s. Waived: %s\n", w.Task, p.short(Describe(w.Finding)), p.short(w.Waived))
	})
	section(p, "Gaps in the proof", v.Doubts(), p.bullet)
}

func (v *View) putRecord(p sheet) {
	section(p, "Checks", v.Checks(), func(c CheckRecord) { p.Put("- %s: %s\n", markup.Code(p.short(c.Command)), c.Outcome()) })
	var reviews []string
	for _, o := range v.Opinions() {
		reviews = append(reviews, OpinionLine(o))
		for _, remark := range o.Remarks {
			reviews = append(reviews, o.Reviewer+" found: "+remark.String())
		}
	}
	section(p, "Reviews", reviews, p.bullet)
	section(p, "Decisions", v.Decisions(), p.bullet)
	section(p, "Risks", v.Risks(), p.bullet)
}

// OpinionLine gives a reviewer's verdict, or why there is none.
func OpinionLine(o roles.Opinion) string {
	if o.Verdict == "" {
		return fmt.Sprintf("%s review: skipped (%s)", o.Reviewer, o.Skipped)
	}
	return fmt.Sprintf("%s review: %s", o.Reviewer, o.Verdict)
}

// Summary says in one line what the epic is about.
func (v *View) Summary() string {
	return display.Line(cmp.Or(v.Record.State.Spec.Summary, v.Epic.Goal()))
}

// Feature returns the feature document. It holds no commit id, time or cost,
// so the same work gives the same bytes before and after its last commit.
func (v *View) Feature() []byte {
	p := sheet{Doc: markup.Markdown()}
	spec, changes := v.Record.State.Spec, v.Changes()
	p.Put("# %s\n\n## Summary\n\n", v.Title)
	if summary := v.Summary(); summary != "" {
		p.Put("%s\n\n", summary)
	}
	p.Put("- Tasks: %s\n- Files changed: %d\n- Tests added: %d\n", v.Progress, len(changes), v.TestsAdded())
	if spec.Complexity != "" {
		p.Put("- Complexity: %s\n", spec.Complexity)
	}
	if content, _ := v.Epic.Read(epicstate.SpecFile); content != nil {
		p.Put("- Spec: [" + epicstate.SpecFile + "](" + epicstate.SpecFile + ")\n")
	}
	section(p, "What is left", v.left(), func(t *Task) { p.Put("- **%s** %s (%s)\n", t.ID, t.Title, t.Status) })
	v.putProof(p)
	if v.Progress.Done > 0 {
		p.Put("\n## What was built\n")
	}
	for t := range v.With(roles.Done) {
		putBuilt(p, t)
	}
	v.putRecord(p)
	section(p, "Files", changes, func(c epicstate.FileChange) { p.Put("- %s: %s\n", markup.Code(c.Path), c.Change) })
	return p.Bytes()
}

func putBuilt(p sheet, t *Task) {
	h := t.Evidence()
	p.Put("\n### %s: %s\n\n", t.ID, t.Title)
	if h.Summary != "" && h.Summary != t.Title {
		p.Put("%s\n\n", h.Summary)
	}
	for _, criterion := range t.Acceptance {
		p.Put("- Acceptance: %s\n", criterion)
	}
	for _, r := range h.Checks {
		p.Put("- Check %s: %s\n", markup.Code(r.Command), r.Result)
	}
	if len(h.Red) > 0 {
		p.Put("- Its tests were seen to fail before the code was written\n")
	}
	if t.Unverified() {
		p.Put("- Unverified: no passing check is on record\n")
	}
	for _, c := range h.WhatChanged {
		p.Put("- File %s: %s\n", markup.Code(c.Path), c.Change)
	}
	for _, hint := range h.Hints {
		p.Put("- Note: %s\n", hint)
	}
}
