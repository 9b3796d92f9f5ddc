package tracker

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"epicloop/epicstate/internal/markdown"
	"epicloop/roles"
)

func mustParse(t testing.TB, src string) *Tracker {
	t.Helper()
	tr, err := Parse("tracker.md", []byte(src))
	if err != nil {
		t.Fatalf("%v\nin %q", err, src)
	}
	return tr
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		g, _ := json.Marshal(got)
		w, _ := json.Marshal(want)
		same := 0
		for same < min(len(g), len(w)) && g[same] == w[same] {
			same++
		}
		from := max(0, same-60)
		t.Fatalf("from byte %d:\n got %.200s\nwant %.200s", from, g[from:], w[from:])
	}
}

func withoutLines(plan roles.Plan) roles.Plan {
	plan.Tasks = append([]roles.Task(nil), plan.Tasks...)
	for i := range plan.Tasks {
		plan.Tasks[i].Line = 0
	}
	return plan
}

func linesOf(src []byte) (lines []string) {
	for _, line := range markdown.Lines(string(src)) {
		lines = append(lines, line)
	}
	return lines
}

func checkRoundTrip(t testing.TB, plan roles.Plan) {
	t.Helper()
	equal(t, withoutLines(mustParse(t, string(Render(plan))).Plan), withoutLines(plan))
}

// checkCurrent checks that Plan is what the edited bytes say.
func checkCurrent(t testing.TB, tr *Tracker) {
	t.Helper()
	equal(t, tr.Plan, mustParse(t, string(tr.Bytes())).Plan)
}

// checkSetStatus checks that only the status, its line and a phase's line change.
func checkSetStatus(t testing.TB, tr *Tracker, id string, s roles.Status) {
	t.Helper()
	before, want := linesOf(tr.Bytes()), tr.Plan
	want.Tasks = slices.Clone(want.Tasks)
	task := want.Task(id)
	task.Status, task.Ticked = s, s == roles.Done
	must(t, tr.SetStatus(id, s))
	equal(t, tr.Plan, want)
	checkCurrent(t, tr)
	after := linesOf(tr.Bytes())
	equal(t, len(after), len(before))
	for i := range before {
		if before[i] != after[i] && i+1 != task.Line && !strings.Contains(strings.ToLower(before[i]), "status") {
			t.Fatalf("line %d changed from %q to %q", i+1, before[i], after[i])
		}
	}
}
