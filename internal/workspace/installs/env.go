package installs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/git"
)

// A loan says what a scratch tree was given. It is kept in that tree's own git
// directory, where no tool looks, and goes when the tree does.
type loan struct {
	From     string   `json:"from"`
	Installs []string `json:"installs"` // from the root
}

func loanFile(dir string) (string, error) {
	repo, err := git.Open(dir)
	return filepath.Join(repo.Dir, "epicloop-installs.json"), err
}

// readLoan returns an empty loan for a tree that was given nothing.
func readLoan(dir string) (l loan) {
	if exists(dir, ".git", "HEAD") {
		return l // a main work tree is no scratch tree, and asking git would take a process
	}
	if file, err := loanFile(dir); err == nil {
		content, _ := os.ReadFile(file)
		_ = json.Unmarshal(content, &l)
	}
	return l
}

func (l *loan) save(dir string) error {
	file, err := loanFile(dir)
	if err != nil {
		return err
	}
	content, _ := json.Marshal(l) // strings always encode
	return os.WriteFile(file, content, 0o644)
}

// Env returns the NAME=value pairs to add to this process's environment for a
// check or an agent at the root of a work tree. They put that tree's own Python
// environment on the PATH, and lead a scratch tree away from its original.
func Env(dir string) []string {
	l := readLoan(dir)
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil
	}
	trees := move{l.From, dir}
	var env []string
	for _, name := range []string{"PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "NODE_PATH"} {
		list := filepath.SplitList(os.Getenv(name))
		if l.From != "" {
			for i, folder := range list {
				list[i] = counterpart(trees, folder)
			}
			if name == "PYTHONPATH" {
				list = append(list, editables(trees)...)
			}
		}
		if name == "PATH" {
			list = append(pythonPrograms(dir), list...)
		}
		if value := strings.Join(list, string(filepath.ListSeparator)); value != os.Getenv(name) {
			env = append(env, name+"="+value)
		}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(l.Installs, func(install string) bool { return exists(dir, install, name) })
	}
	// Left to themselves these managers install before they run anything, which
	// needs the network. And a setup command may expect to make the environment.
	if has("pyvenv.cfg") {
		env = append(env, "UV_NO_SYNC=1", "UV_VENV_CLEAR=1")
	}
	if has(".pnpm") {
		env = append(env, "pnpm_config_verify_deps_before_run=false")
	}
	return env
}

// pythonPrograms returns the folder of programs of the virtual environment at a
// project's root, unless the person has chosen an environment by activating it.
// Tests start the project's own commands by name, and an agent's "pip install"
// must not reach the system's Python.
func pythonPrograms(dir string) []string {
	if conda := os.Getenv("CONDA_DEFAULT_ENV"); os.Getenv("VIRTUAL_ENV") != "" || conda != "" && conda != "base" {
		return nil
	}
	for _, programs := range []string{".venv/bin", ".venv/Scripts", "venv/bin", "venv/Scripts"} {
		if exists(dir, filepath.Dir(programs), "pyvenv.cfg") && exists(dir, programs) {
			return []string{filepath.Join(dir, programs)}
		}
	}
	return nil
}

// counterpart returns the scratch tree's form of a folder of the original, or
// the folder itself if there is none. A shell may name it through a link.
func counterpart(trees move, folder string) string {
	if !filepath.IsAbs(folder) {
		return folder
	}
	resolved, _ := filepath.EvalSymlinks(folder)
	for _, name := range []string{folder, resolved} {
		if moved, ok := trees.path(name); ok && exists(moved) {
			return moved
		}
	}
	return folder
}

// editables returns the scratch tree's form of each source folder that an active
// environment outside the project imports from the original. Such an environment
// is not copied, so these must come before it.
func editables(trees move) (folders []string) {
	for _, name := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		root := os.Getenv(name)
		if root == "" || counterpart(trees, root) != root {
			continue
		}
		files, _ := filepath.Glob(filepath.Join(root, "lib", "python*", "site-packages", "*.pth"))
		more, _ := filepath.Glob(filepath.Join(root, "Lib", "site-packages", "*.pth"))
		for _, file := range append(files, more...) {
			content, _ := os.ReadFile(file)
			for line := range strings.Lines(string(content)) {
				line = strings.TrimSpace(line)
				if moved := counterpart(trees, line); moved != line && !slices.Contains(folders, moved) {
					folders = append(folders, moved)
				}
			}
		}
	}
	return folders
}
