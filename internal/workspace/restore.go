package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Kept is one set of files that can be restored.
type Kept struct {
	Name    string    `json:"name"`
	At      time.Time `json:"at"`
	Files   []string  `json:"files"`
	Ref     string    `json:"ref"` // empty for versions of the person's files
	Command string    `json:"command"`
}

// List returns all that is kept, oldest first.
func (s Store) List() ([]Kept, error) {
	refs, err := s.Repo.Refs(s.RefPrefix())
	if err != nil {
		return nil, err
	}
	all := []Kept{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(s.keptNames("*"), refs...)))) {
		list, err := s.kept(name)
		if err != nil {
			return nil, err
		}
		kept := Kept{Name: name, At: list.At, Command: s.RestoreCommand(name)}
		for _, f := range list.Files {
			kept.Files = append(kept.Files, string(f.Path))
		}
		if slices.Contains(refs, name) {
			kept.Ref = s.RefPrefix() + name
		}
		if len(kept.Files) > 0 {
			all = append(all, kept)
		}
	}
	slices.SortStableFunc(all, func(a, b Kept) int { return a.At.Compare(b.At) })
	return all, nil
}

// kept returns the files of a name. Where there is only a ref, they are as git has them.
func (s Store) kept(kept string) (*keptList, error) {
	if list, err := s.loadKept(kept); list != nil || err != nil {
		return list, err
	}
	ref := s.RefPrefix() + kept
	seconds, err := s.Repo.Run("log", "-1", "--no-show-signature", "--format=%ct", ref, "--")
	if err != nil {
		return nil, err
	}
	unix, _ := strconv.ParseInt(seconds, 10, 64)
	list := &keptList{Name: kept, At: time.Unix(unix, 0).UTC()}
	changes, err := s.Repo.Changes(s.Repo.Resolve(ref+"^"), ref, s.Skip)
	for _, c := range changes {
		list.Files = append(list.Files, keptFile{Path: name(c.Path), Version: throughGit(c.New), Before: throughGit(c.Old)})
	}
	return list, err
}

// Restored is what a restore did, as lists of paths.
type Restored struct {
	Name    string   `json:"name"`
	Written []string `json:"written"` // or deleted, where the work deletes the file
	Merged  []string `json:"merged"`  // with edits that were made since
	Beside  []string `json:"beside"`  // new files, next to ones that hold something else
	Missed  []string `json:"missed"`  // left as they are
}

// Restore brings kept files back into the person's work tree, and overwrites none
// of their edits. A task's id stands for its latest shelved work.
func (s Store) Restore(wanted string) (Restored, error) {
	all, err := s.List()
	if err != nil {
		return Restored{}, err
	}
	wanted = strings.TrimPrefix(wanted, s.RefPrefix())
	r := Restored{Written: []string{}, Merged: []string{}, Beside: []string{}, Missed: []string{}}
	for _, kept := range all {
		if strings.EqualFold(kept.Name, wanted) || strings.EqualFold(path.Dir(kept.Name), wanted) {
			r.Name = kept.Name
		}
	}
	if r.Name == "" {
		return r, fmt.Errorf("nothing is kept as %q\nhint: \"epicloop restore --slug %s\" lists all that is kept", wanted, s.Slug)
	}
	list, err := s.kept(r.Name)
	if err != nil {
		return r, err
	}
	// A workspace of its own, since the run may have the main one open.
	w, err := s.Open("restore", s.Repo)
	if err != nil {
		return r, err
	}
	if err := cmp.Or(w.readFormat(), w.keepStranded()); err != nil {
		return r, err
	}
	// Deletions go first, for a file may stand where a folder is to come.
	slices.SortStableFunc(list.Files, func(a, b keptFile) int { return min(len(a.Version.Raw), 1) - min(len(b.Version.Raw), 1) })
	for _, f := range list.Files {
		if err := w.restoreFile(f, &r); err != nil {
			return r, err
		}
	}
	return r, os.RemoveAll(w.dir)
}

func (w *Workspace) restoreFile(f keptFile, r *Restored) error {
	path := string(f.Path)
	now, err := w.onDisk(path)
	if err != nil {
		return err
	}
	if f.Version, err = w.copied(path, f.Version); err != nil {
		r.Missed = append(r.Missed, path)
		return nil //nolint:nilerr // The other files can still be had.
	}
	f.Before, _ = w.copied(path, f.Before) // without a copy, it matches no file and merges with none
	try := func(into *[]string, s swap) (bool, error) {
		done, _, err := w.swapFiles([]swap{s})
		*into = append(*into, done...)
		return len(done) > 0, err
	}
	if now.holds(f.Version) {
		return nil
	}
	if !now.onDisk() || now.holds(f.Before) {
		if ok, err := try(&r.Written, swap{path, now, f.Version}); ok || err != nil {
			return err
		}
	} else if merged, ok := w.merged(f, now); merged == now {
		return nil
	} else if ok {
		if _, err := w.store.copyIn(w.Format, w.path(path)); err != nil {
			return err
		}
		if _, err := w.keep([]keptFile{{Path: f.Path, Version: now}}); err != nil {
			return err
		}
		if ok, err := try(&r.Merged, swap{path, now, merged}); ok || err != nil {
			return err
		}
	}
	beside := path + ".restored"
	for n := 2; w.lstat(beside, map[string]bool{".": true}) != nil; n++ {
		if there, _ := w.onDisk(beside); there.onDisk() && there.holds(f.Version) {
			r.Beside = append(r.Beside, beside)
			return nil
		}
		beside = fmt.Sprintf("%s.restored-%d", path, n)
	}
	if f.Version.onDisk() {
		if ok, err := try(&r.Beside, swap{path: beside, to: f.Version}); ok || err != nil {
			return err
		}
	}
	r.Missed = append(r.Missed, path)
	return nil
}

// holds reports whether a file on disk is a kept version, whose mode may be unknown.
func (v version) holds(kept version) bool {
	return v.Raw == kept.Raw && (v.Mode == kept.Mode || kept.Mode == 0)
}

// merged merges the kept work on a text file into the file on disk, and returns the
// result as a version in the store. Modes merge as lines do.
func (w *Workspace) merged(f keptFile, now version) (version, bool) {
	path, mode := string(f.Path), now.Mode
	if f.Version.Mode != 0 && f.Before.Mode != 0 && f.Version.Mode != f.Before.Mode && f.Version.Mode != mode {
		if mode != f.Before.Mode {
			return version{}, false
		}
		mode = f.Version.Mode
	}
	before, errBefore := w.store.spill(path, f.Before)
	defer os.Remove(before)
	work, errWork := w.store.spill(path, f.Version)
	defer os.Remove(work)
	if errors.Join(errBefore, errWork) != nil || f.Version.Git.Mode == "120000" || (now.Mode|mode)&fs.ModeSymlink != 0 {
		return version{}, false
	}
	content, ok := w.MergeFiles(before, w.path(path), work)
	if !ok || os.WriteFile(work, content, 0o600) != nil {
		return version{}, false
	}
	raw, err := w.store.copyIn(w.Format, work)
	return version{Raw: raw, Mode: mode}, err == nil
}
