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

func (f File) isSubmodule() bool { return f.Mode == "160000" }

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
	out, err := r.Run(append([]string{"diff-tree", "-r", "-z", "--no-renames", from, to}, excluding(skip)...)...)
	return parseRaw(out), err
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
	_, err = r.run(call{args: append([]string{"diff-tree", "-r", "-p", "-M", "-U3", "--no-color", from, to}, excluding(skip)...), stdout: out})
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
	written := map[string]bool{}
	for _, c := range changes {
		switch {
		case c.Old.isSubmodule() || c.New.isSubmodule():
		case c.New.Exists():
			writes, written[c.Path] = append(writes, c), true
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
			if written[dir] {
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
	ignored, err := r.Ignored(deletes...)
	if err != nil {
		return err
	}
	return r.deleteFiles(deletes, ignored)
}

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
	_, err = x.run(call{args: []string{"checkout-index", "--all", "--force"}})
	return err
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
