//go:build unix

package installs

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// sh runs a script in dir, in the environment that a check there would have.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), Env(dir)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// project commits what the script sources writes, then runs install.
func project(t *testing.T, programs, sources, install string) string {
	t.Helper()
	for _, program := range append(strings.Fields(programs), "sh") {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	t.Setenv("HOME", t.TempDir())
	dir := tempDir(t)
	sh(t, dir, sources+"\ngit init -q; git add -A; git -c user.name=Test -c user.email=test@example.invalid commit -qm Start\n"+install)
	return dir
}

// lend makes a scratch tree in a folder, and holds the test to leaving the
// original as it is.
func lend(t *testing.T, from, folder string) string {
	t.Helper()
	to := filepath.Join(folder, "scratch tree")
	sh(t, from, "git worktree add -q --detach '"+to+"'")
	before := listing(t, from)
	t.Cleanup(func() {
		if after := listing(t, from); !slices.Equal(before, after) {
			t.Errorf("the original changed: %q", slices.DeleteFunc(after, func(line string) bool { return slices.Contains(before, line) }))
		}
	})
	for range 2 {
		if err := Share(from, to); err != nil {
			t.Fatal(err)
		}
	}
	if status := sh(t, to, "git status --porcelain"); status != "" {
		t.Errorf("git sees %s", status)
	}
	return to
}

func listing(t *testing.T, dir string) (lines []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == ".git" {
			return filepath.SkipDir
		}
		info, err := entry.Info()
		if err == nil {
			lines = append(lines, fmt.Sprint(name, info.Mode(), info.Size(), info.ModTime()))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

// The package "host" comes from an archive and has a command. It stands for a
// test runner, which must find itself and the workspace's code in the scratch tree.
const workspace = `
mkdir -p packages/a packages/b package
echo '{"name": "host", "version": "1.0.0", "bin": "host.js"}' >package/package.json
printf '#!/usr/bin/env node\nconsole.log(__dirname, require(process.cwd() + "/packages/b"))' >package/host.js
tar czf host.tgz package; rm -r package
echo '{"private": true, "workspaces": ["packages/*"], "scripts": {"test": "host"}, "dependencies": {"host": "file:host.tgz"}}' >package.json
echo 'packages: [packages/*]' >pnpm-workspace.yaml
echo '{"name": "@x/a", "version": "1.0.0"}' >packages/a/package.json
echo 'module.exports = "original"' >packages/a/index.js
echo '{"name": "b", "version": "1.0.0", "dependencies": {"@x/a": "RANGE"}}' >packages/b/package.json
echo 'module.exports = require("@x/a")' >packages/b/index.js
`

func TestWorkspaceRunsItsOwnCode(t *testing.T) {
	for manager, versions := range map[string]string{"npm": "*", "pnpm": "workspace:*"} {
		t.Run(manager, func(t *testing.T) {
			t.Setenv("npm_config_offline", "true")
			t.Setenv("npm_config_update_notifier", "false")
			from := project(t, manager, strings.Replace(workspace, "RANGE", versions, 1),
				manager+" install; mkdir node_modules/.vite; echo kept >node_modules/.vite/results.json")
			to := lend(t, from, tempDir(t))
			sh(t, to, `echo 'module.exports = "scratch"' >packages/a/index.js; mkdir node_modules/.vite`)
			for _, before := range []string{"true", manager + " install >/dev/null"} {
				if got := sh(t, to, before+"; "+manager+" run --silent test"); !strings.HasPrefix(got, to) || !strings.HasSuffix(got, " scratch") {
					t.Errorf("after %s, the test printed %s", before, got)
				}
			}
		})
	}
}

const library = `
mkdir -p src/lib
printf 'def main():\n    print("original")\n' >src/lib/__init__.py
cat >pyproject.toml <<END
[project]
name = "lib"
version = "1"
description = "A library"
scripts.lib = "lib:main"
[build-system]
requires = []
build-backend = "flit_core.buildapi"
END
`

// installLibrary makes an editable install with no network, with the build
// backend that the Python on the PATH has.
const installLibrary = `uv venv -q --system-site-packages --python "$(command -v python3)" "$VIRTUAL_ENV"; uv pip install -q --offline --no-build-isolation -e .`

func TestEditableInstallRunsItsOwnCode(t *testing.T) {
	if exec.Command("python3", "-c", "import flit_core").Run() != nil {
		t.Skip("python3 with flit_core is not installed")
	}
	for _, where := range []string{"inside", "other disk", "outside"} {
		t.Run(where, func(t *testing.T) {
			from, folder := project(t, "uv", library, ""), tempDir(t)
			venv, commands := filepath.Join(from, ".venv"), []string{"lib", "python -c 'import lib; lib.main()'"}
			if where == "outside" {
				venv = filepath.Join(tempDir(t), "venv")
			} else {
				commands = append(commands, "uv run -q --offline lib", ". .venv/bin/activate; lib", "unset VIRTUAL_ENV; .venv/bin/lib")
			}
			if where == "other disk" {
				if dir, err := os.MkdirTemp("/dev/shm", ""); err == nil && canRunIn(dir) {
					folder = dir
					t.Cleanup(func() { _ = os.RemoveAll(dir) })
				}
			}
			t.Setenv("VIRTUAL_ENV", venv)
			sh(t, from, installLibrary)
			t.Setenv("PATH", filepath.Join(venv, "bin")+":"+os.Getenv("PATH"))
			to := lend(t, from, folder)
			sh(t, to, `printf 'def main():\n    print("scratch")\n' >src/lib/__init__.py`)
			for _, command := range commands {
				if got := sh(t, to, command); got != "scratch" {
					t.Errorf("%s printed %s", command, got)
				}
			}
			if where != "outside" {
				sh(t, to, installLibrary+" --reinstall; "+installLibrary)
			}
			if env := Env(from); env != nil {
				t.Errorf("the original gets %q", env)
			}
		})
	}
}

// canRunIn reports whether a folder's disk lets programs run, and removes it if not.
func canRunIn(dir string) bool {
	script := filepath.Join(dir, "try")
	if os.WriteFile(script, []byte("#!/bin/sh\n"), 0o755) == nil && exec.Command(script).Run() == nil {
		return true
	}
	_ = os.RemoveAll(dir)
	return false
}

func TestLinksAndPathsKeepTheirMeaning(t *testing.T) {
	from := project(t, "git", "mkdir app; touch app/main.php", `
		mkdir -p ../beside node_modules app/vendor/composer build; echo beside >../beside/file
		ln -s ../../beside node_modules/linked; ln -s "$PWD/app" node_modules/app
		echo "$PWD/app $PWD-old /mnt$PWD" >app/vendor/composer/installed.json`)
	to := lend(t, from, tempDir(t))
	got := sh(t, to, "cat node_modules/linked/file app/vendor/composer/installed.json; cd node_modules/app; pwd -P")
	if want := fmt.Sprintf("beside\n%s/app %s-old /mnt%[2]s\n%[1]s/app", to, from); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	sh(t, to, "test ! -e build; echo again >app/vendor/composer/installed.json")
}

func TestAffected(t *testing.T) {
	for file, want := range map[string]bool{
		"packages/a/package.json": true, "pnpm-lock.yaml": true, "uv.lock": true, "requirements/dev.txt": true, "dev-requirements.in": true,
		"patches/left-pad.patch": true, "composer.lock": true, "src/package.js": false, "docs/requirements.md": false, "go.mod": false,
	} {
		if Affected([]string{"README.md", file}) != want {
			t.Errorf("Affected(%s) is not %v", file, want)
		}
	}
}
