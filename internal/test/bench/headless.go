//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"epicloop/internal/test/blackbox"
)

// agentName is the name under which this program plays a headless run's agents.
const agentName = "claude"

// A script tells the agents how long to take. It lies in the project's home.
type script struct {
	Techlead   time.Duration
	Engineers  map[string]time.Duration
	TestsFirst bool
}

// playAgent takes one turn, and notes it in the file "calls".
func playAgent() {
	home := os.Getenv("HOME")
	var s script
	content, err := os.ReadFile(filepath.Join(home, "script.json"))
	must(err)
	must(json.Unmarshal(content, &s))
	input, err := io.ReadAll(os.Stdin)
	must(err)
	prompt := blackbox.Prompt(input)
	calls, err := os.OpenFile(filepath.Join(home, "calls"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must(err)
	fmt.Fprintln(calls, "begin", prompt.Role())
	defer fmt.Fprintln(calls, "end", prompt.Role())

	reply, took := prompt.Block(), s.Techlead
	if task := prompt.Task(); prompt.Role() == "engineer" {
		file := task + ".txt"
		if _, err := os.Stat("tests/" + task + "_test.sh"); err != nil && s.TestsFirst {
			file = "tests/" + task + "_test.sh"
		}
		must(os.WriteFile(file, []byte("test -f "+task+".txt\n"), 0o644))
		reply, took = "Wrote "+file+".", s.Engineers[task]
	}
	time.Sleep(took)
	must(json.NewEncoder(os.Stdout).Encode(map[string]string{"type": "result", "subtype": "success", "result": reply}))
}

// runHeadless runs an epic to success with scripted agents, and a suite that takes
// some time. It returns how long that took, and the file "calls".
func runHeadless(dir, binary, tracker string, s script, suite time.Duration, jobs int) (time.Duration, string) {
	p := &project{dir: filepath.Join(dir, "project"), home: dir, binary: binary}
	content, err := json.Marshal(s)
	must(err)
	p.write("../script.json", string(content))
	p.write(p.trackerPath(), tracker)
	p.write("tests/none_test.sh", "")
	p.write("suite.sh", fmt.Sprintf(`echo begin suite >>"$HOME/calls"
trap 'echo end suite >>"$HOME/calls"' EXIT
sleep %g
for test in tests/*; do . "./$test" || exit; done
`, suite.Seconds()))
	p.commitAll()
	self, err := os.Executable()
	must(err)
	must(os.Mkdir(filepath.Join(dir, "bin"), 0o755))
	must(os.Symlink(self, filepath.Join(dir, "bin", agentName)))
	took := p.epicloop("run", "--host", agentName, "--jobs", fmt.Sprint(jobs))
	calls, err := os.ReadFile(filepath.Join(dir, "calls"))
	must(err)
	return took.wall, string(calls)
}

// printRuns prints what the real program makes of one graph of each family, in which
// the shortest turn takes unit.
func printRuns(dir, binary string, seed uint64, unit time.Duration) {
	scale := func(t float64) time.Duration { return time.Duration(t * float64(unit)) }
	fmt.Println("| A real run | Target | Measured |\n|---|---|---|")
	for i, f := range families()[:2] { // the third would take minutes
		g := f.make(seed)
		s, tracker := script{Techlead: scale(techleadTime), Engineers: map[string]time.Duration{}}, "---\nverify: sh suite.sh\n---\n"
		for n, t := range g.tasks {
			s.Engineers[taskID(n)] = scale(t.time)
			if tracker += fmt.Sprintf("- [ ] %s · A part\n", taskID(n)); len(t.depends) > 0 {
				tracker += "  - Depends: " + strings.Join(t.dependencies(), ", ") + "\n"
			}
		}
		took, calls := runHeadless(filepath.Join(dir, fmt.Sprint("graph", i)), binary, tracker, s, scale(checkTime), g.jobs)
		simulated, _ := simulate(g)
		fmt.Printf("| %s | %.2f × | %.2f × the bound of %.0f s (%.2f × on the virtual clock), with %d techlead's turns |\n", f.name, f.target,
			float64(took)/float64(scale(g.bound())), scale(g.bound()).Seconds(), simulated/g.bound(), strings.Count(calls, "begin techlead"))
	}
}

// printSuiteRuns prints how often the suite runs for three tests-first tasks with one job.
func printSuiteRuns(dir, binary string) {
	tracker := "---\nverify: sh suite.sh\ntdd: true\n---\n"
	for n := range 3 {
		tracker += fmt.Sprintf("\n### Phase %d: A part\n\n- [ ] %s · A part\n  - Verify: `sh tests/%[2]s_test.sh`\n", n+1, taskID(n))
	}
	_, calls := runHeadless(filepath.Join(dir, "serial"), binary, tracker, script{TestsFirst: true}, 200*time.Millisecond, 1)
	overlaps, running := 0, 0
	for line := range strings.Lines(calls) {
		if strings.HasPrefix(line, "end") {
			running--
		} else if running++; running > 1 {
			overlaps++
		}
	}
	fmt.Println("| Three tests-first tasks, one job | Target | Measured |\n|---|---|---|")
	fmt.Printf("| Runs of the whole suite | 5 | %d |\n", strings.Count(calls, "begin suite"))
	fmt.Printf("| Suites and turns that overlap | 0 | %d, in %d turns |\n", overlaps, strings.Count(calls, "begin")-strings.Count(calls, "begin suite"))
}
