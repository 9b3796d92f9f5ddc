package report

import (
	"fmt"
	"strings"

	"epicloop/internal/prose"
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
	short := display.Fit(strings.ToValidUTF8(text[:min(len(text), 4*valueWidth)], ""), valueWidth)
	if len(short) < len(display.Line(text)) {
		return markup.CloseSpan(short)
	}
	return short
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

// side writes what a test expected before a change, or after it.
func (p sheet) side(code string) {
	if code = display.Fit(code, 150); code == "" {
		p.Put("nothing")
	} else {
		p.Put("%s", markup.Code(prose.ClipEnd(code, 4*valueWidth)))
	}
}

// Markdown returns the body of the epic's pull request, in under 60,000 bytes.
// Text from people and models keeps its code spans, and holds no other markup, link,
// mention or issue reference.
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
		p.Put("| %s | %s | %s | %.7s | %s |\n", t.ID, markup.Cell(p.short(t.Title)), display.Fit(t.Word(), 30), v.Commit(&t), strings.TrimPrefix(fmt.Sprint(t.Attempts), "0"))
	})
	v.putRecord(p)
	if spent := SpentInFull(v.Used); spent != "" {
		p.Put("\nWritten by epicloop from the epic's records. Used: %s\n", spent)
	}
	return string(p.Bytes())
}

func (v *View) putProof(p sheet) {
	if proofs := v.Proofs(); proofs != "" {
		p.Put("\n%s.\n", proofs)
	}
	section(p, "Old expectations changed", v.Changed(), func(c Changed) {
		p.Put("- **%s** changed %s: ", c.Task, p.short(c.Test))
		p.side(c.Before)
		p.Put(" became ")
		p.side(c.After)
		p.Put("\n")
	})
	section(p, "Waivers", v.Waivers, func(w Waiver) {
		p.Put("- **%s** %s. Waived: %s\n", w.Task, p.short(w.Finding.String()), p.short(w.Waived))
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
