package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/loop"
	"epicloop/internal/report"
	"epicloop/roles"
)

// lanePrefix starts the name of the worktree in which one task of a wave is built.
const lanePrefix = "task-"

// playWave has the engineers of a wave work at once, each in a worktree. Their
// results wait under refs; the step then applies, checks and commits one at a time.
func (r *Runner) playWave(ctx context.Context, wave []*roles.Entry) error {
	var turns []turn
	var ids []string
	planned := r.planned()
	err := r.step(ctx, true, func(s *loop.Step) error {
		for _, e := range wave {
			task := planned[e.ID]
			task.ID = e.ID
			prompt, err := s.WavePrompt(e.ID)
			if err != nil {
				return err
			}
			turns, ids = append(turns, r.newTurn(task, prompt)), append(ids, e.ID)
		}
		return s.Feed(roles.Event{Kind: roles.Claimed, Tasks: ids}, epicstate.Spend{})
	})
	record := r.record
	if err != nil || !record.State.Live() {
		return err
	}
	// The lanes start from the work tree as it is, uncommitted files included.
	base := record.Checkout.Head.Commit
	if len(record.Checkout.Dirty) > 0 || base == "" {
		if base, err = r.epic.Wrap(record.Checkout.Base, base); err != nil {
			return err
		}
	}
	r.screen.Println(fmt.Sprintf("Wave of %d, %d at a time: %s.", len(ids), min(r.Jobs, len(ids)), strings.Join(ids, ", ")))

	var lanes sync.WaitGroup
	var next atomic.Int64
	var halted atomic.Bool
	errs := make([]error, min(r.Jobs, len(turns)))
	for lane := range errs {
		lanes.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(turns) && !halted.Load(); i = int(next.Add(1)) - 1 {
				errs[lane] = r.playLane(ctx, record, turns[i], lane+1, base)
				if errs[lane] != nil || !r.mayStartTurn() {
					halted.Store(true)
				}
			}
		})
	}
	lanes.Wait()
	r.prompt = ""
	return cmp.Or(errs...) // lanes tend to fail alike
}

// mayStartTurn reports whether the wave's queue should go on.
func (r *Runner) mayStartTurn() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range r.record.State.Gauges() {
		if g.Used >= g.Limit {
			return false
		}
	}
	return r.record.State.Live() && !report.Pausing(r.epic, r.record)
}

// playLane plays one turn in a worktree, which is removed only once its work has
// a ref.
func (r *Runner) playLane(ctx context.Context, record *epicstate.Record, t turn, lane int, base string) error {
	began := time.Now()
	drafted := roles.Event{Kind: roles.Drafted, Task: t.task, Failed: true}
	r.screen.Show(t.label, t.label+": preparing a worktree")
	scratch, err := loop.NewScratch(ctx, r.epic, record, lanePrefix+t.task, base)
	if err != nil {
		if r.screen.Show(t.label, ""); ctx.Err() != nil {
			return ctx.Err()
		}
		drafted.Text, drafted.Unsent = strings.TrimSpace(err.Error()), true
		return r.feed(ctx, drafted, epicstate.Spend{})
	}
	// After the setup, whose files are not the task's work.
	before, err := scratch.Snapshot(epicstate.BookGlobs(), nil)
	if err != nil {
		scratch.Remove()
		return err
	}
	t.request.Dir = scratch.Root // EpicDir stays: it holds what did not fit in the prompt
	p, playErr := r.play(ctx, t)
	changes, err := r.saveLane(scratch.Repo, t.task, before, record.Checkout.NotWork())
	if err != nil {
		return fmt.Errorf("the work on %s could not be saved, and stays in %s: %w", t.task, scratch.Root, err)
	}
	scratch.Remove()
	changed := len(changes) > 0
	if playErr != nil {
		if changed {
			r.tellSaved(t.task)
		}
		return playErr
	}
	event := p.event(t)
	if event.Kind == roles.Stop && len(p.Denied) > 0 && !changed {
		event.Kind, event.Ending = roles.Retried, denial(p.Denied)
	}
	if i := slices.IndexFunc(changes, func(c git.Change) bool { return c.New.IsSubmodule() }); i >= 0 && event.Kind == roles.Stop {
		event.Kind, event.Text = roles.Stalled, changes[i].Path+" is a repository of its own, whose files cannot be brought over"
	}
	drafted.Guardrail, drafted.Failed = event.Guardrail, event.Kind != roles.Stop
	if drafted.Text = event.Text; event.Kind == roles.Retried {
		drafted.Text = "its turn was cut short"
	}
	p.Spend.Lane, p.Spend.LaneSeconds = lane, time.Since(began).Seconds()
	drafted.Seconds = p.Spend.LaneSeconds
	// A turn that has finished is kept even if the run is interrupted meanwhile.
	return r.step(context.WithoutCancel(ctx), true, func(s *loop.Step) error {
		if err := s.Feed(drafted, p.Spend); err != nil || event.Ending.Cause == "" {
			return err
		}
		return s.Feed(roles.Event{Kind: roles.Halt, Ending: event.Ending}, epicstate.Spend{})
	})
}

// saveLane keeps a worktree's changes since the tree before under the task's
// next ref, and returns them.
func (r *Runner) saveLane(lane git.Repo, task, before string, drop []string) ([]git.Change, error) {
	after, err := lane.Snapshot(epicstate.BookGlobs(), drop)
	if err != nil {
		return nil, err
	}
	head, err := lane.Head()
	if err != nil {
		return nil, err
	}
	ref, err := loop.NextRef(r.epic, task)
	if err != nil {
		return nil, err
	}
	if err := r.epic.SaveWork(ref, head.Commit, before, after, "Work on "+ref); err != nil {
		return nil, err
	}
	return lane.Changes(before, after, nil)
}

// salvage saves and removes the worktrees that a killed run left behind.
func (r *Runner) salvage() error {
	dir, err := r.epic.ScratchDir("")
	if err != nil {
		return nil //nolint:nilerr // Without a home there were no worktrees.
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		task, isLane := strings.CutPrefix(entry.Name(), lanePrefix)
		lane, err := git.Open(filepath.Join(dir, entry.Name()))
		if !isLane || err != nil || lane.Common != r.epic.Common || filepath.Base(lane.Root) != entry.Name() {
			continue
		}
		before := lane.Resolve("HEAD^{tree}")
		if before == "" {
			continue // it was killed while git made it, and holds no work
		}
		if _, err := r.saveLane(lane, task, before, nil); err != nil {
			return fmt.Errorf("the unfinished work in %s could not be saved: %w", lane.Root, err)
		}
		r.tellSaved(task)
		if err := r.epic.RemoveWorktree(lane.Root); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) tellSaved(task string) {
	r.screen.Println(fmt.Sprintf("Unfinished work on %s was saved under %s/.", task, loop.RefPrefix(r.epic.Slug, task)))
}
