package shell

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Args returns the program and the arguments that run a command so that none of
// its failures is lost. They are all that a wrapper, such as a sandbox, must pass on.
func Args(command string) ([]string, error) {
	args, script := []string{"/bin/sh"}, strict(command)
	if bash := findBash(); bash != "" {
		args = []string{bash, "--norc"} // under sshd it would read ~/.bashrc
	} else if runtime.GOOS == "windows" {
		sh, err := exec.LookPath("sh")
		if err != nil {
			return nil, errors.New("there is no shell to run it in\nhint: install Git for Windows, which brings bash")
		}
		args = []string{sh}
	}
	if runtime.GOOS == "windows" {
		script = armoured(script)
	}
	return append(args, "-c", script), nil
}

func hasBash() bool { return findBash() != "" }

// findBash returns the path of bash, or "". On Windows the one on the PATH is
// most often WSL's launcher, which would run the check in another system.
func findBash() string {
	if runtime.GOOS == "windows" {
		programs, _ := exec.Command("git", "--exec-path").Output()
		return gitBash(strings.TrimSpace(string(programs)))
	}
	bash, err := exec.LookPath("bash")
	if err != nil {
		return ""
	}
	return bash
}

// gitBash returns the bash of the Git for Windows that keeps its programs in
// ROOT/mingw64/libexec/git-core, or "".
func gitBash(programs string) string {
	bash := filepath.Join(programs, "..", "..", "..", "bin", "bash.exe")
	if _, err := os.Stat(bash); err != nil || !filepath.IsAbs(bash) {
		return ""
	}
	return bash
}

// armoured returns a script as one line with none of the characters that cmd.exe
// or a parser of Windows command lines acts on. Codex may be a batch file, which
// would drop all after a line end.
func armoured(script string) string {
	var b strings.Builder
	for _, c := range []byte(script) {
		if c < ' ' || c > '~' || strings.IndexByte(`"'\%!^&|<>()`, c) >= 0 {
			fmt.Fprintf(&b, `\x%02x`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "eval $'" + b.String() + "'"
}
