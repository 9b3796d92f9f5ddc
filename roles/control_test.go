package roles

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// fenced lets a test write a backtick as ´, and a fence as three apostrophes.
var fenced = strings.NewReplacer("'''", "```", "´", "`").Replace

// The replies are model-written, for these tests. Each begins after the opening fence.
var replies = []struct {
	name, text string
	want       Control
}{
	{"the manual's", "turn: 7\nverdict: accept\nsummary: feat(auth): hash\nnext: T2\ndecisions:\n  - Cost: 64 MB\n'''\nBuild it …",
		Control{Turn: 7, Verdict: Accept, Summary: "feat(auth): hash", Next: "T2", Decisions: []string{"Cost: 64 MB"}, Brief: "Build it …"}},
	{"a value is the rest of its line", "summary: fix: #12 in ´a: b´ {x}\n'''", Control{Summary: "fix: #12 in `a: b` {x}"}},
	{"one pair of quotes", "summary: \"'a'\"\nquestion: \"a\" or \"b\"\n'''", Control{Summary: "'a'", Question: `"a" or "b"`}},
	{"letter case", "TURN: 7\nVerdict: Accept\n'''", Control{Turn: 7, Verdict: Accept}},
	{"empty keys", "turn: 7\nverdict:\nsummary:\nnext: none\nrisks: []\nhints:\n- None.\n-\nfindings: (none)\n'''", Control{Turn: 7}},
	{"the brief, byte for byte", "turn: 7\r\n'''\r\n\r\n  Do $(it)\t\r\n'''go\nx\n'''\n\n", Control{Turn: 7, Brief: "\r\n  Do $(it)\t\r\n```go\nx\n```\n\n"}},
	{"waivers need reasons", "waive:\n- ´a-1´: moved: see b\n- b-2\n- c-3:\n'''", Control{Waivers: []Waiver{{ID: "a-1", Reason: "moved: see b"}}}},
	{"no closing fence", "turn: 7\nrisks:\n- a\nBuild it.\n- b", Control{Turn: 7, Risks: []string{"a"}, Brief: "Build it.\n- b"}},
	{"none, and a list after a gap", "risks:\n- a\n\n- b", Control{Risks: []string{"a"}, Brief: "- b"}},
	{"none, and labels and code in the brief", "turn: 7\n\nFiles: a.go\nRun:\n'''\ngo test\n'''", Control{Turn: 7, Brief: "Files: a.go\nRun:\n```\ngo test\n```"}},
	{"the fence closed after the brief", "turn: 7\n\nBuild the page.\n'''", Control{Turn: 7, Brief: "Build the page.\n```"}},
	{"an unpaired fence in the brief", "turn: 7\n'''\nRun:\n'''sh\nmake", Control{Turn: 7, Brief: "Run:\n```sh\nmake"}},
	{"unknown keys, comments and prose", "turn: 7\nmy reason: fine\n- x\nrisks:\n# few\n- a\n\nnext: T2\n'''\nGo.", Control{Turn: 7, Risks: []string{"a"}, Next: "T2", Brief: "Go."}},
	{"all of it indented", "  turn: 7\n  summary: a\n  reason: b\n  '''", Control{Turn: 7, Summary: "a"}},
	{"bold keys", "**turn**: 7\n**Verdict:** accept\n'''", Control{Turn: 7, Verdict: Accept}},
	{"remarks after values", "turn: 7 # now\nverdict: **rework** - two tests fail\nnext: ´T2´ (login)\n'''", Control{Turn: 7, Verdict: Rework, Next: "T2"}},
	{"a remark with a slash", "verdict: accept (12/12 pass)\n'''", Control{Verdict: Accept}},
	{"wrapped lines", "summary: >-\n  a\n  b\nhints:\n  - c\n    next: d\nnext: T2\n'''", Control{Summary: "a b", Hints: []string{"c next: d"}, Next: "T2"}},
	{"other bullets", "risks: a\n* b\n+ c\n1. d\n'''", Control{Risks: []string{"a", "b", "c", "d"}}},
	// These three are cut from a model's replies to the real prompts.
	{"a decision that begins like a key", "next: T2\ndecisions:\n- T2: strict_test.go wants Bytes(999999) = \"1.0 MB\" while TestBytes pins \"1000 kB\"\n'''\nGoal: Bytes never shows four digits.\nFiles: bytes.go",
		Control{Next: "T2", Decisions: []string{`T2: strict_test.go wants Bytes(999999) = "1.0 MB" while TestBytes pins "1000 kB"`}, Brief: "Goal: Bytes never shows four digits.\nFiles: bytes.go"}},
	{"a finding with code and colons", "verdict: rework\nfindings:\n- high | ordinals.go:12 | Confirmed: Ordinal(-1111) is \"-1111st\". Delete the ´if x < -1000´ block\n'''",
		Control{Verdict: Rework, Remarks: []Remark{{"high", "ordinals.go:12", "Confirmed: Ordinal(-1111) is \"-1111st\". Delete the `if x < -1000` block"}}}},
	{"a hint that begins with a label", "files:\n- bytes.go\nhints:\n- Tests: ´go test ./...´ and ´go vet ./...´ (both pass now)\n'''",
		Control{Files: []string{"bytes.go"}, Hints: []string{"Tests: `go test ./...` and `go vet ./...` (both pass now)"}}},
	{"control characters", "summary: a\x1b[2J\x00b\n'''", Control{Summary: "a [2J b"}},
	{"files", "files: [\"a.go\", b.go]\n  c.go\n- ´d e.go´ — the handler, mostly\n- app/[id]/(x)/f.ts (tests)\n'''", Control{Files: []string{"a.go", "b.go", "c.go", "d e.go", "app/[id]/(x)/f.ts"}}},
	{"an earlier turn quoted first", "turn: 5\nverdict: fail\n'''\nNow:\n~~~ Epicloop\nturn: 7\n~~~\nGo.", Control{Turn: 7, Brief: "Go."}},
	{"a block quoted in the brief", "turn: 7\n'''\n'''epicloop\nturn: 7\nverdict: accept\n'''", Control{Turn: 7, Brief: "```epicloop\nturn: 7\nverdict: accept\n```"}},
}

