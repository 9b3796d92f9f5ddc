package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"epicloop/epicstate"
	"epicloop/internal/gate"
	"epicloop/internal/host"
	"epicloop/internal/prose"
	"epicloop/internal/runner/worker"
	"epicloop/internal/secret"
	"epicloop/roles"
	"epicloop/templates"
)

// secondOpinion asks a fresh agent, which has no tools, whether the task calls for
// what a live session has waived. It is not told the session's reasons.
func (j *jobRun) secondOpinion(ctx context.Context) error {
	state, opinion := &j.Record.State, &roles.SecondOpinion{}
	j.result.Opinion = opinion
	findings := state.EvidenceOn(j.attempt).WaivedBy("")
	prompt, err := j.opinionPrompt(findings)
	if err != nil {
		return err
	}
	driver := j.Record.Driver
	request := worker.Request{Run: driver.ID, Host: driver.Host, Prompt: prompt, Redact: secret.NewRedactor, Turn: host.Turn{Opinion: true, MaxUSD: j.USD}}
	if agent := state.Terms.Settings.Roles[roles.Reviewer]; cmp.Or(agent.Host, driver.Host) == driver.Host {
		request.Model, request.Effort = agent.Model, agent.Effort
	}
	if request.Log, err = j.Epic.Runtime("turns", fmt.Sprintf("%04d-second-opinion-%d.log", state.LastTurn, time.Now().UnixMilli())); err != nil {
		return err
	}
	answer, err := worker.Run(ctx, request)
	if err != nil {
		opinion.Problem = prose.FirstLine(err.Error())
		return ctx.Err()
	}
	opinion.Tokens, opinion.USD = answer.Usage.Total(), *cmp.Or(answer.USD, new(0.0))
	opinion.Asked = answer.Outcome == host.Finished || opinion.Tokens > 0
	j.spend = epicstate.Spend{Host: driver.Host, Model: answer.Model, Usage: &answer.Usage, CostUSD: answer.USD}
	control, _ := roles.ParseControl(secret.Redact(answer.Message))
	switch {
	case answer.Outcome != host.Finished:
		opinion.Problem = prose.ClipWords(secret.Redact(prose.FirstLine(cmp.Or(answer.Detail, "the agent gave no answer"))), 200)
	case control.Verdict == roles.Rework || control.Verdict == roles.Fail:
		opinion.Reason = prose.ClipWords(control.Summary, 600)
		for _, f := range findings {
			if !slices.ContainsFunc(control.Waivers, func(w roles.Waiver) bool { return strings.EqualFold(w.ID, f.ID) }) {
				opinion.Refused = append(opinion.Refused, f.ID)
			}
		}
	case control.Verdict != roles.Accept:
		opinion.Problem = "its answer had no verdict"
	}
	return ctx.Err()
}

func (j *jobRun) opinionPrompt(findings []roles.Finding) (string, error) {
	f, state := j.facts, &j.Record.State
	f.tracker, _ = f.Epic.Tracker() // a copy of its own, since the steps share the other
	p := &prompt{epic: f.Epic, templates: f.templates(), name: "second-opinion", most: freshBytes, Prompt: templates.Prompt{Turn: state.LastTurn}}
	tasks := []string{j.Task}
	if j.attempt == nil { // any task may be the one that was to undo another
		tasks = texts(only(state.Tasks, func(e roles.Entry) bool { return e.Status == roles.Done }), func(e roles.Entry) string { return e.ID })
	}
	p.Terms = f.showTerms(tasks)
	p.flexEnd(&p.Terms, "the plan")
	p.Findings = texts(findings, func(f roles.Finding) string { f.Waived = ""; return showFinding(f) })
	p.fillEvidence(state.EvidenceOn(j.attempt), findings)
	base, err := j.space.GateBase()
	if err != nil {
		return "", err
	}
	diff, err := f.readDiff(base, j.space.Tree)
	if err != nil {
		return "", err
	}
	p.fillDiff(firstIn(diff, findings), "", "the task's diff")
	text, err := p.render("second-opinion")
	if err == nil {
		f.keepPrompt(state.LastTurn, "second-opinion", text)
	}
	return text, err
}

// showTerms gives what some tasks ask for, and marks each line that the tracker did
// not have when a person started or approved the run.
func (f facts) showTerms(tasks []string) string {
	approved := f.Epic.ApprovedTracker()
	var lines []string
	add := func(label, text string) {
		for line := range strings.Lines(text) {
			line, mark := strings.TrimSpace(line), ""
			if !strings.Contains(approved, strings.TrimLeft(line, "-* ")) || f.Record.State.Terms.Options.FromSpec {
				mark = "[written by a model during the run] "
			}
			lines = append(lines, mark+label+line)
		}
	}
	for _, id := range tasks {
		e := f.Record.State.Entry(id)
		add("Task "+id+": ", e.Title)
		add("", f.planned(id).Details)
		add("Acceptance: ", strings.Join(e.Criteria(), "\n"))
		add("Check: ", strings.Join(e.Commands(), "\n"))
		if e.Answer != "" {
			lines = append(lines, e.Answer)
		}
	}
	return strings.Join(lines, "\n")
}

// firstIn moves the files that some findings name to the start of a diff, where
// trimming spares them.
func firstIn(diff gate.Diff, findings []roles.Finding) gate.Diff {
	const header = "\ndiff --git "
	var named, others string
	for _, file := range strings.Split("\n"+string(diff.Patch), header)[1:] {
		if slices.ContainsFunc(findings, func(f roles.Finding) bool {
			return f.File != "" && strings.HasSuffix(prose.FirstLine(file), "/"+f.File)
		}) {
			named += header + file
		} else if len(others) < 2*freshBytes {
			others += header + file
		}
	}
	diff.Patch = []byte(strings.TrimPrefix(named+others, "\n"))
	return diff
}
