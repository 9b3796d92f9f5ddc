package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"epicloop/internal/prose"
	"epicloop/internal/shell"
	"epicloop/roles"
)

// A Change is where the done tasks' commits are, and the commands that take them
// further. A command that does not apply is empty.
type Change struct {
	Branch string `json:"branch"`
	Base   string `json:"base"` // empty if the work is on the default branch itself
	// Moved counts the commits that the base has gained, as of the last fetch.
	Moved     int      `json:"moved"`
	Conflicts []string `json:"conflicts"`
	Merged    bool     `json:"merged"`

	See     string `json:"see"`
	Merge   string `json:"merge"`
	Publish string `json:"publish"`

	tried bool // git could try the merge
}

// FindChange fills Change in, unless agents are at work or no task is done. It asks
// git many questions, so Load leaves it out.
func (v *View) FindChange() {
	done := v.closed()
	if v.Epic.Common == "" || len(done) == 0 || v.State == roles.Running {
		return
	}
	repo, c := v.Epic.Repo, &v.Change
	here, _ := repo.Branch()
	c.Branch = cmp.Or(v.Away, here)
	tip := cmp.Or(c.Branch, "HEAD")
	finished := v.Progress.Done+v.Progress.Skipped == v.Progress.Total && !v.Record.State.Open
	if base := repo.BaseOf(c.Branch); base != "" && base != c.Branch {
		c.Base = repo.Latest(base)
		v.compareWithBase(tip)
		if finished && !c.Merged {
			c.Merge = v.mergeCommand(base, cmp.Or(c.Branch, repo.Resolve("HEAD")))
		}
	}
	without := " -- " + shell.Quote(":/!"+v.Epic.Home())
	first := ""
	if c.Base == "" && !c.Merged {
		first = v.Epic.FirstBase(done)
	}
	switch {
	case c.Merged || c.Base == "" && v.Branch != c.Branch:
		return // it was merged, so its commits are among others' now
	case c.Base != "":
		c.See = "git diff " + shell.Quote(c.Base+"..."+tip) + without
	case first != "" && repo.Contains(tip, first):
		c.See = fmt.Sprintf("git diff %.12s %s%s", first, shell.Quote(tip), without)
	default:
		c.See = "git log --patch " + shell.Quote(tip) + without
	}
	if origin, _ := repo.Run("config", "remote.origin.url"); origin != "" {
		if c.Publish = v.Complete("epicloop publish"); v.Away != "" {
			c.Publish = "git switch " + shell.Quote(v.Away) + " && " + c.Publish
		}
	}
}

func (v *View) compareWithBase(tip string) {
	repo, c := v.Epic.Repo, &v.Change
	if c.Merged = repo.Contains(c.Base, tip); c.Merged {
		return
	}
	count, err := repo.Run("rev-list", "--count", tip+".."+c.Base, "--")
	if c.Moved, _ = strconv.Atoi(count); c.Moved == 0 {
		c.tried = err == nil
		return
	}
	tree, conflicts, err := repo.TryMerge(c.Base, tip)
	c.tried, c.Conflicts = err == nil, orEmpty(conflicts)
	c.Merged = c.tried && len(conflicts) == 0 && tree == repo.Resolve(c.Base+"^{tree}") // as after a squash
}

// mergeCommand merges where the base is checked out, since git lets only one
// worktree have a branch.
func (v *View) mergeCommand(base, tip string) string {
	merge := "merge " + shell.Quote(tip)
	switch dir, _ := v.Epic.Run("for-each-ref", "--format=%(worktreepath)", "refs/heads/"+base); dir {
	case "":
		return "git switch " + shell.Quote(base) + " && git " + merge
	case v.Epic.Root:
		return "git " + merge
	default:
		return "git -C " + shell.Quote(dir) + " " + merge
	}
}

// Standing says whether the base has moved or conflicts. It is "" if there is no base.
func (c Change) Standing() string {
	moved := c.Base + " has moved by " + roles.Count(c.Moved, "commit")
	switch {
	case c.Base == "":
		return ""
	case c.Merged:
		return c.Base + " has all of this work."
	case !c.tried:
		return "git could not compare this work with " + c.Base + "."
	case c.Moved == 0:
		return c.Base + " has not moved."
	case len(c.Conflicts) > 0:
		return moved + ", and conflicts in " + prose.Paths(c.Conflicts) + "."
	}
	return moved + ". It merges cleanly, but the checks have not run on the result."
}

// Lines gives the change for the end of a run.
func (c Change) Lines() (lines []string) {
	for _, line := range [][2]string{{"To see the change: ", c.See}, {"To merge it: ", c.Merge}, {"To publish it: ", c.Publish}, {"Its base: ", c.Standing()}} {
		if line[1] != "" {
			lines = append(lines, line[0]+line[1])
		}
	}
	return lines
}

// Shelved is the latest work on a task that is not done, which restore brings back.
type Shelved struct {
	Task    string `json:"task"`
	Ref     string `json:"ref"`
	Restore string `json:"restore"` // the command
}

func (v *View) findShelved() {
	if v.Record.Started.IsZero() { // a clone has none
		return
	}
	for i := range v.Tasks {
		if t := &v.Tasks[i]; t.Status != roles.Done && t.Handoff != nil && t.Handoff.SavedRef != "" && (t.Attempt == nil || !t.Attempt.Restore) {
			store, ref := v.Epic.Store(), t.Handoff.SavedRef
			v.Shelved = append(v.Shelved, Shelved{t.ID, ref, store.RestoreCommand(shell.Quote(strings.TrimPrefix(ref, store.RefPrefix())))})
		}
	}
}
