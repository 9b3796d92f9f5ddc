package importer

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"epicloop/epicstate/tracker"
)

var update = flag.Bool("update", false, "rewrite each sample's want section")

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// read imports a file, and checks that the plan survives a tracker.
func read(t testing.TB, path, format string) *Import {
	t.Helper()
	imp, err := Read(path, format)
	if err != nil {
		t.Fatal(err)
	}
	again, err := tracker.Parse("tracker.md", tracker.Render(imp.Plan))
	if err != nil {
		t.Fatal(err)
	}
	for i := range min(len(again.Plan.Tasks), len(imp.Plan.Tasks)) {
		again.Plan.Tasks[i].Line = imp.Plan.Tasks[i].Line
	}
	if !reflect.DeepEqual(again.Plan, imp.Plan) {
		t.Fatalf("a tracker changed the plan from\n%+v\nto\n%+v", imp.Plan, again.Plan)
	}
	return imp
}

func describe(imp *Import) string {
	text := "format: " + imp.Format + "\n"
	for _, doc := range imp.Docs {
		text += "doc: " + doc.Name + "\n"
	}
	for _, warning := range imp.Warnings {
		text += "warning: " + warning + "\n"
	}
	return text + string(tracker.Render(imp.Plan))
}

// A sample's first file is the source, and its last is what that imports as.
func TestSamples(t *testing.T) {
	samples, _ := filepath.Glob("testdata/*.txtar")
	if len(samples) < len(Formats()) {
		t.Fatalf("only %d samples", len(samples))
	}
	variants := map[string]func(string) string{
		"as written": func(s string) string { return s },
		"Windows":    func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":         func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"unended":    strings.TrimSpace,
	}
	for _, sample := range samples {
		for name, vary := range variants {
			t.Run(filepath.Base(sample)+"/"+name, func(t *testing.T) {
				archive, err := txtar.ParseFile(sample)
				if err != nil {
					t.Fatal(err)
				}
				dir, want := filepath.Join(t.TempDir(), "a [b]"), &archive.Files[len(archive.Files)-1]
				for _, file := range archive.Files {
					write(t, dir, file.Name, vary(string(file.Data)))
				}
				path := filepath.Join(dir, archive.Files[0].Name)
				imp := read(t, path, "")
				if *update {
					want.Data = []byte(describe(imp))
					write(t, ".", sample, string(txtar.Format(archive)))
				}
				if got := describe(imp); got != string(want.Data) {
					t.Errorf("got:\n%s\nwant:\n%s", got, want.Data)
				}
				if string(imp.Docs[0].Content) != vary(string(archive.Files[0].Data)) {
					t.Error("the copy of the source differs from it")
				}
				if forced := read(t, path, strings.ToUpper(imp.Format)); !reflect.DeepEqual(forced, imp) {
					t.Errorf("naming the format gave:\n%s", describe(forced))
				}
			})
		}
	}
}

