package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"epicloop/internal/git"
	"epicloop/internal/host"
)

const (
	// bigFile and bigFolder are the size of a person's file, and the number of
	// files in their untracked folder, from which those are no longer read.
	bigFile   = 10 << 20
	bigFolder = 2000
	// clockTick is the coarsest step of any disk's clock. A file that was written
	// so close to a look may change again without its stamp showing it.
	clockTick = int64(2 * time.Second)
)

// A scan is the work tree as it is now, where that is not what the manifest says.
type scan struct {
	at     int64
	commit string
	tree   string
	seen   map[string]*sighting
	// committed is true if the head has changed any file but the epics' own.
	committed bool
	big       []string // files and folders that are not read, and are new
}

// A sighting is one path as a scan finds it.
type sighting struct {
	stamp        stamp
	now          version
	head, staged git.File
	listing      git.Listed
	info         fs.FileInfo // nil if no file is there
	// ignored is true if git no longer lists the path. Uncovered is true if git
	// lists it for the first time, though it was there at the last look.
	ignored, uncovered bool
	unread             bool
}

// scan reads the tree. A file that vanishes at the wrong moment fails git, and one
// that is saved may be read half as it was, so such a scan is tried again.
func (w *Workspace) scan(who Actor) (s *scan, err error) {
	for range 3 {
		if s, err = w.tryScan(who); err == nil && w.heldStill(s) {
			break
		}
	}
	return s, err
}

// heldStill reports whether the files that a scan read are still as it found them.
// Any other loses its stamp, so that the next look trusts nothing of that reading.
func (w *Workspace) heldStill(s *scan) bool {
	still, folders := true, map[string]bool{".": true}
	for path, seen := range s.seen {
		if !seen.now.read() {
			continue
		}
		if info := w.lstat(path, folders); info == nil || stampOf(info) != seen.stamp || !os.SameFile(info, seen.info) {
			still, seen.stamp = false, unsteady()
		}
	}
	return still
}

func (w *Workspace) tryScan(who Actor) (*scan, error) {
	s := &scan{seen: map[string]*sighting{}, tree: w.Tree}
	var err error
	if s.at, err = w.diskTime(); err != nil {
		return nil, err
	}
	if err := w.readFormat(); err != nil {
		return nil, err
	}
	head, err := w.Head()
	if err != nil {
		return nil, err
	}
	listed, err := w.ListFiles()
	if err != nil {
		return nil, err
	}
	commits, err := w.Changes(w.Commit, head.Commit, w.store.Skip)
	if err != nil {
		return nil, err
	}
	s.commit, s.committed = head.Commit, len(commits) > 0
	w.findCandidates(s, listed, commits)
	w.spareBigThings(s, listed, who)
	if err := w.buildTree(s, listed); err != nil {
		return nil, err
	}
	return s, w.copyRaw(s)
}

func (w *Workspace) readFormat() error {
	if w.Format != "" {
		return nil
	}
	format, err := w.Run("rev-parse", "--show-object-format")
	w.Format = objectFormat(format)
	return err
}

// onDisk reads the raw version of one file, and asks git nothing.
func (w *Workspace) onDisk(path string) (version, error) {
	info := w.lstat(path, map[string]bool{".": true})
	if info == nil || info.IsDir() {
		return version{}, nil
	}
	raw, err := w.Format.hash(w.path(path), io.Discard)
	return version{Raw: raw, Mode: info.Mode() & keptModes}, err
}

// diskTime returns the time that a file would get if it were written now.
func (w *Workspace) diskTime() (int64, error) {
	clock := filepath.Join(w.dir, "clock")
	if err := os.WriteFile(clock, []byte{'\n'}, 0o600); err != nil {
		return 0, err
	}
	info, err := os.Stat(clock)
	if err != nil {
		return 0, err
	}
	return info.ModTime().UnixNano(), nil
}

