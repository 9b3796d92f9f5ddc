// Package epicstate is everything that epicloop keeps on disk: an epic's folder
// in the work tree, the record of its run in the git directory, and the
// sessions that are bound to it.
package epicstate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/git"
	"epicloop/internal/spell"
)

// Folder is where a project keeps its epics and templates.
const Folder = ".epic-loop"

// A Project is a work tree that may hold epics. Outside a git repository only
// Root is set, and its epics can be read but not run.
type Project struct{ git.Repo }

// FindProject returns the project around dir.
func FindProject(dir string) (Project, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Project{}, err
	}
	repo, err := git.Open(dir)
	if err == nil && exists(filepath.Join(repo.Root, Folder, "epics")) {
		return Project{repo}, nil
	}
	for above := range ancestors(dir) {
		if exists(filepath.Join(above, Folder, "epics")) {
			return Project{git.Repo{Root: above}}, nil
		}
		if exists(filepath.Join(above, ".git")) {
			break
		}
	}
	if err != nil {
		repo = git.Repo{Root: dir}
	}
	return Project{repo}, nil
}

// RequireGit fails unless the project is the root of a git work tree, in which
// its epics can be committed.
func (p Project) RequireGit() error {
	if p.Common != "" {
		return p.refuseLinks(p.Home() + "/epics")
	}
	repo, err := git.Open(p.Root)
	if err != nil {
		return fmt.Errorf("%s is not a git repository: %w\nhint: epicloop commits each task, so run \"git init\" there", p.Root, err)
	}
	return fmt.Errorf("%s is not at the root of its repository\nhint: move it to %s", filepath.Join(p.Root, Folder), repo.Root)
}

// CheckSlug fails unless slug can name an epic, a branch and a folder.
func CheckSlug(slug string) error {
	valid := len(slug) <= 64
	for word := range strings.SplitSeq(slug, "-") {
		valid = valid && word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
	}
	if !valid {
		return fmt.Errorf("%q cannot be an epic's slug\nhint: use up to 64 lower-case letters, digits and single hyphens, such as user-login", slug)
	}
	return nil
}

// Slugs lists the project's epics, those that run in another worktree too.
func (p Project) Slugs() []string {
	var slugs []string
	add := func(dir string, keep func(Epic) bool) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if slug := entry.Name(); CheckSlug(slug) == nil && !slices.Contains(slugs, slug) && keep(p.Epic(slug)) {
				slugs = append(slugs, slug)
			}
		}
	}
	add(filepath.Join(p.Root, Folder, "epics"), Epic.Exists)
	if p.Common != "" {
		add(filepath.Join(p.Common, "epicloop"), Epic.findable)
	}
	slices.Sort(slugs)
	return slugs
}

// Epic returns the epic with a valid slug in this work tree. It may not exist.
func (p Project) Epic(slug string) Epic { return Epic{Project: p, Slug: slug} }

// ErrNoEpics is wrapped in the error of Find for a project without epics.
var ErrNoEpics = errors.New("this project has no epics")

// Find returns an existing epic. With no slug, that is the one bound to the
// session, or else the only one.
func (p Project) Find(slug, session string) (Epic, error) {
	if slug != "" {
		if err := CheckSlug(slug); err != nil {
			return Epic{}, err
		}
		if epic := p.Epic(slug); epic.Exists() || epic.findable() || epic.isAway() {
			return epic, nil
		}
	} else if binding, ok := FindBinding(session, p.Root); ok && (binding.Repo.Common == p.Common || p.Common == "") {
		return binding.Epic(), nil
	}
	slugs := p.Slugs()
	switch near := spell.Nearest(slug, slugs); {
	case len(slugs) == 0:
		return Epic{}, fmt.Errorf("%w\nhint: make one with \"epicloop init --slug NAME\" or \"epicloop import\"", ErrNoEpics)
	case slug == "" && len(slugs) == 1:
		return p.Epic(slugs[0]), nil
	case slug == "":
		return Epic{}, fmt.Errorf("this project has several epics: %s\nhint: choose one with --slug", strings.Join(slugs, ", "))
	case near != "":
		return Epic{}, fmt.Errorf("there is no epic %q\nhint: did you mean %q?", slug, near)
	}
	return Epic{}, fmt.Errorf("there is no epic %q\nhint: this project has: %s", slug, strings.Join(slugs, ", "))
}

// ancestors yields dir and each folder above it.
func ancestors(dir string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for yield(dir) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
}
