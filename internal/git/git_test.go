package git

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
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

func (f fixture) snapshot() string {
	f.Helper()
	x, err := f.EmptyIndex()
	f.must(err)
	defer x.Close()
	f.must(x.AddFolder("."))
	tree, err := x.Write()
	f.must(err)
	return tree
}

// commit writes files, and commits the whole work tree through the hooks.
func (f fixture) commit(all files) error {
	f.write(all)
	head, err := f.Head()
	f.must(err)
	tree := f.snapshot()
	x, err := f.IndexOf(tree, "")
	f.must(err)
	defer x.Close()
	settings, err := f.CommitSettings()
	f.must(err)
	message, err := x.RunCommitHooks(f.Context(), settings.Hooks, "Do it\n\nEpic: e\nTask: T1\n")
	f.must(err)
	_, err = f.MakeCommit(Commit{Tree: tree, Parent: head.Commit, Message: message, Paths: []string{"."}})
	return err
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links, modes and any byte in a name")
	}
}

func TestIgnoredBooksStayOutOfCommits(t *testing.T) {
	f := newFixture(t, files{".gitignore": "books\n"})
	f.write(files{"books/log": "1"})
	f.must(f.commit(files{"task": "1"}))
	f.expect("task", "show", "--format=", "--name-only")
	f.write(files{"books/e/log": "1", "books/e/.runtime/x": "1"})
	tree, err := f.SnapshotFolder("books/e", []string{"**/.runtime/**"})
	f.must(err)
	f.expect("books/e/log", "ls-tree", "-r", "--name-only", tree)
}

func TestIndexThatCannotFollowIsReported(t *testing.T) {
	f := newFixture(t, files{"x": "1"})
	f.write(files{".git/index.lock": ""})
	if err := f.commit(files{"x": "2"}); !errors.Is(err, ErrIndexBehind) {
		t.Fatalf("got %v", err)
	}
	f.remove(".git/index.lock")
	f.must(f.SyncIndex([]string{"x"}))
	f.expect("", "status", "--porcelain")
}

func TestTaskCommitsSurviveAnAppendedParagraph(t *testing.T) {
	needUnix(t)
	f := newFixture(t, nil)
	f.write(files{".git/hooks/commit-msg": "#!/bin/sh\nprintf '\\nTicket 7 applies.\\n' >>\"$1\"\n"})
	f.must(f.commit(files{"x": "1"}))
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
	f.must(f.commit(files{"x": "1"}))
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
	if refs, err := f.Refs("refs/saved/"); !slices.Equal(refs, []string{"10", "9"}) || err != nil {
		t.Errorf("the refs are %q, %v", refs, err)
	}

	f.write(files{"x": "1\n2\n3\n4\nfive\n"})
	merged, clean, err := f.Merge("refs/saved/10^^{tree}", f.snapshot(), "refs/saved/10^{tree}")
	if !clean || err != nil {
		t.Fatalf("clean: %v, %v", clean, err)
	}
	f.expect("one\n2\n3\n4\nfive", "show", merged+":x")
	if again, _, _ := f.Merge("refs/saved/10^^{tree}", merged, "refs/saved/10^{tree}"); again != merged {
		t.Error("a second merge changed the tree")
	}
	f.write(files{"x": "uno\n2\n3\n4\n5\n"})
	if _, clean, err := f.Merge("refs/saved/10^^{tree}", f.snapshot(), "refs/saved/10^{tree}"); clean || err != nil {
		t.Errorf("a conflict gave clean: %v, %v", clean, err)
	}
}

// A lateWriter is a reader of git's output that a busy machine holds up once.
type lateWriter struct{ written int }

func (w *lateWriter) Write(p []byte) (int, error) {
	if w.written == 0 {
		time.Sleep(2500 * time.Millisecond) // longer than a command waits for its pipes
	}
	w.written += len(p)
	return len(p), nil
}

func TestOutputIsWholeHoweverLateItIsRead(t *testing.T) {
	t.Parallel()
	const size = 60 << 10 // git can write this much and exit before it is read
	f, late := newFixture(t, files{"big": strings.Repeat("x", size)}), &lateWriter{}
	if f.must(f.WriteBlob(late, "HEAD:big")); late.written != size {
		t.Errorf("got %d bytes of %d", late.written, size)
	}
}
