package report_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/report/page"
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
			got, want := tagsOf(docs[0]), tagsOf(docs[1])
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

// tagsOf lists the elements that GitHub's Markdown makes of a document.
func tagsOf(markdown string) string {
	var html bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &html); err != nil {
		panic(err)
	}
	return strings.Join(regexp.MustCompile(`<[a-z!][^>]*>`).FindAllString(html.String(), -1), "")
}

func TestPullRequestFitsGitHub(t *testing.T) {
	for _, text := range []string{"short", strings.Repeat("@", 1000), strings.Repeat("\u0301", 600)} {
		body := worked(t, 400, text).view().Markdown()
		if len(body) > 60_000 || !strings.Contains(body, "more; `epicloop report` has them all") || !strings.Contains(body, "## Decisions") {
			t.Errorf("the body has %d bytes, and ends %q", len(body), body[len(body)-200:])
		}
	}
}

func pageOf(v *report.View) []byte { return must(page.Render(v, must(v.Cost(nil)), false)) }

func TestForeignTextStaysTextInThePage(t *testing.T) {
	// An escaped text holds no angle bracket, and a quoted attribute no quote.
	structure := func(text string) string {
		html := regexp.MustCompile(`"[^"<>]*"`).ReplaceAll(pageOf(worked(t, 6, text).view()), nil)
		html = regexp.MustCompile(`</?code>`).ReplaceAll(html, nil)
		return string(bytes.Join(regexp.MustCompile(`<[^<>]*>`).FindAll(html, -1), nil))
	}
	if got, want := structure(hostile), structure("text"); got != want {
		t.Errorf("the text changed the page's elements:\n%s\nwant:\n%s", got, want)
	}
	html := pageOf(worked(t, 6, hostile).view())
	links := regexp.MustCompile(`<a [^>]*href="([^"]*)"`).FindAllSubmatch(html, -1)
	for _, link := range links {
		if id, own := bytes.CutPrefix(link[1], []byte("#")); !own || !bytes.Contains(html, []byte(`id="`+string(id)+`"`)) {
			t.Errorf("a link leads to %s", link[1])
		}
	}
	if len(links) == 0 || bytes.Contains(html, []byte("%!")) {
		t.Error("the page has no links, or a format that does not fit its values")
	}
}

func TestAHugeGraphIsDrawnOnce(t *testing.T) {
	for tasks, want := range map[int]int{6: 2, 1001: 1} {
		if got := bytes.Count(pageOf(worked(t, tasks, "text").view()), []byte(`data-task="T1"`)); got != want {
			t.Errorf("of %d tasks, T1 is drawn %d times, want %d", tasks, got, want)
		}
	}
}

func TestPageInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	file := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(file, pageOf(worked(t, 500, hostile).view()), 0o644); err != nil {
		t.Fatal(err)
	}
	// Not t.TempDir, which fails the test if one of Chromium's helpers is still writing there.
	home := must(os.MkdirTemp("", "chromium"))
	defer os.RemoveAll(home)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), chromium, "--headless", "--no-sandbox", "--disable-background-networking", "--disable-gpu",
		"--disable-dev-shm-usage", "--user-data-dir="+filepath.Join(home, "profile"), "--dump-dom", "file://"+file+"#task-T7")
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, &stderr
	dom, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	// The page's own script ran under its policy, and the titles' did not.
	for part, want := range map[string]bool{`id="task-T7" open=""`: true, `id="phase-phase-1" open=""`: true, `id="task-T8" open`: false, "<title>run<": false, "<img": false} {
		// Chromium may leave angle brackets as they are inside an attribute.
		if bytes.Contains(regexp.MustCompile(` title="[^"]*"`).ReplaceAll(dom, nil), []byte(part)) != want {
			t.Errorf("the page holds %s: %t", part, !want)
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
