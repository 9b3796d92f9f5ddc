package git

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Listed is a path that is in the user's index, or is untracked and not ignored.
type Listed struct {
	Path string
	// Staged is the index's version. It is zero for an untracked path.
	Staged File
	// Overlooked is true if git does not compare the file with the index as usual:
	// it is marked assume-unchanged or skip-worktree, or it has a conflict.
	Overlooked bool
	Sparse     bool // marked skip-worktree, so that its absence is no deletion
}

// ListFiles lists the work tree's files without reading any. An untracked
// repository inside it is listed as its folder.
func (r Repo) ListFiles() ([]Listed, error) {
	out, err := r.Run("ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard")
	items := fields(out)
	files := make([]Listed, 0, len(items))
	for _, item := range items {
		tag, rest := item[0], item[len("H "):]
		if tag == '?' {
			files = append(files, Listed{Path: strings.TrimSuffix(rest, "/")})
			continue
		}
		entry, path, _ := strings.Cut(rest, "\t")
		mode, entry, _ := strings.Cut(entry, " ")
		id, _, _ := strings.Cut(entry, " ")
		if last := len(files) - 1; last < 0 || files[last].Path != path { // a conflict has several entries
			files = append(files, Listed{Path: path, Staged: File{mode, id}, Overlooked: tag != 'H', Sparse: tag == 'S' || tag == 's'})
		}
	}
	return files, err
}

// Uncommitted lists at least the paths in which the work tree differs from the
// head. It writes nothing.
func (r Repo) Uncommitted() ([]string, error) {
	files, err := r.ListFiles()
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, file := range files {
		if _, err := os.Lstat(filepath.Join(r.Root, file.Path)); file.Overlooked && err == nil {
			paths = append(paths, file.Path)
		}
	}
	out, err := r.Run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
	for _, entry := range fields(out) {
		paths = append(paths, strings.TrimSuffix(entry[len("XY "):], "/"))
	}
	return paths, err
}

// Stage gives the user's index the new side of each change.
func (r Repo) Stage(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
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
	_, err := r.run(pathsCall(paths, "reset", "--quiet"))
	return err
}

// Refresh has the user's index note the times of files that were just committed,
// so that git need not read them again. If it fails, git reads them.
func (r Repo) Refresh(paths []string) {
	if len(paths) > 0 {
		_, _ = r.run(pathsCall(paths, "add", "--refresh", "--sparse"))
	}
}

// pathsCall is a command that writes the user's index, with paths as its input.
func pathsCall(paths []string, args ...string) call {
	return call{
		args: append(args, "--pathspec-file-nul", "--pathspec-from-file=-"),
		env:  []string{"GIT_LITERAL_PATHSPECS=1"}, stdin: strings.Join(paths, "\x00"), lasting: true,
	}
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
