//go:build unix

package upgradetest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"epicloop/internal/test/blackbox"
)

// A fixture is a txtar archive. Each header has a kind and a name:
//
//	file PATH    a file, from the site's base; "program" is one that can be run
//	index PATH   one of git's indexes, as ls-files lists it
//	blob ID      one of git's objects; so are "commit" and "tree", as cat-file prints them
//	note NAME    what the test must know of the moment; it is not laid out
//
// After the name, "unended" marks a text with no final newline, and "as N" one
// that is the same as that of the entry with the index N.
type entry struct{ kind, name, text string }

// places pairs each placeholder with what it stands for at a site. The second is
// the name that format 1 gives the folder of a repository's scratch trees.
func places(s *blackbox.Site) [][2]string {
	return [][2]string{
		{"@BASE@", s.Base},
		{"@SCRATCH@", fmt.Sprintf("%s-%.4x", blackbox.Slug, sha256.Sum256([]byte(s.Path(".git"))))},
	}
}

// pack returns a site as a fixture.
func pack(s *blackbox.Site, comment string, notes ...entry) []byte {
	entries := slices.Concat([]entry{{"note", "taken", time.Now().UTC().Format(seconds)}}, notes, siteFiles(s))
	entries = append(entries, namedObjects(s, entries)...)
	archive, first := &txtar.Archive{Comment: []byte(comment + "\n")}, map[string]int{}
	for i, e := range entries {
		header := e.kind + " " + e.name
		if n, seen := first[e.text]; seen && e.text != "" {
			header, e.text = fmt.Sprint(header, " as ", n), ""
		} else if first[e.text] = i; e.text != "" && !strings.HasSuffix(e.text, "\n") {
			header += " unended"
		}
		for _, place := range places(s) {
			header, e.text = strings.ReplaceAll(header, place[1], place[0]), strings.ReplaceAll(e.text, place[1], place[0])
		}
		archive.Files = append(archive.Files, txtar.File{Name: header, Data: []byte(e.text)})
	}
	return txtar.Format(archive)
}

func siteFiles(s *blackbox.Site) (entries []entry) {
	s.Must(fs.WalkDir(os.DirFS(s.Base), ".", func(name string, file fs.DirEntry, err error) error {
		if slices.Contains([]string{"bin", "calls", "repo/.git/objects"}, name) {
			return fs.SkipDir
		}
		if err != nil || file.IsDir() {
			return err
		}
		info, err := file.Info()
		s.Must(err)
		e := entry{"file", name, s.Read("../" + name)}
		if strings.HasPrefix(e.text, "DIRC") {
			e.kind, e.text = "index", gitOnIndex(s, name, "", "ls-files", "--stage")
		} else if info.Mode()&0o100 != 0 {
			e.kind = "program"
		}
		entries = append(entries, e)
		return nil
	}))
	return entries
}

// namedObjects returns the objects whose ids are in the entries, and all that those lead to.
func namedObjects(s *blackbox.Site, entries []entry) (objects []entry) {
	kinds := map[string]string{}
	for line := range strings.Lines(s.Git("cat-file", "--batch-all-objects", "--batch-check")) {
		kinds[strings.Fields(line)[0]] = strings.Fields(line)[1]
	}
	ids := regexp.MustCompile(`[0-9a-f]{40}`)
	for queue := slices.Clone(entries); len(queue) > 0; queue = queue[1:] {
		for _, id := range ids.FindAllString(queue[0].text, -1) {
			if kind := kinds[id]; kind != "" {
				delete(kinds, id)
				object := entry{kind, id, s.Git("cat-file", "-p", id)}
				queue, objects = append(queue, object), append(objects, object)
			}
		}
	}
	return objects
}

func gitOnIndex(s *blackbox.Site, index, input string, args ...string) string {
	git := s.Command("git", args...)
	git.Env, git.Stdin = append(git.Env, "GIT_INDEX_FILE="+filepath.Join(s.Base, index)), strings.NewReader(input)
	return s.Output(git)
}

// unpack lays a fixture out at a new site, and returns its notes.
func unpack(s *blackbox.Site, path string) map[string]string {
	content, err := os.ReadFile(path)
	s.Must(err)
	text := string(content)
	for _, place := range places(s) {
		text = strings.ReplaceAll(text, place[0], place[1])
	}
	var entries []entry
	for _, file := range txtar.Parse([]byte(text)).Files {
		var e entry
		var mark string
		var n int
		_, _ = fmt.Sscan(file.Name, &e.kind, &e.name, &mark, &n) // most headers end after the name
		switch e.text = string(file.Data); mark {
		case "as":
			e.text = entries[n].text
		case "unended":
			e.text = strings.TrimSuffix(e.text, "\n")
		}
		entries = append(entries, e)
	}
	notes, now := map[string]string{}, time.Now()
	for _, e := range entries {
		switch e.kind {
		case "note":
			notes[e.name] = e.text
		case "file":
			if strings.Contains(e.name, "/.git/epicloop/") || strings.Contains(e.name, "/.runtime/") {
				e.text = asOf(s, e.text, notes["taken"], now)
			}
			s.Write("../"+e.name, e.text, 0o644)
		case "program":
			s.Write("../"+e.name, e.text, 0o755)
		case "index":
			s.Must(os.MkdirAll(filepath.Dir(s.Path("../"+e.name)), 0o755))
			gitOnIndex(s, e.name, "", "read-tree", "--empty")
			gitOnIndex(s, e.name, e.text, "update-index", "--index-info")
		default:
			writeObject(s, e)
		}
	}
	s.Git("fsck", "--no-dangling")
	return notes
}

// seconds is the layout of a stored time, without its fraction and its zone, which is UTC.
const seconds = "2006-01-02T15:04:05"

// asOf moves the times in a text as if its fixture had been taken a minute before
// now. Otherwise a turn that is open in it would long have passed every limit.
func asOf(s *blackbox.Site, text, taken string, now time.Time) string {
	parse := func(stamp string) time.Time {
		at, err := time.Parse(seconds, stamp)
		s.Must(err)
		return at
	}
	return regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`).ReplaceAllStringFunc(text, func(stamp string) string {
		return now.Add(parse(stamp).Sub(parse(taken)) - time.Minute).UTC().Format(seconds)
	})
}

func writeObject(s *blackbox.Site, object entry) {
	git := s.Command("git", "hash-object", "-w", "--stdin", "-t", object.kind)
	if object.kind == "tree" {
		git = s.Command("git", "mktree", "--missing")
	}
	git.Stdin = strings.NewReader(object.text)
	if id := strings.TrimSpace(s.Output(git)); id != object.name {
		s.Fatalf("the %s %s came out as %s", object.kind, object.name, id)
	}
}
