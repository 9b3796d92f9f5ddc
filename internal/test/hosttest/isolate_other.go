//go:build !linux

package hosttest

import "errors"

func isolate() (int, error) {
	return 0, errors.New("the real CLIs are tested only in a Linux network namespace\nhint: unset EPICLOOP_TEST_CLAUDE and EPICLOOP_TEST_CODEX")
}
