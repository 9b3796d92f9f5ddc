//go:build unix

package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"epicloop/roles"
)

// A simulation is a run on a virtual clock. The real machine makes each decision,
// and every turn and job succeeds after its made-up time.
type simulation struct {
	graph
	state     roles.State
	now       float64
	running   []activity
	begun     map[[2]int]bool // by job and turn
	head      string
	spaces    map[string]roles.Files // by task; Main's while the task is there
	techleads int
}

type activity struct {
	end   float64
	event func() roles.Event
}

// simulate returns how long a graph takes, and the techlead's turns for each task.
func simulate(g graph) (took, techleads float64) {
	s := &simulation{graph: g, begun: map[[2]int]bool{}, head: "start", spaces: map[string]roles.Files{}}
	plan := &roles.Plan{Settings: roles.Settings{Verify: []string{"suite"}}}
	for i, t := range g.tasks {
		plan.Tasks = append(plan.Tasks, roles.Task{ID: taskID(i), Title: "A part", Status: roles.Todo, Depends: t.dependencies()})
	}
	start := &roles.Start{Options: roles.Options{Mode: roles.ImplementationMode}, Headless: true, Slots: g.jobs}
	for s.feed(roles.Event{Tracker: roles.Tracker{Plan: plan}, Start: start}); len(s.running) > 0; {
		slices.SortStableFunc(s.running, func(a, b activity) int { return cmp.Compare(a.end, b.end) })
		first := s.running[0]
		s.running, s.now = s.running[1:], first.end
		s.feed(first.event())
	}
	if s.state.Status != roles.Success {
		panic(fmt.Sprintf("a simulated run is %s: %s", s.state.Status, s.state.Ending.Reason))
	}
	return s.now, float64(s.techleads) / float64(len(g.tasks))
}

// feed takes a step, and starts what it has made due.
func (s *simulation) feed(e roles.Event) {
	e.Driven, e.At = true, time.Unix(1e9, 0).Add(time.Duration(s.now*float64(time.Minute)))
	s.state, _ = roles.Next(s.state, e)
	for _, job := range s.state.DueJobs() {
		if id := [2]int{job.ID, 0}; !s.begun[id] {
			s.begun[id] = true
			s.startJob(job)
		}
	}
	for _, t := range s.state.Turns {
		if id := [2]int{-t.Number, t.Sends}; t.IsSent() && !s.begun[id] {
			s.begun[id] = true
			s.startTurn(t)
		}
	}
}

// files returns the workspace of a task, or else Main with no work in it.
func (s *simulation) files(task string) roles.Files {
	return cmp.Or(s.spaces[task], roles.Files{Tree: s.head, Base: s.head, Commit: s.head})
}

// withWork returns a workspace with a task's work on top.
func withWork(files roles.Files, task string) roles.Files {
	files.Tree, files.Work = files.Base+task, task
	return files
}

func (s *simulation) startTurn(t *roles.Turn) {
	took, text := techleadTime, "Done."
	if t.Role == roles.Engineer {
		took, s.spaces[t.Task] = s.tasks[roles.TaskNumber(t.Task)-1].time, withWork(s.files(t.Task), t.Task)
	} else {
		next := ""
		if offers := s.state.Offers(t); len(offers) > 0 {
			next = offers[0].ID
		}
		s.techleads++
		text = fmt.Sprintf("```epicloop\nturn: %d\nverdict: accept\nnext: %s\n```\nBuild it.", t.Number, next)
	}
	s.running = append(s.running, activity{s.now + took, func() roles.Event {
		return roles.Event{Reply: &roles.Reply{Played: roles.Played{Turn: t.Number}, Text: text, Files: s.files(t.Task)}}
	}})
}

// startJob gives no time to a job but for its checks. One of a kind that it does not
// know has an empty result.
func (s *simulation) startJob(job roles.Job) {
	task, took, result := job.Task, 0.0, &roles.JobDone{Job: job.ID}
	for _, a := range s.state.Attempts {
		if task == "" && a.Workspace == roles.Main {
			task = a.Task
		}
	}
	switch files := s.files(task); job.Kind {
	case roles.CheckJob:
		result.Checked = &roles.Checked{Before: files}
		for _, c := range job.Checks {
			result.Checked.Receipts = append(result.Checked.Receipts, roles.Receipt{Check: c, Tree: files.Tree, Result: roles.Passed})
			if !slices.ContainsFunc(job.Known, func(r roles.Receipt) bool { return r.Tree == files.Tree }) {
				took += checkTime
			}
		}
	case roles.CommitCheckJob:
		took = checkTime
	case roles.MoveJob:
		if result.Moved, s.spaces[task] = (&roles.Moved{}), s.files(""); files.Work != "" {
			s.spaces[task] = withWork(s.files(""), task)
		}
	case roles.LandJob:
		result.Landed, s.head = &roles.Landed{Work: &roles.Work{}}, files.Tree
		delete(s.spaces, task)
	}
	result.Files = s.files(task)
	s.running = append(s.running, activity{s.now + took, func() roles.Event { return roles.Event{Result: result} }})
}

// printSimulations prints what the scheduler makes of many graphs of each family.
func printSimulations(first, graphs uint64) {
	fmt.Printf("| %d graphs on a virtual clock | Target | Mean | Median | 90th percentile | Worst | Within the target | Techlead's turns a task | As fast as one job |\n", graphs)
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, f := range families() {
		var ratios []float64
		var sum, within, turns, gain float64
		for seed := first; seed < first+graphs; seed++ {
			g := f.make(seed)
			took, techleads := simulate(g)
			ratio := took / g.bound()
			if ratios, sum, turns = append(ratios, ratio), sum+ratio, turns+techleads; ratio <= f.target {
				within++
			}
			g.jobs = 1
			alone, _ := simulate(g)
			gain += alone / took
		}
		slices.Sort(ratios)
		n := float64(graphs)
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.2f | %.2f | %.0f%% | %.2f | %.1f × |\n",
			f.name, f.target, sum/n, ratios[graphs/2], ratios[graphs*9/10], ratios[graphs-1], 100*within/n, turns/n, gain/n)
	}
	serial := families()[1].make(first)
	serial.jobs = 1
	_, techleads := simulate(serial)
	fmt.Printf("\nWith one job, 40 tasks cost %.2f techlead's turns each.\n", techleads)
}