// findCandidates fills the scan with the paths that may have changed in any way.
func (w *Workspace) findCandidates(s *scan, listed []git.Listed, commits []git.Change) {
	heads := make(map[string]git.File, len(commits))
	for _, c := range commits {
		heads[c.Path] = c.New
	}
	visited, folders := make(map[string]bool, len(listed)), map[string]bool{".": true}
	names := map[string][]string{}
	visit := func(l git.Listed, ignored bool) {
		if visited[l.Path] || w.store.skips(l.Path) {
			return
		}
		visited[l.Path] = true
		f, known := w.files[l.Path]
		if !known {
			f = &file{}
		}
		seen := sighting{now: f.now, head: f.head, staged: l.Staged, listing: l, ignored: ignored, info: w.lstat(l.Path, folders)}
		if ignored && seen.info != nil && !w.spelledSo(l.Path, names) {
			seen.info = nil
		}
		if head, moved := heads[l.Path]; moved {
			seen.head = head
		}
		if seen.info != nil && host.IsPlaceholder(seen.info) && !seen.staged.Exists() && !seen.head.Exists() && !f.now.onDisk() {
			seen.info = nil // a sandbox has put it there, and will take it away
		}
		if seen.info != nil {
			seen.stamp = stampOf(seen.info)
			seen.uncovered = !known && w.Known() && seen.stamp.changed < w.At
		}
		settled := seen.stamp == f.stamp && (seen.stamp.changed < w.At-clockTick || seen.stamp.size > bigFile) && !f.now.Git.IsSubmodule()
		sameListing := f.now.Git.Exists() == (!ignored && (seen.info != nil || l.Sparse)) || seen.info != nil && f.now.onDisk() && !f.now.read()
		if !known || !settled || !sameListing || seen.head != f.head || seen.staged != f.staged {
			candidate := seen
			s.seen[l.Path] = &candidate
		}
	}
	for _, l := range listed {
		visit(l, false)
	}
	for path := range w.files {
		visit(git.Listed{Path: path}, true)
	}
	for _, c := range commits {
		visit(git.Listed{Path: c.Path}, true)
	}
}

// spelledSo is false if a path leads to a file only because the disk ignores case,
// as the old name does after "git mv a.js A.js". Names remembers what folders hold.
func (w *Workspace) spelledSo(name string, names map[string][]string) bool {
	for ; name != "."; name = path.Dir(name) {
		dir, base := path.Dir(name), path.Base(name)
		if names[dir] == nil {
			entries, _ := os.ReadDir(w.path(dir))
			for _, entry := range entries {
				names[dir] = append(names[dir], entry.Name())
			}
		}
		_, exact := slices.BinarySearch(names[dir], base)
		if !exact && slices.ContainsFunc(names[dir], func(other string) bool { return strings.EqualFold(other, base) }) {
			return false
		}
	}
	return true
}

// lstat describes a file, a link or a repository at a path. It returns nil for
// anything else, and for a path that leads through a link. Folders remembers
// which paths are real folders.
func (w *Workspace) lstat(name string, folders map[string]bool) fs.FileInfo {
	if !w.isFolder(path.Dir(name), folders) {
		return nil
	}
	info, err := os.Lstat(w.path(name))
	if err != nil || !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0 && !info.IsDir() {
		return nil
	}
	return info
}

func (w *Workspace) isFolder(dir string, folders map[string]bool) bool {
	is, known := folders[dir]
	if !known {
		info := w.lstat(dir, folders)
		is = info != nil && info.IsDir()
		folders[dir] = is
	}
	return is
}

// spareBigThings marks what is watched only by its stamp: a person's big files,
// and the files of their big untracked folders.
func (w *Workspace) spareBigThings(s *scan, listed []git.Listed, who Actor) {
	var untracked []string
	for name, seen := range s.seen {
		f := w.files[name]
		if seen.info == nil || seen.info.IsDir() || f != nil && f.isTasks() {
			continue
		}
		written := who == Engineer && !seen.uncovered && !seen.ignored && (f == nil || f.stamp != seen.stamp)
		switch {
		case seen.stamp.size > bigFile:
			seen.unread = !written || f != nil && !f.head.Exists() && !f.now.read()
			if seen.unread && f == nil && !seen.head.Exists() {
				s.big = append(s.big, name)
			}
		case written || seen.staged.Exists():
		case f == nil:
			untracked = append(untracked, name)
		default:
			seen.unread = f.now.onDisk() && !f.now.read() && !f.now.Git.Exists()
		}
	}
	if len(untracked) < bigFolder {
		return
	}
	tracked := map[string]bool{".": true}
	for _, l := range listed {
		for dir := path.Dir(l.Path); l.Staged.Exists() && !tracked[dir]; dir = path.Dir(dir) {
			tracked[dir] = true
		}
	}
	byFolder := map[string][]string{}
	for _, name := range untracked {
		top := name
		for !tracked[path.Dir(top)] {
			top = path.Dir(top)
		}
		byFolder[top] = append(byFolder[top], name)
	}
	for folder, names := range byFolder {
		if len(names) >= bigFolder {
			s.big = append(s.big, folder+"/")
			for _, name := range names {
				s.seen[name].unread = true
			}
		}
	}
}

