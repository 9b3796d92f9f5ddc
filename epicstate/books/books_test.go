package books

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2027, 1, 2, 13, 0, 0, 0, time.FixedZone("", 3600))

// writers returns each writer, by file name, filing the given text.
func writers(text string) map[string]func([]byte) []byte {
	return map[string]func([]byte) []byte{
		"implementation-log.md": func(src []byte) []byte {
			return AppendLog(src, Entry{noon, "accept", []Field{{"Task", text}, {"Commit", ""}}})
		},
		"decision-log.md":  func(src []byte) []byte { return AddDecisions(src, "T1", noon, []string{text, text, " "}) },
		"risk-register.md": func(src []byte) []byte { return AddRisks(src, "T1", []string{text, text, " "}) },
		"state-of-epic.md": func(src []byte) []byte {
			return SetStanding(src, Standing{Title: "Log in", Slug: "login", Task: text, State: "paused", Lines: []string{text}, Next: "resume"})
		},
	}
}

func TestWriters(t *testing.T) {
	const (
		entry    = "## 2027-01-02T12:00:00+00:00 - accept\n\n- Task: x\n"
		decision = "x (T1, 2027-01-02)\n"
		standing = beginMark + "\n\n## Standing\n\nState: **paused**\n\n- x\n\nNext: resume\n\n" + endMark + "\n"
	)
	for _, test := range []struct{ file, src, want string }{
		{"implementation-log.md", "", "# Implementation Log\n\n" + entry},
		{"implementation-log.md", "# Log\n```\nopen", "# Log\n```\nopen\n```\n\n" + entry},
		{"implementation-log.md", entry + "- More: y\n", entry + "- More: y\n\n" + entry},
		{"implementation-log.md", entry + "\n## Later\n", entry + "\n## Later\n"},
		{"decision-log.md", "", "# Decision Log\n\n## Active Decisions\n\n- " + decision},
		{"decision-log.md", "## Active Decisions\n\n- None recorded yet.\n\n## Old\n\n- None recorded yet.\n",
			"## Active Decisions\n\n- " + decision + "\n## Old\n\n- None recorded yet.\n"},
		{"decision-log.md", "## Active decisions\n* a\n  b", "## Active decisions\n* a\n  b\n* " + decision},
		{"decision-log.md", "## Active Decisions\n## Old\n- x\n", "## Active Decisions\n\n- " + decision + "\n## Old\n- x\n"},
		{"decision-log.md", "## Active Decisions\n- x (T9, 2026-12-31)\n", "## Active Decisions\n- x (T9, 2026-12-31)\n"},
		{"risk-register.md", "", "# Risk Register\n\n## Active Risks\n\n| Id | Risk | Impact | Mitigation | Status |\n" +
			"| --- | --- | --- | --- | --- |\n| R1 | x (T1) |  |  | open |\n"},
		{"risk-register.md", "ID | What | Task\n:-- | -- | --\nR2 | a | T0\n\nR7 is gone.\n", "ID | What | Task\n:-- | -- | --\nR2 | a | T0\n| R8 | x | T1 |\n\nR7 is gone.\n"},
		{"risk-register.md", "| Risk | Status |\n|-|-|\n| TBD | open |\n", "| Risk | Status |\n|-|-|\n| x (T1) | open |\n"},
		{"state-of-epic.md", "", "# State Of Epic\n\nEpic: Log in\nSlug: `login`\nActive phase: none\nActive task: x\n\n" + standing},
		{"state-of-epic.md", "# S\n**Active task:** a\nActive phase:\n## Mine\n", "# S\n**Active task:** x\nActive phase: none\n\n" + standing + "\n## Mine\n"},
		{"state-of-epic.md", "## Mine\n" + beginMark + "\nold\n" + endMark + "\nkept", "Active phase: none\nActive task: x\n\n## Mine\n" + standing + "kept"},
		{"state-of-epic.md", "# S\n" + beginMark + "\nkept\n", "# S\n\nActive phase: none\nActive task: x\n\n" + standing + "\n" + beginMark + "\nkept\n"},
	} {
		for _, form := range [][2]string{{"", "\n"}, {"\ufeff", "\r\n"}} {
			if test.src == "" && form[0] != "" {
				continue
			}
			save := func(s string) string { return form[0] + strings.ReplaceAll(s, "\n", form[1]) }
			write := writers("x")[test.file]
			got := write([]byte(save(test.src)))
			if want := save(test.want); string(got) != want || string(write(got)) != want {
				t.Errorf("%s %q:\n  got %q\nagain %q\n want %q", test.file, save(test.src), got, write(got), want)
			}
		}
	}
}

