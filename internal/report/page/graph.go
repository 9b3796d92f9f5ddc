package page

import (
	"cmp"
	"slices"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
)

// A grid is the measures of one drawing of the graph.
type grid struct {
	class               string
	columns             int
	width, height       int // of a node
	gapX, gapY, heading int
	titles              bool
}

// mostRows is how tall a column grows before the next one is begun.
const mostRows = 10

// mostDrawnTwice is how many tasks get a second drawing for phones. With more, a phone scrolls sideways.
const mostDrawnTwice = 1000

// A layout is where each task and each phase's name goes.
type layout struct {
	grid
	at     map[string]point
	labels []label
	bottom int
}

type point struct{ x, y, band int }

type label struct {
	y     int
	phase report.Phase
}

func (p *page) graph() {
	if len(p.Tasks) == 0 {
		return
	}
	p.Put(`<section id="plan"><h2>Plan</h2><p class="soft">An arrow leads from a task to one that depends on it. Choose a task for its evidence.</p><div class="card graph">`)
	wide := grid{"wide", 5, 160, 50, 36, 12, 30, true}
	narrow := grid{"narrow", 2, 146, 50, 26, 10, 30, true}
	if len(p.Tasks) > 60 {
		wide = grid{"wide", 12, 60, 24, 20, 6, 28, false}
	}
	if len(p.Tasks) > 20 {
		narrow = grid{"narrow", 4, 62, 26, 22, 6, 28, false}
	}
	layers := p.layers()
	grids := []grid{wide, narrow}
	if len(p.Tasks) > mostDrawnTwice {
		wide.class = "only"
		grids = []grid{wide}
	}
	for _, g := range grids {
		p.draw(p.place(g, layers))
	}
	p.Put("</div></section>\n")
}

// layers sorts each phase's tasks by their longest chain of dependencies
// within the phase.
func (p *page) layers() map[string][][]*report.Task {
	depths := make(map[*report.Task]int, len(p.Tasks))
	var depth func(*report.Task) int
	depth = func(t *report.Task) int {
		if d, known := depths[t]; known {
			return d
		}
		depths[t] = 0 // ends a cycle, which only a damaged record could hold
		for _, id := range t.Depends {
			if before := p.tasks[id]; before != nil && before.PhaseID == t.PhaseID {
				depths[t] = max(depths[t], depth(before)+1)
			}
		}
		return depths[t]
	}
	layers := map[string][][]*report.Task{}
	for i := range p.Tasks {
		t := &p.Tasks[i]
		d, phase := depth(t), layers[t.PhaseID]
		for len(phase) <= d {
			phase = append(phase, nil)
		}
		phase[d] = append(phase[d], t)
		layers[t.PhaseID] = phase
	}
	return layers
}

// place sets each phase's layers as columns from left to right, and wraps them
// into bands as a paragraph's words are, so that the graph is never wider than
// the page. A phase with no dependencies inside it is set in rows.
func (p *page) place(g grid, layers map[string][][]*report.Task) layout {
	l := layout{grid: g, at: make(map[string]point, len(p.Tasks))}
	band := 0
	for _, phase := range p.Phases {
		if phase.ID != "" || len(p.Phases) > 1 {
			l.labels = append(l.labels, label{l.bottom + g.heading - 12, phase})
			l.bottom += g.heading
		}
		var columns [][]*report.Task
		if own := layers[phase.ID]; len(own) == 1 {
			columns = make([][]*report.Task, g.columns)
			for i, t := range own[0] {
				columns[i%g.columns] = append(columns[i%g.columns], t)
			}
		} else {
			columns = stack(own)
		}
		// Few columns spread out, which leaves their arrows room.
		step := min((g.columns-1)*(g.width+g.gapX)/max(min(len(columns), g.columns)-1, 1), g.width+100)
		for row := range slices.Chunk(columns, g.columns) {
			tallest := 0
			for x, column := range row {
				for y, t := range column {
					l.at[t.ID] = point{x * step, l.bottom + y*(g.height+g.gapY), band}
				}
				tallest = max(tallest, len(column))
			}
			l.bottom += tallest*(g.height+g.gapY) + g.gapY
			band++
		}
	}
	return l
}

