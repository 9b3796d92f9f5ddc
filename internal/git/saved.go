package git

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// LastSaved returns the highest n of the refs <prefix>/<n>, or 0.
func (r Repo) LastSaved(prefix string) (int, error) {
	out, err := r.Run("for-each-ref", "--format=%(refname)", prefix+"/")
	last := 0
	for ref := range strings.FieldsSeq(out) {
		n, _ := strconv.Atoi(path.Base(ref))
		last = max(last, n)
	}
	return last, err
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

// Merge returns tree with the work that SaveWork kept under ref merged into it. It
// changes no file, and merging the same work twice gives the same tree.
func (r Repo) Merge(tree, ref string) (merged string, clean bool, err error) {
	ours, err := r.commitTree(tree, ref+"^", "The work tree")
	if err != nil {
		return "", false, err
	}
	merged, err = r.Run("merge-tree", "--write-tree", "--no-messages", ours, ref)
	if saidNo(err) {
		return "", false, nil
	}
	return merged, err == nil, err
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
