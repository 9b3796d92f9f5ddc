package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
)

// PlanReviewer is the reviewer that validates a plan against its spec.
const PlanReviewer = "plan"

// Spec is what a run from a spec has learnt before building.
type Spec struct {
	Files      []string   `json:"files,omitempty"`
	Missing    []string   `json:"missing,omitempty"`
	Summary    string     `json:"summary,omitempty"` // the planner's
	Notes      []string   `json:"notes,omitempty"`   // the explorer's hints
	Complexity Complexity `json:"complexity,omitempty"`
	// Validation is the latest verdict on the plan.
	Validation Opinion `json:"validation,omitzero"`
	Revised    bool    `json:"revised,omitempty"`
}

// A Survey says which of the explorer's files are not in the repository.
type Survey struct {
	Missing []string `json:"missing,omitempty"`
	// New is true if the repository has no code to explore.
	New bool `json:"new,omitempty"`
}

func (s Stage) beforePlan() bool { return s == Exploring || s == Planning || s == Validating }

// Frozen reports whether the ledger and the terms bind the tracker.
func (s *State) Frozen() bool { return s.Open && !s.Stage.beforePlan() }

// openSpec opens a run that has yet to make its plan. Until then its one command
// is the check that the project has already.
func (m *machine) openSpec() {
	t := &m.Terms
	m.Stage, t.Written = Exploring, m.event.Tracker.Plan.Settings
	t.Settings = t.Written.WithDefaults(0)
	switch {
	case t.Options.Verify != nil:
		t.Settings.Verify = t.Options.commands()
	case len(t.Written.Verify) == 0 && !t.Written.NoVerify && t.Options.Usual != "":
		t.Settings.Verify = []string{t.Options.Usual}
	}
	if t.Approved = t.Settings.Verify; len(t.Approved) > 0 {
		m.notice("Before any turn is paid for, the baseline is checked: %s", strings.Join(t.Approved, "; "))
	}
}

// advanceSpec gives the turn to the role of the present stage.
func (m *machine) advanceSpec() {
	if m.Gate.Good == "" && m.Stage == Exploring && !m.baseline(m.epicChecks(nil).checks) {
		return
	}
	if m.TurnOn("") == nil {
		m.ask(map[Stage]Role{Exploring: Explorer, Planning: Planner, Validating: Reviewer}[m.Stage], "", Main)
	}
}

func (m *machine) explorer(t *Turn, c Control, survey *Survey) {
	files := union(nil, c.Files)
	m.endTurn(t)
	next := "name in the spec the code that it concerns, then run it again"
	switch {
	case len(files) == 0 && !survey.New:
		m.end(Failure, Ending{Cause: ExploreEmpty, Reason: "the explorer found no file that the spec concerns", NextStep: next})
	case 10*len(survey.Missing) > 3*len(files):
		reason := fmt.Sprintf("%d of the explorer's %d files do not exist: %s", len(survey.Missing), len(files), prose.Few(survey.Missing))
		m.end(Failure, Ending{Cause: ExploreWrong, Reason: reason, NextStep: next})
	default:
		if len(survey.Missing) > 0 {
			m.log("Files dropped", "The explorer named files that do not exist: "+prose.Few(survey.Missing)+".")
		}
		m.heed(t, c)
		m.Spec.Files, m.Spec.Missing, m.Spec.Notes = without(files, survey.Missing), survey.Missing, c.Hints
		m.Stage = Planning
	}
}

func (m *machine) planner(t *Turn, c Control) {
	if fault := m.planFault(); fault != "" {
		m.askAgain(t, fault)
		return
	}
	m.heed(t, c)
	m.endTurn(t)
	m.Spec.Summary, m.Spec.Complexity = c.Summary, Rate(m.event.Tracker.Plan, m.Spec.Files, 0)
	switch m.Stage = Validating; {
	case slices.Contains(m.Terms.Options.Skip, PlanReviewer):
		m.Spec.Validation = Opinion{Reviewer: PlanReviewer, Skipped: "--skip-plan-validation"}
		m.beginBuilding()
	case m.Spec.Validation.Verdict == Accept: // this was the revision of a plan that had passed
		m.beginBuilding()
	}
}

