package workspace_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/internal/git"
	"epicloop/internal/workspace"
)

func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "GIT_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, who := range []string{"AUTHOR", "COMMITTER"} {
		os.Setenv("GIT_"+who+"_NAME", "Test")
		os.Setenv("GIT_"+who+"_EMAIL", "test@example.invalid")
	}
	m.Run()
}

// files maps paths to contents. "-> x" is a link to x, and "#!" makes a program.
type files map[string]string

type fixture struct {
	*testing.T
	git.Repo
}

// newFixture commits the files, if there are any, in a new repository.
func newFixture(t *testing.T, committed files) fixture {
	f := fixture{t, git.Repo{Root: t.TempDir()}}
	f.git("init", "--quiet", "--template=", "--initial-branch=main")
	repo, err := git.Open(f.Root)
	f.must(err)
	if f.Repo = repo; committed != nil {
		f.write(committed)
		f.git("add", "--all")
		f.git("commit", "--quiet", "--message", "Start")
	}
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) git(args ...string) string {
	f.Helper()
	out, err := f.Repo.Run(args...)
	f.must(err)
	return out
}

func (f fixture) expect(want string, args ...string) {
	f.Helper()
	if got := f.git(args...); got != want {
		f.Errorf("git %s:\n%s\nwant:\n%s", strings.Join(args, " "), got, want)
	}
}