// buildTree reads the candidates, and has git make a tree of the result.
func (w *Workspace) buildTree(s *scan, listed []git.Listed) error {
	var set []git.Change
	var add []string
	for name, seen := range s.seen {
		had := seen.now.Git // in the private index
		if !w.Known() {
			had = seen.staged // which starts as a copy of the user's
		}
		want, askGit := w.readFile(name, seen)
		if seen.now.Git = had; askGit {
			add, want = append(add, name), had
		}
		if want != had || !w.Known() && seen.listing.Overlooked { // setting an entry clears its marks
			set = append(set, git.Change{Path: name, Old: had, New: want})
		}
	}
	if w.Known() && len(set)+len(add) == 0 {
		return nil
	}
	saved := func(tree string) string { return filepath.Join(w.dir, "index-"+tree) }
	open := func() (*git.Index, error) { return w.IndexOf(w.Tree, saved(w.Tree)) }
	if !w.Known() {
		open = w.CopyIndex
		for _, l := range listed {
			if w.store.skips(l.Path) {
				set = append(set, git.Change{Path: l.Path, Old: l.Staged})
			}
		}
	}
	index, err := open()
	if err != nil {
		return err
	}
	defer index.Close()
	slices.Sort(add)
	if err := cmp.Or(index.Set(set), index.Add(add)); err != nil {
		return err
	}
	if s.tree, err = index.Write(); err != nil {
		return err
	}
	index.SaveAs(saved(s.tree))
	changes, err := w.Changes(w.Tree, s.tree, nil)
	for _, seen := range s.seen {
		if !w.Known() {
			seen.now.Git = git.File{}
		}
	}
	for _, c := range changes {
		if seen := s.seen[c.Path]; seen != nil {
			seen.now.Git = c.New
		}
	}
	return err
}

// readFile fills in a candidate's raw version. It returns the git version, or
// askGit if only git's filters can say what that is.
func (w *Workspace) readFile(name string, seen *sighting) (want git.File, askGit bool) {
	before := seen.now
	seen.now = version{}
	switch {
	case seen.info == nil && seen.listing.Sparse:
		return seen.staged, false
	case seen.info == nil:
		return git.File{}, false
	case seen.info.IsDir():
		return w.readRepository(name, seen)
	}
	seen.now.Mode = seen.info.Mode() & keptModes
	var err error
	if !seen.unread {
		seen.now.Raw, err = w.Format.hash(w.path(name), io.Discard)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		seen.now, seen.stamp = version{}, stamp{}
		return git.File{}, false
	case seen.unread || err != nil:
		if f := w.files[name]; f != nil && f.stamp == seen.stamp && before.read() {
			seen.now = before
			return before.Git, false
		}
		seen.now.Raw = fmt.Sprintf("%s%x-%x", unreadMark, seen.stamp.size, seen.stamp.written)
		return seen.staged, false
	case seen.ignored:
		return git.File{}, false
	case before.Git.Exists() && before.Raw == seen.now.Raw && before.Mode == seen.now.Mode && w.files[name].stamp != unsteady():
		return before.Git, false
	case seen.staged == git.File{Mode: gitMode(seen.now.Mode), ID: seen.now.Raw}:
		return seen.staged, false
	}
	return git.File{}, true
}

// readRepository is readFile for a folder, which counts only as a submodule or a
// repository of its own.
func (w *Workspace) readRepository(name string, seen *sighting) (want git.File, askGit bool) {
	if seen.staged.IsSubmodule() {
		seen.now.Raw = unreadMark
		return git.File{}, true
	}
	if _, err := os.Lstat(filepath.Join(w.path(name), ".git")); err != nil || seen.ignored {
		return git.File{}, false
	}
	// Git refuses to stage one that has no commit, so any id must stand in.
	placeholder := strings.Repeat("1", map[objectFormat]int{"sha1": 40, "sha256": 64}[w.Format])
	seen.now.Raw = unreadMark
	return git.File{Mode: "160000", ID: cmp.Or(git.Repo{Root: w.path(name)}.Resolve("HEAD"), placeholder)}, false
}
