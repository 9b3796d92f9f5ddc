package tracker

import (
	"errors"
	"strings"
	"testing"

	"epicloop/roles"
)

const sample = `---
verify: go test ./...     # the epic's check
stop: t-2
limits: {attempts: 3, hours: 1.5}
---
# Tracker

Epic: Log in
Next task id: T7

## Milestone M1: Accounts
### Phase 1: Sign-in
- Phase status: todo (since Monday)

- [ ] Kind: implementation | Status: todo | T1 · Hash passwords
  - Acceptance: a wrong password is refused
  - Verify: ` + "`go test ./auth/`" + `
- [x] T2 · Add the login page
  - Depends: T1
  - Outcome: a page
## Later
- [ ] Write the help text
`

func TestParse(t *testing.T) {
	tr := mustParse(t, sample)
	equal(t, tr.Plan, roles.Plan{
		Title:    "Log in",
		Settings: roles.Settings{Verify: []string{"go test ./..."}, Stop: "T2", Limits: roles.Limits{Attempts: 3, Hours: 1.5}},
		Phases:   []roles.Phase{{ID: "phase-1", Title: "Sign-in", Milestone: "M1", MilestoneTitle: "Accounts"}},
		Tasks: []roles.Task{
			{ID: "T1", Title: "Hash passwords", Kind: "implementation", Status: roles.Todo, Phase: "phase-1", Milestone: "M1", Line: 15,
				Acceptance: []string{"a wrong password is refused"}, Verify: []string{"go test ./auth/"}},
			{ID: "T2", Title: "Add the login page", Status: roles.Done, Ticked: true, Phase: "phase-1", Milestone: "M1", Line: 18,
				Depends: []string{"T1"}, Details: "- Outcome: a page"},
			{ID: "T7", Title: "Write the help text", Status: roles.Todo, Line: 22},
		},
	})
	equal(t, len(tr.Warnings), 0)
	equal(t, string(tr.Bytes()), sample)
	equal(t, tr.Changed(), false)
}

// variants are the sample as people save it.
func variants() map[string]string {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	return map[string]string{
		"clean":           sample,
		"CRLF":            with("\n", "\r\n"),
		"CR":              with("\n", "\r"),
		"BOM":             "\ufeff" + sample,
		"stars":           with("\n- ", "\n* "),
		"pluses":          with("\n- ", "\n+ "),
		"numbers":         with("\n- ", "\n12. "),
		"tabs":            with("\n  - ", "\n\t- ", "\n- ", "\n-\t"),
		"four spaces":     with("\n  - ", "\n    - "),
		"bold":            with("Acceptance:", "**Acceptance:**", "Verify:", "**Verify**:", "Status:", "**Status:**", "Epic:", "**Epic:**"),
		"lower case":      with("Acceptance:", "acceptance:", "Depends:", "depends on:", "Kind:", "kind:", "Phase 1:", "phase 1 -"),
		"no last newline": strings.TrimSuffix(sample, "\n"),
		"no-break spaces": with(" ", "\u00a0"),
		"trailing spaces": with("\n", "  \n"),
		"bare labels":     with("- Acceptance", "Acceptance", "- Verify", "Verify"),
		"level-2 phase":   with("### ", "## "),
	}
}

func TestVariantsReadLikeTheCleanFile(t *testing.T) {
	want := mustParse(t, sample).Plan
	for name, src := range variants() {
		t.Run(name, func(t *testing.T) {
			tr := mustParse(t, src)
			tr.Plan.Tasks[1].Details = strings.TrimSpace(tr.Plan.Tasks[1].Details)
			equal(t, tr.Plan, want)
			equal(t, len(tr.Warnings), 0)
		})
	}
}

