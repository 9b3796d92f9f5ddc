package loop

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/prose"
	"epicloop/internal/shell"
	"epicloop/roles"
)

// Start makes driver the epic's one driver, and opens a run or takes up the
// open one. The work tree is the one that the epic was found in.
func (s *Step) Start(here epicstate.Epic, driver epicstate.Driver, request epicstate.Request) error {
	if err := s.mayDrive(here, driver, request); err != nil {
		return err
	}
	old := s.Record.Driver
	if old.ID != driver.ID {
		s.Record.Driver = driver
	}
	s.Record.Driver.Wait, s.Record.Driver.Told = epicstate.Wait{}, false
	event := s.startEvent(request.Options)
	opening := !s.Record.State.Open
	if err := s.Feed(event, epicstate.Spend{}); err != nil {
		s.Record.Driver = old
		return err
	}
	if request.Options.Mode == roles.PlanningMode {
		return nil
	}
	if s.tracker != nil && opening {
		for _, warning := range s.tracker.Warnings[:min(len(s.tracker.Warnings), 10)] {
			s.notice("Warning: %s", warning)
		}
	}
	if !opening && s.Record.State.Frozen() {
		s.out.Notices = append(s.out.Notices, s.Record.State.Terms.Describe()...)
	}
	if request.Options.Prompted {
		s.ExpectStop()
	}
	if request.Found != nil && s.Record.State.Work == nil {
		if err := s.rewind(request.Found); err != nil {
			return err
		}
	}
	s.warnOfNeighbours()
	s.Epic.SweepIndexes()
	c := &s.Record.Checkout
	ignored, err := s.Epic.Ignored(s.Epic.Rel(epicstate.HandoffFile("T1")))
	c.Ignored = len(ignored) > 0
	c.Subjects = texts(s.Epic.Subjects(), func(subject string) string { return prose.ClipEnd(subject, 60) })
	c.Subjects = c.Subjects[:min(len(c.Subjects), 2)]
	return errors.Join(err, s.Save())
}

// warnOfNeighbours tells of other epics with work under way in this work tree,
// for a snapshot cannot tell whose a change is.
func (s *Step) warnOfNeighbours() {
	for _, slug := range s.Epic.Slugs() {
		if slug == s.Epic.Slug {
			continue
		}
		record, err := s.Epic.Epic(slug).Load()
		if err == nil && record.Checkout.Repo.Root == s.Epic.Root && (record.State.Live() || record.State.Work != nil) {
			s.notice("Warning: %s has work under way in this work tree too, and either epic may commit or take back the other's changes. Give each its own: git worktree add", slug)
		}
	}
}

func (s *Step) startEvent(options roles.Options) roles.Event {
	if !s.Record.State.Open {
		options.Usual = gate.UsualCommand(s.Epic.Root)
	}
	return roles.Event{Kind: roles.Start, Options: options}
}

// mayDrive holds the reasons, other than the machine's, for refusing a start.
func (s *Step) mayDrive(here epicstate.Epic, driver epicstate.Driver, request epicstate.Request) error {
	old, state := s.Record.Driver, &s.Record.State
	if slices.ContainsFunc(request.Options.Verify, func(command string) bool { return strings.TrimSpace(command) == "" }) {
		return Refusal("--verify needs a command, for an empty one would always pass\nhint: --verify none runs without proof")
	}
	if slices.ContainsFunc(request.Options.Verify, func(command string) bool { return strings.Contains(strings.TrimSpace(command), "\n") }) {
		return Refusal("--verify takes one line\nhint: give --verify once for each command")
	}
	for _, command := range request.Options.Verify {
		if err := shell.Fault(command); err != nil {
			return Refusal("--verify: " + err.Error())
		}
	}
	if state.Frozen() && request.Options.Mode != roles.PlanningMode {
		if err := gate.Unfit(state.AllChecks()); err != nil {
			return Refusal(err.Error())
		}
	}
	if request.Found != nil && !state.Frozen() && request.Found.Tracker != trackerDigest(s.Epic) {
		return Refusal("the tracker was edited after bind had printed its terms\nhint: look at it and at git status, then type: epicloop start " + s.Epic.Slug)
	}
	gone := old.Headless && (driver.Headless || !s.Epic.Held(epicstate.RunnerLock))
	if old.ID != "" && old.ID != driver.ID && state.Open && !gone && !request.Takeover {
		who := "session " + old.ID
		if old.Headless {
			who = "a headless run"
		}
		return Refusal(fmt.Sprintf("%s is driven by %s\nhint: add --takeover to take it from there", s.Epic.Slug, who))
	}
	if here.Root != s.Epic.Root {
		if head, _ := here.Head(); head.Branch != s.Record.Checkout.Head.Branch || head.Branch == "" {
			return Refusal(fmt.Sprintf("%s runs on branch %s, in the worktree %s\nhint: go on from there", s.Epic.Slug, s.Record.Checkout.Head.Branch, s.Epic.Root))
		}
		s.Epic = here
	}
	if err := s.templates().Check(); err != nil {
		return err
	}
	if request.Options.Mode != roles.PlanningMode && s.Epic.Identity() != nil {
		return Refusal("git does not know who you are, so no task could be committed\nhint: set user.name and user.email with \"git config\"")
	}
	return nil
}

// A Forecast is what a start would come to.
type Forecast struct {
	Outcome
	State roles.State
	Plan  roles.Plan // with no tasks if the tracker does not parse
}

// Preview returns what a start would decide, and changes nothing. A draft that is
// not nil stands in for the epic's tracker.
func Preview(epic epicstate.Epic, driver epicstate.Driver, request epicstate.Request, draft []byte) (Forecast, error) {
	s := &Step{Epic: epic, parse: parse{draft: draft}}
	if err := s.load(); err != nil {
		return Forecast{}, err
	}
	if err := s.mayDrive(epic, driver, request); err != nil {
		return Forecast{}, err
	}
	event := s.startEvent(request.Options)
	err := s.readTracker(&event)
	if err != nil {
		return Forecast{}, err
	}
	state, decision := roles.Next(s.Record.State, event)
	if decision.Refusal != "" {
		return Forecast{}, Refusal(decision.Refusal)
	}
	f := Forecast{Outcome: Outcome{Notices: decision.Notices}, State: state}
	if s.tracker != nil {
		f.Plan = s.tracker.Plan
	}
	if state.Mode == roles.PlanningMode {
		s.Record.State = state
		f.Prompt, _, err = s.build()
	} else if state.Frozen() {
		f.Notices, f.Plan.Settings = slices.Concat(f.Notices, state.Terms.Describe()), state.Terms.Settings
	}
	return f, err
}
