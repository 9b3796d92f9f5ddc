package git

import (
	"errors"
	"os"
)

// AddWorktree checks a commit out, detached, in a new work tree at dir. What a
// killed process left there is replaced, so save any work in it first.
func (r Repo) AddWorktree(dir, commit string) (Repo, error) {
	if err := os.RemoveAll(dir); err != nil {
		return Repo{}, err
	}
	if _, err := r.Run("worktree", "add", "--quiet", "--force", "--force", "--detach", dir, commit); err != nil {
		return Repo{}, err
	}
	return Open(dir)
}

// RemoveWorktree deletes a work tree with whatever it holds.
func (r Repo) RemoveWorktree(dir string) error {
	if _, err := r.Run("worktree", "remove", "--force", "--force", dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}