func TestTaskLine(t *testing.T) {
	for line, want := range map[string]string{
		"[ ] T12: a":                       "T12|todo|a",
		"[ ] T12 - a":                      "T12|todo|a",
		"[ ] T12. a":                       "T12|todo|a",
		"[ ] **T12** a":                    "T12|todo|a",
		"[ ] **T12:** a":                   "T12|todo|a",
		"[ ] **T12 · a**":                  "T12|todo|a",
		"[ ] [T12] a":                      "T12|todo|a",
		"[X] T012 a":                       "T012|done|a",
		"[ ] M1-S1-T1 · a · b":             "M1-S1-T1|todo|a · b",
		"[ ] 1.2 · a":                      "1.2|todo|a",
		"[ ] T2's heir":                    "T1|todo|T2's heir",
		"[ ] T-800 parts":                  "T1|todo|T-800 parts",
		"[ ] Fix: a":                       "T1|todo|Fix: a",
		"[] a\n  wrapped":                  "T1|todo|a wrapped",
		"[~] a":                            "T1|doing|a",
		"[-] a":                            "T1|on-hold|a!",
		"[ ] Status: page is down":         "T1|todo|Status: page is down",
		"[ ] Status: Need Review | a | b":  "T1|need-review|a | b",
		"[x] Status: doing | a":            "T1|doing|a!",
		"[ ] Status: done | a":             "T1|need-review|a!",
		"[ ] Status: parked | a":           "T1|parked|a!",
		"[ ] T3 · Status: done | a":        "T3|todo|Status: done | a",
		"[ ] a\n  - Verfy: x":              "T1|todo|a!",
		"[ ] a\n  - Wave: 1\n  Verify: x":  "T1|todo|a!",
		"[ ] a\n- Verify: x":               "T1|todo|a!",
		"[ ] a\n  - [ ] step":              "T1|todo|a",
		"[ ] a\n  - Status: Blocked":       "T1|todo|a!",
		"[ ] a\n  - Status: todo":          "T1|todo|a",
		"[ ] a\n  - Hold:":                 "T1|todo|a!",
		"[ ] a | Verify: x":                "T1|todo|a | Verify: x!",
		"x\n\nverify: make\n\n- [ ] a":     "T1|todo|a!",
		"[x](url) a":                       "",
		"[2026-01-01] a":                   "",
		"[ ]":                              "!",
		"group\n  - [ ] a":                 "!",
		"x\n\n```\n- [ ] a\n```":           "",
		"x\n\n<!--\n- [ ] a\n-->":          "",
		"x\n\n> - [ ] a":                   "",
		"x\n\n<details>\n- [ ] a\n\n</de>": "T1|todo|a",
	} {
		t.Run(line, func(t *testing.T) {
			tr, got := mustParse(t, "- "+line), ""
			for _, task := range tr.Plan.Tasks {
				got += task.ID + "|" + string(task.Status) + "|" + task.Title
			}
			equal(t, got+strings.Repeat("!", len(tr.Warnings)), want)
		})
	}
}

func TestLabels(t *testing.T) {
	type list = []string
	for text, want := range map[string]roles.Task{
		"- Acceptance: a\n  b\n- Acceptance criteria:\n  - [ ] c\n  - d": {Acceptance: list{"a b", "c", "d"}},
		"Acceptance:\n- a\n- b\n- Wave: 2":                               {Acceptance: list{"a", "b"}, Wave: "2"},
		"- Verify: run `a  b`, then `` c `d` ``.":                        {Verify: list{"a  b", "c `d`"}},
		"- Verify: `a` passes and `b` prints `ok`, `yes`":                {Verify: list{"a", "b"}},
		"- On hold: legal":                                         {Hold: "legal"},
		"- Verify: make test":                                      {Verify: list{"make test"}},
		"- Verify: None (by eye)\n- Depends: -":                    {},
		"- Verify: both of:\n  - `a`\n  - b":                       {Verify: list{"a", "b"}},
		"- Verify:\n  ```sh\n  # why\n  a \\\n  b\n  c\n  ```":     {Verify: list{"a b", "c"}},
		"- Verify:\n```\n$ a\nok\n```":                             {Verify: list{"a"}},
		"- Verify:\n  ~~~\n  cd web\n  make\n  ~~~":                {Verify: list{"set -e\ncd web\nmake"}},
		"- Depends on: t-1 (the schema), `US-1` and T01.":          {Depends: list{"T1", "us-1"}},
		"- Surface: `a,b/`, new `c` (x, y); d.go.\n- Docs: none":   {Surface: list{"a,b/", "c", "d.go"}},
		"- TDD: no\n- Model: `opus`\n- Issue: #4\n- Hold: ask Sam": {TDD: new(false), Model: "opus", Issue: "#4", Hold: "ask Sam"},
		"- [ ] step\n  - Verify: x\n- Wave: 1\n\nprose":            {Wave: "1", Details: "- [ ] step\n  - Verify: x\n\nprose"},
	} {
		t.Run(text, func(t *testing.T) {
			want.ID, want.Title, want.Status, want.Line = "T2", "b", roles.Todo, 3
			equal(t, mustParse(t, "- [ ] T1 a\n- [ ] us-1 · a\n- [ ] b\n"+indented("  ", text)).Plan.Tasks[2], want)
		})
	}
}

