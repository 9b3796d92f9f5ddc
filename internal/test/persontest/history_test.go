//go:build unix

package persontest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"epicloop/internal/test/blackbox"
)

var (
	histories = flag.Int("histories", 10, "how many histories to play")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
)

// binary is the epicloop under test.
var binary string

func TestMain(m *testing.M) { blackbox.Main(m, &binary) }

func TestAPersonLosesNothing(t *testing.T) {
	for n := range uint64(*histories) {
		seed := *firstSeed + n
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed)
			h.mu.Lock()
			defer h.mu.Unlock()
			h.play()
			if !t.Failed() {
				h.judgeCommits()
				h.judgeVersions()
			}
		})
	}
}

// wildTurns is for how many turns anything may happen. After them the person only
// does what the run waits for, and it must succeed within maxTurns.
const (
	wildTurns = 14
	maxTurns  = 60
)

// A history is one run, and all that is done beside it.
type history struct {
	blackbox.Session
	headless bool
	// attentive is true if the techlead says "leave" of every file of the person's
	// that it is offered. Otherwise it never does.
	attentive bool

	// mu is held by whoever acts, and is free only while epicloop runs.
	mu      sync.Mutex
	rand    *rand.Rand
	trace   []string
	running *exec.Cmd // the hook or the headless run; nil if it has ended or been killed
	inStep  claim     // on what the person does while that runs a check or a commit hook
	// gitCalls is how many more times epicloop runs git before it is disturbed there.
	gitCalls int
	turns    int
	cutOffs  int    // of turns and steps
	task     string // that the last prompt was about
	edits    int    // that engineers have made
	told     string // all that the person was shown

	ledger
	commits []string          // that the person, the teammate and the engineers made
	stashes int               // that the person made
	checked []map[string]file // the files as each run of the check saw them
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{rand: rand.New(rand.NewPCG(seed, 0)), ledger: ledger{claims: map[string]claim{}}}
	t.Cleanup(func() {
		if t.Failed() || testing.Verbose() {
			t.Logf("to repeat this history: -histories 1 -seed %d\n%s", seed, strings.Join(h.trace, "\n"))
		}
	})
	h.Site = blackbox.NewSite(t, t.TempDir(), binary)
	h.headless, h.attentive = h.chance(0.25), h.chance(0.5)
	h.OnHook = h.setRunning
	h.serve("inspect", h.check)
	h.serve("committing", func(blackbox.Call) { h.disturb("in the commit hook", 0.25, 0.08) })
	h.serve("git-called", h.gitCalled)
	if h.headless {
		h.ServeAgent(h.headlessTurn)
	}
	h.setUp()
	return h
}

func (h *history) serve(name string, handle func(blackbox.Call)) {
	h.Serve(name, func(call blackbox.Call) (string, int) {
		h.mu.Lock()
		defer h.mu.Unlock()
		handle(call)
		return "", 0
	})
}

