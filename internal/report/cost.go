package report

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"epicloop/epicstate"
	"epicloop/internal/config"
	"epicloop/internal/host"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// A Cost is what an epic has used over all its runs, split four ways. Each
// split adds up to Total.
type Cost struct {
	Slug   string    `json:"slug"`
	Total  CostRow   `json:"total"`
	Tasks  []CostRow `json:"tasks"`
	Roles  []CostRow `json:"roles"`
	Models []CostRow `json:"models"`
	Phases []CostRow `json:"phases"`
	// Kinds splits those of the tokens that telemetry holds.
	Kinds host.Usage `json:"tokenKinds"`
	// Unpriced names the models whose tokens have no price.
	Unpriced []string `json:"unpriced"`
	// FromHandoffs counts the tasks that have no telemetry here, as in a fresh
	// clone. Their roles and models are not known.
	FromHandoffs int `json:"fromHandoffs"`
}

// A CostRow is a sum of turns and checks. Tokens and USD are nil if no turn has the figure.
type CostRow struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Turns   int      `json:"turns"`
	Seconds float64  `json:"seconds"`
	Tokens  *int64   `json:"tokens"`
	USD     *float64 `json:"usd"`
	// UnpricedTurns are those that USD leaves out.
	UnpricedTurns int `json:"unpricedTurns"`
	// Estimated is true if some of USD comes from the user's prices.
	Estimated bool `json:"estimated"`
}

// The names of rows that stand for no task, role or model.
const (
	noTask   = "(no task)"
	checks   = "(checks)"
	notKnown = "(unknown)"
)

func (r *CostRow) add(more CostRow) {
	r.Turns += more.Turns
	r.Seconds = tidy(r.Seconds + more.Seconds)
	if r.Tokens, r.USD = sum(r.Tokens, more.Tokens), sum(r.USD, more.USD); r.USD != nil {
		r.USD = new(tidy(*r.USD))
	}
	r.UnpricedTurns += more.UnpricedTurns
	r.Estimated = r.Estimated || more.Estimated
}

// tidy keeps a sum such as 0.1 + 0.2 from reading 0.30000000000000004.
func tidy(sum float64) float64 { return math.Round(sum*1e9) / 1e9 }

