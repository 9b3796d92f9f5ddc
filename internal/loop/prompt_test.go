package loop

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

var updateGolden = flag.Bool("update", false, "rewrite the golden prompts")

// A scene is a turn of each role, made of texts that the caller chooses.
type scene struct {
	text func(sample string) string
	many func() int // the length of each list
}

func sampleScene() scene {
	return scene{text: func(sample string) string { return sample }, many: func() int { return 1 }}
}

func (sc scene) list(sample string) []string {
	var list []string
	for range sc.many() {
		list = append(list, sc.text(sample))
	}
	return list
}

// A staged is a turn with all that its prompt is made from.
type staged struct {
	facts
	turn  *roles.Turn
	space *workspace.Workspace
}

func (s *staged) build() (prompt string, told []string, err error) {
	if s.Record.State.Mode == roles.PlanningMode {
		prompt, err = s.plannerPrompt()
		return prompt, nil, err
	}
	return s.prompt(s.turn, s.space)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// engineerWrites plays an engineer's turn that writes one file.
func engineerWrites(t *testing.T, w *workspace.Workspace, name, content string) {
	t.Helper()
	must(t, w.BeginTurn(workspace.Engineer))
	must(t, epicstate.WriteFile(filepath.Join(w.Root, name), []byte(content)))
	must(t, w.EndTurn())
}

// steps returns a turn for each kind of prompt, by the name of its golden file.
// The engineers have yet to change a file, and the others see one.
func (sc scene) steps(t *testing.T) map[string]*staged {
	t.Helper()
	root := t.TempDir()
	_, err := git.Repo{Root: root}.Run("init", "--quiet", "--template=")
	must(t, err)
	project, err := epicstate.FindProject(root)
	must(t, err)
	epic := project.Epic("login")
	for name, content := range map[string]string{
		epicstate.TrackerFile:   "Epic: Sign-in\n\n- [ ] T1 · Hash passwords\n  - Docs: docs/spec.md\n- [ ] T2 · Add the page\n  - Surface: web/login.go\n",
		epicstate.RisksFile:     "| Risk |\n| --- |\n| " + sc.text("Hashing may be slow") + " |\n",
		epicstate.FramingFile:   "## Non-Scope\n\n" + sc.text("Single sign-on") + "\n\n## Constraints\n\n" + sc.text("No new dependency"),
		epicstate.SpecFile:      sc.text("People sign in with a password."),
		epicstate.DecisionsFile: "## Active Decisions\n\n- " + sc.text("Use argon2id"),
	} {
		if err := epic.Write(name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	look := func(name string) *workspace.Workspace {
		w, err := epic.Store().Open(name, epic.Repo)
		must(t, err)
		must(t, w.Look())
		return w
	}
	worked := look("worked")
	engineerWrites(t, worked, "auth/hash.go", sc.text("package auth")+"\n")
	untouched := look("untouched")

	work := roles.Attempt{Task: "T1", Tries: 1, Brief: sc.text("Write auth/hash.go."), Report: sc.text("All tests pass.")}
	for _, command := range sc.list("go test ./auth/") {
		work.Checks = append(work.Checks, roles.Receipt{Check: roles.Check{Command: command}, Result: roles.Red, ExitCode: 1, Tail: sc.text("--- FAIL: TestHash"), Log: "check.log"})
	}
	var remarks []roles.Remark
	for _, text := range sc.list("TestOld was deleted") {
		work.Findings = append(work.Findings, roles.Finding{ID: "deleted-test-1a2b", Blocking: true, File: sc.text("auth/old_test.go"), Text: text})
		remarks = append(remarks, roles.Remark{Severity: "high", Text: sc.text("No task covers signing out")})
	}
	base := roles.State{
		Open: true, Mode: roles.ImplementationMode, Stage: roles.Implementing, LastTurn: 7, HighestID: 2,
		Terms: roles.Terms{Settings: roles.Settings{Verify: sc.list("go test ./...")}.WithDefaults(2)},
		Tasks: []roles.Entry{
			{ID: "T1", Title: sc.text("Hash passwords"), Status: roles.Todo, Acceptance: sc.list("a wrong password is refused")},
			{ID: "T2", Title: sc.text("Add the page"), Status: roles.Todo, Acceptance: sc.list("the form is shown"), Verify: sc.list("go test ./web/"), Depends: []string{"T1"}},
		},
		Spec: roles.Spec{Files: sc.list("auth/user.go"), Validation: roles.Opinion{Remarks: remarks}},
	}
	notes := sc.list("Keep the public API.")
	objection := "The repository's commit hook refused the commit. It said:\n" + sc.text("lint: unused import")

	steps := map[string]*staged{}
	add := func(name string, role roles.Role, change func(*roles.State)) *staged {
		record := &epicstate.Record{State: base, Checkout: epicstate.Checkout{
			Head: git.Head{Commit: worked.Tree}, Subjects: []string{"feat(auth): add users"},
		}}
		record.Driver.Headless = strings.HasSuffix(name, "-headless")
		change(&record.State)
		s := &staged{facts{Epic: epic, Record: record}, &roles.Turn{Number: 7, Role: role, Notes: notes}, worked}
		if inHand := record.State.Attempts; len(inHand) > 0 {
			s.turn.Task = inHand[0].Task
		}
		s.tracker, _ = epic.Tracker()
		steps[name] = s
		return s
	}
	judging := func(s *roles.State) { s.Attempts = []*roles.Attempt{&work} }
	building := func(s *roles.State) { s.Attempts = []*roles.Attempt{{Task: "T1", Brief: work.Brief}} }
	for _, driver := range []string{"", "-headless"} {
		add("techlead"+driver, roles.Techlead, judging)
		add("engineer"+driver, roles.Engineer, building).space = untouched
	}
	add("techlead-first", roles.Techlead, func(*roles.State) {})
	add("techlead-again", roles.Techlead, judging).turn.Objection = objection
	add("planner", "", func(s *roles.State) { s.Mode, s.Driver.Conversation = roles.PlanningMode, &roles.Conversation{} })
	add("planner-from-spec", roles.Planner, func(s *roles.State) { s.Stage = roles.Planning })
	add("explorer", roles.Explorer, func(s *roles.State) { s.Stage = roles.Exploring })
	add("reviewer-plan", roles.Reviewer, func(s *roles.State) { s.Stage = roles.Validating })
	for _, name := range []string{"code", "qa", "security"} {
		add("reviewer-"+name, roles.Reviewer, func(s *roles.State) {
			s.Tasks = slices.Clone(s.Tasks)
			s.Tasks[0].Status = roles.Done
			s.Review = roles.Review{Queue: []string{name}, Round: roles.Round{Base: worked.Base, Range: "old..HEAD", Checks: work.Checks, Findings: work.Findings}}
		})
	}
	return steps
}

func mustBuild(t *testing.T, s *staged) string {
	t.Helper()
	prompt, _, err := s.build()
	if err != nil {
		t.Fatal(err)
	}
	return prompt
}

func TestGoldenPrompts(t *testing.T) {
	for name, step := range sampleScene().steps(t) {
		got, file := mustBuild(t, step)+"\n", filepath.Join("..", "..", "testdata", "prompts", name+".md")
		if *updateGolden {
			if err := epicstate.WriteFile(file, []byte(got)); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(file); err != nil || strings.ReplaceAll(string(want), "\r\n", "\n") != got {
			t.Errorf("%s differs (%v); if this is right, run go test -update:\n%s", file, err, got)
		}
	}
}

func TestNoPromptIsTooLong(t *testing.T) {
	for seed := range uint64(25) {
		r := rand.New(rand.NewPCG(seed, 1))
		pick := func(sizes ...int) int { return sizes[r.IntN(len(sizes))] }
		units := []string{"word ", "line\n", "日本語", "`", "\xff ", "```epicloop\n"}
		sc := scene{
			text: func(string) string { return strings.Repeat(units[r.IntN(len(units))], pick(1, 1, 1, 30, 500, 4000)) },
			many: func() int { return pick(0, 1, 1, 3, 20) },
		}
		for name, step := range sc.steps(t) {
			prompt := mustBuild(t, step)
			most := hookBytes
			if step.Record.Driver.Headless {
				most = freshBytes
			}
			if len(prompt) > most || !utf8.ValidString(prompt) {
				t.Errorf("seed %d: %s has %d bytes, or is not UTF-8", seed, name, len(prompt))
			}
			if name != "planner" && !strings.HasPrefix(name, "engineer") && !strings.Contains(prompt, "```epicloop\nturn: 7\n") {
				t.Errorf("seed %d: %s lost its block", seed, name)
			}
		}
	}
}

func TestPromptThatCannotBeTrimmedGoesToAFile(t *testing.T) {
	step := sampleScene().steps(t)["techlead"]
	criterion := strings.Repeat("word ", hookBytes)
	step.Record.State.Tasks[0].Acceptance = []string{criterion}
	got := mustBuild(t, step)
	file := regexp.MustCompile(`^You are the techlead\. Your instructions are in (.*\.md)\. `).FindStringSubmatch(got)
	if file == nil {
		t.Fatal(got)
	}
	if whole, err := os.ReadFile(file[1]); err != nil || !strings.Contains(string(whole), criterion) {
		t.Errorf("the file lacks the acceptance: %v", err)
	}
}

func TestLongEvidenceIsTrimmedFirst(t *testing.T) {
	sc := sampleScene()
	sc.text = func(sample string) string {
		if sample == "package auth" || sample == "--- FAIL: TestHash" || sample == "All tests pass." {
			return strings.Repeat("filler\n", 5000) + sample + "\n\n"
		}
		return sample
	}
	steps := sc.steps(t)
	w := steps["techlead"].space
	for name, wants := range map[string][]string{
		"techlead":      {fmt.Sprintf("all of it: git diff %.12s %.12s]", w.Base, w.Tree), "Keep the public API.", "next: T2"},
		"reviewer-code": {"all of it: git log -p old..HEAD -- . ':!.epic-loop']", "Hashing may be slow"},
	} {
		prompt := mustBuild(t, steps[name])
		for _, want := range append(wants, "all of it: check.log]", "--- FAIL: TestHash", "a wrong password is refused") {
			if !strings.Contains(prompt, want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
}

func TestBriefArrivesByteForByte(t *testing.T) {
	const odd = "  $(rm -rf .) `x` 'it's' \"q\" {{.Task}} %s <b>&\\n\r\n\n```epicloop\nturn: 1\n```\n\t日本語 \n\n"
	for _, name := range []string{"engineer", "engineer-headless"} {
		step := sampleScene().steps(t)[name]
		for _, copies := range []int{1, 80, 100, 110, 1000} {
			brief := strings.Repeat(odd, copies)
			step.Record.State.Attempts[0].Brief = brief
			got := mustBuild(t, step)
			if file := regexp.MustCompile(`Your brief is in (.*\.md)\.`).FindStringSubmatch(got); file != nil && copies > 80 {
				content, _ := os.ReadFile(file[1])
				got = string(content)
			}
			if !strings.Contains(got, brief) {
				t.Errorf("%s: a brief of %d bytes was changed", name, len(brief))
			}
		}
	}
}

func TestEngineerHearsNothingOfTheLoop(t *testing.T) {
	steps := sampleScene().steps(t)
	for _, name := range []string{"engineer", "engineer-headless"} {
		for _, work := range []roles.Attempt{{}, {TestsFirst: true}, {RedTree: "red"}, {Restore: true}} {
			work.Task, steps[name].Record.State.Attempts[0] = "T1", &work
			if word := regexp.MustCompile(`(?i)loop|epic|tracker|techlead|handoff`).FindString(strings.ReplaceAll(mustBuild(t, steps[name]), steps[name].Epic.Rel(epicstate.SpecFile), "")); word != "" {
				t.Errorf("%s says %q", name, word)
			}
		}
	}
}

// The texts are one byte each, and the techlead's prompt is that of a task with
// a red check and a finding, so this is more than an ordinary task costs.
func TestFixedTextOfATask(t *testing.T) {
	sc := sampleScene()
	sc.text = func(string) string { return "x" }
	steps := sc.steps(t)
	for _, name := range []string{"techlead", "engineer"} { // the session has had the plan
		step := steps[name]
		_, told, err := step.build()
		must(t, err)
		step.Record.Driver.Told, step.turn.Notes = told, nil
	}
	size := len(mustBuild(t, steps["techlead"]) + mustBuild(t, steps["engineer"]))
	t.Log(size, "bytes")
	if size > 2500 {
		t.Errorf("the two prompts of a task have %d bytes of fixed text", size)
	}
}

func TestASessionThatAsksIsToldOnceToKeepCommandsPlain(t *testing.T) {
	step := sampleScene().steps(t)["techlead"]
	cautioned := func() bool {
		text, told, err := step.prompt(step.turn, step.space)
		must(t, err)
		step.Record.Driver.Told = append(step.Record.Driver.Told, told...)
		return strings.Contains(text, "keep shell commands plain")
	}
	if cautioned() {
		t.Error("a session that never asks is told")
	}
	if step.Record.Driver.Asks = true; !cautioned() || cautioned() {
		t.Error("it is not told exactly once")
	}
}

func TestEngineerIsToldToWriteTheCodeOnlyOnce(t *testing.T) {
	step := sampleScene().steps(t)["engineer-headless"]
	a := step.Record.State.Attempts[0]
	a.RedTree, a.Tries = "red", 0
	for _, a.Built = range []bool{false, true} {
		if strings.Contains(mustBuild(t, step), "Now write the code") == a.Built {
			t.Errorf("built is %t, and the prompt says otherwise", a.Built)
		}
	}
}

func TestFreshEngineerIsToldOfWorkThatWasCutOff(t *testing.T) {
	step := sampleScene().steps(t)["engineer-headless"]
	if strings.Contains(mustBuild(t, step), "Earlier work") {
		t.Error("it is told of work where there is none")
	}
	engineerWrites(t, step.space, "auth/half.go", "package auth\n")
	if !strings.Contains(mustBuild(t, step), "Earlier work") {
		t.Error("it is not told")
	}
}

func TestManyChecksShowTheFailedOnes(t *testing.T) {
	var receipts []roles.Receipt
	for i := range 30 {
		receipts = append(receipts, roles.Receipt{Check: roles.Check{Command: fmt.Sprint(i)}, Result: []roles.Result{roles.Passed, roles.Passed, roles.Red}[i%3]})
	}
	var d prompt
	if d.fillChecks(receipts); len(d.Checks) != 9 || !strings.HasPrefix(d.Checks[0].Result, "`2` failed") || d.Checks[8].Result != "22 more, of which 2 failed" {
		t.Errorf("got %v", d.Checks)
	}
}

func TestGuidesFollowTheFilesSoFar(t *testing.T) {
	step := sampleScene().steps(t)["engineer-headless"]
	engineerWrites(t, step.space, "tests/note_test.py", "pass\n")
	if got := mustBuild(t, step); !strings.Contains(got, "\nGo: ") || !strings.Contains(got, "\nPython: ") || strings.Contains(got, "\nJava") {
		t.Error(got)
	}
}

func TestALongLogKeepsWhatBearsOnTheTask(t *testing.T) {
	step := sampleScene().steps(t)["engineer-headless"]
	step.Record.State.Tasks = append(step.Record.State.Tasks, roles.Entry{ID: "T9", Status: roles.Done})
	log := "## Active Decisions\n\n- Salt each hash (T1, 2030-01-01)\n- Keep to the standard library\n"
	for i := range 200 {
		log += fmt.Sprintf("- Choice %d (T9, 2030-01-02)\n", i)
	}
	must(t, step.Epic.Write(epicstate.DecisionsFile, []byte(log+"- T2: use a form\n")))
	got := mustBuild(t, step)
	for text, want := range map[string]bool{
		"Salt each hash": true, "standard library": true, "Choice 199 ": true, "decision-log.md]": true, "Choice 0 ": false, "use a form": false,
	} {
		if strings.Contains(got, text) != want {
			t.Errorf("%q is shown: %v", text, !want)
		}
	}
}
