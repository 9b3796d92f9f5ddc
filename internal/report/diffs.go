package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"epicloop/internal/secret"
	"epicloop/internal/workspace"
)

// These bound what Diffs keeps. One file cannot use up a diff's share, or a lock
// file would hide the code after it.
const (
	allDiffsBytes = 2 << 20
	diffBytes     = 128 << 10
	fileBytes     = 24 << 10
	mostFiles     = 100
	mostOfAKind   = 5 // a task's commits, and its sets of shelved work
)

// A Diff is one piece of a task's work: a commit, shelved work, or the work in hand.
type Diff struct {
	Commit, Subject string          // set for a commit
	Shelved         *workspace.Kept // set for shelved work
	// Command prints the whole diff.
	Command string
	Files   []FileDiff
	// MoreFiles counts the files that were left out of Files, and Earlier the pieces
	// of the same kind that were left out before this one.
	MoreFiles, Earlier int

	change string // as git.ReadPatches takes it
	kept   int    // bytes
}

// A FileDiff is the change to one file.
type FileDiff struct {
	Path           string
	From           string // its old path, if it was renamed
	Added, Removed int
	// Text is the start of the diff, in whole lines and with no secret's value.
	// MoreLines counts the rest.
	Text      string
	MoreLines int

	text    []byte
	inHunks bool
}

// Kept returns all that "epicloop restore" can bring back, oldest first.
func (v *View) Kept() []workspace.Kept {
	if v.Epic.Dir == "" {
		return nil
	}
	kept, err := v.Epic.Store().List()
	v.note(err)
	return kept
}

// Diffs returns the work of some tasks, by id and oldest first, without the epic's
// own records. Kept is the result of Kept.
func (v *View) Diffs(tasks []*Task, kept []workspace.Kept) map[string][]*Diff {
	if v.Epic.Dir == "" || len(tasks) == 0 {
		return nil
	}
	commits, shelved := map[string][]*Diff{}, map[string][]*Diff{}
	// A branch with no commit yet is an error to git, and no commits to us.
	log, _ := v.Epic.TaskCommits(v.Slug, cmp.Or(v.Away, "HEAD"))
	for _, c := range slices.Backward(log) {
		commits[c.Task] = append(commits[c.Task], &Diff{Commit: c.Commit, Subject: c.Subject, Command: fmt.Sprintf("git show %.12s", c.Commit), change: c.Commit})
	}
	for i, k := range kept {
		if task := path.Dir(k.Name); k.Ref != "" {
			shelved[task] = append(shelved[task], &Diff{Shelved: &kept[i], Command: "git show " + k.Ref})
		}
	}
	byTask := map[string][]*Diff{}
	var all []*Diff
	var changes []string
	for _, t := range tasks {
		own := slices.Concat(latest(shelved[t.ID]), latest(commits[t.ID]))
		if a := t.Attempt; a != nil && a.Files.Work != "" && a.Files.Base != "" {
			own = append(own, &Diff{Command: fmt.Sprintf("git diff %.12s %.12s", a.Files.Base, a.Files.Tree), change: a.Files.Base + " " + a.Files.Tree})
		}
		for _, d := range own {
			if d.Shelved != nil {
				d.change = v.Epic.Resolve(d.Shelved.Ref)
			}
			if d.change != "" {
				all, changes = append(all, d), append(changes, d.change)
			}
		}
		byTask[t.ID] = own
	}
	share := min(allDiffsBytes/max(len(all), 1), diffBytes)
	v.note(v.Epic.ReadPatches(changes, v.Epic.BookGlobs(), func(i int, line string) { all[i].take(line, share) }))
	for _, d := range all {
		for i := range d.Files {
			d.Files[i].Text = secret.Redact(string(d.Files[i].text))
		}
	}
	return byTask
}

func latest(diffs []*Diff) []*Diff {
	if earlier := len(diffs) - mostOfAKind; earlier > 0 {
		diffs = diffs[earlier:]
		diffs[0].Earlier = earlier
	}
	return diffs
}

// take adds a line of git's output. A line is kept whole or not at all, since half
// a secret would not be recognised.
func (d *Diff) take(line string, share int) {
	if names, begins := strings.CutPrefix(line, "diff --git "); begins {
		if len(d.Files) == mostFiles {
			d.MoreFiles++
		} else {
			// The two names differ only in their prefix, unless a "rename to" line follows.
			d.Files = append(d.Files, FileDiff{Path: strings.TrimPrefix(unquoted(names[min(len(names)/2+1, len(names)):]), "b/")})
		}
		return
	}
	if len(d.Files) == 0 || d.MoreFiles > 0 {
		return
	}
	f := &d.Files[len(d.Files)-1]
	starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
	switch f.inHunks = f.inHunks || starts("@@"); {
	case f.inHunks && starts("+"):
		f.Added++
	case f.inHunks && starts("-"):
		f.Removed++
	case starts("index ") || starts("--- ") || starts("+++ "):
		return
	case starts("rename from "):
		f.From = unquoted(strings.TrimPrefix(line, "rename from "))
	case starts("rename to "):
		f.Path = unquoted(strings.TrimPrefix(line, "rename to "))
	}
	if size := len(line) + 1; f.MoreLines > 0 || len(f.text)+size > min(fileBytes, share/2) || d.kept+size > share {
		f.MoreLines++
	} else {
		f.text, d.kept = append(append(f.text, line...), '\n'), d.kept+size
	}
}

// unquoted reads a path that git may have put in quotes.
func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// Name tells a task's diffs apart.
func (d *Diff) Name() string { return fmt.Sprintf("%.10s", d.change) }
