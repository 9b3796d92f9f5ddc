// Package worker runs one turn in a fresh "claude -p" or "codex exec". A turn
// is judged by the host's structured output, never by the model's words or the
// exit code alone, and the user's settings are never changed.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"epicloop/hook/transcript"
	"epicloop/internal/proc"
	"epicloop/roles"
)

// grace is how long a host has to exit after its result, and again after TERM.
const grace = 3 * time.Second

// A Request describes a turn. A zero limit is no limit.
type Request struct {
	Run    string // the id of the run that the turn belongs to
	Host   roles.Host
	Model  string // empty for the host's default
	Dir    string
	Prompt string
	Log    string // the file for this turn's raw output

	EpicDir string
	// BooksOnly lets the agent read anything but edit only EpicDir.
	BooksOnly bool
	// Commands are the approved checks, and AllowTools further permission
	// rules, for Claude Code. Codex runs any command, inside its sandbox.
	Commands   []string
	AllowTools []string
	// SkipPermissions lifts every restriction, BooksOnly too.
	SkipPermissions bool

	Timeout time.Duration
	Idle    time.Duration // the longest that the host may print nothing
	MaxUSD  float64       // Claude Code only: Codex reports no cost

	Redact func(io.Writer) io.WriteCloser // wraps the log
	// OnActivity gets one printable line for each thing that the agent does.
	// Calls do not overlap, and end before Run returns.
	OnActivity func(line string)
}

// An Outcome is how a turn ended.
type Outcome string

// The outcomes.
const (
	Finished     Outcome = "finished"
	UsageLimit   Outcome = "usage-limit"
	Overload     Outcome = "overload"
	SignIn       Outcome = "sign-in"
	Billing      Outcome = "billing"
	UnknownModel Outcome = "unknown-model"
	OverBudget   Outcome = "over-budget" // MaxUSD
	TimedOut     Outcome = "timed-out"
	Idle         Outcome = "idle"
	Cancelled    Outcome = "cancelled"
	Crashed      Outcome = "crashed"
)

// A Result is what came of a turn.
type Result struct {
	Outcome Outcome
	Message string // the agent's final message, if it Finished
	Detail  string // otherwise, what went wrong
	Model   string // the one that answered, if the host said
	Usage   transcript.Usage
	USD     *float64  // only if the host reported it
	ResetAt time.Time // when a UsageLimit lifts; zero if the host did not say
	// Denied names the tool calls that lacked permission, as in
	// "Bash(npm install)". To Codex a sandbox's refusal is just a failed
	// command, and is not listed.
	Denied []string
}

// A host follows the output of one agent CLI.
type host interface {
	args() []string
	// read takes a line of standard output, and says what the agent is doing
	// and whether that was the turn's result.
	read(line []byte) (activity string, concluded bool)
	// result has no Outcome if the output held none.
	result() Result
}

// markVariable holds, in every process of a turn, the run's id and the turn's own.
const markVariable = "EPICLOOP_TURN"

// EndStrays ends what is still alive of the turns of a run that was killed.
func EndStrays(run string) { endMarked(run + "/") }

// Run plays one turn and ends the host's process group, and on Linux also what
// has left that group. It returns an error only if the host could not be started.
func Run(ctx context.Context, r Request) (Result, error) {
	h, err := newHost(r)
	if err != nil {
		return Result{}, err
	}
	select {
	case <-ctx.Done():
		return Result{Outcome: Cancelled, Detail: "cancelled"}, nil
	default:
	}
	out, err := newOutput(r, h)
	if err != nil {
		return Result{}, fmt.Errorf("open the turn's log: %w", err)
	}
	cmd := exec.Command(string(r.Host), h.args()...)
	cmd.Dir = r.Dir
	mark := fmt.Sprintf("%s/%016x", r.Run, rand.Uint64())
	cmd.Env = append(environment(cmd.Environ()), markVariable+"="+mark)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(r.Prompt), &out.stdout, &out.stderr
	group, err := proc.Start(cmd)
	if err != nil {
		out.close()
		if errors.Is(err, exec.ErrNotFound) {
			return Result{}, fmt.Errorf("%s is not on PATH\nhint: install it, or choose the other host with --host", r.Host)
		}
		return Result{}, fmt.Errorf("start %s: %w", r.Host, err)
	}
	cut, why := supervise(ctx, r, group, out)
	group.Stop(grace)
	endMarked(mark)
	out.close()

	result := h.result()
	// A result that came before the cut stands. One that came after it may be
	// no more than the host's answer to the signal.
	if cut != "" && result.Outcome != Finished {
		result.Outcome, result.Detail = cut, why
	}
	if result.Outcome == "" {
		result.Outcome = Crashed
		result.Detail = strings.TrimSpace(fmt.Sprintf("%s gave no result (%s)\n%s", r.Host, cmd.ProcessState, out.complaints))
	}
	return result, nil
}

func newHost(r Request) (host, error) {
	var err error
	if r.Dir, err = realPath(r.Dir); err == nil && r.EpicDir != "" {
		r.EpicDir, err = realPath(r.EpicDir)
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", r.Host, err)
	}
	switch r.Host {
	case roles.Claude:
		return &claude{request: r, messages: map[string]transcript.Usage{}}, nil
	case roles.Codex:
		return &codex{request: r}, nil
	}
	return nil, fmt.Errorf("unknown host %q\nhint: use claude or codex", r.Host)
}

// realPath resolves links, as both hosts do before they match a permission.
func realPath(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// supervise returns when the host has exited or should be made to, in which
// case it says why unless the host had already given its result.
func supervise(ctx context.Context, r Request, group *proc.Group, out *output) (Outcome, string) {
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
			return Cancelled, "cancelled"
		case <-timeout:
			return TimedOut, fmt.Sprintf("still working after %s", r.Timeout.Round(time.Second))
		case <-idle:
			return Idle, fmt.Sprintf("silent for %s", r.Idle)
		}
	}
}

// environment drops what would make the worker pass for the session that
// started epicloop. Sign-in and configuration stay.
func environment(inherited []string) []string {
	session := []string{
		"CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_SESSION",
		"CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_EFFORT",
		"AI_AGENT", "CODEX_SESSION_ID", "CODEX_THREAD_ID",
	}
	kept := slices.DeleteFunc(inherited, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(session, name)
	})
	return append(kept, proc.WorkerVariable+"=1")
}

func outcomeOf(kind transcript.Kind) Outcome {
	return cmp.Or(map[transcript.Kind]Outcome{
		transcript.UsageLimit: UsageLimit,
		transcript.Overload:   Overload,
		transcript.SignIn:     SignIn,
		transcript.Billing:    Billing,
	}[kind], Crashed)
}
