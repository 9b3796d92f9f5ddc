package git

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"epicloop/internal/ahead"
)

// An Index is a private index file, with which trees are built while the
// user's own index stays as it is. Close removes it.
type Index struct {
	repo Repo
	dir  string
	tree string // stands for what the last scan left in the index; empty until it is known
	// staged, if set, is how the index differs from the commit stagedOn.
	staged   func() ([]Change, error)
	stagedOn string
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
	if err := x.scan(skip, drop); err != nil {
		return "", err
	}
	return x.write()
}

// SnapshotSince is Snapshot, and also lists what differs from an earlier one, but
// for the skip globs. If nothing does, it returns the earlier tree. Changed
// says whether a difference is likely, which decides only how long this takes.
func (x *Index) SnapshotSince(earlier string, changed bool, skip, drop []string) (tree string, changes []Change, err error) {
	if err := x.scan(skip, drop); err != nil || x.tree == earlier {
		return earlier, nil, err
	}
	compare := ahead.Start(func() ([]Change, error) { return x.against(earlier, skip...) })
	if changed {
		_, _ = x.write() // a failure shows below
	}
	if changes, err = compare(); err != nil {
		return "", nil, err
	}
	if len(changes) == 0 {
		x.tree = earlier
	}
	tree, err = x.write()
	return tree, changes, err
}

// scan brings the index in line with the work tree.
func (x *Index) scan(skip, drop []string) error {
	x.staged = nil
	listed := func() ([]string, error) { return nil, nil }
	if x.tree == "" {
		listed = ahead.Start(x.repo.hidden)
	}
	added, err := x.addAll(skip)
	hidden, listErr := listed()
	if err = cmp.Or(err, listErr); err == nil && len(hidden) > 0 {
		for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
			if _, err := x.run(call{args: []string{"update-index", "-z", flag, "--stdin"}, stdin: strings.Join(hidden, "\x00")}); err != nil {
				return err
			}
		}
		added, err = x.addAll(skip)
	}
	if added != "" || len(drop) > 0 {
		x.tree = ""
	}
	if err == nil && len(drop) > 0 {
		_, err = x.run(call{args: []string{"update-index", "-z", "--force-remove", "--stdin"}, stdin: strings.Join(drop, "\x00")})
	}
	return err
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
func (r Repo) hidden() ([]string, error) {
	out, err := r.Run("ls-files", "-v", "-z")
	var paths []string
	for entry := range strings.SplitSeq(out, "\x00") {
		tag, path, _ := strings.Cut(entry, " ")
		if tag == "h" || tag == "S" || tag == "s" {
			if _, err := os.Lstat(filepath.Join(r.Root, path)); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths, err
}

func excluding(globs []string) []string {
	args := []string{"--", "."}
	for _, glob := range globs {
		args = append(args, ":(exclude,glob)"+glob)
	}
	return args
}

func (x *Index) write() (tree string, err error) {
	if x.tree == "" {
		// Without --missing-ok, git looks up every file beside one that changed.
		x.tree, err = x.run(call{args: []string{"write-tree", "--missing-ok"}})
	}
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
