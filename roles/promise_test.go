package roles

import (
	"reflect"
	"slices"
	"strings"
)

// holdToPromises checks what must be true of any decision.
func (w *world) holdToPromises(before State, e Event, d Decision) {
	w.t.Helper()
	if err := w.Validate(); err != nil {
		w.failf("%v", err)
	}
	w.holdProof(before, e, d)
	w.holdWork(before, e, d)
	if d.Ended && (w.Status == Running || w.Ending.Reason == "" || (w.Ending.NextStep == "") != (w.Status == Success)) {
		w.failf("an ending lacks its reason or next step: %+v", w.Ending)
	}
	if before.Live() && !w.Live() && !d.Ended && w.Mode != PlanningMode && !w.unbinding() {
		w.failf("the run stopped, and nobody was told")
	}
	if before.Frozen() && !before.unbinding() && (e.Act == nil || e.Act.Agent) {
		w.holdTerms(before, e)
	}
}

// holdProof checks that nothing is done, or a success, but on a tree that passes.
func (w *world) holdProof(before State, e Event, d Decision) {
	w.t.Helper()
	tr := w.treeOf(&w.main)
	pass := func(commands []string) {
		for _, command := range commands {
			if tr.result(command) != Passed {
				w.failf("%s is red on this tree", command)
			}
		}
	}
	for _, entry := range w.Tasks {
		was, attempt := before.entry(entry.ID), before.Attempt(entry.ID)
		if !before.Frozen() {
			break
		}
		skipped := e.Name() == string(SkipAct) && !e.Act.Agent || attempt != nil && attempt.GivenUp != nil && attempt.GivenUp.Status == Skipped
		if entry.Aside && (was == nil || !was.Aside) && !skipped {
			w.failf("no person set %s aside", entry.ID)
		}
		if entry.Status != Done || was != nil && was.Status == Done {
			continue
		}
		if e.Result == nil || e.Result.Landed == nil || e.Result.Landed.Work == nil || attempt == nil || attempt.Accepted == nil {
			w.failf("%s is done, and was not accepted and committed", entry.ID)
		}
		pass(without(before.Terms.Settings.Verify, before.Gate.RedVerify))
		pass(without(entry.Verify, without(entry.Verify, before.Terms.Approved)))
		for _, f := range w.trees[attempt.Files.Work].findings {
			if f.Blocking && !slices.ContainsFunc(attempt.Waivers, func(v Waiver) bool {
				return strings.EqualFold(v.ID, f.ID) && v.Backing != "" && v.Backing != Refused
			}) {
				w.failf("%s is done despite %s", entry.ID, f.ID)
			}
		}
	}
	if d.Ended && w.Status == Success {
		if len(w.Gate.Unbacked) > 0 {
			w.failf("success with a waiver that only its own session stands behind")
		}
		pass(slices.Concat(w.Terms.Settings.Verify, w.Terms.Settings.Until))
		if left := w.ids(func(e *Entry) bool { return !e.settled() }); left != nil || e.Tracker.Broken != "" || w.main.work != "" {
			w.failf("success with %v left, a broken tracker or work that has not landed", left)
		}
	}
}

// holdWork checks that a live run has work in progress, and only such as it may have.
func (w *world) holdWork(before State, e Event, d Decision) {
	w.t.Helper()
	sent := except(w.Turns, func(t *Turn) bool { return !t.IsSent() })
	if w.Live() && e.Driven && len(sent)+len(w.Jobs) == 0 {
		w.failf("the run is live, and nothing follows %s", e.Name())
	}
	slots := max(w.Driver.Slots, 1)
	if count(sent, func(t *Turn) bool { return t.Role == Engineer }) > slots || slots == 1 && len(sent) > 0 && len(sent)+len(w.Jobs) > 1+len(w.Errands()) {
		w.failf("more is in progress than %d slots allow", slots)
	}
	if count(sent, func(t *Turn) bool { return t.Workspace == Main })+count(w.Jobs, func(job Job) bool { return job.Workspace == Main && !job.Boundary }) > 1 {
		w.failf("two things are at work in the person's tree")
	}
	for _, t := range sent {
		if was := before.Turn(t.Number); was != nil && was.Sends == t.Sends {
			continue
		}
		a := w.Attempt(t.Task)
		atLimit := slices.ContainsFunc(w.Gauges(a), func(g Gauge) bool { return g.Used >= g.Limit })
		paused := before.Pausing() && (!before.Stopping.AfterTasks || a == nil)
		if !e.Driven || !d.Send || !w.Live() || atLimit || paused || a != nil && a.GivenUp != nil ||
			t.Role == Reviewer && w.Stage != Validating && len(w.Review.Queue) == 0 {
			w.failf("turn %d was sent, and cannot or must not be", t.Number)
		}
	}
	for _, id := range d.Begun {
		if before.Pausing() || slices.ContainsFunc(w.entry(id).Depends, func(other string) bool { return !met(w.entry(other)) }) {
			w.failf("%s began during a pause, or before its dependencies", id)
		}
	}
}

// holdTerms checks that what no person did has weakened nothing.
func (w *world) holdTerms(before State, e Event) {
	w.t.Helper()
	if e.Result != nil && before.Job(e.Result.Job) != nil && before.Job(e.Result.Job).Boundary {
		before.Terms.Boundary = w.Terms.Boundary // a person's resume asked for that job
	}
	if e.Start != nil {
		before.Terms.Options.AllowRed = before.Terms.Options.AllowRed || e.Start.Options.AllowRed && w.Mode != PlanningMode
	}
	if !reflect.DeepEqual(before.Terms, w.Terms) || before.Spent.Granted != w.Spent.Granted || w.Spent.Used.Turns < before.Spent.Used.Turns ||
		w.Tally.Failed < before.Tally.Failed || w.Gate.FinalRounds < before.Gate.FinalRounds || !w.Open && w.Status != Success {
		w.failf("%s weakened the run's terms", e.Name())
	}
	if before.Pausing() && w.Stopping == nil && w.Live() {
		w.failf("%s lifted a pause", e.Name())
	}
	for _, was := range before.Tasks {
		is := w.entry(was.ID)
		if is == nil || !slices.Equal(is.Verify, was.Verify) || !slices.Equal(is.Acceptance, was.Acceptance) ||
			was.Status == Failed && is.Status != Failed || was.Question != "" && !was.Status.Open() && is.Status.Open() {
			w.failf("%s weakened the terms of %s", e.Name(), was.ID)
		}
	}
}
