package tracker

import (
	"strings"
	"testing"

	"epicloop/roles"
)

func TestEdits(t *testing.T) {
	type edit = func(*Tracker) error
	status := func(list ...roles.Status) edit {
		return func(tr *Tracker) (err error) {
			for _, s := range list {
				err = tr.SetStatus("t1", s)
			}
			return err
		}
	}
	label := func(name, value string) edit {
		return func(tr *Tracker) error { return tr.SetLabel("T1", name, value) }
	}
	set := func(key, value string) edit { return func(tr *Tracker) error { return tr.SetSetting(key, value) } }
	stamp := func(n int) edit { return func(tr *Tracker) error { _, err := tr.StampIDs(n); return err } }
	add := func(heading string, task roles.Task) edit {
		return func(tr *Tracker) error { _, err := tr.AddTasks(heading, []roles.Task{task}, 0); return err }
	}
	next := roles.Task{Title: "n", Wave: "2"}
	const refused = "refused"
	for _, test := range []struct {
		src  string
		edit edit
		want string
	}{
		{"- [ ] a", status(roles.Done), "- [x] a"},
		{"- [X] a", status(roles.Done), "- [X] a"},
		{"- [~] a", status(roles.Todo), "- [ ] a"},
		{"- [x] Kind: k | a", status(roles.Failed), "- [ ] Kind: k | Status: failed | a"},
		{"- [ ] a", status(roles.Doing, roles.Done), "- [x] Status: done | a"},
		{"### P\n- Phase status: In progress, slowly\n- [ ] a\n", status(roles.Done), "### P\n- Phase status: done, slowly\n- [x] a\n"},
		{"### P\nPhase status: todo\n- [ ] a\n- [ ] b", status(roles.Done), "### P\nPhase status: doing\n- [x] a\n- [ ] b"},
		{"- [ ] a", status("x | y"), refused},
		{"- [ ] T2 a", status(roles.Done), refused},
		{"* [ ] a\r\n* [ ] b", label("hold", "why?\n- [ ] x"), "* [ ] a\r\n  * Hold: why? - [ ] x\r\n* [ ] b"},
		{"1. [ ] a", label("Hold", "x"), "1. [ ] a\n   - Hold: x"},
		{"- [ ] a\n\t- Wave: 1\n", label("Hold", "x"), "- [ ] a\n\t- Hold: x\n\t- Wave: 1\n"},
		{"- [ ] a\n  - Wave: 1\n  * Hold: x\n    y\n  - Hold: z\n- [ ] b", label("Hold", "w"), "- [ ] a\n  - Wave: 1\n  * Hold: w\n- [ ] b"},
		{"- [ ] a\n  - Hold: x", label("Hold", ""), "- [ ] a"},
		{"- [ ] a\n  - Answer: x\n", label("Answer", "y"), "- [ ] a\n  - Answer: y\n"},
		{"- [ ] a\n- [ ] b\n", label("Depends", "t2"), "- [ ] a\n  - Depends: t2\n- [ ] b\n"},
		{"- [ ] a\n", label("Depends", "T1"), refused},
		{"- [ ] a\n", label("x\n- [ ] y", "z"), refused},
		{"- [ ] Status: todo | a\n- [ ] T3 b\n- [ ]c", stamp(0), "- [ ] Status: todo | T4 · a\n- [ ] T3 b\n- [ ] T5 · c"},
		{"Next task id: `T5`.\n- [ ] a\n", stamp(8), "Next task id: `T10`.\n- [ ] T9 · a\n"},
		{"", add("", next), "## Follow-Up Tasks\n\n- [ ] T1 · n\n  - Wave: 2\n"},
		{"* [ ] a\r\n", add("More", next), "* [ ] T1 · a\r\n\r\n## More\r\n\r\n* [ ] T2 · n\r\n  * Wave: 2\r\n"},
		{"### Phase 1: P\nPhase status: done\n9. [x] T1 a\n## X", add("phase-1", next),
			"### Phase 1: P\nPhase status: doing\n9. [x] T1 a\n10. [ ] T2 · n\n    - Wave: 2\n\n## X"},
		{"## more\nprose\n\n---\n", add("More", next), "## more\nprose\n\n- [ ] T1 · n\n  - Wave: 2\n\n---\n"},
		{"- [ ] a\n", add("", roles.Task{Depends: []string{"T9"}}), refused},
		{"- [ ] a\n", add("", roles.Task{ID: "../x"}), refused},
		{"<!-- note\n", add("", next), refused},
		{"\ufeff- [ ] a\r\n", set("verify", "none"), "\ufeff---\r\nverify: none\r\n---\r\n- [ ] a\r\n"},
		{"---\nverify: a   # why\nstop:  epic\n---\n", set("verify", `"b # c"`), "---\nverify: \"b # c\"   # why\nstop:  epic\n---\n"},
		{"---\nverify:\n- a\n- b\n\n# note\ntdd: no\n---\n", set("verify", ""), "---\n\n# note\ntdd: no\n---\n"},
		{"---\n# note\n---\n", set("limits", "{hours: 2}"), "---\n# note\nlimits: {hours: 2}\n---\n"},
		{"", set("verify", "a\nstop: epic"), refused},
		{"", set("verfy", "a"), refused},
		{"", set("stop", "T4"), refused},
	} {
		t.Run(test.src, func(t *testing.T) {
			tr := mustParse(t, test.src)
			err := test.edit(tr)
			if test.want != refused {
				must(t, err)
			} else if test.want = test.src; err == nil {
				t.Error("the edit was not refused")
			}
			equal(t, string(tr.Bytes()), test.want)
			equal(t, tr.Changed(), test.want != test.src)
			checkCurrent(t, tr)
		})
	}
}

func TestStampIDsReturnsTheHighest(t *testing.T) {
	for highest, want := range map[int]int{0: 7, 20: 21} {
		got, err := mustParse(t, sample).StampIDs(highest)
		must(t, err)
		equal(t, got, want)
	}
}

func TestRenderShowsCodeInDetailsAsItIs(t *testing.T) {
	got := string(Render(roles.Plan{Tasks: []roles.Task{{Title: "a", Details: "```yaml\nmodel: x\n```"}}}))
	if !strings.Contains(got, "  model: x\n") {
		t.Errorf("got %q", got)
	}
}
