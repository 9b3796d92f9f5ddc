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

// A sample's first file is the source, and its last is what that imports as, or the refusal.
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
				var got string
				imp, err := Read(path, "")
				if err != nil {
					got = "refused: " + strings.TrimPrefix(err.Error(), path+": ") + "\n"
				} else {
					got = describe(imp)
				}
				if *update {
					want.Data = []byte(got)
					write(t, ".", sample, string(txtar.Format(archive)))
				}
				if got != string(want.Data) {
					t.Errorf("got:\n%s\nwant:\n%s", got, want.Data)
				}
				if err != nil {
					return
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
		{"-[ ] a\n-[x] b\n<details>\n- [ ] c\n\n</details>\n", "", "T1 a;T2 b;T3 c;"},
		{"1. [ ] a\n  - [ ] step\n10. [ ] b\n  - [ ] step\n", "", "T1 a;T2 b;"},
		{"## Phase 1: A\n- [ ] b\n\n**Acceptance:**\n- [ ] c\n", "", "1 A;"},
		{"## Phase 1: A\nOne.\n\nTwo.\n- [ ] b\n", "", "1 A;"},
		{"## Phase 1: Validation\n- [ ] a\n## Later\n- [ ] b\n## Definition of Done\n- [ ] c\n", "", "T1 a;T2 b;"},
		{"## Steps\n1. a\n## Verification\n- [ ] b\n", "", "T1 a;"},
		{"## Acceptance criteria\n- [ ] a\n", "checklist", "T1 a;"},
		{"1. a\n2. b\n", "", "T1 a;T2 b;"},
		{"# Cache\n1. a\n## Risks\n1. b\n", "", "T1 a;"},
		{"# План\n## Риск 1: x\n## Фаза 1: A\n## Шаг 2. B\n", "", "1 A;2 B;"},
		{"## 步骤1：A\n## Étape 2 — B\n", "", "1 A;2 B;"},
		{"- [ ] T001 [P] — a:\n      - b\n", "", "T001 a:;"},
		{"### T001: Group\n- [ ] T002 a\n- [ ] T003 b\n", "", "T002 a;T003 b;"},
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

func TestStatusesAndDependencies(t *testing.T) {
	const four = "- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n- [ ] T004 d\n## Dependencies\n"
	for content, want := range map[string]string{
		`[{"title": "a", "complete": true}, {"title": "b", "completed": false}, {"title": "c", "done": true, "passes": false}]`: "done[] todo[] todo[] ",
		`[{"id": 1, "title": "a"}, {"id": 2, "title": "b", "dependsOn": [{"taskId": null, "id": 1}, null]}]`:                    "todo[] todo[1] ",
		"## Step 1: a\n**Status**: ✅ Complete\n## Step 2: b\nStatus: not done\n":                                                "done[] todo[] ",
		"- [ ] 1. a\n- [ ] 1.1 b\n- [ ]* 1.2 c\n- [x] 1.3 d\n- [ ] 10. e\n":                                                     "todo[1.1] todo[] deferred[] done[] todo[] ",
		four + "- Tests (T001-T002) before the core (T003–T004)\n":                                                              "todo[] todo[] todo[T001 T002] todo[T001 T002] ",
		four + "- T001 → T002, T003 → T004\n":                                                                                   "todo[] todo[T001] todo[] todo[T003] ",
		four + "- (T001, T002) -> (T003 and T004)\n":                                                                            "todo[] todo[] todo[T001 T002] todo[T001 T002] ",
		four + "- T004 depends on T001 through T002; T001 is like T003\n":                                                       "todo[] todo[] todo[] todo[T001 T002] ",
	} {
		got := ""
		for _, task := range read(t, write(t, t.TempDir(), "plan", content), "").Plan.Tasks {
			got += fmt.Sprintf("%s%s ", task.Status, task.Depends)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
}

func TestStepsOfATaskAreNotValidationCommands(t *testing.T) {
	imp := read(t, write(t, t.TempDir(), "plan", "## Validation Commands\n- `make test`\n### Task 1: a\n- [ ] Run `make drop-db`\n```sh\nmake deploy\n```\n"), "")
	if got := imp.Plan.Settings.Verify; !reflect.DeepEqual(got, []string{"make test"}) || len(imp.Warnings) > 0 {
		t.Error(describe(imp))
	}
}

func TestBoxesThatAreNotReadAreNamed(t *testing.T) {
	const content = "- [ ] a\n\n[ ] b\n• [x] c\n# d\n    - [ ] e\n\n```\n- [ ] example\n```\n<!--\n- [ ] old\n-->\n```\n- [ ] f\n"
	if got := describe(read(t, write(t, t.TempDir(), "plan", content), "")); !strings.Contains(got, "were left out (line 3, 4, 6, 15)") {
		t.Error(got)
	}
}

func TestEveryLineOfWorkAndOrderIsAccountedFor(t *testing.T) {
	const steps = "## Step 1: a\n## Step 2: b\n## Step 3: c\n"
	for content, want := range map[string]string{
		"- plain\n- [ ] a\n- [WIP] b\n- group\n  - [ ] c\n":                                            "left out (line 1, 3)",
		"- [ ] a\n\n| b | [ ] |\n\nWrite `[ ]` for a box.\n":                                           "left out (line 3)",
		"- [ ] a\n- [ ] b\n## Later\n### Phase 2: c\nText.\n":                                          "left out (line 4)",
		steps + "## Progress\n| Step | Status |\n":                                                     "left out (line 5)",
		"## Phase 1: a\n- [ ] b\n## Ideas\n- [ ] c\n":                                                  "tasks too (line 4)",
		"# Notes\n" + strings.Repeat("Text.\n", 30) + "- [ ] a\n":                                      "only 1 of the source's 32 lines",
		steps + "Depends on: Step 1 (the table), Step 2\n":                                             "dependencies (line 4)",
		steps + "**Depends on**: the login work\n":                                                     "dependencies (line 4)",
		steps + "Start after phase 1.\n":                                                               "dependencies (line 4)",
		steps + "## Order\n| Step | Depends on |\n|-|-|\n| 3 | 1 |\n":                                  "dependencies (line 7)",
		steps + "## Dependency graph\n```\nStep 1 ── Step 3\n```\n":                                    "dependencies (line 6)",
		"- [ ] T001 a\n  - blocks: T002\n- [ ] T002 b\n":                                               "dependencies (line 2)",
		"- [ ] a\n- [ ] b (depends on task 1)\n":                                                       "dependencies (line 2)",
		`[{"id": 1, "title": "a", "blocks": [2], "deps": []}, {"id": 2, "title": "b", "blocks": [3]}]`: `under "blocks"`,
		steps + "**Depends on:** Step 1 (the table)\nGive up after 2 tries.\n":                         "",
		steps + "**Dependencies**: None\n":                                                             "",
	} {
		got := read(t, write(t, t.TempDir(), "plan", content), "").Warnings
		if len(got) != min(1, len(want)) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ name, content, format, want string }{
		{"a.json", "", "", "the file is empty"},
		{"a.md", " \n", "", "the file is empty"},
		{"a.md", "# Notes\nprose\n", "", "it has no checkboxes"},
		{"a.md", "```\n- [ ] a\n```\n", "", "checkboxes are in code"},
		{"a.md", "## Step 1: a\n", "checklist", "--format claude-plan"},
		{"a.md", "# Plan\n## 1. Goal\nText.\n## 2. Risks\nText.\n", "", "--spec FILE"},
		{"a.md", "- [ ] a\n", "ralphex", "### Task 1"},
		{"a.md", "- [ ] a\n", "speckit", `did you mean "spec-kit"`},
		{"a.md", "\xff\xfe-\x00", "", "save it as UTF-8"},
		{"a.md", "- [ ] T1 · a\n- [ ] T1 · b\n", "", "a.md:2:"},
		{"a.md", strings.Repeat("a", tracker.MaxBytes+1), "", "larger than 16 MB"},
		{"a.md", strings.Repeat("- [ ] a\n", 1_000_000), "", "more than 20000 tasks"},
		{"a.md", "\n" + strings.Repeat("> - ", 1_000_000) + "a", "", "line 2 is nested over 32 levels"},
		{"a.json", `{"tasks": [` + strings.Repeat(`{},`, 1_000_000) + `{}]}`, "", "more than 20000 tasks"},
		{"a.json", `{"tasks": [` + strings.Repeat(`{"subtasks": [`+strings.Repeat(`{},`, 99)+`{}]},`, 6000) + `{}]}`, "", "more than 1000000 JSON values"},
		{"a.json", `{"tasks": [{"details": "` + strings.Repeat(`a\n`, maxParts+1) + `"}]}`, "", "more than 1000000 lines"},
		{"a.md", "- [ ] a" + strings.Repeat("\n", maxParts+1), "", "more than 1000000 lines"},
		{"a.md", "- [ ] a\n# Validation Commands\n" + strings.Repeat("- `a`\n", 20_001), "", "more than 20000 validation commands"},
		{"a.md", strings.Repeat("# a\n", maxHeadings+1), "", "more than 100000 headings"},
		{"a.md", "- [ ] T001 a\n## Dependencies\n" + strings.Repeat("T001 ", 1001) + "blocks " + strings.Repeat("T001 ", 1000), "", "more than 1000000 dependencies"},
		{"a.md", strings.Repeat("## Step 1\n", 20_001), "", "more than 20000 tasks"},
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
