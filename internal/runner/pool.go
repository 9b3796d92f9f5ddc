package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"epicloop/roles"
)

// An activity is a job or a turn that the state asks for.
type activity struct {
	id     activityID
	task   string
	inMain bool
	// stoppable is false for a job that changes a work tree, which runs to its end
	// even if the state no longer asks for it.
	stoppable bool
	lane      int
	run       func(ctx context.Context, lane int) error
	cancel    context.CancelFunc
}

type activityID struct{ job, turn, send int }

// wanted lists what should be running. Which that is, and how much at once, is
// the machine's decision alone.
func (r *Runner) wanted(state *roles.State) []*activity {
	var list []*activity
	for _, job := range state.DueJobs() {
		list = append(list, &activity{
			id: activityID{job: job.ID}, task: job.Task, inMain: job.Workspace == roles.Main, stoppable: job.Kind == roles.CheckJob,
			run: func(ctx context.Context, _ int) error {
				defer r.screen.Show(jobRow(job.Task), "")
				if job.Task != "" {
					r.screen.Show(jobRow(job.Task), job.Task+": "+string(job.Kind))
				}
				return r.loop.Run(ctx, job)
			},
		})
	}
	for _, t := range state.Turns {
		if t.IsSent() && state.Live() {
			list = append(list, &activity{
				id: activityID{turn: t.Number, send: t.Sends}, task: t.Task, inMain: t.Workspace == roles.Main, stoppable: true,
				run: func(ctx context.Context, lane int) error { return r.runTurn(ctx, t, lane) },
			})
		}
	}
	return list
}

func jobRow(task string) string { return "job " + task }

// A pool is the activities that are running, each in a goroutine.
type pool struct {
	running []*activity
	started map[activityID]bool // a job that has failed stays in the state, and is not started again
	ended   chan ending
}

type ending struct {
	*activity
	err error
}

// follow starts and stops activities to match a list. One waits for any that is
// still winding up in its workspace.
func (p *pool) follow(ctx context.Context, wanted []*activity) {
	for _, a := range p.running {
		if a.stoppable && !slices.ContainsFunc(wanted, func(w *activity) bool { return w.id == a.id }) {
			a.cancel()
		}
	}
	for _, a := range wanted {
		clashes := func(other *activity) bool { return a.inMain && other.inMain || a.task != "" && a.task == other.task }
		if p.started[a.id] || slices.ContainsFunc(p.running, clashes) {
			continue
		}
		for a.lane = 1; slices.ContainsFunc(p.running, func(other *activity) bool { return other.id.turn != 0 && other.lane == a.lane }); {
			a.lane++
		}
		own, cancel := context.WithCancel(ctx)
		a.cancel, p.started[a.id], p.running = cancel, true, append(p.running, a)
		go func() {
			err := a.run(own, a.lane)
			if errors.Is(err, context.Canceled) {
				err = nil
			}
			cancel()
			p.ended <- ending{a, err}
		}()
	}
}

func (p *pool) remove(a *activity) {
	p.running = slices.DeleteFunc(p.running, func(other *activity) bool { return other == a })
}

// drain stops every activity, and waits for them all.
func (p *pool) drain() (err error) {
	for _, a := range p.running {
		a.cancel()
	}
	for len(p.running) > 0 {
		e := <-p.ended
		p.remove(e.activity)
		err = cmp.Or(err, e.err)
	}
	return err
}

// drive keeps the pool in step with the state, until the run has ended.
func (r *Runner) drive(ctx context.Context) (err error) {
	p := &pool{started: map[activityID]bool{}, ended: make(chan ending)}
	defer func() { err = cmp.Or(err, p.drain()) }()
	poll := time.NewTicker(500 * time.Millisecond)
	defer poll.Stop()
	proceed := func() error { return r.loop.Feed(ctx, roles.Event{Driven: true}) }
	for reported, asked := 0, false; ctx.Err() == nil; {
		record, out := r.loop.Record(), r.tell()
		// Reporting may push a finished task. With one job that comes before the next
		// turn, so that a machine which is lost in that turn takes no done task with it.
		if r.Jobs > 1 {
			p.follow(ctx, r.wanted(&record.State))
		}
		if record.Seq != reported || len(out.Events) > 0 {
			reported = record.Seq
			r.report(out)
		}
		p.follow(ctx, r.wanted(&record.State))
		if len(p.running) == 0 {
			if !record.State.Live() {
				return nil
			} else if asked {
				return errors.New("internal error: the epic is running, and nothing is due")
			}
			if asked, err = true, proceed(); err != nil {
				return err
			}
			continue
		}
		asked = false
		select {
		case e := <-p.ended:
			p.remove(e.activity)
			err = e.err
		case <-poll.C:
			// Another process may have recorded a person's act, or taken the epic.
			if stored, loadErr := r.epic.Load(); loadErr == nil && (stored.Seq > r.loop.Record().Seq || stored.Driver.ID != r.id || len(r.epic.Inbox()) > 0) {
				err = proceed()
			}
		case <-ctx.Done():
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
