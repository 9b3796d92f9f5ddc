package report_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/config"
	"epicloop/internal/host"
	"epicloop/internal/report"
	"epicloop/roles"
)

func asJSON[T any](t *testing.T, value T) string {
	content, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestStatusKeepsItsFields(t *testing.T) {
	wantText(t, asJSON(t, newFixture(t, "# Tracker\n").view()),
		`{"slug":"e","mode":"","state":"idle","reason":"","role":"","turn":0,"task":"",`,
		`"limits":[],"secondsLeft":null,"pendingEdits":[],"additions":[],"needs":[],"waivers":[],"warnings":[],"shelved":[],"change":{"branch":"",`, `"conflicts":[],`, `"problems":[],"phases":[],"tasks":[]}`)
	wantText(t, asJSON(t, newFixture(t, "- [x] One\n").view()),
		`"tasks":[{"id":"T1","title":"One","status":"done","phase":"","depends":[],"verified":false,`)
}

func TestRunningEpicSaysWhatHoldsItUp(t *testing.T) {
	for name, test := range map[string]struct {
		change             func(*fixture)
		word, reason, next string
	}{
		"at work":     {func(*fixture) {}, "running", "", "epicloop start e --takeover"},
		"dead runner": {func(f *fixture) { f.Driver.Headless = true }, "stopped", "the headless run is no longer alive", "epicloop run --slug e"},
		"live runner": {func(f *fixture) {
			f.Driver.Headless = true
			unlock, err := f.TryLock(epicstate.RunnerLock)
			f.must(err)
			f.t.Cleanup(unlock)
		}, "running", "", "epicloop watch"},
		"silent session": {func(f *fixture) {
			f.At, f.Driver.Fired = noon.Add(-3*time.Hour), noon.Add(-2*time.Hour)
		}, "running", "nothing has been heard from the session for 2h 0m", "type into it: continue"},
		"no hook": {func(f *fixture) {
			f.At, f.Driver.Fired = noon.Add(-time.Hour), time.Time{}
		}, "running", "no hook has fired since the session was bound", "epicloop doctor"},
		"usage limit": {func(f *fixture) {
			f.State.Driver.Outage = roles.Outage{Reason: "a usage limit", Until: noon.Add(90 * time.Minute)}
		}, "running", "waiting until 13:30: a usage limit", "epicloop watch"},
		"pause in the inbox": {func(f *fixture) { f.must(f.Post(roles.Event{Act: &roles.Act{Kind: roles.PauseAct}})) }, "pausing", "a pause was asked for", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "- [ ] One\n")
			f.open(roles.Options{})
			test.change(f)
			if v := f.view(); v.State != roles.Running || v.Word() != test.word || v.Reason != test.reason || !strings.Contains(v.Next, test.next) {
				t.Errorf("got %s: %q; next: %s", v.Word(), v.Reason, v.Next)
			}
		})
	}
}

func TestSuccessWaitsForItsRecords(t *testing.T) {
	f := newFixture(t, "- [ ] One\n")
	f.open(roles.Options{})
	f.State.Open, f.State.Status, f.State.Turns, f.State.Jobs = false, roles.Success, nil, nil
	f.must(f.Save(&f.Record))
	f.must(f.SaveJournal(&epicstate.Journal{Seq: f.Seq}))
	v, err := report.Open(f.Epic, noon)
	if f.must(err); v.State != roles.Running || !strings.Contains(v.Next, "continue") {
		t.Errorf("got %s; next: %s", v.State, v.Next)
	}
}

func TestPlannerSeesABrokenTracker(t *testing.T) {
	f := newFixture(t, "- [ ] T1 · One\n- [ ] T1 · Two\n")
	if _, err := report.Load(f.Epic, &f.Record, noon); err == nil {
		t.Error("with nobody at work, a broken tracker is an error")
	}
	f.State.Mode = roles.PlanningMode
	if v := f.view(); v.Role != roles.Planner || len(v.Problems) != 1 {
		t.Errorf("role %q, problems %q", v.Role, v.Problems)
	}
}

