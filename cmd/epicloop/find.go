package main

import (
	"time"

	"epicloop/epicstate"
	"epicloop/internal/report"
)

// findEpic returns the epic that --slug names, or the obvious one, in the
// worktree where its run is.
func findEpic(slug string) (epicstate.Epic, error) {
	epic, err := findEpicHere(slug)
	if err != nil {
		return epic, err
	}
	if record, err := epic.Load(); err == nil {
		epic = report.Locate(epic, record)
	}
	return epic, nil
}

// findEpicHere does not follow a run to its worktree, which report.Open does.
func findEpicHere(slug string) (epicstate.Epic, error) {
	project, err := epicstate.FindProject(".")
	if err != nil {
		return epicstate.Epic{}, err
	}
	return project.Find(slug, epicstate.ThisShell().Session)
}

// findView returns the view of the epic that --slug names, or of the obvious one.
func findView(slug string) (*report.View, error) {
	epic, err := findEpicHere(slug)
	if err != nil {
		return nil, err
	}
	return report.Open(epic, time.Now())
}

// newEpic returns the place for an epic that a command is about to make.
func newEpic(slug string) (epicstate.Epic, error) {
	if slug == "" {
		return epicstate.Epic{}, usagef("a new epic needs a name\nhint: pass --slug, such as --slug user-login")
	}
	if err := epicstate.CheckSlug(slug); err != nil {
		return epicstate.Epic{}, usageError(err.Error())
	}
	project, err := epicstate.FindProject(".")
	return project.Epic(slug), err
}
