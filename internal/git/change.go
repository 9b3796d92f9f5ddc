package git

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// A File is one side of a change. The zero File is a path that does not exist.
type File struct {
	Mode string `json:"mode"`
	ID   string `json:"id"`
}

// Exists reports whether this side has the path at all.
func (f File) Exists() bool { return f.Mode != "" }

// IsSubmodule reports whether this side is a link to another repository's commit.
func (f File) IsSubmodule() bool { return f.Mode == "160000" }

// A Change is the difference in one path, which is relative to the root and
// uses forward slashes.
type Change struct {
	Path     string
	Old, New File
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
	if to, err = r.treeOrEmpty(to); err != nil {
		return nil, err
	}
	out, err := r.run(r.diffTree(skip, "-z", "--no-renames", from, to))
	return parseRaw(out), err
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
			changes = append(changes, Change{items[1], side(f[0], f[2]), side(f[1], f[3])})
		}
	}
	return changes
}

func side(mode, id string) File {
	if mode == "000000" {
		return File{}
	}
	return File{mode, id}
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

// FilesUnder returns a tree's files below a folder, as changes that create them.
func (r Repo) FilesUnder(tree, folder string) ([]Change, error) {
	empty, err := r.treeOrEmpty("")
	if err != nil || tree == "" {
		return nil, err
	}
	out, err := r.Run("diff-tree", "-r", "-z", empty, tree, "--", ":(literal)"+folder)
	return parseRaw(out), err
}

// WriteBlob writes a blob as git stores it.
func (r Repo) WriteBlob(to io.Writer, id string) error {
	_, err := r.run(call{args: []string{"cat-file", "blob", id}, stdout: to})
	return err
}

// StoreBlob makes a blob of a text, and returns its id.
func (r Repo) StoreBlob(text string) (string, error) {
	return r.run(call{args: []string{"hash-object", "-w", "--stdin"}, stdin: text})
}

// WriteCheckedOut writes a blob as git would check it out at a path: through the
// path's filter, and with its line ends converted.
func (r Repo) WriteCheckedOut(to io.Writer, id, path string) error {
	_, err := r.run(call{args: []string{"cat-file", "--filters", "--path=" + path, id}, stdout: to})
	return err
}

func excluding(globs []string) []string {
	args := []string{"--", "."}
	for _, glob := range globs {
		args = append(args, ":(exclude,glob)"+glob)
	}
	return args
}
