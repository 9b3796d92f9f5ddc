//go:build unix

package faulttest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/roles"
)

// verify holds a finished epic to what it would have come to with no fault.
func (p *project) verify() {
	p.Settle()
	want := roles.Success
	for _, t := range p.tasks {
		p.verifyTask(t)
		if t.fate == failed {
			want = roles.Partial
		}
	}
	if state := p.record().State; state.Status != want {
		p.Errorf("the run is %s (%s), want %s", state.Status, state.Ending.Reason, want)
	}
	p.once(epicstate.LogFile, "Part 1: ")
	p.once(epicstate.LogFile, "Part 2: ")
	p.verifyUsersWork()
	p.verifyTelemetry()
	state := &p.record().State
	for note, shown := range p.notes {
		if !shown && p.restarts == 0 && len(p.epic.Inbox()) == 0 && !slices.Contains(state.UnreadNotes(), note) {
			p.Errorf("the note %q is lost", note)
		}
	}
	if list := p.Git("worktree", "list"); strings.Count(list, "\n")-strings.Count(list, "prunable") != 1 {
		p.Errorf("scratch trees were left behind:\n%s", list)
	}
	p.Must(filepath.WalkDir(p.Root, func(path string, entry fs.DirEntry, err error) error {
		ours := strings.HasPrefix(path, p.Path(".git/epicloop")) // the system frees these locks
		if err == nil && !ours && (strings.HasSuffix(path, ".lock") || strings.HasPrefix(entry.Name(), ".tmp-")) {
			p.Errorf("%s was left behind", path)
		}
		return err
	}))
	p.Git("fsck", "--no-dangling")
	if out, err := p.Command("epicloop", "debug", "--replay").CombinedOutput(); err != nil && len(p.Read(p.epic.Rel(".runtime/decisions.jsonl"))) > 0 {
		p.Errorf("debug --replay: %v\n%s", err, out)
	}
}

func (p *project) once(book, text string) {
	p.Helper()
	if content := p.Read(p.epic.Rel(book)); strings.Count(content, text) != 1 {
		p.Errorf("%s has %q %d times:\n%s", book, text, strings.Count(content, text), content)
	}
}

func (p *project) verifyTask(t *task) {
	status, commits := roles.Done, 1
	if t.fate == failed {
		status, commits = roles.Failed, 0
	}
	if got := p.Git("log", "--format=%s", "--grep=^Task: "+t.id+"$"); got != strings.Repeat("Do "+t.id+"\n", commits) {
		p.Errorf("%s (%s) has the commits %q", t.id, t.fate, got)
	}
	tracker, err := p.epic.Tracker()
	p.Must(err)
	handoff, err := p.epic.Handoff(t.id)
	p.Must(err)
	if got := tracker.Plan.Task(t.id).Status; got != status || handoff == nil || handoff.Status != status {
		p.Fatalf("%s is %s in the tracker, want %s; its handoff: %+v", t.id, got, status, handoff)
	}
	p.once(epicstate.LogFile, fmt.Sprintf(" - %s %s\n", t.id, status))
	p.once(epicstate.DecisionsFile, "Choice for "+t.id)
	p.once(epicstate.RisksFile, "Danger in "+t.id)
	if t.fate == asked && t.answered {
		p.once(epicstate.LogFile, t.id+" answered\n")
	}
	made, edited, deleted := p.Read(t.made()), p.Read(t.edited()), p.Read(t.deleted())
	if n := strings.Count(p.Git("show", "HEAD:"+sharedFile), t.id); t.shares && n != 1 {
		p.Errorf("%s names %s %d times", sharedFile, t.id, n)
	}
	if t.fate != failed {
		if !strings.Contains(made, "begun "+t.id) || edited != made || deleted != "" {
			p.Errorf("the work of %s is not in place: %q, %.40q, %q", t.id, made, edited, deleted)
		}
		return
	}
	if saved := p.Git("show", handoff.SavedRef+":"+t.made()); !strings.Contains(saved, "begun "+t.id) {
		p.Errorf("%s holds %q", handoff.SavedRef, saved)
	}
	if made == "" && edited == strings.Repeat("as it was\n", 600) && deleted != "" {
		return
	}
	// Commits stay, and so does what changed in a turn that was cut off. The run must know.
	stayed := strings.Join(p.record().State.Gate.Stayed, "\n")
	if p.restarts == 0 && (!strings.Contains(stayed, "When "+t.id) || !t.commits && p.faults == 0) {
		p.Errorf("the work of %s was not taken back: %q, %.40q, %q", t.id, made, edited, deleted)
	}
}

// verifyUsersWork also shows that all else is committed and nothing strayed.
func (p *project) verifyUsersWork() {
	for name, want := range p.users {
		if got := p.Read(name); got != want {
			p.Errorf("the user's %s is %q, want %q", name, got, want)
		}
	}
	for _, name := range p.theirs {
		if got := p.Git("show", "HEAD:"+name); got != name {
			p.Errorf("the user's commit of %s now has %q", name, got)
		}
	}
	if got := p.Git("ls-files", "--stage", "user"); got != p.staged {
		p.Errorf("the user has staged\n%swant\n%s", got, p.staged)
	}
	const want = "A  user/added.txt\nMM user/both.txt\n M user/edited.txt\nD  user/removed.txt\nM  user/staged.txt\n?? user/untracked.txt\n"
	args := []string{"status", "--porcelain", "--untracked-files=all", "--", "."}
	for _, t := range p.tasks {
		if t.fate == failed { // verifyTask has seen to its files, and an open run's records wait for a commit
			args = append(args, ":!"+p.epic.Rel(), ":!"+t.made(), ":!"+t.edited(), ":!"+t.deleted())
		}
	}
	if got := p.Git(args...); got != want {
		p.Errorf("git status:\n%swant:\n%s", got, want)
	}
}

func (p *project) verifyTelemetry() {
	var last epicstate.Event
	seen, ends, restarts := map[string]bool{}, map[string]int{}, 0
	p.Must(p.epic.ReadTelemetry(func(e epicstate.Event) {
		// Each decision is told in one piece, and they count from 1 again only in
		// a run that was opened afresh.
		if e.Seq < last.Seq || e.Seq == last.Seq && !e.T.Equal(last.T) {
			if restarts++; restarts > p.restarts {
				p.Errorf("telemetry tells of decision %d after decision %d", e.Seq, last.Seq)
			}
		}
		line, _ := json.Marshal(e)
		if seen[string(line)] {
			p.Errorf("telemetry has twice: %s", line)
		}
		seen[string(line)], last = true, e
		if e.Event == epicstate.TaskEnded && e.Outcome != "skip" {
			ends[e.TaskID]++
		}
	}))
	for _, t := range p.tasks {
		if n := ends[t.id]; n > 1 || n == 0 && !p.runtimeLost {
			p.Errorf("telemetry ends %s %d times", t.id, n)
		}
	}
}
