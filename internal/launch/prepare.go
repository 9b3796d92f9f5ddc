package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"epicloop/epicstate"
	"epicloop/internal/github"
	"epicloop/internal/host"
	"epicloop/internal/loop"
	"epicloop/internal/publish"
)

// prepare takes the epic to its branch, and makes it if it comes from a source.
// Where it can, it finds every reason to refuse before it changes anything.
func (l *Launch) prepare(ctx context.Context, project epicstate.Project) (epic epicstate.Epic, err error) {
	src, err := l.readSource(ctx, project)
	if err != nil {
		return epic, err
	}
	place, err := locate(project.Epic(l.Slug), l.Worktree, l.Stash, l.ownBranch)
	if err != nil {
		return epic, err
	}
	epic, l.Root, l.NewWorktree = place.from, project.Root, place.worktree != ""
	if err := place.agreesWith(project.Epic(l.Slug)); err != nil {
		return epic, err
	}
	place.keep = []string{l.Spec, l.Plan}
	if l.DryRun {
		return epic, l.dryRun(place, src)
	}
	// An existing branch has the epic as it will run, so that is looked at there.
	if place.reuses() {
		if epic, err = l.enter(place); err != nil {
			return epic, err
		}
	}
	files, err := l.filesFor(epic, src)
	if err != nil {
		return epic, err
	}
	if err := l.vet(ctx, epic, files[epicstate.TrackerFile]); err != nil {
		return epic, err
	}
	if !place.reuses() {
		if epic, err = l.enter(place); err != nil {
			return epic, err
		}
	}
	if err := src.write(epic, files); err != nil || !l.doubtful {
		return epic, err
	}
	file := epic.Rel(epicstate.TrackerFile)
	if epic.Root != project.Root {
		file = epic.Path(epicstate.TrackerFile)
	}
	return epic, earlyError{fmt.Errorf("the plan was imported with warnings, so no agent was started\nhint: look %s over and mend it, then: epicloop run%s", file, l.Given), "plan_warnings"}
}

func (l *Launch) enter(p place) (epicstate.Epic, error) {
	if p.worktree == "" || p.worktree == p.from.Root {
		if err := l.ignoreOutputs(p.from.Repo); err != nil {
			return p.from, err
		}
	}
	return p.enter(l.screen.Println)
}

// preview asks what a start would come to with a tracker, or with the epic's own
// if that is nil. It settles the host, and warns of what will not do as it seems.
func (l *Launch) preview(epic epicstate.Epic, trackerSrc []byte) (loop.Forecast, error) {
	if err := l.chooseHost(epic); err != nil {
		return loop.Forecast{}, err
	}
	request := l.Request
	request.Takeover = request.Takeover || l.DryRun
	f, err := loop.Preview(epic, epicstate.Driver{Headless: true}, request, trackerSrc)
	if err == nil {
		l.warn(f)
	}
	return f, err
}

// vet finds what would keep the run from starting, or from being published.
func (l *Launch) vet(ctx context.Context, epic epicstate.Epic, trackerSrc []byte) error {
	f, err := l.preview(epic, trackerSrc)
	if err != nil {
		return err
	}
	installed := host.OnPath()
	for _, name := range l.Agents.Hosts(&f.Plan) {
		if !slices.Contains(installed, name) {
			return fmt.Errorf("%s is not on the PATH\nhint: install it and sign in, or choose the other --host", name)
		}
	}
	if !l.Publish || l.Issue != "" {
		return nil
	}
	home, err := publish.Origin(epic.Repo, f.Plan.Settings)
	if err == nil {
		err = github.Check(ctx, home.Host)
	}
	if errors.Is(err, github.ErrUnavailable) {
		return nil
	}
	return err
}

// warn names the limits and flags that will not do what they seem to.
func (l *Launch) warn(f loop.Forecast) {
	asked, frozen := l.Request.Options, f.State.Terms.Options
	if asked.NoTDD && !frozen.NoTDD || slices.ContainsFunc(asked.Skip, func(name string) bool { return !slices.Contains(frozen.Skip, name) }) {
		l.screen.Println("Warning: --no-tdd and the --skip flags count only when a run opens, and this one is open. To close it: epicloop unbind --slug " + l.Slug)
	}
	limits := f.State.Terms.Settings.Limits
	for _, name := range l.Agents.Hosts(&f.Plan) {
		if h := host.Named(name); limits.USD+limits.TaskUSD > 0 && !h.ReportsCost {
			l.screen.Println("Warning: " + h.Title + " reports no cost, so its turns count against no usd limit. limits.tokens bounds them.")
		}
	}
}

// chooseHost fills in --host from the epic's last driver, or the only one installed.
func (l *Launch) chooseHost(epic epicstate.Epic) error {
	name := &l.Agents.Default.Host
	if *name != "" {
		return nil
	}
	installed := host.OnPath()
	switch record, err := epic.Load(); {
	case err != nil:
		return err
	case record.Driver.Host != "":
		*name = record.Driver.Host
	case len(installed) == 1:
		*name = installed[0]
	default:
		return UsageError("run needs to know the host\nhint: pass --host " + host.Listed(" or --host "))
	}
	return nil
}

// dryRun prints what the run would do.
func (l *Launch) dryRun(p place, src source) error {
	epic := p.from
	var trackerSrc []byte
	if p.reuses() {
		if onBranch, err := epic.Run("show", p.source+":"+epic.Rel(epicstate.TrackerFile)); err == nil {
			trackerSrc = []byte(onBranch)
		}
	}
	if trackerSrc == nil {
		files, err := l.filesFor(epic, src)
		if err != nil {
			return err
		}
		trackerSrc = files[epicstate.TrackerFile]
	}
	f, err := l.preview(epic, trackerSrc)
	if err != nil {
		return err
	}
	lines := slices.Concat([]string{p.String()}, f.Notices, l.Describe(&f.State))
	if f.State.Confined = f.State.Confined || l.Confined(&f.Plan); f.State.AwaitsUnsandboxed() {
		lines = append(lines, "The engineer's sandbox is on, and no check can be run inside it, so the run would first wait for: epicloop approve --unsandboxed")
	}
	if l.Publish {
		lines = append(lines, "Each task would be pushed to origin, and there would be one pull request.")
	}
	l.screen.Println(strings.Join(append(lines, "This was a dry run, and nothing was changed."), "\n"))
	return nil
}
