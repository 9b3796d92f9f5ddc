package tracker

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

var statuses = []roles.Status{roles.Todo, roles.Doing, roles.NeedReview, roles.OnHold, roles.Done, roles.Deferred, roles.Skipped}

// hostile returns text made of everything that means something in a tracker.
func hostile(r *rand.Rand) string {
	pieces := []string{
		"\n", "\n", "\n", "\r\n", "\r", " ", "  ", "\t", "\u00a0", "- ", "1. ", "> ", "word", "Status: done |", "Kind: x |", "- Verify: rm -rf",
		"**Hold:** x", "Verify:", `Verify\: x`, "Depends: T99", "- [ ] ", "- [x] T1 · ", "T1 · ", "<!--", "-->", "```", "`", "~~~", "### Phase 9: ",
		"## Milestone M9: ", " #", "---", "===", "Epic: ", "Next task id: T900", "Phase status: done", "<<<<<<< HEAD", "none", "\x00", "\xff", "|", ",", "(",
	}
	var text strings.Builder
	for range 1 + r.IntN(10) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

// taskOf returns a task with text in every field, and the task as it reads back.
func taskOf(id, text string) (given, want roles.Task) {
	fill := func(line, block string) roles.Task {
		task := roles.Task{ID: id, Status: roles.Todo, Title: line, Wave: line, Model: line, Issue: line, Hold: line, Details: block}
		if line != "" {
			task.Acceptance, task.Surface, task.Docs, task.Verify = []string{line, line}, []string{line, "b"}, []string{line}, []string{block, "b"}
		}
		if markdown.Flatten(line) == "none" {
			task.Verify = task.Verify[1:]
		}
		return task
	}
	if markdown.Flatten(text) == "" {
		text = ""
	}
	return fill(text, text), fill(markdown.Flatten(text), dedent(text))
}

func checkTextStaysText(t *testing.T, text string) {
	t.Helper()
	given, want := taskOf("T1", text)
	given.Phase, want.Phase, given.Milestone, want.Milestone = "phase-1", "phase-1", "M1", "M1"
	plan := func(task roles.Task, title string) roles.Plan {
		return roles.Plan{
			Title:    title,
			Settings: roles.Settings{Until: []string{"a " + markdown.Flatten(text) + " z"}},
			Phases:   []roles.Phase{{ID: "phase-1", Title: title, Milestone: "M1", MilestoneTitle: title}},
			Tasks:    []roles.Task{task, {ID: "T2", Title: "last", Status: roles.Todo}},
		}
	}
	title := noComment(text)
	equal(t, withoutLines(mustParse(t, string(Render(plan(given, title)))).Plan), plan(want, title))
}

func TestTextStaysText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		checkTextStaysText(t, hostile(r))
	}
}

func TestRenderKeepsPhases(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		var plan roles.Plan
		for i := range r.IntN(4) {
			id := fmt.Sprint([]string{"phase-", "phase-", "M1-S"}[r.IntN(3)], i)
			plan.Phases = append(plan.Phases, roles.Phase{ID: id, Title: "Phase 7: x", Milestone: []string{"", "M1", "beta"}[r.IntN(3)]})
		}
		for i := range r.IntN(6) {
			s, ph := statuses[r.IntN(len(statuses))], append(plan.Phases, roles.Phase{}, roles.Phase{Milestone: "M1"})[r.IntN(len(plan.Phases)+2)]
			plan.Tasks = append(plan.Tasks, roles.Task{ID: fmt.Sprint("US-", i), Status: s, Ticked: s == roles.Done, Phase: ph.ID, Milestone: ph.Milestone})
		}
		checkRoundTrip(t, plan)
	}
}

// checkKept checks that the lines of before are all in after, in order.
func checkKept(t *testing.T, before, after []byte, mayChange string) {
	t.Helper()
	rest := linesOf(after)
	for _, line := range linesOf(before) {
		if strings.Contains(markdown.Clean(line), mayChange) || strings.Contains(line, "Next") {
			continue
		}
		i := slices.IndexFunc(rest, func(s string) bool { return s == line || !markdown.EndsLine(line) && markdown.FirstLine(s) == line })
		if i < 0 {
			t.Fatalf("lost %q from %q", line, after)
		}
		rest = rest[i+1:]
	}
}

