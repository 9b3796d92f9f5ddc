package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Shielded returns a command that no signal to this process's group reaches
// and that cannot prompt on the terminal. It is for short commands that must
// not be cut off while they hold a lock. When ctx ends it is asked to stop.
func Shielded(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	shield(cmd)
	cmd.Cancel = func() error { return interrupt(cmd.Process) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// RunMarked runs a shielded command so that, if this process is killed, the next
// one can wait for it with AwaitMarked.
//
// The mark is a locked file in dir, which is the command's standard input and
// holds input. So the command never reads half of its input, and the lock lasts
// as long as the command, not as long as some daemon that it starts.
func RunMarked(cmd *exec.Cmd, dir, input string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	mark, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	path := mark.Name()
	defer func() {
		mark.Close()
		_ = os.Remove(path)
	}()
	_, writeErr := mark.WriteString(input)
	_, seekErr := mark.Seek(0, io.SeekStart)
	if err := errors.Join(writeErr, seekErr, hold(mark)); err != nil {
		return err
	}
	cmd.Stdin = mark
	if err := cmd.Start(); err != nil {
		return err
	}
	if named := fmt.Sprintf("%s.%d", path, cmd.Process.Pid); os.Rename(path, named) == nil {
		path = named
	}
	return cmd.Wait()
}

// AwaitMarked waits for the commands that are marked in dir. One that has run
// for longer than limit is asked to stop, and is waited for only a little more.
func AwaitMarked(ctx context.Context, dir string, limit time.Duration) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		if err != nil {
			continue
		}
		if !released(ctx, path, info.ModTime().Add(limit)) && ctx.Err() == nil {
			// The lock is held, so the id is still the command's.
			if pid, _ := strconv.Atoi(strings.TrimPrefix(filepath.Ext(path), ".")); pid > 1 {
				if p, err := os.FindProcess(pid); err == nil {
					_ = interrupt(p)
				}
			}
			released(ctx, path, time.Now().Add(2*time.Second))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		_ = os.Remove(path)
	}
	return nil
}

func released(ctx context.Context, path string, deadline time.Time) bool {
	for held(path) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(5 * time.Millisecond)
	}
	return true
}
