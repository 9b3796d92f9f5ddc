package loop

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/gate"
	"epicloop/internal/prose"
	"epicloop/internal/report"
	"epicloop/roles"
)

// writeStanding writes state-of-epic.md and, at the end of a run from a spec,
// the feature document.
func (a *application) writeStanding() error {
	state := &a.state
	if !state.Open && !a.Ended {
		return nil
	}
	done := 0
	for _, e := range state.Tasks {
		if e.Status == roles.Done {
			done++
		}
	}
	standing := books.Standing{
		Title: a.title(), Slug: a.Epic.Slug, State: string(state.Standing), Reason: state.Ending.Reason, Next: state.Ending.WayOn,
		Lines: []string{fmt.Sprintf("%d of %d tasks are done.", done, len(state.Tasks))},
	}
	if state.Work != nil {
		e := state.Entry(state.Work.Task)
		standing.Task, standing.Phase = e.ID+" - "+e.Title, a.phaseTitle(e.Phase)
	}
	// An ending must be recorded even if a handoff is damaged and there is no view.
	if view, err := a.viewAtEnding(); err != nil {
		standing.Lines = append(standing.Lines, err.Error())
	} else if view != nil {
		a.caveats = append(a.weakenedOutsideTasks(), view.Caveats()...)
		standing.Lines = append(standing.Lines, a.caveats...)
		if state.Terms.Options.Feature && done > 0 && state.Standing != roles.Paused {
			if err := a.Epic.Write(epicstate.FeatureFile, view.Feature()); err != nil {
				return err
			}
		}
	}
	return a.Epic.Edit(epicstate.StandingFile, func(src []byte) []byte { return books.SetStanding(src, standing) })
}

// weakenedOutsideTasks names, at a success, what the scan finds in the changes
// that no task holds. The checks saw those too, and whose they are is not known.
func (a *application) weakenedOutsideTasks() []string {
	c := &a.Record.Checkout
	if a.state.Standing != roles.Success || len(c.Dirty) == 0 {
		return nil
	}
	diff, err := gate.ReadDiff(a.Epic.Repo, c.BaseHead, c.Base, epicstate.BookGlobs())
	if err != nil {
		return []string{"The uncommitted changes were not scanned: " + prose.FirstLine(err.Error())}
	}
	weakening := []string{"deleted-test", "skipped-test", "focused-test", "lost-assertion", "edited-check"}
	found := only(diff.Scan(a.Epic.Root, a.guardedChecks(a.state.DoneChecks(isDone))).Findings, func(f roles.Finding) bool {
		return f.Blocking && slices.Contains(weakening, f.Rule)
	})
	return texts(found[:min(len(found), 5)], func(f roles.Finding) string {
		return "The checks ran with an uncommitted change that no task made: " + prose.ClipEnd(report.Describe(f), 300)
	})
}

func (a *application) viewAtEnding() (*report.View, error) {
	if !a.Ended || a.offTree {
		return nil, nil
	}
	return report.Load(a.Epic, a.nextRecord(), a.At)
}

// writeStandingOffTree records an ending where that cannot get in the way of
// going back to the run's branch.
func (a *application) writeStandingOffTree() error {
	head, _ := a.Epic.Head()
	if _, err := os.Stat(a.Epic.Path()); !a.Ended || err != nil || head.Commit != a.Record.Checkout.Head.Commit {
		return nil //nolint:nilerr // Without the folder there is nowhere to write.
	}
	return a.writeStanding()
}

// endingNotice tells the user how the run ended, what to doubt, and how to go on.
func (s *Step) endingNotice() string {
	const most = 12
	state := &s.Record.State
	lines := []string{fmt.Sprintf("%s: %s: %s", s.Epic.Slug, state.Standing, state.Ending.Reason)}
	if !strings.HasSuffix(lines[0], ".") && !strings.HasSuffix(lines[0], "?") {
		lines[0] += "."
	}
	if red := roles.FirstFailed(state.Checks); red != nil && red.Tail != "" && state.Ending.Cause == roles.RedBaseline {
		lines = append(lines, prose.ClipStart(red.Tail, 600))
	}
	for _, caveat := range s.caveats[:min(len(s.caveats), most)] {
		lines = append(lines, "- "+caveat)
	}
	if len(s.caveats) > most {
		lines = append(lines, fmt.Sprintf("- and %d more in %s", len(s.caveats)-most, s.Epic.Rel(epicstate.StandingFile)))
	}
	if state.Ending.WayOn != "" {
		lines = append(lines, "To go on: "+state.Ending.WayOn)
	}
	return strings.Join(lines, "\n")
}