func (h *history) log(format string, args ...any) {
	h.trace = append(h.trace, strings.ReplaceAll(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n", "\n        "))
}

// broken fails the test, and marks the place in the trace.
func (h *history) broken(format string, args ...any) {
	h.Helper()
	h.Errorf(format, args...)
	h.log("!!! "+format, args...)
}

// chance is true with a probability, for as long as the history is wild.
func (h *history) chance(p float64) bool { return h.turns < wildTurns && h.rand.Float64() < p }

func pick[T any](h *history, choices ...T) T { return choices[h.rand.IntN(len(choices))] }

// play drives the run until it succeeds or a promise is broken.
func (h *history) play() {
	h.personMay("before the run", nobodys, 1)
	command, drive := "start "+blackbox.Slug, h.driveLive
	if h.headless {
		drive = h.driveHeadless
	}
	for stops := 0; ; stops++ {
		when := drive(command)
		status := h.Status()
		if h.log("the run stands at %s %s", status.State, status.Cause); status.State == "success" || h.Failed() {
			return
		}
		if stops > maxTurns || h.turns > maxTurns {
			h.Fatalf("the run does not end: %+v", status)
		}
		h.personMay("while nothing runs", when, 0.8)
		command = h.wayOn(status)
	}
}

// wayOn returns the command with which the person goes on.
func (h *history) wayOn(status blackbox.Status) string {
	for _, task := range status.Tasks {
		switch {
		case task.Status == "on-hold" && status.State == "waiting":
			return "answer " + task.ID + " Yes."
		case task.Status == "failed" && (status.State == "partial" || status.State == "failed"):
			return "retry " + task.ID
		case task.Status == "deferred" && h.cutOffs > 0 && strings.Contains(status.Reason, "deferred during the run: "+task.ID):
			return "retry " + task.ID // a checkout in a turn that was cut off has reset the tracker
		case task.ID == h.task && task.Status != "done" && task.ID != fmt.Sprint("T", taskCount) && h.chance(0.2):
			return "skip " + task.ID
		}
	}
	return "resume"
}

// driveLive types a command and plays turns until the session is idle. It returns
// whose time that is.
func (h *history) driveLive(command string) claim {
	h.log("person types: epicloop %s", command)
	var reply blackbox.Reply
	var hasTurn bool
	h.inStep = doubtful
	h.yield(func() { reply, hasTurn = h.Type("epicloop " + command) })
	h.inStep = nobodys
	h.heard(reply.Told)
	if !hasTurn {
		return doubtful // the run may have been resumed all the same
	}
	for !h.Failed() && h.turns <= maxTurns {
		message, finished := h.turn(reply.Prompt)
		if !finished {
			return h.cutOff("Esc")
		}
		h.armGit()
		h.yield(func() { reply = h.Stop(message) })
		if h.heard(reply.Told); reply.Killed {
			return h.cutOff("the hook has been killed")
		}
		if h.stepEnded(reply.Prompt); reply.Prompt == "" {
			break
		}
	}
	return nobodys
}

// driveHeadless gives a command, and then runs the epic until that exits.
func (h *history) driveHeadless(command string) claim {
	if !strings.HasPrefix(command, "start") {
		h.terminal(strings.Fields(command)...)
	}
	h.log("person runs: epicloop run")
	var output strings.Builder
	run := h.Command("epicloop", "run", "--host", "claude")
	run.Stdout, run.Stderr = &output, &output
	h.Must(run.Start())
	h.running = run
	h.yield(func() {
		_ = run.Wait() // the status tells how it ended
		h.setRunning(nil)
	})
	if h.heard(output.String()); !run.ProcessState.Exited() {
		return h.cutOff("the run has been killed")
	}
	h.stepEnded("")
	return nobodys
}

func (h *history) headlessTurn(prompt blackbox.Prompt, _ string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.disarmGit()
	h.audit(byEpicloop, nobodys)
	h.stepEnded(prompt)
	message, finished := h.turn(prompt)
	if !finished || h.Failed() || h.turns > maxTurns {
		h.kill("in the turn")
	} else {
		h.armGit()
	}
	return message
}

// yield lets epicloop run, and the programs that it calls act, until all have ended.
func (h *history) yield(run func()) {
	func() {
		h.mu.Unlock()
		defer h.mu.Lock()
		run()
		h.Settle()
	}()
	h.disarmGit()
	h.audit(byEpicloop, nobodys)
}

func (h *history) setRunning(cmd *exec.Cmd) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running = cmd
}

// terminal has the person run a command, which may be refused.
func (h *history) terminal(args ...string) {
	h.log("person runs: epicloop %s", strings.Join(args, " "))
	h.disarmGit()
	var output []byte
	cmd := h.Command("epicloop", args...)
	func() {
		h.mu.Unlock() // the command may run a check
		defer h.mu.Lock()
		output, _ = cmd.CombinedOutput()
	}()
	h.heard(string(output))
	h.audit(byEpicloop, nobodys)
}

func (h *history) heard(told string) {
	if h.told += told + "\n"; told != "" {
		h.log("epicloop says: %s", told)
	}
}

func (h *history) kill(where string) {
	if h.running != nil {
		h.log("kill -9 %s", where)
		blackbox.Kill(h.running)
		h.running = nil
	}
}

// disturb may have the person act while epicloop waits for a program, and may kill it there.
func (h *history) disturb(where string, acts, kills float64) {
	if h.running == nil {
		return
	}
	h.audit(byEpicloop, nobodys)
	h.personMay(where, h.inStep, acts)
	if h.chance(kills) {
		h.kill(where)
	}
}

// check is the epic's check. It writes a file, notes what it saw, and passes.
func (h *history) check(call blackbox.Call) {
	seen, built := map[string]file{}, "built:\n"
	for n := 1; n <= taskCount; n++ {
		path := fmt.Sprintf("T%d.txt", n)
		if seen[path] = readFile(call.Dir + "/" + path); seen[path].content != "" {
			built += path + "\n"
		}
	}
	// The folder may be a scratch tree that a killed run has removed.
	if os.MkdirAll(call.Dir+"/out", 0o755) == nil {
		_ = os.WriteFile(call.Dir+"/"+checkFile, []byte(built), 0o644)
	}
	for _, path := range append(personsFiles(), checkFile, teammateFile) {
		seen[path] = readFile(call.Dir + "/" + path)
	}
	h.checked = append(h.checked, seen)
	h.log("the check runs")
	h.disturb("in the check", 0.25, 0.05)
}

// armGit may arrange for the coming step to be disturbed at one of its calls of git.
func (h *history) armGit() {
	if h.chance(0.25) {
		h.gitCalls = 1 + h.rand.IntN(30)
		h.useGit("telling-git")
	}
}

func (h *history) disarmGit() {
	h.gitCalls = 0
	h.useGit("plain-git")
}

// gitCalled kills epicloop, or saves a file, at any point of a step. Such a save
// may fall on either side of a snapshot, so it may count as the engineer's.
func (h *history) gitCalled(call blackbox.Call) {
	if h.gitCalls--; h.gitCalls != 0 || h.running == nil {
		return
	}
	h.disarmGit()
	where := fmt.Sprintf("before epicloop's git %.100s", call.Args)
	if h.chance(0.5) {
		h.kill(where)
		return
	}
	h.audit(byEpicloop, nobodys)
	h.save(where, engineers, pick(h, personsFiles()...))
}
