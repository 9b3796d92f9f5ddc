package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// A story is a rule of the machine, and a run that shows it.
type story struct {
	rule     string
	tasks    string
	settings Settings
	slots    int
	// unstarted leaves it to play to start the run.
	unstarted bool
	play      func(w *world)
}

func tell(t *testing.T, stories []story) {
	for _, s := range stories {
		t.Run(s.rule, func(t *testing.T) {
			w := newWorld(t, s.tasks, s.settings)
			if w.slots = s.slots; !s.unstarted {
				w.start(Options{})
			}
			s.play(w)
		})
	}
}

// What people and agents do.

func (w *world) must(e Event) {
	w.t.Helper()
	if refusal := w.feed(e); refusal != "" {
		w.failf("%s was refused: %s", e.Name(), refusal)
	}
}

func (w *world) refused(e Event, why string) {
	w.t.Helper()
	if refusal := w.feed(e); !strings.Contains(refusal, why) {
		w.failf("%s: refusal %q, want %q", e.Name(), refusal, why)
	}
}

func (w *world) starting(opts Options) Event {
	opts.Mode = cmp.Or(opts.Mode, ImplementationMode)
	return Event{Start: &Start{Options: opts, Headless: w.slots > 0, Slots: w.slots}}
}

// start binds, and lets the first Stop come.
func (w *world) start(opts Options) {
	w.t.Helper()
	w.must(w.starting(opts))
	w.say("Bound.")
}

// act is a person's act, and the Stop that follows if it set the run going.
func (w *world) act(kind ActKind, task string) {
	w.t.Helper()
	w.must(Event{Act: &Act{Kind: kind, Task: task, Text: "use blue"}})
	if w.Live() && w.SentTurn() == nil {
		w.say("OK")
	}
}

// turn returns the oldest turn that an agent has, or else one that is due, or else a blank.
func (w *world) turn() *Turn {
	return cmp.Or(w.SentTurn(), find(w.Turns, func(*Turn) bool { return true }), &Turn{})
}

// replyTo returns the end of a turn, which is nil if the agent had no prompt.
func (w *world) replyTo(t *Turn, text string) Event {
	r := &Reply{Text: text}
	if t != nil {
		control, _ := ControlFor(text, t.Number)
		r.Turn, r.Survey = t.Number, &Survey{New: w.survey.New, Missing: without(control.Files, without(control.Files, w.survey.Missing))}
		if t.Workspace != "" {
			r.Files = w.spaceOf(t.Workspace, t.Task).files()
		}
	}
	return Event{Reply: r, Driven: true}
}

func (w *world) say(text string) {
	w.t.Helper()
	w.must(w.replyTo(w.SentTurn(), text))
}

func (w *world) blockFor(t *Turn, lines ...string) string {
	w.said++
	return fmt.Sprintf("```epicloop\nturn: %d\n%s\n```\nBrief %d.", t.Number, strings.Join(lines, "\n"), w.said)
}

func (w *world) block(lines ...string) string { return w.blockFor(w.turn(), lines...) }

func (w *world) reply(lines ...string) {
	w.t.Helper()
	w.say(w.block(lines...))
}

// judge gives a verdict, and picks the first task on offer.
func (w *world) judge(verdict Verdict, lines ...string) {
	w.t.Helper()
	if offers := w.Offers(w.turn()); len(offers) > 0 {
		lines = append(lines, "next: "+offers[0].ID)
	}
	w.reply(append(lines, "verdict: "+string(verdict))...)
}

// changeIn changes the work of a turn's attempt or, if it has none, the person's files.
func (w *world) changeIn(t *Turn, tr tree) {
	name := fmt.Sprint(".", len(w.trees))
	if a := w.Attempt(t.Task); a != nil && a.Workspace != "" {
		w.spaceOf(a.Workspace, a.Task).work, w.trees[name] = name, tr
	} else {
		w.main.base, w.trees[name] = name, tr
	}
}

func (w *world) change(tr tree) { w.changeIn(w.turn(), tr) }

// report ends the engineer's turn.
func (w *world) report() {
	w.t.Helper()
	w.said++
	w.say(fmt.Sprintf("All tests pass (%d).", w.said))
}

// build takes the next task as far as its review, with this tree.
func (w *world) build(tr tree) {
	w.t.Helper()
	if t := w.turn(); t.Role == Techlead && t.Task == "" {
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

// lose ends the oldest turn with no reply.
func (w *world) lose(l Lost) {
	w.t.Helper()
	l.Turn = w.turn().Number
	w.must(Event{Lost: &l, Driven: true})
}

func (w *world) add(tasks string) { w.plan.Tasks = append(w.plan.Tasks, parseTasks(tasks)...) }

func (w *world) remove(id string) {
	w.plan.Tasks = slices.DeleteFunc(w.plan.Tasks, func(t Task) bool { return t.ID == id })
}

// What tests look at.

// where names the turns in progress, such as "engineer T1, techlead", or else the
// run's status and its cause.
func (w *world) where() string {
	if w.Status != Running {
		return strings.TrimSpace(fmt.Sprint(w.Status, " ", w.Ending.Cause))
	}
	var turns []string
	for _, t := range except(w.Turns, func(t *Turn) bool { return !t.IsSent() }) {
		turns = append(turns, strings.TrimSpace(fmt.Sprint(t.Role, " ", t.Task)))
	}
	return strings.Join(turns, ", ")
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

// told checks the last decisions, as JSON, for some words.
func (w *world) told(part string) {
	w.t.Helper()
	w.holds(w.json(w.last), part)
}

func idsOf(entries []*Entry) (ids []string) {
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return ids
}
