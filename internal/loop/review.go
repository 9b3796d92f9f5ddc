package loop

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/git"
	"epicloop/internal/prose"
	"epicloop/roles"
	"epicloop/templates"
)

func isDone(e *roles.Entry) bool { return e.Status == roles.Done }

// reviewBase returns the commit from before the epic's work, or "" if there is
// none. Tasks that another tool finished have no handoffs, and then the epic's
// first commit is the best that is known.
func (f facts) reviewBase(done []*epicstate.Handoff) string {
	if len(done) > 0 {
		if base := f.Epic.FirstBase(done); base == "" || f.Epic.Resolve(base+"^{commit}") != "" {
			return base
		}
	}
	parents, _ := f.Epic.Run("log", "--no-show-signature", "--reverse", "--format=%H", "--", f.Epic.Rel())
	first, _, _ := strings.Cut(parents, "\n")
	base := ""
	if first != "" {
		base = f.Epic.Resolve(first + "^")
	}
	// The work on a branch of its own may be older than its plan.
	if fork := f.Epic.ForkPoint(); fork != "" && (first == "" || base != "" && f.Epic.Contains(base, fork)) {
		return fork
	}
	return base
}

// panel scans the finished work, and chooses the reviewers that apply to it.
func (j *jobRun) panel() (*roles.Panel, error) {
	state, w := &j.Record.State, j.space
	base := j.reviewBase(handoffs(j.Epic, state, isDone))
	diff, err := j.readDiff(base, w.Tree)
	if err != nil {
		return nil, err
	}
	changes, err := j.Epic.Changes(base, w.Tree, j.Epic.BookGlobs())
	if err != nil {
		return nil, err
	}
	usersOwn := func(path string) bool { return !w.Committed(path) }
	panel := &roles.Panel{Base: base, Range: "HEAD"}
	if base != "" {
		panel.Range = fmt.Sprintf("%.12s..HEAD", base)
	}
	found := diff.Scan(j.Epic.Root, state.DoneChecks(isDone)).Findings
	panel.Findings = only(found, func(f roles.Finding) bool { return !usersOwn(f.File) })

	work := templates.Work{Paths: only(git.Paths(changes), func(path string) bool {
		return !usersOwn(path) && !strings.HasPrefix(path, j.Epic.Home()+"/epics/")
	})}
	var text strings.Builder
	lines, skipping := 0, false
	slices.Sort(work.Paths)
	for line := range bytes.Lines(diff.Patch) {
		if path, isFile := bytes.CutPrefix(line, []byte("+++ b/")); isFile {
			_, found := slices.BinarySearch(work.Paths, string(bytes.TrimSpace(path)))
			skipping = !found
		} else if line[0] == '+' && !skipping {
			lines++
			text.Write(line)
		}
	}
	for i := range state.Tasks {
		if e := &state.Tasks[i]; isDone(e) {
			work.Tasks, work.Criteria = work.Tasks+1, work.Criteria+len(e.Criteria())
			text.WriteString(e.Title + "\n")
		}
	}
	work.Text, work.Large = strings.ToLower(text.String()), state.Spec.Complexity == roles.Large
	if j.tracker != nil && !work.Large {
		work.Large = roles.Rate(&j.tracker.Plan, work.Paths, lines) == roles.Large
	}

	reviewers, err := j.templates().List(templates.Reviewers)
	for _, t := range reviewers {
		switch {
		case slices.Contains(state.Terms.Options.Skip, t.Name):
			flag := cmp.Or(map[string]string{"code": "review"}[t.Name], t.Name)
			panel.Excused = append(panel.Excused, roles.Opinion{Reviewer: t.Name, Skipped: "--skip-" + flag})
		case !t.When.Applies(work):
			panel.Excused = append(panel.Excused, roles.Opinion{Reviewer: t.Name, Skipped: "its conditions were not met"})
		default:
			panel.Reviewers = append(panel.Reviewers, t.Name)
		}
	}
	return panel, err
}

// writeReview writes a round's report to the epic's folder.
func (d *decided) writeReview() error {
	round := d.Decision.Reviewed
	if round == nil {
		return nil
	}
	var out strings.Builder
	fmt.Fprintf(&out, "# Review, round %d\n\nCommits: `%s`\n", round.Number, round.Range)
	section := func(heading string, lines []string) {
		fmt.Fprintf(&out, "\n## %s\n\n", heading)
		if len(lines) == 0 {
			out.WriteString("None.\n")
		} else {
			out.WriteString(prose.Fence(strings.Join(lines, "\n")) + "\n")
		}
	}
	section("Checks", texts(round.Checks, roles.Receipt.String))
	section("Scan", texts(round.Findings, showFinding))
	for _, opinion := range round.Opinions {
		if opinion.Skipped != "" {
			fmt.Fprintf(&out, "\n## %s: skipped (%s)\n", opinion.Reviewer, opinion.Skipped)
		} else {
			section(fmt.Sprintf("%s: %s", opinion.Reviewer, opinion.Verdict), texts(opinion.Remarks, roles.Remark.String))
		}
	}
	section("Follow-up tasks", texts(round.FollowUps, func(id string) string { return id + " " + d.Record.State.Entry(id).Title }))
	name := fmt.Sprintf("reviews/%s-round-%d.md", d.Event.At.Format("20060102-150405"), round.Number)
	d.notices = append(d.notices, "The review's report is in "+d.Epic.Rel(name))
	return errors.Join(d.Epic.Write(name, []byte(out.String())), d.Epic.AddWarnings(round.Opinions))
}
