package roles

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// This file holds how the tracker may differ from the terms, and what follows when
// a person adopts the difference.
//
// A difference is a sentence, and under it a line for each thing that goes ("-") or
// comes ("+").

// difference returns one difference, or none if both lists hold the same.
func difference(sentence string, was, now []string) []string {
	lines := slices.Concat(marked("  - ", without(was, now)), marked("  + ", without(now, was)))
	if len(lines) == 0 {
		return nil
	}
	return []string{sentence + "\n" + strings.Join(lines, "\n")}
}

// marked puts a mark before every line of some texts.
func marked(mark string, texts []string) (lines []string) {
	for _, text := range texts {
		lines = append(lines, mark+strings.ReplaceAll(text, "\n", "\n"+mark))
	}
	return lines
}

// replacedBy reports whether a task of the tracker drops or rewords any of the frozen
// terms. Then none of its edit counts until approve, so two sets of terms never mix.
// An edit that only adds can weaken nothing, and counts at once.
func (e *Entry) replacedBy(t Task) bool {
	return len(without(e.Verify, t.Verify))+len(without(e.Acceptance, t.Acceptance)) > 0 || !slices.Equal(tddLine(e.TDD), tddLine(tdd(t)))
}

// differences compares a task of the tracker with its frozen terms.
func (e *Entry) differences(t Task) []string {
	return slices.Concat(
		difference("The check of "+e.ID+" was edited.", e.Verify, t.Verify),
		difference("The acceptance of "+e.ID+" was edited.", e.Acceptance, t.Acceptance),
		difference("Whether "+e.ID+" is tests first was edited.", tddLine(e.TDD), tddLine(tdd(t))))
}

func tddLine(tdd *bool) []string {
	if tdd == nil {
		return nil
	}
	return []string{map[bool]string{true: "TDD: yes", false: "TDD: no"}[*tdd]}
}

// settingsDifference compares the tracker's settings with those that were frozen.
func (s *State) settingsDifference(plan *Plan) []string {
	was, now := settingLines("", reflect.ValueOf(s.Terms.Written)), settingLines("", reflect.ValueOf(plan.Settings))
	edits := difference("The settings were edited.", was, now)
	if edits == nil && !slices.Equal(was, now) {
		return []string{"The order of the commands in the settings was edited."}
	}
	return edits
}

// settingLines gives a line such as "limits.usd: 5" for each setting that is set.
func settingLines(key string, v reflect.Value) (lines []string) {
	switch {
	case v.IsZero():
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
			lines = append(lines, settingLines(strings.TrimPrefix(key+"."+name, "."), v.Field(i))...)
		}
	case v.Kind() == reflect.Map:
		for name, value := range v.Seq2() {
			lines = append(lines, settingLines(key+"."+name.String(), value)...)
		}
		slices.Sort(lines)
	case v.Kind() == reflect.Slice:
		for _, item := range v.Seq2() {
			lines = append(lines, settingLines(key, item)...)
		}
	default:
		lines = []string{fmt.Sprintf("%s: %v", key, v)}
	}
	return lines
}

// PendingEdits lists the differences in a plan that do not count until approve.
func (s *State) PendingEdits(plan *Plan) (edits []string) {
	byID := s.index()
	for _, task := range plan.Tasks {
		if e := byID[task.ID]; e != nil && e.replacedBy(task) {
			edits = append(edits, e.differences(task)...)
		}
	}
	return slices.Concat(edits, s.orderEdits(plan), s.settingsDifference(plan))
}

// Additions lists, as differences, the tasks and terms that a plan has gained since
// a person last started or approved the run. These count already.
func (s *State) Additions(plan *Plan) (additions []string) {
	byID := s.index()
	for _, task := range plan.Tasks {
		switch e := byID[task.ID]; {
		case e != nil && e.replacedBy(task):
		case e == nil || e.Added:
			lines := slices.Concat([]string{task.ID + " was added: " + task.Title}, marked("  + Acceptance: ", task.Acceptance), marked("  + Verify: ", task.Verify))
			additions = append(additions, strings.Join(lines, "\n"))
		default:
			additions = append(additions, e.differences(task)...)
		}
	}
	return additions
}

// noteEdits tells of the pending edits that are new. If a techlead is at work on a
// person's note or answer, they are its proposal.
func (m *machine) noteEdits(plan *Plan) {
	edits := m.PendingEdits(plan)
	fresh := without(edits, m.Drift)
	if m.Drift = edits; len(fresh) == 0 || m.event.approvesTerms() {
		return
	}
	m.log("Frozen terms edited", "The frozen ones hold until a person runs: epicloop approve\n"+strings.Join(fresh, "\n"))
	for _, t := range m.Turns {
		t.Proposes = t.Proposes || t.IsSent() && len(t.Notes) > 0
	}
}

func (e *Event) approvesTerms() bool {
	return e.Act != nil && e.Act.Kind == ApproveAct && !e.Act.Options.Unsandboxed
}

func termsProposed() Ending {
	return Ending{
		Cause: NeedsPerson, Reason: "the techlead has edited the terms to follow what you said; all work is kept",
		NextStep: "epicloop approve adopts the edits and goes on. Or keep the frozen terms: epicloop resume",
	}
}

// propose has the run wait for a person's word on new terms. The reply is not
// applied, since nobody knows yet which terms it must follow: the work stays where
// it is, and the next techlead gets the same notes.
func (m *machine) propose(t *Turn) {
	m.endTurn(t)
	m.stop(Waiting, termsProposed())
}

// adopt takes a task's terms from the tracker, for a person who approves them.
func (m *machine) adopt(e *Entry, task Task) {
	replaced := e.replacedBy(task)
	if e.take(task); !replaced {
		return
	}
	m.Mail.Choices = except(m.Mail.Choices, func(c Choice) bool { return c.Task == e.ID })
	if a := m.Attempt(e.ID); a != nil {
		a.Amended, a.Forgiven = m.LastTurn, a.Tries
		if (a.Phase == Judging || a.Phase == Checking) && a.Accepted == nil && !m.inTurn(a) {
			m.judgeAnew(a)
		}
	} else if e.Question != "" && e.Status.Waiting() {
		m.answerQuestion(e, "go by the task's new terms")
	}
}

// acceptIsOutdated reports whether an attempt was accepted on terms that have since
// been replaced.
func (s *State) acceptIsOutdated(a *Attempt) bool {
	t := s.TurnOn(a.Task)
	return a.Amended > 0 && (t == nil || t.Number <= a.Amended)
}

// judgeAnew has an attempt's work checked and judged as if it had just been reported.
func (m *machine) judgeAnew(a *Attempt) {
	m.dropTurns(func(t *Turn) bool { return t.Task == a.Task })
	a.Phase, a.Accepted, a.Merged = Checking, nil, false
}

// MostTries returns how many tries an attempt may have. Those made under terms that
// a person then replaced do not count.
func (s *State) MostTries(a *Attempt) int { return s.Terms.Settings.Limits.Attempts + a.Forgiven }
