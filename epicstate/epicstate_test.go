package epicstate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"epicloop/epicstate/books"
	"epicloop/internal/git"
	"epicloop/internal/workspace"
	"epicloop/roles"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEpic(t *testing.T) Epic {
	home, root := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	_, err := git.Repo{Root: root}.Run("init", "--quiet", "--template=")
	must(t, err)
	project, err := FindProject(root)
	must(t, err)
	e := project.Epic("work")
	must(t, e.Write(TrackerFile, []byte("- [ ] T1 · One\n")))
	return e
}

func TestRecordAndItsCopy(t *testing.T) {
	const whole, later = `{"version":1,"seq":7}`, `{"version":99,"seq":"seven"}`
	for name, c := range map[string]struct{ state, copy, fault string }{
		"the record cut":  {`{"version":1,"se`, whole, ""},
		"the copy cut":    {whole, "", ""},
		"both cut":        {"", `{"ver`, "epicloop unbind --slug work"},
		"no version":      {"{}", "null", "damaged"},
		"a later version": {later, whole, "upgrade epicloop"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEpic(t)
			must(t, WriteFile(e.private("state.json"), []byte(c.state)))
			must(t, WriteFile(e.private("state.copy.json"), []byte(c.copy)))
			record, err := e.Load()
			if c.fault == "" && (err != nil || record.Seq != 7) || c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
				t.Fatalf("got %+v, %v", record, err)
			}
			if errors.Is(err, ErrDamaged) {
				must(t, e.SetAsideDamaged())
				if record, err := e.Load(); err != nil || record.Seq != 0 || !exists(e.private("state.json.damaged")) {
					t.Errorf("after setting it aside: %+v, %v", record, err)
				}
			}
		})
	}
}

func TestJournalBelongsToOneRecord(t *testing.T) {
	e := newEpic(t)
	must(t, e.SaveJournal(&Journal{Seq: 3}))
	must(t, os.Truncate(e.private("journal.json"), 5))
	if e.Unfinished(&Record{Seq: 3}) == nil || e.Unfinished(&Record{Seq: 4}) != nil {
		t.Error("the journal must be found for record 3, and for no other")
	}
	must(t, os.Truncate(e.private("journal.copy.json"), 0))
	if _, err := e.LoadJournal(&Record{Seq: 3}); !errors.Is(err, ErrDamaged) {
		t.Errorf("with both copies cut: %v", err)
	}
}

// The files in testdata/format1 were written by a real run. They must never change.
func TestFormat1KeepsOpening(t *testing.T) {
	e := newEpic(t)
	for name, path := range map[string]string{
		"state.json": e.private("state.json"), "handoff.json": e.Path(HandoffFile("T1")), "telemetry.jsonl": e.Path(".runtime", telemetryFile),
	} {
		content, err := os.ReadFile(filepath.Join("testdata", "format1", name))
		must(t, errors.Join(err, WriteFile(path, content)))
	}
	record, err := e.Load()
	must(t, err)
	if s := record.State; !s.Live() || s.Attempt("T2") == nil || s.Entry("T1").Status != roles.Done || record.Driver.ID != "s1" ||
		record.Checkout.Head.Branch != "main" || !slices.Equal(s.Terms.Settings.Verify, []string{"test -f README"}) {
		t.Errorf("the record reads as %+v", record)
	}
	if state, _ := roles.Next(record.State, roles.Event{Act: &roles.Act{Kind: roles.UnbindAct}}); len(state.Errands()) != 1 || state.Errands()[0].Kind != roles.ShelveJob {
		t.Error("the machine does not go on from the record")
	}
	h, err := e.Handoff("T1")
	must(t, err)
	if h.Status != roles.Done || !h.Verified || h.WhatChanged[0].Path != "one.txt" || h.Checks[0].Result != roles.Passed {
		t.Errorf("the handoff reads as %+v", h)
	}
	var passed []string
	must(t, e.ReadTelemetry(func(event Event) {
		if event.Event == TaskEnded && event.Outcome == "pass" && event.Commit == record.Checkout.Head.Commit {
			passed = append(passed, event.TaskID)
		}
	}))
	if !slices.Equal(passed, []string{"T1"}) {
		t.Errorf("telemetry has passes for %v", passed)
	}
}

