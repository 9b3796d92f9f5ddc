//go:build unix

package faulttest

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"epicloop/roles"
)

var (
	faults    = flag.Int("faults", 1, "play epics until this many faults have struck")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first epic")
)

// playEpics has epics played and verified until enough faults have struck.
func playEpics(t *testing.T, play func(*project)) {
	t.Parallel()
	struck, total := map[string]int{}, 0
	seed := *firstSeed
	for ; total < *faults && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			p := newProject(t, seed)
			p.count = func(kind string) {
				struck[kind]++
				total, p.faults = total+1, p.faults+1
				p.log("fault: %s", kind)
			}
			play(p)
			p.verify()
		})
	}
	for _, kind := range slices.Sorted(maps.Keys(struck)) {
		t.Logf("%5d %s", struck[kind], kind)
	}
	t.Logf("%5d faults in %d epics", total, seed-*firstSeed)
}

// killed counts a kill by what it cut short, and sometimes adds to the trouble.
func (p *project) killed() {
	record := p.record()
	switch jobs := record.State.Jobs; {
	case p.epic.Unfinished(record) != nil:
		p.count("kill -9 with records unwritten")
		if p.rand.IntN(5) == 0 {
			p.truncateEither(p.private("journal.json"), p.private("journal.copy.json"))
		}
	case len(jobs) > 0:
		p.count("kill -9 with a job pending: " + string(jobs[0].Kind))
	default:
		p.count("kill -9 with no job pending")
	}
	if p.rand.IntN(5) > 0 || !record.State.Open {
		return
	}
	// While an agent's turn is open in the user's tree, what changes may be the agent's.
	p.Settle()
	if _, err := os.Stat(p.private("workspaces/main/turn")); err != nil {
		p.personActs()
	}
}

// personActs edits and commits between a crash and its recovery.
func (p *project) personActs() {
	p.log("the user edits and commits")
	p.edit("user/edited.txt")
	name := fmt.Sprintf("mine-%d.txt", len(p.theirs))
	p.theirs = append(p.theirs, name)
	p.write(name, name)
	p.Git("add", name)
	p.Git("commit", "--quiet", "--no-verify", "--message", "My own", "--", name)
}

// postNote leaves a note in the inbox, as a process does that cannot wait for a step.
func (p *project) postNote() {
	note := fmt.Sprintf("Mind point %d.", len(p.notes))
	p.notes[note] = false
	p.Must(p.epic.Post(roles.Event{Act: &roles.Act{Kind: roles.NoteAct, Text: note}}))
}

// fillDisk leaves room for only a few files, until freeDisk.
func (p *project) fillDisk() {
	p.count("full disk")
	var disk syscall.Statfs_t
	p.Must(syscall.Statfs(p.Root, &disk))
	_ = os.WriteFile(p.Path("../ballast"), make([]byte, max(int(disk.Bavail)-p.rand.IntN(32), 0)*int(disk.Bsize)), 0o644)
}

func (p *project) freeDisk() { _ = os.Remove(p.Path("../ballast")) }

// sizeLimit returns a wrapper under which no file can grow beyond a few kilobytes.
func (p *project) sizeLimit() []string {
	p.count("file size limit")
	return []string{"sh", "-c", fmt.Sprintf(`ulimit -S -f %d && exec "$@"`, p.rand.IntN(20)), "sh"}
}

// damage spoils something of what the run has stored, between two processes.
func (p *project) damage() {
	record := p.record()
	bindings, _ := filepath.Glob(p.Path(".epic-loop/.runtime/sessions/*.json"))
	users, _ := filepath.Glob(p.Path("../home/.local/state/epicloop/sessions/*.json"))
	bindings = append(bindings, users...)
	copies := []string{p.private("state.json"), p.private("state.copy.json")}
	landing := slices.ContainsFunc(record.State.Jobs, func(job roles.Job) bool { return job.Kind == roles.LandJob })
	building := slices.ContainsFunc(record.State.Attempts, func(a *roles.Attempt) bool { return a.Phase == roles.Building && a.Workspace == roles.Main })
	switch roll := p.rand.IntN(12); {
	case roll < 1 && len(bindings) > 0:
		p.count("one file truncated")
		p.truncate(bindings[p.rand.IntN(len(bindings))])
	case roll < 3:
		if p.truncate(p.epic.Path(".runtime", []string{"telemetry.jsonl", "decisions.jsonl"}[p.rand.IntN(2)])) {
			p.count("one file truncated")
			p.runtimeLost = true
		}
	// What an engineer has just changed is known to the manifest alone, until its turn's end is stored.
	case roll < 5 && !building:
		manifests, _ := filepath.Glob(p.private("workspaces/*/manifest"))
		if len(manifests) > 0 && p.truncate(manifests[p.rand.IntN(len(manifests))]) {
			p.count("a workspace's manifest truncated")
		}
	case roll < 8:
		p.truncateEither(copies...)
	case roll < 11:
		p.count(".runtime deleted")
		p.runtimeLost = true
		p.Must(os.RemoveAll(p.epic.Path(".runtime")))
		p.Must(os.RemoveAll(p.Path(".epic-loop/.runtime")))
	// With no state at all the next run believes the tracker, so that must be up to date.
	case record.State.Open && p.epic.Unfinished(record) == nil && !landing:
		p.count("all state truncated")
		p.truncate(append(bindings, copies...)...)
	}
}

// truncateEither cuts one of two copies, if both are whole.
func (p *project) truncateEither(copies ...string) {
	one, _ := os.ReadFile(copies[0])
	other, _ := os.ReadFile(copies[1])
	if len(one) > 0 && slices.Equal(one, other) {
		p.count("one file truncated")
		p.truncate(copies[p.rand.IntN(2)])
	}
}

func (p *project) truncate(paths ...string) (cut bool) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			p.Must(os.Truncate(path, p.rand.Int64N(info.Size())*p.rand.Int64N(2)))
			cut = true
		}
	}
	return cut
}
