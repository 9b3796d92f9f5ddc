package installs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A copier makes the scratch tree's form of one install. The install has a move
// of its own, for the original may be a link to a folder elsewhere.
type copier struct{ install, trees move }

// clone makes a folder again. Most files become hard links, which installers
// replace and do not write through. Symbolic links to the packages would be
// quicker, but tools follow them out of the scratch tree: Vite then refuses to
// load the file, and npm runs the package's scripts in the original.
func (c copier) clone(source, target string) error {
	entries, err := os.ReadDir(source)
	if err == nil {
		err = os.Mkdir(target, 0o755)
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		var err error
		switch from, to := filepath.Join(source, entry.Name()), filepath.Join(target, entry.Name()); {
		case isCache(to):
		case isLink(entry):
			err = c.relink(from, to)
		case entry.IsDir():
			err = c.clone(from, to)
		case !entry.Type().IsRegular():
		case c.isGenerated(from):
			err = c.rewrite(from, to)
		default:
			err = linkOrCopy(from, to)
		}
		// A program that is running in the original may remove a file meanwhile.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// isCache reports whether a path is one of the hidden entries in which tools
// keep what holds only for one tree, and not one that packages need to run.
func isCache(path string) bool {
	switch name := filepath.Base(path); name {
	case ".bin", ".pnpm", ".bun", ".store", ".prisma", ".yarn-state.yml":
		return false
	default:
		return name[0] == '.' && filepath.Base(filepath.Dir(path)) == "node_modules"
	}
}

// isGenerated reports whether a file is where installers write their own:
// scripts, path files, autoloaders and clients. These name the project's
// folder, and may be written again in place.
func (c copier) isGenerated(file string) bool {
	switch folder := filepath.Dir(file); filepath.Base(folder) {
	case ".bin", "bin", "Scripts", "site-packages", "composer":
		return true
	default:
		return folder == c.install.from || filepath.Base(file) == "direct_url.json" || filepath.Base(filepath.Dir(folder)) == ".prisma"
	}
}

// isLink counts Windows' junctions, which Go calls irregular.
func isLink(entry fs.DirEntry) bool { return entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

// relink makes a link again. If it led into the original it leads into the
// scratch tree, and otherwise to where it did.
func (c copier) relink(source, target string) error {
	aim, err := os.Readlink(source)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(aim) {
		aim = filepath.Join(filepath.Dir(source), aim)
	}
	for _, m := range []move{c.install, c.trees} {
		if moved, ok := m.path(aim); ok {
			if aim, err = filepath.Rel(filepath.Dir(target), moved); err != nil {
				return err
			}
			break
		}
	}
	return os.Symlink(aim, target)
}

// programBytes is the size past which a file is taken for a compiled program.
const programBytes = 8 << 20

// rewrite copies a file, with the paths in it moved if it is text.
func (c copier) rewrite(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.Size() > programBytes {
		return linkOrCopy(source, target)
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if bytes.IndexByte(content, 0) < 0 {
		content = c.moveText(content)
	}
	return os.WriteFile(target, content, info.Mode().Perm())
}

func (c copier) moveText(content []byte) []byte {
	install, trees := c.install, c.trees
	if _, inside := trees.path(install.from); inside {
		content = trees.text(content)
	} else {
		content = install.text(trees.text(content))
	}
	// The kernel reads no space in an interpreter's path, and only a short one.
	// These lines mean the same to sh, and are a string to Python.
	first, rest, _ := strings.Cut(string(content), "\n")
	if program, ok := strings.CutPrefix(first, "#!"+install.to); ok && !strings.Contains(program, " ") && (len(first) > 127 || strings.Contains(first, " ")) {
		quoted := `"` + strings.NewReplacer(`"`, `\"`, "$", `\$`, "`", "\\`").Replace(install.to+program) + `"`
		return []byte("#!/bin/sh\n'''exec' " + quoted + " \"$0\" \"$@\"\n' '''\n" + rest)
	}
	return content
}

// linkOrCopy makes a hard link, or a copy where there can be none, as on
// another file system.
func linkOrCopy(source, target string) error {
	if os.Link(source, target) == nil {
		return nil
	}
	return copyFile(source, target)
}

func copyFile(source, target string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	// Python's compiled files hold only while their sources keep their times.
	return errors.Join(err, out.Close(), os.Chtimes(target, info.ModTime(), info.ModTime()))
}
