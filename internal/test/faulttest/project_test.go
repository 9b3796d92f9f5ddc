//go:build unix

package faulttest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"epicloop/internal/test/blackbox"
	"epicloop/roles"
)

var traceLines = flag.Int("calls", 30, "how many of the last calls a failure shows")

// A fate is how the scripted techlead treats a task.
type fate string

const (
	accepted fate = "accepted"
	reworked fate = "reworked"
	refused  fate = "refused by the commit hook at first"
	asked    fate = "asked"
	failed   fate = "failed"
)

type task struct {
	id       string
	fate     fate
	commits  bool // its engineer commits
	shares   bool // it adds a line to sharedFile, and so may conflict with others
	answered bool
}

const sharedFile = "old/shared.txt"

func (t *task) made() string    { return "src/" + t.id + "/new.txt" }
func (t *task) edited() string  { return "old/" + t.id + ".txt" }
func (t *task) deleted() string { return "gone/" + t.id + ".txt" }

// A project is one epic, with the model and the user who work on it.
type project struct {
	*site
	rand  *rand.Rand
	tasks []*task
	// users holds what the user's own files must contain, and staged how git's
	// index must list them.
	users     map[string]string
	staged    string
	theirs    []string        // files that the user committed meanwhile
	notes     map[string]bool // true once a techlead has been shown the note
	writes    int
	trace     []string
	smallDisk bool
	// runtimeLost is true once .runtime has been deleted, and restarts counts
	// the times that the run had to be opened again.
	runtimeLost bool
	restarts    int
	// count is told of each fault that has struck, and faults is how many have.
	count  func(kind string)
	faults int
}

func newProject(t *testing.T, seed uint64) *project {
	p := &project{rand: rand.New(rand.NewPCG(seed, 0)), notes: map[string]bool{}}
	fates := []fate{accepted, reworked, refused, asked, failed}
	if seed%2 == 0 {
		fates[4] = accepted // so that the epic can succeed
	}
	p.rand.Shuffle(len(fates), func(i, j int) { fates[i], fates[j] = fates[j], fates[i] })
	tracker := "---\nverify: test -d old\nlimits: {turns: 5000, attempts: 50}\n---\n# Tracker\n"
	files := map[string]string{
		"user/staged.txt": "one\n", "user/both.txt": "one\n", "user/edited.txt": "one\n", "user/removed.txt": "one\n",
		".gitignore": "*.local\n", sharedFile: "Tasks:\n",
	}
	for i, f := range fates {
		task := &task{id: fmt.Sprint("T", i+1), fate: f, commits: p.rand.IntN(3) == 0, shares: f != failed && p.rand.IntN(2) == 0}
		if i%3 == 0 {
			tracker += fmt.Sprintf("\n### Phase %d: Part %[1]d\n\n", i/3+1)
		}
		tracker += fmt.Sprintf("- [ ] %s · Step %d\n  - Wave: 1\n", task.id, i+1)
		files[task.edited()], files[task.deleted()] = strings.Repeat("as it was\n", 600), "unwanted "+task.id+"\n"
		p.tasks = append(p.tasks, task)
	}
	files[trackerPath] = tracker

	disk := t.TempDir()
	p.smallDisk = mountSmallDisk(t, disk)
	p.site = newSite(t, disk, files)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(strings.Join(p.trace[max(len(p.trace)-*traceLines, 0):], "\n"))
		}
	})
	// The pause lets a commit hook outlive the process that started it.
	p.write(".git/hooks/commit-msg", "#!/bin/sh\nsleep 0.03\n! grep -q '^WIP' \"$1\" || { echo 'a draft is no subject'; exit 1; }\n")
	p.users = map[string]string{"user/staged.txt": "staged\n", "user/both.txt": "staged\n", "user/added.txt": "added\n"}
	for name, content := range p.users {
		p.write(name, content)
	}
	p.Must(os.Remove(p.Path("user/removed.txt")))
	p.Git("add", "user")
	for _, name := range []string{"user/both.txt", "user/edited.txt", "user/untracked.txt", "user/keys.local"} {
		p.edit(name)
	}
	p.staged = p.Git("ls-files", "--stage", "user")
	return p
}

func (p *project) log(format string, args ...any) {
	p.trace = append(p.trace, fmt.Sprintf(format, args...))
}

// edit changes a file as the user.
func (p *project) edit(name string) {
	p.users[name] += "the user's own\r\n"
	p.write(name, p.users[name])
}

func (p *project) task(id string) *task {
	i := slices.IndexFunc(p.tasks, func(t *task) bool { return t.id == id })
	if i < 0 {
		p.Fatalf("there is no task %q", id)
	}
	return p.tasks[i]
}

