package host

import (
	"io/fs"
	"os"
	"slices"
	"strings"
)

// A Confinement says how a host confines an agent's commands.
type Confinement struct {
	On bool
	// Profile names the rules in force, for Confine and Turn.Profile.
	Profile string
	// Read is for the session's next Session.Read.
	Read int64
}

// IsStockProfile reports whether a Confinement's profile is the host's own, which
// lets an agent read every file.
func IsStockProfile(profile string) bool { return profile == stockProfile }

// A Sandbox is a host's way to confine a command that is not its agent's.
type Sandbox struct {
	// Find returns the path of the program that confines a check, or "".
	Find func() string
}

// Confine returns the words to put before a command, so that the program that
// Sandbox.Find gave runs it under a Confinement's profile. With none it asks
// which the user's settings choose in dir, and that takes a moment. Path, unless
// it is empty, is the command's PATH: see CutPath.
func Confine(program, profile, dir, path string) ([]string, error) {
	return confineInCodex(program, profile, dir, path)
}

// CutPath takes the PATH out of some NAME=value pairs. One that leads into the project
// is only for commands inside a sandbox. The sandbox's own program runs outside, and
// starts others by name, such as node, which an agent could have written there.
func CutPath(env []string) (rest []string, path string) {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			path = value
		} else {
			rest = append(rest, pair)
		}
	}
	return rest, path
}

// InsideSandbox reports whether this process runs in a sandbox that would let it
// write to git's directory, but shows it placeholders in the work tree.
func InsideSandbox() bool {
	return slices.ContainsFunc(table, func(h *Host) bool { return h.Variables.Sandbox != "" && os.Getenv(h.Variables.Sandbox) != "" })
}

// IsPlaceholder reports whether an untracked file looks like one that Claude
// Code's sandbox puts where a command may not make one, such as .bashrc. Inside
// the sandbox that is a device. Outside it is empty and read-only, and is there
// for as long as any confined command runs.
func IsPlaceholder(file fs.FileInfo) bool {
	return file.Mode()&fs.ModeCharDevice != 0 || file.Mode() == 0o444 && file.Size() == 0
}
