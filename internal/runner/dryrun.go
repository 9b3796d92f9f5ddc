package runner

import (
	"fmt"
	"strings"

	"epicloop/roles"
)

// Describe gives, as lines for a dry run, the agents, and the order in
// which the tasks would run if each were accepted.
func (o Options) Describe(state *roles.State) []string {
	settings := state.Terms.Settings
	var cast []string
	for _, role := range roles.All() {
		plans := role == roles.Explorer || role == roles.Planner
		if !state.Frozen() || !plans && (role != roles.Reviewer || settings.Review || state.Mode == roles.ReviewMode) {
			cast = append(cast, fmt.Sprintf("%s %s", role, showAgent(o.Agents.agent(settings, role, ""))))
		}
	}
	lines := []string{"Agents: " + strings.Join(cast, ", ")}
	switch {
	case !state.Frozen():
		return append(lines, "Steps: explore, plan, validate the plan, build, review, document.", "The tasks and their commands are shown once the plan is written.")
	case state.Mode == roles.ReviewMode:
		return append(lines, "Steps: run the checks and the scan again, then each reviewer that applies.")
	}
	left := map[string]*roles.Entry{}
	for i := range state.Tasks {
		left[state.Tasks[i].ID] = &state.Tasks[i]
	}
	show := func(id string) string {
		defer delete(left, id)
		return id + " " + left[id].Title
	}
	lines = append(lines, "Order:")
	for i, group := range state.Forecast() {
		if len(group) == 1 {
			lines = append(lines, fmt.Sprintf("%4d. %s", i+1, show(group[0])))
			continue
		}
		lines = append(lines, fmt.Sprintf("%4d. Side by side:", i+1))
		for _, id := range group {
			lines = append(lines, "        "+show(id))
		}
	}
	heading := "Not in this run:"
	for _, e := range state.Tasks {
		if left[e.ID] != nil && e.Status != roles.Done {
			if heading != "" {
				lines, heading = append(lines, heading), ""
			}
			lines = append(lines, fmt.Sprintf("      %s (%s)", show(e.ID), e.Status))
		}
	}
	return lines
}
