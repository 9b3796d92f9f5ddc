package hook

import (
	"context"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/roles"
)

// reopensFinished reports whether the prompt is "epicloop reopen TASK TEXT", and
// the epic that this session drove last is finished. A success unbinds its
// session, which is where its user then reads the result and answers it.
func (c *call) reopensFinished() (epic epicstate.Epic, act roles.Act, ok bool) {
	if !strings.HasPrefix(host.Typed(c.Prompt), "epicloop reopen ") {
		return epic, act, false
	}
	project, err := epicstate.FindProject(c.Dir)
	if err != nil {
		return epic, act, false
	}
	var latest *epicstate.Record
	for _, slug := range project.Slugs() {
		typed, fits := parseAct(c.Prompt, slug)
		record, err := project.Epic(slug).Load()
		if fits && err == nil && (record.Driver.ID == c.Session || record.Driver.LastID == c.Session) && (latest == nil || record.At.After(latest.At)) {
			epic, act, latest = project.Epic(slug), typed.Act, record
		}
	}
	return epic, act, latest != nil && latest.Driver.ID == "" && !latest.State.Open
}

// reopen sends a task of a finished epic back, and binds the session again to build it.
func (c *call) reopen(epic epicstate.Epic, act roles.Act) reply {
	out, _, err := loop.Act(context.Background(), epic, act)
	if err != nil {
		return swallow(c.host, err.Error())
	}
	request := epicstate.Request{Options: roles.Options{Mode: roles.ImplementationMode}}
	return c.start(typedStart{epic.Slug, request}, out.Notices...)
}