func sum[T int64 | float64](a, b *T) *T {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// Money gives USD for a person: "≈" marks an estimate and "+" a sum that lacks some turns.
func (r CostRow) Money() string {
	switch {
	case r.USD == nil && r.Turns == 0:
		return "-"
	case r.USD == nil:
		return "unknown"
	}
	text := display.USD(*r.USD)
	if r.Estimated {
		text = "≈" + text
	}
	if r.UnpricedTurns > 0 {
		text += "+"
	}
	return text
}

// TokenCount gives Tokens for a person.
func (r CostRow) TokenCount() string {
	switch {
	case r.Tokens != nil:
		return display.Tokens(*r.Tokens)
	case r.Turns == 0:
		return "-"
	}
	return "unknown"
}

// Notes explains the marks and the gaps in the figures.
func (c *Cost) Notes() []string {
	var notes []string
	if c.Total.Estimated {
		notes = append(notes, "≈ is worked out from your prices; other amounts are as the host reported them.")
	}
	if c.Total.USD != nil && c.Total.UnpricedTurns > 0 {
		notes = append(notes, leftOut(c.Total.UnpricedTurns))
	}
	if len(c.Unpriced) > 0 {
		notes = append(notes, "No price covers the tokens of "+few(c.Unpriced, ", ")+": set prices in your config.yaml.")
	}
	if c.FromHandoffs > 0 {
		notes = append(notes, "With no telemetry here for "+roles.Count(c.FromHandoffs, "task")+", the figures are those in the handoffs.")
	}
	return notes
}

// A split is rows by name, in the order in which they were first used.
type split struct {
	rows []CostRow
	at   map[string]int
}

func (s *split) add(name, title string, row CostRow) {
	if _, ok := s.at[name]; !ok {
		if s.at == nil {
			s.at = map[string]int{}
		}
		s.at[name] = len(s.rows)
		s.rows = append(s.rows, CostRow{Name: name, Title: title})
	}
	s.rows[s.at[name]].add(row)
}

// Cost adds up the telemetry. Money is what a host reported for a turn, or
// else the turn's tokens at the user's prices, or else unknown. What the epic's
// total holds beyond that, such as earlier attempts in a clone, is one more row.
func (v *View) Cost(prices config.Prices) (*Cost, error) {
	c := &Cost{Slug: v.Slug, Total: CostRow{Name: "total"}}
	var byTask, byRole, byModel, byPhase split
	phaseTitles := map[string]string{}
	for _, phase := range v.Phases {
		phaseTitles[phase.ID] = phase.Title
	}
	rest := v.Epic.Used(v.Record) // what no row has accounted for yet
	add := func(task, role, model string, row CostRow) {
		if rest.Turns -= row.Turns; row.Tokens != nil {
			rest.Tokens -= *row.Tokens
		}
		if row.USD != nil && !row.Estimated {
			rest.USD -= *row.USD
		} else if row.UnpricedTurns == 0 {
			rest.Unpriced -= row.Turns
		}
		rest.Unpriced -= row.UnpricedTurns
		t := cmp.Or(v.task(task), &Task{})
		c.Total.add(row)
		byTask.add(cmp.Or(task, noTask), t.Title, row)
		byRole.add(role, "", row)
		byModel.add(model, "", row)
		byPhase.add(cmp.Or(t.PhaseID, "(no phase)"), phaseTitles[t.PhaseID], row)
	}
	unpriced := map[string]bool{}
	err := v.Epic.ReadTelemetry(func(e epicstate.Event) {
		switch {
		case e.Event == epicstate.CheckRan && e.Receipt != nil:
			add(e.TaskID, checks, checks, CostRow{Seconds: e.Receipt.Seconds})
		case e.Event == epicstate.TurnEnded:
			model := cmp.Or(e.Model, string(e.Host), notKnown)
			row := turnCost(e, prices[model])
			add(e.TaskID, cmp.Or(string(e.Role), notKnown), model, row)
			if e.Usage != nil {
				if c.Kinds = c.Kinds.Plus(*e.Usage); row.USD == nil {
					unpriced[model] = true
				}
			}
		}
	})
	for i := range v.Tasks {
		t := &v.Tasks[i]
		if _, seen := byTask.at[t.ID]; !seen && t.Handoff != nil && t.Handoff.Used != (roles.Usage{}) {
			used := t.Handoff.Used
			row := CostRow{Turns: used.Turns, Seconds: used.Seconds, Tokens: unlessZero(used.Tokens), USD: unlessZero(used.USD), UnpricedTurns: used.Unpriced}
			add(t.ID, notKnown, notKnown, row)
			c.FromHandoffs++
		}
	}
	if rest.Turns > 0 {
		row := CostRow{Turns: rest.Turns, Tokens: unlessZero(max(rest.Tokens, 0)), USD: unlessZero(max(tidy(rest.USD), 0)), UnpricedTurns: max(rest.Unpriced, 0)}
		add(notKnown, notKnown, notKnown, row)
	}
	c.Tasks, c.Roles, c.Models, c.Phases = orEmpty(byTask.rows), orEmpty(byRole.rows), orEmpty(byModel.rows), orEmpty(byPhase.rows)
	c.Unpriced = orEmpty(slices.Sorted(maps.Keys(unpriced)))
	return c, err
}

func turnCost(e epicstate.Event, price config.Price) CostRow {
	row := CostRow{Turns: 1, Seconds: e.Seconds, USD: e.CostUSD}
	if e.Usage != nil {
		row.Tokens = new(e.Usage.Total())
		if usd, ok := price.Of(*e.Usage); ok && row.USD == nil && price != (config.Price{}) {
			row.USD, row.Estimated = &usd, true
		}
	}
	if row.USD == nil {
		row.UnpricedTurns = 1
	}
	return row
}
