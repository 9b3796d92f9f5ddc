//go:build unix

package faulttest

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"epicloop/roles"
)

var (
	faults     = flag.Int("faults", 45, "play epics until this many faults have struck")
	firstSeed  = flag.Uint64("seed", 1, "the seed of the first epic")
	traceLines = flag.Int("trace", 30, "how many of the last hook calls a failure shows")
)

func TestFaults(t *testing.T) {
	struck, total := map[string]int{}, 0
	lasts := map[string]time.Duration{}
	seed := *firstSeed
	for ; total < *faults && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			b := &breaker{session: newSession(t, seed), lasts: lasts}
			b.count = func(kind string) {
				struck[kind]++
				total++
				b.trace = append(b.trace, "fault: "+kind)
			}
			b.play(b.deliver)
			b.verify()
		})
	}
	for _, kind := range slices.Sorted(maps.Keys(struck)) {
		t.Logf("%5d %s", struck[kind], kind)
	}
	t.Logf("%5d faults in %d epics", total, seed-*firstSeed)
}

// The same invariants hold with no fault, so they are what a run comes to.
func TestNoFaults(t *testing.T) {
	s := newSession(t, 3)
	s.play(s.send)
	s.verify()
}

// A breaker delivers a session's events, most of them with a fault.
type breaker struct {
	*session
	count func(kind string)
	// lasts holds how long each sort of step took when it last ran to its end.
	lasts map[string]time.Duration
}

func (b *breaker) private(name string) string {
	return filepath.Join(b.epic.Common, "epicloop", slug, name)
}

