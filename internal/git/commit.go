package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/ahead"
)

// A Commit describes a commit to make on the current branch.
type Commit struct {
	Parent  string   // the present head; empty on a branch with no commit
	Changes []Change // committed exactly as given, whatever the work tree holds
	Folder  string   // committed as the work tree holds it, unless git ignores it
	Message string
	Hooks   bool // run the repository's commit hooks
	// Empty says what to do if nothing differs from Parent.
	Empty WhenEmpty
	// Index, if set, is used up in place of a copy of the user's. The one of a
	// snapshot holds the changes already, which spares writing them again.
	Index *Index
}

// WhenEmpty is a choice for Commit.Empty.
type WhenEmpty int

// The choices. To fail is what keeps a twin of the same commit from landing.
const (
	FailIfEmpty WhenEmpty = iota
	SkipIfEmpty
	AllowEmpty
)

// A HookError is a commit that one of the repository's hooks refused.
type HookError struct{ Words string }

func (e *HookError) Error() string { return "a commit hook refused the commit: " + e.Words }

// ErrIndexBehind is wrapped in the error of a commit that was made, though the
// user's index could not follow. SyncIndex puts that right.
var ErrIndexBehind = errors.New("the commit was made, but git's index was not updated")

// commitAlias commits from a private index and has the user's index follow, as
// one command that outlives a killed caller. With an index left behind the head,
// the user's next commit would take this one back. The paths are on its input.
const commitAlias = `alias.epicloop-commit=!f() { git commit "$@" || exit; unset GIT_INDEX_FILE; ` +
	`git -c core.hooksPath=/dev/null --literal-pathspecs reset --quiet --no-refresh --pathspec-file-nul --pathspec-from-file=- || exit 99; }; f`

// Commit commits c and nothing else: what the user has staged is left out. The
// user's index follows for c's paths and folder, not for what a hook adds.
// Call Refresh afterwards.
func (r Repo) Commit(ctx context.Context, c Commit) error {
	if err := r.readyToCommit(); err != nil {
		return err
	}
	x := c.Index
	if x == nil {
		var err error
		if x, err = r.CopyIndex(); err != nil {
			return err
		}
	}
	defer x.Close()
	x.Prepare(c.Parent)
	staged, err := x.staged()
	if err != nil {
		return err
	}
	if err := x.set(corrections(staged, c.Changes)); err != nil {
		return err
	}
	// Exit code 1 is git's word that the folder is ignored.
	if _, err := x.run(call{args: []string{"add", "--all", "--sparse", "--", ":(literal)" + c.Folder}}); err != nil && !saidNo(err) {
		return err
	}
	args := []string{"-c", commitAlias, "epicloop-commit", "--quiet", "--untracked-files=no", "--cleanup=whitespace", "--message", c.Message}
	switch c.Empty {
	case AllowEmpty:
		args = append(args, "--allow-empty")
	case SkipIfEmpty:
		if staged, err := x.against(c.Parent); len(staged) == 0 {
			return err
		}
	}
	paths := strings.Join(append(Paths(c.Changes), c.Folder), "\x00")
	_, err = x.run(call{ctx: ctx, args: args, hooks: c.Hooks, stdin: paths, lasting: true})
	var failure *Error
	if !errors.As(err, &failure) {
		return err
	}
	switch failure.Command = "commit"; {
	case failure.Code == 99:
		return fmt.Errorf("%w: %w", ErrIndexBehind, err)
	case ctx.Err() != nil:
		return &HookError{Words: strings.TrimSpace(failure.Words + "\n(it did not end in time)")}
	case c.Hooks && failure.Code == 1: // git's own failures exit with 128
		return &HookError{Words: failure.Words}
	}
	return err
}

// Prepare starts what a commit on parent must first ask of the index, so that
// the caller can do other work meanwhile.
func (x *Index) Prepare(parent string) {
	if x.staged == nil || x.stagedOn != parent {
		x.stagedOn, x.staged = parent, ahead.Start(func() ([]Change, error) { return x.against(parent) })
	}
}

// corrections returns what turns an index with the changes it has into one with
// those that are wanted, and no others.
func corrections(has, wanted []Change) []Change {
	rest := make(map[string]Change, len(has))
	for _, c := range has {
		rest[c.Path] = c
	}
	var missing []Change
	for _, c := range wanted {
		if rest[c.Path].New != c.New {
			missing = append(missing, c)
		}
		delete(rest, c.Path)
	}
	unwanted := slices.DeleteFunc(has, func(c Change) bool { _, ok := rest[c.Path]; return !ok })
	return append(Reversed(unwanted), missing...)
}

// Refresh has the user's index note the times of files that were just committed,
// so that git need not read them again. To look at these alone is much quicker
// than the refresh of every file that "git reset" would make.
func (r Repo) Refresh(c Commit) {
	paths := Paths(slices.DeleteFunc(slices.Clone(c.Changes), func(change Change) bool { return !change.New.Exists() }))
	refresh := func(paths []string) error {
		_, err := r.run(call{
			args: []string{"add", "--refresh", "--sparse", "--pathspec-file-nul", "--pathspec-from-file=-"},
			env:  []string{"GIT_LITERAL_PATHSPECS=1"}, stdin: strings.Join(paths, "\x00"), lasting: true,
		})
		return err
	}
	if refresh(append(paths, c.Folder)) != nil { // as when git ignores the folder
		_ = refresh([]string{"."})
	}
}

// readyToCommit fails if a commit would finish someone else's merge, or if the
// user's index could not be brought in line after it.
func (r Repo) readyToCommit() error {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"} {
		if _, err := os.Stat(filepath.Join(r.Dir, name)); err == nil {
			return &Error{Command: "commit", Code: 128, Words: name + " exists: finish or abort what is in progress"}
		}
	}
	if r.awaitIndex() {
		return nil
	}
	_, err := r.run(call{args: []string{"update-index", "--force-write-index"}, lasting: true})
	return err
}

// A TaskCommit is the commit that accepted a task.
type TaskCommit struct {
	Task    string `json:"task"`
	Commit  string `json:"commit"`
	Parent  string `json:"parent,omitempty"`
	Subject string `json:"subject"`
}

// TaskCommits lists, newest first, the commits of a revision range that carry
// the trailers of one of an epic's tasks.
func (r Repo) TaskCommits(slug, revisions string) ([]TaskCommit, error) {
	out, err := r.Run("log", "-z", "--no-show-signature", "--fixed-strings", "--grep=Epic: "+slug, "--format=%H %P%n%B", revisions, "--")
	var commits []TaskCommit
	for _, item := range fields(out) {
		// Not git's trailer parser: a commit-msg hook may append a paragraph.
		lines := strings.Split(item, "\n")
		at := slices.Index(lines, "Epic: "+slug)
		if at < 2 || at+1 == len(lines) {
			continue
		}
		if task, ok := strings.CutPrefix(lines[at+1], "Task: "); ok {
			ids := append(strings.Fields(lines[0]), "")
			commits = append(commits, TaskCommit{Task: task, Commit: ids[0], Parent: ids[1], Subject: lines[1]})
		}
	}
	return commits, err
}

// Subjects returns the subjects of the latest commits that are not epicloop's.
func (r Repo) Subjects() []string {
	out, _ := r.Run("log", "-z", "-3", "--no-merges", "--no-show-signature", "--invert-grep", "--grep=^Epic: ", "--format=%s")
	return fields(out)
}
