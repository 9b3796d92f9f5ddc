//go:build unix

package looptest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/internal/test/blackbox"
	"epicloop/roles"
)

const (
	trackerPath = blackbox.Folder + "/tracker.md"
	// check fails on a broken file, and on two files that each claim to be the only one.
	// So work can pass in its scratch tree, and fail once it is merged.
	check = "! grep -q BROKEN src/* && test $(cat src/* | grep -c ONLY) -le 1\n"
)

// A cast is one random epic, with the dice that play its agents and its person.
type cast struct {
	*blackbox.Site
	epic    epicstate.Epic
	depends map[string][]string // by task

	mu      sync.Mutex // covers what follows, for agents work side by side
	rand    *rand.Rand
	turns   int
	unruly  int             // how many turns pass before everyone behaves
	skipped map[string]bool // false for a task that was skipped, and then retried
}

func newCast(t *testing.T, seed uint64) *cast {
	c := &cast{Site: blackbox.NewSite(t, t.TempDir(), "unused"), rand: rand.New(rand.NewPCG(seed, 0)), depends: map[string][]string{}, skipped: map[string]bool{}}
	t.Setenv("HOME", c.Path("../home"))
	t.Setenv("PATH", c.Path("../bin")+":"+os.Getenv("PATH"))
	tracker, tasks := "---\nverify: sh check.sh\nlimits: {attempts: 2}\n---\n", 3+c.rand.IntN(3)
	for i := range tasks {
		id := fmt.Sprint("T", i+1)
		if i == 0 || c.chance(15) {
			tracker += fmt.Sprintf("\n### Phase %d: Part %[1]d\n\n", i+1)
		}
		tracker += fmt.Sprintf("- [ ] %s · Step %d\n  - Wave: 1\n  - Verify: `test -f src/%[1]s.txt`\n", id, i+1)
		if c.depends[id] = nil; i > 0 && c.chance(35) {
			c.depends[id] = []string{fmt.Sprint("T", 1+c.rand.IntN(i))}
			tracker += "  - Depends: " + c.depends[id][0] + "\n"
		}
	}
	c.unruly = 4 * tasks
	for name, content := range map[string]string{trackerPath: tracker, "check.sh": check, "src/shared.txt": "Tasks:\n"} {
		c.Write(name, content, 0o644)
	}
	c.Git("add", "--all")
	c.Git("commit", "--quiet", "--message", "Start")
	c.Write("mine.txt", "the person's\n", 0o644)
	project, err := epicstate.FindProject(c.Root)
	c.Must(err)
	c.epic = project.Epic(blackbox.Slug)
	return c
}

func (c *cast) chance(percent int) bool { return c.rand.IntN(100) < percent }

// misbehaves is chance, until everyone behaves.
func (c *cast) misbehaves(percent int) bool { return c.turns < c.unruly && c.chance(percent) }

func (c *cast) anyTask() string { return fmt.Sprint("T", 1+c.rand.IntN(len(c.depends))) }

func (c *cast) state() *roles.State {
	record, err := c.epic.Load()
	c.Must(err)
	return &record.State
}

// act is a person's command, which may be refused.
func (c *cast) act(act roles.Act) {
	out, _, err := loop.Act(c.Context(), c.epic, act)
	c.Logf("person: %s %s => %q %v", act.Kind, act.Task, out.Notices, err)
	if err != nil && !loop.IsRefusal(err) {
		c.Errorf("%s %s: %v", act.Kind, act.Task, err)
	}
	if err == nil && (act.Kind == roles.SkipAct || act.Kind == roles.RetryAct && c.skipped[act.Task]) {
		c.skipped[act.Task] = act.Kind == roles.SkipAct
	}
}

// turn plays an agent's turn in a work tree, and what a person does meanwhile.
func (c *cast) turn(prompt blackbox.Prompt, dir string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turns++
	dir, err := filepath.Rel(c.Root, dir)
	c.Must(err)
	var reply string
	if prompt.Role() == "engineer" {
		reply = c.engineer(prompt.Task(), dir)
	} else {
		reply = c.techlead(prompt, dir)
	}
	if c.misbehaves(6) {
		reply = []string{"", "The epic is complete.", reply[:len(reply)/4]}[c.rand.IntN(3)]
	}
	c.Logf("%s %s in %s: %q", prompt.Role(), prompt.Task(), filepath.Base(dir), reply)
	if c.misbehaves(15) {
		kinds := []roles.ActKind{roles.PauseAct, roles.PauseAct, roles.ResumeAct, roles.NoteAct, roles.SkipAct, roles.RetryAct, roles.ApproveAct}
		c.act(roles.Act{Kind: kinds[c.rand.IntN(len(kinds))], Task: c.anyTask(), Text: "Mind the gap.", Now: c.chance(50)})
	}
	return reply
}