func TestWhatCountsAsATask(t *testing.T) {
	for _, c := range []struct{ content, format, want string }{
		{"### Task 1: A\n- [ ] b\n- [ ] c\n", "checklist", "T1 b;T2 c;"},
		{"-\u00a0[\u00a0]\u00a0a\n\x1b[32m- [ ] b\x1b[0m\n", "", "T1 a;T2 b;"},
		{"## Step 1: A\n- [ ] b\n", "", "T1 b;"},
		{"## Work\n- [ ] a\n## Usage\n### Step 1: B\n", "", "T1 a;"},
		{"## Phase A: x\n### Step 1: A\n## Phase B: B\n", "", "1 A;B B;"},
		{"# Plan\n## 1. Why\n## 2. Implementation\n### 2.1 A\n### 2.2 B\n", "", "2.1 A;2.2 B;"},
		{`{"a": {"tasks": [{"id": 1, "title": "A"}]}, "B": {"tasks": [{"id": 1, "title": "B"}]}}`, "taskmaster:B", "1 B;"},
		{`[{"description": "A", "steps": ["b"], "passes": false}]`, "", "T1 A;"},
		{"- [ ] T7 · A\n", "epic-loop", "T7 A;"},
	} {
		got := ""
		for _, task := range read(t, write(t, t.TempDir(), "plan", c.content), c.format).Plan.Tasks {
			got += task.ID + " " + task.Title + ";"
		}
		if got != c.want {
			t.Errorf("%q as %q: got %q, want %q", c.content, c.format, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ name, content, format, want string }{
		{"a.md", " \n", "", "the file is empty"},
		{"a.md", "# Notes\nprose\n", "", "it has no checkboxes"},
		{"a.md", "```\n- [ ] a\n```\n", "", "checkboxes are in code"},
		{"a.md", "## Step 1: a\n", "checklist", "--format claude-plan"},
		{"a.md", "- [ ] a\n", "ralphex", "### Task 1"},
		{"a.md", "- [ ] a\n", "speckit", `did you mean "spec-kit"`},
		{"a.md", "\xff\xfe-\x00", "", "save it as UTF-8"},
		{"a.md", "- [ ] T1 · a\n- [ ] T1 · b\n", "", "a.md:2:"},
		{"a.md", strings.Repeat("a", tracker.MaxBytes+1), "", "larger than 16 MB"},
		{"a.md", strings.Repeat("- [ ] a\n", 1_000_000), "", "more than 20000 tasks"},
		{"a.md", "\n" + strings.Repeat("> - ", 1_000_000) + "a", "", "line 2 is nested over 32 levels"},
		{"a.json", `{"tasks": [` + strings.Repeat(`{},`, 1_000_000) + `{}]}`, "", "more than 20000 tasks"},
		{"a.json", `{"tasks": [` + strings.Repeat(`{"subtasks": [`+strings.Repeat(`{},`, 99)+`{}]},`, 6000) + `{}]}`, "", "more than 500000 objects"},
		{"a.md", strings.Repeat("## Step 1\n", 100_000), "", "more than 20000 tasks"},
		{"a.json", `{"tasks": ` + strings.Repeat("[", 40), "", "nested over 32 levels"},
		{"a.json", "{\n\"tasks\": [\n{},]}", "", "a.json:3: not valid JSON"},
		{"a.json", "{\"tasks\": [\n{\"subtasks\": 3}]}", "", "a.json:2: Tasks.Subtasks cannot hold a JSON number"},
		{"a.json", `{"name": "a"}`, "", "no userStories"},
		{"a.json", `{"userStories": []}`, "", "list of tasks is empty"},
		{"a.json", `{"userStories": [{}], "tasks": [{}]}`, "", "both ralph and taskmaster"},
		{"a.json", `{"completedTasks": []}`, "", "project-plan.json"},
		{"a.json", `{"a": {"tasks": [{}]}}`, "taskmaster:b", `the tags with tasks are ["a"]`},
	} {
		if _, err := Read(write(t, t.TempDir(), c.name, c.content), c.format); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestLinkedCompanionIsLeftOut(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(write(t, t.TempDir(), "private", "secret"), filepath.Join(dir, "spec.md")); err != nil {
		t.Skip("no symbolic links:", err)
	}
	imp := read(t, write(t, dir, "tasks.md", "- [ ] T001 a\n"), "")
	if len(imp.Docs) != 1 || !strings.Contains(describe(imp), "spec.md was not kept") {
		t.Error(describe(imp))
	}
}

func TestDocNames(t *testing.T) {
	var imp Import
	for _, c := range [][2]string{{"../a b.md", "a-b.md"}, {"A/B.md", "A-B-2.md"}, {"con.md", "doc-con.md"}, {"..", "doc"}, {"계획.md", "계획.md"}, {".git", "git"}} {
		if imp.Keep(c[0], nil); imp.Docs[len(imp.Docs)-1].Name != c[1] {
			t.Errorf("%q became %q, want %q", c[0], imp.Docs[len(imp.Docs)-1].Name, c[1])
		}
	}
}

func FuzzRead(f *testing.F) {
	samples, _ := filepath.Glob("testdata/*.txtar")
	for _, sample := range samples {
		if archive, err := txtar.ParseFile(sample); err == nil {
			f.Add(string(archive.Files[0].Data))
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		path := write(t, dir, "plan", content)
		if _, err := Read(path, ""); err == nil {
			read(t, path, "")
		} else if strings.Contains(err.Error(), "would change its meaning") {
			t.Fatal(err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, n := range []int{200, 2000, tracker.MaxTasks} {
		var markdown, stories strings.Builder
		for i := 1; i <= n; i++ {
			fmt.Fprintf(&markdown, "- [ ] T%03d [P] Build part %[1]d (depends on T%03d)\n  - [ ] write it\n  - [ ] test it\n", i, max(i-1, 1))
			fmt.Fprintf(&stories, `,{"id": "US-%d", "title": "Build a part", "priority": %d, "acceptanceCriteria": ["a", "b"], "passes": false}`, i, n-i)
		}
		for _, c := range [][2]string{{SpecKit, markdown.String()}, {Ralph, `{"userStories": [` + stories.String()[1:] + `]}`}} {
			path := write(b, b.TempDir(), "plan", c[1])
			b.Run(fmt.Sprint(c[0], "/", n), func(b *testing.B) {
				for b.Loop() {
					if _, err := Read(path, ""); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
