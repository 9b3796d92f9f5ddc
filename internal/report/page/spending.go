package page

import (
	"cmp"
	"slices"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
)

// measure picks what the bars show: the best figure that every turn has.
func measure(total report.CostRow) (name string, of func(report.CostRow) float64) {
	switch {
	case total.USD != nil && total.UnpricedTurns == 0:
		return "cost", func(r report.CostRow) float64 { return *cmp.Or(r.USD, new(0.0)) }
	case total.Tokens != nil:
		return "tokens", func(r report.CostRow) float64 { return float64(*cmp.Or(r.Tokens, new(int64))) }
	}
	return "time", func(r report.CostRow) float64 { return r.Seconds }
}

func (p *page) spending() {
	if len(p.cost.Tasks) == 0 {
		return
	}
	name, of := measure(p.cost.Total)
	p.Put(`<section id="cost"><h2>Cost</h2><p class="soft">The bars show %s.`, name)
	for _, note := range p.cost.Notes() {
		p.Put(" %s", note)
	}
	p.Put(`</p><div class="card costs">`)
	for i, rows := range [][]report.CostRow{p.cost.Tasks, p.cost.Roles, p.cost.Models, p.cost.Phases} {
		if i > 0 && len(rows) < 2 {
			continue
		}
		by := []string{"task", "role", "model", "phase"}[i]
		rows = slices.SortedStableFunc(slices.Values(rows), func(a, b report.CostRow) int { return cmp.Compare(of(b), of(a)) })
		most := cmp.Or(of(rows[0]), 1)
		p.Put(`<div class="row head"><span>By %s</span><span></span><span>Time</span><span>Tokens</span><span>Cost</span></div>`, by)
		folded(p, "cost-"+by, rows, func(r report.CostRow) {
			if p.Put(`<div class="row"><span>`); i == 0 && p.tasks[r.Name] != nil {
				p.Put(`<a href="#task-%[1]s">%[1]s</a> %s`, r.Name, r.Title)
			} else {
				p.Put("%s", cmp.Or(r.Title, r.Name))
			}
			p.Put(`</span><span><i style="width:%.1f%%"></i></span><span>%s</span><span>%s</span><span>%s</span></div>`,
				100*of(r)/most, display.Seconds(r.Seconds), r.TokenCount(), r.Money())
		})
	}
	p.Put("</div></section>\n")
}
