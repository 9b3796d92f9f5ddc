//go:build unix

package persontest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"epicloop/internal/test/blackbox"
)

// A claim is how far a task may take a change for its own, which depends on when it was made.
type claim int

const (
	// nobodys is the time before the run, of a pause, a check or a techlead's turn.
	nobodys claim = iota
	// doubtful is the time after Esc or a kill, and from a typed command to the next
	// Stop. What changes then may be committed, and is never shelved.
	doubtful
	// engineers is an engineer's turn. What changes then may be committed or shelved.
	engineers
)

// An actor is whoever changed the work tree or the index since the last audit.
type actor int

const (
	byPerson actor = iota
	byEngineer
	byEpicloop
)

// A version is something that the person saved, and is owed.
type version struct {
	path, label string
	file
	blob  string // its id, if it is the index that holds it and not the work tree
	saved claim
	turn  int // the last that had begun when it was saved

	inPlace bool // the file or the index still has it
	// known is true once an engineer's turn has begun with the version in place, and
	// epicloop has had reason to take it for the person's.
	known bool
	// discarded is true from when an engineer removed it until a step has seen that.
	discarded bool
	moved     bool // it was epicloop that last removed it
}

func (v *version) String() string {
	if v.blob != "" {
		return fmt.Sprintf("%s of %s, as staged", v.label, v.path)
	}
	return fmt.Sprintf("%s of %s, mode %o", v.label, v.path, v.mode)
}

// A ledger is the oracle's account of what the person is owed. Only one actor acts
// between two audits, so it knows who removed each version.
type ledger struct {
	saves    int
	versions []*version
	// claims has the strongest claim that any task has had on each path. None is
	// ever dropped, which can only excuse epicloop.
	claims map[string]claim
	disk   map[string]file   // the person's files at the last audit
	index  map[string]string // and the ids of their blobs in the index
	// indexFile is git's index as of then. While it stays the same, git need not be asked.
	indexFile string

	// These are of the last turn, until its step has ended.
	touched []string // the paths that the engineer changed
	left    []string // the paths that the techlead said to leave
	head    string   // the commit at which an engineer began
}

// staged notes that the person has just put a version in the index.
func (h *history) staged(v *version) {
	h.versions = append(h.versions, &version{path: v.path, label: v.label, blob: h.index[v.path], saved: v.saved, turn: v.turn, inPlace: true})
}

// audit accounts for what an actor has just done.
func (h *history) audit(who actor, when claim) {
	disk, index := map[string]file{}, h.index
	if content := h.Read(".git/index"); content != h.indexFile {
		h.indexFile, index = content, map[string]string{}
		for line := range strings.Lines(h.Git("ls-files", "--stage", "mine", "shared")) {
			index[strings.Fields(line)[3]] = strings.Fields(line)[1]
		}
	}
	changed := map[string]bool{}
	for _, path := range personsFiles() {
		if disk[path] = readFile(h.Path(path)); disk[path] != h.disk[path] || index[path] != h.index[path] {
			changed[path] = true
		}
		if changed[path] && who == byPerson {
			h.claims[path] = max(h.claims[path], when)
		}
	}
	if who == byEngineer {
		h.touched = slices.AppendSeq(h.touched, maps.Keys(changed))
	}
	h.disk, h.index = disk, index
	h.versions = slices.DeleteFunc(h.versions, func(v *version) bool { return changed[v.path] && !h.stillOwed(v, who) })
}

// stillOwed follows a version through a change to its path.
func (h *history) stillOwed(v *version, who actor) bool {
	now, was := h.disk[v.path], v.inPlace
	if v.blob != "" {
		v.inPlace = h.index[v.path] == v.blob
	} else if v.inPlace = strings.Contains(now.content, v.content); v.inPlace && now.mode != v.mode {
		if v.inPlace = who != byEpicloop; v.inPlace {
			v.mode = now.mode // git has written it again for someone
		}
	}
	switch {
	case v.inPlace:
		v.discarded, v.moved = false, false
	case who == byPerson:
		// If an engineer removed it first, epicloop sees only that the person replaced it.
		return !was && !v.discarded
	case was && who == byEngineer:
		v.discarded = true
		return v.known && !h.committed(v)
	case was:
		v.moved = true
		h.log("epicloop has removed %s", v)
		h.judgeRemoval(v)
	}
	return true
}

// committed reports whether the branch has a version, as git keeps it.
func (h *history) committed(v *version) bool {
	return h.Git("log", "--format=%H", "-S"+v.label, "--", v.path) != ""
}

// judgeRemoval fails if epicloop had no right to remove a version, even to keep it elsewhere.
func (h *history) judgeRemoval(v *version) {
	switch claim := h.claims[v.path]; {
	case !isOwn(v.path):
	case claim == nobodys || claim == doubtful && v.blob == "":
		h.broken("epicloop removed %s, which is no task's", v)
	case v.blob == "" && h.Command("git", "grep", "--quiet", "--fixed-strings", v.label, "HEAD", "--", v.path).Run() == nil:
		h.broken("epicloop undid the commit of %s in the work tree", v)
	}
}

// cutOff notes that epicloop has not seen a turn or a step to its end.
func (h *history) cutOff(how string) claim {
	h.log("%s", how)
	h.cutOffs++
	for _, path := range h.touched {
		h.claims[path] = max(h.claims[path], doubtful)
	}
	h.touched, h.left, h.head = nil, nil, ""
	return doubtful
}

// stepEnded notes that epicloop has seen a turn end, and has answered with a
// prompt or with none.
func (h *history) stepEnded(next blackbox.Prompt) {
	head := h.branch()
	for _, v := range h.versions {
		// After a commit in the turn the version may be out of date, and to keep it is enough.
		due := head == h.head && slices.Contains(h.touched, v.path)
		if v.discarded && due && isOwn(v.path) && h.claims[v.path] == nobodys {
			h.broken("the engineer discarded %s, and it was not put back", v)
		}
		v.discarded = false
		if next.Role() == "engineer" && v.inPlace {
			v.known = v.known || v.saved != engineers || slices.Contains(h.left, v.path) && v.turn < h.turns
		}
	}
	if h.touched, h.left, h.head = nil, nil, ""; next.Role() == "engineer" {
		h.head = head
	}
}
