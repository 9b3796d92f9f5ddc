//go:build unix

package faulttest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"epicloop/epicstate"
	"epicloop/roles"
)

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
	answered bool
	orphaned bool // the run's state was lost while it was in hand
}

func (t *task) made() string    { return "src/" + t.id + "/new.txt" }
func (t *task) edited() string  { return "old/" + t.id + ".txt" }
func (t *task) deleted() string { return "gone/" + t.id + ".txt" }

// A session plays the host, the model and the user of one epic.
type session struct {
	*site
	rand  *rand.Rand
	tasks []*task
	// users holds what the user's own files must contain, and staged how git's
	// index must list them.
	users     map[string]string
	staged    string
	theirs    []string       // files that the user committed meanwhile
	notes     map[string]int // the turn whose prompt held each note
	writes    int
	trace     []string
	smallDisk bool
	// runtimeLost is true once .runtime has been deleted, and restarts counts
	// the times that the run had to be opened again.
	runtimeLost bool
	restarts    int
}

const trackerPath = epicstate.Folder + "/epics/" + slug + "/tracker.md"

func newSession(t *testing.T, seed uint64) *session {
	s := &session{rand: rand.New(rand.NewPCG(seed, 0)), notes: map[string]int{}}
	fates := []fate{accepted, reworked, refused, asked, failed}
	if seed%2 == 0 {
		fates[4] = accepted // so that the epic can succeed
	}
	s.rand.Shuffle(len(fates), func(i, j int) { fates[i], fates[j] = fates[j], fates[i] })
	tracker := "---\nverify: test -d old\nlimits: {turns: 5000, attempts: 50}\n---\n# Tracker\n"
	files := map[string]string{"user/staged.txt": "one\n", "user/both.txt": "one\n", "user/edited.txt": "one\n", "user/removed.txt": "one\n", ".gitignore": "*.local\n"}
	for i, f := range fates {
		task := &task{id: fmt.Sprint("T", i+1), fate: f, commits: s.rand.IntN(3) == 0}
		if i%3 == 0 {
			tracker += fmt.Sprintf("\n### Phase %d: Part %[1]d\n\n", i/3+1)
		}
		tracker += fmt.Sprintf("- [ ] %s · Step %d\n", task.id, i+1)
		files[task.edited()], files[task.deleted()] = strings.Repeat("as it was\n", 600), "unwanted "+task.id+"\n"
		s.tasks = append(s.tasks, task)
	}
	files[trackerPath] = tracker

	disk := t.TempDir()
	s.smallDisk = mountSmallDisk(t, disk)
	s.site = newSite(t, filepath.Join(disk, "repo"), files)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(strings.Join(s.trace[max(len(s.trace)-*traceLines, 0):], "\n"))
		}
	})
	// The pause lets a commit outlive the hook that started it.
	s.write(".git/hooks/commit-msg", "#!/bin/sh\nsleep 0.03\n! grep -q '^WIP' \"$1\" || { echo 'a draft is no subject'; exit 1; }\n")
	s.users = map[string]string{"user/staged.txt": "staged\n", "user/both.txt": "staged\n", "user/added.txt": "added\n"}
	for name, content := range s.users {
		s.write(name, content)
	}
	s.must(os.Remove(s.path("user/removed.txt")))
	s.git("add", "user")
	for _, name := range []string{"user/both.txt", "user/edited.txt", "user/untracked.txt", "user/keys.local"} {
		s.edit(name)
	}
	s.staged = s.git("ls-files", "--stage", "user")
	return s
}

// edit changes a file as the user.
func (s *session) edit(name string) {
	s.users[name] += "the user's own\r\n"
	s.write(name, s.users[name])
}

func (s *session) task(id string) *task {
	for _, t := range s.tasks {
		if t.id == id {
			return t
		}
	}
	s.Fatalf("there is no task %q", id)
	return nil
}

func (s *session) state() *roles.State {
	record, err := s.epic.Load()
	s.must(err)
	return &record.State
}

// play drives the epic to its end.
func (s *session) play(deliver func(event) reply) {
	next := s.typed("epicloop start " + slug)
	for range 600 {
		r := deliver(next)
		s.trace = append(s.trace, fmt.Sprintf("%s %.70q => lost: %v, prompt: %.50q, told: %.500q", next.Name, next.Prompt+next.Message, r.lost, r.prompt, r.told))
		switch starting := strings.HasPrefix(next.Prompt, "epicloop start"); {
		case starting && r.prompt == "":
			next = s.typed(next.Prompt)
		case r.lost && next.Name == "Stop" && s.rand.IntN(2) == 0: // the same Stop again
		case r.lost:
			next = s.typed("continue")
		case r.prompt != "" && next.Name == "Stop":
			next = s.stop(s.answer(r.prompt))
		case r.prompt != "":
			next = s.stop(fmt.Sprintf("OK (%d)", s.promptID))
		default:
			line := s.wayOn(r.told)
			if line == "" {
				return
			}
			next = s.typed(line)
		}
	}
	s.Fatal("the epic does not end")
}

