package epicstate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"epicloop/internal/git"
	"epicloop/internal/host"
	"epicloop/internal/secret"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

// A Record is the stored state of an epic's run. It lives in the git directory
// that all worktrees share, where neither "git clean" nor a sandbox reaches.
type Record struct {
	Version int       `json:"version"`
	Seq     int       `json:"seq"`              // counts decisions
	At      time.Time `json:"at,omitzero"`      // of the last event
	Started time.Time `json:"started,omitzero"` // when the run opened

	Driver   Driver   `json:"driver,omitzero"`
	Checkout Checkout `json:"checkout,omitzero"`
	// Tracker is a digest of the tracker as the machine last knew it.
	Tracker string `json:"tracker,omitempty"`
	// Recorded is the size of the decisions file after the last decision.
	Recorded int64 `json:"recorded,omitempty"`
	// Letter names the last letter that was acted on, which a crash may have left
	// in the inbox.
	Letter string `json:"letter,omitempty"`

	// Used is the total of all the epic's runs.
	Used roles.Usage `json:"used,omitzero"`

	State roles.State `json:"state,omitzero"`
}

// A Driver is the one session, or headless run, that moves an epic.
type Driver struct {
	ID       string     `json:"id,omitempty"`     // a session's id; empty if there is no driver
	LastID   string     `json:"lastId,omitempty"` // the session that a success has released
	Headless bool       `json:"headless,omitempty"`
	Host     roles.Host `json:"host,omitempty"`
	Model    string     `json:"model,omitempty"` // of a session
	Fired    time.Time  `json:"fired,omitzero"`  // when a hook last fired for the session
	// Flags are those, each after a space, that a headless run needs to go on as it was.
	Flags string `json:"flags,omitempty"`

	// Sandboxed is true if the agent works inside Codex's sandbox, and Sandbox
	// is the Codex binary that confines checks likewise.
	Sandboxed bool   `json:"sandboxed,omitempty"`
	Sandbox   string `json:"sandbox,omitempty"`
	Profile   string `json:"profile,omitempty"` // the sandbox's rules
	// Confined is true if the agent works in a sandbox that no check can be run in.
	Confined bool `json:"confined,omitempty"`
	Unasked  bool `json:"unasked,omitempty"` // the agent runs any command unasked
	Asks     bool `json:"asks,omitempty"`    // a command that is not plain opens a dialog
	// SandboxRead is how much of the transcript has been searched for such a sandbox.
	SandboxRead int64 `json:"sandboxRead,omitempty"`

	Transcript string      `json:"transcript,omitempty"`
	Cursor     host.Cursor `json:"cursor,omitzero"`
	Prompt     string      `json:"prompt,omitempty"`     // the host's id of the user prompt that the loop continues
	Blocks     int         `json:"blocks,omitempty"`     // continuations since the agent last used a tool
	BlocksTree string      `json:"blocksTree,omitempty"` // the work tree as it was known at the last count
	Told       []string    `json:"told,omitempty"`       // digests of what the session need not be told again
	// Subagent is since when the session's turn has waited for one in the background.
	Subagent time.Time `json:"subagent,omitzero"`
}

// Checkout is what the run remembers of the person's work tree. Package workspace
// keeps the details, file by file, and can rebuild those from this.
type Checkout struct {
	Repo git.Repo `json:"repo,omitzero"`
	Head git.Head `json:"head,omitzero"` // the run's branch, and its last commit seen
	// Seen is the tree at the last look, and Base the same without the task's work.
	Seen string `json:"seen,omitempty"`
	Base string `json:"base,omitempty"`
	// Earlier holds the versions of files that the run may yet need, and that those two lack.
	Earlier string `json:"earlier,omitempty"`
	// SeenAt is the time of that look, in nanoseconds.
	SeenAt int64 `json:"seenAt,omitempty"`
	// Uncommitted is true if Seen holds anything that the head does not.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Touched and TurnOf come from format 1, and last until the first look. They are
	// the task's files, and who has had the tree since Seen.
	Touched []string `json:"touched,omitempty"`
	TurnOf  string   `json:"turnOf,omitempty"`

	// Records is a tree of the epic's folder while that differs from the head.
	Records  string   `json:"books,omitempty"`
	Ignored  bool     `json:"ignored,omitempty"`  // git ignores some of the epic's folder
	Subjects []string `json:"subjects,omitempty"` // samples of the repository's commit style
}

// Store returns where the epic's workspaces keep what they know.
func (e Epic) Store() workspace.Store {
	return workspace.Store{Repo: e.Repo, Slug: e.Slug, Dir: e.private(), Skip: e.BookGlobs(), SkipRoot: e.Home()}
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
		return &Record{Version: StateVersion}, nil
	}
	record, err := loadEither(e, recordName, func(content []byte) (*Record, error) {
		if last := lastRecord.Load(); last != nil && bytes.Equal(last.content, content) {
			return new(last.record), nil
		}
		r := &Record{}
		err := decode(content, r, &r.Version)
		if err == nil && r.Version == 1 {
			return r, cmp.Or(e.upgrade(r, content), r.State.Validate())
		}
		if err = cmp.Or(err, r.State.Validate()); err == nil {
			lastRecord.Store(&decoded{content, *r})
		}
		return r, err
	})
	if record == nil && err == nil {
		record = &Record{Version: StateVersion}
	}
	return record, err
}

const recordName = "state"

// lastRecord is the record that the process last read or wrote. Every step loads the
// record, and decoding a long ledger again would be most of its time. The copies
// that Load gives out share their lists, which nobody writes to.
var lastRecord atomic.Pointer[decoded]

type decoded struct {
	content []byte
	record  Record
}

// Save stores the record and a copy of it.
func (e Epic) Save(record *Record) error {
	if err := record.State.Validate(); err != nil {
		return fmt.Errorf("internal error: %w", err)
	}
	record.Version = StateVersion
	content, err := saveTwice(e, recordName, record)
	if err == nil {
		lastRecord.Store(&decoded{content, *record})
	}
	return err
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

func (e Epic) approvedTracker() string { return filepath.Join(e.private(), "approved-tracker.md") }

// KeepApprovedTracker copies the tracker as a person has just started or approved it,
// so that what a model adds later can be told from that.
func (e Epic) KeepApprovedTracker() {
	src, _ := e.ReadTracker()
	_ = os.WriteFile(e.approvedTracker(), []byte(secret.Redact(string(src))), 0o600) // without a copy, every line counts as a model's
}

// ApprovedTracker returns that copy, or "" if there is none.
func (e Epic) ApprovedTracker() string {
	src, _ := os.ReadFile(e.approvedTracker())
	return string(src)
}
