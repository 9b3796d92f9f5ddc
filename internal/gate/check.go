// Package gate gathers the evidence on which a task is accepted: it runs checks
// and scans diffs. What the evidence means is for package roles to say.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"epicloop/internal/gate/coverage"
	"epicloop/internal/gate/results"
	"epicloop/internal/proc"
	"epicloop/internal/secret"
	"epicloop/internal/shell"
	"epicloop/roles"
)

const (
	// tailBytes is how much of a failed check's output a receipt keeps.
	tailBytes = 3000
	// logBytes bounds a log, so that a check in a loop cannot fill the disk.
	logBytes = 16 << 20
)

// A Checker runs checks in one work tree.
type Checker struct {
	Dir     string
	Timeout time.Duration
	// Sandbox is the path of the Codex binary whose sandbox confines the checks.
	Sandbox string
	// Profile is that of a host.Confinement. If it is empty, Codex is asked.
	Profile  string
	Coverage roles.Coverage
	// Reports are the globs of the JUnit XML files that the checks write.
	Reports []string
	Past    Past
	// Only, if set, narrows each check to some of its tests.
	Only results.Selection
	// Env holds NAME=value pairs that are added to the checks' environment.
	Env []string
	// Log creates the log of the next check. Its test results are stored beside that.
	Log func() (*os.File, error)
	// OnStart, if set, is told of each command as it starts.
	OnStart func(command string)
}

// Run runs the checks in order. It fails only if a log cannot be made, a check
// is Unfit or cannot be started, or ctx ends.
func (c Checker) Run(ctx context.Context, checks []roles.Check) ([]roles.Receipt, error) {
	if err := Unfit(checks); err != nil {
		return nil, err
	}
	profile := filepath.Join(c.Dir, c.Coverage.File)
	before := ModTime(profile)
	var receipts []roles.Receipt
	for _, check := range checks {
		if check.Source == roles.CoverageCheck {
			receipts = append(receipts, c.readCoverage(check, ModTime(profile) != before))
			continue
		}
		receipt, err := c.settle(ctx, check)
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

// Unfit refuses checks of which one could prove nothing. A run's start refuses
// such a check too, so only terms that an earlier version froze can hold one.
// A command with no source, such as one of setup, is no check.
func Unfit(checks []roles.Check) error {
	for _, check := range checks {
		if check.Source == "" || check.Source == roles.CoverageCheck {
			continue
		}
		if err := shell.Fault(check.Command); err != nil {
			return fmt.Errorf("%w\nhint: the run's terms are frozen, so edit the tracker, then: epicloop approve", err)
		}
	}
	return nil
}

// ModTime returns when a file was written, in nanoseconds, or 0 if there is none.
func ModTime(file string) int64 {
	info, err := os.Lstat(file)
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

func (c Checker) run(ctx context.Context, check roles.Check, env []string) (roles.Receipt, error) {
	receipt := roles.Receipt{Check: check, Sandboxed: c.Sandbox != ""}
	file, err := c.Log()
	if err != nil {
		return receipt, err
	}
	defer file.Close()
	receipt.Log = file.Name()
	if rel, err := filepath.Rel(c.Dir, file.Name()); err == nil && filepath.IsLocal(rel) {
		receipt.Log = filepath.ToSlash(rel)
	}
	log, tail := &boundedLog{file: file}, proc.NewTail(64<<10)
	output := secret.NewRedactor(io.MultiWriter(log, tail))

	cmd, err := c.command(check.Command, env)
	if err != nil {
		return receipt, err
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, output, output
	if c.OnStart != nil {
		c.OnStart(check.Command)
	}
	began := time.Now()
	group, err := proc.Start(cmd)
	if err != nil {
		return receipt, err
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	keep := context.AfterFunc(limited, func() { group.Stop(time.Second) })
	err = group.Wait()
	stopped := !keep()
	_ = output.Close()
	log.finish(tail.String())
	receipt.Seconds = math.Round(time.Since(began).Seconds()*1000) / 1000

	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return receipt, ctx.Err()
	case stopped:
		receipt.Result, receipt.ExitCode = roles.TimedOut, -1
	case err == nil:
		receipt.Result = roles.Passed
		return receipt, nil
	case errors.As(err, &exit):
		receipt.Result, receipt.ExitCode = roles.Red, exit.ExitCode()
	default:
		return receipt, err
	}
	receipt.Tail = lastLines(tail.String(), tailBytes)
	if receipt.Sandboxed {
		receipt.Advice = sandboxAdvice(tail.String())
	}
	return receipt, nil
}

// readCoverage judges the profile that the checks wrote. One left from an
// earlier run says nothing about this tree.
func (c Checker) readCoverage(check roles.Check, fresh bool) roles.Receipt {
	receipt := roles.Receipt{Check: check, Result: roles.Red, ExitCode: 1, Tail: "no check wrote " + check.Command}
	if !fresh {
		return receipt
	}
	file, err := os.OpenInRoot(c.Dir, check.Command)
	if err != nil {
		receipt.Tail = err.Error()
		return receipt
	}
	defer file.Close()
	report, err := coverage.Read(file)
	if err != nil {
		receipt.Tail = secret.Redact(err.Error())
	} else if receipt.Tail = report.Shortfall(c.Coverage); receipt.Tail == "" {
		receipt.Result, receipt.ExitCode, receipt.Tail = roles.Passed, 0, report.String()
	}
	return receipt
}

// A boundedLog writes the start of a stream to a file. A full disk costs the
// log, not the check.
type boundedLog struct {
	file *os.File
	seen int64
}

func (l *boundedLog) Write(p []byte) (int, error) {
	if room := logBytes - l.seen; room > 0 {
		_, _ = l.file.Write(p[:min(int64(len(p)), room)])
	}
	l.seen += int64(len(p))
	return len(p), nil
}

func (l *boundedLog) finish(tail string) {
	if l.seen > logBytes {
		fmt.Fprintf(l.file, "\n[%d bytes in all; the end follows]\n%s", l.seen, tail)
	}
}

// lastLines returns at most n bytes from the end of text, from a line's start
// if there is one.
func lastLines(text string, n int) string {
	if len(text) > n {
		text = text[len(text)-n:]
		if _, rest, ok := strings.Cut(text, "\n"); ok && strings.TrimSpace(rest) != "" {
			text = rest
		}
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, ""))
}
