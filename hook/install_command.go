package hook

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"

	"epicloop/internal/host"
	"epicloop/internal/proc"
	"epicloop/roles"
)

// An invocation is how a handler starts its program.
type invocation struct {
	// Command is a shell line, or only the program if there are Args.
	Command string   `json:"command"`
	Args    []string `json:"args,omitempty"`
	// Windows replaces Command on Windows, where the shell is PowerShell.
	Windows string `json:"commandWindows,omitempty"`
}

// String returns the invocation as one line, to show or compare.
func (i invocation) String() string { return strings.Join(append([]string{i.Command}, i.Args...), " ") }

// process returns what a host would start.
func (i invocation) process() *exec.Cmd {
	switch {
	case i.Args != nil:
		return exec.Command(i.Command, i.Args...)
	case i.Windows != "" && runtime.GOOS == "windows":
		return powerShell(i.Windows)
	}
	return proc.Shell(i.Command)
}

func powerShell(line string) *exec.Cmd {
	program, err := exec.LookPath("pwsh")
	if err != nil {
		program = "powershell"
	}
	return exec.Command(program, "-NoProfile", "-Command", line)
}

// hookArguments follow the program in an installed command.
func hookArguments(host roles.Host) string { return " hook --host " + string(host) }

// hookCommand returns how a host runs this program as its hook. The path is
// absolute because a hook's PATH is not that of the user's shell.
func (s Site) hookCommand(name roles.Host) (invocation, error) {
	path := filepath.ToSlash(s.binary)
	// "go run" builds in a temporary folder, then runs from the build cache.
	folder := filepath.Base(filepath.Dir(s.binary))
	if folder == "exe" && strings.Contains(path, "/go-build") || len(folder) == 64+len("-d") && strings.HasSuffix(folder, "-d") {
		return invocation{}, errors.New("this is a temporary build by \"go run\", and hooks need a binary that stays\n" +
			"hint: run \"go install ./cmd/epicloop\", then \"epicloop install-hooks\"")
	}
	if strings.ContainsFunc(path, func(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsPrint(r) }) {
		return invocation{}, fmt.Errorf("no shell line can name %q, because a character in it cannot be printed\nhint: move the binary", path)
	}
	return invoke(name, path, runtime.GOOS), nil
}

// invoke returns the invocation of the binary at path. One that needs no quotes
// means the same in every shell. No way of quoting does, so any other path goes
// round the shell if the host allows, and else is written for each.
func invoke(name roles.Host, path, goos string) invocation {
	// PowerShell ends a string at any of these, unless it is doubled.
	const apostrophes = "'‘’‚‛"
	special, arguments := " \"#$&'()*;<=>?[\\]`{|}~", hookArguments(name)
	if goos == "windows" {
		special += ",%^!@“”„" + apostrophes
	}
	switch {
	case !strings.ContainsAny(path, special):
		return invocation{Command: path + arguments}
	case host.Named(name).Settings.TakesArguments:
		return invocation{Command: path, Args: strings.Fields(arguments)}
	}
	quoted := invocation{Command: "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" + arguments}
	if goos == "windows" {
		for _, mark := range strings.Split(apostrophes, "") {
			path = strings.ReplaceAll(path, mark, mark+mark)
		}
		quoted.Windows = "& '" + path + "'" + arguments
	}
	return quoted
}

// owns reports whether a hook's command, as one line, is epicloop's, wherever the
// binary was when it was installed.
func (s Site) owns(host roles.Host, command string) bool {
	current, _ := s.hookCommand(host)
	program, ok := strings.CutSuffix(command, hookArguments(host))
	return ok && (command == current.String() || command == current.Windows || strings.Contains(filepath.Base(program), "epicloop"))
}
