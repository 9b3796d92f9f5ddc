package hook

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"epicloop/internal/git"
	"epicloop/internal/host"
	"epicloop/roles"
)

// A Site is where hooks are installed: a user's home and, if there is one, the
// repository around the working directory.
type Site struct {
	dir    string
	home   string
	binary string // this program

	// These are empty outside a repository.
	root     string // of this work tree
	mainRoot string // of the main checkout, whose hooks its worktrees use
	exclude  string // git's info/exclude
}

// FindSite describes the surroundings of this process.
func FindSite() (s Site, err error) {
	if s.dir, err = os.Getwd(); err != nil {
		return s, err
	}
	if s.home, err = os.UserHomeDir(); err != nil {
		return s, err
	}
	if s.binary, err = os.Executable(); err != nil {
		return s, err
	}
	if s.onPath() {
		// A package manager's link outlives the versioned file behind it.
		s.binary, _ = exec.LookPath("epicloop")
	}
	if repo, err := git.Open(s.dir); err == nil {
		s.root, s.mainRoot, s.exclude = repo.Root, repo.Root, filepath.Join(repo.Common, "info", "exclude")
		if filepath.Base(repo.Common) == ".git" { // not so for a submodule or a bare repository
			s.mainRoot = filepath.Dir(repo.Common)
		}
	}
	return s, nil
}

// tracked reports whether git tracks path, or the file that it links to.
func (s Site) tracked(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err == nil {
		_, err = git.Repo{Root: filepath.Dir(path)}.Run("ls-files", "--error-unmatch", "--", filepath.Base(path))
	}
	return err == nil
}

// onPath reports whether an agent that types "epicloop" gets this program.
func (s Site) onPath() bool {
	found, _ := exec.LookPath("epicloop")
	a, errA := os.Stat(found)
	b, errB := os.Stat(s.binary)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// HostsOnPath returns the hosts that are installed, or an error if none is.
func HostsOnPath() ([]roles.Host, error) {
	hosts := host.OnPath()
	if len(hosts) == 0 {
		return nil, fmt.Errorf("neither %s is on PATH\nhint: install Claude Code or Codex, or name one with --host", host.Listed(" nor "))
	}
	return hosts, nil
}

// A placement is the files of one host at one level.
type placement struct {
	settings string
	skill    string
}

// placement returns the project's files, or the user's. Outside a repository
// the project's are empty.
func (s Site) placement(name roles.Host, user bool) placement {
	folder, settings := "."+string(name), host.Named(name).Settings
	switch {
	case user:
		dir := cmp.Or(os.Getenv(settings.FolderVariable), filepath.Join(s.home, folder))
		return placement{filepath.Join(dir, settings.UserFile), filepath.Join(dir, skillFile)}
	case s.root == "":
		return placement{}
	}
	// In a linked worktree the skill also makes the .codex folder, without
	// which Codex does not load the main checkout's hooks.
	return placement{filepath.Join(s.mainRoot, folder, settings.ProjectFile), filepath.Join(s.root, folder, skillFile)}
}

const skillFile = "skills/epicloop/SKILL.md"

// settingsFiles lists the files that a host takes hooks from, weakest first.
func (s Site) settingsFiles(name roles.Host) []string {
	files := []string{s.placement(name, true).settings}
	if s.root == "" {
		return files
	}
	if shared := host.Named(name).Settings.SharedFile; shared != "" {
		files = append(files, filepath.Join(s.root, "."+string(name), shared))
	}
	// A home that is a repository has one file at both levels.
	return slices.Compact(append(files, s.placement(name, false).settings))
}

// describe tells a host's entry about the project.
func (s Site) describe(name roles.Host) host.Installed {
	installed := host.Installed{
		Dir: s.dir, Roots: []string{s.root, s.mainRoot}, Events: host.Named(name).Hooks.Events,
		Owns: func(command string) bool { return s.owns(name, command) },
	}
	for _, file := range s.settingsFiles(name) {
		if f, err := readSettings(file); err == nil {
			installed.Files = append(installed.Files, host.SettingsFile{Name: s.show(file), JSON: f.top.Pack()})
		}
	}
	return installed
}

// show shortens a path for a message.
func (s Site) show(path string) string {
	if inside, err := filepath.Rel(s.dir, path); err == nil && filepath.IsLocal(inside) {
		return inside
	}
	return path
}
