package roles

import (
	"strings"
	"testing"
	"time"
)

func TestEndings(t *testing.T) {
	tell(t, []story{
		{rule: "what was set aside before the run does not stand in the way", tasks: "T1 is=done; T2 is=deferred; T3 is=skipped", play: func(w *world) {
			w.want("success")
			w.equal(w.Ending.Reason, "1 task done, 2 set aside, and the epic's checks pass")
		}},
		{rule: "an old failure, and what it made skip, does", tasks: "T1 is=done; T2 is=failed; T3 is=skipped needs=T2", play: func(w *world) {
			w.want("partial partial_implementation")
			w.act(RetryAct, "T2")
			w.want("techlead", "done todo todo")
		}},
		{rule: "three failures in a row trip the breaker", tasks: "T1; T2; T3; T4; T5; T6; T7; T8", play: func(w *world) {
			w.decideTasks(Accept, Accept, Accept, Accept, Fail, Fail, Fail)
			w.want("failed circuit_breaker_consecutive")
			w.start(Options{})
			w.want("failed circuit_breaker_consecutive")
			w.act(ResumeAct, "")
			w.want("techlead")
		}},
		{rule: "over half of at least four trips the other", tasks: "T1; T2; T3; T4; T5; T6", play: func(w *world) {
			w.decideTasks(Fail, Fail, Accept, Accept)
			w.want("engineer T5")
			w.decideTasks(Fail)
			w.want("failed circuit_breaker_rate")
		}},
		{rule: "on-failure stop outranks a boundary and a pause", tasks: "T1 m=M1; T2 m=M2", settings: Settings{OnFailure: StopOnFailure}, play: func(w *world) {
			w.judge("")
			w.act(PauseAct, "")
			w.decideTasks(Fail)
			w.want("failed stopped_on_failure")
		}},
		{rule: "nothing done and nothing waiting is failed", tasks: "T1; T2 needs=T1", play: func(w *world) {
			w.decideTasks(Fail)
			w.want("failed all_components_failed")
		}},
		{rule: "a boundary outranks waiting", tasks: "T1 m=M1; T2 m=M2", play: func(w *world) {
			w.decideTasks(Ask)
			w.want("paused boundary")
		}},
		{rule: "a pause outranks waiting, which outranks partial", tasks: "T1; T2; T3", play: func(w *world) {
			w.decideTasks(Accept, Fail)
			w.act(PauseAct, "")
			w.decideTasks(Ask)
			w.want("paused user_paused")
			w.act(ResumeAct, "")
			w.want("waiting needs_person")
			w.holds(w.Ending.Reason, "which colour?")
			w.act(SkipAct, "T3")
			w.want("partial partial_implementation")
		}},
		{rule: "success outranks a pause and the last of the budget", tasks: "T1", settings: Settings{Limits: Limits{Turns: 3}}, play: func(w *world) {
			w.build(tree{})
			w.act(PauseAct, "")
			w.judge(Accept)
			w.want("success")
		}},
		{rule: "the next step names the deferred task that is in the way", tasks: "T1 is=deferred; T2 is=deferred; T3 needs=T2", play: func(w *world) {
			w.want("waiting needs_person")
			w.holds(w.Ending.NextStep, "skip T2")
			w.act(SkipAct, "T2")
			w.want("techlead")
		}},
		{rule: "a failed task that was removed can only be skipped", tasks: "T1; T2", play: func(w *world) {
			w.decideTasks(Fail)
			w.remove("T1")
			w.decideTasks(Accept)
			w.holds(w.Ending.NextStep, "epicloop skip T1, or put it back")
		}},
		{rule: "there is no success with a broken tracker", tasks: "T1", play: func(w *world) {
			w.judge("")
			w.act(SkipAct, "T1")
			w.broken = "tracker.md is missing"
			w.build(tree{})
			w.want("waiting needs_person")
			w.holds(w.Ending.Reason, "missing")
		}},
		{rule: "a red final check gets the techlead a turn to add tasks", tasks: "T1", settings: Settings{Until: []string{"smoke"}}, play: func(w *world) {
			w.build(red("smoke"))
			w.judge(Accept)
			w.want("techlead")
			w.add("T2")
			w.reply("next: T2")
			w.decideTasks(Accept)
			w.want("success")
		}},
		{rule: "as often as there are attempts", tasks: "T1", settings: Settings{Until: []string{"smoke"}, Limits: Limits{Attempts: 2}}, play: func(w *world) {
			w.build(red("smoke"))
			w.judge(Accept)
			for range 2 {
				w.want("techlead")
				w.reply()
			}
			w.want("partial final_check_failed")
			w.act(ResumeAct, "")
			w.want("techlead")
		}},
	})
}