func TestLocks(t *testing.T) {
	e := newEpic(t)
	if e.Held(StepLock) || exists(e.private()) {
		t.Fatal("asking about a lock must write nothing")
	}
	unlock, err := e.Lock(t.Context(), StepLock)
	must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := e.Lock(ended, StepLock); !errors.Is(err, context.Canceled) || !e.Held(StepLock) || e.Held(RunnerLock) {
		t.Errorf("a second holder got %v", err)
	}
	if unlock(); e.Held(StepLock) {
		t.Error("the lock is still held")
	}
}

func TestInboxKeepsItsOrder(t *testing.T) {
	e := newEpic(t)
	for _, text := range []string{"one", "two", "three"} {
		must(t, e.Post(roles.Event{Act: &roles.Act{Kind: roles.NoteAct, Text: text}}))
	}
	must(t, WriteFile(e.private("inbox", "0-0.json"), []byte(`{"version":1,"ev`)))
	must(t, e.Inbox()[0].Discard())
	if left := e.Inbox(); len(left) != 2 || left[0].Event.Act.Text != "two" || left[1].Event.Act.Text != "three" {
		t.Errorf("the inbox holds %+v", left)
	}
}

func TestBindings(t *testing.T) {
	e := newEpic(t)
	b := Binding{Session: "s1", Repo: e.Repo, Slug: e.Slug}
	expect := func(what, session, dir string, want bool) {
		t.Helper()
		if got, ok := FindBinding(session, dir); ok != want || ok && got.Epic() != e {
			t.Errorf("%s: got %+v, %v", what, got, ok)
		}
	}
	must(t, b.Save())
	must(t, e.Save(&Record{Driver: Driver{ID: "s1"}}))
	expect("in a deleted folder", "s1", filepath.Join(e.Root, "gone"), true)
	expect("far away", "s1", t.TempDir(), true)
	expect("another session", "s2", e.Root, false)
	expect("no session", "", e.Root, false)

	user, err := userBinding("s1")
	must(t, errors.Join(err, os.Truncate(user, 3), os.Truncate(projectBinding(e.Root, "s1"), 0)))
	expect("both copies cut", "s1", e.Root, true)
	must(t, os.RemoveAll(filepath.Join(e.Root, Folder, ".runtime")))
	expect("after git clean", "s1", e.Root, true)
	b.Remove()
	expect("removed", "s1", e.Root, false)

	must(t, WriteFile(projectBinding(e.Root, "s1"), []byte(`{"version":1,"session":"s1","slug":"work","repo":{"root":"/wrong"}}`)))
	expect("the project's copy names another place", "s1", e.Root, true)
	must(t, WriteFile(projectBinding(e.Root, "s1"), []byte(`{"version":1,"session":"s1","slug":"../x"}`)))
	expect("a slug that is a path", "s1", e.Root, false)
}

func TestLinksLeadNowhereOutside(t *testing.T) {
	for _, link := range []string{LogFile, "handoffs", ".runtime", ".runtime/" + telemetryFile} {
		for _, where := range []string{"outside", "dangling", "git"} {
			e, dir := newEpic(t), t.TempDir()
			if where == "git" {
				dir = filepath.Join(e.Dir, "hooks")
			}
			file := filepath.Join(dir, "file")
			must(t, WriteFile(file, []byte("mine")))
			target := dir
			if where == "dangling" {
				target = filepath.Join(dir, "absent")
			} else if link == LogFile || strings.HasSuffix(link, telemetryFile) {
				target = file
			}
			must(t, os.RemoveAll(e.Path(link)))
			if err := os.Symlink(target, e.Path(link)); err != nil {
				t.Skip("needs symbolic links:", err)
			}
			err := errors.Join(e.AppendLog(books.Entry{}), e.WriteHandoff(Handoff{TaskID: "T1"}), e.DropUnsaved(&Record{}), e.AppendTelemetry([]Event{{}}))
			content, _ := os.ReadFile(file)
			if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 || string(content) != "mine" {
				t.Errorf("%s, %s: got %v, %v and %q", link, where, err, entries, content)
			}
		}
	}
}

