//go:build unix

// Bench times each command and hook event of epicloop as a whole process, with
// "node -e 0" as the yardstick, and prints the tables of docs/performance.md.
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
	"slices"
	"strings"
	"time"
)

// samples is how often each thing is timed. The smallest epic has this many tasks
// left after its first ten turns, and some to spare.
const samples = 11

func main() {
	log.SetFlags(0)
	only := flag.String("only", "", "run only the cases whose `name` holds this text")
	keep := flag.Bool("keep", false, "keep the projects, to profile in them")
	flag.Parse()
	dir, err := os.MkdirTemp("", "epicloop-bench-")
	if err != nil {
		log.Fatal(err)
	}
	err = run(dir, *only)
	if *keep {
		log.Println("the projects are in", dir)
	} else {
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(dir, only string) (err error) {
	// A project's methods panic on a failure, since none can be timed past one.
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	binary := filepath.Join(dir, "epicloop")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -funcalign=16", "-o", binary, "epicloop/cmd/epicloop")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as a release is built
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build epicloop: %w\n%s", err, out)
	}
	if _, err := exec.LookPath("node"); err != nil {
		return fmt.Errorf("node is the yardstick: %w", err)
	}
	var projects []*project
	var memory int64
	for i, c := range cases() {
		if i == 0 || strings.Contains(c.name, only) {
			log.Println("preparing:", c.name)
			projects = append(projects, newProject(filepath.Join(dir, fmt.Sprint(i)), binary, c))
		}
		if i == 0 {
			// Now, while this process is small: a child's peak includes its parent's.
			projects[0].hook("unbound", "Stop", "Done.")
			memory = projects[0].peakBytes
		}
	}

	// Round by round, so that a busy moment falls on every case alike.
	times := map[string][][]time.Duration{}
	var node []time.Duration
	for _, group := range [][]measure{loopMeasures(), otherMeasures()} {
		for range samples {
			for i, p := range projects {
				node = append(node, p.time("", "node", "-e", "0"))
				for _, m := range group {
					if times[m.name] == nil {
						times[m.name] = make([][]time.Duration, len(projects))
					}
					times[m.name][i] = append(times[m.name][i], m.run(p))
				}
			}
		}
	}

	yardstick := median(node)
	fmt.Printf("`node -e 0` took %.1f ms. Each figure is the median of %d runs, in ms and as a multiple of that.\n", ms(yardstick), samples)
	fmt.Printf("An unbound Stop peaked at no more than %.1f MB.\n\n|", float64(memory)/1e6)
	for _, p := range projects {
		fmt.Printf(" | %s", p.name)
	}
	fmt.Printf(" |\n|---%s|\n", strings.Repeat("|--:", len(projects)))
	for _, m := range slices.Concat(loopMeasures(), otherMeasures()) {
		fmt.Printf("| %s", m.name)
		for _, taken := range times[m.name] {
			fmt.Printf(" | %.1f (%.2f)", ms(median(taken)), ms(median(taken))/ms(yardstick))
		}
		fmt.Println(" |")
	}
	return nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
