// Package installs lends a work tree's installed dependencies to a scratch
// tree, so that checks run there with no setup. The scratch tree runs its own
// code, and what runs in it leaves the original's installs and caches alone.
package installs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Share gives the git work tree to each install that the work tree from has in
// a folder that both have: node_modules, a Python virtual environment, or
// Composer's vendor. It replaces nothing, so it can be called again when to has
// gained folders. Git ignores all that it adds.
func Share(from, to string) error {
	if err := share(from, to); err != nil {
		return fmt.Errorf("share the dependencies of %s with %s: %w", from, to, err)
	}
	return nil
}

func share(from, to string) (err error) {
	if from, err = filepath.EvalSymlinks(from); err != nil {
		return err
	}
	if to, err = filepath.EvalSymlinks(to); err != nil || from == to {
		return err
	}
	note := readLoan(to)
	note.From = from
	if err := note.lend(move{from, to}, "."); err != nil {
		return err
	}
	return note.save(to)
}

// lend shares the installs in and below a folder that both trees have.
func (l *loan) lend(trees move, folder string) error {
	entries, _ := os.ReadDir(filepath.Join(trees.from, folder)) // what cannot be read is of no use to a check either
	for _, entry := range entries {
		if entry.Type().IsRegular() || entry.Name() == ".git" {
			continue
		}
		name := filepath.Join(folder, entry.Name())
		info, err := os.Lstat(filepath.Join(trees.to, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = l.lendInstall(trees, name)
		case entry.Name() == "node_modules" || slices.Contains(l.Installs, name):
		case exists(trees.from, name, ".git"): // git checks a submodule out only into an empty folder
		case err == nil && info.IsDir():
			err = l.lend(trees, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lendInstall shares a folder that the scratch tree lacks, if it is an install.
func (l *loan) lendInstall(trees move, name string) error {
	source, err := filepath.EvalSymlinks(filepath.Join(trees.from, name))
	if err != nil {
		return nil //nolint:nilerr // A link to nothing is no install.
	}
	if !isInstall(filepath.Join(trees.from, name)) {
		return nil
	}
	target := filepath.Join(trees.to, name)
	if err := (copier{move{source, target}, trees}).clone(source, target); err != nil {
		return errors.Join(err, os.RemoveAll(target))
	}
	l.Installs = append(l.Installs, name)
	// The rule that ignores the original may not be committed, so the folder ignores itself.
	rules := filepath.Join(target, ".gitignore")
	_ = os.Remove(rules)
	return os.WriteFile(rules, []byte("*\n"), 0o644)
}

func exists(names ...string) bool {
	_, err := os.Stat(filepath.Join(names...))
	return err == nil
}

// Affected reports whether any of the changed paths is a manifest or a lock
// file, after which shared installs may no longer be the right ones.
func Affected(paths []string) bool {
	return slices.ContainsFunc(paths, func(file string) bool {
		file = filepath.ToSlash(file)
		switch name := path.Base(file); name {
		case "package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.cjs",
			"yarn.lock", ".yarnrc", ".yarnrc.yml", "bun.lock", "bun.lockb", "bunfig.toml",
			"pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "uv.toml", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile", "Pipfile.lock",
			"composer.json", "composer.lock":
			return true
		default:
			folder, ext := path.Base(path.Dir(file)), path.Ext(name)
			listsPackages := strings.Contains(name, "requirements") || strings.HasPrefix(name, "constraints") || folder == "requirements"
			return listsPackages && (ext == ".txt" || ext == ".in") || folder == "patches" && ext == ".patch"
		}
	})
}

// isInstall reports whether a folder holds installed dependencies.
func isInstall(dir string) bool {
	return filepath.Base(dir) == "node_modules" || exists(dir, "pyvenv.cfg") || exists(dir, "composer", "installed.json")
}
