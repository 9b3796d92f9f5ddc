//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
)

// The times of a made-up run, as multiples of the shortest engineer's turn.
const (
	techleadTime = 1.0
	checkTime    = 0.1
)

// A graph is a plan whose tasks take known times. The scheduler is not told them.
type graph struct {
	jobs  int
	tasks []graphTask // each depends only on earlier ones
}

type graphTask struct {
	time    float64 // of its engineer's turn
	depends []int
}

func taskID(i int) string { return fmt.Sprint("T", i+1) }

func (t graphTask) dependencies() (ids []string) {
	for _, i := range t.depends {
		ids = append(ids, taskID(i))
	}
	return ids
}

// A family makes graphs of one kind.
type family struct {
	name   string
	target float64
	make   func(seed uint64) graph
}

func families() []family {
	return []family{
		{"12 uneven tasks with dependencies, 3 jobs", 1.15, unevenGraph},
		{"40 tasks in a random graph, 8 jobs", 1.25, func(seed uint64) graph { return randomGraph(rand.New(rand.NewPCG(seed, 2)), 40, 8) }},
		{"40 tasks in a random graph, 3 jobs", 1.25, func(seed uint64) graph { return randomGraph(rand.New(rand.NewPCG(seed, 3)), 40, 3) }},
	}
}

// randomGraph gives each task up to two dependencies, among all that come before it.
func randomGraph(r *rand.Rand, tasks, jobs int) graph {
	g, times := graph{jobs: jobs}, []float64{1, 1, 1, 2, 3, 5, 8}
	for i := range tasks {
		g.tasks = append(g.tasks, graphTask{times[r.IntN(len(times))], r.Perm(i)[:min(r.IntN(3), i)]})
	}
	return g
}

// unevenGraph returns one for which three jobs are enough, so that its bound is its critical path.
func unevenGraph(seed uint64) graph {
	for r := rand.New(rand.NewPCG(seed, 1)); ; {
		if g := randomGraph(r, 12, 3); g.bound() == g.criticalPath() {
			return g
		}
	}
}

// criticalPath is the baseline, the first brief, and then the longest chain of
// tasks, each with its engineer's turn, its check and its verdict.
func (g graph) criticalPath() (longest float64) {
	ends := make([]float64, len(g.tasks))
	for i, t := range g.tasks {
		start := checkTime + techleadTime
		for _, other := range t.depends {
			start = max(start, ends[other])
		}
		ends[i] = start + t.time + checkTime + techleadTime
		longest = max(longest, ends[i])
	}
	return longest
}

// bound is the larger of the critical path and the work over the jobs. The work is
// what takes up a slot: the engineers' turns and their checks.
func (g graph) bound() float64 {
	work := 0.0
	for _, t := range g.tasks {
		work += t.time + checkTime
	}
	return max(g.criticalPath(), work/float64(g.jobs))
}
