package roles

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestReadyAndSchedule(t *testing.T) {
	for _, c := range []struct{ rule, stop, tasks, ready, waves string }{
		{"file order is preference", "", "T2; T1", "[T2 T1]", "[[T2] [T1]]"},
		{"only open tasks", "", "T1 is=blocked; T2 is=someday; T3 hold=legal; T4 is=reset-required", "[T4]", "[[T4]]"},
		{"an unfinished task first", "", "T1; T2 is=partially-satisfied", "[T2]", "[[T2] [T1]]"},
		{"dependencies", "", "T1 needs=T3; T2; T3", "[T2 T3]", "[[T2 T3] [T1]]"},
		{"skipped is met, and deferred is not", "", "T1 is=skipped; T2 is=deferred; T3 needs=T1; T4 needs=T2", "[T3]", "[[T3]]"},
		{"a wave waits for the lower ones", "", "T1 wave=10; T2 wave=9; T3 wave=9", "[T2 T3]", "[[T2 T3] [T1]]"},
		{"waves belong to their phase", "", "T1 p=a wave=2; T2 p=b wave=1; T3 p=b wave=2", "[T1 T2]", "[[T1] [T2] [T3]]"},
		{"tests first runs alone", "", "T1 wave=x; T2 wave=x tdd=yes; T3 wave=x", "[T1 T2 T3]", "[[T1 T3] [T2]]"},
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
			w.start(Options{})
			w.equal(idsOf(w.Ready()), c.ready)
			w.equal(w.Schedule(true), c.waves)
		})
	}
}

// slowSchedule is Schedule by its definition.
func slowSchedule(s State, parallel bool) (schedule [][]string) {
	for s = s.clone(); s.Work != nil || len(s.Ready()) > 0; s.Work = nil {
		if s.Work == nil {
			s.Work, s.Role = &Work{Task: s.Ready()[0].ID}, Engineer
		}
		wave := s.Wave()
		if wave == nil || !parallel {
			wave = []*Entry{s.entry(s.Work.Task)}
		}
		for _, e := range wave {
			e.Status = Done
		}
		schedule = append(schedule, idsOf(wave))
	}
	return schedule
}

func TestScheduleAgreesWithReadyAndWave(t *testing.T) {
	for seed := range uint64(2000) {
		r := dice{rand.New(rand.NewPCG(seed, 1))}
		plan := r.plan(16)
		s, _ := Next(State{}, Event{Kind: Start, Plan: &plan, Options: Options{Mode: ImplementationMode, Usual: "test"}})
		for i := range s.Tasks {
			s.Tasks[i].FollowUp, s.Tasks[i].Alone = r.chance(10), r.chance(10)
			if r.chance(10) {
				s.Tasks[i].Draft = &Draft{Finished: r.chance(50)}
			}
		}
		if ready := s.Ready(); len(ready) > 0 && r.chance(30) {
			s.Work, s.Role = &Work{Task: pick(r, ready...).ID}, Engineer
		}
		for _, parallel := range []bool{false, true} {
			if got, want := s.Schedule(parallel), slowSchedule(s, parallel); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d: got %v, want %v", seed, got, want)
			}
		}
	}
}

// draft has a wave's engineers work in their worktrees. Those named die.
func (w *world) draft(dead ...string) {
	w.t.Helper()
	ids := idsOf(w.Wave())
	w.must(Event{Kind: Claimed, Tasks: ids})
	for _, id := range ids {
		w.saved[id], w.trees = len(w.trees), append(w.trees, tree{})
		w.must(Event{Kind: Drafted, Task: id, Text: "Built " + id, Failed: setOf(dead)[id]})
	}
	w.must(Event{Kind: Proceed})
}