// planFault says why the plan could not be run, or returns "".
func (m *machine) planFault() string {
	fault := m.event.Tracker.Broken
	if fault == "" {
		trial := machine{State: m.clone()}
		fault = trial.freeze(m.event.Tracker.Plan)
	}
	if fault == "" && m.event.Tracker.Plan.Settings.NoVerify && !m.Terms.Written.NoVerify && m.Terms.Options.Verify == nil {
		fault = `the plan needs a command in verify:, since only a person may choose "none"`
	}
	if fault == "" && len(m.ids(func(e *Entry) bool { return e.Status.Closed() })) > 0 {
		fault = "every task of a new plan must be open: leave the boxes empty"
	}
	if fault == "" {
		return ""
	}
	return "The tracker cannot be run. Mend it, then reply.\n" + fault
}

// validator takes the verdict on a plan. Any finding goes to the planner, who can
// still change the checks, for its one revision.
func (m *machine) validator(t *Turn, c Control) {
	if fault := m.planFault(); fault != "" {
		// It was edited since the planner's turn, and a reviewer may not mend it.
		m.Stage = Planning
		m.endTurn(t)
		m.ask(Planner, "", Main).Objection = fault
		return
	}
	opinion, ok := m.opinion(t, PlanReviewer, c)
	if !ok {
		return
	}
	m.Spec.Validation = opinion
	if len(opinion.Remarks) > 0 && !m.Spec.Revised {
		m.Spec.Revised, m.Stage = true, Planning
		m.notice("The plan goes back to the planner: %s", opinion.Remarks[0])
		return
	}
	if opinion.Verdict == Rework {
		m.log("Plan not approved", "It is built as it stands after its one revision. Still open: "+opinion.Remarks[0].String())
	}
	for _, remark := range opinion.Remarks[:min(len(opinion.Remarks), mostHints)] {
		m.Mail.Hints = plus(m.Mail.Hints, "The plan's reviewer noted: "+remark.Text)
	}
	m.beginBuilding()
}

func (m *machine) beginBuilding() {
	m.freeze(m.event.Tracker.Plan)
	m.Stage = Baseline
	m.log("Plan frozen", fmt.Sprintf("%s, rated %s.", Count(len(m.Tasks), "task"), m.Spec.Complexity))
}

// featureSettings adds what a run from a spec or a plan does by default.
func (m *machine) featureSettings(s Settings, plan *Plan) Settings {
	m.Spec.Complexity = Rate(plan, m.Spec.Files, 0)
	s.TDD, s.Review, s.Stop = true, true, cmp.Or(s.Stop, StopAtEpic)
	if c := &s.Coverage; c.File != "" {
		lines, branches := 70.0, 60.0
		if m.Spec.Complexity == Large {
			lines, branches = 80, 70
		}
		c.Lines, c.Branches = cmp.Or(c.Lines, lines), cmp.Or(c.Branches, branches)
	}
	return s
}

// Complexity rates the size of an epic.
type Complexity string

// The ratings.
const (
	Tiny     Complexity = "TINY"
	Small    Complexity = "SMALL"
	Standard Complexity = "STANDARD"
	Large    Complexity = "LARGE"
)

// Rate weighs an epic's files, lines, dependencies, tests and risk. Before
// there is a diff, pass 0 lines, and each task counts for 60.
func Rate(plan *Plan, files []string, lines int) Complexity {
	var surface []string
	var text strings.Builder
	dependencies, criteria := 0, 0
	for _, t := range plan.Tasks {
		surface = append(surface, t.Surface...)
		dependencies += len(t.Depends)
		criteria += len(t.Acceptance)
		text.WriteString(strings.ToLower(t.Title) + " ")
	}
	risk := 10
	for word, weight := range map[string]int{"auth": 30, "payment": 30, "migrat": 25, "breaking": 25, "legacy": 10} {
		if strings.Contains(text.String(), word) {
			risk += weight
		}
	}
	// points finds n among rising bounds; the last score is for what is above them.
	points := func(n int, bounds, scores []int) int {
		i, _ := slices.BinarySearch(bounds, n)
		return scores[i]
	}
	score := 30*points(len(union(files, surface)), []int{1, 3, 6, 10}, []int{10, 30, 50, 70, 100}) +
		25*points(cmp.Or(lines, 60*len(plan.Tasks)), []int{19, 50, 200, 500, 1000}, []int{10, 25, 50, 70, 85, 100}) +
		20*points(dependencies, []int{0, 1, 3, 6}, []int{0, 20, 40, 70, 100}) +
		15*points(criteria, []int{0, 2, 5, 10}, []int{0, 20, 40, 70, 100}) +
		10*min(risk, 100)
	return []Complexity{Tiny, Small, Standard, Large}[min(score/2500, 3)]
}
