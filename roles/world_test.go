package roles

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A world drives Next as the step does, with a tracker and a work tree of its
// own. It holds every decision against the machine's promises.
type world struct {
	State
	t *testing.T

	plan   Plan
	seen   string // the tracker as the ledger last had it
	broken string

	trees      []tree
	tree, base int
	saved      map[string]int // by task

	unasked, hookRefuses, conflicts bool
	reviewers                       []string
	survey                          Survey

	last    []Decision // of the last event and those that followed from it
	ran     []string   // the checks that they ran
	commits []Closure
	said    int
	trace   []string
}

// A tree is what the checks and the scan would say of some content.
type tree struct {
	red, hangs []string
	findings   []Finding
	tests      bool
}

func (tr tree) result(command string) Result {
	switch {
	case slices.Contains(tr.red, command):
		return Red
	case slices.Contains(tr.hangs, command):
		return TimedOut
	}
	return Passed
}

func red(commands ...string) tree { return tree{red: commands} }

// parseTasks reads tasks such as "T1; T2 needs=T1 m=M1 is=on-hold".
func parseTasks(text string) []Task {
	var tasks []Task
	for line := range strings.SplitSeq(text, ";") {
		fields := strings.Fields(line)
		task := Task{ID: fields[0], Title: "Build " + fields[0], Status: Todo}
		for _, field := range fields[1:] {
			key, value, _ := strings.Cut(field, "=")
			list := strings.Split(value, ",")
			map[string]func(){
				"needs":  func() { task.Depends = list },
				"verify": func() { task.Verify = list },
				"accept": func() { task.Acceptance = list },
				"m":      func() { task.Milestone = value },
				"p":      func() { task.Phase = value },
				"wave":   func() { task.Wave = value },
				"hold":   func() { task.Hold = value },
				"kind":   func() { task.Kind = value },
				"tdd":    func() { task.TDD = new(value == "yes") },
				"is":     func() { task.Status, task.Ticked = Status(value), value == "done" },
			}[key]()
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// newWorld has the check "test", unless the settings say otherwise.
func newWorld(t *testing.T, tasks string, settings Settings) *world {
	if settings.Verify == nil && !settings.NoVerify {
		settings.Verify = []string{"test"}
	}
	w := &world{t: t, plan: Plan{Settings: settings}, trees: []tree{{}}, saved: map[string]int{}, reviewers: []string{"code"}}
	if tasks != "" {
		w.add(tasks)
	}
	return w
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n\n%s", fmt.Sprintf(format, args...), strings.Join(w.trace[max(len(w.trace)-25, 0):], "\n"))
}

func (w *world) json(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		w.t.Fatal(err)
	}
	return string(data)
}

// feed gives the machine an event and all that follows from it, and returns
// the refusal, if there is one.
func (w *world) feed(e Event) string {
	w.t.Helper()
	w.last, w.ran = nil, nil
	for e.Kind != "" {
		if len(w.last) > 2*len(w.Tasks)+10 {
			w.failf("one event is followed by others without end")
		}
		w.observe(&e)
		next, d := w.decide(&e)
		if d.Refusal != "" {
			w.trace = append(w.trace, fmt.Sprintf("%s %s refused: %s", e.Kind, e.Task, d.Refusal))
			return d.Refusal
		}
		if d.Closed != nil && d.Closed.Status == Done && w.hookRefuses {
			e.Kind, e.Facts, e.Output = Refused, Facts{}, "lint failed"
			continue
		}
		before := w.State
		w.State = State{}
		if err := json.Unmarshal([]byte(w.json(next)), &w.State); err != nil {
			w.t.Fatal(err)
		}
		w.last = append(w.last, d)
		w.trace = append(w.trace, fmt.Sprintf("%s %s %q → %s, turn %d; %s; %s", e.Kind, e.Task, e.Text, w.where(), w.Turn, w.statuses(), w.Ending.Reason))
		w.holdToPromises(before, e, d)
		w.apply(e, d)
		e = Event{Kind: d.Then, Ending: e.Ending}
	}
	return ""
}

func (w *world) observe(e *Event) {
	e.Unasked, e.Plan = w.unasked, nil
	if e.Kind == Typed || e.Kind == NoteAct {
		return
	}
	planning := e.Kind == Start && e.Options.Mode == PlanningMode || e.Kind == Stop && w.Mode == PlanningMode
	known := w.Frozen() && e.Kind != ApproveAct && w.seen == w.json(w.plan)
	if e.Broken = w.broken; e.Broken == "" && !known && !planning {
		plan := w.plan
		plan.Tasks = slices.Clone(plan.Tasks)
		e.Plan = &plan
	}
	switch {
	case w.Work == nil && (!w.Live() || !w.Sent):
		w.base = w.tree
	case w.Work == nil:
		e.Strayed = w.tree != w.base
	case e.Kind == Applied:
		if e.Failed = w.conflicts; !e.Failed {
			w.tree = w.saved[w.Work.Task]
		}
	}
	e.Tree = strconv.Itoa(w.tree)
}

func (w *world) decide(e *Event) (State, Decision) {
	w.t.Helper()
	for range 6 {
		state, event := w.json(w.State), w.json(e)
		next, d := Next(w.State, *e)
		if w.json(w.State) != state || w.json(e) != event {
			w.failf("Next changed its arguments on %s", e.Kind)
		}
		if d.Need == nil {
			return next, d
		}
		tr := w.trees[w.tree]
		for _, c := range d.Need.Checks {
			if c.Source != CoverageCheck && !e.Unasked && !slices.Contains(w.Terms.Approved, c.Command) {
				w.failf("%s was run, and nobody approved it", c.Command)
			}
			w.ran = append(w.ran, c.Command)
			e.Facts.Checks = append(e.Facts.Checks, Receipt{Check: c, Result: tr.result(c.Command), Log: "check.log"})
		}
		switch {
		case d.Need.Scan:
			e.Facts.Scan = &Scan{Findings: tr.findings, ChangesTests: tr.tests}
		case d.Need.Survey:
			e.Facts.Survey = &Survey{New: w.survey.New, Missing: without(d.Need.Files, without(d.Need.Files, w.survey.Missing))}
		case d.Need.Panel:
			e.Facts.Panel = &Panel{Reviewers: w.reviewers}
		}
	}
	w.failf("the machine never has enough facts for %s", e.Kind)
	return State{}, Decision{}
}

func (w *world) apply(e Event, d Decision) {
	switch c := d.Closed; {
	case c != nil && c.Status == Done:
		w.commits, w.base = append(w.commits, *c), w.tree
	case c != nil:
		w.saved[c.Work.Task], w.tree = w.tree, w.base
	case d.TakeBack:
		w.tree = w.base
	}
	if e.Kind == Typed || e.Kind == NoteAct || e.Broken != "" || e.Plan == nil && w.seen != w.json(w.plan) {
		return
	}
	w.plan.Tasks = append(w.plan.Tasks, d.Added...)
	for i := range w.plan.Tasks {
		task := &w.plan.Tasks[i]
		entry := w.entry(task.ID)
		switch {
		case entry == nil:
			continue
		case entry.Question != "" && task.Hold == "":
			task.Hold = entry.Question
		case !entry.Status.Waiting() && !task.Status.Closed():
			task.Hold = ""
		}
		if written(*task) != entry.Status || task.Ticked != (entry.Status == Done) {
			task.Status, task.Ticked = entry.Status, entry.Status == Done
		}
	}
	w.seen = w.json(w.plan)
}

// holdToPromises checks what must be true of any decision.
func (w *world) holdToPromises(before State, e Event, d Decision) {
	w.t.Helper()
	tr := w.trees[w.tree]
	pass := func(commands []string) {
		for _, command := range commands {
			if tr.result(command) != Passed {
				w.failf("%s is red on this tree", command)
			}
		}
	}
	for _, entry := range w.Tasks {
		was := before.entry(entry.ID)
		if !before.Frozen() {
			break
		}
		if entry.Aside && (was == nil || !was.Aside) && (e.Kind != SkipAct || e.Agent) && (before.Work == nil || !before.Work.Skip) {
			w.failf("no person set %s aside", entry.ID)
		}
		if entry.Status != Done || was != nil && was.Status == Done {
			continue
		}
		if d.Closed == nil || d.Closed.Status != Done || d.Closed.Work.Task != entry.ID || d.Spoke.Verdict != Accept {
			w.failf("%s is done, and was not accepted", entry.ID)
		}
		pass(without(w.Terms.Settings.Verify, before.RedVerify))
		pass(without(entry.Commands(), without(entry.Commands(), w.Terms.Approved)))
		for _, f := range tr.findings {
			if f.Blocking && !slices.ContainsFunc(d.Closed.Work.Waivers, func(v Waiver) bool { return strings.EqualFold(v.ID, f.ID) }) {
				w.failf("%s is done despite %s", entry.ID, f.ID)
			}
		}
	}
	if d.Ended && w.Standing == Success {
		pass(slices.Concat(w.Terms.Settings.Verify, w.Terms.Settings.Until))
		if left := w.ids(func(e *Entry) bool { return e.Status != Done && !e.Aside }); left != nil || e.Broken != "" || d.Closed != nil && d.Closed.Status != Done {
			w.failf("success with %v left, a broken tracker or work to take back", left)
		}
	}
	if d.Ended && (w.Standing == Running || w.Ending.Reason == "" || (w.Ending.WayOn == "") != (w.Standing == Success)) {
		w.failf("an ending lacks its reason or way on: %+v", w.Ending)
	}
	if before.Live() && !w.Live() && !d.Ended && w.Mode != PlanningMode {
		w.failf("the run stopped, and nobody was told")
	}
	if w.Live() && !slices.Contains([]Kind{Typed, Claimed, Drafted, Start}, e.Kind) && !isAct(e.Kind) && !d.Send && d.Then == "" {
		w.failf("the run is live, and nothing follows %s", e.Kind)
	}
	if d.Send && w.Mode != PlanningMode {
		noPrompt := w.Role == "" || w.Role == Engineer && w.Work == nil || w.Role == Reviewer && w.Stage != Validating && len(w.Review.Queue) == 0
		if noPrompt || !w.Live() || !w.Sent || w.limitReached() != "" || before.Pause == AtOnce {
			w.failf("a prompt was sent that cannot or must not be")
		}
	}
	if before.Frozen() && (e.Agent || !isAct(e.Kind)) {
		w.holdTerms(before, e)
	}
}

func isAct(kind Kind) bool {
	return slices.Contains([]Kind{PauseAct, ResumeAct, NoteAct, AnswerAct, RetryAct, SkipAct, ApproveAct, UnbindAct}, kind)
}

// holdTerms checks that what no person did has weakened nothing.
func (w *world) holdTerms(before State, e Event) {
	w.t.Helper()
	before.Terms.Options.AllowRed = before.Terms.Options.AllowRed || e.Options.AllowRed && w.Mode != PlanningMode
	if !reflect.DeepEqual(before.Terms, w.Terms) || before.Granted != w.Granted || w.Used.Turns < before.Used.Turns ||
		w.Tally.Failed < before.Tally.Failed || w.FinalRounds < before.FinalRounds || !w.Open && w.Standing != Success {
		w.failf("%s weakened the run's terms", e.Kind)
	}
	if before.Pause != "" && w.Pause == "" && w.Live() {
		w.failf("%s lifted a pause", e.Kind)
	}
	for _, was := range before.Tasks {
		is := w.entry(was.ID)
		if is == nil || !slices.Equal(is.Verify, was.Verify) || !slices.Equal(is.Acceptance, was.Acceptance) ||
			was.Status == Failed && is.Status != Failed || was.Question != "" && is.Status.Open() {
			w.failf("%s weakened the terms of %s", e.Kind, was.ID)
		}
	}
}

// What people and agents do.

func (w *world) must(e Event) {
	w.t.Helper()
	if refusal := w.feed(e); refusal != "" {
		w.failf("%s was refused", e.Kind)
	}
}

func (w *world) refused(e Event, why string) {
	w.t.Helper()
	if refusal := w.feed(e); !strings.Contains(refusal, why) {
		w.failf("%s: refusal %q, want %q", e.Kind, refusal, why)
	}
}

// start binds, and lets the first Stop come.
func (w *world) start(opts Options) {
	w.t.Helper()
	opts.Mode = cmp.Or(opts.Mode, ImplementationMode)
	w.must(Event{Kind: Start, Options: opts})
	w.say("Bound.")
}

// act is a person's act, and the Stop that follows if it set the run going.
func (w *world) act(kind Kind, task string) {
	w.t.Helper()
	w.must(Event{Kind: kind, Task: task, Text: "use blue"})
	if w.Live() && !w.Sent {
		w.say("OK")
	}
}

func (w *world) say(text string) {
	w.t.Helper()
	w.must(Event{Kind: Stop, Text: text})
}

func (w *world) block(lines ...string) string {
	w.said++
	return fmt.Sprintf("```epicloop\nturn: %d\n%s\n```\nBrief %d.", w.Turn, strings.Join(lines, "\n"), w.said)
}

func (w *world) reply(lines ...string) {
	w.t.Helper()
	w.say(w.block(lines...))
}

// judge gives a verdict, and picks the first ready task.
func (w *world) judge(verdict Verdict, lines ...string) {
	w.t.Helper()
	if ready := w.Ready(); len(ready) > 0 {
		lines = append(lines, "next: "+ready[0].ID)
	}
	w.reply(append(lines, "verdict: "+string(verdict))...)
}

func (w *world) change(tr tree) { w.trees, w.tree = append(w.trees, tr), len(w.trees) }

// report ends the engineer's turn.
func (w *world) report() {
	w.t.Helper()
	w.said++
	w.say(fmt.Sprintf("All tests pass (%d).", w.said))
}

// build takes the next task as far as its review, with this tree.
func (w *world) build(tr tree) {
	w.t.Helper()
	if w.Role == Techlead && w.Work == nil {
		w.judge("")
	}
	w.change(tr)
	w.report()
}

// decideTasks builds a task for each verdict.
func (w *world) decideTasks(verdicts ...Verdict) {
	w.t.Helper()
	for _, verdict := range verdicts {
		w.build(tree{})
		w.judge(verdict, "question: which colour?")
	}
}

func (w *world) add(tasks string) { w.plan.Tasks = append(w.plan.Tasks, parseTasks(tasks)...) }

func (w *world) remove(id string) {
	w.plan.Tasks = slices.DeleteFunc(w.plan.Tasks, func(t Task) bool { return t.ID == id })
}

// What tests look at.

// where is "engineer T1" or "techlead" while the run goes on, and otherwise its
// standing and the cause.
func (w *world) where() string {
	switch {
	case w.Standing != Running:
		return strings.TrimSpace(fmt.Sprint(w.Standing, " ", w.Ending.Cause))
	case w.Work != nil:
		return fmt.Sprint(w.Role, " ", w.Work.Task)
	}
	return string(w.Role)
}

func (w *world) statuses() string {
	var words []string
	for _, e := range w.Tasks {
		words = append(words, string(e.Status))
	}
	return strings.Join(words, " ")
}

// want checks where the run is and, if given, the statuses in the ledger.
func (w *world) want(where string, statuses ...string) {
	w.t.Helper()
	w.equal(w.where(), where)
	for _, want := range statuses {
		w.equal(w.statuses(), want)
	}
}

func (w *world) equal(got any, want string) {
	w.t.Helper()
	if fmt.Sprint(got) != want {
		w.failf("got %v, want %s", got, want)
	}
}

func (w *world) holds(text, part string) {
	w.t.Helper()
	if !strings.Contains(text, part) {
		w.failf("%q lacks %q", text, part)
	}
}

// told checks the last decisions' notices.
func (w *world) told(part string) {
	w.t.Helper()
	var notices []string
	for _, d := range w.last {
		notices = append(notices, d.Notices...)
	}
	w.holds(strings.Join(notices, "\n"), part)
}

func idsOf(entries []*Entry) (ids []string) {
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return ids
}

// A story is a rule of the machine, and a run that shows it.
type story struct {
	rule     string
	tasks    string
	settings Settings
	// unstarted leaves it to play to start the run.
	unstarted bool
	play      func(w *world)
}

func tell(t *testing.T, stories []story) {
	for _, s := range stories {
		t.Run(s.rule, func(t *testing.T) {
			w := newWorld(t, s.tasks, s.settings)
			if !s.unstarted {
				w.start(Options{})
			}
			s.play(w)
		})
	}
}
