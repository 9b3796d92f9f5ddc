package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/loop"
	"epicloop/roles"
)

const personsAct = "This is a person's act. While a run is open it is refused in an agent's shell: use a terminal\nof your own, or type the command as a prompt in the bound session."

// steering completes a command that feeds one act to the machine. Fill, if not
// nil, declares the command's own flags on the event.
func steering(cmd command, fill func(*pflag.FlagSet, *roles.Event)) command {
	if cmd.group == "" {
		cmd.group = groupSteering
	}
	cmd.setup = func(flags *pflag.FlagSet) action {
		slug, event := slugFlag(flags), &roles.Event{Kind: roles.Kind(cmd.name)}
		if fill != nil {
			fill(flags, event)
		}
		return func(c *console, args []string) error {
			if strings.HasPrefix(cmd.args, "TASK") {
				event.Task, args = args[0], args[1:]
			}
			if event.Text = strings.TrimSpace(strings.Join(args, " ")); event.Text == "" && strings.HasSuffix(cmd.args, "TEXT") {
				return usagef("%s needs some text", cmd.name)
			}
			return steer(c, *slug, *event)
		}
	}
	return cmd
}

func steer(c *console, slug string, event roles.Event) error {
	epic, err := findEpic(slug)
	if err != nil {
		return err
	}
	event.Agent = epicstate.ThisShell().Agent
	out, record, err := loop.Act(context.Background(), epic, event, func() {
		fmt.Fprintln(c.err, "epicloop: waiting for the step in progress, which may be running checks")
	})
	if err != nil {
		return err
	}
	if here, _ := epicstate.FindProject("."); event.Kind == roles.ApproveAct && here.Root != epic.Root {
		fmt.Fprintf(c.out, "The run is in another worktree, and this is its tracker: %s\n", epic.Path(epicstate.TrackerFile))
	}
	printNotices(c, out.Notices)
	// Nothing outside a session can start its next turn.
	switch d := record.Driver; {
	case !record.State.Live() || record.State.Sent || event.Kind == roles.NoteAct || event.Kind == roles.PauseAct:
	case d.Headless && !epic.Held(epicstate.RunnerLock):
		fmt.Fprintf(c.out, "To go on: epicloop run --slug %s\n", epic.Slug)
	case !d.Headless && !event.Agent:
		fmt.Fprintln(c.out, `To go on, type "continue" in the session.`)
	}
	return nil
}

func pauseCommand() command {
	return steering(command{
		name: "pause", summary: "Pause after the current task",
		about:   "It never waits, even while a check runs. Typing stop, pause or halt in the session does the same.",
		example: "epicloop pause\nepicloop pause --now",
	}, func(flags *pflag.FlagSet, event *roles.Event) {
		flags.BoolVar(&event.Now, "now", false, "pause when the agent's present turn ends")
	})
}

func resumeCommand() command {
	return steering(command{
		name: "resume", summary: "Go on after a pause, a boundary or a limit",
		about:   "A boundary is passed only if the checks up to it hold on the present tree. After a limit, the run\ngets as much again. Passing either is a person's act. Typing continue in the session does the same.",
		example: "epicloop resume",
	}, nil)
}

func noteCommand() command {
	return steering(command{
		name: "note", args: "TEXT", minArgs: 1, maxArgs: anyNumber, summary: "Tell the techlead something, once",
		example: `epicloop note "keep the public API as it is"`,
	}, nil)
}

func answerCommand() command {
	return steering(command{
		name: "answer", args: "TASK TEXT", minArgs: 2, maxArgs: anyNumber, summary: "Answer a held task's question and reopen it",
		about:   "The work that was saved when the task was held is applied again when it starts.\n\n" + personsAct,
		example: `epicloop answer T3 "use PostgreSQL"`,
	}, nil)
}

func retryCommand() command {
	return steering(command{
		name: "retry", args: "TASK", minArgs: 1, maxArgs: 1, summary: "Start a failed task again, clean, and reopen its dependents",
		about: personsAct, example: "epicloop retry T3",
	}, nil)
}

func skipCommand() command {
	return steering(command{
		name: "skip", args: "TASK", minArgs: 1, maxArgs: 1, summary: "Set a task aside, so that the epic can succeed without it",
		about: "Tasks that depend on it go on without it.\n\n" + personsAct, example: "epicloop skip T3",
	}, nil)
}

func approveCommand() command {
	return steering(command{
		name: "approve", summary: "Adopt the tracker's present checks, acceptance and settings",
		about:   "A run's terms are frozen when it opens. Read the tracker's diff first: an agent may have edited it.\n\n" + personsAct,
		example: "epicloop approve\nepicloop approve --unsandboxed",
	}, func(flags *pflag.FlagSet, event *roles.Event) {
		flags.BoolVar(&event.Options.Unsandboxed, "unsandboxed", false, "only let checks and commit hooks run outside Codex's sandbox")
	})
}

func unbindCommand() command {
	return steering(command{
		name: "unbind", group: groupRunning, summary: "Close the run and release its session",
		about:   "Unfinished work on the current task is saved under a ref and taken back. The next run reads its\nterms afresh. To stop and go on later, use pause.\n\n" + personsAct,
		example: "epicloop unbind",
	}, nil)
}
