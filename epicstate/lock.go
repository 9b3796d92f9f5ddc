package epicstate

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// A Lock is one of an epic's locks. The system frees it when its holder dies.
type Lock string

// The locks.
const (
	// StepLock covers reading the record, deciding and saving. It is never held
	// during a job or a turn.
	StepLock Lock = "step"
	// JobsLock is held by the one process that may run jobs and look at the work tree.
	JobsLock Lock = "jobs"
	// RunnerLock is held for as long as a headless run lives.
	RunnerLock Lock = "runner"
	// WorktreeLock is held while a scratch worktree is added.
	WorktreeLock Lock = "worktree"
)

// StopLock is held by the hook that handles a session's Stop. It tells a twin,
// which must leave, from a Stop that only has to wait for someone else's step.
func StopLock(session string) Lock { return Lock("stop-" + Digest([]byte(session))[:8]) }

func (e Epic) lockFile(lock Lock) *flock.Flock { return flock.New(e.private(string(lock) + ".lock")) }

// TryLock takes a lock if it is free. Otherwise unlock is nil.
func (e Epic) TryLock(lock Lock) (unlock func(), err error) {
	if err := os.MkdirAll(e.private(), 0o755); err != nil {
		return nil, err
	}
	file := e.lockFile(lock)
	if ok, err := file.TryLock(); !ok {
		return nil, err
	}
	return func() { _ = file.Unlock() }, nil
}

// Lock waits for a lock.
func (e Epic) Lock(ctx context.Context, lock Lock) (unlock func(), err error) {
	for {
		if unlock, err := e.TryLock(lock); unlock != nil || err != nil {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Held reports whether some process holds a lock. It writes nothing.
func (e Epic) Held(lock Lock) bool {
	file := e.lockFile(lock)
	if e.Common == "" || !exists(file.Path()) {
		return false
	}
	free, err := file.TryRLock()
	_ = file.Unlock()
	return err == nil && !free
}
