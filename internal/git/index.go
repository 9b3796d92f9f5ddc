package git

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// An Index is a private index file, with which trees are built while the
// user's own index stays as it is. Close removes it.
type Index struct {
	repo Repo
	dir  string
	tree string // what the index held when it was last written as a tree
}

func (r Repo) scratch() string { return filepath.Join(r.Dir, "epicloop", ".scratch") }

// EmptyIndex returns an index with no entries. Each has a name of its own,
// because a git that outlives a killed step may still be using that step's.
func (r Repo) EmptyIndex() (*Index, error) {
	if err := os.MkdirAll(r.scratch(), 0o755); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(r.scratch(), "")
	return &Index{repo: r, dir: dir}, err
}

// CopyIndex returns a copy of the user's index, whose file times spare git from
// reading unchanged files.
func (r Repo) CopyIndex() (*Index, error) {
	x, err := r.EmptyIndex()
	if err != nil {
		return nil, err
	}
	if err := copyFile(filepath.Join(r.Dir, "index"), x.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		x.Close()
		return nil, fmt.Errorf("copy git's index: %w", err)
	}
	return x, nil
}

// copyFile keeps the time of modification, by which git knows which entries
// were written too recently to be trusted.
func copyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return err
	}
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// SweepIndexes removes the indexes that killed steps left more than a day ago.
func (r Repo) SweepIndexes() {
	entries, _ := os.ReadDir(r.scratch())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(filepath.Join(r.scratch(), entry.Name()))
		}
	}
}

// Close removes the index.
func (x *Index) Close() { _ = os.RemoveAll(x.dir) }

func (x *Index) path() string { return filepath.Join(x.dir, "index") }

func (x *Index) run(c call) (string, error) {
	c.env = append(c.env, "GIT_INDEX_FILE="+x.path())
	return x.repo.run(c)
}

// Snapshot writes the work tree as a tree, untracked files included. What the
// skip globs match keeps the index's version; the drop paths are left out.
func (x *Index) Snapshot(skip, drop []string) (tree string, err error) {
	var hidden []string
	var listing sync.WaitGroup
	if x.tree == "" {
		listing.Go(func() { hidden = x.repo.hidden() })
	}
	added, err := x.addAll(skip)
	if listing.Wait(); err == nil && len(hidden) > 0 {
		for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
			if _, err := x.run(call{args: []string{"update-index", "-z", flag, "--stdin"}, stdin: strings.Join(hidden, "\x00")}); err != nil {
				return "", err
			}
		}
		added, err = x.addAll(skip)
	}
	if err != nil {
		return "", err
	}
	if added == "" && len(drop) == 0 && x.tree != "" {
		return x.tree, nil
	}
	if len(drop) > 0 {
		if _, err := x.run(call{args: []string{"update-index", "-z", "--force-remove", "--stdin"}, stdin: strings.Join(drop, "\x00")}); err != nil {
			return "", err
		}
	}
	return x.write()
}

func (x *Index) addAll(skip []string) (added string, err error) {
	added, err = x.run(call{args: append([]string{"add", "--all", "--sparse", "--verbose"}, excluding(skip)...)})
	var failure *Error
	switch {
	case saidNo(err): // git's remark that a skip glob names an ignored folder
		return added, nil
	case errors.As(err, &failure) && strings.Contains(failure.Words, "does not have a commit"):
		failure.Words += "\nhint: that folder is a git repository with no commit; delete its .git, or list the folder in .gitignore"
	}
	return added, err
}

// hidden lists the files on disk whose changes the user's index tells git to
// overlook. The checks see those changes, so a snapshot must too.
func (r Repo) hidden() []string {
	out, _ := r.Run("ls-files", "-v", "-z")
	var paths []string
	for entry := range strings.SplitSeq(out, "\x00") {
		tag, path, _ := strings.Cut(entry, " ")
		if tag == "h" || tag == "S" || tag == "s" {
			if _, err := os.Lstat(filepath.Join(r.Root, path)); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func excluding(globs []string) []string {
	args := []string{"--", "."}
	for _, glob := range globs {
		args = append(args, ":(exclude,glob)"+glob)
	}
	return args
}

func (x *Index) write() (tree string, err error) {
	x.tree, err = x.run(call{args: []string{"write-tree"}})
	return x.tree, err
}

// set gives each path the new side of its change.
func (x *Index) set(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	_, err := x.run(setCall(changes))
	return err
}

func setCall(changes []Change) call {
	var entries strings.Builder
	for _, c := range changes {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", c.New.Mode, c.New.ID, c.Path)
	}
	return call{args: []string{"update-index", "-z", "--index-info"}, stdin: entries.String()}
}

// Snapshot is Index.Snapshot on a copy of the user's index.
func (r Repo) Snapshot(skip, drop []string) (tree string, err error) {
	x, err := r.CopyIndex()
	if err != nil {
		return "", err
	}
	defer x.Close()
	return x.Snapshot(skip, drop)
}

// SnapshotFolder writes one folder as a tree with nothing else in it, even if
// git ignores the folder. The skip globs start at the folder.
func (r Repo) SnapshotFolder(folder string, skip []string) (tree string, err error) {
	x, err := r.EmptyIndex()
	if err != nil {
		return "", err
	}
	defer x.Close()
	pathspecs := []string{"--", ":(literal)" + folder}
	for _, glob := range skip {
		// Git adds nothing if an exclusion does not begin as the other paths do.
		pathspecs = append(pathspecs, ":(exclude,glob)"+folder+"/"+glob)
	}
	if _, err := x.run(call{args: append([]string{"add", "--force", "--sparse"}, pathspecs...)}); err != nil {
		return "", err
	}
	return x.write()
}

// Build returns base with changes made to it.
func (r Repo) Build(base string, changes []Change) (tree string, err error) {
	x, err := r.EmptyIndex()
	if err != nil {
		return "", err
	}
	defer x.Close()
	if _, err := x.run(call{args: []string{"read-tree", base}}); err != nil {
		return "", err
	}
	if err := x.set(changes); err != nil {
		return "", err
	}
	return x.write()
}
