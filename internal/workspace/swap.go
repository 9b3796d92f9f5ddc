package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/robustio"

	"epicloop/internal/prose"
)

// A swap replaces one version of a file with another. Either may be no file.
type swap struct {
	path     string
	from, to version
}

// swapFiles is the one way in which files of a work tree are changed. It moves
// each file aside before it reads it, so that no save can come between the reading
// and the replacing, and it never writes over anything. A file that is not the
// version expected, or whose replacement cannot be had, stays as it is.
func (w *Workspace) swapFiles(swaps []swap) (done, stayed []string, err error) {
	if err := w.keepStranded(); err != nil {
		return nil, nil, err
	}
	ready := map[string]string{}
	defer func() {
		for _, tmp := range ready {
			_ = os.Remove(tmp)
		}
	}()
	// The new files are written first, so that a full disk stops this before it has begun.
	swaps = slices.DeleteFunc(slices.Clone(swaps), func(s swap) bool {
		skip := s.from.Git.IsSubmodule() || s.to.Git.IsSubmodule()
		if s.to.onDisk() && !skip && err == nil {
			var failure error
			if ready[s.path], failure = w.prepare(s.path, s.to); errors.As(failure, new(*fs.PathError)) {
				err = failure
			}
			skip = failure != nil // as when a filter lacks the content
		}
		if skip {
			stayed = append(stayed, s.path)
		}
		return skip
	})
	if err != nil {
		return nil, nil, err
	}
	// All go before any comes, for a folder may become a file, and on some disks
	// two names that differ in case are one file.
	var cleared []swap
	for _, s := range swaps {
		gone, failure := w.moveAside(s)
		if err = failure; err != nil {
			break // those that have gone must still get their replacements
		} else if gone {
			cleared = append(cleared, s)
		} else {
			stayed = append(stayed, s.path)
		}
	}
	w.removeEmptied(cleared)
	for _, s := range cleared {
		if !s.to.onDisk() || w.place(ready[s.path], s.path) {
			done = append(done, s.path)
		} else {
			stayed = append(stayed, s.path)
		}
	}
	slices.Sort(stayed)
	return done, stayed, err
}

// removeEmptied removes the folders that swaps leave empty. One that is about to
// get a file stays, with its mode.
func (w *Workspace) removeEmptied(swaps []swap) {
	needed := map[string]bool{".": true}
	for _, s := range swaps {
		for dir := path.Dir(s.path); s.to.onDisk() && !needed[dir]; dir = path.Dir(dir) {
			needed[dir] = true
		}
	}
	for _, s := range swaps {
		for dir := path.Dir(s.path); !needed[dir] && w.isFolder(dir, map[string]bool{".": true}) && os.Remove(w.path(dir)) == nil; {
			dir = path.Dir(dir)
		}
	}
}

// prepare writes a version as a temporary file or link, with its mode.
func (w *Workspace) prepare(path string, v version) (string, error) {
	tmp, err := w.store.spill(path, v)
	if err != nil {
		return "", err
	}
	mode := v.Mode
	if mode == 0 {
		mode = map[string]fs.FileMode{"100644": 0o644, "100755": 0o755, "120000": fs.ModeSymlink}[v.Git.Mode]
		if f := w.files[path]; f != nil && f.now.read() && gitMode(f.now.Mode) == v.Git.Mode {
			mode = f.now.Mode // git keeps no more of a mode than its executable bit
		}
	}
	if mode&fs.ModeSymlink == 0 {
		_ = os.Chmod(tmp, mode.Perm()) // some disks keep no modes
		return tmp, nil
	}
	target, err := os.ReadFile(tmp)
	if err != nil || os.Symlink(string(target), tmp+".link") != nil {
		return tmp, err // without links, git too writes the target as a file
	}
	return tmp + ".link", os.Remove(tmp)
}

func (w *Workspace) asideDir() string { return filepath.Join(w.dir, "aside") }

// moveAside clears a path that holds the version expected, and reports whether
// the path is now free. The bytes go to the store.
func (w *Workspace) moveAside(s swap) (free bool, err error) {
	info := w.lstat(s.path, map[string]bool{".": true})
	if info == nil || info.IsDir() || !s.from.onDisk() {
		return true, nil // whatever is in the way shows when the new file is placed
	}
	if !s.from.read() || info.Mode()&keptModes != s.from.Mode {
		return false, nil
	}
	aside := filepath.Join(w.asideDir(), filepath.FromSlash(s.path))
	if err := errors.Join(os.MkdirAll(filepath.Dir(aside), 0o700), move(w.path(s.path), aside)); errors.Is(err, fs.ErrNotExist) {
		return true, nil // it has just gone
	} else if err != nil {
		return false, err
	}
	raw, err := w.store.copyIn(w.Format, aside)
	if err != nil || raw != s.from.Raw { // in the second case it was saved since the last look
		return false, errors.Join(err, w.keepStranded())
	}
	return true, os.RemoveAll(w.asideDir())
}

// place moves a file to a path of the work tree, if nothing is there and no link
// leads there. It reports whether it did.
func (w *Workspace) place(file, path string) bool {
	target := w.path(path)
	for dir := filepath.Dir(target); dir != w.Root; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			return false
		}
	}
	if os.MkdirAll(filepath.Dir(target), 0o777) != nil {
		return false
	}
	// Unlike a rename, a link fails if the name is taken. Not every disk has links.
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && os.Link(file, target) == nil {
		return os.Remove(file) == nil
	}
	_, err := os.Lstat(target)
	return errors.Is(err, fs.ErrNotExist) && move(file, target) == nil
}

// move renames a file or a link, also from one disk to another.
func move(from, to string) error {
	if robustio.Rename(from, to) == nil {
		return nil
	}
	if target, err := os.Readlink(from); err == nil {
		if err := os.Symlink(target, to); err != nil {
			return err
		}
		return os.Remove(from)
	}
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return err
	}
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	if err := errors.Join(err, dst.Close(), src.Close()); err != nil {
		return errors.Join(err, os.Remove(to))
	}
	if now, err := os.Lstat(from); err == nil && stampOf(now) != stampOf(info) {
		return errors.Join(fmt.Errorf("%s was saved while it was being moved", from), os.Remove(to))
	}
	return os.Remove(from)
}

// keepStranded returns the files that were moved aside and got no further, as
// after a crash. One whose place is taken is kept instead.
func (w *Workspace) keepStranded() error {
	var stranded []keptFile
	err := filepath.WalkDir(w.asideDir(), func(aside string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		rel, _ := filepath.Rel(w.asideDir(), aside)
		if rel = filepath.ToSlash(rel); err != nil || w.place(aside, rel) {
			return err
		}
		raw, err := w.store.copyIn(w.Format, aside)
		stranded = append(stranded, keptFile{Path: name(rel), Version: version{Raw: raw, Mode: info.Mode() & keptModes}})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	kept, err := w.keep(stranded)
	if err != nil {
		return err
	}
	for _, f := range stranded {
		w.notice("%s was saved while it was being moved. To have the earlier version back: %s", prose.Path(string(f.Path)), w.store.RestoreCommand(kept))
	}
	return os.RemoveAll(w.asideDir())
}
