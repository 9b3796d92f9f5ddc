package page

import (
	"reflect"
	"strings"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// evidence writes each task, under its phase.
func (p *page) evidence() {
	if len(p.Tasks) == 0 {
		return
	}
	byPhase := map[string][]*report.Task{}
	for i := range p.Tasks {
		t := &p.Tasks[i]
		byPhase[t.PhaseID] = append(byPhase[t.PhaseID], t)
	}
	p.Put(`<section id="tasks"><h2>Tasks</h2><input id="filter" type="search" placeholder="Filter by id, title or status" aria-label="Filter the tasks" hidden>`)
	for _, phase := range p.Phases {
		// A large epic opens only the phases in which something is amiss or under way.
		untouched, finished := phase.Open == phase.Total, phase.Done == phase.Total
		p.Put(`<details class="card phase" id="phase-%s"`, phase.ID)
		if len(p.Tasks) <= 60 || len(p.Phases) == 1 || !untouched && !finished {
			p.Put(" open")
		}
		p.Put(`><summary><b>%s</b> <span class="soft">%s</span></summary>`, phase.Name(), phase.Progress)
		for _, t := range byPhase[phase.ID] {
			p.task(t)
		}
		p.Put("</details>\n")
	}
	p.Put("</section>\n")
}

func (p *page) task(t *report.Task) {
	class, mark := tone(t)
	h := t.Evidence()
	p.Put(`<details class="task %s" id="task-%s"><summary><span class="id">%s %[2]s</span> <span class="title">%[4]s</span> <span class="badge">%s</span></summary><dl>`,
		class, t.ID, mark, t.Title, t.Word())
	part(p, "Why", []string{t.Note}, p.sentence)
	if t.Status == roles.Done && h.Summary != "" {
		p.Put(`<dt>Commit</dt><dd><p>`)
		if commit := p.Commit(t); commit != "" {
			p.Put(`<code>%.10s</code> `, commit)
		}
		p.Put(`%s</p></dd>`, h.Summary)
	}
	part(p, "Proof", []string{t.ProofLine()}, p.paragraph)
	part(p, "Old expectations changed", h.Changed, func(e roles.Expectation) { p.paragraph(e.String()) })
	part(p, "Depends on", t.Depends, func(id string) { p.Put(`<a href="#task-%[1]s">%[1]s</a> `, id) })
	part(p, "Acceptance", t.Acceptance, p.paragraph)
	if part(p, "Checks", h.Checks, p.receipt); len(h.Checks) == 0 {
		part(p, "Must pass", t.Verify, p.code)
	}
	part(p, "Red before the code", h.Red, p.receipt)
	part(p, "Scan", h.Findings, func(f roles.Finding) {
		if p.paragraph(f.String()); f.Waived != "" {
			p.Put(`<p class="soft">Waived: %s</p>`, f.Waived)
		}
	})
	for i, c := range h.WhatChanged {
		if i == 0 {
			p.Put(`<dt>Files</dt>`)
		}
		p.Put(`<dd><code>%s</code> <span class="soft">%s</span></dd>`, c.Path, c.Change)
	}
	part(p, "Saved work", []string{h.SavedRef}, p.code)
	part(p, "Brief", []string{h.Brief}, p.quote)
	part(p, "Report", []string{h.Report}, p.quote)
	part(p, "Decisions", h.Decisions, p.paragraph)
	part(p, "Hints", h.Hints, p.paragraph)
	part(p, "Issue", []string{t.Issue}, p.paragraph)
	if spent := report.SpentInFull(h.Used); spent != "" {
		p.Put(`<dt>Used</dt><dd>%s, %s</dd>`, roles.Count(h.Attempts, "attempt"), spent)
	} else {
		p.Put(`<dt>Used</dt><dd class="soft">No work is on record.</dd>`)
	}
	p.Put("</dl></details>\n")
}

// part writes a term and its items, unless there are none or the first is empty.
func part[T any](p *page, term string, items []T, put func(T)) {
	if len(items) == 0 || reflect.ValueOf(items[0]).IsZero() {
		return
	}
	p.Put(`<dt>%s</dt><dd>`, term)
	for _, item := range items {
		put(item)
	}
	p.Put(`</dd>`)
}

func (p *page) paragraph(text string) { p.Put(`<p>%s</p>`, text) }
func (p *page) code(text string)      { p.Put(`<p><code>%s</code></p>`, text) }
func (p *page) quote(text string)     { p.Put(`<blockquote>%s</blockquote>`, strings.TrimSpace(text)) }

func (p *page) receipt(r roles.Receipt) {
	class := "failed"
	if r.Result == roles.Passed {
		class = "done"
	} else if !r.Failed() {
		class = "unverified"
	}
	p.Put(`<p class="%s"><span class="badge">%s</span> <code>%s</code> <span class="soft">%s</span></p>`, class, r.Result, r.Command, display.Seconds(r.Seconds))
	if r.Tail != "" {
		p.Put(`<pre>%s</pre>`, strings.TrimSpace(r.Tail))
	}
}
