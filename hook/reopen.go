package hook

import (
	"context"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// A reopening is a typed "epicloop reopen TASK TEXT" for an epic whose run is over.
type reopening struct {
	epic   epicstate.Epic
	record *epicstate.Record
	act    roles.Act
}

// reopensFinished reports whether the prompt reopens a task of the epic that this
// session last brought to success. A success unbinds its session, which is where its
// user then reads the result and answers it. An epic that the session drives now
// comes first, and takes the prompt like any other command.
func (c *call) reopensFinished() (latest reopening, ok bool) {
	if !strings.HasPrefix(host.Typed(c.Prompt), "epicloop reopen ") {
		return latest, false
	}
	project, err := epicstate.FindProject(c.Dir)
	if err != nil {
		return latest, false
	}
	for _, slug := range project.Slugs() {
		typed, fits := parseAct(c.Prompt, slug)
		record, err := project.Epic(slug).Load()
		switch {
		case !fits || err != nil:
		case c.bound && c.binding.Slug == slug && record.Driver.ID == c.Session:
			return latest, false
		case record.Driver.LastID == c.Session && record.Driver.ID == "" && !record.State.Open && (!ok || record.At.After(latest.record.At)):
			latest, ok = reopening{project.Epic(slug), record, typed.Act}, true
		}
	}
	return latest, ok
}

// reopen sends the task back, and binds the session again to build it. The prompt
// has no place for --verify, so that of the finished run holds.
func (c *call) reopen(r reopening) reply {
	out, _, err := loop.Act(context.Background(), r.epic, r.act)
	if err != nil {
		return swallow(c.host, err.Error())
	}
	options := roles.Options{Mode: roles.ImplementationMode, Verify: r.record.State.Terms.Options.Verify}
	return c.start(typedStart{r.epic.Slug, epicstate.Request{Options: options}}, out.Notices...)
}
