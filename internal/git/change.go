package git

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A File is one side of a change.
type File struct {
	Mode string `json:"mode"`
	ID   string `json:"id"`
}

// Exists reports whether this side has the path at all.
func (f File) Exists() bool { return f.Mode != "000000" }

// IsSubmodule reports whether this side is a link to another repository's commit.
func (f File) IsSubmodule() bool { return f.Mode == "160000" }

// A Change is the difference in one path, which is relative to the root and
// uses forward slashes.
type Change struct {
	Path     string
	Old, New File
}

// Reversed returns the changes that undo these.
func Reversed(changes []Change) []Change {
	undo := make([]Change, len(changes))
	for i, c := range changes {
		undo[i] = Change{c.Path, c.New, c.Old}
	}
	return undo
}

// Paths returns the paths of changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}

// treeOrEmpty lets "", the head of a branch with no commit, stand for no files.
func (r Repo) treeOrEmpty(id string) (string, error) {
	if id != "" {
		return id, nil
	}
	return r.Run("hash-object", "-t", "tree", "--stdin")
}

// Changes lists the paths that differ between two trees or commits, but for
// those that the skip globs match.
func (r Repo) Changes(from, to string, skip []string) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	from, err := r.treeOrEmpty(from)
	if err != nil {
		return nil, err
	}
	out, err := r.run(r.diffTree(skip, "-z", "--no-renames", from, to))
	return parseRaw(out), err
}

// HeadSince returns the head's commit, and all that differs from an earlier one.
// That takes one call of git if the earlier one is its only parent.
func (r Repo) HeadSince(earlier string) (commit string, changes []Change, err error) {
	out, err := r.run(r.diffTree(nil, "-z", "--no-renames", "--always", "--parents", "HEAD"))
	if err != nil {
		return "", nil, err
	}
	header, raw, _ := strings.Cut(out, "\x00")
	commit, parents, _ := strings.Cut(header, " ")
	if parents == earlier && earlier != "" {
		return commit, parseRaw(raw), nil
	}
	changes, err = r.Changes(earlier, commit, nil)
	return commit, changes, err
}

// diffTree gives git no index, which it would read whole and has no use for.
// Nor does it see the work tree, where a .gitattributes could call any file binary.
func (r Repo) diffTree(skip []string, args ...string) call {
	return call{
		args: slices.Concat([]string{"diff-tree", "-r"}, args, excluding(skip)),
		env:  []string{"GIT_DIR=" + r.Dir, "GIT_INDEX_FILE=" + filepath.Join(r.scratch(), "none")},
		dir:  r.Dir,
	}
}

// parseRaw reads ":oldmode newmode oldid newid status", then the path.
func parseRaw(out string) []Change {
	var changes []Change
	for items := fields(out); len(items) >= 2; items = items[2:] {
		if f := strings.Fields(strings.TrimPrefix(items[0], ":")); len(f) == 5 {
			changes = append(changes, Change{items[1], File{f[0], f[2]}, File{f[1], f[3]}})
		}
	}
	return changes
}

// Patch returns the diff of two trees or commits, cut at limit bytes.
func (r Repo) Patch(from, to string, skip []string, limit int) (patch []byte, whole bool, err error) {
	if from == to {
		return nil, true, nil
	}
	if from, err = r.treeOrEmpty(from); err != nil {
		return nil, false, err
	}
	out := &firstBytes{room: limit}
	c := r.diffTree(skip, "-p", "-M", "-U3", "--no-color", from, to)
	c.stdout = out
	_, err = r.run(c)
	return out.kept.Bytes(), out.room >= 0, err
}

type firstBytes struct {
	kept bytes.Buffer
	room int
}

func (w *firstBytes) Write(p []byte) (int, error) {
	w.kept.Write(p[:min(len(p), max(w.room, 0))])
	w.room -= len(p)
	return len(p), nil
}

// Checkout gives the work tree the new side of each change. It leaves
// submodules alone, and never deletes a file that git ignores by then: that is
// a user's file which a change to .gitignore had brought into view.
func (r Repo) Checkout(changes []Change) error {
	var writes []Change
	var deletes []string
	for _, c := range changes {
		switch {
		case c.Old.IsSubmodule() || c.New.IsSubmodule():
		case c.New.Exists():
			writes = append(writes, c)
		default:
			deletes = append(deletes, c.Path)
		}
	}
	if err := r.writeFiles(writes); err != nil {
		return err
	}
	// A folder that became a file or a link took its content with it.
	deletes = slices.DeleteFunc(deletes, func(p string) bool {
		for dir := path.Dir(p); dir != "."; dir = path.Dir(dir) {
			if info, err := os.Lstat(filepath.Join(r.Root, dir)); err == nil && !info.IsDir() {
				return true
			}
		}
		return false
	})
	// Ignore rules that are themselves being deleted must protect nothing.
	rules := slices.DeleteFunc(slices.Clone(deletes), func(p string) bool { return path.Base(p) != ".gitignore" })
	if err := r.deleteFiles(rules, nil); err != nil {
		return err
	}
	ignored, err := r.checkIgnore(deletes, nil, "--no-index") // the agent may have staged it
	if err != nil {
		return err
	}
	return r.deleteFiles(deletes, ignored)
}

// writeFiles has git write the files aside and then moves each into place, so
// that a full disk never leaves half of one.
func (r Repo) writeFiles(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	x, err := r.EmptyIndex()
	if err != nil {
		return err
	}
	defer x.Close()
	if err := x.set(changes); err != nil {
		return err
	}
	aside := filepath.Join(x.dir, "files")
	if _, err := x.run(call{args: []string{"checkout-index", "--all", "--force", "--prefix=" + filepath.ToSlash(aside) + "/"}}); err != nil {
		return err
	}
	for _, c := range changes {
		if r.moveIn(filepath.Join(aside, c.Path), c.Path) != nil {
			// A linked worktree may be on another disk than its git directory.
			_, err = x.run(call{args: []string{"checkout-index", "--all", "--force"}, lasting: true})
			return err
		}
	}
	return nil
}

// moveIn puts a file at a path of the work tree, in place of whatever is in its
// way. It follows no link.
func (r Repo) moveIn(file, to string) error {
	target := r.Root
	for name := range strings.SplitSeq(to, "/") {
		if info, err := os.Lstat(target); err == nil && !info.IsDir() && target != r.Root {
			if err := os.Remove(target); err != nil {
				return err
			}
		}
		target = filepath.Join(target, name)
	}
	if info, err := os.Lstat(target); err == nil && info.IsDir() {
		if err := os.RemoveAll(target); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return os.Rename(file, target)
}

// deleteFiles removes files, and the folders that this leaves empty.
func (r Repo) deleteFiles(paths, keep []string) error {
	slices.Sort(keep)
	for _, p := range paths {
		file := filepath.Join(r.Root, filepath.FromSlash(p))
		_, kept := slices.BinarySearch(keep, p)
		if info, err := os.Lstat(file); kept || err != nil || info.IsDir() {
			continue
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		dir := filepath.Dir(file)
		for dir != r.Root && os.Remove(dir) == nil {
			dir = filepath.Dir(dir)
		}
	}
	return nil
}

// FilesUnder returns a tree's files below a folder, as changes that create them.
func (r Repo) FilesUnder(tree, folder string) ([]Change, error) {
	empty, err := r.treeOrEmpty("")
	if err != nil || tree == "" {
		return nil, err
	}
	out, err := r.Run("diff-tree", "-r", "-z", empty, tree, "--", ":(literal)"+folder)
	return parseRaw(out), err
}
