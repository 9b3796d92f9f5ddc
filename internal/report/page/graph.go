package page

import (
	"cmp"
	"fmt"
	"slices"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
)

// mostDrawn is how many tasks an epic may have for its graph to be drawn.
const mostDrawn = 500

// tallestColumn is how many tasks a column holds before the next one is begun.
const tallestColumn = 10

// These are measures in pixels. The gaps between boxes are where the arrows run.
const (
	idLetter     = 7.3 // ids are set in a font of fixed width
	rowGap       = 14
	leastGutter  = 28
	headingSpace = 30
)

// A drawing is the graph at one width.
type drawing struct {
	Class               string
	Width, Height       int
	BoxWidth, BoxHeight int
	Labels              []label
	Boxes               []box
	Arrows              []arrow

	columns int
	gutter  int // the same all the way down, so that an arrow can pass from band to band
	at      map[string]point
}

type point struct{ x, y, band int }

type label struct {
	Y     int
	Name  string
	Phase report.Phase
}

type box struct {
	*row
	X, Y int
	Line string // as much of the title as fits
}

type arrow struct{ From, To, Path string }

// Drawings returns the graph for a wide screen and for a phone, or nothing if the
// epic is too large.
func (p *page) Drawings() []*drawing {
	if len(p.Tasks) > mostDrawn {
		return nil
	}
	longest := 0
	for i := range p.Tasks {
		longest = max(longest, display.Width(p.Tasks[i].ID))
	}
	layers, forID := p.layers(), int(idLetter*float64(longest+2))+16
	return []*drawing{
		p.draw(&drawing{Class: "wide", Width: 958}, layers, forID, len(p.Tasks) <= 60),
		p.draw(&drawing{Class: "narrow", Width: 344}, layers, forID, len(p.Tasks) <= 20),
	}
}

func (p *page) draw(d *drawing, layers map[string][][]*report.Task, forID int, titled bool) *drawing {
	if d.BoxWidth, d.BoxHeight = forID, 26; titled {
		d.BoxWidth, d.BoxHeight = max(forID, min(160, d.Width/2-leastGutter)), 50
	}
	d.Width = max(d.Width, d.BoxWidth+leastGutter)
	d.columns = d.Width / (d.BoxWidth + leastGutter)
	p.place(d, layers)
	for i := range p.Tasks {
		r := p.rows[p.Tasks[i].ID]
		b := box{row: r, X: d.at[r.ID].x, Y: d.at[r.ID].y}
		if titled {
			b.Line = display.Fit(r.Title, (d.BoxWidth-16)*10/68)
		}
		d.Boxes = append(d.Boxes, b)
		for _, id := range r.Depends[:min(len(r.Depends), mostItems)] {
			if from, ok := d.at[id]; ok {
				d.Arrows = append(d.Arrows, arrow{id, r.ID, d.route(from, d.at[r.ID])})
			}
		}
	}
	return d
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
			if before := p.rows[id]; before != nil && before.PhaseID == t.PhaseID {
				depths[t] = max(depths[t], depth(before.Task)+1)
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
func (p *page) place(d *drawing, layers map[string][][]*report.Task) {
	byPhase, used := map[string][][]*report.Task{}, 1
	for phase, own := range layers {
		columns := stack(own)
		if len(own) == 1 {
			columns = make([][]*report.Task, min(d.columns, len(own[0])))
			for i, t := range own[0] {
				columns[i%d.columns] = append(columns[i%d.columns], t)
			}
		}
		byPhase[phase], used = columns, max(used, min(len(columns), d.columns))
	}
	// Few columns spread out, which leaves their arrows room.
	d.gutter, d.at, d.Height = min(d.Width/used-d.BoxWidth, 80), make(map[string]point, len(p.Tasks)), rowGap
	band := 0
	for _, phase := range p.Phases {
		if phase.ID != "" || len(p.Phases) > 1 {
			d.Labels = append(d.Labels, label{d.Height + 6, display.Fit(phase.Name(), d.Width/11), phase})
			d.Height += headingSpace
		}
		for columns := range slices.Chunk(byPhase[phase.ID], d.columns) {
			tallest := 0
			for x, column := range columns {
				for y, t := range column {
					d.at[t.ID] = point{leastGutter/2 + x*(d.BoxWidth+d.gutter), d.Height + y*(d.BoxHeight+rowGap), band}
				}
				tallest = max(tallest, len(column))
			}
			d.Height += tallest*(d.BoxHeight+rowGap) + rowGap/2
			band++
		}
	}
	d.Height -= rowGap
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
			rows[t.ID] = i % tallestColumn
		}
		columns = slices.AppendSeq(columns, slices.Chunk(layer, tallestColumn))
	}
	return columns
}

// route returns an arrow's path from the right of one box to the left of another.
// To the next column it is a curve. Otherwise it keeps to the gutters, and to the gap
// above or below the box that it leads to, so it never passes behind a third.
func (d *drawing) route(from, to point) string {
	x1, y1, x2, y2 := from.x+d.BoxWidth, from.y+d.BoxHeight/2, to.x-1, to.y+d.BoxHeight/2
	if from.band == to.band && to.x-x1 == d.gutter {
		bend := d.gutter * 2 / 3
		return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1+bend, y1, x2-bend, y2, x2, y2)
	}
	// Arrows from neighbouring rows take different tracks, and so do those to neighbouring columns.
	track, level := from.y/(d.BoxHeight+rowGap)%3, to.x/(d.BoxWidth+d.gutter)%3
	out, across, in := x1+4+3*track, to.y-4-3*level, to.x-12
	if from.band == to.band {
		out, in = x1+d.gutter/4+3*track, to.x-max(d.gutter/4, 12)
	}
	side := -d.BoxHeight / 5 // off the middle, where the curves are
	if from.y > to.y {
		across, side = to.y+d.BoxHeight+4+3*level, -side
	}
	return fmt.Sprintf("M%d %dH%dV%dH%dV%dH%d", x1, y1+side, out, across, in, y2+side, x2)
}

// Inside is the length of a box's side within its border.
func (*drawing) Inside(side int) int { return side - 2 }
