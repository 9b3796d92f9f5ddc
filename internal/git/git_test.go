package git

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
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
	Repo
}

// newFixture commits the files, if there are any, in a new repository.
func newFixture(t *testing.T, committed files) fixture {
	f := fixture{t, Repo{Root: t.TempDir()}}
	f.git("init", "--quiet", "--template=", "--initial-branch=main")
	repo, err := Open(f.Root)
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

func (f fixture) snapshot() string {
	f.Helper()
	tree, err := f.Snapshot([]string{"books/*"}, nil)
	f.must(err)
	return tree
}

// work returns the changes that do makes.
func (f fixture) work(do func()) []Change {
	f.Helper()
	before := f.snapshot()
	do()
	changes, err := f.Changes(before, f.snapshot(), nil)
	f.must(err)
	return changes
}

func (f fixture) commit(changes []Change) error {
	head, err := f.Head()
	f.must(err)
	f.write(files{"books/log": head.Commit})
	return f.Commit(f.Context(), Commit{Parent: head.Commit, Changes: changes, Folder: "books", Message: "Do it\n\nEpic: e\nTask: T1\n", Hooks: true})
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links, modes and any byte in a name")
	}
}

// Whatever the work is, it can be taken back exactly, made again, and committed.
func TestWorkIsTakenBackAndCommitted(t *testing.T) {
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
			changes := f.work(func() {
				f.remove(c.removed...)
				f.write(c.after)
			})
			after := f.contents()
			for _, step := range []struct {
				changes []Change
				want    files
			}{{Reversed(changes), before}, {Reversed(changes), before}, {changes, after}, {changes, after}} {
				f.must(f.Checkout(step.changes))
				if got := f.contents(); !maps.Equal(got, step.want) {
					t.Fatalf("the work tree is\n%q\nwant\n%q", got, step.want)
				}
			}
			parent := f.Resolve("HEAD")
			f.must(f.commit(changes))
			f.expect("", "status", "--porcelain")
			committed, err := f.Changes(parent, "HEAD", []string{"books/*"})
			if err != nil || !slices.Equal(committed, changes) || f.Resolve("HEAD:books/log") == "" {
				t.Errorf("committed %v, %v; want %v and the books", committed, err, changes)
			}
		})
	}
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
	before := f.contents()
	changes := f.work(func() {
		f.write(files{".gitignore": "", "new": "1"})
		f.git("add", "--all")
	})
	f.must(f.Checkout(Reversed(changes)))
	if got := f.contents(); !maps.Equal(got, before) {
		t.Errorf("the work tree is %q, want %q", got, before)
	}
}

func TestIgnoredBooksStayOutOfCommits(t *testing.T) {
	f := newFixture(t, files{".gitignore": "books\n"})
	f.write(files{"books/log": "1"})
	f.must(f.commit(f.work(func() { f.write(files{"task": "1"}) })))
	f.expect("task", "show", "--format=", "--name-only")
	f.write(files{"books/e/log": "1", "books/e/.runtime/x": "1"})
	tree, err := f.SnapshotFolder("books/e", []string{"**/.runtime/**"})
	f.must(err)
	f.expect("books/e/log", "ls-tree", "-r", "--name-only", tree)
}

func TestSubmoduleIsCommittedAndNeverTakenBack(t *testing.T) {
	f, library := newFixture(t, files{"x": "1"}), newFixture(t, files{"lib": "1"})
	f.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.Root, "sub")
	f.git("commit", "--quiet", "--message", "Add a submodule")
	changes := f.work(func() {
		f.write(files{"sub/lib": "2"})
		f.git("-C", "sub", "commit", "--quiet", "--all", "--message", "Move on")
	})
	after := f.contents()
	f.must(f.Checkout(Reversed(changes)))
	if !maps.Equal(f.contents(), after) {
		t.Error("the submodule was changed")
	}
	f.must(f.commit(changes))
	f.expect(f.git("-C", "sub", "rev-parse", "HEAD"), "rev-parse", "HEAD:sub")
}

func TestCommitThatCannotBeMade(t *testing.T) {
	needUnix(t)
	for name, c := range map[string]struct {
		inWay  files
		words  string
		byHook bool
	}{
		"a hook":  {files{".git/hooks/pre-commit": "#!/bin/sh\necho too ugly; exit 99\n"}, "too ugly", true},
		"a merge": {files{".git/MERGE_HEAD": "0"}, "MERGE_HEAD", false},
		"a lock":  {files{".git/index.lock": ""}, "index.lock", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files{"x": "1"})
			changes := f.work(func() { f.write(files{"x": "2"}) })
			f.write(c.inWay)
			err := f.commit(changes)
			if err == nil || !strings.Contains(err.Error(), c.words) || errors.As(err, new(*HookError)) != c.byHook {
				t.Errorf("got %v", err)
			}
			f.expect("Start", "log", "--format=%s")
			f.expect("", "diff", "--cached")
		})
	}
}

