package workspace

import (
	"errors"
	"os"
	"path/filepath"

	"epicloop/internal/git"
	"epicloop/internal/workspace/installs"
)

// NewScratch checks a commit out in a work tree of its own at dir, and lends it the
// dependencies that are installed in the person's. Whatever is at dir is replaced.
// Git fails if two scratch trees of a repository are made or removed at once.
func (s Store) NewScratch(dir, commit string) (git.Repo, error) {
	if err := os.RemoveAll(s.workspaceDir(filepath.Base(dir))); err != nil {
		return git.Repo{}, err
	}
	repo, err := s.Repo.AddWorktree(dir, commit)
	if err != nil {
		return repo, err
	}
	return repo, installs.Share(s.Repo.Root, repo.Root)
}

// SwitchScratch has a scratch tree that holds no work hold another commit.
func (Store) SwitchScratch(scratch git.Repo, commit string) error {
	_, err := scratch.Run("checkout", "--quiet", "--force", "--detach", commit)
	return err
}

// RemoveScratch deletes a scratch tree with whatever it holds, and forgets it.
func (s Store) RemoveScratch(dir string) error {
	err := s.Repo.RemoveWorktree(dir)
	if _, statErr := os.Lstat(dir); statErr != nil {
		err = nil // it is gone, whatever git made of that
	}
	_ = os.Remove(filepath.Dir(dir)) // if it was the last
	return errors.Join(err, os.RemoveAll(s.workspaceDir(filepath.Base(dir))))
}
