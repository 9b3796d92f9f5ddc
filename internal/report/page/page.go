// Package page writes an epic's report as one HTML file that loads nothing. Its
// only links are to its own parts, and it can be read without its script. Its size
// is bounded, and each cut says where the rest is.
package page

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/prose"
	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed task.html
	taskTemplate string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// A page is what page.html is filled in from.
type page struct {
	*report.View
	Cost *report.Cost
	Live bool

	Kept     []workspace.Kept
	Timeline *timeline
	Groups   []group
	// Unlisted counts the tasks that have no row.
	Unlisted int

	rows map[string]*row
}

// Render returns the page. A live one reloads itself every few seconds.
func Render(v *report.View, cost *report.Cost, live bool) ([]byte, error) {
	var events []epicstate.Event
	if err := v.Epic.ReadTelemetry(func(e epicstate.Event) { events = append(events, e) }); err != nil {
		return nil, err
	}
	v.FindChange()
	p := &page{View: v, Cost: cost, Live: live, Kept: v.Kept()}
	markdown := newMarkdown()
	templates, err := template.New("page").Funcs(template.FuncMap{
		"command": p.command, "ref": p.ref, "sentence": p.sentence, "short": p.short, "fold": fold, "count": roles.Count,
		"fit": display.Fit, "seconds": display.Seconds, "tokens": display.Tokens, "spent": report.SpentInFull, "opinion": report.OpinionLine,
		"markdown": markdown.render, "paths": prose.Paths, "stretches": stretches, "backing": backing, "checkTone": checkTone, "verdictTone": verdictTone,
	}).Parse(pageTemplate + taskTemplate)
	if err != nil {
		return nil, err
	}
	if err := p.listTasks(templates, events); err != nil {
		return nil, err
	}
	p.Timeline = p.timeline(spansOf(events))
	var out bytes.Buffer
	if err := templates.Execute(&out, p); err != nil {
		return nil, err
	}
	// Escaping leaves control characters, and the marks that reorder text, as they are.
	return []byte(display.Clean(out.String())), nil
}

// Style returns the page's style sheet.
func (*page) Style() template.CSS { return template.CSS(style) }

// Script returns the page's script as it will stand in the file, whatever line ends
// the source was checked out with.
func (*page) Script() template.JS { return template.JS(display.Clean(script)) }

// ScriptDigest names the one script that the page's policy lets run.
func (p *page) ScriptDigest() string {
	digest := sha256.Sum256([]byte(p.Script()))
	return base64.StdEncoding.EncodeToString(digest[:])
}

// Tone is the class that colours the outcome.
func (p *page) Tone() string {
	switch p.Word() {
	case "success":
		return "done"
	case "failed", "partial", "stopped":
		return "failed"
	case "running", "ready":
		return "active"
	case "idle", "planning":
		return "todo"
	}
	return "waiting"
}

// command returns a command of epicloop that works on this epic as it is printed.
func (p *page) command(words ...string) string {
	return fmt.Sprintf("epicloop %s --slug %s", strings.Join(words, " "), p.Slug)
}

// A look is how tasks that stand alike are shown.
type look struct {
	Class string
	Mark  string // stands for the colour where colours cannot be told apart
	Word  string // in the legend, and to the filter
}

func looks() []look {
	return []look{
		{"done", "✓", "done"}, {"unverified", "~", "done, unverified"}, {"active", "▸", "under way"},
		{"waiting", "?", "waiting"}, {"failed", "✕", "failed"}, {"skipped", "–", "skipped"}, {"todo", "○", "to do"},
	}
}

func lookOf(t *report.Task) look {
	class := "skipped"
	switch s := t.Status; {
	case t.Unverified():
		class = "unverified"
	case s == roles.Done:
		class = "done"
	case s == roles.Failed:
		class = "failed"
	case s.Begun():
		class = "active"
	case s.Open():
		class = "todo"
	case s.Waiting():
		class = "waiting"
	}
	all := looks()
	return all[slices.IndexFunc(all, func(l look) bool { return l.Class == class })]
}

// A share is the tasks that have one look.
type share struct {
	look
	Tasks int
}

// Legend counts the tasks by their look.
func (p *page) Legend() (shares []share) {
	counts := map[look]int{}
	for i := range p.Tasks {
		counts[lookOf(&p.Tasks[i])]++
	}
	for _, l := range looks() {
		if counts[l] > 0 {
			shares = append(shares, share{l, counts[l]})
		}
	}
	return shares
}

// A ref names a task, and is a link if the task has a row.
type ref struct {
	ID, Title string
	Listed    bool
}

func (p *page) ref(id string) ref {
	r := p.rows[id]
	if r == nil {
		return ref{ID: id}
	}
	return ref{id, r.Title, true}
}

func checkTone(r *roles.Receipt) string {
	switch {
	case r.Result == roles.Passed:
		return "done"
	case r.Failed():
		return "failed"
	}
	return "unverified"
}

func verdictTone(v roles.Verdict) string {
	return cmp.Or(map[roles.Verdict]string{roles.Accept: "done", roles.Fail: "failed"}[v], "waiting")
}

func backing(b roles.Backing) string {
	return map[roles.Backing]string{roles.BySecondOpinion: " (a second opinion agreed)", roles.ByNobody: " (it had no second opinion)"}[b]
}
