package report_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/report/terminal"
	"epicloop/roles"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onTerminal prints everything that is meant to fit a terminal.
func onTerminal(t testing.TB, v *report.View) string {
	var out bytes.Buffer
	s := terminal.For(&out)
	s.Status(v, terminal.All)
	s.List(report.List(v.Epic.Project, noon))
	s.Cost(must(v.Cost(nil)), true)
	story := must(v.Story(nil))
	s.Story(story, false)
	if len(v.Tasks) > 0 {
		s.TaskStory(&v.Tasks[0], story)
	}
	if err := s.Flush(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantNarrow(t *testing.T, name, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if display.Width(line) > 80 || strings.ContainsAny(line, "\x1b\u009b\u202e\r") {
			t.Errorf("%s: %q is too wide, or not clean", name, line)
		}
	}
}

func TestTerminalTextIsHarmlessAndFits(t *testing.T) {
	text := onTerminal(t, worked(t, 6, hostile).view())
	wantNarrow(t, "hostile", text)
	wantText(t, text, "비밀번호를", "T5 failed", "T6 question")
}

func TestForeignTextStaysTextInMarkdown(t *testing.T) {
	for _, text := range []string{hostile, "# Heading", "1. item", "- [ ] box", "---", "![x](y) <b> &amp; $x$ ~~y~~ a@example.invalid \\", "``` ` ```"} {
		v := worked(t, 6, text).view()
		plain := worked(t, 6, "text").view()
		for name, docs := range map[string][2]string{"body": {v.Markdown(), plain.Markdown()}, "feature": {string(v.Feature()), string(plain.Feature())}} {
			got, want := strings.ReplaceAll(tagsOf(docs[0]), "<code>", ""), strings.ReplaceAll(tagsOf(docs[1]), "<code>", "")
			// Where the text is a whole file or line, it is Markdown before it reaches us.
			if name == "body" && text == hostile && got != want || regexp.MustCompile(`<(a|img|del|em|ol|input|hr|pre|!--)\b`).MatchString(got) {
				t.Errorf("%s with %q has the tags %s\nwant %s\n%s", name, text, got, want, docs[0])
			}
			outsideCode := regexp.MustCompile("(?m)^- (Check |File )?`.*$").ReplaceAllString(docs[0], "")
			if found := regexp.MustCompile(`(?i)#\d|gh-\d`).FindString(docs[0]) + regexp.MustCompile(`@\w|://`).FindString(outsideCode); found != "" {
				t.Errorf("%s holds %q", name, found)
			}
		}
	}
}

func TestPullRequestKeepsCodeSpans(t *testing.T) {
	for text, want := range map[string]string{
		"run `a_b *c*` twice":                    "run <code>a_b *c*</code> twice",
		"``a ` b`` and `<b>`":                    "<code>a ` b</code> and <code>&lt;b&gt;</code>",
		"one ` alone <b>":                        "one ` alone &lt;b&gt;",
		"`a | b`":                                "<td>a | b</td>",
		"\\`a\\` <b>":                            "\\<code>a\\</code> &lt;b&gt;",
		"cut `" + strings.Repeat("x", 300) + "`": "x…</code>",
	} {
		wantText(t, onGitHub(worked(t, 6, text).view().Markdown()), want)
	}
	f := worked(t, 6, "text")
	h := must(f.Handoff("T1"))
	h.Changed = []roles.Expectation{{Test: "TestGreet", Before: "want := `hi`"}}
	f.handoff(*h)
	wantText(t, onGitHub(f.view().Markdown()), "changed TestGreet: <code>want := `hi`</code> became nothing")
}

// tagsOf lists the elements that GitHub's Markdown makes of a document.
func tagsOf(markdown string) string {
	return strings.Join(regexp.MustCompile(`<[a-z!][^>]*>`).FindAllString(onGitHub(markdown), -1), "")
}

func onGitHub(markdown string) string {
	var html bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &html); err != nil {
		panic(err)
	}
	return html.String()
}

func TestPullRequestFitsGitHub(t *testing.T) {
	for _, text := range []string{"short", strings.Repeat("@", 1000), strings.Repeat("\u0301", 600)} {
		body := worked(t, 400, text).view().Markdown()
		if len(body) > 60_000 || !strings.Contains(body, "more; `epicloop report` has them all") || !strings.Contains(body, "## Decisions") {
			t.Errorf("the body has %d bytes, and ends %q", len(body), body[len(body)-200:])
		}
	}
}

func TestFailingLine(t *testing.T) {
	for tail, want := range map[string]string{
		"--- FAIL: TestAdd\n    a_test.go:9: got 1, want 2\nFAIL\n": "a_test.go:9: got 1, want 2",
		"compiling\nmain.c:3: error: no type\nmake: *** Error 1\n":  "main.c:3: error: no type",
		"one\ntwo\n": "two",
		"":           "",
	} {
		if got := report.FailingLine(roles.Receipt{Tail: tail}); got != want {
			t.Errorf("FailingLine(%q) = %q", tail, got)
		}
	}
}