func TestHeadings(t *testing.T) {
	plan := mustParse(t, "Shop\n===\n### Setup\n## Milestone 2 - B\n## Phase 1: X\n### Tests\n- [ ] a\n## Phase 1: Y\n#### z\n- [ ] b\n## Notes\n- [ ] c\n").Plan
	equal(t, plan.Title, "Shop")
	equal(t, plan.Phases, []roles.Phase{
		{ID: "phase-1-3", Title: "Setup"},
		{ID: "phase-1", Title: "X", Milestone: "2", MilestoneTitle: "B"},
		{ID: "phase-1-2", Title: "Y", Milestone: "2", MilestoneTitle: "B"},
	})
	for i, want := range []string{"phase-1/2", "phase-1-2/2", "/"} {
		equal(t, plan.Tasks[i].Phase+"/"+plan.Tasks[i].Milestone, want)
	}
	checkRoundTrip(t, plan)
}

func TestSettings(t *testing.T) {
	for text, want := range map[string]roles.Settings{
		"":                                    {},
		"verify: true\nuntil: [a, b]":         {Verify: []string{"true"}, Until: []string{"a", "b"}},
		"verify: none\ntdd: yes":              {NoVerify: true, TDD: true},
		"verify: |\n  a\n  b":                 {Verify: []string{"a", "b"}},
		"until: |\n  cd a\n  b":               {Until: []string{"set -e\ncd a\nb"}},
		"verify: '! grep x'":                  {Verify: []string{"! grep x"}},
		`reports: ["**/TEST-*.xml", out.xml]`: {Reports: []string{"**/TEST-*.xml", "out.xml"}},
		"coverage: {lines: 80%}":              {Coverage: roles.Coverage{Lines: 80}},
		"stop: Epic\non_failure: stop":        {Stop: "epic", OnFailure: "stop"},
		"roles:\n  engineer: {host: codex, model: m}": {
			Roles: map[roles.Role]roles.Agent{roles.Engineer: {Host: roles.Codex, Model: "m"}}},
	} {
		t.Run(text, func(t *testing.T) {
			plan := mustParse(t, "---\n"+text+"\n---").Plan
			equal(t, plan.Settings, want)
			checkRoundTrip(t, plan)
		})
	}
}