// stack orders each layer by the rows of what it depends on, which keeps most
// arrows level, and cuts it into columns.
func stack(layers [][]*report.Task) (columns [][]*report.Task) {
	rows := map[string]int{}
	for _, layer := range layers {
		pull := make(map[*report.Task]float64, len(layer))
		for _, t := range layer {
			for _, id := range t.Depends {
				pull[t] += float64(rows[id]) / float64(len(t.Depends))
			}
		}
		layer = slices.SortedStableFunc(slices.Values(layer), func(a, b *report.Task) int { return cmp.Compare(pull[a], pull[b]) })
		for i, t := range layer {
			rows[t.ID] = i % mostRows
		}
		columns = slices.AppendSeq(columns, slices.Chunk(layer, mostRows))
	}
	return columns
}

func (p *page) draw(l layout) {
	p.Put(`<svg class="%[1]s" viewBox="-4 -4 %[2]d %[3]d" role="group" aria-label="Tasks and their dependencies">`+
		`<marker id="arrow-%[1]s" viewBox="0 0 6 6" refX="5" refY="3" markerUnits="userSpaceOnUse" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L6 3L0 6z"/></marker>`+
		`<g class="edges" marker-end="url(#arrow-%[1]s)">`,
		l.class, l.columns*(l.width+l.gapX)-l.gapX+8, l.bottom-2*l.gapY+8)
	for i := range p.Tasks {
		t := &p.Tasks[i]
		for _, id := range t.Depends {
			if from, ok := l.at[id]; ok {
				p.edge(l.grid, id, t.ID, from, l.at[t.ID])
			}
		}
	}
	p.Put(`</g>`)
	for _, label := range l.labels {
		name := display.Fit(label.phase.Name(), l.columns*(l.width+l.gapX)/11)
		p.Put(`<text class="phase" y="%d">%s <tspan>%d/%d</tspan></text>`, label.y, name, label.phase.Done, label.phase.Total)
	}
	for i := range p.Tasks {
		p.node(l.grid, &p.Tasks[i], l.at[p.Tasks[i].ID])
	}
	p.Put("</svg>\n")
}

func (p *page) edge(g grid, fromID, toID string, from, to point) {
	if from.band == to.band && from.x < to.x {
		x1, y1, x2, y2 := from.x+g.width, from.y+g.height/2, to.x-1, to.y+g.height/2
		bend := min((x2-x1)*2/3, 60)
		p.Put(`<path data-from="%s" data-to="%s" d="M%d %dC%d %d %d %d %d %d"/>`, fromID, toID, x1, y1, x1+bend, y1, x2-bend, y2, x2, y2)
		return
	}
	x1, y1, x2, y2 := from.x+g.width/2, from.y+g.height, to.x+g.width/2, to.y-1
	p.Put(`<path class="far" data-from="%s" data-to="%s" d="M%d %dC%d %d %d %d %d %d"/>`, fromID, toID, x1, y1, x1, y1+g.heading, x2, y2-g.heading, x2, y2)
}

// node is an svg of its own, which clips a title that is wider than was reckoned.
func (p *page) node(g grid, t *report.Task, at point) {
	class, mark := tone(t)
	p.Put(`<a href="#task-%[1]s" data-task="%[1]s" class="%s"><title>%[1]s %[3]s (%s)</title><svg x="%d" y="%d" width="%d" height="%d"><rect x="1" y="1" width="%d" height="%d" rx="6"/>`,
		t.ID, class, display.Fit(t.Title, 120), t.Word(), at.x, at.y, g.width, g.height, g.width-2, g.height-2)
	if g.titles {
		p.Put(`<text class="id" x="10" y="20">%s %s</text><text x="10" y="38">%s</text></svg></a>`, mark, t.ID, display.Fit(t.Title, (g.width-16)*10/68))
	} else {
		p.Put(`<text class="id" x="6" y="%d">%s %s</text></svg></a>`, g.height/2+4, mark, t.ID)
	}
}
