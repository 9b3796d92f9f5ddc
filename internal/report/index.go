package report

import (
	"time"

	"epicloop/epicstate"
	"epicloop/internal/report/display"
	"epicloop/roles"
)

// A Listing is one epic in the index of a project's epics and features.
type Listing struct {
	Slug       string           `json:"slug"`
	Title      string           `json:"title"`
	State      roles.RunStatus  `json:"state"` // empty if Error is set
	Mode       roles.Mode       `json:"mode"`
	Stage      roles.Stage      `json:"stage"`
	Reason     string           `json:"reason"`
	Progress   Progress         `json:"progress"`
	Summary    string           `json:"summary"`
	Complexity roles.Complexity `json:"complexity"`
	Branch     string           `json:"branch"`
	Started    *time.Time       `json:"started"`
	Updated    *time.Time       `json:"updated"`
	Files      []string         `json:"files"` // that its done tasks changed
	TestsAdded int              `json:"testsAdded"`
	FeatureDoc string           `json:"featureDoc"`
	Spec       string           `json:"spec"`
	Error      string           `json:"error"` // why the epic cannot be read

	View *View `json:"-"` // nil if Error is set
}

// List returns every epic of a project, those that cannot be read too.
func List(project epicstate.Project, now time.Time) []Listing {
	listings := []Listing{}
	for _, slug := range project.Slugs() {
		if v, err := Open(project.Epic(slug), now); err != nil {
			listings = append(listings, Listing{Slug: slug, Title: slug, Files: []string{}, Error: err.Error()})
		} else {
			listings = append(listings, v.listing())
		}
	}
	return listings
}

func (v *View) listing() Listing {
	l := Listing{
		Slug: v.Slug, Title: v.Title, State: v.State, Mode: v.Mode, Stage: v.Stage, Reason: v.Reason, Progress: v.Progress,
		Summary: display.Fit(v.Summary(), 200), Complexity: v.Record.State.Spec.Complexity, Branch: v.Branch,
		Started: known(v.Record.Started), Updated: v.Driver.LastEvent, Files: []string{}, TestsAdded: v.TestsAdded(),
		FeatureDoc: v.File(epicstate.FeatureFile), Spec: v.File(epicstate.SpecFile), View: v,
	}
	for _, change := range v.Changes() {
		l.Files = append(l.Files, change.Path)
	}
	if last := v.closed(); len(last) > 0 && l.Updated == nil {
		l.Updated = known(last[len(last)-1].CompletedAt)
	}
	return l
}
