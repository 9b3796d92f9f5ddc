package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/prose"
)

// Terms are frozen when a run opens. Only a person's approve changes them.
// Each task's own terms are in its Entry.
type Terms struct {
	// Settings are those in force, with the flags and the defaults filled in.
	Settings Settings `json:"settings"`
	// Written are the tracker's settings as they stood, to notice edits.
	Written Settings `json:"written"`
	Options Options  `json:"options,omitzero"`
	// Approved are the commands that were shown when the terms were frozen.
	Approved []string `json:"approved,omitempty"`
	// Boundary is the milestone, phase or task after which the run pauses.
	Boundary string `json:"boundary,omitempty"`
}

// WithDefaults fills in every setting that is unset, for a plan with this
// many tasks still to do.
func (s Settings) WithDefaults(tasks int) Settings {
	s.Stop = cmp.Or(s.Stop, StopAtMilestone)
	s.OnFailure = cmp.Or(s.OnFailure, ContinueOnFailure)
	l := &s.Limits
	l.Attempts = cmp.Or(l.Attempts, 3)
	l.Hours = cmp.Or(l.Hours, 12)
	l.CheckMinutes = cmp.Or(l.CheckMinutes, 20)
	l.IdleMinutes = cmp.Or(l.IdleMinutes, 20)
	l.TaskMinutes = cmp.Or(l.TaskMinutes, 120)
	// Two turns for each attempt, two to spare, and some for reviews.
	l.Turns = cmp.Or(l.Turns, 30+tasks*(2*l.Attempts+2))
	return s
}

// start opens a run, or takes up the one that is open.
func (m *machine) start(start *Start) {
	opts := start.Options
	if m.Live() && m.SentTurn() != nil {
		m.Spent.Used.Turns++ // no Stop will count it, and binding in each turn must not escape the limit
	}
	if opts.Mode == PlanningMode {
		m.startPlanning(opts.Prompted)
		return
	}
	opening := !m.Open || opts.FromSpec && m.Stage == Exploring && m.Gate.Good == "" // a red baseline has kept that one from beginning
	switch {
	case m.event.Tracker.Broken != "" && opening:
		m.refuse("%s", m.event.Tracker.Broken)
	case opening:
		m.open(opts)
	case opts.Verify != nil && !slices.Equal(opts.commands(), m.Terms.Settings.Verify):
		m.refuse("this run's check is frozen, and --verify would change it\nhint: edit verify: in the tracker, then run \"epicloop approve\" yourself")
	case opts.Mode == ReviewMode && m.Stage.beforePlan():
		m.refuse("this run has no plan yet, so there is no finished work to review\nhint: go on with --mode implementation")
	case opts.Mode == ReviewMode && len(m.Attempts) > 0:
		m.refuse("task %s is unfinished, so there is no finished work to review\nhint: finish it with --mode implementation, or run \"epicloop skip %[1]s\"", m.Attempts[0].Task)
	}
	m.Terms.Options.AllowRed = m.Terms.Options.AllowRed || opts.AllowRed
	if opts.Mode == ReviewMode && m.Stage != Reviewing {
		m.Review.Due, m.Terms.Options.Skip = true, opts.Skip
	}
	m.Mode, m.Driver = opts.Mode, Driver{Headless: start.Headless, Slots: start.Slots, Heard: m.Driver.Heard}
	m.liftDenials()
	// An agent can bind, so that must not lift a pause that is still to take effect.
	stopping, pausing := m.Stopping, m.Pausing()
	if m.wake(); pausing {
		m.Stopping = stopping
	}
}

// commands returns the checks that --verify names.
func (o Options) commands() []string {
	if slices.Equal(o.Verify, []string{"none"}) {
		return nil
	}
	return o.Verify
}

