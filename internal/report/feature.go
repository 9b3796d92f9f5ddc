package report

import (
	"epicloop/epicstate"
	"epicloop/internal/report/markup"
	"epicloop/roles"
)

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
	section(p, "Files", changes, func(c roles.FileChange) { p.Put("- %s: %s\n", markup.Code(c.Path), c.Change) })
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
	p.Put("- Proof: %s\n", t.ProofLine())
	for _, c := range h.WhatChanged {
		p.Put("- File %s: %s\n", markup.Code(c.Path), c.Change)
	}
	for _, hint := range h.Hints {
		p.Put("- Note: %s\n", hint)
	}
}
