//go:build unix

package upgradetest

import (
	"strings"

	"epicloop/internal/test/blackbox"
)

// A scene is one moment of a run: how the release gets there, and what must hold
// once today's binary has finished the run.
//
// Every engineer of the release adds the line "<task> old <n>" to its task's
// files, for its nth turn at the task. Today's adds "<task> new".
type scene struct {
	name, about string
	record      func(*recorder)
	// flags are those of "epicloop run". A scene with none is a live session.
	flags []string
	// commits has, for each task, the words after the id in the lines that its commit
	// holds, as a pattern. A task with no "new" in it must get no further turn.
	commits []string
	// wayOn is what the person must type, other than "continue", to reach the end.
	wayOn []string
	// noted is true if a person's note has not reached the techlead yet.
	noted bool
	// further has the status of each task that had got further than the release showed.
	further map[string]string
}

const (
	note = "Mind the second part."
	// twice is the work of a task that was sent back once.
	twice = "old 1,old 2"
)

func headless(flags ...string) []string { return append([]string{"--host", "claude"}, flags...) }

func scenes() []scene {
	const commit = "*epicloop-commit*"
	return []scene{{
		name: "engineers_turn", about: "The engineer is halfway through its second attempt at T2.",
		record: func(r *recorder) {
			r.start(plan(""))
			r.playUntil("engineer T2", 2)
			r.build("T2", r.Root)
		},
		commits: []string{twice, twice + ",new", "new"},
	}, {
		name: "techleads_turn", about: "The techlead has been asked to judge the second attempt at T2.",
		record: func(r *recorder) {
			r.start(plan(""))
			r.playUntil("techlead T2", 2)
		},
		commits: []string{twice, twice, "new"},
	}, {
		name: "hold", about: "T2 is held for an answer, its work is under a ref, and the run waits.",
		record: func(r *recorder) {
			r.verdicts["T2"] = [][]string{{"verdict: rework"}, {"verdict: ask", "question: Which colour?"}}
			r.start(plan(""))
			r.playUntil("", 1)
		},
		commits: []string{twice, twice + ",new", "new"}, wayOn: []string{"answer T2"},
	}, {
		name: "failed_task", about: "T2 has failed, T3 was skipped for it, and the run has ended as partial.",
		record: func(r *recorder) {
			r.verdicts["T2"] = failing()
			r.start(plan(""))
			r.playUntil("", 1)
		},
		commits: []string{twice, "new", "new"}, wayOn: []string{"retry T2"},
	}, {
		name: "paused", about: "A person paused the run after the second attempt at T2, and left a note.",
		record: func(r *recorder) {
			r.start(plan(""))
			r.playUntil("engineer T2", 2)
			r.Epicloop("pause", "--now")
			r.playUntil("", 1)
			r.Epicloop("note", note)
		},
		commits: []string{twice, twice, "new"}, noted: true,
	}, {
		name: "review", about: "Every task is done, and the first reviewer has its turn.",
		record: func(r *recorder) {
			r.start(plan("review: true\n"))
			r.playUntil("reviewer", 1)
		},
		commits: []string{twice, twice, "old 1"},
	}, {
		name: "after_red", about: "The tests of T2 have been seen to fail, and the engineer is asked for the code.",
		record: func(r *recorder) {
			r.start(strings.Replace(plan(""), "Part 2\n", "Part 2\n  - TDD: yes\n", 1))
			r.playUntil("engineer T2", 2)
		},
		commits: []string{twice, "new", "new"},
	}, {
		name: "finished", about: "The run has ended in success.",
		record: func(r *recorder) {
			r.start(plan(""))
			r.playUntil("", 1)
		},
		commits: []string{twice, twice, "old 1"},
	}, {
		name: "killed_before_commit", about: "The hook was killed after T2 was accepted and before its commit. A note is in the inbox.",
		record: func(r *recorder) {
			r.start(plan(""))
			r.playUntil("techlead T2", 2)
			r.killAt("git", commit, "", "note", note)
			r.playUntil("", 1)
		},
		commits: []string{twice, twice, "new"}, noted: true,
	}, {
		name: "killed_after_commit", about: "The hook was killed after the commit of T2 had landed and before the record was saved.",
		record: func(r *recorder) {
			r.start(plan(""))
			r.playUntil("techlead T2", 2)
			r.killAt("git", commit, "after")
			r.playUntil("", 1)
		},
		commits: []string{twice, twice, "new"},
	}, {
		name: "killed_while_shelving", about: "T2 has failed. The hook was killed with its work under a ref and still in the work tree.",
		record: func(r *recorder) {
			r.verdicts["T2"] = failing()
			r.start(plan(""))
			r.playUntil("techlead T2", 2)
			r.killAt("git", "*checkout-index*", "")
			r.playUntil("", 1)
		},
		commits: []string{twice, "new", "new"}, wayOn: []string{"retry T2"},
	}, {
		name: "killed_after_shelving", about: "T2 has failed. The hook was killed with its work taken back and the record not saved.",
		record: func(r *recorder) {
			r.verdicts["T2"] = failing()
			r.start(plan(""))
			r.playUntil("techlead T2", 2)
			r.killAt("git", commit, "")
			r.playUntil("", 1)
		},
		commits: []string{twice, "new", "new"}, wayOn: []string{"retry T2"}, further: map[string]string{"T2": "failed", "T3": "skipped"},
	}, {
		name: "killed_in_checks", about: "A headless run was killed in the checks after a finished turn at T2. A note is in the inbox.",
		record: func(r *recorder) {
			r.project(plan(""))
			r.run(func(turn string) {
				if turn == "engineer T2" {
					r.killAt("grep", "*T2.txt*", "", "note", note)
				}
			})
		},
		flags: headless(), commits: []string{twice, "old 1", "new"}, noted: true, further: map[string]string{"T2": "need-review"},
	}, {
		name: "wave", about: "A run with two jobs was killed in a wave: T1 and T2 are built, T3 is half built in its worktree, and T4 needs them all.",
		record: func(r *recorder) {
			r.project(settings("") + task(1, "") + task(2, "") + task(3, "") + task(4, "T1, T2, T3"))
			r.run(func(turn string) {
				if turn == "engineer T3" {
					r.await("two engineers' reports", func() bool { return strings.Count(r.Epicloop("log"), "Built T") == 2 })
					r.kill()
				}
			})
		},
		flags: headless("--jobs", "2"), commits: []string{"old 1", "old 1", "(old 1,)?new", "new"},
		further: map[string]string{"T1": "need-review", "T2": "need-review"},
	}, {
		name: "planning", about: "A run from a spec was killed in the planner's turn, with the plan written.",
		record: func(r *recorder) {
			r.project("")
			r.run(func(turn string) {
				if turn == "planner" {
					r.kill()
				}
			})
		},
		flags: headless("--spec", "spec.md", "--slug", blackbox.Slug, "--no-tdd"), commits: []string{"new", "new", "new"},
	}}
}

func failing() [][]string {
	return [][]string{{"verdict: rework"}, {"verdict: fail", "summary: It cannot be done"}}
}