func TestBoundaries(t *testing.T) {
	tell(t, []story{
		{rule: "a milestone halts, and is passed only while its checks hold", tasks: "T1 m=M1 verify=unit; T2 m=M2; T3 m=M3", play: func(w *world) {
			w.decideTasks(Accept)
			w.want("paused boundary")
			w.start(Options{})
			w.want("paused boundary")
			w.change(red("unit"))
			w.refused(Event{Act: &Act{Kind: ResumeAct}}, "M1 does not hold")
			w.change(tree{})
			w.act(ResumeAct, "")
			w.decideTasks(Accept)
			w.want("paused boundary", "done done todo")
			w.act(ResumeAct, "")
			w.decideTasks(Accept)
			w.want("success")
		}},
		{rule: "a task as the boundary halts once", tasks: "T1; T2; T3", settings: Settings{Stop: "T1"}, play: func(w *world) {
			w.decideTasks(Accept)
			w.want("paused boundary")
			w.act(ResumeAct, "")
			w.decideTasks(Accept, Accept)
			w.want("success")
		}},
		{rule: "removing a milestone's tasks does not move its boundary", tasks: "T1 m=M1; T2 m=M2", play: func(w *world) {
			w.remove("T1")
			w.judge("")
			w.want("paused boundary")
		}},
		{rule: "a milestone that began on hold still halts", tasks: "T1 m=M1 hold=legal; T2 m=M2 needs=T1 is=blocked", play: func(w *world) {
			w.act(AnswerAct, "T1")
			w.act(AnswerAct, "T2")
			w.decideTasks(Accept)
			w.want("paused boundary")
		}},
		{rule: "resume does work that was reopened before it passes the boundary", tasks: "T1 m=M1; T2 m=M2", play: func(w *world) {
			w.decideTasks(Fail)
			w.act(RetryAct, "T1")
			w.act(ResumeAct, "")
			w.decideTasks(Accept)
			w.want("paused boundary")
		}},
		{rule: "a boundary approved during a halt is not passed unseen", tasks: "T1 m=M1 p=a; T2 m=M2 p=b; T3 m=M2 p=c", play: func(w *world) {
			w.decideTasks(Accept)
			w.plan.Settings.Stop = StopAtPhase
			w.act(ApproveAct, "")
			w.act(ResumeAct, "")
			w.decideTasks(Accept)
			w.want("paused boundary")
		}},
		{rule: "a boundary never moves back to a task out of its place", tasks: "T1 m=M1; T2 m=M2; T3 m=M1 needs=T5; T4 m=M3; T5 m=M3 is=blocked", play: func(w *world) {
			w.decideTasks(Accept)
			w.act(ResumeAct, "")
			w.decideTasks(Accept)
			w.act(ResumeAct, "")
			w.equal(w.Terms.Boundary, "M3")
		}},
	})
}

func TestLimits(t *testing.T) {
	tell(t, []story{
		{rule: "the default turns grow with the tasks, and approve takes none away", tasks: "T1; T2; T3 is=done", play: func(w *world) {
			w.equal(w.Terms.Settings.Limits.Turns, "46")
			w.decideTasks(Accept)
			w.act(ApproveAct, "")
			w.equal(w.Terms.Settings.Limits.Turns, "46")
			w.add("T4; T5")
			w.act(ApproveAct, "")
			w.equal(w.Terms.Settings.Limits.Turns, "54")
		}},
		{rule: "passing one limit renews no other", tasks: "T1", settings: Settings{Limits: Limits{USD: 10, TaskMinutes: 1}}, play: func(w *world) {
			w.judge("")
			w.now = w.now.Add(time.Minute)
			w.lose(Lost{Played: Played{USD: 9}})
			w.act(ResumeAct, "")
			w.lose(Lost{Played: Played{USD: 1}})
			w.want("paused limit")
			w.holds(w.Ending.Reason, "usd: 10")
		}},
		{rule: "the terms are shown with every command and limit", tasks: "T1 m=M1 verify=unit", settings: Settings{Limits: Limits{USD: 2.5}}, play: func(w *world) {
			for _, part := range []string{"  test\n  unit\n", "3 attempts a task, 38 turns, 12 hours", "2.5 USD", "end of M1"} {
				w.holds(strings.Join(w.DescribeTerms(), "\n"), part)
			}
		}},
	})
}

func TestEachLimitPausesAndIsGrantedOnceMore(t *testing.T) {
	for name, limits := range map[string]Limits{
		"turns": {Turns: 2}, "hours": {Hours: 0.5}, "tokens": {Tokens: 200}, "usd": {USD: 2},
		"task-turns": {TaskTurns: 2}, "task-minutes": {TaskMinutes: 30}, "task-usd": {TaskUSD: 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "T1", Settings{Limits: limits})
			w.start(Options{})
			w.judge("")
			w.Spent.Used.Turns = 0
			for range 2 {
				for range 2 {
					w.want("engineer T1")
					w.now = w.now.Add(15 * time.Minute)
					w.lose(Lost{Played: Played{Tokens: 100, USD: 1}})
				}
				w.holds(w.Ending.Reason, "limit "+name+":")
				w.refused(Event{Act: &Act{Kind: ResumeAct, Agent: true}}, "a person's act")
				w.start(Options{})
				w.want("paused limit")
				w.act(ResumeAct, "")
			}
		})
	}
}
