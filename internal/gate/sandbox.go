package gate

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"epicloop/internal/host"
	"epicloop/internal/shell"
)

// command returns the process for a shell line, in the sandbox if there is one.
// Every check starts here, so that none can miss it.
func (c Checker) command(line string, env []string) (*exec.Cmd, error) {
	args, err := shell.Args(line)
	if err != nil {
		return nil, err
	}
	if c.Sandbox != "" {
		path := ""
		if _, projectsOwn := host.CutPath(c.Env); projectsOwn != "" {
			env, path = host.CutPath(env)
			env = append(env, "PATH="+os.Getenv("PATH"))
		}
		confine, err := host.Confine(c.Sandbox, c.Profile, c.Dir, path)
		if err != nil {
			return nil, err
		}
		args = slices.Concat(confine, args)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = env
	return cmd, nil
}

// sandboxAdvice names the ways on if a failed check's output shows the
// sandbox's refusals. Trying it outside would prove more, and defeat the sandbox.
func sandboxAdvice(output string) string {
	// As whole words, for a test may be called TestFilePermissions.
	has := func(signs ...string) bool {
		return regexp.MustCompile(`(?i)\b(` + strings.Join(signs, "|") + `)\b`).MatchString(output)
	}
	var need, setting string
	switch {
	case has("read-only file system", "erofs"):
		need, setting = "write outside the workspace, perhaps to a build cache", `add that folder to writable_roots`
	case has("operation not permitted", "eperm", "network is unreachable", "could not resolve host"):
		need, setting = "use a port, the network or a file that is closed to it", `set network_access = true, or add to writable_roots,`
	default:
		return ""
	}
	return "the check ran in Codex's sandbox, and it seems to have failed because it tried to " + need + ". Either " + setting +
		" under [sandbox_workspace_write] in Codex's config.toml (or open it in your permission profile), then: epicloop resume. A session's own agent gets the setting only when Codex is started again. Or run checks outside the sandbox: epicloop approve --unsandboxed"
}