func (b *breaker) deliver(e event) reply {
	record, err := b.epic.Load()
	if err != nil {
		return b.send(e)
	}
	running := record.State.Open && !strings.HasPrefix(e.Prompt, "epicloop start")
	if running && b.rand.IntN(12) == 0 {
		// As "epicloop note" leaves it while a step is in progress.
		note := fmt.Sprintf("Mind point %d.", len(b.notes))
		b.notes[note] = 0
		b.must(b.epic.Post(roles.Event{Act: &roles.Act{Kind: roles.NoteAct, Text: note}}))
	}
	_, verdict, _ := strings.Cut(e.Message, "verdict: ")
	sort := e.Name + verdict[:min(len(verdict), 3)]
	if turn := record.State.SentTurn(); turn != nil {
		sort += string(turn.Role)
	}
	roll := b.rand.IntN(100)
	if verdict == "" && b.epic.Unfinished(record) == nil && b.rand.IntN(3) == 0 {
		roll = 99 // most faults are for the steps that have effects
	}
	switch {
	case roll < 38:
		return b.kill(e, sort)
	case roll < 46 && e.Name == "Stop":
		return b.twins(e, roll < 42)
	case roll < 46:
	case roll < 56 && b.smallDisk:
		return b.fillDisk(e)
	case roll < 64:
		b.count("file size limit")
		return b.launch(e, "sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$@"`, b.rand.IntN(20)), "sh").reply()
	case roll < 70:
		b.truncateOne()
	case roll < 74:
		b.count(".runtime deleted")
		b.runtimeLost = true
		_ = os.RemoveAll(b.epic.Path(".runtime")) // a validation may be writing there
		b.must(os.RemoveAll(b.path(".epic-loop/.runtime")))
	case roll < 76 && running && b.epic.Unfinished(record) == nil:
		b.count("all state truncated")
		for _, a := range record.State.Attempts {
			b.task(a.Task).orphaned = true
		}
		b.truncate(b.stateFiles()...)
	}
	began := time.Now()
	defer func() { b.lasts[sort] = time.Since(began) }()
	return b.send(e)
}

// kill strikes at some moment of the step. Half of the time the moment is chosen
// from when the journal appears, which is when the effects begin.
func (b *breaker) kill(e event, sort string) reply {
	lasts := max(b.lasts[sort], 10*time.Millisecond)
	delay, inEffects := time.Duration(b.rand.Float64()*float64(lasts)), b.rand.IntN(2) == 0
	h := b.launch(e)
	if inEffects && strings.Contains(e.Message, "verdict: ") {
		for deadline := time.Now().Add(2 * lasts); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
			if _, err := os.Stat(b.private("journal.json")); err == nil {
				break
			}
		}
	}
	time.Sleep(delay)
	h.kill()
	r := h.reply()
	if !r.lost {
		b.lasts[sort] = delay // it was over sooner than that
		return r
	}
	b.lasts[sort] = lasts + lasts/4
	record, err := b.epic.Load()
	b.must(err)
	journal := b.epic.Unfinished(record)
	if journal == nil {
		b.count("kill -9 outside the effects")
		return r
	}
	b.count("kill -9 inside the effects")
	switch b.rand.IntN(5) {
	case 0:
		b.truncateEither(b.private("journal.json"), b.private("journal.copy.json"))
	case 1:
		// While a task is in hand, whatever changes in the tree is part of it.
		b.settle()
		if len(journal.Decision.Closed) > 0 {
			b.personActs()
		}
	}
	return r
}

// personActs edits and commits between a crash and its recovery.
func (b *breaker) personActs() {
	b.trace = append(b.trace, "the user edits and commits")
	b.edit("user/edited.txt")
	name := fmt.Sprintf("mine-%d.txt", len(b.theirs))
	b.theirs = append(b.theirs, name)
	b.write(name, name)
	b.git("add", name)
	b.git("commit", "--quiet", "--no-verify", "--message", "My own", "--", name)
}

// twins delivers a Stop twice. The host goes on with the last prompt it gets.
func (b *breaker) twins(e event, atOnce bool) reply {
	first, second := b.launch(e), (*hookCall)(nil)
	if atOnce {
		b.count("Stop twice at once")
		second = b.launch(e)
	}
	r := first.reply()
	if !atOnce {
		b.count("Stop twice in a row")
		second = b.launch(e)
	}
	twin := second.reply()
	if twin.prompt != "" {
		r.prompt = twin.prompt
	}
	r.told += twin.told
	return r
}

// fillDisk leaves room for only a few files while the hook runs.
func (b *breaker) fillDisk(e event) reply {
	b.count("full disk")
	ballast := filepath.Join(filepath.Dir(b.root), "ballast")
	defer os.Remove(ballast)
	var disk syscall.Statfs_t
	b.must(syscall.Statfs(b.root, &disk))
	_ = os.WriteFile(ballast, make([]byte, (int(disk.Bavail)-b.rand.IntN(32))*int(disk.Bsize)), 0o644)
	return b.send(e)
}

func (b *breaker) bindings() []string {
	project, _ := filepath.Glob(b.path(".epic-loop/.runtime/sessions/*.json"))
	user, _ := filepath.Glob(filepath.Join(b.home, ".local/state/epicloop/sessions/*.json"))
	return append(project, user...)
}

func (b *breaker) stateFiles() []string {
	return append(b.bindings(), b.private("state.json"), b.private("state.copy.json"))
}

func (b *breaker) truncateOne() {
	switch bindings := b.bindings(); b.rand.IntN(4) {
	case 0:
		if len(bindings) > 0 {
			b.count("one file truncated")
			b.truncate(bindings[b.rand.IntN(len(bindings))])
		}
	case 1:
		if b.truncate(b.epic.Path(".runtime", []string{"telemetry.jsonl", "decisions.jsonl"}[b.rand.IntN(2)])) {
			b.count("one file truncated")
			b.runtimeLost = true
		}
	default:
		b.truncateEither(b.private("state.json"), b.private("state.copy.json"))
	}
}

// truncateEither cuts one of two copies, if both are whole.
func (b *breaker) truncateEither(copies ...string) {
	one, _ := os.ReadFile(copies[0])
	other, _ := os.ReadFile(copies[1])
	if len(one) > 0 && slices.Equal(one, other) {
		b.count("one file truncated")
		b.truncate(copies[b.rand.IntN(2)])
	}
}

func (b *breaker) truncate(paths ...string) (cut bool) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			b.must(os.Truncate(path, b.rand.Int64N(info.Size())*b.rand.Int64N(2)))
			cut = true
		}
	}
	return cut
}
