package git

import (
	"slices"
	"strings"
)

// IsDefault reports whether a branch is the repository's default one, which work
// should stay off. So is "", a detached HEAD, as CI checks out.
func (r Repo) IsDefault(branch string) bool {
	remote, _ := r.Run("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
	configured, _ := r.Run("config", "init.defaultBranch")
	return slices.Contains([]string{"", "main", "master", strings.TrimPrefix(remote, "origin/"), configured}, branch)
}