func TestOnlyACurrentHandoffIsProof(t *testing.T) {
	f := newFixture(t, "- [x] Proven\n- [ ] Reopened\n- [x] Ticked after it failed\n- [x] Damaged\n")
	used := roles.Usage{Turns: 2, Seconds: 100}
	f.handoff(epicstate.Handoff{TaskID: "T1", Status: roles.Done, Verified: true, Used: used})
	f.handoff(epicstate.Handoff{TaskID: "T2", Status: roles.Done, Verified: true, Used: used})
	f.handoff(epicstate.Handoff{TaskID: "T3", Status: roles.Failed, Verified: true})
	f.put(epicstate.HandoffFile("T4"), "{")
	v := f.view()
	for i, task := range v.Tasks {
		if task.Verified != (i == 0) {
			t.Errorf("%s: verified is %t", task.Title, task.Verified)
		}
	}
	if len(v.Problems) != 1 || v.Used.Turns != 4 || *v.SecondsLeft != 100 {
		t.Errorf("problems %q, used %+v, left %v", v.Problems, v.Used, *v.SecondsLeft)
	}
}

func TestCaveats(t *testing.T) {
	f := newFixture(t, "### Phase 1: A\n- [x] One\n- [x] Two\n- [ ] Three\n  - Hold: Which colour?\n")
	f.handoff(epicstate.Handoff{TaskID: "T1", Status: roles.Done, Verified: true, Findings: []roles.Finding{{File: "a_test.go", Line: 3, Text: "a test was deleted", Waived: "it\nmoved"}}})
	f.handoff(epicstate.Handoff{TaskID: "T2", Status: roles.Done, Checks: []roles.Receipt{{Check: roles.Check{Command: "make"}, Result: roles.NotRun}}})
	f.must(f.WriteValidation(epicstate.Validation{TargetID: "phase-1", Error: "no worktree"}))
	want := `Waived in T1: a_test.go:3: a test was deleted: it moved
Done with no passing check on record: T2
Not run, because nobody approved it: make (T2)
Advisory on A: no worktree
T3 waits for a person: Which colour?`
	if got := strings.Join(f.view().Caveats(), "\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
	if many := worked(t, 100, "x").view().Caveats(); len(many) != 52 || many[50] != "code review, low, x: x" {
		t.Errorf("got %q", many)
	}
}

func TestCostInventsNoMoney(t *testing.T) {
	f := newFixture(t, "- [ ] One\n- [ ] Two\n- [ ] Three\n")
	turn := func(task, model string, usd *float64) epicstate.Event {
		return epicstate.Event{Event: epicstate.TurnEnded, TaskID: task, Role: roles.Engineer, Seconds: 10,
			Spend: epicstate.Spend{Model: model, CostUSD: usd, Usage: &host.Usage{Output: 1e6}}}
	}
	f.must(f.AppendTelemetry([]epicstate.Event{turn("T1", "a", new(0.5)), turn("T2", "a", nil), turn("T3", "b", nil)}))
	cost, err := f.view().Cost(config.Prices{"a": {Output: new(2.0)}})
	f.must(err)
	var got []string
	for _, row := range append(cost.Tasks, cost.Total) {
		got = append(got, row.Money())
	}
	if strings.Join(got, " ") != "$0.50 ≈$2.00 unknown ≈$2.50+" || strings.Join(cost.Unpriced, "") != "b" || *cost.Total.Tokens != 3e6 {
		t.Errorf("got %q, unpriced %q", got, cost.Unpriced)
	}
}

func TestFeedReadsOnlyWholeNewLines(t *testing.T) {
	f, line := newFixture(t, ""), `{"event":"log","text":"news"}`+"\n"
	var feed report.Feed
	for _, step := range []struct {
		content string
		least   int
		most    int
	}{
		{strings.Repeat(line, 10_000), 1000, 3000}, // only the tail of a long file
		{strings.Repeat(line, 10_001) + line[:9], 1, 1},
		{strings.Repeat(line, 10_002), 1, 1},
		{line + line, 2, 2}, // it was started afresh
	} {
		f.put(".runtime/telemetry.jsonl", step.content)
		if n := len(feed.More(f.Epic)); n < step.least || n > step.most {
			t.Errorf("got %d entries, want %d to %d", n, step.least, step.most)
		}
	}
}

func TestEveryTrackerOfTheOriginalHasAView(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/corpus/epic-loop/*.md")
	if len(paths) == 0 {
		t.Skip("../shared/corpus is not here")
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		v := newFixture(t, string(content)).view()
		if p := v.Progress; v.State != roles.Idle || v.Next == "" || p.Done+p.Open+p.Waiting+p.Failed+p.Skipped != len(v.Tasks) {
			t.Errorf("%s: %s, %+v", path, v.State, p)
		}
		wantNarrow(t, path, onTerminal(t, v))
	}
}
