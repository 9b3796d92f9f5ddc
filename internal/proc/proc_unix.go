//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// watch waits on a pipe that only this process can write to, and so reads its
// end however we die. TERM comes first so that git removes its locks and an
// agent CLI ends the commands that it runs in groups of their own.
const watch = `trap '' TERM INT HUP TTIN TTOU; read _; kill -TERM 0; sleep 1; kill -KILL 0`

// members is a process group. The watcher founds it, so that the child is
// never unwatched, and keeps its id from being reused until release.
type members struct {
	watcher  *exec.Cmd
	lifeline *os.File
}

// Shell returns the command that runs line in the system's shell.
func Shell(line string) *exec.Cmd {
	return exec.Command("/bin/sh", "-c", line)
}

func startMembers(cmd *exec.Cmd) (*members, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	m := &members{watcher: Shell(watch), lifeline: w}
	m.watcher.Stdin, m.watcher.Dir = r, "/"
	m.watcher.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	attributes(m.watcher).Setpgid = true
	if err := m.watcher.Start(); err != nil {
		w.Close()
		return nil, fmt.Errorf("start a process group: %w", err)
	}
	attr := attributes(cmd)
	attr.Setpgid, attr.Pgid = true, m.watcher.Process.Pid
	if err := cmd.Start(); err != nil {
		m.kill()
		m.release()
		return nil, err
	}
	return m, nil
}

func (m *members) terminate() {
	m.send(syscall.SIGTERM)
	m.send(syscall.SIGCONT) // one that read from the terminal is stopped
}

func (m *members) kill() { m.send(syscall.SIGKILL) }

func (m *members) send(sig syscall.Signal) { _ = syscall.Kill(-m.watcher.Process.Pid, sig) }

func (m *members) release() {
	m.lifeline.Close()
	_ = m.watcher.Wait()
}

// unread returns what is in a pipe now. One large read empties it, and does not
// wait, for os.Pipe's files are non-blocking.
func unread(pipe *os.File) []byte {
	rest, n := make([]byte, 1<<20), 0
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), rest) })
	}
	return rest[:max(n, 0)]
}

func detach(cmd *exec.Cmd) { attributes(cmd).Setsid = true }

// interrupt asks a detached process and its children to end.
func interrupt(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGTERM) }

// shield also turns a limit on file size into a failed write, after which the
// child cleans up. It inherits that the signal is ignored.
func shield(cmd *exec.Cmd) {
	if !signal.Ignored(syscall.SIGXFSZ) {
		signal.Ignore(syscall.SIGXFSZ)
	}
	detach(cmd)
}

// hold locks a file for as long as any process has this opening of it.
func hold(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_SH) }

func held(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
