package epicstate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"epicloop/epicstate/books"
	"epicloop/internal/git"
	"epicloop/roles"
)

func TestPortable(t *testing.T) {
	drive := filepath.VolumeName(t.TempDir()) // without which no path is absolute on Windows
	here := strings.NewReplacer("/home/", drive+"/home/", "/srv/", drive+"/srv/").Replace
	t.Setenv("HOME", here("/home/me"))
	t.Setenv("USERPROFILE", here("/home/me"))
	e := Project{git.Repo{Root: here("/home/me/my_app"), Common: here("/srv/main/.git")}}.Epic("work")
	scratch, err := e.ScratchDir("lane-T1")
	must(t, err)
	for text, want := range map[string]string{
		"at /home/me/my_app/src/a.js:3:1":               "at src/a.js:3:1",
		"(file:///home/me/my_app/.env)":                 "(.env)",
		"rootdir: /home/me/my_app.":                     "rootdir: ..",
		"/home/me/my_app/a /home/me/my_app/b":           "a b",
		"PATH=/home/me/my_app:/home/me/my_app/bin":      "PATH=.:bin",
		`in /home/me/my\_app/\_a.py`:                    `in \_a.py`,
		"\x1b[2m/home/me/my_app/a":                      "\x1b[2ma",
		"RUN " + scratch + " and " + scratch + "/a.go":  "RUN . and a.go",
		"/srv/main/a /home/me/my_app2/a /home/me":       "a ~/my_app2/a ~",
		"/mnt/home/me/my_app /home/mel /usr/bin/env me": "/mnt/home/me/my_app /home/mel /usr/bin/env me",
	} {
		if got := e.Portable(here(text)); got != here(want) {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
	e.Root = "/usr"
	if got := e.Portable("GET /usr/profile and /usr ran /usr/bin/env"); drive == "" && got != "GET /usr/profile and /usr ran bin/env" {
		t.Errorf("under a shallow root, the text became %q", got)
	}
}

func TestBooksHoldNoPathButAPersonsOwn(t *testing.T) {
	e := newEpic(t)
	command := e.Root + "/check"
	receipt := roles.Receipt{Check: roles.Check{Command: command}, Log: e.Path(".runtime", "a.log"), Tail: "in\n" + e.Root + "/a \"" + e.Root + "\""}
	must(t, e.WriteHandoff(Handoff{TaskID: "T1", Checks: []roles.Receipt{receipt}}))
	h, err := e.Handoff("T1")
	must(t, err)
	if got := h.Checks[0]; got.Command != command || filepath.ToSlash(got.Log) != e.Rel(".runtime", "a.log") || got.Tail != "in\na \".\"" {
		t.Errorf("the receipt is %#v", got)
	}

	own := "# Log\n\nMine is in " + e.Root + "\n"
	must(t, os.WriteFile(e.Path(LogFile), []byte(own), 0o644))
	for range 2 {
		must(t, e.AppendLog(books.Entry{Heading: "Failed", Fields: []books.Field{{Label: "Error", Text: "open " + e.Root + "/a"}}}))
	}
	log, _ := e.Read(LogFile)
	if added, kept := strings.CutPrefix(string(log), own); !kept || strings.Count(added, "- Error: open a\n") != 1 || strings.Contains(added, e.Root) {
		t.Errorf("the log is\n%s", log)
	}
}
