// Package proc starts child processes that cannot be left behind. A child and
// its descendants form a group, which ends when the child exits, when it is
// stopped, or when this process dies, even by SIGKILL.
//
// On Unix a descendant that moves to a process group of its own escapes.
package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// settle bounds each wait for stragglers once the child itself has exited.
const settle = 200 * time.Millisecond

// A Group is a running child and its descendants. Its methods may be called
// more than once, and from several goroutines.
type Group struct {
	done chan struct{}
	err  error // set before done is closed

	mu       sync.Mutex
	members  *members // nil once the group has ended and its id may be reused
	stopping bool
}

// Start starts cmd in a group of its own, and takes over waiting for it.
// To read its output set cmd.Stdout to a writer; cmd.StdoutPipe would be
// closed as soon as the child exits.
func Start(cmd *exec.Cmd) (*Group, error) {
	out, err := pipeOutput(cmd)
	if err != nil {
		return nil, err
	}
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = settle // a descendant may hold unread standard input
	}
	members, err := startMembers(cmd)
	out.closeWriters()
	if err != nil {
		return nil, errors.Join(err, out.drain())
	}
	g := &Group{done: make(chan struct{}), members: members}
	go func() {
		defer close(g.done)
		err := cmd.Wait()
		g.end()
		g.err = out.drain()
		if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			g.err = err
		}
	}()
	return g, nil
}

// Wait returns the child's result, as exec.Cmd.Wait would, once the child has
// exited, the rest of its group is killed and its output is delivered.
func (g *Group) Wait() error {
	<-g.done
	return g.err
}

// Stop asks the group to end, kills it if the child is still there after
// grace, and returns when Wait would.
func (g *Group) Stop(grace time.Duration) {
	g.signal((*members).terminate)
	select {
	case <-g.done:
	case <-time.After(grace):
		g.signal((*members).kill)
		<-g.done
	}
}

func (g *Group) signal(send func(*members)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.members != nil {
		g.stopping = true
		send(g.members)
	}
}

func (g *Group) end() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopping {
		// A shell dies at once, while the git under it has a lock to remove.
		time.Sleep(settle)
	}
	g.members.kill()
	g.members.release()
	g.members = nil
}

// Detach starts a child that outlives this process. Streams that cmd leaves
// nil go to the null device; set them only to files of the child's own.
func Detach(cmd *exec.Cmd) error {
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start in the background: %w", err)
	}
	go func() { _ = cmd.Wait() }() // leaves no zombie under a long-lived parent
	return nil
}

func attributes(cmd *exec.Cmd) *syscall.SysProcAttr {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	return cmd.SysProcAttr
}

// WorkerVariable is set to 1 for checks and headless agents, which run a model's
// code and so may not do what only a person may.
const WorkerVariable = "EPICLOOP_WORKER"