func TestErrors(t *testing.T) {
	front := func(s string) string { return "---\n" + s + "\n---\n- [ ] a\n" }
	for _, test := range [][2]string{
		{"- [ ] T1 a\n- [ ] t01 b", "2: task t01 is already defined on line 1"},
		{"- [ ] US-1 · a\n  - Depends: US-2", "2: task US-1 depends on \"US-2\", which is no task\nhint: did you mean \"US-1\"?"},
		{"- [ ] T1 a\n  - Depends: T2\n- [ ] T2 b\n  - Depends: T1", "4: the dependencies form a cycle: T1 → T2 → T1"},
		{"- [ ] a..b · a", "1: the id"},
		{"- [ ] NUL · a", "1: the id"},
		{front("verfy: x"), "2: unknown setting \"verfy\"\nhint: did you mean \"verify\"?"},
		{front("verify: x\nverify: y"), "3: verify is already set on line 2"},
		{front("verify: ! grep x"), "2: YAML would drop"},
		{front("verify: [ -f x ]"), "2: verify must be a command"},
		{front("verify: {a: b}"), "2: verify must be text"},
		{front("tdd: no\nverify: echo a: b"), "3: the front matter is not valid YAML"},
		{front("verify: |\n  a\n  ---"), "4: an indented"},
		{front("limits:\n  hours: -1"), "3: limits.hours must be a number"},
		{front("limits: {attempts: 2.5}"), "2: limits.attempts must be a whole number"},
		{front("limits: 3"), "2: limits must be"},
		{front("on-failure: halt"), "2: on-failure must be continue or stop"},
		{front("stop: T9"), `2: "stop: T9" names no task`},
		{front("roles: {boss: {}}"), `2: unknown setting "roles.boss"`},
		{front("roles: {engineer: {host: gemini}}"), "2: roles.engineer.host must be claude or codex"},
		{front("reports: ../out.xml"), "2: reports must name files inside the repository"},
		{front("coverage: {lines: 101}"), "2: coverage.lines must be a percentage"},
		{"\n---\nverify: x\n- [ ] a", "2: the front matter is not closed"},
		{"# Shop\n\n" + front("verify: x"), `4: the setting "verify" is not in the front matter`},
		{"- [ ] a\n<<<<<<< HEAD\n", "2: git left a conflict marker"},
		{"```\n- [ ] a", "1: this code block or comment is never closed"},
		{"\xff\xfe-\x00", "1: the file is UTF-16"},
		{"-\x00 \x00", "1: the file is binary"},
		{"a\n- [ ] caf\xe9", "2: the line is not UTF-8"},
		{strings.Repeat("x", MaxBytes+1), "1: the tracker is larger than 16 MB"},
		{strings.Repeat("- [ ] a\n", MaxTasks+1), "20001: the tracker has more than 20000 tasks"},
		{strings.Repeat("> - ", MaxDepth/2) + "- a", "1: lists or quotes are nested more than 32"},
	} {
		_, err := Parse("tracker.md", []byte(test[0]))
		var problems Problems
		if !errors.As(err, &problems) || len(problems) != 1 || problems[0].Hint == "" || !strings.HasPrefix(err.Error(), "tracker.md:"+test[1]) {
			t.Errorf("%.80q: got %v, want %s", test[0], err, test[1])
		}
	}
	mustParse(t, strings.Repeat("- ", MaxDepth)+"a\n\n"+strings.Repeat("- ", 40))
}

func TestAllFaultsAreReportedUpToABound(t *testing.T) {
	for src, want := range map[string]int{
		"---\nx: 1\nstop: T9\n---\n- [ ] T1 a\n- [ ] T1 b\n  - Depends: T5": 4,
		strings.Repeat("- [ ] T1 a\n", 500):                                 maxProblems,
	} {
		_, err := Parse("tracker.md", []byte(src))
		problems, _ := errors.AsType[Problems](err)
		equal(t, len(problems), want)
	}
}

func TestAdvice(t *testing.T) {
	const good = "  - Acceptance: x\n  - Verify: x\n  - Wave: 1\n"
	var got []string
	for _, p := range mustParse(t, "- [x] a\n- [ ] b\n- [ ] c\n"+good+"  - Surface: web/\n- [ ] d\n"+good+"  - Surface: ./web\n").Advice() {
		got = append(got, p.Text)
	}
	equal(t, got, []string{"task T2 has no acceptance", "task T2 has no check", "task T4 and task T3 both change ./web in wave 1"})
}

func TestSplit(t *testing.T) {
	for src, want := range map[string]string{"\ufeff---\r\na: b\r\n---\r\nc": "a: b\r\n|c", "c\n---\n": "|c\n---\n"} {
		front, body, err := Split([]byte(src))
		must(t, err)
		equal(t, string(front)+"|"+string(body), want)
	}
	if _, _, err := Split([]byte("---\na: b\n")); err == nil {
		t.Error("unclosed front matter was accepted")
	}
}
