package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// members is a job object, which Windows ends when our handle to it closes.
type members struct {
	job windows.Handle
	pid uint32
}

// Shell returns the command that runs line in the system's shell. Its Args do not
// hold the line, so it cannot be wrapped in another command.
func Shell(line string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	// cmd.exe does not undo the quoting that os/exec gives to arguments.
	attributes(cmd).CmdLine = `cmd.exe /d /s /c "` + line + `"`
	return cmd
}

func startMembers(cmd *exec.Cmd) (*members, error) {
	if err := bypassBatch(cmd); err != nil {
		return nil, err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	m := &members{job: job}
	attributes(cmd).CreationFlags |= windows.CREATE_NEW_PROCESS_GROUP
	if err := cmd.Start(); err != nil {
		m.release()
		return nil, err
	}
	m.pid = uint32(cmd.Process.Pid)
	if err := m.enrol(); err != nil {
		m.release()
		return nil, errors.Join(fmt.Errorf("put %s in a job object: %w", cmd.Path, err), cmd.Process.Kill(), cmd.Wait())
	}
	return m, nil
}

func (m *members) enrol() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(m.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	child, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, m.pid)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(child)
	return windows.AssignProcessToJobObject(m.job, child)
}

func (m *members) terminate() { _ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, m.pid) }

func (m *members) kill() { _ = windows.TerminateJobObject(m.job, 1) }

func (m *members) release() { _ = windows.CloseHandle(m.job) }

// unread is never needed: a pipe has no deadline here, and is read to its end.
func unread(*os.File) []byte { return nil }

func detach(cmd *exec.Cmd) {
	attributes(cmd).CreationFlags |= windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS
}

func interrupt(p *os.Process) error { return p.Kill() }

func shield(cmd *exec.Cmd) { detach(cmd) }

// hold has nothing to do, for a file that is open cannot be removed.
func hold(*os.File) error { return nil }

func held(path string) bool { return errors.Is(os.Remove(path), windows.ERROR_SHARING_VIOLATION) }
