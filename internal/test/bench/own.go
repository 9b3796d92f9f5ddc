//go:build unix

package main

import (
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// mostRounds bounds how often each thing is timed. The smallest epic has this many
// tasks left after its first ten turns, and some to spare.
const mostRounds = 11

// A cost is what a process and its children took, by the clock and in processor time.
type cost struct{ wall, cpu time.Duration }

func (c cost) plus(d cost) cost { return cost{c.wall + d.wall, c.cpu + d.cpu} }

func median(costs []cost) cost {
	var walls, cpus []time.Duration
	for _, c := range costs {
		walls, cpus = append(walls, c.wall), append(cpus, c.cpu)
	}
	slices.Sort(walls)
	slices.Sort(cpus)
	return cost{walls[len(walls)/2], cpus[len(cpus)/2]}
}

// printOwnTime times hook events and commands as whole processes, against "node -e 0".
func printOwnTime(dir, binary string) {
	var projects []*project
	var memory int64
	for i, c := range cases(*tasks) {
		if i == 0 || *only == "" && (*all || !c.slow) || *only != "" && strings.Contains(c.name, *only) {
			log.Println("preparing:", c.name)
			projects = append(projects, newProject(filepath.Join(dir, fmt.Sprint(i)), binary, c))
		}
		if i == 0 {
			projects[0].hook("unbound", "Stop", "Done.")
			memory = projects[0].peakBytes
		}
	}
	groups := [][]measure{loopMeasures()}
	if *all {
		groups = append(groups, otherMeasures())
	}
	gits := "| Git processes for a task"
	for _, p := range projects {
		gits += fmt.Sprint(" | ", p.countGits())
	}

	// Round by round, so that a busy moment falls on every case alike.
	costs := map[string][][]cost{}
	var node []cost
	samples := min(max(*rounds, 1), mostRounds)
	for _, group := range groups {
		for range samples {
			for i, p := range projects {
				node = append(node, p.time("", "node", "-e", "0"))
				for _, m := range group {
					if costs[m.name] == nil {
						costs[m.name] = make([][]cost, len(projects))
					}
					costs[m.name][i] = append(costs[m.name][i], m.run(p))
				}
			}
		}
	}

	yardstick := median(node)
	fmt.Printf("`node -e 0` took %.1f ms by the clock, and %.1f ms of processor time. Each figure is the median of %d runs, as a multiple of those two, and by the clock.\n",
		yardstick.wall.Seconds()*1000, yardstick.cpu.Seconds()*1000, samples)
	fmt.Printf("An unbound Stop peaked at no more than %.1f MB.\n\n|", float64(memory)/1e6)
	for _, p := range projects {
		fmt.Printf(" | %s", p.name)
	}
	fmt.Printf(" |\n|---%s|\n%s |\n", strings.Repeat("|--:", len(projects)), gits)
	for _, m := range slices.Concat(groups...) {
		fmt.Printf("| %s", m.name)
		for _, taken := range costs[m.name] {
			c := median(taken)
			fmt.Printf(" | %.2f, %.2f (%.0f ms)", float64(c.wall)/float64(yardstick.wall), float64(c.cpu)/float64(yardstick.cpu), c.wall.Seconds()*1000)
		}
		fmt.Println(" |")
	}
}
