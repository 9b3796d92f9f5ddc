package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/prose"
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

// mostSpans is how many of the latest turns and checks the timeline shows.
const mostSpans = 600

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// spansOf returns the turns and checks. The events of one decision all bear
// the time at which it was made, so they are laid back from there in order.
func spansOf(events []epicstate.Event) []span {
	var spans []span
	var last time.Time
	first := 0 // of the spans of the decision in hand
	for _, e := range events {
		s := span{task: e.TaskID}
		switch {
		case e.Event == epicstate.TurnEnded:
			s.lane, s.class, s.seconds, s.about = string(e.Role), "turn-"+string(e.Role), e.Seconds, strings.TrimSuffix(fmt.Sprintf("%s: %s", e.Role, e.Verdict), ": ")
			if e.Lane > 0 {
				s.lane = fmt.Sprintf("lane %d", e.Lane)
			}
			if e.Verdict != "" && e.Verdict != roles.Accept {
				s.class = "waiting"
			}
		case e.Event == epicstate.CheckRan && e.Receipt != nil:
			s.lane, s.class, s.seconds, s.about = "checks", "done", e.Receipt.Seconds, e.Receipt.String()
			if e.Receipt.Result != roles.Passed && !e.Receipt.OldFailures {
				s.class = "failed"
			}
		default:
			continue
		}
		if !e.T.Equal(last) {
			last, first = e.T, len(spans)
		}
		s.start = e.T
		spans = append(spans, s)
		for i := first; i < len(spans); i++ {
			spans[i].start = spans[i].start.Add(-seconds(s.seconds))
		}
	}
	return spans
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

// A timeline is the spans as they are drawn. Places and widths are percentages.
type timeline struct {
	From    string
	Earlier int // the spans that were cut
	Pixels  int // the least width
	Lanes   []lane
	Bars    []bar // in the order of time
	Breaks  []bar
	Ticks   []string
}

type lane struct {
	Name string
	Bars []bar
}

type bar struct {
	Number      int // among all the spans, so it is the same in a later page
	Class       string
	Task        ref
	About       string
	Left, Width string
	Labelled    bool // there is room for all of the task's id
}

func (p *page) timeline(spans []span) *timeline {
	if len(spans) == 0 {
		return nil
	}
	t := &timeline{Earlier: max(len(spans)-mostSpans, 0)}
	spans = spans[t.Earlier:]
	length, breaks := closeGaps(spans)
	percent := func(seconds float64) string { return fmt.Sprintf("%.3f", 100*seconds/length) }
	when := func(s span) string { return s.start.In(p.Now.Location()).Format("2 Jan 15:04") }
	t.From, t.Pixels = when(spans[0]), max(len(spans)*7, 800)
	lanes := map[string][]bar{}
	for i, s := range spans {
		b := bar{
			Number: t.Earlier + i, Class: s.class, Task: p.ref(s.task), Left: percent(s.offset), Width: percent(s.seconds),
			About:    fmt.Sprintf("%s, %s, at %s", prose.ClipMiddle(display.Line(s.about), 160), display.Seconds(s.seconds), when(s)),
			Labelled: s.seconds/length*float64(t.Pixels) >= float64(7*display.Width(s.task)+3),
		}
		t.Bars, lanes[s.lane] = append(t.Bars, b), append(lanes[s.lane], b)
	}
	rank := map[string]int{"explorer": -4, "planner": -3, "techlead": -2, "engineer": -1, "checks": 1, "reviewer": 2}
	for _, name := range slices.SortedFunc(maps.Keys(lanes), func(a, b string) int { return cmp.Or(rank[a]-rank[b], len(a)-len(b), cmp.Compare(a, b)) }) {
		t.Lanes = append(t.Lanes, lane{name, lanes[name]})
	}
	for _, gap := range breaks {
		t.Breaks = append(t.Breaks, bar{Left: percent(gap.offset), About: "idle for " + display.Seconds(gap.seconds)})
	}
	ticks := t.Pixels / 160
	for i := range ticks {
		t.Ticks = append(t.Ticks, display.Seconds(length*float64(i)/float64(ticks)))
	}
	return t
}