// wayOn returns what the user types into a session that has stopped, or "" if
// the epic is over.
func (s *session) wayOn(told string) string {
	record, err := s.epic.Load()
	if err == nil {
		_, err = s.epic.LoadJournal(record)
	}
	if err != nil {
		return s.startOver(told)
	}
	state := &record.State
	switch {
	case s.epic.Unfinished(record) != nil || strings.Contains(told, "could not be committed"):
	case state.Status == roles.Success || state.Status == roles.Partial:
		return ""
	case state.Status == roles.Waiting:
		for _, e := range state.Tasks {
			if e.Status == roles.OnHold {
				s.task(e.ID).answered = true
				return "epicloop answer " + e.ID + " the blue one"
			}
		}
	}
	return "continue"
}

// startOver does what the message about damaged state says.
func (s *session) startOver(told string) string {
	start := "epicloop start " + slug
	if !strings.Contains(told, "epicloop unbind --slug "+slug) || !strings.Contains(told, start) {
		s.Fatalf("the state is damaged, and the user was told: %q", told)
	}
	s.settle()
	before := s.everything()
	s.run(binary, "unbind", "--slug", slug)
	if after := s.everything(); after != before {
		s.Fatalf("the way on changed the repository from\n%s\nto\n%s", before, after)
	}
	// Told that the unfinished work is now their own, the user throws it away.
	for _, t := range s.tasks {
		if s.git("status", "--porcelain", "--", t.made(), t.edited(), t.deleted()) != "" {
			s.git("add", "--all", "--", "src", "old", "gone")
			s.git("restore", "--staged", "--worktree", "--", "src", "old", "gone")
		}
	}
	s.restarts++
	return start
}

func (s *session) everything() string {
	return s.git("status", "--porcelain", "--untracked-files=all") + s.git("diff", "HEAD") + s.git("for-each-ref")
}

// answer is the model's turn.
func (s *session) answer(prompt string) string {
	work := &roles.Attempt{}
	if inHand := s.state().Attempts; len(inHand) > 0 {
		work = inHand[0]
	}
	form, isTechlead := roles.ParseControl(prompt)
	if !isTechlead {
		return s.engineer(s.task(work.Task), prompt)
	}
	for note, turn := range s.notes {
		if n := strings.Count(prompt, note); n > 1 || n == 1 && turn != 0 && turn != form.Turn {
			s.Errorf("%q reached the techlead twice", note)
		} else if n == 1 {
			s.notes[note] = form.Turn
		}
	}
	verdict, brief := "", "Make a start."
	if work.Task != "" {
		t := s.task(work.Task)
		verdict = "verdict: accept\nsummary: Do " + t.id + "\n"
		switch content := s.read(t.made()); {
		case content == "" || t.fate == reworked && !strings.HasPrefix(content, "finished"):
			verdict, brief = "verdict: rework\n", "Finish it."
		case t.fate == failed:
			verdict = "verdict: fail\nsummary: It cannot be done\n"
		case t.fate == asked && !t.answered:
			verdict = "verdict: ask\nquestion: Which one?\n"
		case t.fate == refused && !strings.Contains(prompt, "a draft is no subject"):
			verdict = "verdict: accept\nsummary: WIP\n"
		}
		verdict += fmt.Sprintf("decisions:\n- Choice for %s\nrisks:\n- Danger in %[1]s\n", t.id)
	}
	s.writes++
	return fmt.Sprintf("Reply %d.\n```epicloop\nturn: %d\n%snext: %s\n```\n%s", s.writes, form.Turn, verdict, form.Next, brief)
}

func (s *session) engineer(t *task, prompt string) string {
	s.writes++
	if t.answered && s.restarts == 0 && s.read(t.made()) == "" {
		s.Errorf("the saved work of %s was not applied again", t.id)
	}
	content := fmt.Sprintf("begun %s in write %d\n", t.id, s.writes)
	if strings.Contains(prompt, "Finish it.") {
		content = "finished, once " + content
	}
	s.write(t.made(), content)
	s.write(t.edited(), content)
	_ = os.Remove(s.path(t.deleted()))
	if t.commits {
		s.git("add", "--", t.made())
		s.git("commit", "--quiet", "--no-verify", "--message", "Progress", "--", t.made(), t.edited())
	}
	return "I have " + content
}
