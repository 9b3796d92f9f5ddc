package worker

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// endMarked ends each process whose mark starts with prefix. Claude Code gives a
// command a session of its own, so one that it left in the background is in no
// group of ours, and has lost its parent; but it still has its environment.
func endMarked(prefix string) {
	began := time.Now()
	for signal := syscall.SIGTERM; signalMarked(prefix, signal) && time.Since(began) < 2*grace; {
		time.Sleep(20 * time.Millisecond)
		if signal = 0; time.Since(began) > time.Second {
			signal = syscall.SIGKILL
		}
	}
}

func signalMarked(prefix string, signal syscall.Signal) (found bool) {
	mark := []byte("\x00" + markVariable + "=" + prefix)
	marked := func(pid string) bool {
		env, _ := os.ReadFile("/proc/" + pid + "/environ")
		return bytes.Contains(append([]byte{0}, env...), mark)
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() || !marked(entry.Name()) {
			continue
		}
		// The handle holds on to one process, so looking again rules out a reused id.
		if process, err := os.FindProcess(pid); err == nil {
			found = marked(entry.Name()) && process.Signal(signal) == nil || found
			_ = process.Release()
		}
	}
	return found
}
