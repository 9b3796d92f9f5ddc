package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/roles"
)

func bindCommand() command {
	return command{
		name: "bind", group: groupRunning,
		summary: "Have a live session of Claude Code or Codex drive an epic",
		about: `The agent runs this in its own shell, which tells epicloop the session. Anywhere else it
prints the line to type into a session. In implementation mode the loop starts when the agent's
turn ends, and the checks and limits that are printed stay frozen for the whole run.`,
		example: "epicloop bind --slug login --mode implementation\nepicloop bind --slug login --mode planning",
		setup: func(flags *pflag.FlagSet) action {
			slug := slugFlag(flags)
			mode := flags.String("mode", string(roles.ImplementationMode), "the `mode`: planning, implementation or review")
			session := flags.String("session", "", "the session's `id`, if this shell is not the agent's")
			request := startFlags(flags)
			return func(c *console, _ []string) error {
				request.Options.Mode = roles.Mode(*mode)
				if !slices.Contains(roles.Modes(), request.Options.Mode) {
					return usagef("there is no mode %q\nhint: use planning, implementation or review", *mode)
				}
				return bind(c, *slug, *session, *request)
			}
		},
	}
}

var errWorker = errors.New("a check or a headless agent cannot start an epic")

func bind(c *console, slug, session string, request epicstate.Request) error {
	shell := epicstate.ThisShell()
	if shell.Worker {
		return errWorker
	}
	project, err := epicstate.FindProject(".")
	if err != nil {
		return err
	}
	if session = cmp.Or(session, shell.Session); session == "" {
		return printStartLine(c, project, slug, request)
	}
	// A start repeats the pending turn without counting it, so an agent that could
	// bind in each of its turns would never meet a limit.
	if running, ok := epicInTurn(shell.Session, project); ok {
		if session != shell.Session || slug != "" && slug != running.Slug || request.Options.Verify != nil || request.Options.Mode != running.Mode {
			return fmt.Errorf("this session is running %s, and is in the middle of a turn\nhint: a person can pause it first: epicloop pause --now --slug %[1]s", running.Slug)
		}
		fmt.Fprintf(c.out, "This session is running %s already. Carry on with your last instructions.\n", running.Slug)
		return nil
	}
	request.Options.Prompted = session == shell.Session
	out, err := loop.Bind(context.Background(), project, slug, session, request)
	if err != nil {
		return err
	}
	printNotices(c, out.Notices)
	switch {
	case out.Prompt != "" && request.Options.Prompted:
		fmt.Fprintf(c.out, "\n%s\n", out.Prompt)
	case request.Options.Prompted:
		fmt.Fprintln(c.out, "End your turn now with one short line, and start no work: your instructions follow.")
	default:
		fmt.Fprintln(c.out, "It starts when that session's next turn ends.")
	}
	return nil
}

type runningEpic struct {
	Slug string
	Mode roles.Mode
}

// epicInTurn finds the epic whose prompt a session is working on.
func epicInTurn(session string, project epicstate.Project) (runningEpic, bool) {
	binding, ok := epicstate.FindBinding(session, project.Root)
	if !ok {
		return runningEpic{}, false
	}
	record, err := binding.Epic().Load()
	if err != nil {
		return runningEpic{}, false
	}
	return runningEpic{binding.Slug, record.State.Mode}, binding.Repo.Common == project.Common && record.Driver.ID == session && record.State.Live() && record.State.SentTurn() != nil
}

// printStartLine is bind with no session to go by. It never guesses one.
func printStartLine(c *console, project epicstate.Project, slug string, request epicstate.Request) error {
	if request.Options.Verify != nil {
		return usagef("--verify needs a session to bind\nhint: pass --session, or put verify: in the tracker's front matter")
	}
	if epic, err := project.Find(slug, ""); err == nil {
		slug = epic.Slug
	} else if request.Options.Mode != roles.PlanningMode || epicstate.CheckSlug(slug) != nil {
		return err
	}
	line := "epicloop start " + slug
	if mode := request.Options.Mode; mode != roles.ImplementationMode {
		line += " --mode " + string(mode)
	}
	if request.Takeover {
		line += " --takeover"
	}
	if request.Options.AllowRed {
		line += " --allow-red"
	}
	fmt.Fprintf(c.out, "Nothing is bound yet, because this shell does not name one session.\nType this as a prompt in Claude Code or Codex:\n\n  %s\n", line)
	return nil
}
