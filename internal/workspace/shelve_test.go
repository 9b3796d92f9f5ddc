package workspace_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"epicloop/internal/workspace"
)

// reopen returns the workspace as the next process finds it.
func (f fixture) reopen() *workspace.Workspace {
	f.Helper()
	w, err := f.store().Open(workspace.MainName, f.Repo)
	f.must(err)
	f.must(w.Look())
	return w
}

func (f fixture) holds(want files) {
	f.Helper()
	for name, content := range want {
		if got, _ := os.ReadFile(filepath.Join(f.Root, name)); string(got) != content {
			f.Errorf("%s holds %q, want %q", name, got, content)
		}
	}
}

func (f fixture) chmod(name string, mode os.FileMode) {
	f.must(os.Chmod(filepath.Join(f.Root, name), mode))
}

func (f fixture) hasMode(name string, want os.FileMode) {
	f.Helper()
	info, err := os.Stat(filepath.Join(f.Root, name))
	if f.must(err); info.Mode().Perm() != want {
		f.Errorf("%s has mode %o, want %o", name, info.Mode().Perm(), want)
	}
}

func (f fixture) restore(name string) workspace.Restored {
	f.Helper()
	restored, err := f.store().Restore(name)
	f.must(err)
	return restored
}

func TestShelvingCarriesOnAfterACrash(t *testing.T) {
	for step := range new(workspace.Workspace).ShelvingSteps("") {
		for variant, saves := range map[string]bool{"": false, ", and the person saves": true} {
			t.Run(step+variant, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, files{"d/mixed": "old", "deleted": "old"})
				f.write(files{"d/mixed": "mine"})
				w := f.work(func() {
					f.write(files{"d/mixed": "task", "e/new": "task"})
					f.remove("deleted")
					f.git("add", "--all")
				})
				f.must(w.ShelvingSteps("d/mixed")[step]())
				if saves {
					f.write(files{"d/mixed": "later"})
				}
				f.shelve(f.reopen())
				f.expect(" M d/mixed", "status", "--porcelain")
				f.must(f.store().Close())
				if !saves {
					f.holds(files{"d/mixed": "mine"})
				}
				// A save from before the shelving was noted is shelved with the task's work.
				want := "task"
				if saves {
					want = "later"
				}
				f.restore("T1")
				f.holds(files{"d/mixed": want, "e/new": "task", "deleted": ""})
			})
		}
	}
}

func TestChangeSinceTheLastLookIsNotShelved(t *testing.T) {
	needUnix(t)
	f := newFixture(t, files{"saved": "old", "private": "old", "deleted": "old", "plain": "old"})
	w := f.work(func() {
		f.write(files{"saved": "task", "private": "task", "plain": "task"})
		f.remove("deleted")
	})
	f.write(files{"saved": "mine", "deleted": "mine"})
	f.chmod("private", 0o600)
	shelved, err := w.Shelve("T1", 1)
	f.must(err)
	f.holds(files{"saved": "mine", "deleted": "mine", "private": "task", "plain": "old"})
	if f.hasMode("private", 0o600); !slices.Equal(shelved.Stayed, []string{"deleted", "private", "saved"}) {
		t.Errorf("named %q as staying", shelved.Stayed)
	}
}

func TestFileLeftAsideIsReturnedOrNamed(t *testing.T) {
	f := newFixture(t, files{"free": "old", "taken": "old"})
	w := f.reopen()
	f.write(files{"free": "first", "taken": "first"})
	f.must(errors.Join(w.PutAside("free"), w.PutAside("taken")))
	f.write(files{"taken": "second"})
	if notices := f.reopen().Notices; len(notices) != 1 {
		t.Errorf("told %q", notices)
	}
	f.restore("yours/1")
	f.holds(files{"free": "first", "taken": "second", "taken.restored": "first"})
}

func TestFolderKeepsItsMode(t *testing.T) {
	needUnix(t)
	f := newFixture(t, files{"keys/old": "1"})
	f.chmod("keys", 0o700)
	f.shelve(f.work(func() { f.write(files{"keys/old": "2", "keys/new": "3"}) }))
	f.hasMode("keys", 0o700)
}

// The filter saves the file just after git has read it.
func TestSaveDuringALookIsSeenWhole(t *testing.T) {
	needUnix(t)
	f := newFixture(t, files{".gitattributes": "x filter=save\n"})
	f.git("config", "filter.save.clean", "cat; if mkdir .git/once 2>/dev/null; then echo second >x; fi")
	f.must(f.commit(f.work(func() { f.write(files{"x": "first\r\n", ".gitattributes": "x filter=save text\n"}) })))
	f.holds(files{"x": "second\n"})
	f.expect("second", "show", "HEAD:x")
}

func TestApplyKeepsASaveThatItReplaces(t *testing.T) {
	f := newFixture(t, files{"x": "old"})
	w := f.work(func() { f.write(files{"x": "task"}) })
	f.shelve(w)
	shelved, err := f.store().Latest("T1")
	f.must(err)
	_, err = w.Apply(shelved)
	f.must(err)
	f.write(files{"x": "mine"})
	_, err = f.reopen().Apply(shelved) // as after a crash
	f.must(err)
	f.must(f.store().Close())
	f.restore("yours/1")
	f.holds(files{"x": "task", "x.restored": "mine"})
}

func TestNextProcessKnowsFilesOfAnyName(t *testing.T) {
	needUnix(t)
	names := []string{" lead", "trail ", "=", "a = b", "new\nline", `back\slash`, `"`, "é", "*"}
	if runtime.GOOS == "linux" {
		names = append(names, "latin-\xe9", "\xff\xfe")
	}
	all := func(content string) files {
		named := files{}
		for _, name := range names {
			named[name] = content + name
		}
		return named
	}
	f := newFixture(t, all("old"))
	f.write(all("mine"))
	before := f.contents()
	w := f.work(func() { f.write(all("task")) })
	next := f.reopen()
	if len(w.Mixed()) != len(names) || !reflect.DeepEqual([]any{w.Files(), w.Work(), w.Mixed()}, []any{next.Files(), next.Work(), next.Mixed()}) {
		t.Fatalf("the work was %q, and is %q", w.Work(), next.Work())
	}
	if f.shelve(next); !maps.Equal(f.contents(), before) {
		t.Errorf("the work tree is %q, want %q", f.contents(), before)
	}
	f.restore("T1")
	f.holds(all("task"))
}
