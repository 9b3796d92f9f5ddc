package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// yours starts the names under which versions of the person's files are kept.
const yours = "yours"

// A keptList is a set of files that was kept at one time, under a name such as
// "T3/1" or "yours/2". A task's work is also a ref of that name.
type keptList struct {
	Version int        `json:"version"`
	Name    string     `json:"name"`
	At      time.Time  `json:"at"`
	Files   []keptFile `json:"files"`
}

type keptFile struct {
	Path    name    `json:"path"`
	Version version `json:"version,omitzero"` // zero for a file that the work deletes
	// Before is the version that a task's work started from, or that a discard left.
	Before version `json:"before,omitzero"`
}

// RefPrefix starts the refs that hold an epic's shelved work.
func (s Store) RefPrefix() string { return "refs/epicloop/" + s.Slug + "/" }

// RestoreCommand returns the command that brings back what is kept under a name.
func (s Store) RestoreCommand(name string) string {
	return fmt.Sprintf("epicloop restore %s --slug %s", name, s.Slug)
}

func (s Store) keptPath(name string) string {
	return filepath.Join(s.Dir, "kept", filepath.FromSlash(name)+".json")
}

func (s Store) saveKept(list keptList) error {
	list.Version, list.At = 1, time.Now().UTC()
	content, err := json.Marshal(list)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.keptPath(list.Name)), 0o700); err != nil {
		return err
	}
	return replaceFile(s.keptPath(list.Name), content)
}

// loadKept returns the list of this name, or nil if there is none.
func (s Store) loadKept(name string) (*keptList, error) {
	content, err := os.ReadFile(s.keptPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	list := &keptList{}
	if err == nil && len(content) > 0 {
		err = json.Unmarshal(content, list)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.keptPath(name), err)
	}
	return list, nil
}

// keptNames lists the names that have a list, below a group such as "T3", or all
// of them if that is "*".
func (s Store) keptNames(group string) []string {
	files, _ := fs.Glob(os.DirFS(filepath.Join(s.Dir, "kept")), group+"/*.json")
	for i, file := range files {
		files[i] = strings.TrimSuffix(file, ".json")
	}
	return files
}

func (s Store) keptLists() ([]*keptList, error) {
	var lists []*keptList
	for _, name := range s.keptNames("*") {
		list, err := s.loadKept(name)
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	return lists, nil
}

// lastNumber returns the highest number in use in a group, or 0.
func (s Store) lastNumber(group string) (last int, err error) {
	names := s.keptNames(group)
	if group != yours {
		var refs []string
		refs, err = s.Repo.Refs(s.RefPrefix() + group + "/")
		names = append(names, refs...)
	}
	for _, name := range names {
		n, _ := strconv.Atoi(path.Base(name))
		last = max(last, n)
	}
	return last, err
}

// keep stores versions of the person's files, and returns the name that they are
// kept under, or "" if there are none.
func (w *Workspace) keep(files []keptFile) (string, error) {
	var list keptList
	for _, f := range files {
		var err error
		if f.Version, err = w.copied(string(f.Path), f.Version); err == nil {
			list.Files = append(list.Files, f)
		} else if errors.As(err, new(*fs.PathError)) { // any other says that neither git nor the store has it
			return "", err
		}
	}
	if len(list.Files) == 0 {
		return "", nil
	}
	number, _ := w.store.lastNumber(yours)
	if last, _ := w.store.loadKept(fmt.Sprint(yours, "/", number)); last != nil && slices.Equal(last.Files, list.Files) {
		return last.Name, nil
	}
	if err := os.MkdirAll(filepath.Dir(w.store.keptPath(yours+"/")), 0o700); err != nil {
		return "", err
	}
	// An empty file claims the name, for a restore or another workspace may be keeping files too.
	for {
		number++
		list.Name = fmt.Sprint(yours, "/", number)
		claim, err := os.OpenFile(w.store.keptPath(list.Name), os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			return list.Name, errors.Join(claim.Close(), w.store.saveKept(list))
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}
