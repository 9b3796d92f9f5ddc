package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// The store holds raw bytes as plain files, named by their ids. It needs those
// only that git has no blob of, and those that must outlast git's housekeeping.

func (s Store) copyOf(raw string) string { return filepath.Join(s.Dir, "copies", raw) }

func (s Store) hasCopy(v version) bool {
	_, err := os.Lstat(s.copyOf(v.Raw))
	return v.read() && err == nil
}

// tempFile makes a file on the store's disk, which only the user can read.
func (s Store) tempFile() (*os.File, error) {
	dir := filepath.Join(s.Dir, "copies")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "new-")
}

// copyIn copies a file into the store, and returns the id of what it read.
func (s Store) copyIn(format objectFormat, path string) (raw string, err error) {
	tmp, err := s.tempFile()
	if err != nil {
		return "", err
	}
	defer os.Remove(tmp.Name())
	raw, err = format.hash(path, tmp)
	if err := errors.Join(err, tmp.Close()); err != nil {
		return "", err
	}
	return raw, os.Rename(tmp.Name(), s.copyOf(raw))
}

// A repository whose every file git converts, as with LFS or on Windows, must not
// be copied whole. These bound the copies that one look makes of committed files.
const (
	mostCopies      = 2000
	mostCopiedBytes = 200 << 20
)

// copyRaw copies the files whose bytes git's filters have changed. Of those that
// are committed as they stand, it takes the newest: they are the ones that the
// person may have worked on, and git can check the others out again.
func (w *Workspace) copyRaw(s *scan) error {
	var paths []string
	for path, seen := range s.seen {
		if f := w.files[path]; seen.now.filtered() && (f == nil || f.now != seen.now) && !w.store.hasCopy(seen.now) {
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(s.seen[b].stamp.written, s.seen[a].stamp.written) })
	copies, size := 0, int64(0)
	for _, path := range paths {
		seen := s.seen[path]
		if seen.now.Git.Exists() && seen.now.Git == seen.head {
			if copies, size = copies+1, size+seen.stamp.size; copies > mostCopies || size > mostCopiedBytes {
				continue
			}
		}
		raw, err := w.store.copyIn(w.Format, w.path(path))
		if err == nil {
			seen.now.Raw = raw
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// writeVersion writes a version's bytes: the raw ones if they were kept, and
// otherwise as git would check them out.
func (s Store) writeVersion(out io.Writer, path string, v version) error {
	switch {
	case s.hasCopy(v):
		file, err := os.Open(s.copyOf(v.Raw))
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(out, file)
		return err
	case !v.Git.Exists():
		return fmt.Errorf("no copy of %s was kept", path)
	case v.Raw == v.Git.ID || v.Git.Mode == "120000":
		return s.Repo.WriteBlob(out, v.Git.ID)
	}
	return s.Repo.WriteCheckedOut(out, v.Git.ID, path)
}

// spill writes a version's bytes to a temporary file, which the caller removes.
func (s Store) spill(path string, v version) (string, error) {
	tmp, err := s.tempFile()
	if err != nil {
		return "", err
	}
	if err := errors.Join(s.writeVersion(tmp, path, v), tmp.Close()); err != nil {
		_ = os.Remove(tmp.Name())
		return "", err
	}
	return tmp.Name(), nil
}

// copied returns a version once the store has its bytes. One that is known only
// through git is checked out for that.
func (w *Workspace) copied(path string, v version) (version, error) {
	if !v.onDisk() || w.store.hasCopy(v) {
		return v, nil
	}
	tmp, err := w.store.spill(path, v)
	if err != nil {
		return v, err
	}
	v.Raw, err = w.store.copyIn(w.Format, tmp)
	return v, errors.Join(err, os.Remove(tmp))
}

// Close forgets the workspaces of a run that is over, and deletes the copies that
// nothing kept refers to.
func (s Store) Close() error {
	if w, err := s.Open(MainName, s.Repo); err == nil {
		if err := w.keepStranded(); err != nil {
			return err
		}
		if w.Known() && (w.inCheck() || w.InTurn()) {
			_ = w.Look() // it keeps what was overwritten, and git's trouble must not stop a new run
		}
	}
	if err := os.RemoveAll(s.workspaceDir(MainName)); err != nil {
		return err
	}
	if others, _ := os.ReadDir(s.workspaceDir("")); len(others) > 0 {
		return nil // a scratch tree may still need its copies
	}
	lists, err := s.keptLists()
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, list := range lists {
		for _, f := range list.Files {
			needed[f.Version.Raw], needed[f.Before.Raw] = true, true
		}
	}
	copies, _ := os.ReadDir(s.copyOf(""))
	for _, entry := range copies {
		if !needed[entry.Name()] {
			_ = os.Remove(s.copyOf(entry.Name()))
		}
	}
	return nil
}

// MainName names the workspace that is the person's own work tree.
const MainName = "main"
