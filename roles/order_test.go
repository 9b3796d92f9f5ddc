package roles

import (
	"slices"
	"testing"
)

func TestADroppedDependencyHoldsUntilApprove(t *testing.T) {
	for verdict, statuses := range map[Verdict]string{Fail: "failed skipped", Ask: "on-hold todo"} {
		w := newWorld(t, "T1; T2 needs=T1", Settings{})
		w.start(Options{})
		w.judge(Accept)
		w.plan.Tasks[1].Depends = nil
		w.build(tree{})
		w.told("The dependencies of T2 were edited")
		w.judge(verdict, "question: Which?")
		w.equal(w.statuses(), statuses)
		w.equal(w.Ready(), "[]")

		w.plan.Tasks[1].Title = "Edited while the run stands still"
		w.act(ResumeAct, "")
		w.equal(w.Ready(), "[]")
		w.act(ApproveAct, "")
		w.equal(idsOf(w.Ready()), "[T2]")
		w.equal(w.Drift, "[]")
	}
}

func TestEditsToThePlansOrder(t *testing.T) {
	for _, c := range []struct {
		rule, stop, was, now, order, ready string
		pending                            int
	}{
		{"a new task and a new dependency count", "", "T1; T2", "T1 needs=T3; T3; T2", "[T1 T3 T2]", "[T3 T2]", 0},
		{"a dependency that is turned round makes no cycle", "", "T1; T2 needs=T1", "T1 needs=T2; T2", "[T1 T2]", "[T1]", 2},
		{"nor does one through a new task", "", "T1; T2 needs=T1", "T1 needs=T3; T2; T3 needs=T2", "[T1 T2 T3]", "[T1]", 2},
		{"a dependency counts beside one that is dropped", "", "T1; T2 needs=T1; T3", "T1; T2; T3 needs=T2", "[T1 T2 T3]", "[T1]", 1},
		{"a removed task is still needed", "", "T1; T2 needs=T1; T3", "T2; T3", "[T1 T2 T3]", "[T3]", 1},
		{"tasks move within their phase", "", "T1 p=a; T2 p=a; T3 p=b", "T2 p=a; T1 p=a; T3 p=b", "[T2 T1 T3]", "[T2 T1 T3]", 0},
		{"phases keep their order", StopAtPhase, "T1 p=a; T2 p=b", "T2 p=b; T1 p=a", "[T1 T2]", "[T1]", 1},
		{"a task stays in its milestone", "", "T1 m=M1; T2 m=M2", "T2 m=M1; T1 m=M1", "[T1 T2]", "[T1]", 1},
		{"a new task does not bring its milestone forward", "", "T1 m=M1; T2 m=M2", "T3 m=M2; T2 m=M2; T1 m=M1", "[T1 T3 T2]", "[T1]", 1},
		{"no task passes the one to stop at", "T2", "T1; T2; T3", "T3; T1; T2", "[T1 T2 T3]", "[T1 T2]", 1},
	} {
		t.Run(c.rule, func(t *testing.T) {
			w := newWorld(t, c.was, Settings{Stop: c.stop})
			w.start(Options{})
			w.plan.Tasks = parseTasks(c.now)
			w.must(Event{})
			w.equal(w.ids(func(*Entry) bool { return true }), c.order)
			w.equal(idsOf(w.Ready()), c.ready)
			if len(w.Drift) != c.pending {
				w.failf("pending: %q", w.Drift)
			}
			w.act(ApproveAct, "")
			sameTask := func(e Entry, t Task) bool { return e.ID == t.ID && slices.Equal(e.Depends, t.Depends) }
			if !slices.EqualFunc(except(w.Tasks, func(e Entry) bool { return e.Removed }), w.plan.Tasks, sameTask) || len(w.PendingEdits(&w.plan)) > 0 {
				w.failf("approve left %+v", w.Tasks)
			}
		})
	}
}

func TestAFollowUpAtTheTrackersEndIsNoEdit(t *testing.T) {
	s := State{Tasks: []Entry{{ID: "T1"}, {ID: "T3", FollowUp: true}, {ID: "T2"}}, Terms: Terms{Boundary: "T1"}}
	s.Tasks[2].Phase = "later"
	if edits := s.orderEdits(&Plan{Tasks: parseTasks("T1; T2 p=later; T3")}); edits != nil {
		t.Errorf("got %q", edits)
	}
}
