//go:build unix

// Bench prints the tables of docs/performance.md: the scheduler on a virtual clock,
// real headless runs with scripted agents, and the program's own time.
//
//	go run ./internal/test/bench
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
