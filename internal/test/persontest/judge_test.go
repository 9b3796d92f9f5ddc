//go:build unix

package persontest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"epicloop/internal/test/blackbox"
)

// judgeCommits holds the finished branch to the promises about commits.
func (h *history) judgeCommits() {
	branch := strings.Fields(h.Git("rev-list", "--min-parents=1", "HEAD"))
	for _, commit := range h.commits {
		if !slices.Contains(branch, commit) {
			h.broken("the commit %.7s has left the branch", commit)
		}
	}
	if stashes := strings.Count(h.Git("stash", "list"), "\n"); stashes != h.stashes {
		h.broken("the person made %d stashes, and there are %d", h.stashes, stashes)
	}
	known, settled, byTask := slices.Clone(h.commits), []string{teammateFile}, h.TaskCommits()
	for _, task := range h.Status().Tasks {
		commits := byTask[task.ID]
		if len(commits) > 1 || (len(commits) == 1) != (task.Status == "done") {
			h.broken("%s is %s, and has the commits %.7s", task.ID, task.Status, commits)
		} else if len(commits) == 1 {
			h.judgeTaskCommit(task.ID, commits[0])
			settled = append(settled, task.ID+".txt")
		}
		known = append(known, commits...)
	}
	for _, commit := range branch {
		if slices.Contains(known, commit) {
			continue
		}
		if paths := h.changedBy(commit); len(paths) > 0 {
			h.broken("epicloop's commit %.7s is no task's, and changes %s", commit, paths)
		}
	}
	if undone := h.Git(append([]string{"status", "--porcelain", "--"}, settled...)...); undone != "" {
		h.broken("the work tree or the index undoes a commit:\n%s", undone)
	}
}

// changedBy lists what a commit changes outside epicloop's folder.
func (h *history) changedBy(commit string) []string {
	return strings.Fields(h.Git("diff", "--name-only", "--no-renames", commit+"^", commit, "--", ":!.epic-loop"))
}

func (h *history) judgeTaskCommit(task, commit string) {
	paths := h.changedBy(commit)
	for _, path := range paths {
		if path == teammateFile || isOwn(path) && (h.attentive || h.claims[path] == nobodys) {
			h.broken("the commit of %s changes %s, which is not the task's", task, path)
		}
	}
	if h.Git("diff", commit, "HEAD", "--", task+".txt") != "" {
		h.broken("a later commit undoes that of %s", task)
	}
	holds := map[string]string{}
	for _, path := range append(paths, task+".txt") {
		content, _ := h.Command("git", "cat-file", "blob", commit+":"+path).Output() // none, if it deletes the file
		holds[path] = string(content)
	}
	sawAll := func(seen map[string]file) bool {
		for path, content := range holds {
			if asGitKeeps(path, seen[path].content) != content {
				return false
			}
		}
		return true
	}
	if !slices.ContainsFunc(h.checked, sawAll) {
		h.broken("no run of the check saw what the commit of %s holds: %q", task, holds)
	}
}

// judgeVersions looks for every version that is owed: where it was, in git, and
// then in what each command that epicloop has printed brings back.
func (h *history) judgeVersions() {
	index := h.Git("diff", "--cached")
	missing := slices.DeleteFunc(slices.Clone(h.versions), func(v *version) bool {
		// What epicloop itself removes, it must keep whole, and git may not have.
		whole := v.blob != "" || !v.moved || asGitKeeps(v.path, v.content) == v.content && v.mode != 0o600
		return v.inPlace || whole && (h.committed(v) || strings.Contains(index, "\n+"+v.label))
	})
	list := h.Epicloop("restore")
	h.log("epicloop restore lists:\n%s", list)
	const command = `epicloop (restore (?:T\d+(?:/\d+)?|yours/\d+))`
	listed := regexp.MustCompile(command+` --slug `+blackbox.Slug+`\b`).FindAllStringSubmatch(list, -1)
	printed := regexp.MustCompile(command).FindAllStringSubmatch(h.told, -1)

	var latest []*version
	for _, path := range personsFiles() {
		if h.rand.IntN(2) == 0 {
			latest = append(latest, h.save("after the run", nobodys, path))
		}
	}
	given := map[string]bool{}
	for _, match := range append(listed, printed...) {
		if given[match[1]] {
			continue
		}
		given[match[1]] = true
		h.log("person runs: epicloop %s\n%s", match[1], h.Epicloop(append(strings.Fields(match[1]), "--slug", blackbox.Slug)...))
		missing = slices.DeleteFunc(missing, h.isBack)
		latest = slices.DeleteFunc(latest, func(v *version) bool {
			overwritten := !strings.Contains(h.Read(v.path), v.content)
			if overwritten {
				h.broken("epicloop %s overwrote %s", match[1], v)
			}
			return overwritten
		})
	}
	for _, v := range missing {
		h.broken("%s is lost", v)
	}
}

// isBack reports whether a version is in its file or beside it.
func (h *history) isBack(v *version) bool {
	beside, err := filepath.Glob(h.Path(v.path) + ".restored*")
	h.Must(err)
	return slices.ContainsFunc(append(beside, h.Path(v.path)), func(path string) bool {
		found := readFile(path)
		if v.blob != "" {
			return strings.Contains(found.content, v.label)
		}
		return strings.Contains(found.content, v.content) && found.mode == v.mode
	})
}
