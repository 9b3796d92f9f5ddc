package git

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// compare lists how an index differs from a tree or commit, but for the skip
// globs. Run decides which index that is.
func (r Repo) compare(run func(call) (string, error), tree string, skip []string) ([]Change, error) {
	tree, err := r.treeOrEmpty(tree)
	if err != nil {
		return nil, err
	}
	out, err := run(call{args: append([]string{"diff-index", "--cached", "-z", "--no-renames", tree}, excluding(skip)...)})
	return parseRaw(out), err
}

func (x *Index) against(tree string, skip ...string) ([]Change, error) {
	return x.repo.compare(x.run, tree, skip)
}

// Staged returns the user's index's version of each path where that is not the commit's.
func (r Repo) Staged(commit string) (map[string]File, error) {
	changes, err := r.compare(r.run, commit, nil)
	staged := map[string]File{}
	for _, change := range changes {
		staged[change.Path] = change.New
	}
	return staged, err
}

// Uncommitted lists at least the paths in which a snapshot would differ from the
// head. It writes nothing.
func (r Repo) Uncommitted() ([]string, error) {
	paths, err := r.hidden()
	if err != nil {
		return nil, err
	}
	out, err := r.Run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
	for _, entry := range fields(out) {
		paths = append(paths, strings.TrimSuffix(entry[len("XY "):], "/"))
	}
	return paths, err
}

// Stage gives the user's index the new side of each change.
func (r Repo) Stage(changes []Change) error {
	r.awaitIndex()
	c := setCall(changes)
	c.lasting = true
	_, err := r.run(c)
	return err
}

// SyncIndex gives the user's index the head's version of these paths.
func (r Repo) SyncIndex(paths []string) error {
	if len(paths) == 0 {
		return nil // to git, no paths would mean all of them
	}
	r.awaitIndex()
	_, err := r.run(call{
		args: []string{"reset", "--quiet", "--pathspec-file-nul", "--pathspec-from-file=-"},
		env:  []string{"GIT_LITERAL_PATHSPECS=1"}, stdin: strings.Join(paths, "\x00"), lasting: true,
	})
	return err
}

// awaitIndex gives an editor's git a moment to let go of the index.
func (r Repo) awaitIndex() (free bool) {
	for range 100 {
		if _, err := os.Stat(filepath.Join(r.Dir, "index.lock")); err != nil {
			return true
		}
		time.Sleep(20 * time.Millisecond)
	}
	return false
}
