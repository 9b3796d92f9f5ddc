package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/internal/runner/worker"
	"epicloop/internal/secret"
	"epicloop/roles"
)

// play gives a turn to an agent, and to another after each failure of the API
// that waiting or the fallback model can cure. It fails if ctx ends.
func (r *Runner) play(ctx context.Context, t turn) (played, error) {
	p, err := r.try(ctx, t)
	switch {
	case err == nil && len(p.Denied) > 0:
		r.screen.Println(fmt.Sprintf("%s was denied: %s", t.label, showDenied(p.Denied)))
	case err != nil && ctx.Err() != nil && p.Spend.Usage != nil:
		// The turn is lost, but it was paid for.
		err = errors.Join(err, r.feed(context.WithoutCancel(ctx), roles.Event{Kind: roles.Retried, Ending: interrupted()}, p.Spend))
	}
	return p, err
}

func (r *Runner) try(ctx context.Context, t turn) (played, error) {
	watched, stop := r.watch(ctx, false)
	defer stop()
	defer r.screen.Show(t.label, "")
	p := played{Spend: epicstate.Spend{Host: t.agent.Host}}
	request := t.request
	for tries := 0; ; {
		var err error
		if request.Log, err = r.epic.Runtime("turns", fmt.Sprintf("%s-%d.log", t.name, time.Now().UnixMilli())); err != nil {
			return p, err
		}
		r.screen.Begin(t.label, fmt.Sprintf("%s (%s)", t.label, showAgent(roles.Agent{Host: request.Host, Model: request.Model})))
		request.OnActivity = func(line string) { r.screen.Show(t.label, t.label+": "+secret.Redact(line)) }
		result, err := worker.Run(watched, request)
		if err != nil {
			return p, err
		}
		p.add(result, request.Model)
		failure := result.Failure
		unavailable := failure.Kind == roles.UsageLimit || failure.Kind == roles.Overload
		// The fallback that a task's Model gets by default is for a wrong name only.
		canFallBack := p.Fallback == "" && t.agent.Fallback != "" && (failure.Kind == roles.UnknownModel || unavailable && !t.implicit)
		switch {
		case ctx.Err() != nil && result.Outcome != host.Finished:
			return p, ctx.Err()
		case canFallBack:
			r.screen.Println(fmt.Sprintf("%s: %s; falling back to the %s model.", t.label, failure.Kind, t.agent.Fallback))
			if p.Fallback, request.Model = t.agent.Fallback, t.agent.Fallback; request.Model == hostDefault {
				request.Model = ""
			}
		case unavailable && tries < loop.MostRetries:
			again, err := r.wait(ctx, t.label, failure, loop.Backoff(tries, failure.ResetAt))
			if tries++; !again {
				p.Outcome, p.Failure = host.Cancelled, ""
				return p, err
			}
		default:
			return p, nil
		}
	}
}

// watch returns a context that ends once the epic no longer wants this run's
// turn: it was taken over or stopped or, if orPause is set, a pause was asked for.
func (r *Runner) watch(ctx context.Context, orPause bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(500 * time.Millisecond):
			}
			if record, err := r.epic.Load(); err == nil && (record.Driver.ID != r.id || !record.State.Live() || orPause && report.Pausing(r.epic, record)) {
				return
			}
		}
	}()
	return ctx, cancel
}

// wait sleeps out an API's failure, with a countdown. The time counts against no
// limit. It reports whether the turn is still wanted.
func (r *Runner) wait(ctx context.Context, label string, failure host.Failure, pause time.Duration) (again bool, err error) {
	now := time.Now().UTC() // without a monotonic reading, which a laptop's sleep would stop
	wait := epicstate.Wait{Reason: "an overloaded API", Since: now, Until: now.Add(pause)}
	if failure.Kind == roles.UsageLimit {
		wait.Reason = "a usage limit"
	}
	if err := r.step(ctx, true, func(s *loop.Step) error {
		s.Record.Driver.Wait = wait
		return s.Save()
	}); err != nil {
		return false, err
	}
	r.screen.Println(fmt.Sprintf("%s: waiting out %s until %s (%s).", label, wait.Reason, display.Time(wait.Until, time.Now()), display.Seconds(pause.Seconds())))
	watched, stop := r.watch(ctx, true)
	defer stop()
	for left := pause; left > 0 && watched.Err() == nil; left = time.Until(wait.Until) {
		r.screen.Countdown(label, fmt.Sprintf("%s: %s, trying again in %s", label, wait.Reason, display.Seconds(left.Round(time.Second).Seconds())))
		select {
		case <-watched.Done():
		case <-time.After(min(left, time.Second)):
		}
	}
	again = watched.Err() == nil
	err = r.step(context.WithoutCancel(ctx), true, func(s *loop.Step) error {
		if s.Record.Driver.Wait.Reason != "" {
			if s.Record.At.Before(wait.Since) {
				s.Record.At = s.Record.At.Add(time.Since(wait.Since))
			} else {
				s.Record.At = time.Now()
			}
			s.Record.Driver.Wait = epicstate.Wait{}
		}
		if again || ctx.Err() != nil {
			return s.Save()
		}
		// Finishing the task would mean waiting on, which is not what a pause asks.
		return s.Feed(roles.Event{Kind: roles.PauseAct, Now: true, Unsent: true}, epicstate.Spend{})
	})
	return again && err == nil, errors.Join(err, ctx.Err())
}
