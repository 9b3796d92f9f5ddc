package proc

import (
	"context"
	"os/exec"
	"time"
)

// Shielded returns a command that no signal to this process's group reaches
// and that cannot prompt on the terminal. It is for short commands that must
// not be cut off while they hold a lock. When ctx ends it is asked to stop.
func Shielded(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	detach(cmd)
	cmd.Cancel = func() error { return interrupt(cmd.Process) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}
