package loop

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"epicloop/epicstate"
	"epicloop/epicstate/tracker"
	"epicloop/internal/git"
	"epicloop/roles"
)

// observe gives an event the facts that cost little: the tracker and the tree.
func (s *Step) observe(event *roles.Event) error {
	state := &s.Record.State
	event.Unasked = s.unasked()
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

// parseTracker parses the tracker, unless it is as the step last parsed it.
func (s *Step) parseTracker() error {
	src, err := s.Epic.ReadTracker()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if s.tracker == nil || !bytes.Equal(src, s.trackerSrc) {
		s.tracker, s.trackerSrc, s.broken = nil, src, ""
		if err != nil {
			s.broken = s.Epic.Rel(epicstate.TrackerFile) + " is missing"
		} else if s.tracker, err = tracker.Parse(s.Epic.Rel(epicstate.TrackerFile), src); err != nil {
			s.broken = err.Error()
		}
	}
	return nil
}

// readTracker gives the event the plan, unless the ledger has it already.
func (s *Step) readTracker(event *roles.Event) error {
	state := &s.Record.State
	if err := s.parseTracker(); err != nil {
		return err
	}
	event.Plan, event.Broken = nil, s.broken
	known := state.Frozen() && event.Kind != roles.ApproveAct && epicstate.Digest(s.trackerSrc) == s.Record.Tracker
	if s.tracker == nil || known || s.planning(event) {
		return nil
	}
	if state.Open || event.Kind == roles.Start {
		event.HighestID = state.HighestID
		if !state.Open {
			event.HighestID = max(state.HighestID, s.Epic.HighestHandoff())
		}
		if _, err := s.tracker.StampIDs(event.HighestID); err != nil {
			return err
		}
	}
	// A copy, because the tracker's own is edited before the event is recorded.
	plan := s.tracker.Plan
	plan.Tasks = slices.Clone(plan.Tasks)
	event.Plan = &plan
	return nil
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
	agentsTurn := state.Live() && state.Sent
	if agentsTurn || !s.Epic.Exists() {
		rescued, err := s.rescueBooks(head)
		if rescued && err == nil {
			tree, err = s.snapshot()
		}
		if err != nil {
			return err
		}
	}
	changes, err := s.see(tree)
	if err != nil {
		return err
	}
	if head.Commit != c.Head.Commit {
		if err := s.headMoved(event, head, changes, agentsTurn); err != nil {
			return err
		}
	}
	if agentsTurn && (state.Work == nil || state.Role == roles.Engineer) {
		if changes, err = s.rescue(changes); err != nil {
			return err
		}
		s.touch(changes)
		if err := s.restage(); err != nil {
			return err
		}
	}
	switch {
	case state.Work == nil && !agentsTurn:
		err = s.rebase()
	case state.Work == nil:
		event.Strayed = len(s.strays(c.Touched)) > 0
	case event.Kind == roles.Applied:
		err = s.applySaved(event)
	}
	event.Tree = c.Seen
	return err
}

// glance reads the head and snapshots the work tree. Meanwhile it does what the
// step is sure to need next; a failure of that shows when it is needed.
func (s *Step) glance() (head git.Head, tree string, err error) {
	var others sync.WaitGroup
	var headErr error
	others.Go(func() { _ = s.parseTracker() })
	others.Go(func() {
		head, headErr = s.Epic.Head()
		if state, c := &s.Record.State, &s.Record.Checkout; state.Work != nil && state.Role == roles.Techlead {
			_, _ = s.changesBetween(c.Base, c.Seen)
		}
	})
	tree, err = s.snapshot()
	others.Wait()
	return head, tree, cmp.Or(headErr, err)
}

// look snapshots the work tree, and returns what changed since the last look.
func (s *Step) look() ([]git.Change, error) {
	tree, err := s.snapshot()
	if err != nil {
		return nil, err
	}
	return s.see(tree)
}

// see takes a snapshot for the latest. Seen keeps its id while only the books
// differ, so equal ids mean equal work.
func (s *Step) see(tree string) ([]git.Change, error) {
	c := &s.Record.Checkout
	if c.Seen == "" {
		c.Seen = tree
		return nil, nil
	}
	changes, err := s.changesBetween(c.Seen, tree)
	if len(changes) > 0 {
		c.Seen = tree
	}
	return changes, err
}

func (s *Step) snapshot() (string, error) {
	if s.index == nil {
		index, err := s.Epic.CopyIndex()
		if err != nil {
			return "", err
		}
		s.index = index
	}
	var made []string
	for path := range s.Record.Checkout.Made {
		made = append(made, path)
	}
	return s.index.Snapshot(epicstate.BookGlobs(), made)
}

// dropIndex forgets the step's index, once the user's own has moved on.
func (s *Step) dropIndex() {
	if s.index != nil {
		s.index.Close()
		s.index = nil
	}
}

// changesBetween lists the work, not the books, that differs between two trees.
// The caller must not change the result.
func (s *Step) changesBetween(from, to string) ([]git.Change, error) {
	key := [2]string{from, to}
	if changes, ok := s.changes[key]; ok {
		return changes, nil
	}
	changes, err := s.Epic.Changes(from, to, epicstate.BookGlobs())
	if err != nil {
		return nil, err
	}
	if s.changes == nil {
		s.changes = map[[2]string][]git.Change{}
	}
	s.changes[key] = changes
	return changes, nil
}

// rebase takes the tree as it is for the start of the next task.
func (s *Step) rebase() error {
	c := &s.Record.Checkout
	dirty, err := s.changesBetween(c.Head.Commit, c.Seen)
	c.Base, c.BaseHead, c.Touched, c.Rescued, c.Dirty = c.Seen, c.Head.Commit, nil, nil, map[string]git.File{}
	for _, change := range dirty {
		c.Dirty[change.Path] = change.Old
	}
	if c.Staged = nil; err == nil && len(dirty) > 0 {
		c.Staged, err = s.Epic.Staged(c.Head.Commit)
	}
	return err
}

func (s *Step) touch(changes []git.Change) {
	c := &s.Record.Checkout
	c.Touched = slices.Concat(c.Touched, git.Paths(changes))
	slices.Sort(c.Touched)
	c.Touched = slices.Compact(c.Touched)
}

func (s *Step) touched(change git.Change) bool {
	_, found := slices.BinarySearch(s.Record.Checkout.Touched, change.Path)
	return found
}

// strays returns the paths outside the epics' folders, where any role may write.
func (s *Step) strays(paths []string) []string {
	return only(paths, func(path string) bool { return !strings.HasPrefix(path, epicstate.Folder+"/epics/") })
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

// applySaved merges the latest saved work of the task in hand into the tree.
func (s *Step) applySaved(event *roles.Event) error {
	c := &s.Record.Checkout
	prefix := RefPrefix(s.Epic.Slug, s.Record.State.Work.Task)
	n, err := s.Epic.LastSaved(prefix)
	if err != nil {
		return err
	}
	event.Text, event.Failed = fmt.Sprintf("%s/%d", prefix, n), true
	if n == 0 {
		return nil
	}
	merged, clean, err := s.Epic.Merge(c.Seen, event.Text)
	if err != nil || !clean {
		return err
	}
	changes, err := s.changesBetween(c.Seen, merged)
	if err != nil {
		return err
	}
	if err := s.Epic.Checkout(changes); err != nil {
		return err
	}
	if _, err := s.look(); err != nil {
		return err
	}
	// From the base, for a step that crashed may have applied some of it.
	changes, err = s.changesBetween(c.Base, c.Seen)
	s.touch(changes)
	event.Failed = false
	return err
}

func only[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

func pathSet(changes []git.Change) map[string]bool {
	set := make(map[string]bool, len(changes))
	for _, change := range changes {
		set[change.Path] = true
	}
	return set
}

func withoutKeys[V any](m map[string]V, keys map[string]bool) map[string]V {
	rest := map[string]V{}
	for key, value := range m {
		if !keys[key] {
			rest[key] = value
		}
	}
	return rest
}
