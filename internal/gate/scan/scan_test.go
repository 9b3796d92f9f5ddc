package scan

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"epicloop/roles"
)

// A change is a real patch, made by git from a sketch. In a sketch, "@ path" or
// "@ old -> new" starts a file, whose lines start with " ", "-" or "+", and
// "$ command" names a check.
type change struct {
	patch    string
	commands []string
	after    map[string][]byte
}

func sketch(t testing.TB, text string) change {
	t.Helper()
	c := change{after: map[string][]byte{}}
	before := map[string][]byte{}
	var from, to string
	for l := range strings.Lines(text) {
		switch l[0] {
		case '$':
			c.commands = append(c.commands, strings.TrimSpace(l[1:]))
		case '@':
			from, to, _ = strings.Cut(strings.TrimSpace(l[1:]), " -> ")
			to = cmp.Or(to, from)
		}
		if l[0] == ' ' || l[0] == '-' {
			before[from] = append(before[from], l[1:]...)
		}
		if l[0] == ' ' || l[0] == '+' {
			c.after[to] = append(c.after[to], l[1:]...)
		}
	}
	dir := t.TempDir()
	for tree, files := range map[string]map[string][]byte{"a": before, "b": c.after} {
		must(t, os.Mkdir(filepath.Join(dir, tree), 0o777))
		for name, content := range files {
			name = filepath.Join(dir, tree, name)
			must(t, os.MkdirAll(filepath.Dir(name), 0o777))
			must(t, os.WriteFile(name, content, 0o666))
		}
	}
	git := exec.Command("git", "diff", "--no-index", "--no-prefix", "-M", "-U3", "--no-color", "a", "b")
	git.Dir, git.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := git.Output()
	if len(out) == 0 {
		t.Fatalf("git diff printed nothing: %v", err)
	}
	c.patch = strings.NewReplacer("rename from a/", "rename from ", "rename to b/", "rename to ").Replace(string(out))
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c change) scan(t testing.TB) []roles.Finding {
	t.Helper()
	found, err := Diff(Input{Patch: strings.NewReader(c.patch), Commands: c.commands, Read: func(p string) []byte { return c.after[p] }})
	must(t, err)
	return found
}

// rules lists the findings' rules, with "!" before those that block.
func rules(found []roles.Finding) string {
	var names []string
	for _, f := range found {
		if f.Blocking {
			f.Rule = "!" + f.Rule
		}
		names = append(names, f.Rule)
	}
	return strings.Join(slices.Compact(names), " ")
}

// TestCases runs each "== name => rules" sketch, with either kind of line ending.
func TestCases(t *testing.T) {
	files, _ := filepath.Glob("testdata/cases/*.txt")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		for _, c := range strings.Split("\n"+strings.ReplaceAll(string(data), "\r", ""), "\n== ")[1:] {
			heading, text, _ := strings.Cut(c, "\n")
			name, want, _ := strings.Cut(heading, " =>")
			t.Run(name, func(t *testing.T) {
				for _, eol := range []string{"\n", "\r\n"} {
					found := sketch(t, strings.ReplaceAll(text+"\n", "\n", eol)).scan(t)
					if rules(found) != strings.TrimSpace(want) {
						t.Fatalf("with %q, want%s, got %+v", eol, want, found)
					}
				}
			})
		}
	}
}

func goTest(sign, name string) string {
	return fmt.Sprintf("%[1]sfunc Test%[2]s(t *testing.T) {\n%[1]s\tassert.True(t, Is%[2]s())\n%[1]s}\n", sign, name)
}

func TestIDSurvivesAReworkButNotAFurtherFault(t *testing.T) {
	id := func(text string) string { return sketch(t, "@ a_test.go\n"+text).scan(t)[0].ID }
	first := id(goTest("-", "Red") + goTest(" ", "Blue"))
	if moved := id("+// A comment.\n" + goTest(" ", "Blue") + goTest("-", "Red")); moved != first {
		t.Errorf("%s became %s on another line", first, moved)
	}
	if id(goTest("-", "Red")+goTest("-", "Blue")) == first {
		t.Errorf("a waiver of %s would cover a second deletion", first)
	}
}

func TestABigChangeGivesAShortList(t *testing.T) {
	text := "@ a.go\n+// TODO\n"
	for i := range 30 {
		text += fmt.Sprintf("@ p%02d_test.go\n", i)
		for j := range 10 {
			text += goTest("-", fmt.Sprintf("N%dx%d", i, j))
		}
	}
	found := sketch(t, text).scan(t)
	if len(found) != 6 || rules(found) != "!deleted-test placeholder" || !strings.HasSuffix(found[4].Text, "and 257 more (in 26 files)") {
		t.Errorf("got %+v", found)
	}
}

