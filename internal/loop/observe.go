package loop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/roles"
)

// observe gives an event the facts that cost little: the tracker and the tree.
func (s *Step) observe(event *roles.Event) error {
	state := &s.Record.State
	event.Unasked = unasked(s.Record)
	s.offTree = false
	switch kind := event.Kind; {
	case kind == roles.Typed || kind == roles.NoteAct:
		s.tracker = nil
		return nil
	case s.planning(event) || !state.Open && kind != roles.Start:
		return s.readTracker(event)
	}
	err := s.observeTree(event)
	var trouble *git.Error
	mustGoOn := slices.Contains([]roles.Kind{roles.Halt, roles.PauseAct, roles.UnbindAct, roles.Drafted}, event.Kind)
	switch {
	case err == nil:
	case mustGoOn:
		s.offTree, s.tracker = true, nil
		return nil
	case errors.As(err, &trouble) && event.Kind == roles.Start:
		return Refusal(trouble.Error())
	default:
		return err
	}
	return s.readTracker(event)
}

// planning reports whether an event belongs to the planning conversation.
func (s *Step) planning(event *roles.Event) bool {
	if event.Kind == roles.Start {
		return event.Options.Mode == roles.PlanningMode
	}
	return event.Kind == roles.Stop && s.Record.State.Mode == roles.PlanningMode
}

// observeTree takes a snapshot of the work tree, and notes who changed what.
func (s *Step) observeTree(event *roles.Event) error {
	state, c := &s.Record.State, &s.Record.Checkout
	if !state.Open {
		*c = epicstate.Checkout{}
	}
	head, tree, err := s.glance()
	if err != nil {
		return err
	}
	if !state.Open {
		c.Head = head
	}
	c.Repo = s.Epic.Repo
	if head.Branch != c.Head.Branch {
		was := cmp.Or(c.Head.Branch, c.Head.Commit)
		return &git.Error{Command: "status", Words: fmt.Sprintf("on %s, but this run is on %s; go back with: git checkout %[2]s",
			cmp.Or(head.Branch, "a detached HEAD"), was)}
	}
	agentsTurn := state.Live() && (state.Sent || s.Record.Driver.Told && event.Kind == roles.Stop)
	if agentsTurn || !s.Epic.Exists() {
		rescued, err := s.rescueBooks(head)
		if rescued && err == nil {
			tree, err = s.snapshot()
		}
		if err != nil {
			return err
		}
	}
	if agentsTurn && leavesTurnGoing(event) {
		event.Tree = c.Seen // the agent's work is half done, and is looked at when its turn ends
		return nil
	}
	if agentsTurn {
		if tree, err = s.keepPrivate(tree); err != nil {
			return err
		}
	}
	changes, err := s.see(tree)
	if err != nil {
		return err
	}
	agents := changes
	if agentsTurn {
		if agents, err = s.byAgent(event.Kind, head, changes); err != nil {
			return err
		}
	} else if !c.Unseen.IsZero() && state.Work != nil {
		// The engineer's turn ended while the tree could not be read. What was written later is a person's.
		s.touch(s.writtenBefore(c.Unseen.UnixNano(), changes))
	}
	c.Unseen = time.Time{}
	if head.Commit != c.Head.Commit {
		if err := s.headMoved(event, head, changes, agentsTurn); err != nil {
			return err
		}
	}
	if agentsTurn {
		err = s.afterAgent(event, agents)
	} else if state.Work != nil {
		err = s.restage(0)
	}
	switch {
	case err != nil:
	case state.Work == nil && (!agentsTurn || !state.Sent && !event.Strayed):
		err = s.rebase()
	case state.Work != nil && event.Kind == roles.Applied:
		err = s.applySaved(event)
	}
	event.Tree = c.Seen
	return err
}

// leavesTurnGoing reports whether an event is an act that cannot end a pending turn.
func leavesTurnGoing(event *roles.Event) bool {
	acts := []roles.Kind{roles.PauseAct, roles.ResumeAct, roles.AnswerAct, roles.RetryAct, roles.SkipAct, roles.ApproveAct}
	return !event.Unsent && slices.Contains(acts, event.Kind)
}

// afterAgent protects the user's files from an agent's changes, and notes the
// rest. What a techlead changes in a task's work is judged with it, but is never
// taken back.
func (s *Step) afterAgent(event *roles.Event, changes []git.Change) error {
	state := &s.Record.State
	changes, err := s.rescue(changes)
	if err != nil {
		return err
	}
	if state.Work == nil || state.Role == roles.Engineer {
		s.touch(changes)
	}
	event.Strayed = state.Work == nil && len(s.strays(s.Record.Checkout.Touched)) > 0
	return s.restage(s.turnEnd(event.Kind))
}

// headMoved accounts for commits that the step did not make.
func (s *Step) headMoved(event *roles.Event, head git.Head, changes []git.Change, agentsTurn bool) error {
	c := &s.Record.Checkout
	committed, err := s.changesBetween(c.Head.Commit, head.Commit)
	if err != nil {
		return err
	}
	paths := pathSet(committed)
	c.Dirty = withoutKeys(c.Dirty, paths)
	if c.BaseHead != "" && !s.Epic.Contains(head.Commit, c.BaseHead) {
		if agentsTurn {
			*event = roles.Event{Kind: roles.Halt, Used: event.Used, Ending: roles.Ending{
				Cause:  roles.GitTrouble,
				Reason: fmt.Sprintf("history was rewritten during the agent's turn: the branch no longer holds commit %.12s", c.BaseHead),
				WayOn:  fmt.Sprintf("bring it back with git merge %.12s, or accept the new history; then: epicloop resume", c.BaseHead),
			}}
		}
		c.BaseHead = head.Commit
	}
	c.Head = head
	// What a person committed or pulled during a pause is not the task's work.
	theirs := only(changes, func(change git.Change) bool { return paths[change.Path] && !s.touched(change) })
	if !agentsTurn && s.Record.State.Work != nil && len(theirs) > 0 {
		c.Base, err = s.Epic.Build(c.Base, theirs)
	}
	return err
}
