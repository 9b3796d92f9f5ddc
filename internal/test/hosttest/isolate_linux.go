package hosttest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// stageVariable tells the test binary how far it has come into the namespace.
const stageVariable = "EPICLOOP_TEST_NAMESPACE"

// isolate runs the test binary again in new user and network namespaces, as
// the same user, and returns its exit code.
func isolate() (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	runtime.LockOSThread() // capabilities and the parent-death signal belong to a thread
	switch os.Getenv(stageVariable) {
	case "entered":
		return 0, finishEntering(self)
	case "ready":
		return 0, errors.New("the real CLIs run only where loopback is the only network, and it is not")
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), stageVariable+"=entered")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, fmt.Errorf("enter a network namespace: %w\nhint: the real CLIs are tested only where user namespaces are allowed", err)
	}
	return cmd.ProcessState.ExitCode(), nil
}

// finishEntering brings loopback up, then starts over without the capability
// that this took, since Codex's sandbox will not run with it.
func finishEntering(self string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return fmt.Errorf("bring loopback up: %w", err)
	}
	if err := errors.Join(unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), os.Setenv(stageVariable, "ready")); err != nil {
		return err
	}
	return unix.Exec(self, os.Args, os.Environ())
}
