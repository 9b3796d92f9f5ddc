//go:build unix

// Bench measures the times and the runs of the suite that docs/performance.md gives.
// It needs node, and an otherwise idle machine.
//
//	go run ./internal/test/bench
//
// It has four parts, among which -parts chooses.
//
// # own
//
// Each hook event is timed as a whole process of the release build, git included, with
// "true" as the check. Each figure is a median, as a multiple of "node -e 0", first by
// the clock and then in processor time. That includes the time of child processes, and
// a busy machine changes it far less than it does the clock. A plain "go build" keeps
// symbols and links the C library, which makes each start a little slower.
//
// Most of a small epic's time goes to short git processes, which are therefore counted.
// In a large one, each Stop also parses the tracker, and reads and rewrites the state.
//
// With -all it times the commands too, and adds projects with 20,000 tasks, 10,000 turns
// and 50,000 files. Log, cost, report, verify and "debug --replay" read the telemetry or
// the commits, so they grow with history. "run --dry-run" asks what is ready once for
// each step of its order, so that part of it grows with the square of the open tasks.
// To see how the commands grow, run this with two sizes:
//
//	go run ./internal/test/bench -parts own -all -only half -rounds 3 -tasks 3000
//
// # schedule
//
// The real state machine runs made-up plans on a virtual clock, so these figures are the
// same on any machine. An engineer's turn takes 1, 2, 3, 5 or 8 units, a techlead's 1 and
// the suite 0.1, and the scheduler is not told these times. Each task depends on up to two
// earlier ones, chosen at random. All work is accepted, and none conflicts.
//
// A figure is the run's time over its bound. That is the critical path or, if it is larger,
// all the engineers' turns and checks over the number of jobs. The critical path is the
// baseline, the first brief, and the longest chain of tasks, each with its engineer's turn,
// its check and its verdict. The plans of 12 tasks are those whose bound is their critical
// path. The scheduler was tuned on seeds below 200, so -seed should stay above those.
//
// A verdict also carries the brief of a later task. The techlead's turns beyond one a
// task are briefs that no verdict came in time for.
//
// # runs
//
// The release build runs the first plan of each of the first two kinds, with scripted
// agents that sleep. So these figures include scratch trees, merges and commits.
//
// # suite
//
// The release build does three tests-first tasks with one job. Each is a phase, and has
// a check of its own for its red step. The agents and the suite note when they begin and
// end, which also shows whether any two overlap.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var (
	parts  = flag.String("parts", "own,schedule,runs,suite", "which `tables` to print")
	all    = flag.Bool("all", false, "time every command on every kind of project, which takes 15 minutes")
	only   = flag.String("only", "", "time, beside the first, only the projects whose `name` holds this text")
	tasks  = flag.Int("tasks", 2000, "how many tasks a large epic has")
	rounds = flag.Int("rounds", mostRounds, "how often to time each thing, at most")
	seed   = flag.Uint64("seed", 10_000, "the first graph's seed")
	graphs = flag.Uint64("graphs", 200, "how many graphs of each kind to simulate")
	unit   = flag.Duration("unit", 2*time.Second, "how long the shortest turn of a real run takes")
	keep   = flag.Bool("keep", false, "keep the projects, to profile in them")
)

func main() {
	if filepath.Base(os.Args[0]) == agentName {
		playAgent()
		return
	}
	log.SetFlags(0)
	flag.Parse()
	dir, err := os.MkdirTemp("", "epicloop-bench-")
	if err != nil {
		log.Fatal(err)
	}
	err = run(dir)
	if *keep {
		log.Println("the projects are in", dir)
	} else {
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(dir string) (err error) {
	// The measures panic on a failure, since none can be timed past one.
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	binary := filepath.Join(dir, "epicloop")
	if *parts != "schedule" {
		build := exec.Command("go", "build", "-trimpath", "-gcflags=epicloop/...=-l", "-ldflags=-s -w -funcalign=16", "-o", binary, "epicloop/cmd/epicloop")
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // as a release is built
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build epicloop: %w\n%s", err, out)
		}
	}
	// Own time comes first, while this process is small: a child's peak memory includes its parent's.
	if strings.Contains(*parts, "own") {
		printOwnTime(dir, binary)
		fmt.Println()
	}
	if strings.Contains(*parts, "schedule") {
		printSimulations(*seed, max(*graphs, 1))
		fmt.Println()
	}
	if strings.Contains(*parts, "runs") {
		printRuns(dir, binary, *seed, *unit)
		fmt.Println()
	}
	if strings.Contains(*parts, "suite") {
		printSuiteRuns(dir, binary)
	}
	return nil
}