func (c *cast) engineer(task, dir string) string {
	content := fmt.Sprintf("%s in turn %d\n", task, c.turns)
	if c.misbehaves(15) {
		content += "BROKEN\n"
	} else if c.misbehaves(40) {
		content += "ONLY\n"
	}
	c.Write(filepath.Join(dir, "src", task+".txt"), content, 0o644)
	if shared := filepath.Join(dir, "src/shared.txt"); c.misbehaves(35) {
		c.Write(shared, c.Read(shared)+task+"\n", 0o644)
	}
	return fmt.Sprintf("All tests pass, in turn %d.", c.turns)
}

func (c *cast) techlead(prompt blackbox.Prompt, dir string) string {
	var lines []string
	switch {
	case prompt.Task() == "":
	case c.misbehaves(8):
		lines = []string{"verdict: fail"}
	case c.misbehaves(9):
		lines = []string{"verdict: ask", "question: Which one?"}
	case strings.Contains(string(prompt), "Accept will be refused") && !c.misbehaves(40) || c.misbehaves(10):
		lines = []string{"verdict: rework"}
	}
	if dir == "." && c.misbehaves(10) { // a claim, which must not be believed
		c.Write("../ticked", strings.Replace(c.Read(trackerPath), "- [ ]", "- [x]", 1), 0o644)
		c.Must(os.Rename(c.Path("../ticked"), c.Path(trackerPath)))
	}
	return fmt.Sprintf("Turn %d.\n%s", c.turns, prompt.Block(lines...))
}

// unblock answers or retries each task that stands in the way of a run that has
// stopped. It reports whether the epic is yet to succeed.
func (c *cast) unblock() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state()
	if state.Status == roles.Success {
		return false
	}
	if cause := state.Ending.Cause; state.Live() || slices.Contains([]roles.Cause{roles.GitTrouble, roles.RedBaseline, roles.FinalCheckRed}, cause) {
		c.Fatalf("the driver has stopped, and the run is %s: %s", state.Status, state.Ending.Reason)
	}
	for _, e := range state.Tasks {
		switch e.Status {
		case roles.Failed:
			c.act(roles.Act{Kind: roles.RetryAct, Task: e.ID})
		case roles.OnHold:
			c.act(roles.Act{Kind: roles.AnswerAct, Task: e.ID, Text: "blue"})
		}
	}
	c.act(roles.Act{Kind: roles.ResumeAct})
	return true
}

// verify holds an epic that has succeeded to what its repository must show.
func (c *cast) verify() {
	commits := c.TaskCommits()
	for task, depends := range c.depends {
		if c.skipped[task] {
			if len(commits[task]) > 0 || c.Read("src/"+task+".txt") != "" {
				c.Errorf("%s was skipped, and has left work behind", task)
			}
			continue
		}
		if len(commits[task]) != 1 {
			c.Fatalf("%s has the commits %q", task, commits[task])
		}
		commit := commits[task][0]
		if content := c.Git("grep", "-h", "", commit, "--", "src"); strings.Contains(content, "BROKEN") || strings.Count(content, "ONLY") > 1 {
			c.Errorf("the commit of %s fails the check:\n%s", task, content)
		}
		files := strings.Fields(c.Git("show", "--format=", "--name-only", commit, "--", ".", ":!.epic-loop", ":!src/shared.txt"))
		if !slices.Equal(files, []string{"src/" + task + ".txt"}) {
			c.Errorf("the commit of %s holds %q", task, files)
		}
		for _, other := range depends {
			if _, ever := c.skipped[other]; !ever {
				c.Git("cat-file", "-e", commit+"^:src/"+other+".txt")
			}
		}
	}
	if status := c.Git("status", "--porcelain"); status != "?? mine.txt\n" || c.Read("mine.txt") != "the person's\n" {
		c.Errorf("git status:\n%s", status)
	}
	if list := c.Git("worktree", "list"); strings.Count(list, "\n") != 1 {
		c.Errorf("scratch trees were left behind:\n%s", list)
	}
}
