package workspace_test

import (
	"fmt"
	"maps"
	"testing"
)

func TestRestoreOverwritesNoEdit(t *testing.T) {
	needUnix(t)
	const old, task = "1\n2\n3\n4\n5\n", "task\n2\n3\n4\n5\n"
	for name, c := range map[string]struct {
		since, want files
		did         string // what was written, merged, put beside and missed
	}{
		"untouched":    {nil, files{"x": task, "gone": ""}, "[gone x] [] [] []"},
		"another line": {files{"x": "1\n2\n3\n4\nmine\n"}, files{"x": "task\n2\n3\n4\nmine\n"}, "[gone] [x] [] []"},
		"the same line": {
			files{"x": "mine\n2\n3\n4\n5\n", "x.restored": "taken"},
			files{"x": "mine\n2\n3\n4\n5\n", "x.restored": "taken", "x.restored-2": task}, "[gone] [] [x.restored-2] []",
		},
		"no text":        {files{"x": old + "\x00"}, files{"x": old + "\x00", "x.restored": task}, "[gone] [] [x.restored] []"},
		"a link":         {files{"x": "-> y", "y": old + "6\n"}, files{"x": old + "6\n", "x.restored": task}, "[gone] [] [x.restored] []"},
		"a folder":       {files{"x/f": "mine"}, files{"x/f": "mine", "x.restored": task}, "[gone] [] [x.restored] []"},
		"a deleted file": {files{"gone": "mine"}, files{"gone": "mine"}, "[x] [] [] [gone]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files{"x": old, "gone": old})
			f.shelve(f.work(func() {
				f.write(files{"x": task})
				f.remove("gone")
			}))
			if c.since["x/f"] != "" {
				f.remove("x")
			}
			f.write(c.since)
			if r := f.restore("t1"); fmt.Sprint(r.Written, r.Merged, r.Beside, r.Missed) != c.did {
				t.Errorf("did %+v, want %s", r, c.did)
			}
			f.holds(c.want)
			once := f.contents()
			if f.restore("T1/1"); !maps.Equal(f.contents(), once) {
				t.Errorf("a second restore made %q of %q", f.contents(), once)
			}
		})
	}
}

func TestRestoreLeavesAFilePrivate(t *testing.T) {
	needUnix(t)
	f := newFixture(t, files{"x": "old"})
	f.shelve(f.work(func() { f.write(files{"x": "task"}) }))
	f.chmod("x", 0o600)
	f.restore("T1")
	f.holds(files{"x": "task"})
	f.hasMode("x", 0o600)
}
