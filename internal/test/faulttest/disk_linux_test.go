package faulttest

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const namespaceVariable = "EPICLOOP_TEST_MOUNTS"

// inMountNamespace runs the tests again where they may mount, if that is allowed.
func inMountNamespace() (code int, ran bool) {
	self, err := os.Executable()
	if err != nil || os.Getenv(namespaceVariable) != "" {
		return 0, false
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), namespaceVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if _ = cmd.Run(); cmd.ProcessState == nil {
		return 0, false
	}
	return cmd.ProcessState.ExitCode(), true
}

// mountSmallDisk puts a disk of 8 MB at dir, and reports whether it could.
func mountSmallDisk(t *testing.T, dir string) bool {
	if os.Getenv(namespaceVariable) == "" || syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m") != nil {
		return false
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return true
}
