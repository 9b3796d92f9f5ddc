package hosttest

import (
	"fmt"
	"os"
	"path/filepath"
)

// LendSandboxTools puts on the machine's PATH the programs that Claude Code's
// sandbox needs. It skips the test if their folder is not named in the environment.
func (m *Machine) LendSandboxTools() {
	m.t.Helper()
	const variable = "EPICLOOP_TEST_SANDBOX_TOOLS"
	dir := startValue(variable)
	if dir == "" {
		m.t.Skipf("needs bwrap and socat: set %s to their folder", variable)
	}
	for _, tool := range []string{"bwrap", "socat"} {
		m.check(os.Symlink(filepath.Join(dir, tool), filepath.Join(m.root, "bin", tool)))
	}
}

// KeepFromCodex makes the user's default a permission profile, "mine", that
// denies one file of the project.
func (m *Machine) KeepFromCodex(name string) {
	m.t.Helper()
	const config = `default_permissions = "mine"
%s
[permissions.mine]
extends = ":workspace"
filesystem = {":workspace_roots" = {%q = "deny"}}
`
	m.Write(m.CodexConfig(), fmt.Sprintf(config, m.Read(m.CodexConfig()), name))
}
