//go:build unix

package faulttest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"epicloop/epicstate"
	"epicloop/roles"
)

// verify holds a finished epic to what it would have come to with no fault.
func (s *session) verify() {
	s.settle()
	want := roles.Success
	for _, t := range s.tasks {
		s.verifyTask(t)
		if t.fate == failed {
			want = roles.Partial
		}
	}
	if state := s.state(); state.Status != want {
		s.Errorf("the run is %s (%s), want %s", state.Status, state.Ending.Reason, want)
	}
	s.once(epicstate.LogFile, "Part 1: ")
	s.once(epicstate.LogFile, "Part 2: ")
	s.verifyUsersWork()
	s.verifyTelemetry()
	s.must(filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		ours := strings.HasPrefix(path, s.path(".git/epicloop")) // the system frees these locks
		if err == nil && !ours && (strings.HasSuffix(path, ".lock") || strings.HasPrefix(entry.Name(), ".tmp-")) {
			s.Errorf("%s was left behind", path)
		}
		return err
	}))
	s.git("fsck", "--no-dangling")
	if out, err := s.command(binary, "debug", "--replay").CombinedOutput(); err != nil && len(s.read(s.epic.Rel(".runtime/decisions.jsonl"))) > 0 {
		s.Errorf("debug --replay: %v\n%s", err, out)
	}
}

func (s *session) once(book, text string) {
	s.Helper()
	if content := s.read(s.epic.Rel(book)); strings.Count(content, text) != 1 {
		s.Errorf("%s has %q %d times:\n%s", book, text, strings.Count(content, text), content)
	}
}

func (s *session) verifyTask(t *task) {
	status, commits := roles.Done, 1
	if t.fate == failed {
		status, commits = roles.Failed, 0
	}
	if got := s.git("log", "--format=%s", "--grep=^Task: "+t.id+"$"); got != strings.Repeat("Do "+t.id+"\n", commits) {
		s.Errorf("%s (%s) has the commits %q", t.id, t.fate, got)
	}
	tracker, err := s.epic.Tracker()
	s.must(err)
	handoff, err := s.epic.Handoff(t.id)
	s.must(err)
	if got := tracker.Plan.Task(t.id).Status; got != status || handoff == nil || handoff.Status != status {
		s.Fatalf("%s is %s in the tracker, want %s; its handoff: %+v", t.id, got, status, handoff)
	}
	s.once(epicstate.LogFile, fmt.Sprintf(" - %s %s\n", t.id, status))
	s.once(epicstate.DecisionsFile, "Choice for "+t.id)
	s.once(epicstate.RisksFile, "Danger in "+t.id)
	if t.fate == asked && t.answered {
		s.once(epicstate.LogFile, t.id+" answered\n")
	}
	made, edited, deleted := s.read(t.made()), s.read(t.edited()), s.read(t.deleted())
	if t.fate != failed {
		if !strings.Contains(made, "begun "+t.id) || edited != made || deleted != "" {
			s.Errorf("the work of %s is not in place: %q, %.40q, %q", t.id, made, edited, deleted)
		}
		return
	}
	if saved := s.git("show", handoff.SavedRef+":"+t.made()); !strings.Contains(saved, "begun "+t.id) {
		s.Errorf("%s holds %q", handoff.SavedRef, saved)
	}
	if !t.orphaned && (made != "" || edited != strings.Repeat("as it was\n", 600) || deleted == "") {
		s.Errorf("the work of %s was not taken back: %q, %.40q, %q", t.id, made, edited, deleted)
	}
}

// verifyUsersWork also shows that all else is committed and nothing strayed.
func (s *session) verifyUsersWork() {
	for name, want := range s.users {
		if got := s.read(name); got != want {
			s.Errorf("the user's %s is %q, want %q", name, got, want)
		}
	}
	for _, name := range s.theirs {
		if got := s.git("show", "HEAD:"+name); got != name {
			s.Errorf("the user's commit of %s now has %q", name, got)
		}
	}
	if got := s.git("ls-files", "--stage", "user"); got != s.staged {
		s.Errorf("the user has staged\n%swant\n%s", got, s.staged)
	}
	const want = "A  user/added.txt\nMM user/both.txt\n M user/edited.txt\nD  user/removed.txt\nM  user/staged.txt\n?? user/untracked.txt\n"
	if got := s.git("status", "--porcelain", "--untracked-files=all"); got != want {
		s.Errorf("git status:\n%swant:\n%s", got, want)
	}
}

func (s *session) verifyTelemetry() {
	var last epicstate.Event
	seen, ends, restarts := map[string]bool{}, map[string]int{}, 0
	s.must(s.epic.ReadTelemetry(func(e epicstate.Event) {
		// Each decision is told in one piece, and they count from 1 again only in
		// a run that was opened afresh.
		if e.Seq < last.Seq || e.Seq == last.Seq && !e.T.Equal(last.T) {
			if restarts++; restarts > s.restarts {
				s.Errorf("telemetry tells of decision %d after decision %d", e.Seq, last.Seq)
			}
		}
		line, _ := json.Marshal(e)
		if seen[string(line)] {
			s.Errorf("telemetry has twice: %s", line)
		}
		seen[string(line)], last = true, e
		if e.Event == epicstate.TaskEnded && e.Outcome != "skip" {
			ends[e.TaskID]++
		}
	}))
	for _, t := range s.tasks {
		if n := ends[t.id]; n > 1 || n == 0 && !s.runtimeLost {
			s.Errorf("telemetry ends %s %d times", t.id, n)
		}
	}
}