// nextStep returns the command that a user gives a run that has stopped: "start",
// "continue" or an answer. It is "" if the epic is over.
func (p *project) nextStep(told string) string {
	record, err := p.epic.Load()
	if err == nil {
		_, err = p.epic.LoadJournal(record)
	}
	if err != nil {
		p.startOver(told)
		return "start"
	}
	switch state := &record.State; {
	case p.epic.Unfinished(record) != nil || strings.Contains(told, "could not be committed"):
		if !state.Open {
			return "start"
		}
	case state.Status == roles.Success || state.Status == roles.Partial:
		return ""
	case state.Status == roles.Waiting:
		for _, e := range state.Tasks {
			if e.Status == roles.OnHold {
				p.task(e.ID).answered = true
				return "answer " + e.ID + " blue"
			}
		}
	}
	return "continue"
}

// startOver does what the message about damaged state says.
func (p *project) startOver(told string) {
	if !strings.Contains(told, "epicloop unbind --slug "+slug) || !strings.Contains(told, "epicloop start "+slug) {
		p.Fatalf("the state is damaged, and the user was told: %q", told)
	}
	p.Settle()
	everything := func() string {
		return p.Git("status", "--porcelain", "--untracked-files=all") + p.Git("diff", "HEAD") + p.Git("for-each-ref")
	}
	before := everything()
	p.Epicloop("unbind", "--slug", slug)
	if after := everything(); after != before {
		p.Fatalf("the next step changed the repository from\n%s\nto\n%s", before, after)
	}
	// Told that the unfinished work is now their own, the user throws it away.
	for _, folder := range []string{"src", "old", "gone"} {
		if p.Git("status", "--porcelain", "--", folder) != "" {
			p.Git("add", "--all", "--", folder)
			p.Git("restore", "--staged", "--worktree", "--", folder)
		}
	}
	p.restarts++
}

// answer is the model's turn in a work tree.
func (p *project) answer(prompt blackbox.Prompt, dir string) string {
	p.writes++
	dir, err := filepath.Rel(p.Root, dir)
	p.Must(err)
	if prompt.Role() == "engineer" {
		return p.engineer(p.task(prompt.Task()), string(prompt), dir)
	}
	for note := range p.notes {
		if n := strings.Count(string(prompt), note); n > 1 {
			p.Errorf("%q is in one prompt twice", note)
		} else if n == 1 {
			p.notes[note] = true
		}
	}
	var lines []string
	if prompt.Task() != "" {
		lines = p.verdict(p.task(prompt.Task()), string(prompt), dir)
	}
	reply := fmt.Sprintf("Reply %d.\n%s", p.writes, prompt.Block(lines...))
	if slices.Contains(lines, "verdict: rework") {
		reply += " Finish it."
	}
	return reply
}

func (p *project) verdict(t *task, prompt, dir string) []string {
	lines := []string{"verdict: accept", "summary: Do " + t.id}
	switch content := p.Read(filepath.Join(dir, t.made())); {
	case content == "" || t.fate == reworked && !strings.HasPrefix(content, "finished"):
		lines = []string{"verdict: rework"}
	case t.fate == failed:
		lines = []string{"verdict: fail", "summary: It cannot be done"}
	case t.fate == asked && !t.answered:
		lines = []string{"verdict: ask", "question: Which one?"}
	case t.fate == refused && !strings.Contains(prompt, "a draft is no subject"):
		lines = []string{"verdict: accept", "summary: WIP"}
	}
	return append(lines, "decisions:\n- Choice for "+t.id, "risks:\n- Danger in "+t.id)
}

func (p *project) engineer(t *task, prompt, dir string) string {
	in := func(name string) string { return filepath.Join(dir, name) }
	if t.answered && !t.shares && p.faults == 0 && p.Read(in(t.made())) == "" {
		p.Errorf("the saved work of %s was not applied again", t.id)
	}
	content := fmt.Sprintf("begun %s in write %d\n", t.id, p.writes)
	if strings.Contains(prompt, "Finish it.") {
		content = "finished, once " + content
	}
	p.write(in(t.made()), content)
	p.write(in(t.edited()), content)
	_ = os.Remove(p.Path(in(t.deleted())))
	if shared := p.Read(in(sharedFile)); t.shares && !strings.Contains(shared, t.id) {
		p.write(in(sharedFile), shared+t.id+"\n")
	}
	if t.commits {
		p.Git("-C", dir, "add", "--", t.made())
		p.Git("-C", dir, "commit", "--quiet", "--no-verify", "--message", "Progress", "--", t.made(), t.edited())
	}
	return "I have " + content
}
