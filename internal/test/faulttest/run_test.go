//go:build unix

package faulttest

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"epicloop/internal/test/blackbox"
)

func TestRunFaults(t *testing.T) {
	playEpics(t, func(p *project) { newRunBreaker(p).play(true) })
}

func TestRunWithNoFault(t *testing.T) {
	t.Parallel()
	p := newProject(t, 3)
	newRunBreaker(p).play(false)
	p.verify()
}

// A runBreaker starts headless runs with three jobs, and breaks most of them.
type runBreaker struct {
	*project
	// mu is held by whoever uses the project while a run's agents may call.
	mu sync.Mutex
	// replied is told of each agent's reply, and is nil between runs.
	replied chan struct{}
	// pace is about how long a run works between two replies.
	pace time.Duration
}

func newRunBreaker(p *project) *runBreaker {
	b := &runBreaker{project: p, pace: 50 * time.Millisecond}
	// The agents stand outside the faults: they have a disk of their own, and no size limit.
	p.Must(os.Symlink(p.TempDir(), p.Path("../calls")))
	p.ServeAgent(func(prompt blackbox.Prompt, dir string) string {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.replied == nil {
			return "Too late."
		}
		b.freeDisk()
		reply := b.answer(prompt, dir)
		b.log("%s %s in %s: %.90q", prompt.Role(), prompt.Task(), filepath.Base(dir), reply)
		b.replied <- struct{}{}
		return reply
	})
	p.write("../bin/claude", strings.Replace(p.Read("../bin/claude"), "\n", "\nulimit -S -f unlimited\n", 1))
	return b
}

func (b *runBreaker) play(faulty bool) {
	for range 200 {
		switch step := b.nextStep(b.run(faulty)); {
		case step == "":
			return
		case strings.HasPrefix(step, "answer"):
			b.Epicloop(strings.Fields(step)...)
		}
	}
	b.Fatal("the epic does not end")
}

// run starts one run, and returns what it printed.
func (b *runBreaker) run(faulty bool) string {
	line, roll := []string{"epicloop", "run", "--host", "claude", "--jobs", "3"}, 100
	if record, err := b.epic.Load(); faulty && err == nil {
		if record.State.Open && b.rand.IntN(6) == 0 {
			b.postNote()
		}
		if b.rand.IntN(4) == 0 {
			b.damage()
		} else if b.rand.IntN(12) == 0 {
			b.deleteScratch()
		}
		if roll = b.rand.IntN(100); roll < 6 {
			line = append(b.sizeLimit(), line...)
		}
	}
	// The fault comes a moment after some reply, since that is when the run has work to do.
	replies, moment := b.rand.IntN(3), 2*b.rand.Float64()
	replied, ended := make(chan struct{}, 1000), make(chan struct{})
	b.mu.Lock()
	b.replied = replied
	b.mu.Unlock()
	var output strings.Builder
	cmd := b.Command(line[0], line[1:]...)
	cmd.Stdout, cmd.Stderr = &output, &output
	began := time.Now()
	b.Must(cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	if roll >= 6 && roll < 100 && b.await(replied, replies, ended, moment) {
		b.mu.Lock()
		switch {
		case roll < 16 && b.smallDisk:
			b.fillDisk()
		case roll < 24:
			b.count("SIGTERM")
			_ = cmd.Process.Signal(syscall.SIGTERM)
		default:
			_ = cmd.Process.Kill() // the run alone, so its agents and checks are left to find that out
		}
		b.mu.Unlock()
	}
	select {
	case <-ended:
	case <-time.After(5 * time.Minute):
		_ = cmd.Process.Signal(syscall.SIGQUIT)
		<-ended
	}
	b.mu.Lock()
	b.replied = nil
	b.freeDisk()
	b.mu.Unlock()
	b.log("run => %s after %v: %.3000s", cmd.ProcessState, time.Since(began), output.String())
	if strings.Contains(output.String(), "internal error") || strings.Contains(output.String(), "goroutine ") {
		b.Fatalf("the run broke:\n%s", &output)
	}
	if cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		if _, err := b.epic.Load(); err == nil {
			b.killed()
		}
		if _, err := b.epic.Load(); err != nil {
			return b.run(false) // the user has yet to be told of damage
		}
	}
	return output.String()
}

// await waits for some replies, and then for a multiple of the pace. It reports
// whether the run is still going.
func (b *runBreaker) await(replied chan struct{}, replies int, ended chan struct{}, paces float64) bool {
	for range replies {
		began := time.Now()
		select {
		case <-replied:
			b.pace = (3*b.pace + time.Since(began)) / 4
		case <-ended:
			return false
		}
	}
	select {
	case <-time.After(time.Duration(paces * float64(b.pace))):
		return true
	case <-ended:
		return false
	}
}

// deleteScratch removes one task's scratch tree, as a cleaner of caches might.
func (b *runBreaker) deleteScratch() {
	var dirs []string
	for line := range strings.Lines(b.Git("worktree", "list", "--porcelain")) {
		if dir, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree "); ok && dir != b.Root {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) > 0 {
		b.Settle()
		b.count("a scratch tree deleted")
		b.Must(os.RemoveAll(dirs[b.rand.IntN(len(dirs))]))
	}
}