func TestThePatchAlone(t *testing.T) {
	filler := strings.Repeat(" \tstep()\n", 10)
	for want, text := range map[string]string{
		"!skipped-test":   "@ a_test.go\n func TestA(t *testing.T) {\n" + filler + "+\tt.Skip()\n" + filler + " }\n",
		"!lost-assertion": "@ a_test.go\n func TestA(t *testing.T) {\n" + filler + "-\tassert.True(t, ok)\n" + filler + " }\n",
		"!deleted-test":   "@ a_test.go\n package a\n" + goTest("-", "A"),
		"!edited-check":   "$ npm test\n@ package.json\n {\n" + filler + "-\"test\": \"jest\",\n+\"test\": \"true\",\n",
		"":                "@ logo.png\n-\x00a\n+\x00b\n@ min.test.js\n+" + strings.Repeat("expect(a/b,'c');", 1<<16) + "\n",
	} {
		c := sketch(t, text)
		found, err := Diff(Input{Patch: strings.NewReader(c.patch), Commands: c.commands})
		if err != nil || rules(found) != want {
			t.Errorf("want %q, got %+v, %v", want, found, err)
		}
	}
}

func TestABrokenPatchIsAnError(t *testing.T) {
	whole := sketch(t, "@ a_test.go\n"+goTest("-", "A")).patch
	for _, patch := range []string{"fatal: bad object\n", strings.TrimSuffix(whole, "-}\n")} {
		if _, err := Diff(Input{Patch: strings.NewReader(patch)}); err == nil {
			t.Errorf("no error for %q", patch)
		}
	}
}

func TestRedBeforeGreenFacts(t *testing.T) {
	for _, c := range []struct {
		text    string
		changes bool
		added   int
	}{
		{"@ a_test.go\n" + goTest("+", "A") + goTest("+", "B") + goTest(" ", "C"), true, 2},
		{"@ a_test.go\n" + goTest("-", "A"), false, -1},
		{"@ a.go\n" + goTest("+", "A"), false, 0},
		{"@ src/lib.rs\n+#[test]\n+fn adds() {}\n", true, 1},
		{"@ src/lib.rs\n+fn add() {}\n", false, 0},
		{"@ testdata/script/a.txtar\n+exec a\n", true, 0},
		{"@ latest/contest.py\n+def test_a(): pass\n", false, 0},
	} {
		patch := sketch(t, c.text).patch
		if changes, added := ChangesTests(strings.NewReader(patch)), CountTests(strings.NewReader(patch)); changes != c.changes || added != c.added {
			t.Errorf("%q: got %v, %d", c.text, changes, added)
		}
	}
}

func FuzzDiff(f *testing.F) {
	for _, name := range []string{"a_test.go", "test_a.py", "a.test.js", "a.rs", "ATest.java", "ATest.php", "a_spec.rb", "Makefile", "package.json", "pom.xml", "check.sh"} {
		f.Add(name, "func TestA(t *testing.T) {\n\tt.Error(`a`)\n}\ntest: $(A)\n\t./check.sh", "@Test\n#[test]\n/** @test */\ndef test_a():\n\tit('a', () => {\n\t\tskip\n})")
	}
	f.Fuzz(func(_ *testing.T, name, before, after string) {
		patch := fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1,%d +1,%d @@\n-%s\n+%s\n", name,
			strings.Count(before, "\n")+1, strings.Count(after, "\n")+1, strings.ReplaceAll(before, "\n", "\n-"), strings.ReplaceAll(after, "\n", "\n+"))
		_, _ = Diff(Input{Patch: strings.NewReader(patch), Commands: []string{"make test; npm test; ./check.sh", after}, Read: func(string) []byte { return []byte(after) }})
	})
}

// BenchmarkDiff scans a typical task. Run with -benchtime 1x, it is the cold
// scan of a fresh process, as in the hook.
func BenchmarkDiff(b *testing.B) {
	text := "$ go test ./...\n@ a.go\n" + strings.Repeat("+func add(a, b int) error {\n+\tif err := f(a); err != nil {\n+\t\treturn err\n+\t}\n+\treturn g(b)\n+}\n", 20) + "@ a_test.go\n"
	for i := range 100 {
		text += goTest(" +"[i/80:i/80+1], fmt.Sprint("N", i))
	}
	c := sketch(b, text+goTest("-", "Gone"))
	for b.Loop() {
		c.scan(b)
	}
}
