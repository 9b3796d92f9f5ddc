package git

import (
	"bytes"
	"fmt"
	"strings"
)

// baseSetting names the setting that holds the branch from which another was made.
// Git renames and deletes it with that branch.
func baseSetting(branch string) string { return "branch." + branch + ".epicloopBase" }

// SetBase remembers the branch from which another was made.
func (r Repo) SetBase(branch, base string) error {
	_, err := r.Run("config", baseSetting(branch), base)
	return err
}

// BaseOf returns the branch that another is to be merged into: the one that it was
// made from, or else the default one. It is "" if there is neither.
func (r Repo) BaseOf(branch string) string {
	made, _ := r.Run("config", baseSetting(branch))
	remote, _ := r.Run("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
	configured, _ := r.Run("config", "init.defaultBranch")
	for _, name := range []string{made, strings.TrimPrefix(remote, "origin/"), configured, "main", "master"} {
		if name != "" && (r.Resolve("refs/heads/"+name) != "" || r.Resolve("refs/remotes/origin/"+name) != "") {
			return name
		}
	}
	return ""
}

// Latest returns a branch's name, or that of origin's copy if that is all there is,
// or if it was ahead at the last fetch.
func (r Repo) Latest(branch string) string {
	local, remote := r.Resolve("refs/heads/"+branch), r.Resolve("refs/remotes/origin/"+branch)
	if remote != "" && remote != local && (local == "" || r.Contains(remote, local)) {
		return "origin/" + branch
	}
	return branch
}

// TryMerge returns the tree that a merge of two commits would give, and the files
// that would conflict. It changes no file and no ref.
func (r Repo) TryMerge(ours, theirs string) (tree string, conflicts []string, err error) {
	out, err := r.Run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
	if items := fields(out); len(items) > 0 && (err == nil || saidNo(err)) {
		return items[0], items[1:], nil
	}
	return "", nil, err
}

// ReadFolder returns a commit's files below a folder, by their paths in that folder.
func (r Repo) ReadFolder(commit, folder string) (map[string][]byte, error) {
	found, err := r.FilesUnder(commit, folder)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	var ids strings.Builder
	for _, file := range found {
		ids.WriteString(file.New.ID + "\n")
	}
	var out bytes.Buffer
	if _, err := r.run(call{args: []string{"cat-file", "--batch=%(objectsize)"}, stdin: ids.String(), stdout: &out}); err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, file := range found {
		var size int
		if _, err := fmt.Fscanln(&out, &size); err != nil {
			return nil, fmt.Errorf("read %s in %s: %w", file.Path, commit, err)
		}
		files[strings.TrimPrefix(file.Path, folder+"/")] = out.Next(size)
		out.Next(1)
	}
	return files, nil
}