func TestIndexThatCannotFollowIsReported(t *testing.T) {
	needUnix(t)
	f := newFixture(t, files{"x": "1"})
	f.write(files{".git/hooks/post-commit": "#!/bin/sh\n: >.git/index.lock\n"})
	if err := f.commit(f.work(func() { f.write(files{"x": "2"}) })); !errors.Is(err, ErrIndexBehind) {
		t.Fatalf("got %v", err)
	}
	f.remove(".git/index.lock")
	f.must(f.SyncIndex([]string{"x", "books"}))
	f.expect("", "status", "--porcelain")
}

func TestTaskCommitsSurviveAnAppendedParagraph(t *testing.T) {
	needUnix(t)
	f := newFixture(t, nil)
	f.write(files{".git/hooks/commit-msg": "#!/bin/sh\nprintf '\\nTicket 7 applies.\\n' >>\"$1\"\n"})
	f.must(f.commit(nil))
	f.git("commit", "--quiet", "--allow-empty", "--message", "Another\n\nEpic: e2\nTask: T2")
	commits, err := f.TaskCommits("e", "HEAD")
	if want := []TaskCommit{{Task: "T1", Commit: f.Resolve("HEAD^"), Subject: "Do it"}}; err != nil || !slices.Equal(commits, want) {
		t.Errorf("got %v, %v; want %v", commits, err, want)
	}
}

func TestHead(t *testing.T) {
	f := newFixture(t, nil)
	check := func(want Head) {
		t.Helper()
		if got, err := f.Head(); got != want || err != nil {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	check(Head{Branch: "main"})
	f.must(f.commit(nil))
	f.git("tag", "main")
	check(Head{f.Resolve("HEAD"), "main"})
	f.git("switch", "--quiet", "--detach")
	check(Head{Commit: f.Resolve("HEAD")})
}

func TestSavedWorkMerges(t *testing.T) {
	f := newFixture(t, files{"x": "1\n2\n3\n4\n5\n"})
	base := f.snapshot()
	f.write(files{"x": "one\n2\n3\n4\n5\n"})
	f.must(f.SaveWork("refs/saved/10", f.Resolve("HEAD"), base, f.snapshot(), "Work"))
	f.git("update-ref", "refs/saved/9", "HEAD")
	if n, err := f.LastSaved("refs/saved"); n != 10 || err != nil {
		t.Errorf("the last saved is %d, %v", n, err)
	}

	f.write(files{"x": "1\n2\n3\n4\nfive\n"})
	merged, clean, err := f.Merge(f.snapshot(), "refs/saved/10")
	if !clean || err != nil {
		t.Fatalf("clean: %v, %v", clean, err)
	}
	f.expect("one\n2\n3\n4\nfive", "show", merged+":x")
	if again, _, _ := f.Merge(merged, "refs/saved/10"); again != merged {
		t.Error("a second merge changed the tree")
	}
	f.write(files{"x": "uno\n2\n3\n4\n5\n"})
	if _, clean, err := f.Merge(f.snapshot(), "refs/saved/10"); clean || err != nil {
		t.Errorf("a conflict gave clean: %v, %v", clean, err)
	}
}

func TestSnapshotSince(t *testing.T) {
	for _, likely := range []bool{false, true} {
		f := newFixture(t, files{"a": "1", "books/log": "1"})
		earlier := f.snapshot()
		x, err := f.CopyIndex()
		f.must(err)
		defer x.Close()
		since := func() (string, []string) {
			tree, changes, err := x.SnapshotSince(earlier, likely, []string{"books/*"}, nil)
			f.must(err)
			return tree, Paths(changes)
		}
		f.write(files{"books/log": "2"})
		if tree, paths := since(); tree != earlier || len(paths) > 0 {
			t.Errorf("only a skipped file changed, and got %s with %q", tree, paths)
		}
		f.write(files{"b": "new"})
		f.remove("a")
		if tree, paths := since(); tree != f.snapshot() || !slices.Equal(paths, []string{"a", "b"}) {
			t.Errorf("a and b changed, and got %s with %q", tree, paths)
		}
	}
}

func TestHeadSince(t *testing.T) {
	f := newFixture(t, nil)
	earlier := map[string][]string{"": nil}
	for _, name := range []string{"a", "b", "c"} {
		f.write(files{name: name})
		f.git("add", "--all")
		f.git("commit", "--quiet", "--message", name)
		for commit := range earlier {
			earlier[commit] = append(earlier[commit], name)
			head, changes, err := f.HeadSince(commit)
			if f.must(err); head != f.Resolve("HEAD") || !slices.Equal(Paths(changes), earlier[commit]) {
				t.Errorf("since %q: %s with %q, want %q", commit, head, Paths(changes), earlier[commit])
			}
		}
		earlier[f.Resolve("HEAD")] = nil
	}
}
