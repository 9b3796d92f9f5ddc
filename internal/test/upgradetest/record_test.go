//go:build unix

package upgradetest

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"epicloop/internal/test/blackbox"
)

var release = flag.String("record", "", "write the fixtures anew, with the released `binary` at this full path")

func fixturePath(scene string) string { return filepath.Join("testdata", "format1", scene+".txtar") }

// A moment is what the release knew when a fixture was taken, and what its session held.
type moment struct {
	Status    blackbox.Status `json:"status"`
	Spent     spent           `json:"spent"`
	Typed     int             `json:"typed"`
	Continued bool            `json:"continued"`
	Prompt    blackbox.Prompt `json:"prompt"` // that the agent has yet to answer
}

// TestRecord writes the fixtures if it is given the release. Either way, each
// scene must then have one, and no fixture may lack its scene.
func TestRecord(t *testing.T) {
	for _, scene := range scenes() {
		t.Run(scene.name, func(t *testing.T) {
			if *release != "" {
				record(t, scene)
			}
			if _, err := os.Stat(fixturePath(scene.name)); err != nil {
				t.Error(err)
			}
		})
	}
	if files, _ := filepath.Glob(fixturePath("*")); len(files) > len(scenes()) {
		t.Errorf("there are %d fixtures for %d scenes", len(files), len(scenes()))
	}
}

func record(t *testing.T, scene scene) {
	r := &recorder{
		Session: blackbox.Session{Site: blackbox.NewSite(t, t.TempDir(), *release)}, flags: scene.flags, turns: map[string]int{},
		verdicts: map[string][][]string{"T1": {{"verdict: rework"}}, "T2": {{"verdict: rework"}}},
	}
	r.OnHook = r.running.Store
	scene.record(r)
	r.Settle()
	known, err := json.Marshal(moment{r.Status(), spending(r.Site), r.Typed, r.Continued, r.prompt})
	r.Must(err)
	r.Must(os.MkdirAll(filepath.Dir(fixturePath(scene.name)), 0o755))
	fixture := pack(r.Site, scene.about, entry{"note", "moment", string(known)}, entry{"note", "person", personsFiles(r.Site)})
	r.Must(os.WriteFile(fixturePath(scene.name), fixture, 0o644))
}

// A recorder plays the person and the agents for the release.
type recorder struct {
	blackbox.Session
	flags   []string
	prompt  blackbox.Prompt
	running atomic.Pointer[exec.Cmd] // the hook or the headless run

	mu       sync.Mutex
	verdicts map[string][][]string // the techlead's lines on each attempt at a task, until it accepts
	turns    map[string]int        // that each task's engineer has had
}

// project commits a project, and leaves work of the person's uncommitted in every way.
func (r *recorder) project(tracker string) {
	files := map[string]string{
		"check.sh": "for test in tests/*.sh; do test ! -f \"$test\" || sh \"$test\" || exit 1; done\n", ".gitignore": "*.local\n",
		"spec.md": "Write three parts.\n", "T1.md": "", "T2.md": "", "T3.md": "", "T4.md": "",
		"mine/edited": "committed\n", "mine/both": "committed\n", "mine/removed": "committed\n",
	}
	if tracker != "" {
		files[trackerPath] = tracker
	}
	for name, content := range files {
		r.Write(name, content, 0o644)
	}
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--message", "Start the project")
	r.Write("mine/both", "staged\n", 0o644)
	r.Write("mine/added", "staged\n", 0o644)
	r.Must(os.Remove(r.Path("mine/removed")))
	r.Git("add", "mine")
	for _, name := range []string{"edited", "both", "untracked", "keys.local"} {
		r.Write("mine/"+name, "saved\n", 0o644)
	}
}

// start opens a run in the live session.
func (r *recorder) start(tracker string) {
	r.project(tracker)
	reply, _ := r.Type("epicloop start " + blackbox.Slug)
	r.prompt = reply.Prompt
}

func turnOf(prompt blackbox.Prompt) string {
	return strings.TrimSpace(prompt.Role() + " " + prompt.Task())
}

// playUntil answers prompts up to the nth for a role and a task, which it leaves
// open. With no role, it goes on until there is no prompt.
func (r *recorder) playUntil(turn string, nth int) {
	for r.prompt != "" {
		if turn != "" && turnOf(r.prompt) == turn {
			if nth--; nth == 0 {
				return
			}
		}
		r.prompt = r.Stop(r.answer(r.prompt, r.Root)).Prompt
	}
	if turn != "" {
		r.Fatalf("the run stopped before the %s had its turn: %+v", turn, r.Status())
	}
}

// run drives the epic headless until it is killed. Each turn is passed to worked
// before the agent ends it.
func (r *recorder) run(worked func(turn string)) {
	r.ServeAgent(func(prompt blackbox.Prompt, dir string) string {
		defer worked(turnOf(prompt))
		return r.answer(prompt, dir)
	})
	var output strings.Builder
	run := r.Command("epicloop", append([]string{"run"}, r.flags...)...)
	run.Stdout, run.Stderr = &output, &output
	r.Must(run.Start())
	r.running.Store(run)
	if _ = run.Wait(); run.ProcessState.Exited() {
		r.Fatalf("the run ended by itself:\n%s", &output)
	}
}

func (r *recorder) answer(prompt blackbox.Prompt, dir string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch task := prompt.Task(); {
	case strings.Contains(string(prompt), "write only the tests"):
		r.Write("tests/test_"+task+".sh", "grep -qs "+task+" "+task+".txt\n", 0o644)
		return "Wrote the test."
	case prompt.Role() == "engineer":
		r.build(task, dir)
		return "Built " + task + "."
	case len(r.verdicts[task]) > 0:
		lines := r.verdicts[task][0]
		r.verdicts[task] = r.verdicts[task][1:]
		return prompt.Block(lines...)
	case task != "":
		return prompt.Block("decisions:", "- A choice in "+task, "risks:", "- A danger in "+task)
	}
	return otherRole(r.Site, prompt)
}

func (r *recorder) build(task, dir string) {
	r.turns[task]++
	addLine(r.Site, dir, task, fmt.Sprint(task, " old ", r.turns[task]))
}

func (r *recorder) kill() { blackbox.Kill(r.running.Load()) }

// killAt has the release killed when it next runs a program with arguments that
// match a shell pattern: before the program does anything, or "after" it has
// ended. If a command is given, a person runs that just before the kill.
func (r *recorder) killAt(program, pattern, when string, command ...string) {
	r.Serve("reached", func(blackbox.Call) (string, int) {
		r.Must(os.Remove(r.Path("../bin/" + program)))
		if len(command) > 0 {
			r.Epicloop(command...)
		}
		r.kill()
		return "", 1
	})
	path, err := exec.LookPath(program)
	r.Must(err)
	const shim = `#!/bin/sh
case "$*" in %s) test -z '%s' || '%s' "$@"; exec reached </dev/null ;; esac
exec '%[3]s' "$@"
`
	r.Write("../bin/"+program, fmt.Sprintf(shim, pattern, when, path), 0o755)
}

func (r *recorder) await(what string, holds func() bool) {
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}