func TestWaves(t *testing.T) {
	tell(t, []story{
		{rule: "drafts go through the gate one at a time, and a failure stops no other", tasks: "T1 wave=1; T2 wave=1; T3 wave=1; T4 wave=2", play: func(w *world) {
			w.judge("")
			w.draft()
			w.want("techlead T1", "need-review doing doing todo")
			w.reply("verdict: accept")
			w.want("techlead T2")
			w.equal(w.Work.Report, "Built T2")
			w.reply("verdict: fail")
			w.judge(Accept)
			w.want("engineer T4", "done failed done doing")
		}},
		{rule: "a conflict runs the task again alone, at no attempt", tasks: "T1 wave=1; T2 wave=1; T3 wave=1", play: func(w *world) {
			w.judge("")
			w.draft()
			w.conflicts = true
			w.judge(Accept)
			w.told("T3 conflicts")
			w.judge("")
			w.want("engineer T2")
			w.equal([]int{w.Work.Attempts, len(w.Wave())}, "[0 0]")
		}},
		{rule: "a draft is charged its own time, and the run the time that passed", tasks: "T1 wave=1; T2 wave=1", play: func(w *world) {
			w.judge("")
			w.must(Event{Kind: Drafted, Task: "T2", Seconds: 10, Used: Usage{Seconds: 1}})
			w.equal([]float64{w.entry("T2").Early.Used.Seconds, w.Used.Seconds}, "[10 1]")
		}},
		{rule: "so does the death of its engineer", tasks: "T1 wave=1; T2 wave=1", play: func(w *world) {
			w.judge("")
			w.draft("T1")
			w.want("engineer T1")
			w.equal(len(w.Wave()), "0")
			w.decideTasks(Accept)
			w.want("techlead T2")
		}},
	})
}

// bigPlan has phases of ten tasks, each with its own check and a dependency.
func bigPlan(n int, status Status) *Plan {
	plan := &Plan{Settings: Settings{Verify: []string{"test"}, Review: true}}
	for i := range n {
		task := Task{ID: fmt.Sprint("T", i+1), Status: status, Phase: fmt.Sprint(i / 10), Milestone: "M1", Wave: fmt.Sprint(i % 3), Verify: []string{fmt.Sprint("check ", i)}}
		if i >= 5 {
			task.Depends = []string{fmt.Sprint("T", i-4)}
		}
		plan.Tasks = append(plan.Tasks, task)
	}
	return plan
}

func BenchmarkMachine(b *testing.B) {
	for _, n := range []int{20, 2000, 20000} {
		plan, opts := bigPlan(n, Todo), Options{Mode: ImplementationMode}
		facts := Facts{Scan: &Scan{}, Checks: []Receipt{{Check: Check{Command: "test"}, Result: Passed}, {Check: Check{Command: "check 0"}, Result: Passed}}}
		var s State
		for _, e := range []Event{
			{Kind: Start, Plan: plan, Options: opts}, {Kind: Stop, Facts: facts},
			{Kind: Stop, Text: "```epicloop\nturn: 1\nnext: T1\n```\nGo."}, {Kind: Stop, Text: "Done.", Facts: facts},
		} {
			s, _ = Next(s, e)
		}
		accept := Event{Kind: Stop, Text: "```epicloop\nturn: 3\nverdict: accept\nnext: T4\n```\nGo."}
		if _, d := Next(s, accept); d.Closed == nil || !d.Send {
			b.Fatalf("the accept did not count: %+v", d)
		}
		finished, _ := Next(State{}, Event{Kind: Start, Plan: bigPlan(n, Done), Options: Options{Mode: ReviewMode}})
		for _, c := range []struct {
			name string
			run  func()
		}{
			{"start", func() { Next(State{}, Event{Kind: Start, Plan: plan, Options: opts}) }},
			{"accept", func() { Next(s, accept) }},
			{"approve", func() { Next(s, Event{Kind: ApproveAct, Plan: plan}) }},
			{"review", func() { Next(finished, Event{Kind: Proceed}) }},
			{"Ready", func() { s.Ready() }},
			{"Schedule", func() { s.Schedule(true) }},
		} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					c.run()
				}
			})
		}
	}
}