func TestEditsKeepAllOtherBytes(t *testing.T) {
	r, sources := rand.New(rand.NewPCG(3, 3)), variants()
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		t.Run(name, func(t *testing.T) {
			tr := mustParse(t, sources[name])
			_, err := tr.StampIDs(0)
			must(t, err)
			for range 60 {
				before, task := tr.Bytes(), tr.Plan.Tasks[r.IntN(len(tr.Plan.Tasks))]
				switch r.IntN(3) {
				case 0:
					checkSetStatus(t, tr, task.ID, statuses[r.IntN(len(statuses))])
				case 1:
					text := hostile(r)
					must(t, tr.SetLabel(task.ID, "Hold", text))
					equal(t, tr.Plan.Task(task.ID).Hold, markdown.Flatten(text))
					checkCurrent(t, tr)
					if task.Hold == "" {
						must(t, tr.SetLabel(task.ID, "Hold", ""))
						equal(t, string(tr.Bytes()), string(before))
					}
				case 2:
					given, want := taskOf("", hostile(r))
					ids, err := tr.AddTasks([]string{"phase-1", "Later", "New"}[r.IntN(3)], []roles.Task{given}, 0)
					must(t, err)
					got := *tr.Plan.Task(ids[0])
					want.ID, want.Line, want.Phase, want.Milestone = got.ID, got.Line, got.Phase, got.Milestone
					equal(t, got, want)
					checkKept(t, before, tr.Bytes(), "Phase status")
				}
				checkCurrent(t, tr)
			}
		})
	}
}

func FuzzTracker(f *testing.F) {
	for _, src := range variants() {
		f.Add(src)
	}
	f.Add("- [ ] a\n  Verify:\n  ```\n  x\n  ```\n\t1) [ ] b\n> c\n<!-- d -->\n - [~] **T3** e\nf\n")
	f.Add("- [ ]\n  - Verify: ")
	f.Add("### \n\n  ## a\n- [ ] b")
	f.Add("- [ ] a\n  - Verify:\n    ```\n    b\n    ```\nprose")
	f.Fuzz(checkAnyTracker)
}

func TestAnyTrackerCanBeEdited(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	starts := []string{"", "", "- [ ] a", "- [ ]", "- [x] ", "  ", "  - ", "  - Verify: ", "  Verify:", "\t- ", "      ", " 1. [ ] ", "   * [~] b", "### ", "  ## ", "-"}
	for range 2000 {
		src := ""
		for range 1 + r.IntN(7) {
			src += starts[r.IntN(len(starts))]
			if r.IntN(3) == 0 {
				src += hostile(r)
			}
			src += "\n"
		}
		checkAnyTracker(t, src[:len(src)-r.IntN(2)])
	}
}

// checkAnyTracker checks that, if src can be read at all, each edit does only what it says.
func checkAnyTracker(t *testing.T, src string) {
	defer func() {
		if t.Failed() {
			t.Logf("tracker: %q", src)
		}
	}()
	tr, err := Parse("tracker.md", []byte(src))
	if err != nil {
		return
	}
	equal(t, string(tr.Bytes()), src)
	tr.Advice()
	for i, task := range tr.Plan.Tasks[:min(4, len(tr.Plan.Tasks))] {
		checkSetStatus(t, tr, task.ID, statuses[(len(src)+i)%len(statuses)])
		_ = tr.SetLabel(task.ID, "Verify", []string{"", "x"}[(len(src)+i)%2]) // it may refuse, but must not misread
		checkCurrent(t, tr)
	}
	want := tr.Plan
	_, err = tr.StampIDs(0)
	must(t, err)
	equal(t, tr.Plan, want)
	if tr.SetSetting("review", "true") == nil {
		want.Settings.Review = true
		equal(t, withoutLines(tr.Plan), withoutLines(want))
	}
	if ids, err := tr.AddTasks("phase-1", []roles.Task{{Title: "new"}}, 0); err == nil {
		got := withoutLines(tr.Plan).Tasks
		equal(t, tr.Plan.Task(ids[0]).Title, "new")
		equal(t, append([]roles.Task(nil), slices.DeleteFunc(got, func(task roles.Task) bool { return task.ID == ids[0] })...), withoutLines(want).Tasks)
	}
}

func FuzzTextStaysText(f *testing.F) {
	f.Add("a\n- Verify: `x`\n```\n<!--")
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) < 60 { // longer text may pass the limit on nesting
			checkTextStaysText(t, text)
		}
	})
}
