package epicstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"epicloop/hook/transcript"
	"epicloop/internal/git"
	"epicloop/roles"
)

// A Record is the stored state of an epic's run. It lives in the git directory
// that all worktrees share, where neither "git clean" nor a sandbox reaches.
type Record struct {
	Version int       `json:"version"`
	Seq     int       `json:"seq"`              // counts decisions
	At      time.Time `json:"at,omitzero"`      // of the last event
	SentAt  time.Time `json:"sentAt,omitzero"`  // of the pending prompt
	Started time.Time `json:"started,omitzero"` // when the run opened

	Driver   Driver   `json:"driver,omitzero"`
	Checkout Checkout `json:"checkout,omitzero"`
	// Tracker is a digest of the tracker as the machine last knew it.
	Tracker string `json:"tracker,omitempty"`
	// Validating lists the phases whose validation has been asked for since the
	// last ending.
	Validating []string `json:"validating,omitempty"`
	// Recorded is the size of the decisions file after the last decision.
	Recorded int64 `json:"recorded,omitempty"`

	State roles.State `json:"state,omitzero"`
}

// A Driver is the one session, or headless run, that moves an epic.
type Driver struct {
	ID       string     `json:"id,omitempty"` // a session's id; empty if there is no driver
	Headless bool       `json:"headless,omitempty"`
	Host     roles.Host `json:"host,omitempty"`
	Fired    time.Time  `json:"fired,omitzero"` // when a hook last fired for the session

	// Sandboxed is true if the agent works inside Codex's sandbox, and Sandbox
	// is the Codex binary that confines checks likewise.
	Sandboxed bool   `json:"sandboxed,omitempty"`
	Sandbox   string `json:"sandbox,omitempty"`
	Unasked   bool   `json:"unasked,omitempty"` // the agent runs any command unasked

	Transcript string            `json:"transcript,omitempty"`
	Cursor     transcript.Cursor `json:"cursor,omitzero"`
	Prompt     string            `json:"prompt,omitempty"`     // the host's id of the user prompt that the loop continues
	Blocks     int               `json:"blocks,omitempty"`     // continuations since the agent last used a tool
	BlocksTree string            `json:"blocksTree,omitempty"` // the work tree as it was known at the last count
	Guides     []string          `json:"guides,omitempty"`     // stack guides that the session has had
	Wakes      int               `json:"wakes,omitempty"`      // since a turn last ended
	Wait       Wait              `json:"wait,omitzero"`
}

// A Wait is why a running epic has no turn in progress.
type Wait struct {
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"` // zero if it is not known
}

// Checkout is what the run knows of its work tree. Trees are git's ids of
// snapshots, which hold untracked files too.
type Checkout struct {
	Repo git.Repo `json:"repo,omitzero"`
	Head git.Head `json:"head,omitzero"` // the run's branch, and its last commit seen
	Seen string   `json:"seen,omitempty"`

	// Base and BaseHead are the tree and the commit when the task began.
	Base     string `json:"base,omitempty"`
	BaseHead string `json:"baseHead,omitempty"`
	// Dirty maps what was uncommitted at Base to its committed version.
	Dirty map[string]git.File `json:"dirty,omitempty"`
	// Touched are the paths that agents and checks have changed since Base.
	Touched []string `json:"touched,omitempty"`
	// Rescued are those of Dirty that an agent discarded and the run put back.
	Rescued []string `json:"rescued,omitempty"`
	// Made maps the files that checks create to when they last wrote them.
	Made map[string]int64 `json:"made,omitempty"`

	// Books is a tree of the epic's folder while that differs from the head.
	Books    string   `json:"books,omitempty"`
	Ignored  bool     `json:"ignored,omitempty"`  // git ignores the epic's folder
	Subjects []string `json:"subjects,omitempty"` // samples of the repository's commit style
}

// private returns a path in the epic's folder inside the git directory.
func (e Epic) private(name ...string) string {
	return filepath.Join(append([]string{e.Common, "epicloop", e.Slug}, name...)...)
}

// ErrDamaged is wrapped in the error of Load if no copy of the record can be read.
var ErrDamaged = errors.New("the run's state is damaged")

// Load returns the record, which is empty for an epic that never ran. It takes
// no lock. A damaged record is read from its copy.
func (e Epic) Load() (*Record, error) {
	if e.Common == "" {
		return &Record{Version: Version}, nil
	}
	var damage error
	for _, name := range []string{"state.json", "state.copy.json"} {
		record := &Record{}
		err := readJSON(e.private(name), record, &record.Version)
		switch {
		case errors.As(err, new(*VersionError)):
			return nil, err
		case err == nil && record.Version > 0:
			return record, nil
		case err == nil:
			damage = fmt.Errorf("%s has no format version", e.private(name))
		case !errors.Is(err, fs.ErrNotExist):
			damage = err
		}
	}
	if damage != nil {
		return nil, fmt.Errorf("%w: %w\nhint: run \"epicloop unbind --slug %s\" yourself and start again; the tracker and the commits are whole", ErrDamaged, damage, e.Slug)
	}
	return &Record{Version: Version}, nil
}

// Save stores the record and a copy of it. The copy goes first, so that it is
// never older than what it stands in for.
func (e Epic) Save(record *Record) error {
	content, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := replaceFile(e.private("state.copy.json"), e.private(), content, false); err != nil {
		return err
	}
	return WriteFile(e.private("state.json"), content)
}

// SetAsideDamaged renames an unreadable record, so that the epic can start again.
func (e Epic) SetAsideDamaged() error {
	for _, name := range []string{"state.json", "state.copy.json", journalFile} {
		if err := os.Rename(e.private(name), e.private(name+".damaged")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