func (f fixture) write(all files) {
	f.Helper()
	for name, content := range all {
		path := filepath.Join(f.Root, name)
		f.must(os.RemoveAll(path))
		f.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			f.must(os.Symlink(target, path))
		} else if strings.HasPrefix(content, "#!") {
			f.must(os.WriteFile(path, []byte(content), 0o755))
		} else {
			f.must(os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func (f fixture) remove(names ...string) {
	for _, name := range names {
		f.must(os.RemoveAll(filepath.Join(f.Root, name)))
	}
}

// contents lists the work tree's folders, links and files with their modes.
func (f fixture) contents() files {
	all := files{}
	f.must(filepath.Walk(f.Root, func(path string, info os.FileInfo, err error) error {
		if path == f.Dir {
			return filepath.SkipDir
		}
		content, _ := os.ReadFile(path)
		target, _ := os.Readlink(path)
		all[strings.TrimPrefix(path, f.Root)] = (info.Mode() &^ 0o077).String() + target + string(content)
		return err
	}))
	return all
}

func (f fixture) store() workspace.Store {
	return workspace.Store{Repo: f.Repo, Slug: "e", Dir: filepath.Join(f.Dir, "epicloop", "e"), Skip: []string{"books/*"}, SkipRoot: "books"}
}

// work returns the workspace after an engineer's turn.
func (f fixture) work(turn func()) *workspace.Workspace {
	f.Helper()
	w, err := f.store().Open(workspace.MainName, f.Repo)
	f.must(err)
	f.must(errors.Join(w.Look(), w.BeginTurn(workspace.Engineer)))
	turn()
	f.must(w.EndTurn())
	return w
}

func (f fixture) shelve(w *workspace.Workspace) {
	f.Helper()
	_, err := w.Shelve("T1", 1)
	f.must(err)
}

func (f fixture) commit(w *workspace.Workspace) error {
	f.write(files{"books/log": w.Commit})
	settings, err := f.CommitSettings()
	f.must(err)
	message, err := w.RunCommitHooks(f.Context(), settings.Hooks, "Do it\n\nEpic: e\nTask: T1\n")
	if err == nil {
		_, err = w.Land(message, false, workspace.Records{Folder: "books"})
	}
	return err
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links, modes and any byte in a name")
	}
}

// Whatever the work is, it can be shelved exactly, brought back, and committed.
func TestWorkIsShelvedAndCommitted(t *testing.T) {
	needUnix(t)
	odd := files{"-rf": "1", "a b/c\td": "2", "new\nline": "3", ":(glob)* b": "4", "*": "5", "é/\"q\"": "6", ":!x": "7"}
	for name, c := range map[string]struct {
		before, after files
		removed       []string
		setUp         [][]string
	}{
		"an unborn branch":      {after: files{"a/b": "1"}},
		"file to folder":        {before: files{"x": "1"}, removed: []string{"x"}, after: files{"x/y/z": "2"}},
		"folder to file":        {before: files{"x/y/z": "1"}, after: files{"x": "2"}},
		"file to link":          {before: files{"x": "1", "y": "2"}, after: files{"x": "-> y"}},
		"folder to link":        {before: files{"x/f": "1", "y/f": "2"}, after: files{"x": "-> y"}},
		"link to folder":        {before: files{"x": "-> y", "y/f": "2"}, removed: []string{"x"}, after: files{"x/f": "3"}},
		"a mode":                {before: files{"x": "plain", "y": "#!"}, after: files{"x": "#!", "y": "plain"}},
		"odd names made":        {before: files{"x": "1"}, after: odd},
		"odd names deleted":     {before: odd, removed: []string{"*", ":(glob)* b", "new\nline", "a b"}},
		"autocrlf":              {before: files{"x": "1\r\n"}, after: files{"x": "2\r\n"}, setUp: [][]string{{"config", "core.autocrlf", "true"}, {"add", "--renormalize", "."}, {"commit", "-qm", "LF"}}},
		"a split index":         {before: files{"x": "1", "y": "2"}, after: files{"x": "3"}, setUp: [][]string{{"config", "core.splitIndex", "true"}, {"update-index", "--split-index"}}},
		"a sparse index":        {before: files{"in/x": "1", "out/y": "2"}, after: files{"in/x": "3", "far/z": "4"}, setUp: [][]string{{"sparse-checkout", "set", "--sparse-index", "in"}}},
		"new rules that ignore": {before: files{"x": "1"}, after: files{"d/.gitignore": "*.log\n", "d/y": "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.before)
			for _, args := range c.setUp {
				f.git(args...)
			}
			before := f.contents()
			w := f.work(func() {
				f.remove(c.removed...)
				f.write(c.after)
			})
			after, changes := f.contents(), w.Work()
			base, err := w.GateBase()
			f.must(err)
			if diff, err := f.Changes(base, w.Tree, nil); err != nil || !slices.Equal(diff, w.GateChanges()) {
				t.Errorf("the gate is given %v, but git finds %v, %v", w.GateChanges(), diff, err)
			}
			expect := func(want files) {
				t.Helper()
				if got := f.contents(); !maps.Equal(got, want) {
					t.Fatalf("the work tree is\n%q\nwant\n%q", got, want)
				}
			}
			for range 2 { // as after a crash
				f.shelve(w)
				expect(before)
			}
			shelved, err := f.store().Latest("T1")
			f.must(err)
			for range 2 {
				if problem, err := w.Apply(shelved); problem != "" || err != nil {
					t.Fatal(problem, err)
				}
				expect(after)
			}
			parent := f.Resolve("HEAD")
			f.must(f.commit(w))
			f.expect("", "status", "--porcelain")
			committed, err := f.Changes(parent, "HEAD", []string{"books/*"})
			if err != nil || !slices.Equal(committed, changes) || f.Resolve("HEAD:books/log") == "" {
				t.Errorf("committed %v, %v; want %v and the books", committed, err, changes)
			}
		})
	}
}

func TestCommitHoldsRecordsThatAreNotOnDiskYet(t *testing.T) {
	f := newFixture(t, files{"x": "1", "books/log": "old", "books/gone": "old"})
	w := f.work(func() { f.write(files{"x": "2", "books/log": "on disk", "books/note": "on disk"}) })
	f.remove("books/gone")
	records := workspace.Records{Folder: "books", New: map[string][]byte{"books/log": []byte("new"), "books/more/é 1": []byte("new"), "-linked": []byte("new")}}
	_, err := w.Land("Do it\n", false, records)
	f.must(err)
	f.expect("HEAD:-linked:new\nHEAD:books/log:new\nHEAD:books/more/é 1:new\nHEAD:books/note:on disk\nHEAD:x:2", "grep", ".", "HEAD")
}

func TestCommitLeavesWhatTheUserStaged(t *testing.T) {
	f := newFixture(t, files{"staged": "1", "both": "1", "removed": "1", "task": "1"})
	f.write(files{"staged": "2", "both": "2", "added": "2", "intended": "2"})
	f.git("add", "staged", "both", "added")
	f.git("add", "--intent-to-add", "intended")
	f.git("rm", "--quiet", "removed")
	f.write(files{"both": "3", "untracked": "3"})
	status := f.git("status", "--porcelain")

	f.must(f.commit(f.work(func() { f.write(files{"task": "2"}) })))
	f.expect(status, "status", "--porcelain")
	f.expect("2", "show", ":both")
	f.expect("books/log\ntask", "show", "--format=", "--name-only")
}

func TestIgnoredFileBroughtIntoViewIsKept(t *testing.T) {
	f := newFixture(t, files{".gitignore": ".env\n"})
	f.write(files{".env": "the user's"})
	time.Sleep(20 * time.Millisecond) // the file must be older than the look, by the disk's clock
	before := f.contents()
	w := f.work(func() {
		f.write(files{".gitignore": ""})
		f.git("add", "--all")
	})
	f.shelve(w)
	if got := f.contents(); !maps.Equal(got, before) {
		t.Errorf("the work tree is %q, want %q", got, before)
	}

	// If the engineer edits it too, nothing shows that it was there, and it still stays.
	f = newFixture(t, files{".gitignore": ".env\n"})
	f.write(files{".env": "the user's"})
	f.shelve(f.work(func() { f.write(files{".gitignore": "", ".env": "the user's, and more"}) }))
	if got := f.contents()["/.env"]; !strings.Contains(got, "the user's") {
		t.Errorf(".env is %q", got)
	}
}

func TestSubmoduleIsCommittedAndNeverShelved(t *testing.T) {
	f, library := newFixture(t, files{"x": "1"}), newFixture(t, files{"lib": "1"})
	f.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.Root, "sub")
	f.git("commit", "--quiet", "--message", "Add a submodule")
	w := f.work(func() {
		f.write(files{"sub/lib": "2"})
		f.git("-C", "sub", "commit", "--quiet", "--all", "--message", "Move on")
	})
	f.must(f.commit(w))
	f.expect(f.git("-C", "sub", "rev-parse", "HEAD"), "rev-parse", "HEAD:sub")

	w = f.work(func() { f.git("-C", "sub", "checkout", "--quiet", "HEAD^") })
	after := f.contents()
	f.shelve(w)
	if !maps.Equal(f.contents(), after) {
		t.Error("the submodule was changed")
	}
}

func TestCommitThatCannotBeMade(t *testing.T) {
	needUnix(t)
	for name, c := range map[string]struct {
		inWay  files
		words  string
		byHook bool
	}{
		"a hook":  {files{".git/hooks/pre-commit": "#!/bin/sh\necho too ugly; exit 99\n"}, "too ugly", true},
		"a merge": {files{".git/MERGE_HEAD": "$HEAD\n"}, "MERGE_HEAD", false},
		"a lock":  {files{".git/index.lock": ""}, "index.lock", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files{"x": "1"})
			w := f.work(func() { f.write(files{"x": "2"}) })
			for name, content := range c.inWay {
				f.write(files{name: strings.ReplaceAll(content, "$HEAD", w.Commit)})
			}
			err := f.commit(w)
			if err == nil || !strings.Contains(err.Error(), c.words) || errors.As(err, new(*git.HookError)) != c.byHook {
				t.Errorf("got %v", err)
			}
			f.expect("Start", "log", "--format=%s")
			f.expect("", "diff", "--cached")
		})
	}
}
