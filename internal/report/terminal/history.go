package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
)

// Story adds entries under the days on which they happened, with the words
// behind each if full is set.
func (s *Screen) Story(entries []report.Entry, full bool) {
	day := ""
	for _, e := range entries {
		if today := e.At.Local().Format("Mon 2 Jan 2006"); today != day {
			day = today
			s.heading(day)
		}
		if !full {
			s.Event(e)
			continue
		}
		s.hang(span{tone(e), lead(e)}, e.Headline)
		s.quote(e.Text)
	}
}

// Event adds an entry on one line.
func (s *Screen) Event(e report.Entry) {
	text, lead := e.Headline, lead(e)
	if e.Kind == "watchdog" { // nowhere else can the rest be read
		s.hang(span{tone(e), lead}, text)
		return
	}
	if e.Kind == "brief" || e.Kind == "report" {
		text += ": " + e.Text
	}
	s.row(span{dim, lead}, span{tone(e), display.Fit(text, s.Width-len(lead))})
}

func lead(e report.Entry) string {
	return fmt.Sprintf("%s %-4s ", e.At.Local().Format(time.TimeOnly), display.Line(e.Task))
}

func tone(e report.Entry) style {
	switch {
	case e.Bad:
		return red
	case e.Kind == "commit":
		return green
	}
	return plain
}

// TaskStory adds a task's terms, its story, and what its evidence holds besides.
func (s *Screen) TaskStory(t *report.Task, entries []report.Entry) {
	s.hang(span{bold, t.ID + " "}, t.Title)
	s.field("Status", strings.TrimSuffix(t.Word()+": "+t.Note, ": "))
	s.field("Accept", strings.Join(t.Acceptance, "\n"))
	s.Story(entries, true)
	h := t.Evidence()
	s.gap()
	var files, findings []string
	for _, c := range h.WhatChanged {
		files = append(files, c.Path+" ("+c.Change+")")
	}
	for _, f := range h.Findings {
		if f.Waived != "" {
			findings = append(findings, report.Waiver{Finding: f}.String())
		} else {
			findings = append(findings, f.String())
		}
	}
	s.field("Proof", t.ProofLine())
	s.field("Files", strings.Join(files, ", "))
	s.field("Scan", strings.Join(findings, "\n"))
	s.field("Saved", h.SavedRef)
	s.field("Used", cmp.Or(report.SpentInFull(h.Used), "nothing on record"))
}

// Cost adds the four tables. Unless all is set, a long one keeps only the rows
// that took the most time.
func (s *Screen) Cost(c *report.Cost, all bool) {
	const most = 20
	width := s.Width - 38
	line := func(st style, name, turns, took, tokens, money string) {
		s.row(span{st, fmt.Sprintf("%s %6s %9s %9s %10s", display.Pad(display.Fit(name, width), width), turns, took, tokens, money)})
	}
	row := func(st style, name string, r report.CostRow) {
		line(st, name, fmt.Sprint(r.Turns), display.Seconds(r.Seconds), r.TokenCount(), r.Money())
	}
	for i, rows := range [][]report.CostRow{c.Tasks, c.Roles, c.Models, c.Phases} {
		s.gap()
		line(bold, []string{"Task", "Role", "Model", "Phase"}[i], "Turns", "Time", "Tokens", "Cost")
		rest := 0
		if !all && len(rows) > most {
			rows, rest = slices.SortedStableFunc(slices.Values(rows), func(a, b report.CostRow) int { return cmp.Compare(b.Seconds, a.Seconds) })[:most], len(rows)-most
		}
		for _, r := range rows {
			row(plain, r.Name+" "+r.Title, r)
		}
		if rest > 0 {
			s.row(span{dim, s.complete(fmt.Sprintf("and %d that took less time: epicloop cost --all", rest))})
		}
	}
	s.gap()
	row(bold, "Total", c.Total)
	s.gap()
	if k := c.Kinds; k.Total() > 0 {
		s.hang(span{}, fmt.Sprintf("Tokens: %s input, %s output, %s read from the cache, %s written to it.",
			display.Tokens(k.Input), display.Tokens(k.Output), display.Tokens(k.CacheRead), display.Tokens(k.CacheWrite)))
	}
	for _, note := range c.Notes() {
		s.hang(span{}, note)
	}
}