func TestWriteKeepsALinkInsideAndSweeps(t *testing.T) {
	e := newEpic(t)
	plan := filepath.Join(e.Root, "PLAN.md")
	must(t, os.Rename(e.Path(TrackerFile), plan))
	if err := os.Symlink(plan, e.Path(TrackerFile)); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	must(t, e.Write(TrackerFile, []byte("new")))
	if content, _ := os.ReadFile(plan); string(content) != "new" {
		t.Errorf("the link's target holds %q", content)
	}
	stray := e.Path(".runtime", tmpPrefix+"1")
	must(t, os.WriteFile(stray, nil, 0o644))
	if e.Sweep(); exists(stray) || !exists(e.Path(".runtime", ".gitignore")) {
		t.Error("Sweep must take the temporary file, and no other")
	}
}

func TestLogLayers(t *testing.T) {
	e := newEpic(t)
	expect := func(name, text string) {
		t.Helper()
		must(t, e.LayerLog())
		if content, _ := e.Read(name); !strings.Contains(string(content), text) {
			t.Errorf("%s lacks %q: %.80q", name, text, content)
		}
	}
	must(t, e.AppendLog(books.Entry{At: time.Unix(0, 0), Heading: "Short"}))
	expect(LogFile, "Short")
	for _, n := range []string{"01", "02"} {
		layer := "implementation-log.previous-layer-" + n + ".md"
		must(t, e.Write(LogFile, []byte(strings.Repeat(n, layerBytes))))
		expect(layer, n+n)
		expect(LogFile, layer)
	}
	must(t, os.Remove(e.Path(LogFile))) // as a crash after the move leaves it
	expect(LogFile, "layer-02")
}

func TestTelemetryAfterACrash(t *testing.T) {
	e := newEpic(t)
	expect := func(want ...int) {
		t.Helper()
		var got []int
		must(t, e.ReadTelemetry(func(event Event) { got = append(got, event.Seq) }))
		if !slices.Equal(got, want) {
			t.Fatalf("got decisions %v, want %v", got, want)
		}
	}
	cut := func() {
		info, err := os.Stat(e.Path(".runtime", telemetryFile))
		must(t, err)
		must(t, os.Truncate(e.Path(".runtime", telemetryFile), info.Size()-9))
	}
	long := strings.Repeat("x", 100<<10)
	must(t, e.AppendTelemetry([]Event{{Seq: 1, Text: long}, {Seq: 1}}))
	cut()
	must(t, e.AppendTelemetry([]Event{{Seq: 2}}))
	expect(1, 2)
	must(t, e.AppendTelemetry([]Event{{Seq: 3, Text: long}, {Seq: 3}, {Seq: 3}}))
	cut()
	must(t, e.DropUnsaved(&Record{Seq: 2}))
	expect(1, 2)
	must(t, e.DropUnsaved(&Record{})) // a run that starts afresh keeps the last one's
	expect(1, 2)
}

func TestNewDocsAreWorkAndBooksAreNot(t *testing.T) {
	e := newEpic(t)
	must(t, errors.Join(e.Write(SpecFile, []byte("A spec.")), e.WriteHandoff(Handoff{TaskID: "T1"})))
	w, err := e.Store().Open(workspace.MainName, e.Repo)
	must(t, err)
	must(t, w.Look())
	if work, err := e.Changes("", w.Tree, nil); err != nil || !slices.Equal(git.Paths(work), []string{e.Rel(SpecFile)}) {
		t.Errorf("got %v, %v", work, err)
	}
}
