package loop

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/epicstate/books"
	"epicloop/internal/prose"
	"epicloop/internal/report"
	"epicloop/roles"
)

// writeStateFile writes state-of-epic.md and, at the end of a run from a spec,
// the feature document.
func (d *decided) writeStateFile() error {
	state := &d.Record.State
	if !state.Open && !d.Decision.Ended {
		return nil
	}
	done := 0
	for _, e := range state.Tasks {
		if e.Status == roles.Done {
			done++
		}
	}
	page := books.Standing{
		Title: d.title(), Slug: d.Epic.Slug, State: string(state.Status), Reason: state.Ending.Reason, Next: d.Epic.Completer(nil)(state.Ending.NextStep),
		Lines: []string{fmt.Sprintf("%d of %d tasks are done.", done, len(state.Tasks))},
	}
	if len(state.Attempts) > 0 {
		e := state.Entry(state.Attempts[0].Task)
		page.Task, page.Phase = e.ID+" - "+e.Title, d.phaseTitle(e.Phase)
	}
	if d.Decision.Ended {
		// An ending must be recorded even if a handoff is damaged and there is no view.
		view, err := report.Load(d.Epic, d.Record, d.Event.At)
		if err != nil {
			page.Lines = append(page.Lines, err.Error())
		} else {
			d.caveats = append(d.weakenedOutsideTasks(), view.Caveats()...)
			if proofs := view.Proofs(); proofs != "" && state.Status != roles.Paused {
				d.caveats = slices.Insert(d.caveats, 0, proofs)
			}
			page.Lines = append(page.Lines, d.caveats...)
		}
		if err == nil && state.Terms.Options.Feature && done > 0 && state.Status != roles.Paused {
			if err := d.Epic.Write(epicstate.FeatureFile, view.Feature()); err != nil {
				return err
			}
		}
	}
	return d.Epic.Edit(epicstate.StateFile, func(src []byte) []byte { return books.SetStanding(src, page) })
}

// weakenedOutsideTasks names, at a success, what the scan finds in the person's
// uncommitted files. The checks saw those too.
func (d *decided) weakenedOutsideTasks() []string {
	c, state := &d.Record.Checkout, &d.Record.State
	if state.Status != roles.Success || !c.Uncommitted {
		return nil
	}
	// The head may not have the last task yet, and Base lacks it too in that case.
	diff, err := d.readDiff(c.Head.Commit, c.Base)
	if err != nil {
		return []string{"The uncommitted changes were not scanned: " + prose.FirstLine(err.Error())}
	}
	weakening := []string{"deleted-test", "skipped-test", "focused-test", "lost-assertion", "edited-check"}
	found := only(diff.Scan(d.Epic.Root, d.guardedChecks(state.DoneChecks(isDone))).Findings, func(f roles.Finding) bool {
		return f.Blocking && slices.Contains(weakening, f.Rule)
	})
	return texts(found, func(f roles.Finding) string {
		return "The checks ran with an uncommitted change that no task made: " + prose.ClipEnd(f.String(), 300)
	})
}

// endingNotice tells the user how the run ended, what to doubt, and how to go on.
func (l *Loop) endingNotice() string {
	const most = 12
	state := &l.latest.Record.State
	lines := []string{fmt.Sprintf("%s: %s: %s", l.latest.Epic.Slug, state.Status, state.Ending.Reason)}
	if !strings.HasSuffix(lines[0], ".") && !strings.HasSuffix(lines[0], "?") {
		lines[0] += "."
	}
	if red := roles.FirstFailed(state.Gate.Whole.Checks); red != nil && red.Output() != "" && state.Ending.Cause == roles.RedBaseline {
		lines = append(lines, prose.ClipStart(red.Output(), 600))
	}
	for _, caveat := range l.caveats[:min(len(l.caveats), most)] {
		lines = append(lines, "- "+caveat)
	}
	if len(l.caveats) > most {
		lines = append(lines, fmt.Sprintf("- and %d more in %s", len(l.caveats)-most, l.latest.Epic.Rel(epicstate.StateFile)))
	}
	// Other pauses come in the middle of the work, when there is nothing to look over.
	if state.Status != roles.Paused || state.Ending.Cause == roles.AtBoundary {
		if view, err := report.Load(l.latest.Epic, l.latest.Record, time.Now()); err == nil {
			view.FindChange()
			lines = append(lines, view.Change.Lines()...)
		}
	}
	if state.Ending.NextStep != "" {
		lines = append(lines, "To go on: "+l.latest.complete(state.Ending.NextStep))
	}
	return strings.Join(lines, "\n")
}
