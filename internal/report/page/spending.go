package page

import (
	"cmp"
	"slices"

	"epicloop/internal/report"
)

// spending is the cost in tables, each sorted by the Measure that its bars show.
type spending struct {
	Measure string
	Tables  []table
}

type table struct {
	By   string
	Rows []costRow
}

type costRow struct {
	report.CostRow
	OfTask  bool
	Percent int // of the table's largest
}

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

// Spending returns nil if nothing was spent.
func (p *page) Spending() *spending {
	if len(p.Cost.Tasks) == 0 {
		return nil
	}
	name, of := measure(p.Cost.Total)
	s := &spending{Measure: name}
	for i, rows := range [][]report.CostRow{p.Cost.Tasks, p.Cost.Roles, p.Cost.Models, p.Cost.Phases} {
		if i > 0 && len(rows) < 2 {
			continue
		}
		rows = slices.SortedStableFunc(slices.Values(rows), func(a, b report.CostRow) int { return cmp.Compare(of(b), of(a)) })
		t := table{By: []string{"task", "role", "model", "phase"}[i]}
		for _, r := range rows {
			t.Rows = append(t.Rows, costRow{r, i == 0, int(100 * of(r) / cmp.Or(of(rows[0]), 1))})
		}
		s.Tables = append(s.Tables, t)
	}
	return s
}
