package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"epicloop/internal/host"
	"epicloop/roles"
)

// Agents are who the command line says should play each role.
type Agents struct {
	Default roles.Agent
	Roles   map[roles.Role]roles.Agent
}

// Add reads "ROLE=HOST", "ROLE=MODEL" or "ROLE=HOST:MODEL".
func (c *Agents) Add(flag string) error {
	role, value, _ := strings.Cut(flag, "=")
	if !slices.Contains(roles.All(), roles.Role(role)) || value == "" {
		return fmt.Errorf("--role %s is not ROLE=HOST:MODEL\nhint: such as --role techlead=claude:opus; the roles are explorer, planner, techlead, engineer and reviewer", flag)
	}
	if c.Roles == nil {
		c.Roles = map[roles.Role]roles.Agent{}
	}
	c.Roles[roles.Role(role)] = parseAgent(value)
	return nil
}

func parseAgent(text string) roles.Agent {
	name, model, _ := strings.Cut(text, ":")
	if host.Known(roles.Host(name)) {
		return roles.Agent{Host: roles.Host(name), Model: model}
	}
	return roles.Agent{Model: text}
}

// agent chooses who plays a role. A task's Model beats --role, which beats the
// epic's settings, which beat --host and --model. A change of host drops the
// models that were named for the other.
func (c Agents) agent(settings roles.Settings, role roles.Role, taskModel string) roles.Agent {
	agent := c.Default
	for _, over := range []roles.Agent{settings.Roles[role], c.Roles[role], parseAgent(taskModel)} {
		if over.Host != "" && over.Host != agent.Host {
			agent = roles.Agent{Host: over.Host, Effort: agent.Effort}
		}
		agent.Model, agent.Fallback = cmp.Or(over.Model, agent.Model), cmp.Or(over.Fallback, agent.Fallback)
		agent.Effort, agent.Escalate = cmp.Or(over.Effort, agent.Effort), cmp.Or(over.Escalate, agent.Escalate)
	}
	return agent
}

// Hosts lists the hosts that a plan's turns may need.
func (c Agents) Hosts(plan *roles.Plan) []roles.Host {
	hosts := c.engineerHosts(plan)
	for _, role := range roles.All() {
		hosts = append(hosts, c.agent(plan.Settings, role, "").Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// engineerHosts lists the hosts on which a plan's code may be written.
func (c Agents) engineerHosts(plan *roles.Plan) []roles.Host {
	hosts := []roles.Host{c.agent(plan.Settings, roles.Engineer, "").Host}
	for _, task := range plan.Tasks {
		if !task.Status.Closed() {
			hosts = append(hosts, c.agent(plan.Settings, roles.Engineer, task.Model).Host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func showAgent(agent roles.Agent) string {
	if agent.Model == "" {
		return string(agent.Host)
	}
	return fmt.Sprintf("%s:%s", agent.Host, agent.Model)
}
