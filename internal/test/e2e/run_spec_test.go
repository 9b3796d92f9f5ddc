package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"epicloop/internal/report"
	"epicloop/internal/test/fakemodel"
	"epicloop/roles"
)

// specPlan has one task, whose check passes until its test is written.
const specPlan = "---\n" + plainCheck + "\n---\n# Tracker\n\n- [ ] T1 · Write note 1\n" +
	"  - Acceptance: notes/T1.txt holds the note\n  - Verify: `test ! -f tests/note_test.py || test -s notes/T1.txt`\n"

// newSpec is a project with no epic, and a spec beside it.
func newSpec(t *testing.T, host roles.Host, twists ...twist) *project {
	t.Helper()
	redStep := func(t turn) bool {
		return at(roles.Engineer, "")(t) && strings.Contains(t.Prompt, "write only the tests")
	}
	test := &fakemodel.File{Path: "tests/note_test.py", Content: "def test_note():\n    assert open('notes/T1.txt').read()\n"}
	p := newProject(t, host, &agent{tracker: specPlan, twists: append(twists, whenever(redStep, fakemodel.Reply{Write: test}))}, "")
	p.Write("main.py", "import sys\n")
	p.Commit("Add code")
	p.Write("../spec.md", "# Notes\n\nKeep a note.\n")
	return p
}

const fromSpec = "--spec=../spec.md"

// objecting has a reviewer find one fault, once.
func objecting(reviewer, finding string) twist {
	said := false
	return func(t turn) *fakemodel.Reply {
		if said || !strings.HasPrefix(t.Prompt, "You are the "+reviewer+" reviewer") {
			return nil
		}
		said = true
		return &fakemodel.Reply{Text: t.block("verdict: rework", "findings:", "- "+finding)}
	}
}

func TestRunFromSpec(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		followUp := whenever(at(roles.Engineer, "T2"), fakemodel.Reply{Shell: writeNote("T2")})
		p := newSpec(t, host, followUp, objecting("plan", "high | tracker.md | no task names the note"), objecting("code", "high | notes/T1.txt:1 | a second note is missing"))
		p.run(0, fromSpec)
		p.wantSuccess(2)
		r := p.wantResult("SUCCESS", "")
		if want := strings.Fields("init explore plan code review document finish"); !slices.Equal(r.Phases.Completed, want) ||
			r.Plan.ValidatorVerdict != "APPROVED" || r.Checks.DeepReview.Verdict != "APPROVED" || r.Metrics.TestsAdded != 1 {
			t.Errorf("result: %+v", r)
		}
		p.wantText(p.turnsOf(roles.Planner, "")[1].Prompt, "no task names the note")
		p.wantText(p.turnsOf(roles.Engineer, "T1")[1].Prompt, "The new tests are in place and fail", "Python")
		p.wantText(p.turnsOf(roles.Engineer, "T2")[0].Prompt, "a second note is missing")
		p.wantText(p.Read(string(r.FeatureDoc)), "Write note 1", "a second note is missing")
		p.wantText(p.Must("epicloop", "list", "--json"), string(r.FeatureDoc))
	})
}

func TestRunFromSpecResumesAtEachStep(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		steps := []string{"explorer", "planner", "plan reviewer", "engineer", "code reviewer"}
		var hangs []twist
		for _, step := range steps {
			hangs = append(hangs, once(says("You are the "+step), fakemodel.Reply{Hang: true}))
		}
		p := newSpec(t, host, hangs...)
		for i, step := range steps {
			run := p.inBackground(p.runCommand(fromSpec, "--no-tdd"))
			p.Eventually("the "+step, func() bool { return len(p.turns(says("You are the "+step))) > 0 })
			run.crash()
			if got, want := p.wantResult("", "").Phases.Current, []report.Text{"explore", "plan", "plan", "code", "review"}[i]; got != want {
				t.Errorf("at the %s the current phase is %s", step, got)
			}
		}
		p.wantText(p.run(0), "Resuming at the reviewer's turn")
		p.wantSuccess(1)
		for role, turns := range map[roles.Role]int{roles.Explorer: 2, roles.Planner: 2, roles.Engineer: 2, roles.Reviewer: 4} {
			p.wantTurns(role, "", turns)
		}
	})
}

func TestRunFromSpecStopsEarly(t *testing.T) {
	for reason, files := range map[report.Text]string{"explore_empty_results": "", "explore_sanity_check_failed": "- main.py\n- gone.py"} {
		t.Run(string(reason), func(t *testing.T) {
			onBothHosts(t, func(t *testing.T, host roles.Host) {
				p := newSpec(t, host, func(t turn) *fakemodel.Reply { return &fakemodel.Reply{Text: t.block("files:", files)} })
				p.run(4, fromSpec)
				if r := p.wantResult("FAILED", reason); !slices.Equal(r.Phases.Failed, []string{"explore"}) {
					t.Errorf("phases: %+v", r.Phases)
				}
				p.wantTurns(roles.Planner, "", 0)
			})
		})
	}
}

func TestRunPlanThenReviewMode(t *testing.T) {
	onBothHosts(t, func(t *testing.T, host roles.Host) {
		p := newSpec(t, host, objecting("code", "critical | notes/T1.txt:1 | the note is wrong"))
		p.Write("../plan.md", specPlan)
		p.run(0, "--plan=../plan.md", "--no-tdd", "--skip-review")
		if r := p.wantResult("SUCCESS", ""); !slices.Equal(r.Phases.Skipped, []string{"explore", "plan", "review"}) || r.Checks.DeepReview.SkippedReason != "--skip-review" {
			t.Errorf("result: %+v", r)
		}
		p.run(3, "--mode", "review")
		p.wantResult("PARTIAL", "review_findings")
		p.wantText(p.Read(trackerFile), "Fix: the note is wrong")
		if reports, _ := filepath.Glob(p.Path(epicFolder + "reviews/*.md")); len(reports) == 0 {
			t.Error("there is no report")
		}
		p.wantTurns(roles.Engineer, "", 1)
	})
}
