// Package page writes an epic's report as one HTML file that loads nothing. Its
// only links are to its own parts, and it can be read without its script.
package page

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"regexp"
	"strings"
	"sync"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/report/markup"
	"epicloop/roles"
)

//go:embed page.css page.js
var assets embed.FS

// mostListed is how long a list may be before its rest is folded away.
const mostListed = 8

// bytesPerTask is a usual task's share of the page.
const bytesPerTask = 1200

// A page is a report that is being written.
type page struct {
	*markup.Doc
	*report.View
	cost  *report.Cost
	tasks map[string]*report.Task
}

// Render returns the page. A live one reloads itself every few seconds.
func Render(v *report.View, cost *report.Cost, live bool) ([]byte, error) {
	p := &page{Doc: markup.HTML(bytesPerTask * len(v.Tasks)), View: v, cost: cost, tasks: make(map[string]*report.Task, len(v.Tasks))}
	for i := range v.Tasks {
		p.tasks[v.Tasks[i].ID] = &v.Tasks[i]
	}
	spans, err := readSpans(v.Epic)
	if err != nil {
		return nil, err
	}
	script, _ := assets.ReadFile("page.js")
	digest := sha256.Sum256(script)
	p.Put(`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'">
<title>%s: %s</title>
<style>`, base64.StdEncoding.EncodeToString(digest[:]), v.Title, v.Word())
	p.Embed(assets, "page.css")
	p.Put("</style></head>\n<body data-live=\"%s\"><main>\n", live)
	p.outcome()
	p.attention()
	p.contents(len(spans) > 0)
	// The graph is much of a large page, and is drawn while the rest is written.
	rest := *p
	rest.Doc = markup.HTML(bytesPerTask * len(v.Tasks))
	var drawing sync.WaitGroup
	drawing.Go(p.graph)
	rest.timeline(spans)
	rest.spending()
	rest.evidence()
	rest.record()
	drawing.Wait()
	p.Append(rest.Doc)
	p.Put(`<footer>Written by epicloop from the epic’s tracker, handoffs and telemetry on %s.</footer>`, v.Now.Format("2 Jan 2006 at 15:04 MST"))
	p.Put("</main><script>")
	p.Embed(assets, "page.js")
	p.Put("</script></body></html>\n")
	return p.Bytes(), nil
}

// tone is the class that colours a task, and mark the sign that stands for it
// where colours cannot be told apart.
func tone(t *report.Task) (class, mark string) {
	switch s := t.Status; {
	case t.Unverified():
		return "unverified", "~"
	case s == roles.Done:
		return "done", "✓"
	case s == roles.Failed:
		return "failed", "✕"
	case s.Begun():
		return "active", "▸"
	case s.Open():
		return "todo", "○"
	case s.Waiting():
		return "waiting", "?"
	}
	return "skipped", "–"
}

func (p *page) outcome() {
	class := map[string]string{"success": "done", "failed": "failed", "partial": "failed", "stopped": "failed", "running": "active", "idle": "todo", "planning": "todo"}[p.Word()]
	p.Put(`<header><p class="eyebrow">Epic <code>%s</code>`, p.Slug)
	if p.Branch != "" {
		p.Put(` on <code>%s</code>`, p.Branch)
	}
	p.Put(`</p><h1>%s</h1>`, p.Title)
	if summary := p.Summary(); summary != "" {
		p.Put(`<p class="goal">%s</p>`, display.Fit(summary, 400))
	}
	p.Put(`</header><section id="outcome" class="outcome %s"><p><strong class="badge">%s</strong> `, cmp.Or(class, "waiting"), p.Word())
	p.sentence(cmp.Or(p.Reason, p.Progress.String()))
	p.Put(`</p>`)
	if t := p.tasks[p.Task]; t != nil && p.Role != "" {
		p.Put(`<p><b>Now</b> <a href="#task-%[1]s">%[1]s</a> %s, with the %s</p>`, t.ID, t.Title, p.Role)
	}
	if p.Next != "" && p.State != roles.Success {
		p.Put(`<p><b>Next</b> `)
		p.sentence(p.Next)
		p.Put(`</p>`)
	}
	p.Put("</section>\n")
	p.figures()
}

func (p *page) figures() {
	counts := map[string]int{}
	for i := range p.Tasks {
		class, _ := tone(&p.Tasks[i])
		counts[class]++
	}
	total := p.cost.Total
	figure := func(label, value, below string) {
		p.Put(`<div><dt>%s</dt><dd>%s<small>%s</small></dd></div>`, label, value, below)
	}
	p.Put(`<dl class="figures"><div><dt>Done</dt><dd>%d of %d<small>%s</small></dd></div>`, p.Progress.Done, p.Progress.Total, p.Proofs())
	left := roles.Count(total.Turns, "turn")
	if p.SecondsLeft != nil {
		left += ", about " + display.Seconds(*p.SecondsLeft) + " to go"
	}
	figure("Time at work", display.Seconds(total.Seconds), left)
	cached := ""
	if read := p.cost.Kinds.CacheRead; read > 0 {
		cached = display.Tokens(read) + " read from the cache"
	}
	figure("Tokens", total.TokenCount(), cached)
	source := "as the host reported"
	if total.Estimated {
		source = "at your prices"
	} else if total.USD == nil {
		source = "none reported or priced"
	}
	figure("Cost", total.Money(), source)
	p.Put(`</dl><div class="stack" aria-hidden="true">`)
	order := []string{"done", "unverified", "active", "waiting", "failed", "skipped", "todo"}
	for _, class := range order {
		if counts[class] > 0 {
			p.Put(`<i class="%s" style="flex:%d"></i>`, class, counts[class])
		}
	}
	p.Put(`</div><p class="legend">`)
	for _, class := range order {
		if counts[class] > 0 {
			p.Put(`<span class="%s">%d %s</span>`, class, counts[class], cmp.Or(map[string]string{"unverified": "done, unverified", "todo": "to do", "active": "under way"}[class], class))
		}
	}
	p.Put("</p>\n")
}

var codePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("`[^`]+`" + `|\bepicloop (start [a-z0-9-]+|[a-z-]+)( --(slug|mode) [a-z0-9-]+| --[a-z-]+| [A-Z]\w*([.-]\w+)*)*`)
})

// sentence writes a reason or a way on, with its commands set as code.
func (p *page) sentence(text string) {
	at := 0
	for _, match := range codePattern().FindAllStringIndex(text, -1) {
		p.Put(`%s<code>%s</code>`, text[at:match[0]], strings.Trim(text[match[0]:match[1]], "`"))
		at = match[1]
	}
	p.Put("%s", text[at:])
}

// contents links to the sections below the first screen.
func (p *page) contents(hasTimeline bool) {
	p.Put(`<nav>`)
	has := []bool{len(p.Tasks) > 0, hasTimeline, len(p.cost.Tasks) > 0, len(p.Tasks) > 0, len(p.Checks()) > 0, len(p.Opinions()) > 0, len(p.Decisions()) > 0, len(p.Risks()) > 0}
	for i, name := range []string{"Plan", "Timeline", "Cost", "Tasks", "Checks", "Reviews", "Decisions", "Risks"} {
		if has[i] {
			p.Put(`<a href="#%s">%s</a>`, strings.ToLower(name), name)
		}
	}
	p.Put("</nav>\n")
}

// folded writes the first items, and the rest behind a summary line.
func folded[T any](p *page, id string, items []T, put func(T)) {
	for i, item := range items {
		if i == mostListed {
			p.Put(`<details class="more" id="more-%s"><summary>%d more</summary>`, id, len(items)-i)
		}
		put(item)
	}
	if len(items) > mostListed {
		p.Put("</details>")
	}
}

func (p *page) attention() {
	if len(p.Needs)+len(p.Problems) > 0 {
		p.Put(`<section id="needs"><h2>Needs you</h2>`)
		folded(p, "problems", p.Problems, func(problem string) { p.Put(`<div class="note failed"><pre>%s</pre></div>`, problem) })
		folded(p, "needs", p.Needs, p.need)
		p.Put("</section>\n")
	}
	if doubts := p.Doubts(); len(p.Waivers)+len(doubts) > 0 {
		p.Put(`<section id="caveats"><h2>Before you trust it</h2>`)
		folded(p, "waivers", p.Waivers, func(w report.Waiver) {
			p.Put(`<div class="note unverified"><p><a href="#task-%[1]s">%[1]s</a> was accepted despite %s</p><p class="soft">Waived: %s</p></div>`, w.Task, w.Finding.String(), w.Waived)
		})
		folded(p, "doubts", doubts, func(doubt string) { p.Put(`<div class="note unverified"><p>%s</p></div>`, doubt) })
		p.Put("</section>\n")
	}
}

func (p *page) need(n report.Need) {
	class := "waiting"
	if n.Kind == report.Failed {
		class = "failed"
	}
	p.Put(`<div class="note %s"><p><span class="badge">%s</span> `, class, n.Kind)
	if t := p.tasks[n.Task]; t != nil {
		p.Put(`<a href="#task-%[1]s">%[1]s</a> <b>%s</b>`, t.ID, t.Title)
	}
	p.Put(`</p><p>`)
	p.sentence(n.Text)
	p.Put(`</p>`)
	if n.Line != "" {
		p.Put(`<pre>%s</pre>`, n.Line)
	}
	p.Put(`<p class="soft">`)
	p.sentence(n.Next)
	p.Put(`</p></div>`)
}

// record writes the checks, reviews, decisions and risks.
func (p *page) record() {
	if checks := p.Checks(); len(checks) > 0 {
		p.Put(`<section id="checks"><h2>Checks</h2><div class="card">`)
		folded(p, "checks", checks, func(c report.CheckRecord) {
			p.Put(`<p class="item"><code>%s</code> <span class="soft">%s</span></p>`, c.Command, c.Outcome())
		})
		p.Put("</div></section>\n")
	}
	if opinions := p.Opinions(); len(opinions) > 0 {
		p.Put(`<section id="reviews"><h2>Reviews</h2><div class="card">`)
		for _, o := range opinions {
			p.Put(`<div class="item"><b>%s</b>`, report.OpinionLine(o))
			for _, remark := range o.Remarks {
				p.Put(`<p>%s</p>`, remark)
			}
			p.Put(`</div>`)
		}
		p.Put("</div></section>\n")
	}
	for i, lines := range [][]string{p.Decisions(), p.Risks()} {
		if id := []string{"decisions", "risks"}[i]; len(lines) > 0 {
			p.Put(`<section id="%s"><h2>%s</h2><div class="card">`, id, []string{"Decisions", "Risks"}[i])
			folded(p, id, lines, func(line string) { p.Put(`<p class="item">%s</p>`, line) })
			p.Put("</div></section>\n")
		}
	}
}
