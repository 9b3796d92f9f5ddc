package epicstate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/epicstate/books"
	"epicloop/epicstate/tracker"
)

// The files of an epic's folder.
const (
	TrackerFile   = "tracker.md"
	StateFile     = "state-of-epic.md"
	LogFile       = "implementation-log.md"
	DecisionsFile = "decision-log.md"
	RisksFile     = "risk-register.md"
	FeatureFile   = "feature.md"
	FramingFile   = "docs/problem-framing.md"
	SpecFile      = "docs/spec.md"
)

// BookGlobs match the files of every epic that are bookkeeping, not work. An
// epic's docs/ is work, for a task may be to write there.
func (p Project) BookGlobs() []string {
	home := p.Home()
	epics := home + "/epics/*/"
	// A plain * would match the folder docs/ itself, and git would not look inside.
	return []string{epics + "*.*", epics + "handoffs/**", epics + "validations/**", epics + "reviews/**", home + "/**/.runtime/**"}
}

// An Epic is one epic in one work tree.
type Epic struct {
	Project
	Slug   string
	buffer *buffer // nil unless the epic is Buffered
}

// Rel returns the path of a file of the epic's folder from the root, with
// forward slashes.
func (e Epic) Rel(name ...string) string {
	return path.Join(append([]string{e.Home(), "epics", e.Slug}, name...)...)
}

// Path returns the absolute path of a file of the epic's folder.
func (e Epic) Path(name ...string) string {
	return filepath.Join(e.Root, filepath.FromSlash(e.Rel(name...)))
}

// FeatureBranch names the branch that the epic gets when it needs one of its own.
func (e Epic) FeatureBranch() string { return "feature/" + e.Slug }

// Exists reports whether the epic has a tracker in this work tree.
func (e Epic) Exists() bool { return exists(e.Path(TrackerFile)) }

// findable reports whether an epic that is not in this work tree is still one
// to list: its run is open, or it lives in another worktree.
func (e Epic) findable() bool {
	record, err := e.Load()
	return err == nil && (record.State.Open || e.Follow(record).Exists())
}

// Follow returns the epic in the worktree where its run is. A run that is over
// is followed only while that is where its result is.
func (e Epic) Follow(record *Record) Epic {
	repo := record.Checkout.Repo
	if repo.Common == e.Common && repo.Root != e.Root && exists(filepath.Join(repo.Root, ".git")) {
		e.Repo = repo
	}
	return e
}

