package git

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An Index is a private index file, with which trees are built while the
// user's own index stays as it is. Close removes it.
type Index struct {
	repo Repo
	dir  string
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

// IndexOf returns an index that holds a tree. If SaveAs left one at the path
// saved, it takes that file, which is quicker than reading the tree.
func (r Repo) IndexOf(tree, saved string) (*Index, error) {
	x, err := r.EmptyIndex()
	if err != nil || os.Rename(saved, x.path()) == nil {
		return x, err
	}
	if err := x.Reset(tree); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// SaveAs moves the index file to a path, for IndexOf. If that fails, IndexOf
// reads the tree instead.
func (x *Index) SaveAs(path string) { _ = os.Rename(x.path(), path) }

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

// run turns off the settings with which git would overlook a file, or refuse one
// for its line ends.
func (x *Index) run(c call) (string, error) {
	c.config = append(c.config, "core.safecrlf=false", "core.ignoreStat=false", "core.fsmonitor=false",
		"core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false")
	c.env = append(c.env, "GIT_INDEX_FILE="+x.path())
	return x.repo.run(c)
}

// Reset makes the index hold a tree or commit, or nothing if that is "".
func (x *Index) Reset(tree string) error {
	args := []string{"read-tree", "--reset", tree}
	if tree == "" {
		args = []string{"read-tree", "--empty"}
	}
	_, err := x.run(call{args: args})
	return err
}

// Set gives each path the new side of its change.
func (x *Index) Set(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	_, err := x.run(setCall(changes))
	return err
}

func setCall(changes []Change) call {
	var entries strings.Builder
	for _, c := range changes {
		if c.New.Exists() {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", c.New.Mode, c.New.ID, c.Path)
		} else if c.Old.Exists() {
			fmt.Fprintf(&entries, "0 %s\t%s\x00", c.Old.ID, c.Path) // git wants some id, and ignores it
		}
	}
	return call{args: []string{"update-index", "-z", "--index-info"}, stdin: entries.String()}
}

// Add stages files of the work tree as "git add" would. One that has vanished is
// taken out of the index.
func (x *Index) Add(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := x.run(call{args: []string{"update-index", "-z", "--add", "--remove", "--replace", "--stdin"}, stdin: strings.Join(paths, "\x00")})
	return err
}

// SetWithContents is Set, after staging a few files, by their paths, that the work
// tree does not hold yet.
func (x *Index) SetWithContents(changes []Change, contents map[string][]byte) error {
	if len(contents) == 0 {
		return x.Set(changes)
	}
	dir, adds := filepath.Join(x.dir, "files"), []string{"--add", "--replace"}
	for path, content := range contents {
		file, mode := filepath.Join(dir, filepath.FromSlash(path)), fs.FileMode(0o644)
		if info, err := os.Stat(filepath.Join(x.repo.Root, filepath.FromSlash(path))); err == nil {
			mode = info.Mode().Perm() // which the file keeps when it is written
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, mode)); err != nil {
			return err
		}
		adds = append(adds, "./"+path)
	}
	c := setCall(changes)
	c.args = slices.Insert(c.args, 1, adds...) // update-index acts on its arguments in order
	c.dir, c.env = dir, []string{"GIT_DIR=" + x.repo.Dir, "GIT_WORK_TREE=" + dir}
	_, err := x.run(c)
	return err
}

// AddFolder stages a folder as the work tree holds it, but for some paths and what
// git ignores.
func (x *Index) AddFolder(folder string, except ...string) error {
	args := []string{"add", "--all", "--sparse", "--", ":(literal)" + folder}
	for _, path := range except {
		if strings.HasPrefix(path, folder+"/") { // with any other exclusion, git would add nothing
			args = append(args, ":(exclude,literal)"+path)
		}
	}
	_, err := x.run(call{args: args})
	if saidNo(err) { // git's word that the whole folder is ignored
		return nil
	}
	return err
}

// Write stores the index as a tree.
func (x *Index) Write() (tree string, err error) {
	// Without --missing-ok, git looks up every file beside one that changed.
	return x.run(call{args: []string{"write-tree", "--missing-ok"}})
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
	return x.Write()
}

// Build returns base with changes made to it.
func (r Repo) Build(base string, changes []Change) (tree string, err error) {
	if len(changes) == 0 {
		return base, nil
	}
	x, err := r.IndexOf(base, "")
	if err != nil {
		return "", err
	}
	defer x.Close()
	if err := x.Set(changes); err != nil {
		return "", err
	}
	return x.Write()
}
