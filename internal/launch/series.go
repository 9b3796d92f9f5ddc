package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/loop"
	"epicloop/internal/report"
	"epicloop/roles"
)

// A series is one call of run on several epics.
type series struct {
	*Launch
	project epicstate.Project
	base    git.Head // where each epic's branch starts, and the series ends
}

// runSeries runs the epics in turn, each on its own branch from the same base, and
// returns the worst of their endings. One that ends badly does not stop the next.
func (l *Launch) runSeries(ctx context.Context) (roles.RunStatus, error) {
	s, err := l.newSeries()
	if err != nil {
		return "", err
	}
	var failures []error
	endings := map[string]roles.RunStatus{}
	for i, slug := range s.Slugs {
		s.screen.Progress("")
		s.screen.Println(fmt.Sprintf("== %s (%d of %d)", slug, i+1, len(s.Slugs)))
		options := s.Options
		options.Slug, options.Slugs = slug, nil
		one := New(options, s.screen)
		one.ownBranch = true
		s.current.Store(one)
		if endings[slug], err = one.Run(ctx); errors.Is(err, context.Canceled) {
			endings[slug] = roles.Paused
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", slug, err))
		}
		if s.DryRun {
			continue
		}
		goOn, err := s.leave(ctx, s.project.Epic(slug))
		if failures = append(failures, err); !goOn || s.pausing.Load() {
			break
		}
	}
	if s.screen.Progress(""); !s.DryRun {
		s.sumUp(endings)
	}
	worst := roles.Success
	rank := []roles.RunStatus{roles.Success, roles.Paused, roles.Waiting, roles.Partial, roles.Failure}
	for _, slug := range s.Slugs {
		worst = rank[max(slices.Index(rank, worst), slices.Index(rank, cmp.Or(endings[slug], roles.Paused)))]
	}
	return worst, errors.Join(failures...)
}

// newSeries finds every epic before any turn is paid for, and settles the base.
func (l *Launch) newSeries() (series, error) {
	project, err := epicstate.FindProject(".")
	s := series{Launch: l, project: project}
	if err = cmp.Or(err, project.RequireGit()); err != nil {
		return s, err
	}
	for _, slug := range l.Slugs {
		if _, err := project.Find(slug, ""); err != nil {
			return s, err
		}
	}
	if s.base, err = project.Head(); err != nil {
		return s, err
	}
	if s.base.Commit == "" {
		return s, errors.New("the repository has no commit for the epics' branches to start from\nhint: make one first")
	}
	// An earlier series may have stopped on this branch, with work in the tree.
	if i := slices.IndexFunc(l.Slugs, func(slug string) bool { return project.Epic(slug).FeatureBranch() == s.base.Branch }); i >= 0 {
		l.Slugs = slices.Concat(l.Slugs[i:i+1], l.Slugs[:i], l.Slugs[i+1:])
		if s.base = (git.Head{Branch: project.BaseOf(s.base.Branch)}); s.base.Branch == "" {
			return s, errors.New("no branch is known for the epics' branches to start from\nhint: switch to it first")
		}
	}
	return s, nil
}

// leave goes back to the base, and reports whether the next epic may start. It stays
// if the run was stopped by a person or the host, or has a task's files in the tree.
func (s series) leave(ctx context.Context, epic epicstate.Epic) (goOn bool, err error) {
	record, err := epic.Load()
	if err != nil || ctx.Err() != nil {
		return false, err
	}
	state := &record.State
	if state.Open && slices.Contains([]roles.Cause{roles.UserPaused, roles.Interrupted, roles.HostTrouble}, state.Ending.Cause) {
		return false, nil
	}
	if here, err := epic.Branch(); err != nil || here == s.base.Branch {
		return err == nil, err
	}
	if len(state.Attempts) > 0 || state.Live() {
		s.screen.Println(epic.Slug + " has unfinished work in this work tree, so no other epic is started.")
		return false, nil
	}
	if err := loop.HandOn(ctx, epic); err != nil {
		return false, err
	}
	args := []string{"switch", "--quiet", s.base.Branch}
	if s.base.Branch == "" {
		args = []string{"switch", "--quiet", "--detach", s.base.Commit}
	}
	_, err = epic.Run(args...)
	return err == nil, err
}

// sumUp says how each epic stands, as seen from where the series has ended.
func (s series) sumUp(endings map[string]roles.RunStatus) {
	s.screen.Println("== " + roles.Count(len(s.Slugs), "epic"))
	for _, slug := range s.Slugs {
		view, err := report.Open(s.project.Epic(slug), time.Now())
		if endings[slug] == "" || err != nil {
			s.screen.Println(slug + ": not run")
			continue
		}
		view.FindChange()
		lines := view.Change.Lines()
		if view.State != roles.Success {
			lines = append([]string{view.Reason, "To go on: " + view.Next}, lines...)
		}
		s.screen.Println(fmt.Sprintf("%s: %s on %s · %s · %s", slug, view.Word(), view.Branch, view.Progress, report.SpentInFull(view.Used)))
		for _, line := range lines {
			s.screen.Println("  " + line)
		}
	}
}
