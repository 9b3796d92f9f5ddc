package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"epicloop/internal/git"
)

// send pushes a commit to a branch of origin, never by force. For a sandboxed run
// no hook runs, since the agent may have written it.
func send(ctx context.Context, repo git.Repo, commit, branch string, sandboxed bool) error {
	if err := sendLargeFiles(ctx, repo, commit, sandboxed); err != nil {
		return err
	}
	run, verify := repo.RunHooked, "--verify"
	if sandboxed {
		run, verify = repo.RunUnhooked, "--no-verify"
	}
	_, err := run(ctx, "push", "--quiet", verify, "--no-follow-tags", "--no-recurse-submodules", remote, commit+":refs/heads/"+branch)
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "[rejected]"):
		return fmt.Errorf("%s has commits on %s that are not here, and a push is never forced\nhint: run \"git pull --no-rebase %[2]s %[1]s\"", branch, remote)
	case strings.Contains(err.Error(), "to create or update workflow"):
		return fmt.Errorf("%w\nhint: a change under .github/workflows needs a token with the workflow permission, which that of an Actions job cannot have", err)
	}
	return err
}

// sendLargeFiles uploads what Git LFS holds of a commit's history. LFS leaves that
// to a pre-push hook, which may be off or missing, and a branch that is pushed
// without it cannot be checked out.
func sendLargeFiles(ctx context.Context, repo git.Repo, commit string, sandboxed bool) error {
	// Without the filter, this machine has stored nothing in LFS.
	if filter, _ := repo.Run("config", "--get-regexp", `^filter\.lfs\.(clean|process)$`); filter == "" {
		return nil
	}
	if files, err := repo.Run("ls-files", "--", ":(attr:filter=lfs)"); files == "" {
		return err
	}
	if sandboxed {
		const settings = ".lfsconfig"
		edited, err := repo.Run("status", "--porcelain", "--ignored", "--untracked-files=all", "--", settings)
		unpushed, logErr := repo.Run("rev-list", "-1", commit, "--not", "--remotes="+remote, "--", settings)
		if err := errors.Join(err, logErr); err != nil {
			return err
		}
		if edited+unpushed != "" {
			return fmt.Errorf("%s says where large files are sent, and a sandboxed agent may have changed it\nhint: read it, then commit and push it yourself", settings)
		}
	}
	// LFS runs no hook here, but it writes its own to wherever core.hooksPath points.
	_, err := repo.RunHooked(ctx, "lfs", "push", remote, commit)
	return err
}