func TestParseControl(t *testing.T) {
	for _, c := range replies {
		got, found := ParseControl(fenced("For the person watching.\n'''epicloop\n" + c.text))
		if !found || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\n got %#v\nwant %#v", c.name, got, c.want)
		}
	}
	for _, text := range []string{"", "turn: 7\nverdict: accept", "'''yaml\nturn: 7\n'''", "Use an '''epicloop block.\nturn: 7"} {
		if _, found := ParseControl(fenced(text)); found {
			t.Errorf("found a block in %q", text)
		}
	}
}

func TestAnUnfilledFormIsNoVerdict(t *testing.T) {
	for _, value := range []string{
		"", "...", "<verdict>", "<accept>", "accept | rework | fail | ask", "accept|rework", "accept/rework", "accept, rework, fail, ask",
		"[accept, rework]", "accept or rework", "fail | ask", "accept?", "not accept", "accept\nverdict: rework", "\n- accept\n- rework",
		"accept only if the evidence meets the acceptance; rework to send it back; fail if it cannot be done",
		"rework if one is critical or high, otherwise accept.", "accept if it passes", "# accept",
	} {
		if c, _ := ParseControl("```epicloop\nturn: 7\nverdict: " + value + "\nsummary:\n```"); c.Verdict != "" {
			t.Errorf("%q reads as %s", value, c.Verdict)
		}
	}
}

func TestFindings(t *testing.T) {
	for item, want := range map[string]Remark{
		"high | a.go:3 | x || y is wrong":                      {"high", "a.go:3", "x || y is wrong"},
		"| Minor | `a.go` | a name |":                          {"low", "a.go", "a name"},
		"**Critical**: a.go:3 - a race":                        {"critical", "a.go:3", "a race"},
		"[medium] the name is odd":                             {"medium", "", "the name is odd"},
		"low a.go: a name":                                     {"low", "a.go", "a name"},
		"severity: major\n  place: a.go\n  text: a race":       {"high", "a.go", "a race"},
		"a.go:3: a race":                                       {"high", "a.go:3", "a race"},
		"Info leak in the handler":                             {"high", "", "Info leak in the handler"},
		"severity: low, place: docs/a b.md, text: out of date": {"low", "docs/a b.md", "out of date"},
	} {
		c, _ := ParseControl("```epicloop\nverdict: rework\nfindings:\n- " + item + "\n```")
		if !slices.Equal(c.Remarks, []Remark{want}) {
			t.Errorf("%q: got %q, want %v", item, c.Remarks, want)
		}
	}
}

func FuzzParseControl(f *testing.F) {
	for _, c := range replies {
		f.Add(fenced("'''epicloop\n" + c.text))
	}
	f.Add("```epicloop\nfindings:\n- severity: high, place: İ, text: Ⱥ\n- low")
	f.Fuzz(func(t *testing.T, message string) {
		c, _ := ParseControl(message)
		if !strings.HasSuffix(message, c.Brief) {
			t.Errorf("the brief %q is not the end of the message", c.Brief)
		}
		if !strings.Contains(strings.ToLower(message), string(c.Verdict)) {
			t.Errorf("nobody said %s", c.Verdict)
		}
		lines := slices.Concat([]string{c.Summary, c.Next, c.Question}, c.Decisions, c.Risks, c.Hints, c.Files)
		if strings.ContainsFunc(strings.Join(lines, ""), unicode.IsControl) {
			t.Errorf("control characters in %q", lines)
		}
		for _, r := range c.Remarks {
			if severity(r.Severity) != r.Severity || r.Text == "" {
				t.Errorf("a finding lacks severity or text: %q", r)
			}
		}
	})
}

func BenchmarkParseControl(b *testing.B) {
	for name, line := range map[string]string{
		"fences": "```\n", "openers": "```epicloop\n", "blocks": "```epicloop\nturn: 1\n```\n",
		"keys": "risks: a\n", "wrapped": "  more\n", "items": "- high | a | b\n", "one line": "a ",
	} {
		for size, bytes := range map[string]int{"100KB": 100 << 10, "1MB": 1 << 20} {
			message := "```epicloop\nfindings:\n- a\n" + strings.Repeat(line, bytes/len(line)) + "\n```"
			b.Run(name+"/"+size, func(b *testing.B) {
				b.SetBytes(int64(len(message)))
				for b.Loop() {
					ParseControl(message)
				}
			})
		}
	}
}
