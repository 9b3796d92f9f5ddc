package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/internal/shell"
	"epicloop/roles"
)

// Start makes driver the epic's one driver, and opens a run or takes up the open
// one. Here is the epic in the work tree where it was found. Nothing is sent or
// run until the driver's next event.
func (l *Loop) Start(ctx context.Context, here epicstate.Epic, driver epicstate.Driver, request epicstate.Request) error {
	isDriver := l.Driver
	l.Driver = nil // it is not the driver yet
	defer func() { l.Driver = isDriver }()
	if err := l.Step(ctx, func(s *Step) error { return s.start(here, driver, request) }); err != nil {
		return err
	}
	if request.Found == nil || request.Options.Mode == roles.PlanningMode {
		return nil
	}
	// A bind in a sandbox could only list what was uncommitted at the time.
	if err := l.Drive(ctx); err != nil {
		return err
	}
	w, err := l.main()
	if err != nil {
		return err
	}
	if err := w.Look(); err != nil {
		return err
	}
	return w.Doubt(request.Found.Uncommitted)
}

func (s *Step) start(here epicstate.Epic, driver epicstate.Driver, request epicstate.Request) error {
	if err := s.mayDrive(here, driver, request); err != nil {
		return err
	}
	planning, opening := request.Options.Mode == roles.PlanningMode, !s.Record.State.Open
	stored := s.Record
	s.Record = new(*stored) // a refusal must leave the loop's record as it was
	if s.Record.Driver.ID != driver.ID {
		s.Record.Driver = driver
	}
	if !planning {
		if err := s.noteCheckout(opening); err != nil {
			return err
		}
	}
	if err := s.Feed(s.startEvent(driver, request)); err != nil {
		if s.Record.Seq == stored.Seq {
			s.Record = stored
		}
		if errors.As(err, new(*git.Error)) {
			return Refusal(err.Error())
		}
		return err
	}
	if planning {
		return nil
	}
	if s.tracker != nil && opening {
		for _, warning := range s.tracker.Warnings[:min(len(s.tracker.Warnings), 10)] {
			s.notice("Warning: %s", warning)
		}
	}
	if !opening && s.Record.State.Frozen() {
		s.loop.out.Notices = append(s.loop.out.Notices, s.Record.State.DescribeTerms()...)
	}
	s.warnOfNeighbours()
	s.Epic.SweepIndexes()
	return nil
}

// noteCheckout reads what a run needs to know of the repository. A new run forgets
// all that an earlier one knew of the work tree.
func (s *Step) noteCheckout(opening bool) (err error) {
	c := &s.Record.Checkout
	if opening {
		clear(s.loop.spaces)
		*c = epicstate.Checkout{}
		if c.Head, err = s.Epic.Head(); err == nil {
			err = s.Epic.Store().Close()
		}
		if err != nil {
			return err
		}
	}
	names := []string{
		epicstate.TrackerFile, epicstate.StateFile, epicstate.LogFile, epicstate.DecisionsFile, epicstate.RisksFile, epicstate.FeatureFile,
		epicstate.HandoffFile("T0"), epicstate.ValidationFile("any"), "reviews/any.md",
	}
	ignored, err := s.Epic.Ignored(texts(names, func(name string) string { return s.Epic.Rel(name) })...)
	c.Repo, c.Ignored = s.Epic.Repo, len(ignored) > 0
	c.Subjects = texts(s.Epic.Subjects(), func(subject string) string { return prose.ClipEnd(subject, 60) })
	c.Subjects = c.Subjects[:min(len(c.Subjects), 2)]
	return err
}

func (s *Step) startEvent(driver epicstate.Driver, request epicstate.Request) roles.Event {
	if !s.Record.State.Open {
		request.Options.Usual = gate.UsualCommand(s.Epic.Root)
	}
	start := &roles.Start{Options: request.Options, Headless: driver.Headless}
	if driver.Headless {
		start.Slots = request.Jobs
	}
	return roles.Event{Start: start}
}

// mayDrive holds the reasons, other than the machine's, for refusing a start.
func (s *Step) mayDrive(here epicstate.Epic, driver epicstate.Driver, request epicstate.Request) error {
	old, state := s.Record.Driver, &s.Record.State
	if slices.ContainsFunc(request.Options.Verify, func(command string) bool { return strings.TrimSpace(command) == "" }) {
		return Refusal("--verify needs a command, because an empty one would always pass\nhint: --verify none runs without proof")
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

// Preview returns what a start would decide, and changes nothing. A tracker that is
// not nil stands in for the epic's.
func Preview(epic epicstate.Epic, driver epicstate.Driver, request epicstate.Request, tracker []byte) (Forecast, error) {
	s := &Step{facts: facts{Epic: epic, parse: parse{standIn: tracker}}, loop: New(epic)}
	if err := s.load(); err != nil {
		return Forecast{}, err
	}
	if err := s.mayDrive(epic, driver, request); err != nil {
		return Forecast{}, err
	}
	event := s.startEvent(driver, request)
	err := s.parseTracker(&event)
	if err != nil {
		return Forecast{}, err
	}
	state, decision := roles.Next(s.Record.State, event)
	if decision.Refusal != "" {
		return Forecast{}, Refusal(s.complete(decision.Refusal))
	}
	f := Forecast{Outcome: Outcome{Notices: decision.Notices}, State: state}
	if s.tracker != nil {
		f.Plan = s.tracker.Plan
	}
	if state.Mode == roles.PlanningMode {
		s.Record.State = state
		f.Prompt, err = s.plannerPrompt()
	} else if state.Frozen() {
		f.Notices, f.Plan.Settings = slices.Concat(f.Notices, state.DescribeTerms()), state.Terms.Settings
	}
	return f, err
}
