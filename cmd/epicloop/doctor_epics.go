package main

import (
	"fmt"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/hook"
	"epicloop/internal/loop"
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
	text, rest, _ := strings.Cut(err.Error(), "\n")
	fix, _, _ := strings.Cut(strings.TrimPrefix(rest, "hint: "), "\n")
	if fix == "" {
		fix = `"epicloop lint" says more`
	}
	return hook.Check{Name: name, Level: hook.Fail, Text: display.Line(text), Fix: display.Line(fix)}
}

func checkEpic(epic epicstate.Epic) []hook.Check {
	name := "epic " + epic.Slug
	record, err := epic.Load()
	if err != nil {
		return []hook.Check{failedCheck(name, err)}
	}
	if record.State.Open || !epic.Exists() {
		epic = epic.Follow(record)
	}
	t, err := epic.Tracker()
	if err != nil {
		return []hook.Check{failedCheck(name, err)}
	}
	health := hook.Check{Name: name, Level: hook.OK, Text: roles.Count(len(t.Plan.Tasks), "task")}
	if len(t.Warnings) > 0 {
		health.Level, health.Fix = hook.Warn, "epicloop lint --slug "+epic.Slug
		health.Text += ", " + roles.Count(len(t.Warnings), "warning")
	}
	checks := []hook.Check{health}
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
