package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/hook"
	"epicloop/internal/github"
	"epicloop/internal/loop"
	"epicloop/internal/report"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// epicChecks examines the project's templates and each of its epics.
func epicChecks() []hook.Check {
	project, err := epicstate.FindProject(".")
	if err == nil {
		err = loop.Templates(project).Check()
	}
	var checks []hook.Check
	if err != nil {
		checks = append(checks, failedCheck("templates", err))
	}
	for _, slug := range project.Slugs() {
		checks = append(checks, checkEpic(project.Epic(slug))...)
	}
	return checks
}

// failedCheck turns an error and its hint into a check and its fix.
func failedCheck(name string, err error) hook.Check {
	check := hook.CheckOf(name, err)
	fix, _, _ := strings.Cut(cmp.Or(check.Fix, `"epicloop lint" says more`), "\n") // that of the first fault
	check.Text, check.Fix = display.Line(check.Text), display.Line(fix)
	return check
}

func checkEpic(epic epicstate.Epic) []hook.Check {
	name := "epic " + epic.Slug
	record, err := epic.Load()
	if err != nil {
		return []hook.Check{failedCheck(name, err)}
	}
	epic = report.Locate(epic, record)
	t, err := epic.Tracker()
	if err == nil {
		err = t.Faults()
	}
	if err != nil {
		return []hook.Check{failedCheck(name, err)}
	}
	health := hook.Check{Name: name, Level: hook.OK, Text: roles.Count(len(t.Plan.Tasks), "task")}
	if len(t.Warnings) > 0 {
		health.Level, health.Fix = hook.Warn, "epicloop lint --slug "+epic.Slug
		health.Text += ", " + roles.Count(len(t.Warnings), "warning")
	}
	if len(t.Plan.Tasks) == 0 {
		health.Level, health.Fix = hook.Warn, "write its tasks in "+epic.Rel(epicstate.TrackerFile)
	}
	checks := []hook.Check{health}
	if issue, err := github.ParseIssue(t.Plan.Settings.Issue, github.Repo{}); err == nil {
		check := hook.Check{Name: name, Level: hook.OK, Text: "gh is signed in to " + issue.Repo.Host}
		if err := github.Check(context.Background(), issue.Repo.Host); err != nil {
			check = failedCheck(name, err)
		}
		checks = append(checks, check)
	}
	switch d := record.Driver; {
	case d.ID == "" || d.Headless:
	case d.Fired.IsZero():
		checks = append(checks, hook.Check{
			Name: name, Level: hook.Warn, Text: fmt.Sprintf("no hook has fired yet for its session %s", display.Line(d.ID)),
			Fix: "if that session's turn has ended, its hooks are not loaded: start the host again, and in Codex trust them",
		})
	default:
		checks = append(checks, hook.Check{
			Name: name, Level: hook.OK, Text: fmt.Sprintf("a hook last fired for its session %s ago", display.Seconds(time.Since(d.Fired).Seconds())),
		})
	}
	return checks
}