func TestReaders(t *testing.T) {
	got := Decisions([]byte("## Active Decisions\n- a\n  b\n- None recorded.\n### More\n- c\n## Old\n- d\n"))
	if !slices.Equal(got, []string{"a b", "c"}) {
		t.Errorf("decisions: %q", got)
	}
	got = Risks([]byte("| Id | Risk | Status |\n|-|-|-|\n| R1 | a \\| b | open |\n| R2 | c | **Closed** today |\n| R3 | d |\n## Retired\n|Risk|\n|-|\n|e|\n"))
	if !slices.Equal(got, []string{"a | b", "d"}) {
		t.Errorf("risks: %q", got)
	}
	for src, want := range map[string]string{
		"## Problem\r\np\r\n## Desired Outcome\r\n- a <!-- x -->b\r\n<!-- y\r\n## z -->\r\n- c\r\n## Scope\r\ns": "- a b\n- c",
		"## Problem\np\n## Desired Outcome\n<!-- say it here -->\nTBD":                                           "p",
		"# Title\n> note\n\nfirst\nlines\n\nsecond":                                                              "first lines",
		"": "",
	} {
		if got := Goal([]byte(src)); got != want {
			t.Errorf("Goal(%q) = %q, want %q", src, got, want)
		}
	}
}

func FuzzTextStaysOneEntry(f *testing.F) {
	for _, text := range []string{"a\n## Old\n- b", "a | b \\| c", "<!-- a", "```", "- [ ] a", "1. a", "`<a>` <b>", "a\n" + endMark, endMark, "Active phase: a"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text += "."
		if isPlaceholder(inline(text)) {
			return
		}
		for file, write := range writers(text) {
			got, plain := write(nil), writers("x")[file](nil)
			if len(read(string(got)).blocks) != len(read(string(plain)).blocks) || strings.Count(string(got), "\n") != strings.Count(string(plain), "\n") ||
				len(Decisions(got)) != len(Decisions(plain)) || len(Risks(got)) != len(Risks(plain)) {
				t.Errorf("%s changed shape: %q", file, got)
			}
			if again := write(got); string(again) != string(got) {
				t.Errorf("%s: %q became %q", file, got, again)
			}
		}
	})
}

func TestCorpus(t *testing.T) {
	const corpus = "../../../shared/corpus/epic-loop"
	if _, err := os.Stat(corpus); err != nil {
		t.Skip("needs the corpus in ../shared")
	}
	for _, epic := range []string{"epic-ai-lint", "epic-multi-source"} {
		load := func(name string) []byte {
			src, err := os.ReadFile(filepath.Join(corpus, epic, name))
			if err != nil {
				t.Fatal(err)
			}
			return src
		}
		for file, write := range writers("something new") {
			src := load(file)
			got := write(src)
			rest := string(got)
			for line := range strings.Lines(string(src)) {
				if _, after, ok := strings.Cut(rest, line); ok {
					rest = after
				} else if !strings.HasPrefix(line, "Active ") {
					t.Errorf("%s/%s lost %q", epic, file, line)
				}
			}
			if !strings.Contains(string(got), "something new") || string(write(got)) != string(got) {
				t.Errorf("%s/%s: not written exactly once", epic, file)
			}
			for name, list := range map[string]func([]byte) []string{"decision-log.md": Decisions, "risk-register.md": Risks} {
				if before, after := list(src), list(got); name == file && (len(before) < 4 || len(after) != len(before)+1) {
					t.Errorf("%s/%s: %d entries, then %d", epic, file, len(before), len(after))
				}
			}
		}
		if goal := Goal(load("docs/problem-framing.md")); len(goal) < 100 || strings.Contains(goal, "## ") {
			t.Errorf("%s: goal %q", epic, goal)
		}
	}
}
