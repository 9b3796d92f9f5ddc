package verify

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"epicloop/epicstate"
)

// scratchPrefix starts the names of verify's worktrees. Each is in use for as
// long as the lock of its name is held, and holds no work: only a commit, and
// what its checks wrote.
const scratchPrefix = "verify-"

// claimScratch takes the first name that no other verify is using.
func claimScratch(epic epicstate.Epic) (name string, unlock func(), err error) {
	for n := 1; unlock == nil && err == nil; n++ {
		name = fmt.Sprint(scratchPrefix, n)
		unlock, err = epic.TryLock(epicstate.Lock(name))
	}
	return name, unlock, err
}

// sweep removes the worktrees of any verify that was killed. What it cannot
// remove is left for the next.
func sweep(ctx context.Context, epic epicstate.Epic) {
	dir, err := epic.ScratchDir("")
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		release, _ := epic.TryLock(epicstate.Lock(entry.Name()))
		if release == nil {
			continue
		}
		if unlock, err := epic.Lock(ctx, epicstate.WorktreeLock); err == nil {
			_ = epic.RemoveWorktree(filepath.Join(dir, entry.Name()))
			_ = os.Remove(dir) // if it was the last
			unlock()
		}
		release()
	}
}
