package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/config"
	"epicloop/internal/host"
	"epicloop/internal/launch"
	"epicloop/internal/runner"
	"epicloop/roles"
)

// runFlags are the flags of run.
type runFlags struct {
	launch.Options
	host, mode string
	jobs       int
	slugs      []string
	roles      []string
	skips      map[string]*bool // by reviewer
}

func runCommand() command {
	return command{
		name: "run", group: groupRunning,
		summary: "Run an epic headless, with fresh agents for each task",
		about: `On the default branch it works on feature/<slug>. Running it again resumes where it stopped.
Ctrl+C once finishes the tasks that are under way; twice ends the agents now.

It exits 0 on success, 3 if the epic is partial, 4 if it failed, and 5 if it is paused or waiting.
Several epics run in turn, each on its own branch from the same base; the worst ending gives the code.`,
		example: "epicloop run --slug login --host claude\nepicloop run --slug login --host codex --role techlead=claude --jobs 4\n" +
			"epicloop run --slug login --host claude --spec login.md\nepicloop run --slug login --slug search --host claude\nepicloop run --issue 42 --host claude --dry-run",
		setup: func(flags *pflag.FlagSet) action {
			f := &runFlags{}
			request := f.declare(flags)
			return func(c *console, _ []string) error {
				f.Request = *request
				f.Jobs, f.Given, f.Flags = f.jobs, flagsAgain(flags), flagsToGoOn(flags)
				if err := f.check(); err != nil {
					return err
				}
				return run(c, f.Options)
			}
		},
	}
}

func (f *runFlags) declare(flags *pflag.FlagSet) *epicstate.Request {
	flags.StringArrayVar(&f.slugs, "slug", nil, "the epic's `name`; optional when there is one epic; repeat it to run several")
	flags.StringVar(&f.host, "host", "", "the `host`, "+host.Listed(" or ")+"; optional when only one is installed, or the epic has run before")
	flags.StringVar(&f.mode, "mode", string(roles.ImplementationMode), "the `mode`: implementation or review")
	flags.IntVar(&f.jobs, "jobs", 1, "how many engineers work at once")
	flags.BoolVar(&f.DryRun, "dry-run", false, "print the branch, order, commands and limits, and change nothing")
	flags.StringVar(&f.Result, "result", "", "the result `file`; the default is result.json in the epic's .runtime")
	request := startFlags(flags)
	flags.BoolVar(&f.Worktree, "worktree", false, "run in a worktree of its own, prepared by the epic's setup")
	flags.BoolVar(&f.Stash, "stash", false, "stash uncommitted changes first")

	flags.StringVar(&f.Agents.Default.Model, "model", "", "the `model` on --host")
	flags.StringVar(&f.Agents.Default.Fallback, "fallback-model", "", "the `model` for a turn that the first cannot serve")
	flags.StringArrayVar(&f.roles, "role", nil, "one role's agent, as `ROLE=HOST:MODEL`; either half may be left out")
	flags.StringArrayVar(&f.AllowTools, "allow-tool", nil, "a further permission `rule` for Claude Code, such as \"Bash(docker compose:*)\"")
	flags.BoolVar(&f.SkipPermissions, "dangerously-skip-permissions", false, "lift all permission rules and Codex's sandbox")
	flags.DurationVar(&f.Timeout, "timeout", 0, "the longest turn; the default is what is left of limits.task-minutes")
	flags.DurationVar(&f.Idle, "idle-timeout", 0, "the longest silence of an agent; the default is limits.idle-minutes")

	flags.StringVar(&f.Spec, "spec", "", "explore, plan, build, review and document the feature in this `file`")
	flags.StringVar(&f.Plan, "plan", "", "build, review and document the plan in this `file`, in any format that import reads")
	flags.StringVar(&f.Format, "format", "", "the `format` of --plan, if it is not recognised")
	flags.BoolVar(&request.Options.NoTDD, "no-tdd", false, "do not ask for failing tests first")
	f.skips = map[string]*bool{
		roles.PlanReviewer: flags.Bool("skip-plan-validation", false, "build the plan without a reviewer's verdict"),
		"code":             flags.Bool("skip-review", false, "leave out the code reviewer"),
		"security":         flags.Bool("skip-security", false, "leave out the security reviewer"),
		"qa":               flags.Bool("skip-qa", false, "leave out the QA reviewer"),
	}

	flags.StringVar(&f.Issue, "issue", "", "import this GitHub `issue`, by number or URL, then run and publish it")
	flags.StringVar(&f.Label, "label", "", "refuse an issue that lacks this `label`")
	flags.BoolVar(&f.Publish, "publish", false, "push each task, close its issue, and keep one pull request")
	flags.BoolVar(&f.SkipPublish, "skip-publish", false, "push nothing, even with --issue")
	flags.BoolVar(&f.AutoMerge, "auto-merge", false, autoMergeHelp)
	return request
}

