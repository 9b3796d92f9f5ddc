package roles

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestReadyAndForecast(t *testing.T) {
	for _, c := range []struct{ rule, stop, tasks, ready, groups string }{
		{"file order is preference", "", "T2; T1", "[T2 T1]", "[[T2] [T1]]"},
		{"only open tasks", "", "T1 is=blocked; T2 is=someday; T3 hold=legal; T4 is=reset-required", "[T4]", "[[T4]]"},
		{"an unfinished task first", "", "T1; T2 is=partially-satisfied", "[T2]", "[[T2] [T1]]"},
		{"the longest chain first", "", "T1 needs=T3; T2; T3", "[T2 T3]", "[[T3 T2] [T1]]"},
		{"skipped is met, and deferred is not", "", "T1 is=skipped; T2 is=deferred; T3 needs=T1; T4 needs=T2", "[T3]", "[[T3]]"},
		{"a wave waits for the lower ones", "", "T1 wave=10; T2 wave=9; T3 wave=9", "[T2 T3]", "[[T2 T3] [T1]]"},
		{"waves belong to their phase", "", "T1 p=a wave=2; T2 p=b wave=1; T3 p=b wave=2", "[T1 T2]", "[[T1] [T2] [T3]]"},
		{"tests first runs beside others", "", "T1 wave=x; T2 wave=x tdd=yes; T3 wave=x; T4 wave=x", "[T1 T2 T3 T4]", "[[T1 T2 T3] [T4]]"},
		{"the first milestone with work", "", "T1 m=M1 is=done; T2 m=M2; T3 m=M3", "[T2]", "[[T2]]"},
		{"tasks outside any milestone", "", "T1; T2 m=M1; T3; T4 m=M2", "[T1 T2 T3]", "[[T1] [T2] [T3]]"},
		{"a dependency beyond the boundary", "", "T1 m=M1 needs=T3; T2 m=M2; T3 m=M2", "[T3]", "[[T3] [T1]]"},
		{"a phase", StopAtPhase, "T1 p=a; T2; T3 p=b", "[T1 T2]", "[[T1] [T2]]"},
		{"a task", "T2", "T1; T2; T3", "[T1 T2]", "[[T1] [T2]]"},
		{"a task that is done already", "T1", "T1 is=done; T2", "[T2]", "[[T2]]"},
		{"the epic", StopAtEpic, "T1 m=M1; T2 m=M2", "[T1 T2]", "[[T1] [T2]]"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			w := newWorld(t, c.tasks, Settings{Stop: c.stop})
			w.slots = 3
			w.start(Options{})
			w.equal(idsOf(w.Ready()), c.ready)
			w.equal(w.Forecast(), c.groups)
		})
	}
}

// A dry run must name the tasks that a run then does, and with one slot in its order.
func TestForecastIsWhatHappens(t *testing.T) {
	for seed := range *seeds {
		c := &chaos{world: newWorld(t, "", Settings{}), dice: dice{rand.New(rand.NewPCG(seed, 1))}}
		c.world.plan, c.slots = c.dice.plan(12), 1+int(seed%2)*c.IntN(8)
		c.world.plan.Settings = Settings{Verify: []string{"test"}, Stop: c.world.plan.Settings.Stop}
		c.must(c.starting(Options{}))
		want := slices.Concat(c.Forecast()...)
		for c.Live() {
			c.finishOne(c.answer, c.honestEnd)
		}
		var got []string
		for _, closed := range c.landed {
			got = append(got, closed.Attempt.Task)
		}
		if c.slots > 1 {
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) {
			c.failf("seed %d: %v landed, and the forecast was %v", seed, got, want)
		}
	}
}

// Most briefs come with a verdict, so slots add turns only at the start.
func TestSlotsCostFewTurns(t *testing.T) {
	for _, c := range []struct {
		tasks         string
		slots, briefs int
	}{
		{"T1; T2; T3; T4", 1, 1},
		{"T1; T2 needs=T1; T3 needs=T2; T4 needs=T3", 3, 1},
		{"T1 wave=1; T2 wave=1; T3 wave=1; T4 wave=1; T5 wave=1; T6 wave=1; T7 wave=1; T8 wave=1; T9 wave=1", 2, 2 + spareBriefs},
	} {
		w := newWorld(t, c.tasks, Settings{})
		w.slots = c.slots
		for w.start(Options{}); w.Live(); {
			if w.turn().Role == Engineer {
				w.build(tree{})
			} else {
				w.judge(Accept)
			}
		}
		w.want("success")
		if briefs := w.Spent.Used.Turns - 2*len(w.Tasks); briefs > c.briefs {
			w.failf("%s took %d turns for briefs alone, want %d", c.tasks, briefs, c.briefs)
		}
	}
}
