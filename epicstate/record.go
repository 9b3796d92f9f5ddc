package epicstate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"epicloop/internal/git"
	"epicloop/internal/host"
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
	// Letter names the last letter that was acted on, which a crash may have left
	// in the inbox.
	Letter string `json:"letter,omitempty"`
	// Owed is an event that must follow before the state can be believed.
	Owed roles.Kind `json:"owed,omitempty"`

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

	// Told is true while the agent is in a turn that it was told to end without any
	// work, as after bind. What changes in that turn is the agent's doing.
	Told bool `json:"told,omitempty"`

	Transcript string      `json:"transcript,omitempty"`
	Cursor     host.Cursor `json:"cursor,omitzero"`
	Prompt     string      `json:"prompt,omitempty"`     // the host's id of the user prompt that the loop continues
	Blocks     int         `json:"blocks,omitempty"`     // continuations since the agent last used a tool
	BlocksTree string      `json:"blocksTree,omitempty"` // the work tree as it was known at the last count
	Guides     []string    `json:"guides,omitempty"`     // stack guides that the session has had
	Wakes      int         `json:"wakes,omitempty"`      // since a turn last ended
	Wait       Wait        `json:"wait,omitzero"`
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
	// Staged maps those of Dirty that the user had staged to their staged version.
	Staged map[string]git.File `json:"staged,omitempty"`
	// StagedAt is when the user's index was written, as last found to agree with Staged.
	StagedAt int64 `json:"stagedAt,omitempty"`
	// Touched are the paths that agents and checks have changed since Base.
	Touched []string `json:"touched,omitempty"`
	// Unseen is when an engineer's turn ended, if the work tree could not be read
	// then and has not been since.
	Unseen time.Time `json:"unseen,omitzero"`
	// Rescued are those of Dirty that an engineer discarded and the run put back.
	Rescued []string `json:"rescued,omitempty"`
	// Made maps the files that checks create to when they last wrote them.
	Made map[string]int64 `json:"made,omitempty"`
	// Private are files that git ignored until an agent changed the rules.
	Private []string `json:"private,omitempty"`

	// Books is a tree of the epic's folder while that differs from the head.
	Books    string   `json:"books,omitempty"`
	Ignored  bool     `json:"ignored,omitempty"`  // git ignores the epic's folder
	Subjects []string `json:"subjects,omitempty"` // samples of the repository's commit style
}

// NotWork lists the untracked files that are left out of every snapshot.
func (c *Checkout) NotWork() []string {
	return slices.AppendSeq(slices.Clone(c.Private), maps.Keys(c.Made))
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
	record, err := loadEither(e, recordName, func(r *Record) *int { return &r.Version })
	if record == nil && err == nil {
		record = &Record{Version: Version}
	}
	return record, err
}

const recordName = "state"

// Save stores the record and a copy of it.
func (e Epic) Save(record *Record) error {
	record.Version = Version
	return saveTwice(e, recordName, record)
}

// StartOver tells a person the way on from a run that cannot be continued.
func (e Epic) StartOver() string {
	return fmt.Sprintf(`run "epicloop unbind --slug %s" in a terminal, then type "epicloop start %[1]s" in the session, or run it again. `+
		"That changes no file and no commit. What the task in hand has changed so far then counts as your own uncommitted work", e.Slug)
}

// SetAsideDamaged renames a record that cannot be used, so that the epic can
// start again.
func (e Epic) SetAsideDamaged() error {
	for _, path := range append(e.bothCopies(journalName), e.bothCopies(recordName)...) {
		if err := os.Rename(path, path+".damaged"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