// Read returns a file of the epic's folder, or nil if there is none.
func (e Epic) Read(name string) ([]byte, error) {
	content, err := e.readFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Write replaces a file of the epic's folder, whole or not at all. The file is
// to be committed, so it is made fit for another machine and for the project's linters.
func (e Epic) Write(name string, content []byte) error {
	// The temporary file goes where git does not look, in case it is left behind.
	tmp, err := e.Runtime()
	if err != nil {
		return err
	}
	target, err := e.inside(name)
	if err != nil {
		return err
	}
	folder, err := e.inside(".")
	if err == nil {
		err = errors.Join(e.keepToolsOut(folder, tmp), markGenerated(folder, tmp))
	}
	if err != nil {
		return err
	}
	// A document is a copy of the user's, and is later compared with it.
	if !strings.HasPrefix(name, "docs/") {
		old, err := e.readFile(name)
		if name != TrackerFile {
			content = e.portable(name, old, content)
		}
		if strings.HasSuffix(name, ".json") {
			content = compact(content)
		}
		if strings.HasSuffix(name, ".md") && (err != nil || isUnlinted(old) && name != TrackerFile) {
			content = unlinted(content)
		}
	}
	if e.buffer != nil {
		e.hold(name, target, content)
		return nil
	}
	return replaceFile(target, tmp, content, true)
}

// Home returns Folder as git knows it. If that is a link to another folder of the
// work tree, it is that folder.
func (p Project) Home() string {
	if _, err := os.Readlink(filepath.Join(p.Root, Folder)); err != nil {
		return Folder
	}
	target, err := p.resolve(Folder)
	root, _ := filepath.EvalSymlinks(p.Root)
	rel, _ := filepath.Rel(root, target)
	if rel = filepath.ToSlash(rel); err != nil || rel == "." || strings.ContainsAny(rel, `*?[]{}\`) { // it becomes part of a glob
		return Folder
	}
	return rel
}

// RequireGit also fails if the epic's own folder is a link.
func (e Epic) RequireGit() error {
	if err := e.Project.RequireGit(); err != nil {
		return err
	}
	return e.refuseLinks(e.Rel())
}

// refuseLinks fails if a folder of the project, or one above it, is a link.
func (p Project) refuseLinks(folder string) error {
	for ; folder != "."; folder = path.Dir(folder) {
		if aim, err := os.Readlink(filepath.Join(p.Root, folder)); err == nil {
			return fmt.Errorf("%s is a link, and git cannot commit an epic's files through one\nhint: remove the link, and move %s to its place", folder, aim)
		}
	}
	return nil
}

func (e Epic) inside(name string) (string, error) { return e.resolve(e.Rel(name)) }

// resolve follows the links of a path from the root, and fails if they lead out
// of the work tree.
// The hook writes with the user's rights, and a sandboxed agent can make links.
func (p Project) resolve(name string) (string, error) {
	file := filepath.Join(p.Root, filepath.FromSlash(name))
	for above := range ancestors(file) {
		resolved, err := filepath.EvalSymlinks(above)
		if err != nil {
			if _, err := os.Readlink(above); err == nil {
				break // it leads to nothing yet, and writing would create that
			}
			continue
		}
		root := p.Root
		if resolved != above || len(above) < len(root) { // a link, or the root is gone
			if root, err = filepath.EvalSymlinks(root); err != nil {
				return "", err
			}
		}
		rest, _ := filepath.Rel(above, file)
		target := filepath.Join(resolved, rest)
		if rel, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(rel) && !within(".git", strings.ToLower(rel)) {
			return target, nil
		}
		break
	}
	return "", fmt.Errorf("%s leads outside the work tree, or nowhere\nhint: replace the link with a file or folder", name)
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Edit rewrites a file of the epic's folder, unless edit leaves it as it is.
func (e Epic) Edit(name string, edit func([]byte) []byte) error {
	old, err := e.Read(name)
	if err != nil {
		return err
	}
	if content := edit(old); !bytes.Equal(content, old) {
		return e.Write(name, content)
	}
	return nil
}

// Runtime returns a path under the epic's .runtime folder, which git ignores,
// and makes the folders above it.
func (e Epic) Runtime(name ...string) (string, error) {
	dir, err := e.inside(".runtime")
	if err != nil {
		return "", err
	}
	if err := e.makeRuntime(dir); err != nil || len(name) == 0 {
		return dir, err
	}
	file, err := e.inside(path.Join(".runtime", path.Join(name...)))
	if err != nil {
		return "", err
	}
	return file, os.MkdirAll(filepath.Dir(file), 0o755)
}

// makeRuntime makes a folder that ignores itself, so that the project's own
// .gitignore needs no line for it.
func (p Project) makeRuntime(dir string) error {
	rules := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(rules); err != nil || info.Size() == 0 {
		if err := replaceFile(rules, dir, []byte("*\n"), false); err != nil {
			return err
		}
	}
	return p.keepToolsOut(dir, dir)
}

// ReadTracker returns the tracker's bytes, or just enough of a file that is too
// large for the parser to refuse it.
func (e Epic) ReadTracker() ([]byte, error) {
	if file, held := e.held(TrackerFile); held {
		return file.content, nil
	}
	file, err := os.Open(e.Path(TrackerFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var src bytes.Buffer
	if info, err := file.Stat(); err == nil {
		src.Grow(int(min(info.Size(), tracker.MaxBytes)) + bytes.MinRead)
	}
	_, err = src.ReadFrom(io.LimitReader(file, tracker.MaxBytes+1))
	return src.Bytes(), err
}

// Tracker reads and parses the tracker.
func (e Epic) Tracker() (*tracker.Tracker, error) {
	src, err := e.ReadTracker()
	if err != nil {
		return nil, err
	}
	return tracker.Parse(e.Rel(TrackerFile), src)
}

// Goal returns what the epic is for, from its problem framing or its spec.
func (e Epic) Goal() string {
	for _, name := range []string{FramingFile, SpecFile} {
		content, _ := e.Read(name)
		if goal := books.Goal(content); goal != "" {
			return goal
		}
	}
	return ""
}

// layerBytes is the size past which the log starts afresh. Git hashes the whole
// file for each commit, so one that only grew would slow every task.
const layerBytes = 64 << 10

// AppendLog adds entries to the implementation log, each at most once.
func (e Epic) AppendLog(entries ...books.Entry) error {
	shorten := e.shortener(false)
	return e.Edit(LogFile, func(log []byte) []byte {
		for _, entry := range entries {
			// An entry is known again only in the form in which it is stored.
			entry.Heading, entry.Fields = shorten(entry.Heading), slices.Clone(entry.Fields)
			for i, field := range entry.Fields {
				entry.Fields[i].Text = shorten(field.Text)
			}
			log = books.AppendLog(log, entry)
		}
		return log
	})
}

// LayerLog moves a long log, whole, to implementation-log.previous-layer-NN.md.
func (e Epic) LayerLog() error {
	info, err := os.Lstat(e.Path(LogFile))
	if err == nil && info.Size() < layerBytes {
		return nil
	}
	layer := func(n int) string { return fmt.Sprintf("implementation-log.previous-layer-%02d.md", n) }
	last := 0
	for exists(e.Path(layer(last + 1))) {
		last++
	}
	// With no log there is nothing to move, but a crash may have come just after.
	if err == nil {
		last++
		folder, err := e.inside(".")
		if err == nil {
			err = os.Rename(filepath.Join(folder, LogFile), filepath.Join(folder, layer(last)))
		}
		if err != nil {
			return err
		}
	}
	if last == 0 {
		return nil
	}
	return e.Write(LogFile, fmt.Appendf(nil, "# Implementation Log\n\nEarlier entries are in [%s](%[1]s).\n", layer(last)))
}
