package git

import (
	"bytes"
	"fmt"
	"strings"
)

// Refs lists the refs below a prefix that ends in a slash, without that prefix.
func (r Repo) Refs(prefix string) ([]string, error) {
	out, err := r.Run("for-each-ref", "--format=%(refname)", prefix)
	return strings.Fields(strings.ReplaceAll("\n"+out, "\n"+prefix, "\n")), err
}

// SaveWork keeps work under a ref, as a commit of tree whose parent holds base. The
// one commit is then exactly the work, and head's history stays reachable.
func (r Repo) SaveWork(ref, head, base, tree, message string) error {
	before, err := r.commitTree(base, head, "The work tree before: "+message)
	if err != nil {
		return err
	}
	after, err := r.commitTree(tree, before, message)
	if err != nil {
		return err
	}
	_, err = r.run(call{args: []string{"update-ref", ref, after}, lasting: true})
	return err
}

// Wrap returns a commit of tree, on no branch, that a worktree can check out.
func (r Repo) Wrap(tree, parent string) (string, error) {
	return r.commitTree(tree, parent, "Uncommitted work")
}

func (r Repo) commitTree(tree, parent, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	var env []string
	for _, who := range []string{"AUTHOR", "COMMITTER"} {
		env = append(env, fmt.Sprintf("GIT_%s_NAME=epicloop", who), fmt.Sprintf("GIT_%s_EMAIL=epicloop@localhost", who))
	}
	return r.run(call{args: append(args, tree), env: env})
}

// Merge merges what two trees have changed since base. It changes no file.
func (r Repo) Merge(base, ours, theirs string) (merged string, clean bool, err error) {
	if base == ours {
		return theirs, true, nil
	}
	// Before 2.45, merge-tree takes only commits.
	root, err := r.Wrap(base, "")
	if err != nil {
		return "", false, err
	}
	args := []string{"merge-tree", "--write-tree", "--no-messages"}
	for _, tree := range []string{ours, theirs} {
		commit, err := r.Wrap(tree, root)
		if err != nil {
			return "", false, err
		}
		args = append(args, commit)
	}
	merged, err = r.Run(args...)
	if saidNo(err) {
		return "", false, nil
	}
	return merged, err == nil, err
}

// MergeFiles merges what two text files have changed since base, and returns the
// result, or false if they conflict or are not text.
func (r Repo) MergeFiles(base, ours, theirs string) ([]byte, bool) {
	var merged bytes.Buffer
	_, err := r.run(call{args: []string{"merge-file", "--stdout", "--quiet", "--", ours, base, theirs}, stdout: &merged})
	return merged.Bytes(), err == nil
}

// SetRefs points refs at objects, and deletes those whose object is "".
func (r Repo) SetRefs(refs map[string]string) error {
	var lines strings.Builder
	for ref, id := range refs {
		if id == "" {
			fmt.Fprintf(&lines, "delete %s\n", ref)
		} else {
			fmt.Fprintf(&lines, "update %s %s\n", ref, id)
		}
	}
	_, err := r.run(call{args: []string{"update-ref", "--stdin"}, stdin: lines.String(), lasting: true})
	return err
}
