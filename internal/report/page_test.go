package report_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/report"
	"epicloop/internal/report/page"
	"epicloop/roles"
)

func pageOf(v *report.View) []byte { return must(page.Render(v, must(v.Cost(nil)), false)) }

// inGit makes the fixture's folder a repository, and returns a way to commit files for a task.
func (f *fixture) inGit() (commit func(task string, files map[string]string)) {
	f.t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	run := func(args ...string) {
		cmd := exec.Command("git", append([]string{"-C", f.Root, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"}, args...)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			f.t.Fatalf("%v\n%s", err, out)
		}
	}
	run("init", "-q")
	f.Repo = must(git.Open(f.Root))
	return func(task string, files map[string]string) {
		for name, content := range files {
			f.must(os.WriteFile(filepath.Join(f.Root, name), []byte(content), 0o644))
		}
		run("add", "-A")
		run("commit", "-qm", "Do "+task+"\n\nEpic: e\nTask: "+task)
	}
}

func TestForeignTextStaysTextInThePage(t *testing.T) {
	// An escaped text holds no angle bracket, and a quoted attribute no quote.
	structure := func(text string) string {
		html := regexp.MustCompile(`"[^"<>]*"`).ReplaceAll(pageOf(worked(t, 6, text).view()), nil)
		html = regexp.MustCompile(`</?(code|strong)>`).ReplaceAll(html, nil)
		return string(bytes.Join(regexp.MustCompile(`<[^<>]*>`).FindAll(html, -1), nil))
	}
	if got, want := structure(hostile), structure(strings.Repeat("text ", 50)); got != want {
		t.Errorf("the text changed the page's elements:\n%s\nwant:\n%s", got, want)
	}
	html := pageOf(worked(t, 6, hostile).view())
	wantOwnLinks(t, html)
	if bytes.Contains(html, []byte("ZgotmplZ")) || bytes.ContainsAny(html, "\x1b\u009b\u202e") {
		t.Error("the page holds a value that html/template refused, or a control character")
	}
}

func wantOwnLinks(t *testing.T, html []byte) {
	t.Helper()
	ids := map[string]bool{}
	for _, id := range regexp.MustCompile(` id="([^"]*)"`).FindAllSubmatch(html, -1) {
		ids["#"+string(id[1])] = true
	}
	links := regexp.MustCompile(`<a [^>]*href="([^"]*)"`).FindAllSubmatch(html, -1)
	for _, link := range links {
		if !ids[string(link[1])] {
			t.Errorf("a link leads to %s", link[1])
		}
	}
	if len(links) == 0 {
		t.Error("the page has no links")
	}
}

func TestAModelsMarkdownHasNoHTMLLinkOrImage(t *testing.T) {
	for text, want := range map[string]string{
		"# Done\n- **a** `b`":                   "<h5>Done</h5>\n<ul>\n<li><strong>a</strong> <code>b</code></li>",
		"<script>\nalert(1)\n</script>":         "&lt;script&gt;<br>\nalert(1)",
		"a List<T> <img src=x onerror=y>":       "a List&lt;T&gt; &lt;img src=x onerror=y&gt;",
		"![x](https://example.invalid/x.png)":   "<p>![x](https://example.invalid/x.png)</p>",
		"[x](javascript:alert(1))":              "<p>[x](javascript:alert(1))</p>",
		"<javascript:alert(1)>":                 "<p>&lt;javascript:alert(1)&gt;</p>",
		"[x]\n\n[x]: javascript:alert(1)":       "<p>[x]: javascript:alert(1)</p>",
		"```\"><b>\n</pre>\n```":                `<code class="language-&quot;&gt;&lt;b&gt;">&lt;/pre&gt;`,
		"a&#x202e;b":                            "<p>a\ufffdb</p>",
		strings.Repeat(">", 3000) + " far down": `<div class="message"><pre>&gt;&gt;`,
	} {
		f := worked(t, 6, "text")
		f.must(f.AppendTelemetry([]epicstate.Event{{Event: epicstate.TaskStarted, TaskID: "T4"}, {T: noon, Event: epicstate.TurnEnded, TaskID: "T4", Role: roles.Engineer, Text: text}}))
		html := pageOf(f.view())
		wantOwnLinks(t, html)
		if !bytes.Contains(html, []byte(want)) || bytes.Contains(html, []byte("<img")) || bytes.Count(html, []byte("<script")) != 1 {
			t.Errorf("%.60q is not shown as %q", text, want)
		}
	}
}

func TestAHugeEpicGivesABoundedPage(t *testing.T) {
	html := pageOf(worked(t, 1300, strings.Repeat("long words ", 600)).view())
	wantOwnLinks(t, html)
	if len(html) > 8<<20 {
		t.Errorf("the page has %d bytes", len(html))
	}
	for _, want := range []string{
		"1300 tasks are too many to draw", "And 300 more tasks: <code>epicloop status --all --slug e</code>",
		"evidence: <code>epicloop log T650 --slug e</code>", "more turns and checks: <code>epicloop log --slug e</code>",
		"And 550 more: <code>epicloop report --json --slug e</code>", "[cut: the rest is in the tracker", `id="attempt-T1299-1"`,
	} {
		if !bytes.Contains(html, []byte(want)) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestDiffsAreRedactedAndBounded(t *testing.T) {
	f := worked(t, 6, "text")
	commit := f.inGit()
	commit("T3", nil)
	token := "ghp_" + strings.Repeat("aB3xY9", 6)
	commit("T1", map[string]string{"a lock.json": strings.Repeat("a line of the lock\n", 5000), "b.min.js": strings.Repeat("x", 200_000), "z.go": "token := \"" + token + "\"\n-- <b>\n"})
	commit("T2", map[string]string{"z.go": "two\n"})
	commit("T1", map[string]string{"again.go": "again\n"})
	v := f.view()
	diffs := v.Diffs([]*report.Task{&v.Tasks[0], &v.Tasks[1]}, nil)
	var got []string
	for _, d := range slices.Concat(diffs["T1"], diffs["T2"]) {
		for _, file := range d.Files {
			got = append(got, fmt.Sprintf("%s: %s +%d -%d cut %t", d.Subject, file.Path, file.Added, file.Removed, file.MoreLines > 0))
		}
	}
	want := []string{
		"Do T1: a lock.json +5000 -0 cut true", "Do T1: b.min.js +1 -0 cut true", "Do T1: z.go +2 -0 cut false",
		"Do T1: again.go +1 -0 cut false", "Do T2: z.go +1 -2 cut false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	html := string(pageOf(v))
	wantText(t, html, "[redacted]", "--- &lt;b&gt;", "more lines: <code>git show "+diffs["T1"][0].Commit[:12])
	if strings.Contains(html, token) {
		t.Error("the page holds a secret")
	}
}

func TestAttemptsKeepTheirOwnBriefs(t *testing.T) {
	lead := func(task string, verdict roles.Verdict, block, brief string) epicstate.Event {
		text := "Looked.\n```epicloop\nturn: 1\n" + block + "\n```\n" + brief
		return epicstate.Event{Event: epicstate.TurnEnded, Role: roles.Techlead, Turn: 1, TaskID: task, Verdict: verdict, Text: prose.ClipMiddle(text, 4000)}
	}
	said := func(task, text string) epicstate.Event {
		return epicstate.Event{Event: epicstate.TurnEnded, Role: roles.Engineer, TaskID: task, Text: prose.ClipMiddle(text, 4000)}
	}
	attempts := worked(t, 8, "text").view().Attempts([]epicstate.Event{
		lead("", "", "next: t5", "Five."), {Event: epicstate.TaskStarted, TaskID: "T5"},
		lead("", "", "", "Six."+strings.Repeat(" more", 1000)), {Event: epicstate.TaskStarted, TaskID: "T6"},
		said("T6", strings.Repeat("long ", 1000)), said("T5", "First."),
		lead("T5", "", "verdict: accept\nnext: T7", "Seven."),
		lead("T5", roles.Rework, "verdict: rework\nsummary: Too slow", "Speed up."), {Event: epicstate.GuardrailHit, TaskID: "T5", Type: "retry"},
		said("T5", "Second."), lead("T5", roles.Rework, "verdict: rework", "Still slow."), {Event: epicstate.TaskEnded, TaskID: "T5", Text: "no try left"},
	})
	var got []string
	for _, a := range slices.Concat(attempts["T5"], attempts["T6"]) {
		line := fmt.Sprintf("%d rework=%t %.9s cut=%t", a.Number, a.Rework, a.Brief.Text, a.Brief.Clipped)
		for _, s := range a.Steps {
			line += fmt.Sprintf(" | %s %.17q", s.Verdict, s.Text) + map[bool]string{true: " refused"}[s.Refused] + map[bool]string{true: " cut"}[s.Clipped]
		}
		got = append(got, line)
	}
	want := []string{
		`1 rework=false Five. cut=false |  "First." | accept "Looked." refused | rework "Too slow\n\nLooked."`,
		`2 rework=true Speed up. cut=false |  "Second." | rework "Looked." |  "Still slow."`,
		`1 rework=false Six. more cut=true |  "long long long lo" cut`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestAnAnsweredRunIsNoCrash(t *testing.T) {
	f := worked(t, 6, "text")
	f.Driver.Headless = true
	f.must(f.AppendTelemetry([]epicstate.Event{{Event: epicstate.RunEnded}, {Event: epicstate.Logged, Text: "T6 answered."}}))
	wantText(t, string(pageOf(f.view())), `class="outcome active"`, ">ready<", "<code>epicloop run --slug e</code>")
	f.must(f.AppendTelemetry([]epicstate.Event{{T: noon, Event: epicstate.TurnEnded, Role: roles.Techlead}}))
	wantText(t, string(pageOf(f.view())), `class="outcome failed"`, "no longer alive")
}

func TestThePageShowsTheProof(t *testing.T) {
	f := worked(t, 6, "text")
	h := must(f.Handoff("T1"))
	h.Experiments = roles.Experiments{
		Proof: roles.Proved, ProvedBy: "TestExit", Expectations: 3, Untried: []string{"no scratch tree could be made"},
		Changed: []roles.Expectation{{Test: "TestUsage", File: "main_test.go", Line: 9, Before: "code < 2", After: "code < 64", Message: "got 64"}},
	}
	f.handoff(*h)
	wantText(t, string(pageOf(f.view())), "proved: TestExit fails without the change", "no scratch tree could be made", "T1</a> changed what an old test expects",
		"main_test.go:9", `<pre class="removed">code &lt; 2</pre>`, `<pre class="added">code &lt; 64</pre>`, "got 64", "These are the first of 3", "<p>code review, low, text: text")
}
