package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrIndexBehind is wrapped in the error of a commit that was made, though the
// user's index could not follow. SyncIndex puts that right.
var ErrIndexBehind = errors.New("the commit was made, but git's index was not updated")

// advanceAlias moves the branch and has the user's index follow, as one command
// that outlives a killed caller. With an index left behind the head, the user's
// next commit would undo this one. The paths are on its input.
const advanceAlias = `alias.epicloop-advance=!f() { git update-ref "$@" || exit; ` +
	`git --literal-pathspecs reset --quiet --no-refresh --pathspec-file-nul --pathspec-from-file=- || exit 99; }; f`

// A Commit describes a commit to make on the current branch.
type Commit struct {
	Tree    string
	Parent  string // the present head; empty on a branch with no commit
	Message string
	Sign    bool
	// Paths are the files and folders in which the user's index follows the commit.
	Paths []string
}

// MakeCommit makes a commit as the user, and runs no hook. It fails, with the branch
// as it was, if the head is no longer the parent.
func (r Repo) MakeCommit(c Commit) (id string, err error) {
	args := []string{"commit-tree", c.Tree}
	if c.Parent != "" {
		args = append(args, "-p", c.Parent)
	}
	if c.Sign {
		args = append(args, "--gpg-sign")
	}
	if id, err = r.run(call{args: args, stdin: c.Message}); err != nil {
		return "", err
	}
	subject, _, _ := strings.Cut(c.Message, "\n")
	_, err = r.run(call{
		config: []string{advanceAlias}, args: []string{"epicloop-advance", "-m", "commit: " + subject, "HEAD", id, c.Parent},
		stdin: strings.Join(c.Paths, "\x00"), lasting: true,
	})
	var failure *Error
	if errors.As(err, &failure) {
		if failure.Command = "commit"; failure.Code == 99 {
			return id, fmt.Errorf("%w: %w", ErrIndexBehind, err)
		}
	}
	return id, err
}

// ReadyToCommit returns the head's commit, which is empty on a branch with none. It
// fails if a commit would land in the middle of the user's merge, or if the user's
// index could not follow one.
func (r Repo) ReadyToCommit() (commit string, err error) {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"} {
		if r.hasRootRef(name) {
			return "", &Error{Command: "commit", Code: 128, Words: name + " exists: finish or abort what is in progress"}
		}
	}
	head, err := r.Head()
	if err == nil && !r.awaitIndex() {
		_, err = r.run(call{args: []string{"update-index", "--force-write-index"}, lasting: true}) // for git's own words
	}
	return head.Commit, err
}

// hasRootRef reports whether a ref such as MERGE_HEAD exists. Where HEAD is a file
// that names a branch, that is a file beside it; with reftable it is not.
func (r Repo) hasRootRef(name string) bool {
	if r.branchInFile() == "" {
		return r.Resolve(name) != ""
	}
	_, err := os.Lstat(filepath.Join(r.Dir, name))
	return err == nil
}

// CommitsSince lists, newest first, the commits that lead from one commit to
// another and change more than the skip globs match. Merges are left out.
func (r Repo) CommitsSince(from, to string, skip []string) ([]string, error) {
	if from != "" {
		to = from + ".." + to
	}
	out, err := r.Run(append([]string{"rev-list", "--no-merges", to}, excluding(skip)...)...)
	return strings.Fields(out), err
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
