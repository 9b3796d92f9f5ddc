// Package worker runs one turn in a new "claude -p" or "codex exec". A turn
// is judged by the host's structured output, never by the model's words or the
// exit code alone, and the user's settings are never changed.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"epicloop/internal/host"
	"epicloop/internal/proc"
	"epicloop/roles"
)

// grace is how long a host has to exit after its result, and again after TERM.
const grace = 3 * time.Second

// opinionTimeout bounds an Opinion that has no Timeout, since a hook may be waiting for it.
const opinionTimeout = 5 * time.Minute

// A Request describes a turn. A zero limit is no limit.
type Request struct {
	host.Turn
	Run    string // the id of the run that the turn belongs to
	Host   roles.Host
	Prompt string
	Env    []string // beside this process's own
	Log    string   // the file for this turn's raw output

	Timeout time.Duration
	Idle    time.Duration // the longest that the host may print nothing

	Redact func(io.Writer) io.WriteCloser // wraps the log
	// OnActivity gets one printable line for each thing that the agent does.
	// Calls do not overlap, and end before Run returns.
	OnActivity func(line string)
}

// markVariable holds, in every process of a turn, the run's id and the turn's own.
const markVariable = "EPICLOOP_TURN"

// EndStrays ends what is still alive of the turns of a run that was killed.
func EndStrays(run string) { endMarked(run + "/") }

// Run plays one turn and ends the host's process group, and on Linux also what
// has left that group. It returns an error only if the host could not be started.
//
// A session that cannot be resumed gives way to a fresh agent, so the prompt must
// stand alone. An Opinion is given in an empty folder, whatever Dir is.
func Run(ctx context.Context, r Request) (host.Result, error) {
	if !host.Known(r.Host) {
		return host.Result{}, fmt.Errorf("unknown host %q\nhint: use %s", r.Host, host.Listed(" or "))
	}
	if _, err := exec.LookPath(string(r.Host)); err != nil {
		return host.Result{}, fmt.Errorf("%s is not on PATH\nhint: install it, or choose the other host with --host", r.Host)
	}
	if r.Opinion {
		dir, err := os.MkdirTemp("", "epicloop-opinion")
		if err != nil {
			return host.Result{}, fmt.Errorf("make a folder for the second opinion: %w", err)
		}
		defer os.RemoveAll(dir)
		r.Turn = host.Turn{Opinion: true, Dir: dir, Model: r.Model, Effort: r.Effort, MaxUSD: r.MaxUSD}
		r.Timeout = cmp.Or(r.Timeout, opinionTimeout)
	}
	result, err := play(ctx, r)
	if r.Resume != "" && result.Outcome == host.Crashed && result.Usage == (host.Usage{}) {
		r.Resume = ""
		return play(ctx, r)
	}
	return result, err
}

func play(ctx context.Context, r Request) (host.Result, error) {
	var err error
	if r.Dir, err = realPath(r.Dir); err == nil && r.EpicDir != "" {
		r.EpicDir, err = realPath(r.EpicDir)
	}
	if err != nil {
		return host.Result{}, fmt.Errorf("start %s: %w", r.Host, err)
	}
	if host.Named(r.Host).Sandbox != nil {
		r.Env, r.Path = host.CutPath(r.Env)
	}
	args, parser, err := host.Named(r.Host).Headless(r.Turn)
	if err != nil {
		return host.Result{}, err
	}
	select {
	case <-ctx.Done():
		return host.Result{Outcome: host.Cancelled, Detail: "cancelled"}, nil
	default:
	}
	out, err := newOutput(r, parser)
	if err != nil {
		return host.Result{}, fmt.Errorf("open the turn's log: %w", err)
	}
	cmd := exec.Command(string(r.Host), args...)
	cmd.Dir = r.Dir
	mark := fmt.Sprintf("%s/%016x", r.Run, rand.Uint64())
	cmd.Env = append(host.WithoutSession(append(cmd.Environ(), r.Env...)), proc.WorkerVariable+"=1", markVariable+"="+mark)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(r.Prompt), &out.stdout, &out.stderr
	group, err := proc.Start(cmd)
	if err != nil {
		out.close()
		return host.Result{}, fmt.Errorf("start %s: %w", r.Host, err)
	}
	cut, why := supervise(ctx, r, group, out)
	group.Stop(grace)
	endMarked(mark)
	out.close()

	result := parser.Result()
	// A result that came before the cut stands. One that came after it may be
	// no more than the host's answer to the signal.
	if cut != "" && result.Outcome != host.Finished {
		result.Outcome, result.Detail, result.Failure = cut, why, host.Failure{}
	}
	if result.Outcome == "" {
		result.Outcome = host.Crashed
		result.Detail = strings.TrimSpace(fmt.Sprintf("%s gave no result (%s)\n%s", r.Host, cmd.ProcessState, out.complaints))
	}
	return result, nil
}

func realPath(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// supervise returns when the host has exited or should be made to, in which
// case it says why unless the host had already given its result.
func supervise(ctx context.Context, r Request, group *proc.Group, out *output) (host.Outcome, string) {
	exited := make(chan struct{})
	go func() {
		_ = group.Wait() // the exit code proves nothing
		close(exited)
	}()
	after := func(limit time.Duration) <-chan time.Time {
		if limit <= 0 {
			return nil
		}
		return time.After(limit)
	}
	timeout, idle := after(r.Timeout), after(r.Idle)
	for {
		select {
		case <-out.alive:
			idle = after(r.Idle)
		case <-exited:
			return "", ""
		case <-out.ended:
			// Claude Code would wait for a server that the agent left running.
			select {
			case <-exited:
			case <-ctx.Done():
			case <-time.After(grace):
			}
			return "", ""
		case <-ctx.Done():
			return host.Cancelled, "cancelled"
		case <-timeout:
			return host.TimedOut, fmt.Sprintf("still working after %s", r.Timeout.Round(time.Second))
		case <-idle:
			return host.Idle, fmt.Sprintf("silent for %s", r.Idle)
		}
	}
}