// wake sets the run going. Anything may have happened while it stood still, so
// what was known of the work tree is forgotten, and evidence that a techlead has
// yet to judge is gathered again. The driver's next event starts what is due.
func (m *machine) wake() {
	m.Status, m.Ending, m.Stopping = Running, Ending{}, nil
	m.Driver.Typed, m.Driver.Outage, m.Gate.Rounds = false, Outage{}, 0
	m.Gate.Files, m.Gate.Receipts, m.Gate.Whole.Files, m.Gate.CommitCheck, m.Gate.ScratchLacks = Files{}, nil, Files{}, CommitCheck{}, false
	m.recallTurns()
	m.dropTurns(func(t *Turn) bool { return t.Role == Techlead && t.Task == "" })
	m.dropJobs(func(job Job) bool { return job.Kind != MoveJob && job.Kind != LandJob && job.Kind != ShelveJob })
	for _, t := range m.Turns {
		if t.Misses, t.Stalls = 0, 0; !m.parallel() {
			t.Offer = ""
		}
	}
	for _, a := range m.Attempts {
		if a.Stalls, a.Rounds, a.Stuck, a.Merged = 0, 0, false, false; a.Phase == Judging {
			a.Phase = Checking
		}
	}
}

func (m *machine) open(opts Options) {
	m.State = State{
		Open: true, Stage: Baseline, LastTurn: m.LastTurn, LastID: m.LastID, HighestID: m.HighestID, Tasks: m.Tasks,
		Mail: Mail{Notes: m.Mail.Notes}, Terms: Terms{Options: opts}, Gate: Gate{AcceptedBefore: m.Gate.AcceptedBefore},
	}
	if opts.FromSpec {
		m.openSpec()
		return
	}
	m.skipBlank()
	if fault := m.freeze(m.event.Tracker.Plan); fault != "" {
		m.refuse("%s", fault)
	}
}

// blank reports whether a task gives an agent nothing to go on.
func (t Task) blank() bool {
	return t.Title == "" && t.Details == "" && len(t.Acceptance)+len(t.Verify) == 0
}

// skipBlank sets such tasks aside. The ledger must be a copy of the plan.
func (m *machine) skipBlank() {
	var skipped []string
	for i, task := range m.event.Tracker.Plan.Tasks {
		if e := &m.Tasks[i]; task.blank() && e.Status.Open() {
			e.Status, e.Aside = Skipped, true
			skipped = append(skipped, e.ID)
		}
	}
	if len(skipped) > 0 {
		m.log("Skipped before the start", prose.Few(skipped)+": no title, text, acceptance or check to go on.")
	}
}

// freeze takes a plan's settings and commands as the terms, or says why the
// plan cannot be run. The ledger must already be that of the plan.
func (m *machine) freeze(plan *Plan) (fault string) {
	opts, settings := m.Terms.Options, plan.Settings
	if !slices.ContainsFunc(plan.Tasks, func(t Task) bool { return !t.blank() }) {
		return "the tracker has no tasks\nhint: add lines such as \"- [ ] Hash passwords\" to it, or plan them with \"epicloop bind --mode planning\""
	}
	if opts.Verify != nil {
		settings.Verify, settings.NoVerify = opts.commands(), opts.commands() == nil
	}
	commands := slices.Concat(settings.Verify, settings.Until)
	open := 0
	for _, task := range plan.Tasks {
		commands = append(commands, task.Verify...)
		if !task.Status.Closed() {
			open++
		}
	}
	if len(commands) == 0 && !settings.NoVerify {
		if opts.Usual == "" {
			return "the epic has no check, and the project has no test command that epicloop knows\n" +
				"hint: put \"verify: COMMAND\" in the tracker's front matter or pass --verify; \"verify: none\" runs without proof"
		}
		settings.Verify, commands = []string{opts.Usual}, []string{opts.Usual}
		m.notice("The epic names no check, so the project's usual one is used: %s", opts.Usual)
	}
	if opts.Feature {
		settings = m.featureSettings(settings, plan)
	}
	settings.TDD = settings.TDD && !opts.NoTDD
	if settings.Limits.Turns == 0 {
		// By an approve, fewer tasks are open, and the turns for the others are spent.
		settings.Limits.Turns = max(settings.WithDefaults(open).Limits.Turns, m.Terms.Settings.Limits.Turns)
	}
	m.Terms.Written, m.Terms.Settings = plan.Settings, settings.WithDefaults(open)
	m.Terms.Approved = union(nil, slices.Concat(commands, settings.Setup))
	m.Terms.Boundary = m.firstBoundary()
	m.Drift, m.out.Opened = nil, true
	return ""
}

