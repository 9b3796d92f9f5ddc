package loop

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/gate"
	"epicloop/internal/prose"
	"epicloop/roles"
	"epicloop/templates"
)

// fillChecks shows results, with the output of those that failed.
func (p *prompt) fillChecks(receipts []roles.Receipt) {
	const most = 8
	var rest []templates.Check
	if len(receipts) > most {
		failed := only(receipts, roles.Receipt.Failed)
		shown := min(len(failed), most)
		rest = []templates.Check{{Result: fmt.Sprintf("%d more, of which %d failed", len(receipts)-shown, len(failed)-shown)}}
		receipts = failed[:shown]
	}
	p.Checks = append(make([]templates.Check, len(receipts)), rest...)
	for i, r := range receipts {
		p.Checks[i].Result = prose.ClipMiddle(r.String(), 400)
		if r.Failed() && (i == 0 || r.Tail != receipts[i-1].Tail) {
			p.Checks[i].Output = r.Output()
			p.flexEnd(&p.Checks[i].Output, r.Log)
		}
	}
}

func showFinding(f roles.Finding) string {
	place := prose.Path(f.File)
	if f.Line > 0 {
		place += fmt.Sprintf(":%d", f.Line)
	}
	text := strings.TrimSpace(place + " " + prose.ClipEnd(f.Text, 400))
	switch {
	case f.Waived != "":
		return fmt.Sprintf("%s (waived: %s) %s", f.ID, f.Waived, text)
	case f.Refusal != "":
		return fmt.Sprintf("%s (blocking; a second opinion refused its waiver: %s) %s", f.ID, prose.ClipEnd(f.Refusal, 240), text)
	case f.Blocking:
		return fmt.Sprintf("%s (blocking) %s", f.ID, text)
	}
	return "(warning) " + text
}

func (p *prompt) fillFindings(findings []roles.Finding) {
	const most = 12
	findings = slices.Clone(findings)
	open := func(f roles.Finding) int {
		if f.Stands() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(findings, func(a, b roles.Finding) int { return open(a) - open(b) })
	p.Findings = texts(findings[:min(len(findings), most)], showFinding)
	if len(findings) > most {
		p.Findings = append(p.Findings, fmt.Sprintf("and %d more", len(findings)-most))
	}
	p.Waivable = slices.ContainsFunc(findings, func(f roles.Finding) bool { return f.Stands() && f.Refusal == "" })
}

// fillEvidence shows what lies behind some findings, where no diff does.
func (p *prompt) fillEvidence(e *roles.Evidence, findings []roles.Finding) {
	var parts []string
	for _, f := range findings {
		if f.Rule == "changed-behaviour" {
			parts = append(parts, texts(e.Experiments.Changed, func(c roles.Expectation) string {
				return fmt.Sprintf("%s\nAs it was, it fails with: %s", c, c.Message)
			})...)
		} else if f.Evidence != "" {
			parts = append(parts, f.Evidence)
		}
	}
	p.Evidence = strings.Join(parts, "\n")
	p.flex(&p.Evidence, "")
}

// showProof says in a line what the experiments on a task showed.
func showProof(e roles.Experiments) string {
	line := ""
	switch {
	case e.Proof == roles.Proved && e.ByCompileError:
		line = e.ProvedBy + " does not compile without this change."
	case e.Proof == roles.Proved:
		line = e.ProvedBy + " fails without this change."
	case e.Proof == roles.OnlyChecked:
		line = "none; no test was seen to fail without this change to the code."
	}
	if len(e.Untried) > 0 {
		line = strings.TrimSpace(line + " Note that " + e.Untried[0] + ".")
	}
	return prose.ClipEnd(line, 500)
}

// fillDiff shows a diff without the lines that tell a reader nothing, and without
// the files under the folder hide, if one is given.
func (p *prompt) fillDiff(diff gate.Diff, hide, command string) {
	var text strings.Builder
	var files []string
	header, hidden := false, false
	for line := range bytes.Lines(diff.Patch) {
		starts := func(prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) }
		if starts("diff --git ") {
			header, hidden = true, hide != "" && starts("diff --git a/"+hide)
			if _, name, _ := strings.Cut(strings.ReplaceAll(string(line), `"`, ""), " b/"); !hidden {
				files = append(files, strings.TrimSpace(name))
			}
		}
		header = header && !starts("@@")
		if noise := header && (starts("index ") || starts("--- ") || starts("+++ ")); !noise && !hidden && text.Len() < 2*p.most {
			text.Write(line[:min(len(line), 2*p.most)])
		}
	}
	// A long diff may lose its end, and the reader must know what was there.
	if p.Diff = text.String(); len(p.Diff) > p.most/2 && len(files) > 1 {
		p.Diff = prose.ClipEnd(fmt.Sprintf("%d files: %s", len(files), strings.Join(files, ", ")), 800) + "\n" + p.Diff
	}
	p.flex(&p.Diff, command)
}
