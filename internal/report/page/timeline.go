package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// A span is a turn or a check on the timeline.
type span struct {
	lane, class, task, about string
	start                    time.Time
	seconds                  float64
	offset                   float64 // from the timeline's start, in seconds, with idle time left out
}

// idleAfter is the longest gap that the timeline shows at its length.
const idleAfter = time.Minute

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// readSpans returns the turns and checks. The events of one decision all bear
// the time at which it was made, so they are laid back from there in order.
func readSpans(epic epicstate.Epic) ([]span, error) {
	var spans []span
	var last time.Time
	first := 0 // of the spans of the decision in hand
	err := epic.ReadTelemetry(func(e epicstate.Event) {
		s := span{task: e.TaskID}
		switch {
		case e.Event == epicstate.TurnEnded:
			s.lane, s.class, s.seconds, s.about = string(e.Role), "turn-"+string(e.Role), e.Seconds, fmt.Sprintf("%s %s", e.Role, e.Verdict)
			if e.Lane > 0 {
				s.lane = fmt.Sprintf("lane %d", e.Lane)
			}
			if e.Verdict != "" && e.Verdict != roles.Accept {
				s.class = "waiting"
			}
		case e.Event == epicstate.CheckRan && e.Receipt != nil:
			s.lane, s.class, s.seconds, s.about = "checks", "done", e.Receipt.Seconds, e.Receipt.String()
			if e.Receipt.Result != roles.Passed {
				s.class = "failed"
			}
		default:
			return
		}
		if !e.T.Equal(last) {
			last, first = e.T, len(spans)
		}
		s.start = e.T
		spans = append(spans, s)
		for i := first; i < len(spans); i++ {
			spans[i].start = spans[i].start.Add(-seconds(s.seconds))
		}
	})
	return spans, err
}

// closeGaps sets the offsets, and returns the timeline's length and the spans
// before which idle time was left out.
func closeGaps(spans []span) (length float64, breaks []span) {
	slices.SortStableFunc(spans, func(a, b span) int { return a.start.Compare(b.start) })
	origin, end := spans[0].start, spans[0].start
	for i := range spans {
		s := &spans[i]
		if gap := s.start.Sub(end); gap > idleAfter {
			origin = origin.Add(gap)
			breaks = append(breaks, span{offset: s.start.Sub(origin).Seconds(), seconds: gap.Seconds()})
		}
		s.offset = s.start.Sub(origin).Seconds()
		if ends := s.start.Add(seconds(s.seconds)); ends.After(end) {
			end = ends
		}
	}
	return max(end.Sub(origin).Seconds(), 0.001), breaks
}

func (p *page) timeline(spans []span) {
	if len(spans) == 0 {
		return
	}
	length, breaks := closeGaps(spans)
	lanes := map[string][]span{}
	for _, s := range spans {
		lanes[s.lane] = append(lanes[s.lane], s)
	}
	rank := map[string]int{"explorer": -4, "planner": -3, "techlead": -2, "engineer": -1, "checks": 1, "reviewer": 2}
	names := slices.SortedFunc(maps.Keys(lanes), func(a, b string) int { return cmp.Or(rank[a]-rank[b], len(a)-len(b), cmp.Compare(a, b)) })

	p.Put(`<section id="timeline"><h2>Timeline</h2><p class="soft">From %s. Amber is work sent back, and red a check that failed.`,
		spans[0].start.In(p.Now.Location()).Format("2 Jan, 15:04"))
	if len(breaks) > 0 {
		p.Put(` A dashed line stands for idle time.`)
	}
	width := max(len(spans)*7, 520)
	if width > 900 {
		p.Put(` It scrolls sideways.`)
	}
	p.Put(`</p><div class="card timeline"><div class="names">`)
	for _, name := range names {
		p.Put(`<div>%s</div>`, name)
	}
	p.Put(`</div><div class="scroll" tabindex="0"><div class="lanes" style="min-width:%dpx">`, width)
	for _, name := range names {
		p.Put(`<div class="lane">`)
		for _, s := range lanes[name] {
			p.bar(s, length, max(width, 840))
		}
		p.Put("</div>\n")
	}
	for _, gap := range breaks {
		p.Put(`<i class="break" style="left:%.3f%%" title="idle for %s"></i>`, 100*gap.offset/length, display.Seconds(gap.seconds))
	}
	p.Put(`<div class="ticks">`)
	ticks := max(width/160, 5)
	for i := range ticks {
		p.Put(`<span>%s</span>`, display.Seconds(length*float64(i)/float64(ticks)))
	}
	p.Put("</div></div></div></div></section>\n")
}

func (p *page) bar(s span, length float64, pixels int) {
	p.Put(`<a tabindex="-1" class="%s" style="left:%.3f%%;width:%.3f%%" title="%s %s, %s, at %s"`,
		s.class, 100*s.offset/length, 100*s.seconds/length, s.task, s.about, display.Seconds(s.seconds), s.start.In(p.Now.Location()).Format("2 Jan 15:04"))
	if p.tasks[s.task] != nil {
		p.Put(` href="#task-%s"`, s.task)
	}
	if s.seconds/length*float64(pixels) < float64(8*len(s.task)+4) {
		s.task = ""
	}
	p.Put(`>%s</a>`, s.task)
}