// approve takes the tracker as it stands for the terms. Statuses stay the
// ledger's, so approval finishes no task.
func (m *machine) approve(options Options) {
	plan := m.event.Tracker.Plan
	if options.Unsandboxed && m.Open {
		m.liftSandbox()
		return
	}
	if !m.Open || m.Stage.beforePlan() {
		m.refuse("no terms are frozen, so there is nothing to approve\nhint: they are read from the tracker when a run opens")
		return
	}
	byID, changes := m.index(), slices.Concat(m.PendingEdits(plan), m.Additions(plan))
	tasks := make([]Entry, len(plan.Tasks))
	for i, task := range plan.Tasks {
		m.adopt(byID[task.ID], task)
		tasks[i] = *byID[task.ID]
	}
	m.arrange(tasks)
	m.spreadFailure()
	if was := m.Terms.Written; !slices.Equal(plan.Settings.Verify, was.Verify) || plan.Settings.NoVerify != was.NoVerify {
		m.Terms.Options.Verify = nil
	}
	boundary, stop := m.Terms.Boundary, m.Terms.Settings.Stop
	m.Terms.Options.Usual = options.Usual
	if fault := m.freeze(plan); fault != "" {
		m.refuse("%s", fault)
		return
	}
	if m.Terms.Settings.Stop == stop {
		m.Terms.Boundary = boundary
	}
	m.Gate.RedVerify = slices.DeleteFunc(slices.Clone(m.Gate.RedVerify), func(command string) bool {
		return !slices.Contains(m.Terms.Settings.Verify, command)
	})
	if m.Ending.Cause == OpenFindings {
		m.acceptWhatIsOpen()
	}
	// What is being checked or committed by the old terms is checked by the new.
	m.dropJobs(func(job Job) bool {
		return job.Kind == CheckJob && !job.Boundary || job.Kind == CommitCheckJob || job.Kind == LandJob && m.termsChanged(m.Attempt(job.Task))
	})
	m.log("Terms approved", strings.Join(slices.Insert(changes, 0, "A person approved the tracker as it stands."), "\n"))
	if m.Stopping != nil && m.Stopping.Ending == termsProposed() {
		m.Stopping = nil
	}
	m.reopen()
}

// DescribeTerms gives the terms as lines for a person to read.
func (s *State) DescribeTerms() []string {
	t, l := &s.Terms, s.Terms.Settings.Limits
	lines := []string{"Commands that may run:"}
	for _, command := range t.Approved {
		lines = append(lines, "  "+command)
	}
	if len(t.Approved) == 0 {
		lines = []string{"No checks: every task will be recorded as unverified."}
	}
	limits := fmt.Sprintf("Limits: %s a task, %d turns, %g hours, %g minutes a task, %g minutes a check",
		Count(l.Attempts, "attempt"), l.Turns, l.Hours, l.TaskMinutes, l.CheckMinutes)
	for _, limit := range []struct {
		value float64
		unit  string
	}{{float64(l.Tokens), "tokens"}, {l.USD, "USD"}, {l.TaskUSD, "USD a task"}, {float64(l.TaskTurns), "turns a task"}} {
		if limit.value > 0 {
			limits += fmt.Sprintf(", %s %s", number(limit.value), limit.unit)
		}
	}
	stop := "Runs to the end of the epic"
	if t.Boundary != "" {
		stop = "Runs to the end of " + t.Boundary
	}
	lines = append(lines, limits+".", fmt.Sprintf("%s; on a failed task: %s.", stop, t.Settings.OnFailure))
	switch {
	case s.Driver.Headless:
		return lines
	case t.Settings.SecondOpinion == OpinionOfPerson:
		return append(lines, "A waiver waits for your approval at the end.")
	}
	return append(lines, "A waiver goes to a second opinion: one request to a fresh agent, within those limits.")
}