// check completes the options, and refuses flags that do not go together.
func (f *runFlags) check() error {
	options := &f.Request.Options
	options.Mode, f.Agents.Default.Host = roles.Mode(f.mode), roles.Host(f.host)
	f.Publish = (f.Publish || f.Issue != "") && !f.SkipPublish
	for reviewer, skip := range f.skips {
		if *skip {
			options.Skip = append(options.Skip, reviewer)
		}
	}
	slices.Sort(options.Skip)
	for _, role := range f.roles {
		if err := f.Agents.Add(role); err != nil {
			return usageError(err.Error())
		}
	}
	for _, slug := range f.slugs {
		if !slices.Contains(f.Slugs, slug) {
			f.Slug, f.Slugs = slug, append(f.Slugs, slug)
		}
	}
	sources := slices.DeleteFunc([]string{f.Spec, f.Plan, f.Issue}, func(source string) bool { return source == "" })
	switch name := f.Agents.Default.Host; {
	case name != "" && !host.Known(name):
		return usagef("there is no host %q\nhint: use %s", name, host.Listed(" or "))
	case options.Mode == roles.PlanningMode:
		return usagef("planning is a conversation\nhint: use \"epicloop bind --mode planning\" in a session, or \"epicloop run --spec FILE\"")
	case !slices.Contains(roles.Modes(), options.Mode):
		return usagef("there is no mode %q\nhint: use implementation or review", f.mode)
	case f.Jobs < 1 || f.Timeout < 0 || f.Idle < 0:
		return usagef("--jobs, --timeout and --idle-timeout must be above zero")
	case len(sources) > 1:
		return usagef("--spec, --plan and --issue each name where the epic comes from\nhint: give one of them")
	case len(f.Slugs) > 1 && (len(sources) > 0 || f.Result != ""):
		return usagef("--spec, --plan, --issue and --result go with one epic\nhint: give --slug once")
	case len(sources) > 0 && options.Mode == roles.ReviewMode:
		return usagef("--mode review is for an epic that has been built\nhint: leave out --spec, --plan and --issue")
	case f.AutoMerge && !f.Publish:
		return usagef("--auto-merge needs a pull request\nhint: add --publish, and leave out --skip-publish")
	case f.Format != "" && f.Plan == "":
		return usagef("--format goes with --plan")
	case f.Label != "" && f.Issue == "":
		return usagef("--label goes with --issue")
	case epicstate.ThisShell().Worker:
		return errWorker
	}
	user, err := config.Load()
	f.AllowTools = append(f.AllowTools, user.AllowTools...)
	return err
}

func run(c *console, options launch.Options) error {
	screen := runner.NewScreen(c.out)
	defer screen.Close()
	l := launch.New(options, screen)
	ctx, stop := handleSignals(func() bool {
		pausing := l.Pause()
		if pausing {
			screen.Println("Pausing after the current task. Press Ctrl+C again to stop now.")
		}
		return pausing
	})
	defer stop()
	standing, err := l.Run(ctx)
	switch {
	case errors.As(err, new(launch.UsageError)):
		return usageError(err.Error())
	case errors.Is(err, context.Canceled):
		screen.Println("Interrupted before the run began.")
		return exitFor(roles.Paused)
	case err != nil:
		return err
	}
	return exitFor(standing)
}

// exitFor gives the exit code of an ending.
func exitFor(standing roles.RunStatus) error {
	switch standing {
	case roles.Success:
		return nil
	case roles.Partial:
		return exitCode(3)
	case roles.Failure:
		return exitCode(4)
	case roles.Running:
		return errors.New("the run stopped without an ending")
	}
	return exitCode(5)
}
