package workspace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/robustio"

	"epicloop/internal/git"
)

// The manifest is all that a workspace knows, in one file that is replaced whole:
// a header as a line of JSON, and then a short record for each file.

// A header is what a workspace knows of the tree as a whole.
type header struct {
	Format objectFormat `json:"format"`
	// At is when the last look began, by the disk's clock.
	At int64 `json:"at"`
	// Tree holds every file as git would commit it, but for the epics' own.
	// Base is Tree without the task's work.
	Tree string `json:"tree"`
	Base string `json:"base"`
	// Commit is the head. CodeCommit is the head as of its last change to Tree's
	// files, and TaskCommit the head that the task's work builds on.
	Commit     string `json:"commit,omitempty"`
	CodeCommit string `json:"codeCommit,omitempty"`
	TaskCommit string `json:"taskCommit,omitempty"`
	// AgentCommits reached the branch in agents' turns since the task began, newest first.
	AgentCommits []string `json:"agentCommits,omitempty"`
	// Shelving is the latest shelving, so that a crash cannot make it happen twice.
	Shelving *shelving `json:"shelving,omitempty"`
	// dropped is a commit that an agent's turn has taken off the branch.
	dropped string
}

// A file is what a workspace knows of one path.
type file struct {
	stamp        stamp
	now          version
	head, staged git.File
	// writer had the tree when now was written.
	writer Actor
	// output is true if the file first appeared during a check.
	output bool
	// change is nil unless the file has changed since the task began.
	change *change
}

// stored is the manifest's first line.
type stored struct {
	header
	Files   int            `json:"files"`
	Changes []storedChange `json:"changes,omitempty"`
}

type storedChange struct {
	Path name `json:"path"`
	change
}

func (w *Workspace) manifest() string { return filepath.Join(w.dir, "manifest") }

// save stores the manifest. A record ends in a NUL, and has a path as the last of
// its fields. A field that repeats the file's git version is "=".
func (w *Workspace) save() error {
	first := stored{header: w.header, Files: len(w.files)}
	records := make([]byte, 0, 160*len(w.files))
	for path, f := range w.files {
		if f.change != nil {
			first.Changes = append(first.Changes, storedChange{name(path), *f.change})
		}
		for _, n := range []int64{f.stamp.size, f.stamp.written, f.stamp.changed, int64(f.now.Mode)} {
			records = append(strconv.AppendInt(records, n, 16), ' ')
		}
		now := f.now.Git
		for _, field := range []string{
			now.Mode, now.ID, ditto(f.now.Raw, now.ID), ditto(f.head.Mode, now.Mode), ditto(f.head.ID, now.ID),
			ditto(f.staged.Mode, now.Mode), ditto(f.staged.ID, now.ID), string(f.writer), strconv.FormatBool(f.output)[:1],
		} {
			records = append(append(records, field...), ' ')
		}
		records = append(append(records, path...), 0)
	}
	line, err := json.Marshal(first)
	if err != nil {
		return err
	}
	return replaceFile(w.manifest(), line, []byte("\n"), records)
}

func ditto(field, usual string) string {
	if field == usual {
		return "="
	}
	return field
}

func orUsual(field, usual string) string {
	if field == "=" {
		return usual
	}
	return field
}

// load reads the manifest. One that is missing or cut short leaves the workspace unknown.
func (w *Workspace) load() error {
	w.header, w.files = header{}, map[string]*file{}
	content, err := robustio.ReadFile(w.manifest())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	line, records, _ := bytes.Cut(content, []byte("\n"))
	var first stored
	if json.Unmarshal(line, &first) != nil || bytes.Count(records, []byte{0}) != first.Files {
		return nil //nolint:nilerr // Resume rebuilds it from the run's record.
	}
	w.header, w.files = first.header, make(map[string]*file, first.Files)
	files, rest := make([]file, first.Files), string(records)
	for i := range files {
		var numbers [4]int64
		var words [9]string
		var word, path string
		for n := range numbers {
			word, rest, _ = strings.Cut(rest, " ")
			numbers[n], _ = strconv.ParseInt(word, 16, 64)
		}
		for n := range words {
			words[n], rest, _ = strings.Cut(rest, " ")
		}
		path, rest, _ = strings.Cut(rest, "\x00")
		now := git.File{Mode: words[0], ID: words[1]}
		files[i] = file{
			stamp:  stamp{numbers[0], numbers[1], numbers[2]},
			now:    version{now, orUsual(words[2], now.ID), fs.FileMode(numbers[3])},
			head:   git.File{Mode: orUsual(words[3], now.Mode), ID: orUsual(words[4], now.ID)},
			staged: git.File{Mode: orUsual(words[5], now.Mode), ID: orUsual(words[6], now.ID)},
			writer: Actor(words[7]), output: words[8] == "t",
		}
		w.files[path] = &files[i]
	}
	for _, c := range first.Changes {
		w.file(string(c.Path)).change = &c.change
	}
	return nil
}

// file returns the record of a path, which it makes if there is none.
func (w *Workspace) file(path string) *file {
	if w.files[path] == nil {
		w.files[path] = &file{writer: Person}
	}
	return w.files[path]
}

// replaceFile writes a private file, whole or not at all.
func replaceFile(path string, parts ...[]byte) error {
	tmp, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err == nil {
			_, err = tmp.Write(part)
		}
	}
	if err = errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		_ = os.Remove(tmp.Name())
		return fmt.Errorf("write %s: %w", path, err)
	}
	return robustio.Rename(tmp.Name(), path)
}

// A Memory is what the run's own record knows of a work tree.
type Memory struct {
	Commit, Base, Tree string
	At                 int64 // when Tree was seen, in nanoseconds
	// Owner says whose a file is that differs between Base and Tree.
	Owner func(path string) Actor
}

// Resume gives a workspace that has no manifest what the run remembers, so that
// the task in hand keeps its files.
func (w *Workspace) Resume(m Memory) error {
	var lists [3][]git.Change
	for i, pair := range [][2]string{{"", m.Commit}, {"", m.Tree}, {m.Base, m.Tree}} {
		var err error
		if lists[i], err = w.Changes(pair[0], pair[1], w.store.Skip); err != nil {
			return err
		}
	}
	listed, err := w.ListFiles()
	if err != nil {
		return err
	}
	for _, c := range lists[0] {
		w.file(c.Path).head = c.New
	}
	for _, c := range lists[1] {
		w.file(c.Path).now = throughGit(c.New)
	}
	for _, l := range listed {
		if l.Staged.Exists() && !w.store.skips(l.Path) {
			w.file(l.Path).staged = l.Staged
		}
	}
	w.header = header{At: m.At, Commit: m.Commit, CodeCommit: m.Commit, TaskCommit: m.Commit}
	if w.Tree, err = w.Build("", lists[1]); err != nil {
		return err
	}
	w.Base = w.Tree
	return w.reassign(func(yield func(string, *file)) {
		for _, c := range lists[2] {
			f := w.file(c.Path)
			yield(c.Path, f)
			f.recordChange(throughGit(c.Old), f.head, m.Owner(c.Path))
		}
	})
}
