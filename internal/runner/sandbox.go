package runner

import (
	"slices"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/roles"
)

// confine fills in how the run's engineers are confined. Checks run their code, so
// they get no more room than any of them has.
func (o Options) confine(d *epicstate.Driver, plan *roles.Plan) error {
	d.Confined = o.Confined(plan)
	for _, name := range o.Agents.engineerHosts(plan) {
		if h := host.Named(name); h.Sandbox != nil && !o.SkipPermissions {
			confinement, err := h.Confinement(host.Session{Dir: o.Root})
			if err != nil {
				return err
			}
			d.Sandboxed, d.Sandbox, d.Profile = confinement.On, h.Sandbox.Find(), confinement.Profile
		}
	}
	return nil
}

// Confined reports whether the user's settings put an engineer in a sandbox that no
// check can be run in. It starts no process.
func (o Options) Confined(plan *roles.Plan) bool {
	return slices.ContainsFunc(o.Agents.engineerHosts(plan), func(name roles.Host) bool {
		h := host.Named(name)
		if h.Sandbox != nil {
			return false
		}
		confinement, _ := h.Confinement(host.Session{Dir: o.Root}) // with an error it is On
		return confinement.On
	})
}

// noteSandbox remembers a sandbox that only a turn has shown, such as one that a
// device's policy turns on. It counts if engineers work on that host.
func (r *Runner) noteSandbox(state *roles.State, t *roles.Turn, name roles.Host, result host.Result) {
	if result.Confined && (t.Role == roles.Engineer || name == r.Agents.agent(state.Terms.Settings, roles.Engineer, "").Host) {
		r.confined.Store(true)
	}
}
