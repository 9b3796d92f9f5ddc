package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/prose"
	"epicloop/roles"
)

const taskForgeState = "execution-state.json"

type forgeTask struct {
	record
	MustHaves struct{ Truths texts }
	// Auto holds names, such as "typecheck", which are not commands.
	Validation struct{ Auto, Manual texts }
}

type sprint struct {
	ID, Name     text
	Dependencies texts
	Tasks        []forgeTask
}

// readTaskForge reads project-plan.json. A sprint is a phase.
func readTaskForge(imp *Import, s *source) error {
	var plan struct {
		ProjectName, ProjectID text
		Milestones             []struct {
			ID, Name text
			Sprints  []sprint
		}
	}
	if err := s.decode(&plan); err != nil {
		return err
	}
	imp.Plan.Title = string(cmp.Or(plan.ProjectName, plan.ProjectID))
	spans := map[string]string{} // each sprint's tasks, from first to last
	for n, milestone := range plan.Milestones {
		for _, sprint := range milestone.Sprints {
			if len(sprint.Tasks) == 0 {
				continue
			}
			phase := imp.addPhase(string(cmp.Or(sprint.Name, sprint.ID)), milestoneID(string(milestone.ID), n+1), string(cmp.Or(milestone.Name, milestone.ID)))
			own := map[string]bool{}
			for _, t := range sprint.Tasks {
				task := imp.task(&t.record)
				task.Phase, task.Acceptance = phase, append(task.Acceptance, t.MustHaves.Truths...)
				task.Details = paragraphs(task.Details, captioned("Must pass", strings.Join(t.Validation.Auto, ", ")),
					captioned("To check by hand", strings.Join(t.Validation.Manual, "; ")))
				// The tasks that open a sprint carry its dependencies for the rest.
				if !slices.ContainsFunc(task.Depends, func(id string) bool { return own[id] }) {
					for _, id := range sprint.Dependencies {
						task.Depends = append(task.Depends, cmp.Or(spans[strings.ToLower(id)], id))
					}
				}
				own[task.ID] = true
				imp.Plan.Tasks = append(imp.Plan.Tasks, task)
			}
			spans[strings.ToLower(string(sprint.ID))] = string(sprint.Tasks[0].ID + spanMark + sprint.Tasks[len(sprint.Tasks)-1].ID)
		}
	}
	return imp.applyState(filepath.Join(filepath.Dir(s.path), taskForgeState))
}

// applyState takes statuses from the state file, which is where TaskForge
// records progress: its plan goes on saying "pending".
func (imp *Import) applyState(path string) error {
	s, err := load(path)
	if errors.Is(err, fs.ErrNotExist) {
		imp.Warn("there is no %s beside the plan, so statuses are the plan's own", taskForgeState)
		return nil
	}
	if err != nil {
		return err
	}
	var state struct{ CompletedTasks, FailedTasks, SkippedTasks texts }
	if err := s.decode(&state); err != nil {
		return err
	}
	tasks := map[string]*roles.Task{}
	for i := range imp.Plan.Tasks {
		tasks[strings.ToLower(imp.Plan.Tasks[i].ID)] = &imp.Plan.Tasks[i]
	}
	var unknown []string
	mark := func(ids texts, status roles.Status) {
		for _, id := range ids {
			if task := tasks[strings.ToLower(id)]; task != nil {
				task.Status, task.Hold = status, ""
			} else {
				unknown = append(unknown, id)
			}
		}
	}
	mark(state.SkippedTasks, roles.Skipped)
	mark(state.FailedTasks, roles.Failed)
	mark(state.CompletedTasks, roles.Done) // last, for a task may fail and then pass
	if len(unknown) > 0 {
		imp.Warn("%s names %s that the plan lacks: %s", taskForgeState, roles.Count(len(unknown), "task"), prose.Few(unknown))
	}
	return nil
}

// milestoneID returns "M2" for "2" or "m2", and numbers any other by position.
func milestoneID(own string, position int) string {
	if digits := strings.TrimLeft(own, "Mm"); digits != "" && strings.Trim(digits, "0123456789") == "" {
		return "M" + digits
	}
	return fmt.Sprint("M", position)
}
